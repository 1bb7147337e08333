//! Divides a trace that runs through several launches, as one of `--att-consecutive-kernels` does.

use crate::capture::{LaunchInTrace, Trace, TracedDispatch};
use crate::decode::{Detail, Observer, Options, decode};
use std::collections::HashMap;
use wavetap_capture::launch::Launch;
use wavetap_core::sqtt::{Pc, Records};

/// The most launches that a trace is divided into. Each costs a pass over the trace.
pub const MAX_LAUNCHES: usize = 128;

/// The launches of a trace, each as a dispatch of its own.
#[derive(Debug)]
pub struct Launches {
    /// The first [`MAX_LAUNCHES`], in their order.
    pub dispatches: Vec<TracedDispatch>,
    /// The number of the others.
    pub left_out: usize,
}

#[derive(Default)]
struct Lister {
    launches: Vec<LaunchInTrace>,
    counts: HashMap<Pc, u32>,
}

impl Observer for Lister {
    fn records(&mut self, records: Records<'_>) {
        let Records::Dispatches(batch) = records else {
            return;
        };
        for launch in batch {
            let count = self.counts.entry(launch.entry).or_default();
            self.launches.push(LaunchInTrace {
                entry: launch.entry,
                earlier: *count,
            });
            *count = count.saturating_add(1);
        }
    }
}

/// A launch that a trace shows, with its kernel's symbol if there is code.
type Seen = (LaunchInTrace, Option<String>);

/// Every engine is told of every launch, but a trace can be cut off. So this is the longest list.
fn list(dispatch: &TracedDispatch, options: &Options) -> Vec<Seen> {
    let lists = options.map(&dispatch.traces, |trace| {
        let mut lister = Lister::default();
        let decoded = decode(dispatch, trace, options, Detail::PIECES, &mut lister).ok()?;
        let symbol = |entry| {
            let (code, address) = decoded.locate(entry)?;
            Some(code.object.function_at(address)?.name.clone())
        };
        let launches = lister.launches.into_iter();
        Some(Vec::from_iter(launches.map(|it| (it, symbol(it.entry)))))
    });
    let lists = lists.into_iter().flatten();
    lists.max_by_key(Vec::len).unwrap_or_default()
}

/// Finds each of the `recorded` launches among those that are `seen`. The rest of those are another queue's.
fn pair<'a>(
    mut seen: &[Seen],
    recorded: impl Iterator<Item = &'a Launch>,
) -> Vec<(LaunchInTrace, Option<&'a Launch>)> {
    let mut pairs = Vec::new();
    for launch in recorded {
        let named = |name| {
            seen.iter()
                .position(|(_, symbol)| symbol.as_deref() == name)
        };
        if let Some(place) = named(Some(&*launch.kernel_name)).or_else(|| named(None)) {
            pairs.push((seen[place].0, Some(launch)));
            seen = &seen[place + 1..];
        }
    }
    pairs
}

impl Launches {
    /// The launches in the traces of `dispatch`, if they can be told apart.
    ///
    /// Those that `wavetap record` knew of get their own numbers. All others keep that of the files.
    pub fn of(dispatch: &TracedDispatch, options: &Options) -> Option<Self> {
        if dispatch.traces.iter().any(Trace::is_stream) {
            return None;
        }
        let seen = list(dispatch, options);
        let launches = match &dispatch.launch {
            Some(first) => pair(&seen, [first].into_iter().chain(&dispatch.later_launches)),
            None => seen.iter().map(|(launch, _)| (*launch, None)).collect(),
        };
        let first = launches.iter().take(MAX_LAUNCHES);
        let dispatches = first.map(|(launch, recorded)| dispatch.only(*launch, recorded.cloned()));
        (!launches.is_empty()).then(|| Self {
            dispatches: dispatches.collect(),
            left_out: launches.len().saturating_sub(MAX_LAUNCHES),
        })
    }
}
