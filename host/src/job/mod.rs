//! Jobs: the measurements of one run of a program, from rocprofv3's job files or its flags.
//!
//! ```
//! use wavetap_host::job::Job;
//!
//! let mut from_file = Job::default();
//! from_file.set("pmc", "SQ_WAVES, L2CacheHit:device=1")?;
//! let mut flags = Job::default();
//! flags.set("kernel-iteration-range", "[1,[5-8]]")?;
//!
//! let job = from_file.merge(&flags)?;
//! assert_eq!(job.counters_on(0), ["SQ_WAVES"]);
//! assert!(job.kernel_iteration_range.is_some_and(|launches| launches.contains(6)));
//! # Ok::<(), wavetap_host::job::JobError>(())
//! ```

mod error;
mod file;
mod lacking;
mod sampling;
mod setting;
mod timing;

pub use error::{JobError, KeyError};
pub use file::JobFile;
pub use sampling::{SamplingMethod, SamplingUnit};
pub use setting::{AgentIndex, CounterName, Iterations, Ranks, TraceCounter};
pub use timing::{Period, TimeUnit};

use crate::diagnostic::Warning;
use crate::document::{Value, scalar};
use crate::text::closest;
use error::JobWarning;
use setting::{Bytes, Setting};
use std::collections::BTreeSet;

