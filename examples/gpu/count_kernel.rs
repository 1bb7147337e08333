//! Counts around one kernel, and checks `SQ_WAVES` against the launch.
//!
//! `cargo run --example count_kernel`, or without a GPU `cargo run --example count_kernel -- --simulate`

mod open;

use wavetap_host::collect::{Workload, measure_plan};
use wavetap_host::{Families, counters::Catalogue, device::Device, kernel::Kernel};

const WORKGROUPS: u32 = 1000;

fn count(families: &Families, device: &dyn Device) -> open::Outcome {
    let agent = device.agent();
    let kernel = Kernel::sample(families.get(agent.gfx)?.as_ref(), agent.gfx)?;
    let workload = Workload::new(device, &kernel)?;

    // A request that does not fit the hardware at once takes several passes, each a run of the kernel.
    let plan = Catalogue::new(families, agent)?.plan(["SQ_WAVES", "GRBM_COUNT"])?;
    let (results, _) = measure_plan(
        device,
        &agent.gpu(families)?,
        &plan,
        &[workload.dispatch(WORKGROUPS)],
    )?;
    for (name, value) in results.totals() {
        println!("{name:12}{:>12}", value.unwrap_or(f64::NAN));
    }

    let launched = WORKGROUPS * Kernel::WORKGROUP_SIZE / kernel.wave_size();
    if results.get("SQ_WAVES").and_then(|waves| waves.value) != Some(launched.into()) {
        return Err(
            format!("SQ_WAVES differs from the {launched} waves that were launched").into(),
        );
    }
    println!("SQ_WAVES equals the {launched} waves that were launched");
    Ok(())
}

fn main() -> std::process::ExitCode {
    open::run(count)
}
