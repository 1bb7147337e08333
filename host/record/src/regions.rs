//! Whether a process is collecting just now, by its ROCTx pauses and resumes or by the clock.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;
use wavetap_host::job::{Job, Period, TimeUnit};

/// The switch that pauses and resumes act on. As in rocprofv3, there is one for the whole process.
#[derive(Debug)]
pub struct Regions {
    rule: Rule,
    is_on: AtomicBool,
    calls: Mutex<Calls>,
}

#[derive(Debug)]
enum Rule {
    /// Pauses and resumes are not obeyed.
    Always,
    /// A resume starts collection, and a pause stops it.
    Switched,
    /// Collection goes on while there have been more resumes than pauses.
    Counted,
    Timed {
        periods: Vec<Period>,
        unit: TimeUnit,
        start: Instant,
    },
}

#[derive(Debug, Default)]
struct Calls {
    total: u64,
    resumes: u64,
    open_regions: u64,
}

/// Why a pause or a resume did nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unheeded {
    /// The clock decides.
    #[error("the program's ROCTx pauses and resumes are ignored under --collection-period")]
    Timed,
    /// No region was open.
    #[error("the program called roctxProfilerPause more often than roctxProfilerResume")]
    Unbalanced,
}

impl Regions {
    /// The switch of a process that starts now.
    pub(crate) fn new(job: &Job) -> Self {
        let begins_paused = job.selected_regions == Some(true);
        let rule = match &job.collection_period {
            Some(periods) if !periods.is_empty() => Rule::Timed {
                periods: periods.clone(),
                unit: job.collection_period_unit.unwrap_or_default(),
                start: Instant::now(),
            },
            _ if job.selected_regions_ref_count == Some(true) => Rule::Counted,
            _ if begins_paused || job.marker_trace == Some(true) => Rule::Switched,
            _ => Rule::Always,
        };
        Self {
            rule,
            is_on: AtomicBool::new(!begins_paused),
            calls: Mutex::default(),
        }
    }

    /// Whether a dispatch that is submitted now is collected.
    pub fn is_collecting(&self) -> bool {
        match &self.rule {
            Rule::Timed {
                periods,
                unit,
                start,
            } => Period::collects(periods, *unit, start.elapsed().as_nanos() as u64),
            _ => self.is_on.load(Ordering::Acquire),
        }
    }

    /// The program's `roctxProfilerResume`.
    pub fn resume(&self) -> Result<(), Unheeded> {
        let mut calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        calls.total += 1;
        calls.resumes += 1;
        calls.open_regions += 1;
        if let Rule::Timed { .. } = self.rule {
            return Err(Unheeded::Timed);
        }
        self.is_on.store(true, Ordering::Release);
        Ok(())
    }

    /// The program's `roctxProfilerPause`.
    pub fn pause(&self) -> Result<(), Unheeded> {
        let mut calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        calls.total += 1;
        match self.rule {
            Rule::Always => return Ok(()),
            Rule::Timed { .. } => return Err(Unheeded::Timed),
            // Programs pause first of all, to leave their start-up out. That pause has no resume.
            Rule::Counted if calls.total > 1 => {
                calls.open_regions = calls
                    .open_regions
                    .checked_sub(1)
                    .ok_or(Unheeded::Unbalanced)?;
                if calls.open_regions > 0 {
                    return Ok(());
                }
            }
            Rule::Counted | Rule::Switched => {}
        }
        self.is_on.store(false, Ordering::Release);
        Ok(())
    }

    /// How often the program has resumed.
    pub(crate) fn resumes(&self) -> u64 {
        self.calls
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .resumes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether it collects at first, and after each `p`ause and `r`esume, with `!` where a call is refused.
    fn states(keys: &[&str], calls: &str) -> String {
        let mut job = Job::default();
        for key in keys {
            job.set(key, "true").unwrap();
        }
        let regions = Regions::new(&job);
        let mut states = u8::from(regions.is_collecting()).to_string();
        for call in calls.chars() {
            let outcome = if call == 'p' {
                regions.pause()
            } else {
                regions.resume()
            };
            match outcome {
                Ok(()) => states += &u8::from(regions.is_collecting()).to_string(),
                Err(_) => states += "!",
            }
        }
        states
    }

    #[test]
    fn pauses_are_obeyed_only_on_request_and_selected_regions_begin_paused() {
        assert_eq!(states(&[], "pr"), "111");
        assert_eq!(states(&["marker_trace"], "pr"), "101");
        assert_eq!(states(&["selected_regions"], "rrpp"), "01100");
    }

    #[test]
    fn counted_regions_nest_and_only_a_first_pause_needs_no_resume() {
        let keys = ["selected_regions", "selected_regions_ref_count"];
        assert_eq!(states(&keys, "prrpppr"), "001110!1");
    }

    #[test]
    fn the_clock_outranks_the_program() {
        let mut job = Job::default();
        job.set("collection_period", "0:1000:1").unwrap();
        let regions = Regions::new(&job);
        assert_eq!(regions.pause(), Err(Unheeded::Timed));
        assert!(regions.is_collecting());
    }
}
