//! The section `.sqtt_funcmap`, which names the markers that a kernel writes with `s_ttracedata`.
//!
//! It is text with a row on each line. Ids are decimal, and the last row for an id holds. Other rows are passed over.
//!
//! | Row | Says |
//! |---|---|
//! | `F:id:name[@source]` | The marker is a function's scope |
//! | `U:id:name` | It is a scope of the user's |
//! | `P:id:name[@source]` | It is a point |
//! | `R:id:extra_payload_count=N` | The N words after it are data |
//! | `M:shader_clock_bits=N;shader_clock_shift=S` | A word's top N bits are the shader clock's, from its bit S up |

use std::collections::BTreeMap;

pub(super) const SECTION: &str = ".sqtt_funcmap";

/// What a marker stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkerKind {
    /// The time in a function.
    Function,
    /// The time in a stretch of code.
    Scope,
    /// A moment.
    Point,
}

impl MarkerKind {
    /// Its letter in the section and in a viewer folder.
    pub const fn letter(self) -> &'static str {
        match self {
            Self::Function => "F",
            Self::Scope => "U",
            Self::Point => "P",
        }
    }

    /// The kind that has this [letter](Self::letter).
    pub fn of_letter(letter: &str) -> Option<Self> {
        let all = [Self::Function, Self::Scope, Self::Point];
        all.into_iter().find(|kind| kind.letter() == letter)
    }
}

/// A marker's row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MarkerName {
    /// What it stands for.
    pub kind: MarkerKind,
    /// Its name, which is mangled for a function.
    pub name: String,
    /// Its place, as `file:line`.
    pub source: Option<String>,
}

/// The part of the shader clock that markers carry, by which their delay on the way to the trace is taken out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockBits {
    /// The number of bits, which leaves room for an id.
    pub count: u32,
    /// The lowest of them in the clock.
    pub shift: u32,
}

impl ClockBits {
    fn parse(settings: &str) -> Option<Self> {
        let count = setting(settings, "shader_clock_bits")?;
        let shift = setting(settings, "shader_clock_shift").unwrap_or(0);
        ((1..30).contains(&count) && shift < 32).then_some(Self { count, shift })
    }
}

/// The markers of one code object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MarkerMap {
    /// The names, by id.
    pub names: BTreeMap<u32, MarkerName>,
    /// The number of words of data that follow a marker, by id.
    pub payloads: BTreeMap<u32, u32>,
    /// The clock's bits, if the words have any.
    pub clock: Option<ClockBits>,
}

fn setting(settings: &str, key: &str) -> Option<u32> {
    let pairs = settings.split(';').filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.into_iter().find(|(name, _)| name.trim() == key)?;
    value.trim().parse().ok()
}

impl MarkerMap {
    /// Reads the section. A linker may have joined several, each of which ends with a zero byte.
    pub fn parse(section: &[u8]) -> Self {
        let mut map = Self::default();
        for row in String::from_utf8_lossy(section).split(['\n', '\0']) {
            map.add(row.trim());
        }
        map
    }

    fn add(&mut self, row: &str) -> Option<()> {
        let (letter, rest) = row.split_once(':')?;
        if letter == "M" {
            self.clock = ClockBits::parse(rest);
            return Some(());
        }
        let (id, text) = rest.split_once(':')?;
        let id = id.parse().ok()?;
        if letter == "R" {
            let count = setting(text, "extra_payload_count")?;
            self.payloads.insert(id, count);
            return Some(());
        }
        let kind = MarkerKind::of_letter(letter)?;
        let (name, source) = match text.split_once('@') {
            Some((name, source)) if kind != MarkerKind::Scope => (name, Some(source.to_owned())),
            _ => (text, None),
        };
        let name = name.to_owned();
        self.names.insert(id, MarkerName { kind, name, source });
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_row_is_read_and_others_are_passed_over() {
        let map = MarkerMap::parse(
            b"K:gemm@a.hip:1\nW:64\nF:1:_Z4loadv@a.hip:7 -> a.hip:20\r\nU:2:old\nU:x:y\n\0\
              U:2:a::b@c\nP:3:tick\nR:3:extra_payload_count=2\nM:shader_clock_bits=12;shader_clock_shift=4\0",
        );
        let rows = map.names.iter();
        let rows = rows.map(|(id, it)| (*id, it.kind.letter(), &*it.name, it.source.as_deref()));
        assert_eq!(
            Vec::from_iter(rows),
            [
                (1, "F", "_Z4loadv", Some("a.hip:7 -> a.hip:20")),
                (2, "U", "a::b@c", None),
                (3, "P", "tick", None)
            ]
        );
        assert_eq!(map.payloads, [(3, 2)].into());
        assert_eq!(
            map.clock,
            Some(ClockBits {
                count: 12,
                shift: 4
            })
        );
        assert_eq!(MarkerMap::parse(b"M:shader_clock_bits=32").clock, None);
    }
}
