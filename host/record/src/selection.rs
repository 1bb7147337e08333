//! Which dispatches are profiled, and what their kernels are called.

use crate::RequestError;
use regress::Regex;
use wavetap_host::job::{Iterations, Job};
use wavetap_host::text::demangle;

/// A job's filters.
#[derive(Debug)]
pub struct Selection {
    include: Option<Regex>,
    exclude: Option<Regex>,
    range: Option<Regex>,
    launches: Option<Iterations>,
    variants: Iterations,
    mangled: bool,
    truncated: bool,
}

impl Selection {
    pub(crate) fn new(job: &Job) -> Result<Self, RequestError> {
        Ok(Self {
            include: pattern("--kernel-include-regex", &job.kernel_include_regex)?,
            exclude: pattern("--kernel-exclude-regex", &job.kernel_exclude_regex)?,
            range: pattern("--range-include-regex", &job.range_include_regex)?,
            variants: job.kernel_variant.clone().unwrap_or_default(),
            launches: job
                .kernel_iteration_range
                .clone()
                .filter(|launches| !launches.ranges().is_empty()),
            mangled: job.mangled_kernels == Some(true),
            truncated: job.truncate_kernels == Some(true),
        })
    }

    /// The name that results show and that the filters see.
    pub fn name(&self, symbol: &str) -> String {
        let name = if self.mangled {
            symbol.to_owned()
        } else {
            demangle(symbol)
        };
        if self.truncated {
            bare_name(&name).to_owned()
        } else {
            name
        }
    }

    /// Whether the kernel of this name is profiled.
    pub fn matches(&self, name: &str) -> bool {
        let found = |pattern: &Regex| pattern.find(name).is_some();
        self.include.as_ref().is_none_or(found) && !self.exclude.as_ref().is_some_and(found)
    }

    /// Whether the kernel with this number among those of its name is profiled.
    pub fn matches_variant(&self, variant: u64) -> bool {
        self.variants.contains(variant)
    }

    /// Whether only launches inside certain ROCTx ranges are collected.
    pub fn filters_by_range(&self) -> bool {
        self.range.is_some()
    }

    /// Whether a range with this text is one of those.
    pub fn matches_range(&self, text: &str) -> bool {
        self.range
            .as_ref()
            .is_some_and(|pattern| pattern.find(text).is_some())
    }

    /// Whether a kernel's launch of this number is counted.
    pub fn counts(&self, launch: u64) -> bool {
        self.launches
            .as_ref()
            .is_none_or(|launches| launches.contains(launch))
    }

    /// Traces are large, so unless launches are named only each kernel's first is traced.
    pub fn traces(&self, launch: u64) -> bool {
        self.launches
            .as_ref()
            .map_or(launch == 1, |launches| launches.contains(launch))
    }
}

/// The pattern that `flag` was given, unless that is empty.
fn pattern(flag: &'static str, text: &Option<String>) -> Result<Option<Regex>, RequestError> {
    let Some(text) = text.as_deref().filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    match Regex::new(text) {
        Ok(pattern) => Ok(Some(pattern)),
        Err(cause) => Err(RequestError::Pattern {
            flag,
            pattern: text.into(),
            cause,
        }),
    }
}

/// A function's name without its result, scope, template arguments and parameters.
fn bare_name(name: &str) -> &str {
    let mut depth = 0u32;
    let in_brackets = |c| {
        let was_inside = depth > 0;
        match c {
            ')' | '>' | ']' => depth += 1,
            '(' | '<' | '[' => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_inside || depth > 0 || c == ' '
    };
    let head = name.trim_end_matches(in_brackets);
    head.rsplit([' ', ':'])
        .next()
        .filter(|bare| !bare.is_empty())
        .unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selection(keys: &[(&str, &str)]) -> Result<Selection, RequestError> {
        let mut job = Job::default();
        for (key, value) in keys {
            job.set(key, value).unwrap();
        }
        Selection::new(&job)
    }

    #[test]
    fn names_are_demangled_unless_asked_otherwise() {
        let name = |keys, symbol| selection(keys).unwrap().name(symbol);
        let symbol = "_ZN2ns4gemmILi4EEEvPf";
        assert_eq!(name(&[], symbol), "void ns::gemm<4>(float*)");
        assert_eq!(name(&[("truncate_kernels", "true")], symbol), "gemm");
        assert_eq!(name(&[("mangled_kernels", "true")], symbol), symbol);
        assert_eq!(
            bare_name("void (anonymous namespace)::fill<a<b>, c>(d (*)(int)) [clone .kd]"),
            "fill"
        );
    }

    #[test]
    fn patterns_are_ecmascript_and_unanchored_and_exclusion_wins() {
        let filter = selection(&[
            ("kernel_include_regex", "gemm(?!_slow)"),
            ("kernel_exclude_regex", "^old"),
        ])
        .unwrap();
        assert_eq!(
            ["a_gemm_b", "gemm_slow", "old_gemm", "add"].map(|name| filter.matches(name)),
            [true, false, false, false]
        );
        assert!(
            selection(&[("kernel_include_regex", "*gemm")])
                .unwrap_err()
                .to_string()
                .contains("`*gemm` is no regular")
        );
    }

    #[test]
    fn by_default_every_launch_is_counted_and_the_first_is_traced() {
        let (all, some) = (
            selection(&[]).unwrap(),
            selection(&[("kernel_iteration_range", "[2-3]")]).unwrap(),
        );
        assert_eq!(
            [1, 2].map(|launch| (all.counts(launch), all.traces(launch))),
            [(true, true), (true, false)]
        );
        assert_eq!(
            [1, 2].map(|launch| (some.counts(launch), some.traces(launch))),
            [(false, false), (true, true)]
        );
    }
}
