//! Traces and counters on GPUs whose first engine or compute units are fused off.

use crate::common::*;
use crate::traces::decode;
use wavetap_core::topology::ShaderEngine;
use wavetap_core::trace_control::{FusedOff, Settings, Trace};
use wavetap_host::Families;
use wavetap_host::agent::Agent;
use wavetap_host::collect::{EngineData, TraceCollector, Workload, measure_plan};
use wavetap_host::counters::Catalogue;
use wavetap_sim::{Model, Simulator};

/// A GPU whose first XCC has these working compute units, by engine and array.
fn harvested(gfx: &str, engines: &[&[u32]]) -> Agent {
    let mut agent = typical(gfx);
    let mut bitmap = [[0; 4]; 4];
    for (engine, arrays) in engines.iter().enumerate() {
        bitmap[engine % 4][engine / 4 * arrays.len()..][..arrays.len()].copy_from_slice(arrays);
    }
    let cus: u32 = engines.concat().iter().map(|cus| cus.count_ones()).sum();
    agent.shader_engines = agent.xccs * engines.len() as u32;
    agent.compute_units = agent.xccs * cus;
    agent.cu_bitmap = Some(bitmap);
    agent
}

/// An MI350 without CU 1 of its first engine.
fn without_cu_1() -> Agent {
    harvested("gfx950", &[&[0x1fd], &[0x1fe], &[0xff], &[0xff]])
}

/// A Radeon without its first engine, and without WGP 1 of the second.
fn without_engine_0(gfx: &str) -> Agent {
    harvested(gfx, &[&[0, 0], &[0xf3, 0xff], &[0xff, 0xff]])
}

fn simulate(agent: &Agent) -> (Simulator, Workload) {
    let device = Simulator::new(Model::new(&Families::linked(), agent).unwrap());
    let workload = Workload::new(&device, &sample(agent.gfx)).unwrap();
    (device, workload)
}

fn choose(agent: &Agent, mask: Option<u64>, unit: Option<u32>) -> Result<(u64, u32), FusedOff> {
    let mut settings = Settings::default();
    settings.choose_target(&gpu(agent), mask, unit)?;
    Ok((settings.engine_mask, settings.target_cu))
}

fn trace(agent: &Agent, (mask, unit): (u64, u32)) -> Vec<EngineData> {
    let (device, workload) = simulate(agent);
    let mut settings = Settings::default();
    settings.engine_mask = mask;
    settings.target_cu = unit;
    settings.buffer_bytes = 2 << 20;
    let trace = Trace::new(&gpu(agent), &settings).unwrap();
    let work = [workload.dispatch(2 * agent.compute_units)];
    let mut collector = TraceCollector::new(&device, &trace).unwrap();
    collector.measure(workload.code(), &work).unwrap().engines
}

fn has_instructions(agent: &Agent, engine: &EngineData) -> bool {
    let kernel = sample(agent.gfx);
    let waves = decode(agent.gfx, &kernel, &engine.bytes).waves;
    waves.iter().any(|(_, wave)| wave.len() > 1)
}

#[test]
fn the_default_target_works_where_unit_1_of_engine_0_does_not() {
    for (agent, expected) in [
        (typical("gfx942"), (1, 1)),
        (without_cu_1(), (1, 0)),
        (without_engine_0("gfx1100"), (0b10, 0)),
        (without_engine_0("gfx1201"), (0b10, 0)),
    ] {
        assert_eq!(choose(&agent, None, None), Ok(expected), "{}", agent.gfx);
        assert!(has_instructions(&agent, &trace(&agent, expected)[0]));
    }
    let agent = without_cu_1();
    assert!(!has_instructions(&agent, &trace(&agent, (1, 1))[0]));
}

#[test]
fn the_value_that_is_not_given_is_chosen_to_suit_the_one_that_is() {
    assert_eq!(choose(&without_cu_1(), None, Some(1)), Ok((0b10, 1)));
    assert_eq!(choose(&without_cu_1(), Some(0b11), None), Ok((0b11, 2)));
    assert_eq!(
        choose(&without_engine_0("gfx1100"), None, Some(1)),
        Ok((0b100, 1))
    );
}

#[test]
fn a_fused_off_part_that_is_asked_for_is_refused_with_the_way_out() {
    let refusal = |agent, mask, unit| choose(&agent, mask, unit).unwrap_err().to_string();
    assert_eq!(
        refusal(without_engine_0("gfx1100"), Some(0b11), None),
        "shader engine 0 is fused off on this GPU; the engines in the mask 0x6 can be traced"
    );
    assert_eq!(
        refusal(without_cu_1(), Some(0b10), Some(0)),
        "unit 0 of shader engine 1 is fused off or absent on this GPU; the first that can be traced there is 1"
    );
    assert!(
        refusal(without_engine_0("gfx1100"), None, Some(9))
            .starts_with("unit 9 of shader engine 1")
    );
}

#[test]
fn the_bitmap_says_nothing_of_later_xccs_and_partitions() {
    let mut agent = without_cu_1();
    assert_eq!(choose(&agent, Some(1 << 4), Some(1)), Ok((1 << 4, 1)));
    agent.node.properties.insert("location_id".into(), 0x101);
    assert_eq!(gpu(&agent).traceable_units(ShaderEngine(0)), None);
}

#[test]
fn a_fused_off_engine_gives_no_trace_and_not_a_full_one() {
    let mi200 = harvested("gfx90a", &[&[0], &[0xff]]);
    let radeons = ["gfx1100", "gfx1151", "gfx1201"].map(without_engine_0);
    for agent in radeons.into_iter().chain([mi200]) {
        let [dead, live] = &trace(&agent, (0b11, 0))[..] else {
            panic!("two engines were traced");
        };
        assert!(dead.bytes.is_empty() && !dead.status.full, "{dead:?}");
        assert!(dead.warning().unwrap().to_string().contains("fused off"));
        assert!(has_instructions(&agent, live) && live.warning().is_none());
    }
}

#[test]
fn counters_reach_every_working_unit_and_none_that_is_fused_off() {
    let sparse = harvested("gfx942", &[&[0x3e0], &[0x1f], &[0x155], &[0x2aa]]);
    for (agent, name) in [
        (sparse, "TA_FLAT_WAVEFRONTS"),
        (without_engine_0("gfx1100"), "SQ_WAVES"),
    ] {
        let (device, workload) = simulate(&agent);
        let catalogue = Catalogue::new(&Families::linked(), &agent).unwrap();
        let plan = catalogue.plan([name]).unwrap();
        let work = [workload.dispatch(10_000)];
        let (results, _) = measure_plan(&device, &gpu(&agent), &plan, &work).unwrap();
        // The simulator counts both events once for each wave.
        let waves = device.last_work().unwrap().waves();
        assert_eq!(results.counters[0].value, Some(waves as f64), "{name}");
    }
    assert!(!gpu(&without_engine_0("gfx1100")).has_wgp(0, 0, 0));
}
