//! Simulated traces decode, follow the kernel's code, and keep the documented timing.

use crate::collectors::small_trace;
use crate::common::*;
use std::collections::BTreeSet;
use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::stitch::Stitcher;
use wavetap_core::sqtt::{Detail, Executed, Occupancy, Pc, Piece, Realtime, Records, Sink, Wave};
use wavetap_core::trace_control::Settings;
use wavetap_host::collect::TraceCollector;
use wavetap_host::device::Device;
use wavetap_host::kernel::Kernel;
use wavetap_host::{Families, Gfx};
use wavetap_sim::{Launch, Program};

pub(crate) struct Decoded<'a> {
    gfx: Gfx,
    kernel: &'a Kernel,
    stitcher: Stitcher,
    pub(crate) waves: Vec<(Wave, Vec<(Instruction, Executed)>)>,
    occupancy: Vec<Occupancy>,
    clocks: Vec<Realtime>,
    lds_bytes: Vec<u32>,
}

impl Sink for Decoded<'_> {
    fn records(&mut self, records: Records<'_>) {
        match records {
            Records::Occupancy(batch) => self.occupancy.extend(batch),
            Records::Realtime(batch) => self.clocks.extend(batch),
            Records::Dispatches(batch) => {
                self.lds_bytes.extend(batch.iter().map(|it| it.lds_bytes))
            }
            _ => {}
        }
    }

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        let family = Families::linked().get(self.gfx).unwrap().clone();
        let mut fetch = |pc: Pc| {
            let code = self.kernel.elf().get(pc.address as usize..)?;
            let mut found = [Instruction::UNKNOWN];
            (pc.code_object == 1 && family.classify(self.gfx, code, &mut found) == 1)
                .then_some(found[0])
        };
        let wave = self.stitcher.stitch(piece, &mut fetch);
        assert_eq!((wave.mismatches, wave.gave_up), (0, false), "{}", self.gfx);
        let lines = wave
            .lines
            .iter()
            .map(|line| wave.program.lines()[line.index()].instruction);
        self.waves.push((
            wave.wave,
            lines.zip(wave.instructions.iter().copied()).collect(),
        ));
        wave.taken
    }
}

pub(crate) fn decode<'a>(gfx: Gfx, kernel: &'a Kernel, trace: &[u8]) -> Decoded<'a> {
    let families = Families::linked();
    let (family, info) = families
        .iter()
        .find_map(|family| Some((family, family.recognise(trace)?)))
        .unwrap();
    let stitcher = Stitcher::new(info);
    let mut decoded = Decoded {
        gfx,
        kernel,
        stitcher,
        waves: vec![],
        occupancy: vec![],
        clocks: vec![],
        lds_bytes: vec![],
    };
    let mut decoder = family.decoder(trace, Detail::WHOLE_WAVES).unwrap();
    assert_eq!(decoder.feed(trace, true, &mut decoded), trace.len());
    assert!(!decoder.finish(&mut decoded).lost_data());
    decoded
}

fn synthetic<'a>(gfx: Gfx, kernel: &'a Kernel, waves_per_simd: u32, trips: u32) -> Decoded<'a> {
    let model = fingerprints(&typical(&gfx.to_string()));
    let program = Program::new(&model, kernel.elf(), kernel.name(), trips).unwrap();
    decode(
        gfx,
        kernel,
        &model
            .trace(&program, &Launch::filling(&model, &program, waves_per_simd))
            .unwrap(),
    )
}

fn executions(
    wave: &[(Instruction, Executed)],
    wanted: impl Fn(&Instruction) -> bool,
) -> Vec<Executed> {
    wave.iter()
        .filter(|(instruction, _)| wanted(instruction))
        .map(|&(_, executed)| executed)
        .collect()
}

fn is_load(instruction: &Instruction) -> bool {
    instruction.mnemonic().starts_with("global_load")
}

#[test]
fn on_every_target_each_traced_wave_follows_the_kernel_to_its_end() {
    for target in Families::linked()
        .iter()
        .flat_map(|family| family.targets())
    {
        let kernel = sample(target.gfx);
        let decoded = synthetic(target.gfx, &kernel, 3, 5);
        let simds: BTreeSet<_> = decoded
            .waves
            .iter()
            .map(|(wave, _)| wave.location.simd)
            .collect();
        assert_eq!(decoded.waves.len(), 3 * simds.len(), "{}", target.gfx);
        assert_eq!(simds.len(), if kernel.wave_size() == 64 { 4 } else { 1 });
        for (_, wave) in &decoded.waves {
            assert_eq!(executions(wave, is_load).len(), 2 * 5, "{}", target.gfx);
            assert!(wave.last().unwrap().0.is_program_end(), "{}", target.gfx);
        }
    }
}

#[test]
fn a_load_takes_its_latency_before_the_store_that_depends_on_it() {
    for gfx in GPUS.map(|gfx| gfx.parse().unwrap()) {
        let kernel = sample(gfx);
        let decoded = synthetic(gfx, &kernel, 1, 1);
        let wave = &decoded.waves[0].1;
        let load = executions(wave, is_load)[0];
        let to_lds = executions(wave, Instruction::is_store)[0];
        let gap = to_lds.time() - (load.time() + load.stall());
        assert!((480..540).contains(&gap), "{gfx}: {gap}");
    }
}

