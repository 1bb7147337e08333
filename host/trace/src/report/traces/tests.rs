//! The analysis, fed with waves directly: against a slot-by-slot reference, and with times that no GPU gives.

use super::*;
use crate::Warnings;
use crate::code::Disassembler;
use crate::decode::Health;
use crate::decode::Observer;
use crate::report::{Cause, Pipe, Row};
use proptest::prelude::*;
use std::collections::BTreeMap;
use wavetap_core::sqtt::stitch::{LineId, Program, Stitched};
use wavetap_core::sqtt::{Category, Executed, Location, Pc, TraceInfo, Wave};

/// The first four only work, in the order of their pipes' precedence.
const LISTING: [(&str, Category); 10] = [
    ("v_mov_b32 v0, 0", Category::VALU),
    ("global_load_b32 v0, v[0:1], off", Category::VMEM),
    ("ds_load_b32 v0, v0", Category::LDS),
    ("s_mov_b32 s0, 0", Category::SALU),
    (
        "v_wmma_f32_16x16x16_f16 v[0:7], v[0:3], v[0:3], v[0:7]",
        Category::VALU,
    ),
    ("s_waitcnt vmcnt(0) lgkmcnt(1)", Category::IMMED),
    ("s_barrier", Category::MESSAGE),
    ("s_cbranch_scc1 65528", Category::JUMP),
    ("s_setpc_b64 s[0:1]", Category::SALU),
    ("s_endpgm", Category::MESSAGE),
];

struct Text;

impl CodeView for Text {
    fn instruction(&self, at: Pc) -> Option<Instruction> {
        wavetap_host::Families::linked()
            .listing_reader(11)
            .unwrap()
            .read(&self.text(at, None)?, 4)
    }

    fn text(&self, at: Pc, _: Option<&Disassembler>) -> Option<String> {
        Some(LISTING.get(at.address as usize / 4)?.0.to_owned())
    }

    fn source(&self, at: Pc) -> Option<(String, u32)> {
        Some(("kernel.hip".to_owned(), 1 + at.address as u32 / 8))
    }

    fn function(&self, _: Pc) -> Option<String> {
        Some("listed".to_owned())
    }
}

/// Each instruction is its place in the listing, its time, its stall and its duration.
#[derive(Clone, Debug)]
struct Life {
    simd: u8,
    begin: i64,
    end: i64,
    instructions: Vec<(usize, i64, i64, i64)>,
}

/// Feeds `waves` in pieces of `length` instructions, the piece that ends first before the others.
fn analyse(waves: &[Life], length: usize, horizons: bool, query: Query) -> Described {
    analyse_with_clock(1, waves, length, horizons, query)
}

fn analyse_with_clock(
    issue_cycles: u8,
    waves: &[Life],
    length: usize,
    horizons: bool,
    query: Query,
) -> Described {
    let mut program = Program::default();
    let line = |op: usize| {
        program
            .fetch(Pc::new(1, 4 * op as u64), &mut |at| Text.instruction(at))
            .unwrap_or(LineId::NONE)
    };
    let lines: Vec<_> = (0..=LISTING.len()).map(line).collect();
    let mut engine = EngineAnalysis::new(0, PassOptions::for_query(&query));
    let mut info = TraceInfo::default();
    let mut health = Health::default();
    info.generation = 11;
    info.issue_cycles = issue_cycles;
    engine.begin(info);
    let mut pieces = Vec::new();
    for (live_index, life) in waves.iter().enumerate() {
        let count = life.instructions.len().div_ceil(length);
        let mut due = i64::MIN;
        for (index, piece) in life.instructions.chunks(length).enumerate() {
            due = due.max(piece[piece.len() - 1].1);
            pieces.push((due, live_index, index, index + 1 == count, piece));
        }
        health.waves += 1;
        health.instructions += life.instructions.len() as u64;
    }
    pieces.sort_by_key(|&(due, live_index, index, ..)| (due, live_index, index));
    let start = |&(_, live_index, index, _, piece): &(_, usize, _, _, &[(_, i64, _, _)])| {
        if index == 0 {
            waves[live_index].begin
        } else {
            piece[0].1
        }
    };
    let mut earliest: Vec<_> = pieces
        .iter()
        .rev()
        .scan(i64::MAX, |least, piece| {
            *least = start(piece).min(*least);
            Some(*least)
        })
        .collect();
    for (_, live_index, index, last, piece) in pieces {
        if let Some(time) = earliest.pop()
            && horizons
        {
            engine.horizon(time);
        }
        let category = |op: usize| LISTING.get(op).map_or(Category::IMMED, |line| line.1);
        let executed: Vec<_> = piece
            .iter()
            .map(|&(op, time, stall, duration)| Executed::new(category(op), time, stall, duration))
            .collect();
        let ids = Vec::from_iter(piece.iter().map(|one| lines[one.0]));
        let life = &waves[live_index];
        let wave = Wave::new(
            live_index as u64,
            Location {
                cu: 0,
                simd: life.simd,
                slot: 0,
            },
            life.begin,
            life.end,
        );
        let mut stitched = Stitched::whole(wave, &executed, &ids, &program);
        stitched.live_index = live_index;
        stitched.first = index == 0;
        stitched.last = last;
        engine.piece(&stitched);
    }
    finish(engine, &program, health, query)
}

