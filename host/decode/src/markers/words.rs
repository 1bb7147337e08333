//! Collects the words of `s_ttracedata`, wave by wave.

use crate::decode::Observer;
use std::collections::{HashMap, VecDeque};
use wavetap_core::sqtt::{EventKind, Location, Occupancy, Pc, Records, ShaderData};

/// The most words that are kept of one engine.
pub const MAX_WORDS: usize = 1 << 21;

/// A word, as a marker.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word(pub u32);

impl Word {
    pub(super) fn exits(self) -> bool {
        self.0 & 1 != 0
    }

    pub(super) fn enters(self) -> bool {
        self.0 & 2 != 0
    }

    pub(super) fn id(self) -> u32 {
        self.0 >> 2
    }

    pub(super) fn is_bare_exit(self) -> bool {
        self.0 == 1
    }

    /// Whether a producer of markers writes such a word. An exit names no scope, and ids count from 1.
    fn is_valid(self) -> bool {
        self.is_bare_exit() || (self.id() != 0 && (self.enters() || !self.exits()))
    }
}

/// The words that are a kernel's own, and not the trap handler's.
fn of_kernels(words: &[ShaderData]) -> impl Iterator<Item = &ShaderData> {
    let is_own = |data: &&ShaderData| data.flags & ShaderData::PRIVILEGED == 0;
    words.iter().filter(is_own)
}

/// The kinds of word that a trace has.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct WordKinds {
    pub(super) any: bool,
    bare_exit: bool,
    invalid: bool,
}

impl WordKinds {
    pub(crate) fn add(&mut self, words: &[ShaderData]) {
        for data in of_kernels(words) {
            self.any = true;
            self.bare_exit |= Word(data.value).is_bare_exit();
            self.invalid |= !Word(data.value).is_valid();
        }
    }

    pub(super) fn could_be_bare_markers(self) -> bool {
        self.bare_exit && !self.invalid
    }
}

/// A wave that wrote words.
#[derive(Debug)]
pub(super) struct WaveWords {
    pub location: Location,
    pub entry: Pc,
    pub begin: i64,
    /// Its end, if the trace has all its words until then.
    pub end: Option<i64>,
    pub words: Vec<ShaderData>,
}

/// The latest wave of a slot.
#[derive(Debug)]
struct Resident {
    start: Occupancy,
    end: Option<i64>,
    /// Its place among the waves that wrote words.
    place: Option<usize>,
}

/// An observer that keeps the words of each wave whose start is in the trace.
#[derive(Debug, Default)]
pub struct Words {
    waves: Vec<WaveWords>,
    residents: HashMap<Location, Resident>,
    /// The starts and ends that no word has passed yet. A batch of them comes before the words of the same time.
    changes: VecDeque<Occupancy>,
    /// The times at which the GPU dropped tokens.
    losses: Vec<i64>,
    count: usize,
}

impl Words {
    pub(super) fn is_full(&self) -> bool {
        self.count > MAX_WORDS
    }

    fn apply_changes(&mut self, until: i64) {
        while let Some(&change) = self.changes.front().filter(|it| it.time <= until) {
            self.changes.pop_front();
            if change.is_start() {
                let resident = Resident {
                    start: change,
                    end: None,
                    place: None,
                };
                self.residents.insert(change.location, resident);
            } else if let Some(resident) = self.residents.get_mut(&change.location) {
                resident.end = Some(change.time);
                if let Some(place) = resident.place {
                    self.waves[place].end = resident.end;
                }
            }
        }
    }

    fn add(&mut self, data: &ShaderData) {
        self.apply_changes(data.time);
        // A word can arrive after its wave's end. A wave that began before the trace has time 0, and unknown scopes.
        let resident = self.residents.get_mut(&data.location);
        let Some(resident) = resident.filter(|resident| resident.start.time != 0) else {
            return;
        };
        let place = *resident.place.get_or_insert_with(|| {
            self.waves.push(WaveWords {
                location: data.location,
                entry: resident.start.pc,
                begin: resident.start.time,
                end: resident.end,
                words: Vec::new(),
            });
            self.waves.len() - 1
        });
        self.waves[place].words.push(*data);
    }

    pub(super) fn into_waves(mut self) -> Vec<WaveWords> {
        if !self.is_full() {
            self.apply_changes(i64::MAX);
        }
        self.losses.sort_unstable();
        for wave in &mut self.waves {
            let later_losses =
                &self.losses[self.losses.partition_point(|time| *time < wave.begin)..];
            if let Some(&lost) = later_losses.first()
                && wave.end.is_none_or(|end| lost < end)
            {
                wave.words.retain(|word| word.time <= lost);
                wave.end = None;
            }
        }
        self.waves
    }
}

impl Observer for Words {
    fn records(&mut self, records: Records<'_>) {
        match records {
            _ if self.is_full() => {}
            Records::Occupancy(changes) => {
                self.apply_changes(i64::MAX);
                self.changes.extend(changes);
            }
            Records::ShaderData(words) => {
                for data in of_kernels(words) {
                    self.count += 1;
                    if !self.is_full() {
                        self.add(data);
                    }
                }
            }
            Records::Events(events) => {
                let losses = events.iter().filter(|it| it.kind == EventKind::PACKET_LOSS);
                self.losses.extend(losses.map(|event| event.time));
            }
            _ => {}
        }
    }

    fn has_enough(&self) -> bool {
        self.is_full()
    }
}
