//! Samples counters for the whole GPU at intervals. So that there is something to see, it launches a kernel in each.
//!
//! `cargo run --example sample_device`, or without a GPU `cargo run --example sample_device -- --simulate`

mod open;

use std::time::Duration;
use wavetap_core::counters::{Layout, Request};
use wavetap_host::collect::{CounterCollector, DEFAULT_TIMEOUT, Workload};
use wavetap_host::{Families, counters::Catalogue, device::Device, kernel::Kernel};
use wavetap_hsa::ProfilerLock;

const INTERVAL: Duration = Duration::from_millis(50);

fn sample(families: &Families, device: &dyn Device) -> open::Outcome {
    let agent = device.agent();
    // Other processes' waves count only while the driver's lock is held.
    let lock = ProfilerLock::take(agent);
    match &lock {
        Ok(_) => println!("counting the waves of every process"),
        Err(why) => println!("partial, with this program's waves alone: {why}"),
    }

    let kernel = Kernel::sample(families.get(agent.gfx)?.as_ref(), agent.gfx)?;
    let workload = Workload::new(device, &kernel)?;
    let plan = Catalogue::new(families, agent)?.plan(["GRBM_GUI_ACTIVE", "SQ_WAVES"])?;
    let pass = &plan.passes()[0];
    let mut collector = CounterCollector::new(
        device,
        &Layout::new(&agent.gpu(families)?, &Request::new(pass.events()))?,
    )?;

    let (mut evaluator, mut before) = (pass.evaluator(), [0.0; 2]);
    collector.start()?;
    for interval in 1..=5 {
        device.run(&[workload.dispatch(100 * interval)], DEFAULT_TIMEOUT)?;
        std::thread::sleep(INTERVAL);
        print!("interval {interval}:");
        for ((name, total), before) in evaluator.totals(&collector.read()?).zip(&mut before) {
            let total = total.unwrap_or(f64::NAN);
            print!("  {name} {:<10}", total - std::mem::replace(before, total));
        }
        println!(
            "launched {} waves",
            100 * interval * Kernel::WORKGROUP_SIZE / kernel.wave_size()
        );
    }
    Ok(collector.stop()?)
}

fn main() -> std::process::ExitCode {
    open::run(sample)
}
