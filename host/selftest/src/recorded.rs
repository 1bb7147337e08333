//! The checks that profile a program from outside: with `record`, and with rocprofv3 for comparison.

use crate::{Checks, Finding, judged, sampled};
use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use wavetap_capture::names::FileKind;
use wavetap_capture::output::Scratch;
use wavetap_capture::rocprof_csv::CounterTable;
use wavetap_host::Families;
use wavetap_host::agent::{self, Agent};
use wavetap_host::collect::{DEFAULT_TIMEOUT, Workload};
use wavetap_host::counters::Catalogue;
use wavetap_host::device::{Device, DeviceError};
use wavetap_host::kernel::Kernel;
use wavetap_hsa::{HsaDevice, Verdict};
use wavetap_record::{Options, Progress, Recording, Settings, ToolLibrary};

const LAUNCHES: u32 = 16;

/// Counters that are the same on every run, as far as the GPU has them.
const EXACT: [&str; 4] = ["SQ_WAVES", "SQ_INSTS_VALU", "SQ_INSTS_SALU", "SQ_INSTS_LDS"];

/// Each value, by the dispatch's grid and the counter's name.
type Counts = BTreeMap<(u64, String), Option<f64>>;

/// Launches a kernel with 16 different grids on the GPU with `index`, dealt out to `queues` queues that run at once.
pub fn workload(families: &Families, index: usize, queues: u32) -> Result<(), DeviceError> {
    let queues = queues.clamp(1, LAUNCHES);
    let ready = |_| {
        let device = HsaDevice::open(families, Some(index))?;
        let gfx = device.agent().gfx;
        let kernel = families
            .get(gfx)
            .and_then(|family| Kernel::sample(family.as_ref(), gfx));
        let workload = Workload::new(
            &device,
            &kernel.map_err(|why| DeviceError::Unavailable(why.to_string()))?,
        )?;
        Ok((workload, device))
    };
    let ready = (0..queues)
        .map(ready)
        .collect::<Result<Vec<_>, DeviceError>>()?;
    let launch = |first: u32, (workload, device): &(Workload, HsaDevice)| {
        let packets: Vec<_> = (first..=LAUNCHES)
            .step_by(queues as usize)
            .map(|n| workload.dispatch(500 * n))
            .collect();
        device.run(&packets, DEFAULT_TIMEOUT).map(drop)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (1..)
            .zip(&ready)
            .map(|(first, queue)| scope.spawn(move || launch(first, queue)))
            .collect();
        for thread in threads {
            match thread.join() {
                Ok(launched) => launched?,
                Err(panic) => std::panic::resume_unwind(panic),
            }
        }
        Ok(())
    })
}

pub(crate) fn run(
    checks: &mut Checks,
    families: &Families,
    agent: &Agent,
    helper: &[OsString],
    tool: &ToolLibrary,
) {
    let mut ours = None;
    checks.run("two streams count as one does", || {
        let outside = RecordChecks::new(families, agent, helper)?;
        let one = outside.record(tool, 1)?;
        let two = outside.record(tool, 2)?;
        let finding = compare(&one, &two, ["one stream", "two streams"]);
        ours = Some((outside, one));
        finding
    });
    checks.run("rocprofv3 agrees", || {
        let (outside, ours) = ours.ok_or("wavetap has no values to compare")?;
        match outside.rocprofv3()? {
            Ok(theirs) => compare(&ours, &theirs, ["wavetap", "rocprofv3"]),
            Err(why) => Ok((Verdict::Skipped, why)),
        }
    });
    checks.run("PC samples fit the code", || {
        let outside = RecordChecks::new(families, agent, helper)?;
        sampled::check(&outside, families, agent, tool)
    });
}

pub(crate) struct RecordChecks<'a> {
    families: &'a Families,
    helper: &'a [OsString],
    index: usize,
    counters: Vec<&'static str>,
    folder: Scratch,
}

impl<'a> RecordChecks<'a> {
    fn new(
        families: &'a Families,
        agent: &Agent,
        helper: &'a [OsString],
    ) -> Result<Self, Box<dyn Error>> {
        let index = agent::discover(families)?
            .agents
            .iter()
            .position(|listed| listed == agent)
            .ok_or("the GPU is gone")?;
        let catalogue = Catalogue::new(families, agent)?;
        let counters = EXACT
            .into_iter()
            .filter(|name| catalogue.counter(name).is_ok())
            .collect();
        Ok(Self {
            families,
            helper,
            index,
            counters,
            folder: Scratch::private_folder()?,
        })
    }

    fn program(&self, queues: u32) -> Vec<OsString> {
        [
            self.helper,
            &[self.index.to_string().into(), queues.to_string().into()],
        ]
        .concat()
    }

