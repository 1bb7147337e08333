//! The dispatches that an analysis covers, and the questions that it is asked.

use super::model::WaveId;
use std::fmt;
use wavetap_capture::source::Audience;
use wavetap_host::text::shortened;

/// The dispatches that an [`Analysis`](super::Analysis) covers. By default it covers all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// Only kernels whose names hold this text, in either letter case.
    pub kernel: Option<String>,
    /// Only dispatches with this number.
    pub dispatch: Option<u64>,
    /// Only this rank.
    pub rank: Option<u32>,
}

impl Selection {
    pub(super) fn is_everything(&self) -> bool {
        *self == Self::default()
    }

    /// Whether a dispatch of this number can be selected, which is known before its trace is decoded.
    pub(super) fn wants_number(&self, id: u64) -> bool {
        self.dispatch.is_none_or(|wanted| wanted == id)
    }

    pub(super) fn wants_rank(&self, rank: Option<u32>) -> bool {
        self.rank.is_none_or(|wanted| Some(wanted) == rank)
    }

    pub(super) fn wants_kernel(&self, kernel: Option<&str>) -> bool {
        let is_named = |part: &String| {
            let has_part = |name: &str| name.to_lowercase().contains(&part.to_lowercase());
            // Tables show a name without its namespaces and casts.
            let as_shown = |name: &str| shortened(name, name.chars().count().saturating_sub(1));
            kernel.is_some_and(|name| {
                has_part(name) || part.contains('<') && has_part(&as_shown(name))
            })
        };
        self.kernel.as_ref().is_none_or(is_named)
    }

    pub(super) fn wants(&self, id: u64, rank: Option<u32>, kernel: Option<&str>) -> bool {
        self.wants_number(id) && self.wants_rank(rank) && self.wants_kernel(kernel)
    }
}

impl fmt::Display for Selection {
    /// The words after "no dispatch has".
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut conditions = Vec::new();
        if let Some(part) = &self.kernel {
            conditions.push(format!("{part:?} in its kernel's name"));
        }
        if let Some(number) = self.dispatch {
            conditions.push(format!("the number {number}"));
        }
        if let Some(rank) = self.rank {
            conditions.push(format!("the rank {rank}"));
        }
        f.write_str(&conditions.join(" and "))
    }
}

/// A part of the program to list, and to draw the rankings from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    /// Every instruction that ran.
    Listing,
    /// The loop that closes at this ELF address, or else the innermost one around it.
    Loop(u64),
    /// The instruction at this ELF address.
    Address(u64),
}

/// The subject and the length of a [`Report`](super::Report).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Query {
    /// The length of each ranking. The default is 10.
    pub top: usize,
    /// The number of traced dispatches that are given in detail. The default is 8.
    pub dispatches: usize,
    /// The code to list. Dispatches that did not run it are left out.
    pub focus: Option<Focus>,
    /// A wave to describe. Dispatches that lack it are left out.
    pub wave: Option<WaveId>,
    /// Whether each dispatch lists its code even without a focus. One whose code is missing then lists nothing.
    pub always_lists: bool,
    /// The readers of the source text that the report quotes, or `None` to quote none. The default is the user.
    pub source_for: Option<Audience>,
}

impl Default for Query {
    fn default() -> Self {
        Self {
            top: 10,
            dispatches: 8,
            focus: None,
            wave: None,
            always_lists: false,
            source_for: Some(Audience::User),
        }
    }
}

impl Query {
    /// Whether only a thread trace can answer the query.
    pub(super) fn needs_trace(&self) -> bool {
        self.focus.is_some() || self.wave.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_found_by_the_name_that_a_table_shows() {
        let selection = Selection {
            kernel: Some("mul<13, Add>".to_owned()),
            ..Selection::default()
        };
        assert!(selection.wants(1, None, Some("void mul<(type)13, at::Add>(int)")));
        assert!(!selection.wants(1, None, Some("void mul<(type)12, at::Add>(int)")));
    }
}
