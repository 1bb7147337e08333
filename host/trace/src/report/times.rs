//! The times of dispatches, whether a trace or timestamps measured them.

use super::model::{Accumulator, Ranks};
use std::collections::BTreeMap;

/// The times of one kernel in each rank or process.
#[derive(Debug, Default)]
pub(super) struct ByProcess(BTreeMap<String, Accumulator>);

impl ByProcess {
    pub(super) fn add(&mut self, rank: Option<u32>, process: &str, time: f64) {
        let name = match rank {
            Some(rank) => format!("rank {rank}"),
            None if process.is_empty() => "the unnamed process".to_owned(),
            None => format!("process {process}"),
        };
        self.0.entry(name).or_default().add(time);
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (name, times) in other.0 {
            self.0.entry(name).or_default().merge(&times);
        }
    }

    /// The spread of the processes' mean times, if there are several processes.
    pub(super) fn ranks(&self) -> Option<Ranks> {
        if self.0.len() < 2 {
            return None;
        }
        let (fastest, _) = self.0.iter().min_by(|a, b| a.1.mean.total_cmp(&b.1.mean))?;
        let (slowest, _) = self.0.iter().max_by(|a, b| a.1.mean.total_cmp(&b.1.mean))?;
        let means: Accumulator = self.0.values().map(|times| times.mean).collect();
        Some(Ranks {
            spread: means.spread(),
            fastest: fastest.clone(),
            slowest: slowest.clone(),
        })
    }
}
