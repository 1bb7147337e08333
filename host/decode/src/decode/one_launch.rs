//! Keeps the waves of one launch, in a trace that runs through several.
//!
//! A wave belongs to the latest launch on its pipe, as its start address does.

use crate::capture::LaunchInTrace;
use std::collections::HashMap;
use wavetap_core::sqtt::{Dispatch, Location, Occupancy, Origin, Piece, Records, ShaderData, Sink};

/// A sink that passes on what concerns one launch, or everything if none is wanted.
pub(super) struct OneLaunch<S> {
    pub(super) inner: S,
    wanted: Option<LaunchInTrace>,
    /// The launches of the wanted kernel so far.
    seen: u32,
    own: Option<Dispatch>,
    /// The time of the next launch on its pipe.
    until: Option<i64>,
    /// For each slot, the recent starts and whether each was of the wanted launch.
    starts: HashMap<Location, Vec<(i64, bool)>>,
}

impl<S: Sink> OneLaunch<S> {
    pub(super) fn new(inner: S, wanted: Option<LaunchInTrace>) -> Self {
        Self {
            inner,
            wanted,
            seen: 0,
            own: None,
            until: None,
            starts: HashMap::new(),
        }
    }

    fn launch(&mut self, launch: &Dispatch, wanted: LaunchInTrace) {
        if self.is_own_pipe(launch.me, launch.pipe) {
            self.until.get_or_insert(launch.time);
        }
        if launch.entry != wanted.entry {
            return;
        }
        if self.seen == wanted.earlier {
            self.own = Some(*launch);
            self.inner.records(Records::Dispatches(&[*launch]));
        }
        self.seen = self.seen.saturating_add(1);
    }

    fn is_own_pipe(&self, me: u8, pipe: u8) -> bool {
        self.own.is_some_and(|own| (own.me, own.pipe) == (me, pipe))
    }

    fn is_own_time(&self, time: i64) -> bool {
        self.own.is_some_and(|own| own.time <= time) && self.until.is_none_or(|next| time < next)
    }

    fn is_own_start(&self, time: i64, origin: Origin) -> bool {
        self.is_own_time(time) && self.is_own_pipe(origin.me, origin.pipe)
    }

    fn own_changes(&mut self, changes: &[Occupancy]) -> Vec<Occupancy> {
        // The words of earlier batches have come, so only each slot's latest start still matters.
        for starts in self.starts.values_mut() {
            starts.drain(..starts.len().saturating_sub(1));
        }
        let mut own = Vec::new();
        for change in changes {
            let starts_own = self.is_own_start(change.time, change.origin);
            let starts = self.starts.entry(change.location).or_default();
            if change.is_start() {
                starts.push((change.time, starts_own));
            }
            if starts.last().is_some_and(|(_, is_own)| *is_own) {
                own.push(*change);
            }
        }
        own
    }

    fn is_own_word(&self, word: &ShaderData) -> bool {
        let starts = self.starts.get(&word.location).into_iter().flatten();
        let latest = starts.rev().find(|(time, _)| *time <= word.time);
        latest.is_some_and(|(_, is_own)| *is_own)
    }
}

fn kept<T: Copy>(batch: &[T], keep: impl Fn(&T) -> bool) -> Vec<T> {
    batch.iter().copied().filter(keep).collect()
}

impl<S: Sink> Sink for OneLaunch<S> {
    fn records(&mut self, records: Records<'_>) {
        let Some(wanted) = self.wanted else {
            return self.inner.records(records);
        };
        match records {
            Records::Dispatches(launches) => {
                for launch in launches {
                    self.launch(launch, wanted);
                }
            }
            Records::Occupancy(changes) => {
                let own = self.own_changes(changes);
                self.inner.records(Records::Occupancy(&own));
            }
            Records::ShaderData(words) => {
                let own = kept(words, |word| self.is_own_word(word));
                self.inner.records(Records::ShaderData(&own));
            }
            Records::Counters(samples) => {
                let own = kept(samples, |sample| self.is_own_time(sample.time));
                self.inner.records(Records::Counters(&own));
            }
            _ => self.inner.records(records),
        }
    }

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        if self.wanted.is_none() || self.is_own_start(piece.wave.begin, piece.wave.origin) {
            self.inner.piece(piece)
        } else {
            piece.ready
        }
    }

    fn horizon(&mut self, time: i64) {
        self.inner.horizon(time);
    }
}
