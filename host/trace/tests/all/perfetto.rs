//! The Perfetto trace, read back by the rules of protobuf.

use crate::sample::{Sample, TARGETS, decode};
use std::collections::BTreeMap;
use wavetap_core::sqtt::{Location, Step};
use wavetap_trace::export::{Exported, Format};

/// Each field's number, with its value or its bytes.
struct Message<'a>(Vec<(u64, u64, &'a [u8])>);

impl<'a> Message<'a> {
    fn parse(mut bytes: &'a [u8]) -> Self {
        let varint = |bytes: &mut &[u8]| {
            let digits = bytes
                .split_off(..=bytes.iter().position(|byte| *byte < 0x80).unwrap())
                .unwrap();
            digits
                .iter()
                .rfold(0, |sum, digit| sum << 7 | u64::from(digit & 0x7f))
        };
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let (key, value) = (varint(&mut bytes), varint(&mut bytes));
            assert!(matches!(key & 7, 0 | 2));
            fields.push((
                key >> 3,
                value,
                if key & 7 == 2 {
                    bytes.split_off(..value as usize).unwrap()
                } else {
                    &[]
                },
            ));
        }
        Self(fields)
    }

    fn number(&self, field: u64) -> Option<u64> {
        self.0.iter().find(|it| it.0 == field).map(|it| it.1)
    }

    fn text(&self, field: u64) -> String {
        String::from_utf8(self.0.iter().find(|it| it.0 == field).unwrap().2.to_vec()).unwrap()
    }

    fn all(&self, field: u64) -> impl Iterator<Item = Self> {
        self.0
            .iter()
            .filter(move |it| it.0 == field)
            .map(|it| Self::parse(it.2))
    }
}

#[derive(Debug)]
struct Slice {
    name: String,
    depth: usize,
    time: u64,
    cycle: u64,
}

#[derive(Debug, Default)]
struct Track {
    name: String,
    slices: Vec<Slice>,
    counts: Vec<u64>,
    open: usize,
    latest: u64,
}

/// The tracks in order of their description. On each, time must not run backwards, and every slice must end.
fn timeline(sample: &Sample) -> (Vec<Track>, Exported) {
    let folder = tempfile::tempdir().unwrap();
    sample.save(folder.path());
    let done = decode(folder.path(), folder.path(), &[Format::Perfetto]).unwrap();
    let bytes = std::fs::read(folder.path().join("timeline_agent_9_dispatch_3.pftrace")).unwrap();
    let (mut tracks, mut names) = (BTreeMap::<_, Track>::new(), BTreeMap::new());
    for packet in Message::parse(&bytes).all(1) {
        for track in packet.all(60) {
            assert!(
                track
                    .number(5)
                    .is_none_or(|parent| tracks.contains_key(&parent))
            );
            tracks.insert(
                track.number(1).unwrap(),
                Track {
                    name: track.text(2),
                    ..Track::default()
                },
            );
        }
        packet.all(12).for_each(|tables| {
            names.extend(tables.all(2).map(|name| (name.number(1), name.text(2))))
        });
        for event in packet.all(11) {
            let (track, time) = (
                tracks.get_mut(&event.number(11).unwrap()).unwrap(),
                packet.number(8).unwrap(),
            );
            assert!(
                std::mem::replace(&mut track.latest, time) <= time,
                "{}",
                track.name
            );
            match event.number(9).unwrap() {
                2 => track.open -= 1,
                4 => track.counts.push(event.number(30).unwrap()),
                kind => {
                    let (name, cycle) = (
                        names[&event.number(10)].clone(),
                        event.all(4).next().unwrap().number(4).unwrap(),
                    );
                    track.slices.push(Slice {
                        name,
                        depth: track.open,
                        time,
                        cycle,
                    });
                    track.open += usize::from(kind == 1);
                }
            }
        }
    }
    assert!(tracks.values().all(|track| track.open == 0));
    (tracks.into_values().collect(), done)
}

fn wave_slices(tracks: &[Track]) -> impl Iterator<Item = &Slice> {
    tracks
        .iter()
        .filter(|track| track.name.contains("slot"))
        .flat_map(|track| &track.slices)
}