fn finish(engine: EngineAnalysis, program: &Program, health: Health, query: Query) -> Described {
    let mut analysis = DispatchAnalysis {
        code: Box::new(Text),
        ..DispatchAnalysis::new(1)
    };
    analysis.add(engine.finish(), program, health, Some);
    let view = View::new(&analysis, None, Default::default());
    Described {
        dispatch: describe(&view, 0, &analysis.row().kernel, None, &query).unwrap(),
        warnings: analysis.warnings.clone(),
    }
}

struct Described {
    dispatch: Dispatch,
    warnings: Warnings,
}

/// A wave of `count` working instructions, whose gaps come from `seed`. A few of them are long.
fn life(simd: u8, begin: i64, count: usize, mut seed: u64) -> Life {
    let mut at = begin;
    let mut instructions = Vec::new();
    let mut below = |limit: u64| {
        seed = seed
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        ((seed >> 33) % limit) as i64
    };
    for _ in 0..count {
        let idle = if below(700) == 0 {
            below(6000)
        } else {
            below(8)
        };
        let stall = below(3) * below(5);
        let duration = stall + if below(40) == 0 { 1 + below(150) } else { 1 };
        instructions.push((below(4) as usize, at + idle, stall, duration));
        at += idle + duration;
    }
    Life {
        simd,
        begin,
        end: at,
        instructions,
    }
}

/// The rule of the manual, one cycle at a time: busy cycles by pipe, empty ones, and exposed ones by instruction.
fn by_the_rule(waves: &[Life]) -> ([u64; 4], u64, [f64; 4]) {
    let begin = waves.iter().map(|wave| wave.begin).min().unwrap();
    let end = waves.iter().map(|wave| wave.end).max().unwrap();
    let mut busy = [0; 4];
    let mut empty = 0;
    let mut exposed = [0.0; 4];
    let mut simds = BTreeMap::<_, Vec<_>>::new();
    for wave in waves.iter() {
        simds.entry(wave.simd).or_default().push((wave, 0));
    }
    for waves in simds.values_mut() {
        for cycle in begin..end {
            let mut working = None;
            let mut waiting = Vec::new();
            for (wave, next) in waves
                .iter_mut()
                .filter(|(wave, _)| (wave.begin..wave.end).contains(&cycle))
            {
                let (_, time, _, duration) = wave.instructions[*next];
                *next += usize::from(cycle >= time + duration);
                let (op, time, stall, _) = wave.instructions[*next];
                if cycle >= time + stall {
                    working = Some(op.min(working.unwrap_or(op)))
                } else {
                    waiting.push(op)
                }
            }
            match working {
                Some(op) => busy[op] += 1,
                None if waiting.is_empty() => empty += 1,
                None => {
                    for op in &waiting {
                        exposed[*op] += 1.0 / waiting.len() as f64;
                    }
                }
            }
        }
    }
    (busy, empty, exposed)
}

fn wild() -> impl Strategy<Value = i64> {
    prop_oneof![4 => 0..3000i64, 1 => -50..0i64, 1 => 0..1i64 << 33, 1 => any::<i64>()]
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(12))]

    #[test]
    fn the_split_is_that_of_the_rule_however_the_waves_arrive(
        waves in prop::collection::vec((0..2u8, 0..30_000i64, 1..4000usize, any::<u64>()), 1..9),
        length in 20..400usize,
    ) {
        let waves: Vec<_> = waves.into_iter().map(|(simd, begin, count, seed)| life(simd, begin, count, seed)).collect();
        let (busy, empty, exposed) = by_the_rule(&waves);
        for horizons in [true, false] {
            let dispatch = analyse(&waves, length, horizons, Query::default()).dispatch;
            let pipes = [Pipe::Vector, Pipe::VectorMemory, Pipe::Lds, Pipe::Scalar];
            prop_assert_eq!(pipes.map(|pipe| dispatch.time.busy_in(pipe)), busy);
            prop_assert_eq!([Cause::NoWave, Cause::Unattributed].map(|cause| dispatch.time.exposed_by(cause)), [empty, 0]);
            prop_assert_eq!(dispatch.hotspots.len(), 4);
            for cost in &dispatch.hotspots {
                prop_assert!((cost.exposed_cycles as f64 - exposed[cost.site.address as usize / 4]).abs() < 0.51);
            }
        }
    }
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(150))]

    #[test]
    fn absurd_times_still_give_parts_that_add_up(
        waves in prop::collection::vec(
            (any::<u8>(), wild(), wild(), prop::collection::vec((0..=LISTING.len(), wild(), wild(), wild()), 1..40)),
            1..6,
        ),
    ) {
        let waves: Vec<_> = waves.into_iter().map(|(simd, begin, end, instructions)| Life { simd, begin, end, instructions }).collect();
        let query = Query { wave: "0".parse().ok(), always_lists: true, ..Query::default() };
        let report = analyse(&waves, 7, true, query);
        let simds = &report.dispatch.simds;
        prop_assert!(simds.iter().all(|simd| simd.time.cycles == simds[0].time.cycles));
        prop_assert!(serde_json::to_string(&report.dispatch).unwrap().len() < 40_000);
    }
}

