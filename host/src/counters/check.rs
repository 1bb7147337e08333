//! The signs, listed in a family's sheets, that a value in a file is not what the hardware did.

/// A reason to distrust some counters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// The events and metrics that it is about.
    pub names: Vec<String>,
    /// The sign to look for.
    pub test: Test,
    /// The cause, as a clause that follows "because". It is `None` for gated clocks, which spoil other counters too.
    pub reason: Option<String>,
}

/// The sign that a [`Check`] looks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// One of the counters is 0 for a kernel.
    Zero,
    /// All of the counters are 0 for every kernel. For a single kernel that can be true.
    AlwaysZero,
    /// The value is below this formula. Of a counter's floors, the first that can be worked out decides.
    Below(String),
    /// Another program wrote the value, and no floor can be worked out.
    Unchecked,
}

impl Check {
    /// The check on a line `distrust NAME... if TEST because REASON`, less its first word.
    pub(super) fn read(words: &[&str]) -> Option<Self> {
        let mut parts = words.splitn(2, |word| *word == "because");
        let rule = parts.next()?;
        let (names, test) = rule.split_at(rule.iter().position(|word| *word == "if")?);
        let test = match test {
            ["if", "zero"] => Test::Zero,
            ["if", "always", "zero"] => Test::AlwaysZero,
            ["if", "below", formula @ ..] => Test::Below(formula.join(" ")),
            ["if", "unchecked"] => Test::Unchecked,
            _ => return None,
        };
        Some(Self {
            names: names.iter().map(|&name| name.to_owned()).collect(),
            test,
            reason: parts.next().map(|reason| reason.join(" ")),
        })
    }

    /// Whether it is about the column `name`. The least of an event's instances can be 0, so `_min` is not covered.
    pub fn covers(&self, name: &str) -> bool {
        self.names.iter().any(|own| {
            name.strip_prefix(own.as_str())
                .is_some_and(|rest| ["", "_sum", "_max", "_avr"].contains(&rest))
        })
    }
}
