//! The time in each marked scope, and what the traced waves waited for in it.
//!
//! A scope is counted apart for each path of scopes that leads to it.

use super::watch::Wait;
use crate::markers::{Action, MarkedWave, Marker, MarkerWarning, Markers};
use crate::report::model::{Accumulator, Cause};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use wavetap_core::sqtt::Location;

/// The most paths that are told apart on one engine, and the longest. Others count with the scope around them.
pub(in crate::report) const MAX_SCOPES: usize = 1024;
const MAX_DEPTH: usize = 32;

/// The code object and id of each marker on the way to a scope, from the outermost.
pub(in crate::report) type Path = Vec<(u64, u32)>;

/// The sums of one scope or point, with those of the scopes in it.
#[derive(Clone, Debug)]
pub(in crate::report) struct Scope {
    pub marker: Marker,
    /// The least time from a wave's start until it came here.
    pub earliest: i64,
    pub count: u64,
    /// The durations of the stays that the trace has whole.
    pub cycles: Accumulator,
    /// The time of the waves whose instructions were traced.
    pub traced_cycles: u64,
    /// The part of that in which they did no work.
    pub waited: BTreeMap<Cause, u64>,
}

/// The scopes of an engine or a dispatch.
#[derive(Clone, Debug, Default)]
pub(in crate::report) struct ScopeSums {
    pub by_path: BTreeMap<Path, Scope>,
    /// The lifetimes of the waves that wrote markers.
    pub wave_cycles: f64,
    pub overflowed: bool,
    pub warnings: Vec<MarkerWarning>,
}

impl ScopeSums {
    /// The sums of an engine that traced no instructions, and so cannot say what its waves did.
    pub(in crate::report) fn without_causes(mut self) -> Self {
        for scope in self.by_path.values_mut() {
            scope.traced_cycles = 0;
            scope.waited.clear();
        }
        self
    }

    pub(in crate::report) fn merge(&mut self, other: Self) {
        self.wave_cycles += other.wave_cycles;
        for (path, more) in other.by_path {
            let Some(own) = self.by_path.get_mut(&path) else {
                self.by_path.insert(path, more);
                continue;
            };
            own.earliest = own.earliest.min(more.earliest);
            own.count += more.count;
            own.cycles.merge(&more.cycles);
            own.traced_cycles = own.traced_cycles.saturating_add(more.traced_cycles);
            for (cause, cycles) in more.waited {
                add_to(own.waited.entry(cause).or_default(), cycles);
            }
        }
    }
}

fn add_to(sum: &mut u64, cycles: u64) {
    *sum = sum.saturating_add(cycles);
}

#[derive(Debug)]
struct Node {
    parent: Option<usize>,
    sums: Scope,
}

/// A stay of a wave in a scope. One past the limits has no node.
struct Stay {
    node: Option<usize>,
    since: i64,
}

/// One engine's scopes, while its waves are followed.
#[derive(Debug, Default)]
pub(super) struct Scopes {
    nodes: Vec<Node>,
    /// The node for each parent and marker.
    children: HashMap<(Option<usize>, u32), usize>,
    /// For each slot, the times at which its innermost scope changes.
    timelines: HashMap<Location, Vec<(i64, Option<usize>)>>,
    sums: ScopeSums,
}

impl Scopes {
    pub(super) fn new(markers: Markers) -> Self {
        let mut scopes = Self::default();
        for wave in &markers.waves {
            scopes.add_wave(wave, &markers.markers);
        }
        scopes.sums.warnings = markers.warnings;
        scopes
    }

    fn add_wave(&mut self, wave: &MarkedWave, markers: &[Marker]) {
        self.sums.wave_cycles += wave.end.saturating_sub(wave.begin) as f64;
        let mut timeline = self.timelines.remove(&wave.location).unwrap_or_default();
        let mut stays = Vec::<Stay>::new();
        for &(time, action) in &wave.actions {
            match action {
                Action::Enter(marker) | Action::Point(marker, _) => {
                    let node = self.node_within(&stays, marker, markers);
                    if let Some(node) = node {
                        let sums = &mut self.nodes[node].sums;
                        sums.count += 1;
                        sums.earliest = sums.earliest.min(time.saturating_sub(wave.begin));
                    }
                    if matches!(action, Action::Enter(_)) {
                        stays.push(Stay { node, since: time });
                    }
                }
                Action::Exit => {
                    if let Some(Stay {
                        node: Some(node),
                        since,
                    }) = stays.pop()
                    {
                        let cycles = time.saturating_sub(since) as f64;
                        self.nodes[node].sums.cycles.add(cycles);
                    }
                }
                Action::Cut => drop(stays.pop()),
            }
            let innermost = stays.iter().take(MAX_DEPTH).rev().find_map(|it| it.node);
            let earlier = timeline.last().map_or(time, |(earlier, _)| *earlier);
            timeline.push((time.max(earlier), innermost));
        }
        self.timelines.insert(wave.location, timeline);
    }

    /// The node of `marker` inside `stays`, unless it is past the limits.
    fn node_within(&mut self, stays: &[Stay], marker: u32, markers: &[Marker]) -> Option<usize> {
        let parent = match stays.last() {
            Some(stay) => Some(stay.node?),
            None => None,
        };
        if let Some(known) = self.children.get(&(parent, marker)) {
            return Some(*known);
        }
        if self.nodes.len() == MAX_SCOPES || stays.len() == MAX_DEPTH {
            self.sums.overflowed = true;
            return None;
        }
        let sums = Scope {
            marker: markers[marker as usize].clone(),
            earliest: i64::MAX,
            count: 0,
            cycles: Accumulator::default(),
            traced_cycles: 0,
            waited: BTreeMap::new(),
        };
        self.children.insert((parent, marker), self.nodes.len());
        self.nodes.push(Node { parent, sums });
        Some(self.nodes.len() - 1)
    }

    /// Adds the `cycles` of a traced wave in the slot `location`, and its `waits` in them.
    pub(super) fn add_piece(
        &mut self,
        location: Location,
        cycles: Range<i64>,
        waits: impl Iterator<Item = Wait>,
    ) {
        self.charge(location, cycles, |scope| &mut scope.traced_cycles);
        for wait in waits {
            let span = wait.begin as i64..wait.begin.saturating_add(wait.cycles) as i64;
            self.charge(location, span, |scope| {
                scope.waited.entry(wait.cause).or_default()
            });
        }
    }

    /// Adds each part of `span` to an `account` of every scope that the slot's wave was in.
    fn charge(
        &mut self,
        location: Location,
        span: Range<i64>,
        account: impl Fn(&mut Scope) -> &mut u64,
    ) {
        let timeline = self.timelines.get(&location).map_or(&[][..], Vec::as_slice);
        let first = timeline.partition_point(|(time, _)| *time <= span.start);
        for pair in timeline[first.saturating_sub(1)..].windows(2) {
            let (from, mut node) = pair[0];
            if from >= span.end {
                break;
            }
            let cycles = pair[1].0.min(span.end).saturating_sub(from.max(span.start));
            while let Some(Node { parent, sums }) = node.map(|node| &mut self.nodes[node]) {
                add_to(account(sums), cycles.max(0) as u64);
                node = *parent;
            }
        }
    }

    pub(super) fn finish(mut self) -> ScopeSums {
        let mut paths = Vec::<Path>::new();
        for Node { parent, sums } in self.nodes {
            let mut path = parent.map_or_else(Path::new, |parent| paths[parent].clone());
            path.push((sums.marker.code_object, sums.marker.id));
            paths.push(path.clone());
            self.sums.by_path.insert(path, sums);
        }
        self.sums
    }
}
