//! How a user names one of a capture's runs.

use super::Run;
use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;
use wavetap_host::text::shortened;

/// One of a capture's runs, or all of them together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunChoice {
    /// `newest`, or `latest`.
    Newest,
    /// `previous`: the one before the newest.
    Previous,
    /// `all`: every run, pooled.
    All,
    /// A run's number, from 1 for the oldest; its id; or a part of its id that no other has.
    Named(String),
}

impl RunChoice {
    /// The run that it names among `runs`, which are in the order of their starts.
    pub(crate) fn among(&self, runs: &[Run]) -> Option<Run> {
        let name = match self {
            Self::Newest => return runs.last().cloned(),
            Self::Previous => return runs.iter().nth_back(1).cloned(),
            Self::All => return Some(Run::pooled(runs)),
            Self::Named(name) => name,
        };
        if let Ok(number) = name.parse::<usize>() {
            let numbered = number.checked_sub(1).and_then(|index| runs.get(index));
            // Every id has digits, so a number that is too high must not be taken for a part of one.
            let by_pid = || {
                runs.iter()
                    .rfind(|run| run.passes().any(|pass| pass.prefix.ends_with(name)))
            };
            return numbered.or_else(by_pid).cloned();
        }
        let mut fitting: Vec<_> = runs
            .iter()
            .filter(|run| run.id.contains(name.as_str()))
            .collect();
        if fitting.len() > 1 {
            fitting.retain(|run| run.id == *name);
        }
        match fitting[..] {
            [only] => Some(only.clone()),
            _ => None,
        }
    }
}

impl FromStr for RunChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.trim().to_ascii_lowercase().as_str() {
            "newest" | "latest" => Self::Newest,
            "previous" => Self::Previous,
            "all" => Self::All,
            _ => Self::Named(text.trim().to_owned()),
        })
    }
}

impl fmt::Display for RunChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Newest => "newest",
            Self::Previous => "previous",
            Self::All => "all",
            Self::Named(name) => name,
        })
    }
}

/// The ids of a capture's runs. It prints the newest few with their numbers.
#[derive(Clone, Debug)]
pub struct RunList(Vec<String>);

impl RunList {
    pub(crate) fn of(runs: &[Run]) -> Self {
        Self(runs.iter().map(|run| shortened(&run.id, 60)).collect())
    }
}

impl fmt::Display for RunList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_LISTED: usize = 5;
        if self.0.is_empty() {
            return f.write_str("none");
        }
        let unlisted = self.0.len().saturating_sub(MAX_LISTED);
        let mut entries = Vec::new();
        if unlisted > 0 {
            entries.push(format!("{unlisted} older"));
        }
        for (index, id) in self.0.iter().enumerate().skip(unlisted) {
            entries.push(match id.as_str() {
                "" => format!("run {}", index + 1),
                id => format!("run {} ({id})", index + 1),
            });
        }
        f.write_str(&entries.join(", "))
    }
}
