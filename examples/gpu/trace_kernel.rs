//! Traces one kernel, and decodes the trace in memory.
//!
//! `cargo run --example trace_kernel`, or without a GPU `cargo run --example trace_kernel -- --simulate`

mod open;

use wavetap_core::trace_control::{Settings, Trace};
use wavetap_host::collect::{TraceCollector, Workload};
use wavetap_host::{Families, device::Device, kernel::Kernel};
use wavetap_trace::capture::{self, TracedDispatch};
use wavetap_trace::code::CodeObject;
use wavetap_trace::decode::{Detail, Options, decode};
use wavetap_trace::stats::Summer;

fn trace(families: &Families, device: &dyn Device) -> open::Outcome {
    let agent = device.agent();
    let kernel = Kernel::sample(families.get(agent.gfx)?.as_ref(), agent.gfx)?;
    let workload = Workload::new(device, &kernel)?;

    let mut settings = Settings::default();
    let gpu = agent.gpu(families)?;
    // An engine and a compute unit that are not fused off.
    settings.choose_target(&gpu, None, None)?;
    settings.buffer_bytes = 16 << 20;
    let mut collector = TraceCollector::new(device, &Trace::new(&gpu, &settings)?)?;
    // Only one compute unit is traced in detail, so launch enough for each to get some.
    let traced = collector.measure(
        workload.code(),
        &[workload.dispatch(8 * agent.compute_units)],
    )?;
    let engine = &traced.engines[0];
    engine
        .warning()
        .iter()
        .for_each(|warning| eprintln!("warning: {warning}"));

    let trace = capture::Trace::in_memory("engine 0", 0, &engine.bytes[..]);
    let code = (
        workload.code()[0].id,
        CodeObject::parse(kernel.elf().to_vec())?,
        None,
    );
    let dispatch = TracedDispatch::new(1, vec![trace], [code]);
    let decoded = decode(
        &dispatch,
        &dispatch.traces[0],
        &Options::new(families),
        Detail::PIECES,
        &mut Summer::default(),
    )?;
    let health = decoded.health;
    println!(
        "{} bytes of trace hold {} waves of {}",
        health.bytes,
        health.waves,
        kernel.name()
    );
    println!(
        "{} of their {} instructions have an address",
        health.stitched, health.instructions
    );
    if health.waves == 0 || health.stitched < health.instructions {
        return Err(format!("the trace is not whole: {:?}", decoded.warnings).into());
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    open::run(trace)
}
