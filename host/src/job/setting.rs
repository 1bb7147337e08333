//! The values that a job's keys take.

use super::KeyError;
use crate::document::{Value, items, scalar};
use crate::text::number;
use std::ops::RangeInclusive;

/// A value as a file or a flag spells it.
pub(super) trait Setting: Sized {
    fn read(value: &Value) -> Result<Self, KeyError>;
}

/// An item of a list that may also be written as one string.
pub(super) trait Word: Sized + PartialEq {
    /// Whether a list keeps an item that it already has.
    const REPEATS: bool = true;

    fn parse(word: &str) -> Result<Self, KeyError>;
}

pub(super) const MAX_LIST: usize = 4096;
pub(super) const MAX_GROUPS: usize = 1024;

pub(super) fn wrong_kind(expected: &'static str, found: &str) -> KeyError {
    KeyError::WrongKind {
        expected,
        found: found.to_owned(),
    }
}

impl Setting for String {
    fn read(value: &Value) -> Result<Self, KeyError> {
        scalar(value).ok_or_else(|| wrong_kind("one value", "a list or a map"))
    }
}

impl Setting for bool {
    fn read(value: &Value) -> Result<Self, KeyError> {
        match String::read(value)?.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "t" | "y" | "1" => Ok(true),
            "false" | "no" | "off" | "f" | "n" | "0" => Ok(false),
            other => Err(wrong_kind("true or false", &format!("`{other}`"))),
        }
    }
}

impl Setting for u32 {
    fn read(value: &Value) -> Result<Self, KeyError> {
        Ok(number(&String::read(value)?)?)
    }
}

impl Setting for u64 {
    fn read(value: &Value) -> Result<Self, KeyError> {
        Ok(number(&String::read(value)?)?)
    }
}

/// A size, as a number or with a unit such as `MB`. As in rocprofv3, the units are powers of 1024.
pub(super) struct Bytes(pub(super) u64);

impl Setting for Bytes {
    fn read(value: &Value) -> Result<Self, KeyError> {
        let text = String::read(value)?;
        let lower_case = text.trim().to_ascii_lowercase();
        let amount = lower_case.trim_end_matches(char::is_alphabetic);
        let unit = &lower_case[amount.len()..];
        if unit.is_empty() || lower_case.starts_with("0x") {
            return Ok(Self(number(&text)?));
        }
        let misfit = || wrong_kind("a size such as 512MB", &format!("`{text}`"));
        let unit_bytes: u64 = match unit {
            "b" => 1,
            "k" | "kb" | "kib" => 1 << 10,
            "m" | "mb" | "mib" => 1 << 20,
            "g" | "gb" | "gib" => 1 << 30,
            _ => return Err(misfit()),
        };
        match amount
            .trim()
            .parse()
            .map(|amount: f64| amount * unit_bytes as f64)
        {
            Ok(bytes @ 0.0..1e18) => Ok(Self(bytes as u64)),
            _ => Err(misfit()),
        }
    }
}

/// The text of a value, with lists of any depth spelled out with commas.
fn flattened(value: &Value) -> Result<String, KeyError> {
    match value {
        Value::Array(list) => Ok(list
            .iter()
            .map(flattened)
            .collect::<Result<Vec<_>, _>>()?
            .join(",")),
        Value::Null => Ok(String::new()),
        _ => scalar(value).ok_or_else(|| wrong_kind("a list", "a map")),
    }
}

/// Splits at blanks, commas, semicolons and quotes, but not within a formula's brackets or a name's.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0usize;
    let mut previous = ' ';
    let separates = move |c: char| {
        let after_name = std::mem::replace(&mut previous, c).is_ascii_alphanumeric();
        match c {
            '(' => depth += 1,
            '[' if after_name || depth > 0 => depth += 1,
            ')' | ']' if depth > 0 => depth -= 1,
            _ => return depth == 0 && (c.is_whitespace() || ",;\"'[]{}".contains(c)),
        }
        false
    };
    text.split(separates).filter(|word| !word.is_empty())
}