#[test]
fn no_wave_leaves_a_barrier_before_its_whole_workgroup_has_arrived() {
    let gfx = "gfx942".parse().unwrap();
    let kernel = sample(gfx);
    let decoded = synthetic(gfx, &kernel, 1, 3);
    let barriers: Vec<_> = decoded
        .waves
        .iter()
        .map(|(_, wave)| executions(wave, Instruction::is_barrier))
        .collect();
    // Each barrier shows as its message and then its wait.
    for at in (0..barriers[0].len()).step_by(2) {
        let arrivals: BTreeSet<_> = barriers.iter().map(|wave| wave[at].time()).collect();
        let departures: BTreeSet<_> = barriers.iter().map(|wave| wave[at + 1].end()).collect();
        assert!(departures.len() == 1 && arrivals.last() < departures.first());
        assert!(
            at > 0 || arrivals.len() > 1,
            "the waves share a memory pipe, so they arrive apart"
        );
    }
}

#[test]
fn waves_beyond_a_simds_slots_start_as_earlier_ones_end() {
    let gfx = "gfx90a".parse().unwrap();
    let kernel = sample(gfx);
    let decoded = synthetic(gfx, &kernel, 20, 1);
    let slots: BTreeSet<_> = decoded
        .waves
        .iter()
        .map(|(wave, _)| wave.location)
        .collect();
    assert_eq!((decoded.waves.len(), slots.len()), (80, 32));
}

#[test]
fn a_call_returns_at_once_and_an_endless_loop_ends() {
    const S_SWAPPC: u32 = 0xbe9e_1e04;
    const S_BRANCH_TO_ITSELF: u32 = 0xbf82_ffff;
    let gfx = "gfx90a".parse().unwrap();
    let kernel = custom(gfx, &[S_NOP, S_SWAPPC, S_NOP, S_ENDPGM]);
    let names: Vec<_> = synthetic(gfx, &kernel, 1, 1).waves[0]
        .1
        .iter()
        .map(|(it, _)| it.mnemonic().to_owned())
        .collect();
    assert_eq!(names, ["s_nop", "s_swappc_b64", "s_nop", "s_endpgm"]);

    let endless = custom(gfx, &[S_BRANCH_TO_ITSELF]);
    let program = Program::new(
        &fingerprints(&typical("gfx90a")),
        endless.elf(),
        endless.name(),
        4,
    )
    .unwrap();
    assert_eq!(program.instructions(), 5);
}

#[test]
fn a_collected_trace_has_every_engines_waves_the_clock_and_the_code_object() {
    for gfx in GPUS {
        let (device, workload) = loaded(gfx);
        let kernel = sample(device.agent().gfx);
        let agent = device.agent();
        let trace = small_trace(&device, |settings| {
            settings.engine_mask = u64::MAX;
            settings.buffer_bytes = 8 << 20;
        });
        let mut collector = TraceCollector::new(&device, &trace).unwrap();
        let traced = collector
            .measure(
                workload.code(),
                &[workload.dispatch(2 * agent.compute_units)],
            )
            .unwrap();
        assert_eq!(traced.engines.len(), agent.shader_engines as usize);

        let mut started = 0;
        for engine in &traced.engines {
            let decoded = decode(agent.gfx, &kernel, &engine.bytes);
            assert!(
                !decoded.waves.is_empty() && engine.warning().is_none(),
                "{gfx} {engine:?}"
            );
            assert!(
                decoded
                    .occupancy
                    .iter()
                    .all(|record| record.pc == Pc::new(1, kernel.entry()))
            );
            assert!(
                matches!(decoded.clocks[..], [first, last] if first.ticks < last.ticks),
                "{gfx}"
            );
            started += decoded
                .occupancy
                .iter()
                .filter(|record| record.is_start())
                .count() as u64;
        }
        assert_eq!(started, device.last_work().unwrap().waves(), "{gfx}");
    }
}

#[test]
fn only_the_waves_that_the_settings_name_have_instructions() {
    let traced = |gfx: &str, change: fn(&mut Settings)| {
        let (device, workload) = loaded(gfx);
        let mut collector = TraceCollector::new(&device, &small_trace(&device, change)).unwrap();
        let engines = collector
            .measure(workload.code(), &[workload.dispatch(1000)])
            .unwrap()
            .engines;
        let kernel = sample(device.agent().gfx);
        let decoded = decode(device.agent().gfx, &kernel, &engines[0].bytes);
        assert!(!decoded.occupancy.is_empty());
        let detailed = decoded.waves.iter().filter(|(_, wave)| wave.len() > 1);
        Vec::from_iter(
            detailed
                .map(|(wave, _)| (wave.location.cu, wave.location.simd))
                .collect::<BTreeSet<_>>(),
        )
    };
    assert_eq!(
        traced("gfx1201", |settings| (
            settings.target_cu,
            settings.simd_select
        ) = (2, 1)),
        [(2, 1)]
    );
    assert_eq!(
        traced("gfx1201", |settings| settings.target_cu = 7),
        [],
        "there are four WGPs"
    );
    assert_eq!(
        traced("gfx1201", |settings| settings.occupancy_only = true),
        []
    );
    assert_eq!(
        traced("gfx90a", |settings| settings.target_cu = 3),
        [(3, 0), (3, 1), (3, 2), (3, 3)]
    );
}

#[test]
fn a_collected_trace_gives_a_dispatchs_lds_in_the_unit_of_its_chip() {
    // A multiple of every chip's unit.
    const LDS_BYTES: u32 = 20 << 10;
    for gfx in GPUS.into_iter().chain(["gfx950"]) {
        let (device, workload) = loaded(gfx);
        let mut dwords = *workload.dispatch(100).dwords();
        dwords[7] = LDS_BYTES;
        let traced = TraceCollector::new(&device, &small_trace(&device, |_| {}))
            .unwrap()
            .measure(workload.code(), &[bytemuck::cast(dwords)])
            .unwrap();
        let kernel = sample(device.agent().gfx);
        let decoded = decode(device.agent().gfx, &kernel, &traced.engines[0].bytes);
        assert_eq!(decoded.lds_bytes, [LDS_BYTES], "{gfx}");
    }
}