macro_rules! job {
    ($($(#[$doc:meta])+ $key:ident: $kind:ty,)+) => {
        /// One run of a program. The fields are rocprofv3's keys; `None` is a key that was not given.
        #[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub struct Job {
            $($(#[$doc])+ pub $key: Option<$kind>,)+
            /// The keys that were given and only add an output which wavetap lacks.
            pub lacking: BTreeSet<String>,
        }

        const KEYS: &[&str] = &[$(stringify!($key)),+];

        impl Job {
            fn set_known(&mut self, key: &str, value: &Value) -> Option<Result<(), KeyError>> {
                match key {
                    $(stringify!($key) => Some(Setting::read(value).map(|setting| self.$key = Some(setting))),)+
                    _ => None,
                }
            }

            /// This job with the keys of `other` too. A key with two different values is an error.
            pub fn merge(mut self, other: &Self) -> Result<Self, JobError> {
                $(merge_key(stringify!($key), &mut self.$key, &other.$key)?;)+
                self.lacking.extend(other.lacking.iter().cloned());
                self.check()?;
                Ok(self)
            }

            /// Whether a key that starts with `att_` was given.
            pub fn has_trace_options(&self) -> bool {
                $((stringify!($key).starts_with("att_") && self.$key.is_some()))||+
            }
        }
    };
}

job! {
    /// The counters, metrics and presets to collect.
    pmc: Vec<CounterName>,
    /// Sets of counters that take turns, dispatch by dispatch.
    pmc_groups: Vec<Vec<CounterName>>,
    /// The dispatches that each group's turn lasts; 1 by default.
    pmc_group_interval: u32,
    /// Spread the passes of `pmc` over each kernel's launches, instead of running the program again. wavetap's own.
    spread_passes: bool,
    /// A file of more counter definitions.
    extra_counters: String,
    /// Only kernels whose name has a match. Empty means all.
    kernel_include_regex: String,
    /// No kernel whose name has a match. Empty means none.
    kernel_exclude_regex: String,
    /// Only these launches of each kernel.
    kernel_iteration_range: Iterations,
    /// Only these of the kernels that share a name, numbered by their first launch. wavetap's own.
    kernel_variant: Iterations,
    /// Only kernels that are launched inside a ROCTx range whose name has a match. wavetap's own.
    range_include_regex: String,
    /// Collect only from a ROCTx resume to the next pause.
    selected_regions: bool,
    /// Count resumes against pauses, so that regions can nest.
    selected_regions_ref_count: bool,
    /// Collect only at these times.
    collection_period: Vec<Period>,
    /// Their unit.
    collection_period_unit: TimeUnit,
    /// Only these ranks.
    profile_mpi_ranks: Ranks,
    /// Time every dispatch.
    kernel_trace: bool,
    /// Time ROCTx ranges and marks.
    marker_trace: bool,
    /// Sum those times up by name.
    stats: bool,
    /// Name each dispatch after its thread's innermost ROCTx range.
    kernel_rename: bool,
    /// Show kernel names without their templates and arguments.
    truncate_kernels: bool,
    /// Show kernel names mangled.
    mangled_kernels: bool,
    /// The folder for results.
    output_directory: String,
    /// The start of their file names.
    output_file: String,
    /// The formats asked for. CSV is written whatever they are.
    output_format: Vec<String>,
    /// How results number the GPUs.
    agent_index: AgentIndex,
    /// `application` or `kernel`: what is run again for each pass.
    replay_mode: String,
    /// Allows the `kernel` replay mode.
    kernel_replay_beta_enabled: bool,
    /// Allows PC sampling in rocprofv3. Nothing here needs it.
    pc_sampling_beta_enabled: bool,
    /// Take PC samples by this method.
    pc_sampling_method: SamplingMethod,
    /// The unit of their interval.
    pc_sampling_unit: SamplingUnit,
    /// The interval.
    pc_sampling_interval: u64,
    /// Collect a thread trace.
    advanced_thread_trace: bool,
    /// The compute unit, or workgroup processor, that is traced in detail.
    att_target_cu: u32,
    /// The SIMDs to trace: a mask on gfx9, one number after it.
    att_simd_select: u32,
    /// The shader engines to trace.
    att_shader_engine_mask: u64,
    /// Bytes of trace, shared by all traced engines.
    att_buffer_size: u64,
    /// The GPUs to trace.
    att_gpu_index: Vec<u32>,
    /// Also serialise the kernels that are not traced.
    att_serialize_all: bool,
    /// Counters to sample inside the trace.
    att_perfcounters: Vec<TraceCounter>,
    /// The sampling period of in-trace counters, 1 to 32; 0 is off.
    att_perfcounter_ctrl: u32,
    /// Sample the usual activity counters with this period, 1 to 16; 0 is off.
    att_activity: u32,
    /// Sample the target compute unit only.
    att_perfcounter_target_only: bool,
    /// One trace over this many dispatches.
    att_consecutive_kernels: u32,
    /// Trace the starts and ends of waves only.
    att_no_detail: bool,
    /// Trace all the time, without stopping at dispatches.
    att_no_intercept: bool,
    /// The moment at which rocprofv3 makes its trace buffers.
    att_resource_mode: String,
    /// The folders where rocprofv3 looks for its decoder. Nothing here needs one.
    att_library_path: Vec<String>,
}

fn merge_key<T: Clone + PartialEq>(
    key: &str,
    ours: &mut Option<T>,
    theirs: &Option<T>,
) -> Result<(), JobError> {
    if ours.is_some() && theirs.is_some() && ours != theirs {
        return Err(JobError::new(key, KeyError::TwoValues));
    }
    if ours.is_none() {
        ours.clone_from(theirs);
    }
    Ok(())
}

/// The counters that `att_activity` samples, in rocprofv3's order, which its viewer relies on.
const ACTIVITY: [&str; 8] = [
    "SQ_BUSY_CU_CYCLES",
    "SQ_VALU_MFMA_BUSY_CYCLES",
    "SQ_ACTIVE_INST_VALU",
    "SQ_ACTIVE_INST_LDS",
    "SQ_ACTIVE_INST_VMEM",
    "SQ_ACTIVE_INST_FLAT",
    "SQ_ACTIVE_INST_SCA",
    "SQ_ACTIVE_INST_MISC",
];

impl Job {
    /// Sets a key from the text of a flag. `key` may be spelled as the flag is.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), JobError> {
        self.set_value(key, &value.into())
    }

    fn set_value(&mut self, key: &str, value: &Value) -> Result<(), JobError> {
        let name = key
            .trim()
            .trim_start_matches('-')
            .to_ascii_lowercase()
            .replace('-', "_");
        let name = if name == "att" {
            "advanced_thread_trace"
        } else {
            &name
        };
        if value.is_null() {
            return Ok(());
        }
        if name == "att_buffer_size" {
            let Bytes(bytes) = Bytes::read(value).map_err(|problem| JobError::new(key, problem))?;
            self.att_buffer_size = Some(bytes);
            return Ok(());
        }
        match self.set_known(name, value) {
            Some(read) => read.map_err(|problem| JobError::new(key, problem)),
            // rocprofv3 has many more switches, and those that are off ask for nothing.
            None if scalar(value).is_some() && bool::read(value) == Ok(false) => Ok(()),
            None if lacking::is_lacking(name) => {
                self.lacking.insert(name.to_owned());
                Ok(())
            }
            None => Err(JobError::new(
                key,
                match closest(name, KEYS.iter().copied()).first() {
                    Some(meant) => KeyError::Misspelled(meant),
                    None => KeyError::Unknown,
                },
            )),
        }
    }

    /// Refuses values out of range, and keys that exclude each other.
    pub fn check(&self) -> Result<(), JobError> {
        // The registers' fields are a few bits wide, and would silently cut a larger number.
        let ranges = [
            ("pmc_group_interval", self.pmc_group_interval, 1..=u32::MAX),
            ("att_target_cu", self.att_target_cu, 0..=15),
            ("att_simd_select", self.att_simd_select, 0..=15),
            ("att_perfcounter_ctrl", self.att_perfcounter_ctrl, 0..=32),
            ("att_activity", self.att_activity, 0..=16),
        ];
        for (key, value, range) in ranges {
            if let Some(value) = value
                && !range.contains(&value)
            {
                return Err(JobError::new(key, KeyError::OutOfRange { value, range }));
            }
        }
        if self.att_shader_engine_mask == Some(0) {
            return Err(JobError::new("att_shader_engine_mask", KeyError::NoEngine));
        }
        let sampled = self.att_perfcounters.as_ref().map_or(0, Vec::len);
        if sampled > ACTIVITY.len() {
            return Err(JobError::new(
                "att_perfcounters",
                KeyError::TooManyTraceCounters,
            ));
        }

        let has_pmc = self.pmc.as_ref().is_some_and(|names| !names.is_empty());
        let has_groups = self
            .pmc_groups
            .as_ref()
            .is_some_and(|groups| !groups.is_empty());
        let samples_named = sampled > 0 || self.att_perfcounter_ctrl.unwrap_or(0) != 0;
        let samples_activity = self.att_activity.unwrap_or(0) != 0;
        if has_pmc && has_groups {
            let others = "`pmc`; make those counters a group";
            return Err(JobError::new("pmc_groups", KeyError::Excluded(others)));
        }
        let is_consecutive = self.att_consecutive_kernels > Some(1);
        if self.selected_regions == Some(true) {
            if self.collection_period.is_some() {
                let others = "`collection_period`";
                return Err(JobError::new(
                    "selected_regions",
                    KeyError::Excluded(others),
                ));
            }
            if is_consecutive {
                let others = "`att_consecutive_kernels`";
                return Err(JobError::new(
                    "selected_regions",
                    KeyError::Excluded(others),
                ));
            }
        }
        if is_consecutive && (has_pmc || has_groups) {
            let others = "counters, which are read around each dispatch; run twice";
            return Err(JobError::new(
                "att_consecutive_kernels",
                KeyError::Excluded(others),
            ));
        }
        if self.spread_passes == Some(true) && has_groups {
            let others = "`pmc_groups`, which take turns already";
            return Err(JobError::new("spread_passes", KeyError::Excluded(others)));
        }
        if samples_named && samples_activity {
            let others = "`att_perfcounters` or `att_perfcounter_ctrl`";
            return Err(JobError::new("att_activity", KeyError::Excluded(others)));
        }
        // A trace samples its counters through the same SQ select registers that a counter pass programs.
        if (samples_named || samples_activity) && (has_pmc || has_groups) {
            return Err(JobError::new("pmc", KeyError::SlotsTaken));
        }
        self.check_sampling(has_pmc || has_groups)
    }

    /// Warnings about what the job asks for and will not get.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for format in self.output_format.iter().flatten() {
            if !format.eq_ignore_ascii_case("csv") {
                warnings.push(JobWarning::OutputFormat(format.clone()).into());
            }
        }
        if !self.lacking.is_empty() {
            warnings.push(JobWarning::Lacking(Vec::from_iter(self.lacking.clone())).into());
        }
        if self.collection_period_unit.is_some() && self.collection_period.is_none() {
            warnings.push(JobWarning::UnitWithoutPeriod.into());
        }
        warnings
    }

    /// Whether it asks for rocprofv3's trace of everything, of which wavetap has kernels and markers.
    pub fn asks_for_every_trace(&self) -> bool {
        let mut keys = lacking::WITH_KERNELS_AND_MARKERS.iter();
        keys.any(|&key| self.lacking.contains(key))
    }

    /// The names in `pmc` that apply to the GPU with index `device`.
    pub fn counters_on(&self, device: u32) -> Vec<&str> {
        CounterName::on(self.pmc.as_deref().unwrap_or_default(), device)
    }

    /// The counters to sample inside the trace, and their period, with `att_activity` spelled out.
    pub fn trace_counters(&self) -> (Vec<TraceCounter>, u32) {
        match self.att_activity {
            Some(period @ 1..) => (ACTIVITY.map(TraceCounter::on_every_simd).into(), period),
            _ => (
                self.att_perfcounters.clone().unwrap_or_default(),
                self.att_perfcounter_ctrl.unwrap_or(0),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(keys: &[(&str, &str)]) -> Job {
        let mut job = Job::default();
        for (key, value) in keys {
            job.set(key, value).unwrap();
        }
        job
    }

    #[test]
    fn a_key_may_be_given_twice_only_with_one_value() {
        let file = job(&[("att_target_cu", "0x2"), ("output_file", "out")]);
        let merged = file
            .clone()
            .merge(&job(&[("--att-target-cu", "2"), ("--att", "yes")]))
            .unwrap();
        assert_eq!(
            merged,
            Job {
                advanced_thread_trace: Some(true),
                ..file.clone()
            }
        );
        assert_eq!(
            file.merge(&job(&[("att_target_cu", "3")])).unwrap_err().key,
            "att_target_cu"
        );
    }

    #[test]
    fn an_unknown_key_is_refused_by_name_unless_it_is_a_switch_that_is_off() {
        assert_eq!(job(&[("sys_trace", "false")]), Job::default());
        assert_eq!(Job::default().set("spm", "true").unwrap_err().key, "spm");
        assert!(
            Job::default()
                .set("att_taget_cu", "1")
                .unwrap_err()
                .to_string()
                .contains("`att_target_cu`")
        );
    }

    #[test]
    fn values_that_the_hardware_would_mask_and_keys_that_clash_are_refused() {
        for (keys, blamed) in [
            (&[("att_target_cu", "16")][..], "att_target_cu"),
            (&[("att_shader_engine_mask", "0")], "att_shader_engine_mask"),
            (&[("att_activity", "8"), ("pmc", "SQ_WAVES")], "pmc"),
            (
                &[("att_activity", "8"), ("att_perfcounters", "SQ_WAVES")],
                "att_activity",
            ),
        ] {
            assert_eq!(job(keys).check().unwrap_err().key, blamed);
        }
    }

    #[test]
    fn keys_that_only_add_an_output_share_one_warning() {
        let job = job(&[
            ("--sys-trace", "true"),
            ("att_parse", "trace"),
            ("log-level", "info"),
        ]);
        let warnings = job.warnings();
        assert_eq!(warnings.len(), 1);
        assert!(
            warnings[0]
                .message
                .contains("`att_parse`, `log_level`, `sys_trace`")
        );
        assert!(job.asks_for_every_trace());
    }

    #[test]
    fn a_size_may_have_a_unit_which_is_a_power_of_1024() {
        for text in [
            "512MB",
            "512 MiB",
            "512m",
            "0.5GB",
            "0x20000000",
            "524288KB",
            "536870912B",
        ] {
            assert_eq!(
                job(&[("att_buffer_size", text)]).att_buffer_size,
                Some(512 << 20),
                "{text}"
            );
        }
        assert_eq!(
            job(&[("att_buffer_size", "0x1b")]).att_buffer_size,
            Some(27)
        );
        for bad in ["512XB", "-1MB", "MB", "1e30GB", "1,5GB"] {
            assert!(Job::default().set("att_buffer_size", bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn activity_stands_for_eight_counters() {
        let (counters, period) = job(&[("att_activity", "8")]).trace_counters();
        assert_eq!(
            (counters.len(), counters[0].name.as_str(), period),
            (8, "SQ_BUSY_CU_CYCLES", 8)
        );
    }
}