impl<T: Word> Setting for Vec<T> {
    fn read(value: &Value) -> Result<Self, KeyError> {
        let text = flattened(value)?;
        let mut list = Vec::new();
        for (count, word) in words(&text).enumerate() {
            if count == MAX_LIST {
                return Err(KeyError::TooManyItems);
            }
            let item = T::parse(word)?;
            if T::REPEATS || !list.contains(&item) {
                list.push(item);
            }
        }
        Ok(list)
    }
}

impl Setting for Vec<Vec<CounterName>> {
    fn read(value: &Value) -> Result<Self, KeyError> {
        match items(value) {
            groups if groups.len() > MAX_GROUPS => Err(KeyError::TooManyGroups),
            groups => groups.iter().map(Setting::read).collect(),
        }
    }
}

impl Word for String {
    fn parse(word: &str) -> Result<Self, KeyError> {
        Ok(word.to_owned())
    }
}

impl Word for u32 {
    fn parse(word: &str) -> Result<Self, KeyError> {
        Ok(number(word)?)
    }
}

/// A counter that a job asks for: `NAME`, or `NAME:device=N` for one GPU.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct CounterName {
    /// The name, as the catalogue takes it.
    pub name: String,
    /// The index of the only GPU that collects it.
    pub device: Option<u32>,
}

impl CounterName {
    /// The names in `list` that apply to the GPU with index `device`.
    pub fn on(list: &[Self], device: u32) -> Vec<&str> {
        let applying = list
            .iter()
            .filter(|counter| counter.device.is_none_or(|only| only == device));
        applying.map(|counter| counter.name.as_str()).collect()
    }
}

impl Word for CounterName {
    fn parse(word: &str) -> Result<Self, KeyError> {
        const QUALIFIER: &str = ":device=";
        Ok(match word.to_ascii_lowercase().find(QUALIFIER) {
            Some(at) => Self {
                name: word[..at].to_owned(),
                device: Some(number(&word[at + QUALIFIER.len()..])?),
            },
            None => Self {
                name: word.to_owned(),
                device: None,
            },
        })
    }
}

/// A counter to sample inside a trace: `NAME`, or `NAME:MASK` with a hexadecimal mask of SIMDs.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct TraceCounter {
    /// The name, in upper case.
    pub name: String,
    /// The SIMDs that count, a bit each.
    pub simd_mask: u8,
}

impl TraceCounter {
    pub(super) fn on_every_simd(name: &str) -> Self {
        Self {
            name: name.to_ascii_uppercase(),
            simd_mask: 0xf,
        }
    }

    /// The counter's label in results: its name, then `:` and its SIMD mask unless every SIMD counts.
    ///
    /// ```
    /// let mut job = wavetap_host::job::Job::default();
    /// job.set("att_perfcounters", "SQ_WAVES:0x3 SQ_INSTS")?;
    /// assert!(job.trace_counters().0.iter().map(|counter| counter.label()).eq(["SQ_WAVES:3", "SQ_INSTS"]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn label(&self) -> String {
        if self.simd_mask == 0xf {
            self.name.clone()
        } else {
            format!("{}:{:x}", self.name, self.simd_mask)
        }
    }
}

impl Word for TraceCounter {
    const REPEATS: bool = false;

    fn parse(word: &str) -> Result<Self, KeyError> {
        let Some((name, mask)) = word.split_once(':') else {
            return Ok(Self::on_every_simd(word));
        };
        match u8::from_str_radix(mask.to_ascii_lowercase().trim_start_matches("0x"), 16) {
            Ok(simd_mask @ 1..=0xf) => Ok(Self {
                simd_mask,
                ..Self::on_every_simd(name)
            }),
            _ => Err(KeyError::SimdMask(word.to_owned())),
        }
    }
}

/// How results number the GPUs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum AgentIndex {
    /// By the kernel driver's node number.
    Absolute,
    /// By position among the nodes, CPUs included.
    #[default]
    Relative,
    /// By position among the GPUs.
    TypeRelative,
}

