//! `wavetap doctor` and `wavetap selftest`: what is in the way, and whether the numbers can be trusted.

use crate::failure::{Failure, Outcome};
use crate::{console, tool};
use serde_json::json;
use std::ffi::OsString;
use wavetap_host::Families;
use wavetap_host::device::DeviceError;
use wavetap_hsa::{Check, Verdict};
use wavetap_trace::text::Table;

#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct Selftest {
    /// The GPU's number in "wavetap agents" [default: the first that is ready]
    #[arg(long, value_name = "N")]
    gpu_index: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Be the program that the checks profile
    #[arg(long, hide = true, num_args = 2, value_names = ["GPU", "QUEUES"])]
    workload: Vec<u32>,
}

impl Doctor {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        let checks = wavetap_hsa::doctor(families);
        if self.json {
            console::print_json(
                &json!({ "version": 1, "ready": failures(&checks) == 0, "checks": checks }),
            )?;
        } else {
            console::print(|out| write!(out, "{}", table(&checks)))?;
        }
        match failures(&checks) {
            0 => Ok(()),
            _ => Err(Failure::unavailable(
                "this machine cannot record yet; `report` and `demo` need no GPU",
            )),
        }
    }
}

impl Selftest {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        if let [gpu, queues] = self.workload[..] {
            return wavetap_selftest::workload(families, gpu as usize, queues)
                .map_err(Failure::unavailable);
        }
        let plugins = families
            .plugins()
            .iter()
            .flat_map(|plugin| ["--plugin".into(), plugin.into()]);
        let helper = [std::env::current_exe()?.into(), "selftest".into()]
            .into_iter()
            .chain(plugins);
        let helper: Vec<OsString> = helper.chain(["--workload".into()]).collect();
        let report =
            wavetap_selftest::selftest(families, self.gpu_index, &helper, &tool::library()?);
        let report = report.map_err(|error| match error {
            DeviceError::Unavailable(_) => Failure::unavailable(console::with_remedy(error)),
            _ => Failure::check(error),
        })?;
        if self.json {
            console::print_json(&report)?;
        } else {
            let mut machine = Table::new(&[
                "Machine",
                if report.simulated {
                    "SIMULATED: this says nothing about hardware"
                } else {
                    ""
                },
            ]);
            for (fact, value) in &report.machine {
                machine.row([fact.to_string(), value.clone()]);
            }
            console::print(|out| write!(out, "{machine}\n{}", table(&report.checks)))?;
        }
        match failures(&report.checks) {
            0 => Ok(()),
            count => Err(Failure::check(format!(
                "{count} of {} checks failed; please send us this report",
                report.checks.len()
            ))),
        }
    }
}

fn failures(checks: &[Check]) -> usize {
    checks
        .iter()
        .filter(|check| check.verdict == Verdict::Failed)
        .count()
}

fn table(checks: &[Check]) -> Table {
    let mut table = Table::new(&["", "Check", "Finding"]);
    for check in checks {
        let verdict = match check.verdict {
            Verdict::Passed => "ok",
            Verdict::Warning => "warning",
            Verdict::Failed => "FAILED",
            _ => "skipped",
        };
        table.row([verdict.to_owned(), check.name.clone(), check.detail.clone()]);
        if let Some(fix) = &check.fix {
            table.row([String::new(), String::new(), format!("fix: {fix}")]);
        }
    }
    table
}