    fn results(&self, prefix: &str) -> PathBuf {
        self.folder.path().join(FileKind::Counters.name(prefix))
    }

    fn record(&self, tool: &ToolLibrary, queues: u32) -> Result<Counts, Box<dyn Error>> {
        let mut options = Options::default();
        let prefix = format!("queues{queues}");
        options.set("pmc", &self.counters.join(" "))?;
        self.launch(options, &prefix, tool, queues)?;
        read(&self.results(&prefix))
    }

    /// Records the workload as `options` say, and returns the files.
    pub(crate) fn launch(
        &self,
        mut options: Options,
        prefix: &str,
        tool: &ToolLibrary,
        queues: u32,
    ) -> Result<Vec<PathBuf>, Box<dyn Error>> {
        let mut settings = Settings::default();
        options.set("output-directory", &self.folder.path().to_string_lossy())?;
        options.set("output-file", prefix)?;
        settings.kernel_timeout = Some(Duration::from_secs(20));
        settings.divert_output = true;
        let recording = Recording::plan(
            &options,
            &settings,
            self.families,
            &agent::discover(self.families)?,
        )?;
        let mut notices = Vec::new();
        let recorded = recording.run(&self.program(queues), tool, &mut |progress| {
            if let Progress::Notice(notice) = progress {
                notices.push(notice.text);
            }
        })?;
        if recorded.failure.is_some() || recorded.outputs.is_empty() {
            return Err(format!("`record` failed: {}", notices.join("; ")).into());
        }
        Ok(recorded
            .outputs
            .into_iter()
            .flat_map(|output| output.files)
            .collect())
    }

    /// The inner error says why there is nothing to compare with, which is no fault of wavetap's.
    fn rocprofv3(&self) -> Result<Result<Counts, String>, Box<dyn Error>> {
        let mut command = Command::new("rocprofv3");
        command.arg("--pmc").args(&self.counters).args([
            "--output-format",
            "csv",
            "-o",
            "theirs",
            "-d",
        ]);
        command
            .arg(self.folder.path())
            .arg("--")
            .args(self.program(1))
            .current_dir(self.folder.path());
        Ok(match command.stdin(Stdio::null()).output() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                Err("rocprofv3 is not on the PATH".into())
            }
            Err(cause) => Err(format!("rocprofv3 does not start: {cause}")),
            Ok(output) if !self.results("theirs").exists() => {
                Err(format!("rocprofv3 counted nothing ({})", output.status))
            }
            Ok(_) => Ok(read(&self.results("theirs"))?),
        })
    }
}

fn read(path: &Path) -> Result<Counts, Box<dyn Error>> {
    let dispatches = CounterTable::read(path)?.dispatches.into_iter();
    let values = dispatches.flat_map(|it| {
        it.values
            .into_iter()
            .map(move |(name, value)| ((it.dispatch.grid_size, name.to_string()), value))
    });
    Ok(values.collect())
}

fn compare(one: &Counts, other: &Counts, [one_name, other_name]: [&str; 2]) -> Finding {
    let value = |counts: &Counts, key| counts.get(key).copied().flatten().unwrap_or(f64::NAN);
    match one
        .keys()
        .chain(other.keys())
        .find(|&key| value(one, key) != value(other, key))
    {
        Some(key @ (grid, name)) => {
            let one = value(one, key);
            let other = value(other, key);
            judged(
                false,
                format!(
                    "{name} of {grid} work-items is {one} with {one_name} and {other} with {other_name}"
                ),
            )
        }
        None if one.values().all(|value| *value == Some(0.0)) => {
            judged(false, "every value is zero")
        }
        None => judged(
            true,
            format!(
                "all {} values of {LAUNCHES} dispatches are equal",
                one.len()
            ),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_agree_only_if_all_are_there_equal_and_not_all_zero() {
        let counts = |values: &[Option<f64>]| {
            (0..)
                .zip(values)
                .map(|(grid, &value)| ((grid, "N".into()), value))
                .collect()
        };
        let agree = |one, other| {
            compare(&counts(one), &counts(other), ["a", "b"]).unwrap().0 == Verdict::Passed
        };
        assert!(agree(&[Some(4.0), Some(0.0)], &[Some(4.0), Some(0.0)]));
        assert!(
            !agree(&[Some(4.0)], &[Some(8.0)]) && !agree(&[Some(4.0)], &[Some(4.0), Some(4.0)])
        );
        assert!(!agree(&[None], &[None]) && !agree(&[Some(0.0)], &[Some(0.0)]) && !agree(&[], &[]));
    }
}