impl Setting for AgentIndex {
    fn read(value: &Value) -> Result<Self, KeyError> {
        match String::read(value)?
            .trim()
            .to_ascii_lowercase()
            .replace('_', "-")
            .as_str()
        {
            "absolute" => Ok(Self::Absolute),
            "relative" => Ok(Self::Relative),
            "type-relative" => Ok(Self::TypeRelative),
            other => Err(wrong_kind(
                "absolute, relative or type-relative",
                &format!("`{other}`"),
            )),
        }
    }
}

/// Launches of a kernel, counted from 1: `[1,[5-8]]` is 1, 5, 6, 7 and 8. An empty list is every launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Iterations(Vec<RangeInclusive<u64>>);

impl Iterations {
    /// Whether the launch with this number is one of them.
    pub fn contains(&self, launch: u64) -> bool {
        self.0.is_empty() || self.0.iter().any(|range| range.contains(&launch))
    }

    /// The ranges, as they were given.
    pub fn ranges(&self) -> &[RangeInclusive<u64>] {
        &self.0
    }
}

impl Setting for Iterations {
    fn read(value: &Value) -> Result<Self, KeyError> {
        let ranges = ranges(value, KeyError::Launches)?;
        if ranges.iter().any(|range| *range.end() == 0) {
            return Err(KeyError::Launches("0".into()));
        }
        Ok(Self(ranges))
    }
}

/// Ranks of a parallel job, counted from 0: `0-3,8`.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Ranks(Vec<RangeInclusive<u64>>);

impl Ranks {
    /// Whether `rank` is one of them. An empty list is every rank.
    pub fn contains(&self, rank: u32) -> bool {
        self.0.is_empty() || self.0.iter().any(|range| range.contains(&rank.into()))
    }
}

impl Setting for Ranks {
    fn read(value: &Value) -> Result<Self, KeyError> {
        ranges(value, KeyError::Ranks).map(Self)
    }
}

/// Numbers and ranges of them, however they are bracketed. `misfit` makes the error for a word that is neither.
fn ranges(
    value: &Value,
    misfit: fn(String) -> KeyError,
) -> Result<Vec<RangeInclusive<u64>>, KeyError> {
    let text = flattened(value)?.replace(['[', ']'], ",");
    let tight = Vec::from_iter(text.split('-').map(str::trim)).join("-");
    let mut ranges = Vec::new();
    for word in Vec::<String>::read(&tight.into())? {
        let (first, last) = word.split_once('-').unwrap_or((&word, &word));
        match (first.parse(), last.parse()) {
            (Ok(first), Ok(last)) if first <= last => ranges.push(first..=last),
            _ => return Err(misfit(word)),
        }
    }
    Ok(ranges)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read<T: Setting>(text: &str) -> Result<T, KeyError> {
        T::read(&text.into())
    }

    #[test]
    fn brackets_commas_and_blanks_only_separate_launches() {
        assert_eq!(
            read::<Iterations>("[1,[5 - 8]] 17").unwrap().ranges(),
            [1..=1, 5..=8, 17..=17]
        );
        for bad in ["0", "8-5", "1-", "-3", "one", "1.5"] {
            assert!(read::<Iterations>(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn counter_names_keep_instances_formulas_and_raw_events_and_lose_their_device() {
        let list: Vec<CounterName> =
            read("[SQ:4; TCC_HIT[3,5], reduce(A, max)/2 SQ_WAVES:Device=2]").unwrap();
        assert_eq!(
            CounterName::on(&list, 2),
            ["SQ:4", "TCC_HIT[3,5]", "reduce(A, max)/2", "SQ_WAVES"]
        );
        assert_eq!(CounterName::on(&list, 0).len(), 3);
    }

    #[test]
    fn trace_counters_are_upper_cased_and_repeats_dropped() {
        let list: Vec<TraceCounter> = read("sq_waves:0x3 SQ_INSTS SQ_INSTS:F").unwrap();
        let pairs: Vec<_> = list
            .iter()
            .map(|counter| (counter.name.as_str(), counter.simd_mask))
            .collect();
        assert_eq!(pairs, [("SQ_WAVES", 3), ("SQ_INSTS", 15)]);
        assert!(read::<Vec<TraceCounter>>("SQ_WAVES:0x10").is_err());
    }
}
