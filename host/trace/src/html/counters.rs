//! A page's data on a counted kernel beyond its report: its long tables, in a compact form and while there is room.

use super::document::embedded_size;
use crate::report::KernelCounters;
use serde::Serialize;
use std::mem::take;
use wavetap_host::text::shell_word;

#[derive(Debug, Serialize)]
pub(super) struct CounterDetail {
    /// The kernel's shape, in the terminal's words.
    shape: String,
    /// The counters that would complete the answer, as words for a shell.
    to_record: String,
    /// The same for each of the user's metrics.
    metrics_to_record: Vec<String>,
    /// `None` if the kernels before it took the room.
    tables: Option<Tables>,
}

#[derive(Debug, Serialize)]
struct Tables {
    /// Name, number of dispatches, mean, least and most.
    values: Vec<(String, u64, f64, f64, f64)>,
    /// Name, number of dispatches, value and unit.
    metrics: Vec<(String, u64, f64, Option<String>)>,
}

impl Tables {
    fn take_from(kernel: &mut KernelCounters) -> Self {
        let values = take(&mut kernel.values).into_iter();
        let metrics = take(&mut kernel.answer.metrics).into_iter();
        Self {
            values: Vec::from_iter(
                values.map(|(name, it)| (name, it.count, it.mean, it.min, it.max)),
            ),
            metrics: Vec::from_iter(
                metrics.map(|(name, it)| (name, it.launches, it.value, it.unit)),
            ),
        }
    }
}

fn shell_words(names: &[String]) -> String {
    Vec::from_iter(names.iter().map(|name| shell_word(name.as_ref()))).join(" ")
}

/// The details of `kernels`, whose tables move here. Those of the first are kept, up to `bytes` in all.
pub(super) fn take_from(kernels: &mut [KernelCounters], bytes: usize) -> Vec<CounterDetail> {
    let mut room = Some(bytes);
    let mut details = Vec::new();
    for kernel in kernels {
        let tables = Tables::take_from(kernel);
        room = room.and_then(|room| room.checked_sub(embedded_size(&tables)));
        let user_metrics = kernel.answer.user_metrics.iter();
        details.push(CounterDetail {
            shape: kernel.shape.to_string(),
            to_record: shell_words(&kernel.answer.to_record),
            metrics_to_record: Vec::from_iter(user_metrics.map(|it| shell_words(&it.to_record))),
            tables: room.and(Some(tables)),
        });
    }
    details
}