#[test]
fn matrix_instructions_that_issue_in_a_row_are_worked_through_in_turn() {
    let wave = |begin| Life {
        simd: 0,
        begin,
        end: 200,
        instructions: (0..4).map(|turn| (4, begin + 2 * turn, 0, 16)).collect(),
    };
    let time = analyse(&[wave(0), wave(1)], 9, true, Query::default())
        .dispatch
        .time;
    assert_eq!((time.busy_in(Pipe::Matrix), time.cycles), (8 * 16, 200));
}

#[test]
fn a_wave_that_falls_too_far_behind_is_a_warning_and_the_parts_still_add_up() {
    const END: i64 = 9000 * 2048;
    let busy = Life {
        simd: 0,
        begin: 0,
        end: END,
        instructions: (0..9000).map(|page| (0, page * 2048, 0, 1)).collect(),
    };
    let asleep = Life {
        simd: 0,
        begin: 0,
        end: END,
        instructions: [vec![(3, 0, 0, 1); 10], vec![(3, END - 1, 0, 1)]].concat(),
    };
    let report = analyse(&[busy.clone(), asleep], 10, true, Query::default());
    let time = &report.dispatch.time;
    assert!(
        report
            .warnings
            .iter()
            .any(|warning| warning.contains("unattributed"))
    );
    assert_eq!((time.cycles, time.busy_cycles()), (END as u64, 9001));
    assert!(time.exposed_by(Cause::Unattributed) > 0);
    assert_eq!(
        analyse(&[busy], 10, true, Query::default())
            .warnings
            .iter()
            .next(),
        None
    );
}

#[test]
fn a_wave_that_begins_before_the_horizon_is_a_warning() {
    let query = Query::default();
    let program = Program::default();
    let mut engine = EngineAnalysis::new(0, PassOptions::for_query(&query));
    engine.horizon(1000);
    engine.piece(&Stitched::whole(
        Wave::new(0, Location::default(), 10, 20),
        &[],
        &[],
        &program,
    ));
    let report = finish(
        engine,
        &program,
        Health {
            instructions: 1,
            ..Health::default()
        },
        query,
    );
    assert!(
        report
            .warnings
            .iter()
            .any(|warning| warning.contains("backwards"))
    );
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(24))]

    /// No GPU has issue slots of two cycles, so they take the general way for every instruction.
    #[test]
    fn the_short_way_for_usual_instructions_gives_what_the_general_one_does(
        waves in prop::collection::vec(prop::collection::vec((0..=LISTING.len(), 0..6i64, 0..3i64, 1..5i64), 1..300), 1..4),
    ) {
        let life = |steps: &Vec<(usize, i64, i64, i64)>| {
            let mut at = 0;
            let instructions = steps.iter().map(|&(op, apart, stall, turns)| {
                at += 8 * apart;
                (op, at, 8 * stall, 8 * stall + (1 << turns))
            });
            Life { simd: 0, begin: 0, instructions: instructions.collect(), end: at + 40 }
        };
        let waves = Vec::from_iter(waves.iter().map(life));
        let query = Query { top: 20, always_lists: true, ..Query::default() };
        let [short, general] = [1, 2].map(|issue_cycles| analyse_with_clock(issue_cycles, &waves, 200, true, query).dispatch);
        let costs = |dispatch: &Dispatch| {
            Vec::from_iter(dispatch.listing.iter().map(|Row { cost, .. }| (cost.executions, cost.waited_cycles, cost.busy_cycles)))
        };
        prop_assert_eq!(costs(&short), costs(&general));
        prop_assert_eq!((&short.time.busy, short.time.exposed_cycles()), (&general.time.busy, general.time.exposed_cycles()));
        prop_assert!(Cause::ALL.iter().all(|cause| short.time.exposed_by(*cause).abs_diff(general.time.exposed_by(*cause)) <= 2));
    }
}
