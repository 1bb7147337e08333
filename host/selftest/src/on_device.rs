//! The checks that need only a queue of our own. Each rests on those before it.

use crate::{Checks, Finding, judged};
use std::error::Error;
use std::mem::ManuallyDrop;
use std::time::Duration;
use wavetap_core::aql::AqlPacket;
use wavetap_core::pm4::Stream;
use wavetap_core::trace_control::{Settings, Trace};
use wavetap_host::Families;
use wavetap_host::collect::{TraceCollector, Workload, measure_plan};
use wavetap_host::counters::{Catalogue, CounterValue};
use wavetap_host::device::{Device, Purpose};
use wavetap_host::kernel::Kernel;
use wavetap_hsa::Verdict;
use wavetap_trace::capture::{self, TracedDispatch};
use wavetap_trace::code::CodeObject;
use wavetap_trace::decode::{Detail, Options, decode};
use wavetap_trace::stats::Summer;

const TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn run(checks: &mut Checks, families: &Families, device: &dyn Device) {
    let bench = DeviceChecks { families, device };
    checks.run("a NOP completes", || bench.nop());
    checks.run("commands write to memory", || bench.write());
    checks.run("a kernel runs", || bench.kernel());
    checks.run("GRBM_COUNT counts", || bench.clock());
    checks.run("SQ_WAVES equals the launch", || bench.waves());
    checks.run("a trace decodes", || bench.trace());
}

/// Whatever is handed to the GPU here is never freed, since after a timeout the GPU may still use it. It is little.
struct DeviceChecks<'a> {
    families: &'a Families,
    device: &'a dyn Device,
}

