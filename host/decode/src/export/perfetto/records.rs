//! The tracks for everything but waves: occupancy, counters, launches and events.

use super::proto::{Kind, Table, Track, Value};
use super::{Canvas, rank};
use crate::code::demangle;
use crate::export::first_pass::BANK_SIZE;
use crate::export::listing::kernel_name;
use std::collections::HashMap;
use wavetap_core::sqtt::{CounterSample, Dispatch, Records};

/// A track that is made when it first has something to show.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Events,
    Occupancy,
    OccupancyByUnit,
    OccupancyOf(u8),
    Counters,
    Counter(usize),
    CounterOf(usize, u8),
    ShaderData,
    OtherSimd,
}

pub(super) struct RecordTracks<'a> {
    counter_names: &'a [String],
    tracks: HashMap<Key, Track>,
    /// The waves in flight, on the engine and on each compute unit.
    waves: HashMap<Key, i64>,
}

impl<'a> RecordTracks<'a> {
    pub(super) fn new(canvas: &mut Canvas<'_, '_>, counter_names: &'a [String]) -> Self {
        let mut tracks = Self {
            counter_names,
            tracks: HashMap::new(),
            waves: HashMap::new(),
        };
        let engine = canvas.engine;
        for (cu, waves) in &engine.early_records.running {
            tracks.occupy(canvas, 0, *cu, *waves);
        }
        tracks
    }

    fn track(&mut self, canvas: &mut Canvas<'_, '_>, key: Key) -> Track {
        if let Some(track) = self.tracks.get(&key) {
            return *track;
        }
        let (parent, rank, name) = match key {
            Key::Events => (None, rank::EVENTS, "Launches and events".to_owned()),
            Key::Occupancy => (None, rank::OCCUPANCY, "Waves in flight".to_owned()),
            Key::OccupancyByUnit => (
                None,
                rank::OCCUPANCY_BY_UNIT,
                "Waves in flight by CU".to_owned(),
            ),
            Key::OccupancyOf(cu) => (
                Some(Key::OccupancyByUnit),
                cu.into(),
                format!("Waves on CU {cu}"),
            ),
            Key::Counters => (None, rank::COUNTERS, "Counters".to_owned()),
            Key::Counter(slot) => (
                Some(Key::Counters),
                slot as u32,
                self.counter_names[slot].clone(),
            ),
            Key::CounterOf(slot, cu) => (
                Some(Key::Counter(slot)),
                cu.into(),
                format!("{} on CU {cu}", self.counter_names[slot]),
            ),
            Key::ShaderData => (None, rank::SHADER_DATA, "Shader data".to_owned()),
            Key::OtherSimd => (
                None,
                rank::OTHER_SIMD,
                "Memory instructions of the paired SIMD".to_owned(),
            ),
        };
        let parent = parent.map_or(canvas.group, |parent| self.track(canvas, parent));
        let track = match key {
            Key::Occupancy | Key::OccupancyOf(_) | Key::CounterOf(..) => {
                canvas.out.counter_track(parent, rank, &name)
            }
            _ => canvas.out.track(Some(parent), rank, &name),
        };
        *self.tracks.entry(key).or_insert(track)
    }

    fn count(&mut self, canvas: &mut Canvas<'_, '_>, key: Key, cycle: i64, count: i64) {
        let track = self.track(canvas, key);
        canvas.out.count(track, canvas.clock.at(cycle), count);
    }

    fn occupy(&mut self, canvas: &mut Canvas<'_, '_>, cycle: i64, cu: u8, change: i64) {
        for key in [Key::Occupancy, Key::OccupancyOf(cu)] {
            let waves = *self
                .waves
                .entry(key)
                .and_modify(|waves| *waves += change)
                .or_insert(change);
            self.count(canvas, key, cycle, waves);
        }
    }

    fn sample(&mut self, canvas: &mut Canvas<'_, '_>, sample: &CounterSample) {
        let slots = usize::from(sample.bank) * BANK_SIZE..self.counter_names.len();
        for (slot, value) in slots.zip(sample.values) {
            self.count(
                canvas,
                Key::CounterOf(slot, sample.cu),
                sample.time,
                value.into(),
            );
        }
    }

    fn instant(
        &mut self,
        canvas: &mut Canvas<'_, '_>,
        (key, cycle): (Key, i64),
        (category, name): (&str, &str),
        numbers: &[(&str, u32)],
    ) {
        let track = self.track(canvas, key);
        let label = canvas.out.label(category, name);
        let numbers = [("cycle", cycle)]
            .into_iter()
            .chain(numbers.iter().map(|&(name, number)| (name, number.into())));
        let arguments = numbers.map(|(name, number)| {
            (
                canvas.out.intern(Table::ArgumentName, name),
                Value::Number(number),
            )
        });
        let arguments: Vec<_> = arguments.collect();
        canvas.out.mark(
            track,
            canvas.clock.at(cycle),
            Kind::Instant,
            label,
            &arguments,
        );
    }

    fn launch(&mut self, canvas: &mut Canvas<'_, '_>, launch: &Dispatch) {
        let knows = canvas
            .first_pass
            .trace_with_code_at(launch.entry, canvas.engine);
        let name = demangle(&kernel_name(knows, launch.entry));
        let [x, y, z] = launch.workgroup;
        let numbers = [
            ("lds_bytes", launch.lds_bytes),
            ("workgroup_x", x),
            ("workgroup_y", y),
            ("workgroup_z", z),
        ];
        self.instant(
            canvas,
            (Key::Events, launch.time),
            ("launch", &name),
            &numbers,
        );
    }

    pub(super) fn add(&mut self, canvas: &mut Canvas<'_, '_>, records: Records<'_>) {
        match records {
            Records::Occupancy(batch) => {
                for record in batch
                    .iter()
                    .filter(|record| !(record.is_start() && record.time == 0))
                {
                    self.occupy(
                        canvas,
                        record.time,
                        record.location.cu,
                        if record.is_start() { 1 } else { -1 },
                    );
                }
            }
            Records::Counters(batch) => {
                for sample in batch {
                    self.sample(canvas, sample);
                }
            }
            Records::Dispatches(batch) => {
                for launch in batch {
                    self.launch(canvas, launch);
                }
            }
            Records::Events(batch) => {
                for event in batch {
                    let label = ("event", &*event.kind.to_string());
                    self.instant(
                        canvas,
                        (Key::Events, event.time),
                        label,
                        &[("payload", event.payload)],
                    );
                }
            }
            // Markers have tracks of their own.
            Records::ShaderData(batch) if canvas.engine.markers.is_none() => {
                for data in batch {
                    let [cu, simd, slot] =
                        [data.location.cu, data.location.simd, data.location.slot].map(u32::from);
                    let numbers = [
                        ("value", data.value),
                        ("cu", cu),
                        ("simd", simd),
                        ("slot", slot),
                    ];
                    self.instant(
                        canvas,
                        (Key::ShaderData, data.time),
                        ("shader data", "s_ttracedata"),
                        &numbers,
                    );
                }
            }
            Records::OtherSimd(batch) => {
                for other in batch {
                    let label = ("paired SIMD", &*other.category.to_string());
                    self.instant(
                        canvas,
                        (Key::OtherSimd, other.time),
                        label,
                        &[("cycles", other.cycles.into())],
                    );
                }
            }
            _ => {}
        }
    }
}
