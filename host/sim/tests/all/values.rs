//! What the counters hold for a known kernel.

use crate::common::*;
use wavetap_host::Families;
use wavetap_host::collect::measure_plan;
use wavetap_host::counters::Catalogue;
use wavetap_host::device::Device;
use wavetap_host::kernel::Kernel;

#[test]
fn on_every_target_the_waves_add_up_to_the_launch() {
    let families = Families::linked();
    for target in families.iter().flat_map(|family| family.targets()) {
        let (device, workload) = loaded(&target.gfx.to_string());
        let plan = Catalogue::new(&families, device.agent())
            .unwrap()
            .plan(["SQ_WAVES", "GRBM_COUNT_max"])
            .unwrap();
        let (results, _) = measure_plan(
            &device,
            &gpu(device.agent()),
            &plan,
            &[workload.dispatch(1001)],
        )
        .unwrap();
        let work = device.last_work().unwrap();
        let waves = 1001 * Kernel::WORKGROUP_SIZE / sample(target.gfx).wave_size();
        let totals: Vec<_> = results
            .totals()
            .map(|(_, total)| total.unwrap() as u64)
            .collect();
        assert_eq!(totals, [waves.into(), work.cycles()], "{}", target.gfx);
        assert_eq!(
            device.model().expected_total(&work, "SQ_WAVES"),
            Some(waves.into())
        );
    }
}

#[test]
fn the_metrics_of_every_preset_are_defined_and_percentages_are_within_a_hundred() {
    let families = Families::linked();
    for gfx in GPUS {
        let (device, workload) = loaded(gfx);
        let catalogue = Catalogue::new(&families, device.agent()).unwrap();
        let plan = catalogue
            .plan(catalogue.presets().iter().map(|preset| &preset.name))
            .unwrap();
        let (results, _) = measure_plan(
            &device,
            &gpu(device.agent()),
            &plan,
            &[workload.dispatch(20_000)],
        )
        .unwrap();
        for counter in &results.counters {
            let most = if counter.unit.as_deref() == Some("%") {
                100.0
            } else {
                f64::MAX
            };
            assert!(
                counter
                    .value
                    .is_some_and(|value| (0.0..=most).contains(&value)),
                "{gfx} {}: {:?}",
                counter.name,
                counter.value
            );
        }
        // Each trip loads two dwords a lane, and one read in eight misses.
        let read_kib = f64::from(20_000 * Kernel::WORKGROUP_SIZE * Kernel::SAMPLE_TRIPS * 8 / 1024);
        assert_eq!(
            results.get("FETCH_SIZE").unwrap().value,
            Some(read_kib / 8.0),
            "{gfx}"
        );
    }
}

#[test]
fn the_copy_of_a_real_gpu_is_marked_as_simulated() {
    let mut real = typical("gfx942");
    real.node.name = "ip discovery".into();
    assert!(!real.is_simulated() && fingerprints(&real).agent().is_simulated());
}