impl DeviceChecks<'_> {
    fn submit(&self, write: impl FnOnce(&mut Stream<'_>)) -> Result<(), Box<dyn Error>> {
        let chip = self.families.chip(self.device.agent().gfx)?;
        let mut dwords = [0; 16];
        let mut stream = Stream::new(chip, &mut dwords);
        write(&mut stream);
        let dwords = stream.finish()?;
        let mut commands = ManuallyDrop::new(
            self.device
                .allocate(Purpose::Commands, size_of_val(dwords))?,
        );
        commands.write(0, bytemuck::cast_slice(dwords))?;
        self.device.run(
            &[AqlPacket::pm4(chip, commands.address(), dwords.len())?.fenced()],
            TIMEOUT,
        )?;
        Ok(())
    }

    fn nop(&self) -> Finding {
        const NOP: [u32; 2] = [0xc000_1000, 0];
        self.submit(|stream| stream.push(NOP))?;
        judged(true, "the GPU takes PM4 inside a vendor packet")
    }

    fn write(&self) -> Finding {
        const CONSTANT: u32 = 0x5157_a7e5;
        let output = ManuallyDrop::new(self.device.allocate(Purpose::Results, 4)?);
        let mut found = [0; 4];
        self.submit(|stream| stream.write32(output.address(), CONSTANT))?;
        output.read(0, &mut found)?;
        let found = u32::from_le_bytes(found);
        judged(
            found == CONSTANT,
            format!("wrote {CONSTANT:#x} and read {found:#x}"),
        )
    }

    fn load(&self, sample: bool) -> Result<(Kernel, ManuallyDrop<Workload>), Box<dyn Error>> {
        let gfx = self.device.agent().gfx;
        let make = if sample {
            Kernel::sample
        } else {
            Kernel::minimal
        };
        let kernel = make(self.families.get(gfx)?.as_ref(), gfx)?;
        let workload = ManuallyDrop::new(Workload::new(self.device, &kernel)?);
        Ok((kernel, workload))
    }

    fn kernel(&self) -> Finding {
        let (_, workload) = self.load(false)?;
        let mut words = [0u32; 64];
        self.device.run(&[workload.dispatch(1)], TIMEOUT)?;
        if self.device.agent().is_simulated() {
            return Ok((
                Verdict::Skipped,
                "it completed, but a simulated GPU computes nothing".into(),
            ));
        }
        workload
            .data()
            .read(0, bytemuck::cast_slice_mut(&mut words))?;
        let right = words
            .into_iter()
            .zip(0..)
            .filter(|(word, lane)| word == lane)
            .count();
        judged(
            right == words.len(),
            format!("{right} of {} lanes stored their number", words.len()),
        )
    }

    fn count(&self, name: &str, work: AqlPacket) -> Result<CounterValue, Box<dyn Error>> {
        let agent = self.device.agent();
        let plan = Catalogue::new(self.families, agent)?.plan([name])?;
        let (mut results, _) =
            measure_plan(self.device, &agent.gpu(self.families)?, &plan, &[work])?;
        Ok(results.counters.swap_remove(0))
    }

    fn clock(&self) -> Finding {
        let cycles = self.count("GRBM_COUNT", self.load(false)?.1.dispatch(1))?;
        let stopped = cycles
            .instances
            .iter()
            .filter(|die| die.value == Some(0.0))
            .count();
        match cycles.value {
            Some(total @ 1.0..) if stopped == 0 => judged(true, format!("{total} cycles")),
            Some(1.0..) => judged(
                false,
                format!(
                    "it read zero on {stopped} of {} dies",
                    cycles.instances.len()
                ),
            ),
            _ => judged(
                false,
                "it read zero, as it does when clocks are gated; see `wavetap doctor`",
            ),
        }
    }

    /// One workgroup shows a unit that is read twice or never only by luck, and many workgroups show it for certain.
    fn waves(&self) -> Finding {
        let (kernel, workload) = self.load(false)?;
        let mut seen = Vec::new();
        for workgroups in [1, 7, 64 * self.device.agent().compute_units + 1] {
            let launched = workgroups * Kernel::WORKGROUP_SIZE / kernel.wave_size();
            let counted = self.count("SQ_WAVES", workload.dispatch(workgroups))?;
            if counted.value != Some(launched.into()) {
                let each: Vec<_> = counted
                    .instances
                    .iter()
                    .map(|instance| instance.value.unwrap_or(f64::NAN))
                    .collect();
                return judged(
                    false,
                    format!(
                        "launched {launched} and counted {}: {each:.0?}",
                        counted.value.unwrap_or(f64::NAN)
                    ),
                );
            }
            seen.push(launched.to_string());
        }
        judged(true, format!("for {} waves", seen.join(", ")))
    }

    fn trace(&self) -> Finding {
        let (kernel, workload) = self.load(true)?;
        let agent = self.device.agent();
        let mut settings = Settings::default();
        let gpu = agent.gpu(self.families)?;
        settings.choose_target(&gpu, None, None)?;
        settings.buffer_bytes = 32 << 20;
        let collector = TraceCollector::new(self.device, &Trace::new(&gpu, &settings)?)?;
        let traced = collector.with_timeout(TIMEOUT).measure(
            workload.code(),
            &[workload.dispatch(8 * agent.compute_units)],
        )?;
        let engine = traced.engines.first().ok_or("no engine was traced")?;
        let code = (
            workload.code()[0].id,
            CodeObject::parse(kernel.elf().to_vec())?,
            None,
        );
        let dispatch = TracedDispatch::new(
            1,
            vec![capture::Trace::in_memory("the trace", 0, &engine.bytes[..])],
            [code],
        );
        let options = Options::new(self.families);
        let decoded = match decode(
            &dispatch,
            &dispatch.traces[0],
            &options,
            Detail::PIECES,
            &mut Summer::default(),
        ) {
            Ok(decoded) => decoded,
            Err(refusal) => return judged(false, refusal.to_string()),
        };
        let health = decoded.health;
        let mut warnings = Vec::from_iter(engine.warning().map(|warning| warning.to_string()));
        warnings.extend(decoded.warnings.iter().map(ToString::to_string));
        let figures = format!(
            "{} waves; {} of {} instructions have an address",
            health.waves, health.stitched, health.instructions
        );
        judged(
            health.waves > 0 && warnings.is_empty(),
            [vec![figures], warnings].concat().join("; "),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Verdict::{Failed, Passed, Skipped};
    use wavetap_sim::{Simulator, Trouble};

    fn verdicts(gfx: &str, trouble: Option<Trouble>) -> Vec<Verdict> {
        let families = Families::linked();
        let mut checks = Checks::default();
        let device = Simulator::typical(&families, gfx.parse().unwrap()).unwrap();
        device.with_engine(|engine| engine.set_trouble(trouble));
        run(&mut checks, &families, &device);
        checks.done.iter().map(|check| check.verdict).collect()
    }

    #[test]
    fn a_sound_gpu_of_each_family_passes() {
        for gfx in ["gfx90a", "gfx942", "gfx1100", "gfx1201", "gfx1250"] {
            assert_eq!(
                verdicts(gfx, None),
                [Passed, Passed, Skipped, Passed, Passed, Passed],
                "{gfx}"
            );
        }
    }

    #[test]
    fn each_trouble_fails_the_checks_that_it_touches_and_a_hang_ends_them() {
        assert_eq!(
            verdicts("gfx1201", Some(Trouble::GatedCounters))[3..],
            [Failed, Failed, Passed]
        );
        assert_eq!(
            verdicts("gfx1201", Some(Trouble::FullTraceBuffer))[3..],
            [Passed, Passed, Failed]
        );
        assert_eq!(
            verdicts("gfx1201", Some(Trouble::Hang))[2..],
            [Failed, Skipped, Skipped, Skipped]
        );
    }
}
