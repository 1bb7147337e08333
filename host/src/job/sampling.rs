//! The keys that ask for PC samples.

use super::setting::{Setting, wrong_kind};
use super::{Job, JobError, KeyError};
use crate::document::Value;
use serde::{Deserialize, Serialize};
use wavetap_core::sampling::Method;

/// The value of `pc_sampling_method`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the `Method` of its name")]
pub enum SamplingMethod {
    HostTrap,
    Stochastic,
}

/// The value of `pc_sampling_unit`. rocprofv3 also takes `instructions`, which no GPU offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SamplingUnit {
    /// Microseconds.
    Time,
    /// Shader cycles.
    Cycles,
}

fn word(value: &Value) -> Result<String, KeyError> {
    Ok(String::read(value)?
        .trim()
        .to_ascii_lowercase()
        .replace('-', "_"))
}

impl Setting for SamplingMethod {
    fn read(value: &Value) -> Result<Self, KeyError> {
        match word(value)?.as_str() {
            "host_trap" => Ok(Self::HostTrap),
            "stochastic" => Ok(Self::Stochastic),
            other => Err(wrong_kind("host_trap or stochastic", &format!("`{other}`"))),
        }
    }
}

impl Setting for SamplingUnit {
    fn read(value: &Value) -> Result<Self, KeyError> {
        match word(value)?.as_str() {
            "time" => Ok(Self::Time),
            "cycles" => Ok(Self::Cycles),
            other => Err(wrong_kind("time or cycles", &format!("`{other}`"))),
        }
    }
}

impl Job {
    /// The method by which PC samples are to be taken, if any are. Each method has one unit, so either key tells.
    pub fn sampling_method(&self) -> Option<Method> {
        let by_method = self.pc_sampling_method.map(|method| match method {
            SamplingMethod::HostTrap => Method::HostTrap,
            SamplingMethod::Stochastic => Method::Stochastic,
        });
        by_method.or(self.method_of_unit())
    }

    fn method_of_unit(&self) -> Option<Method> {
        self.pc_sampling_unit.map(|unit| match unit {
            SamplingUnit::Time => Method::HostTrap,
            SamplingUnit::Cycles => Method::Stochastic,
        })
    }

    pub(super) fn check_sampling(&self, has_counters: bool) -> Result<(), JobError> {
        let Some(method) = self.sampling_method() else {
            return Ok(());
        };
        if self
            .method_of_unit()
            .is_some_and(|of_unit| of_unit != method)
        {
            let others = "that method: host_trap goes by time, and stochastic by cycles";
            return Err(JobError::new(
                "pc_sampling_unit",
                KeyError::Excluded(others),
            ));
        }
        // AMD's tools refuse it too, so nobody knows that it is safe. The trap handler's work would be counted as well.
        if has_counters {
            let others = "counters; run twice";
            return Err(JobError::new(
                "pc_sampling_method",
                KeyError::Excluded(others),
            ));
        }
        Ok(())
    }
}