/// The sample with other readings of the constant-rate clock.
fn with_clock(gfx: &str, readings: &[(u64, u64)]) -> Sample {
    let mut sample = Sample::new(gfx);
    sample.steps.remove(Step::code_object(0, 0, 0, 0).count());
    sample.steps.pop();
    sample.steps.extend(
        readings
            .iter()
            .map(|&(cycle, ticks)| Step::realtime(cycle, ticks)),
    );
    sample.steps.sort_by_key(Step::time);
    sample
}

#[test]
fn every_wave_is_a_slice_with_its_instructions_under_it() {
    for gfx in TARGETS {
        let (tracks, done) = timeline(&Sample::new(gfx));
        let at = |depth| wave_slices(&tracks).filter(move |slice| slice.depth == depth);
        assert_eq!(
            [0, 1, 2].map(|depth| at(depth).count() as u64),
            [done.health.waves, done.health.instructions, 0]
        );
        assert!(at(0).all(|wave| wave.name == "wavetap_sample_gemm"));
        assert_eq!(
            at(1).filter(|slice| slice.name == "s_endpgm").count() as u64,
            done.health.waves,
            "{gfx}"
        );

        let occupancy = &tracks
            .iter()
            .find(|track| track.name == "Waves in flight")
            .unwrap()
            .counts;
        assert!(
            occupancy
                .windows(2)
                .all(|pair| pair[0].abs_diff(pair[1]) == 1)
        );
        assert_eq!((occupancy[0], occupancy.last()), (1, Some(&0)));
    }
}

#[test]
fn times_follow_the_real_time_clock() {
    let (tracks, _) = timeline(&with_clock(
        "gfx1201",
        &[(100, 1_000_005), (200_100, 1_010_005)],
    ));
    assert_eq!(
        tracks[0].name,
        "Dispatch 3 (real time, if its clock is 100 MHz)"
    );
    assert_eq!(
        wave_slices(&tracks)
            .map(|slice| slice.time - slice.cycle / 2)
            .max(),
        Some(10_000_000)
    );
    assert_eq!(
        wave_slices(&tracks)
            .map(|slice| slice.time - slice.cycle / 2)
            .min(),
        Some(10_000_000)
    );
}

#[test]
fn without_that_clock_a_cycle_is_shown_as_a_nanosecond() {
    let (tracks, _) = timeline(&with_clock("gfx1201", &[]));
    assert!(tracks[0].name.contains("1 ns is 1 cycle"));
    assert_eq!(
        wave_slices(&tracks)
            .map(|slice| slice.time.abs_diff(slice.cycle))
            .max(),
        Some(0)
    );
}

#[test]
fn each_sampled_counter_has_a_track_for_each_compute_unit() {
    let mut sample = Sample::new("gfx942");
    let end = sample.steps.last().unwrap().time();
    sample.steps.extend([
        Step::counters(end + 8, 2, 1, [5, 6, 7, 8]),
        Step::counters(end + 80, 2, 1, [1, 2, 3, 4]),
    ]);
    let (tracks, _) = timeline(&sample);
    assert_eq!(
        tracks
            .iter()
            .find(|track| track.name == "COUNTER_5 on CU 2")
            .unwrap()
            .counts,
        [6, 2]
    );
}

#[test]
fn marked_scopes_are_nested_slices_of_their_slot() {
    for target in TARGETS {
        let mut sample = Sample::new(target);
        let start = sample.steps.last().unwrap().time().next_multiple_of(4) + 16;
        let slot = Location::default();
        sample.steps.push(Step::wave_start(start, slot, 0));
        // Scope 1 with scope 2 and point 3 in it. The wave ends in scope 4.
        for (time, word) in (start + 20..).step_by(20).zip([6, 10, 1, 12, 19]) {
            sample.steps.push(Step::shader_data(time, slot, word));
        }
        sample.steps.push(Step::wave_end(start + 200, slot));

        let (tracks, _) = timeline(&sample);
        let track = tracks.iter().find(|it| it.name.starts_with("Markers of"));
        let slices = &track.unwrap().slices;
        let first = slices[0].cycle;
        assert_eq!(
            Vec::from_iter(
                slices
                    .iter()
                    .map(|it| (&*it.name, it.depth, it.cycle - first))
            ),
            [
                ("marker 1", 0, 0),
                ("marker 2", 1, 20),
                ("marker 3", 1, 60),
                ("marker 4", 0, 80)
            ],
            "{target}"
        );
    }
}
