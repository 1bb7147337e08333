//! Sums counter results by kernel, and says what limits each.
//!
//! | Module | Job |
//! |---|---|
//! | `sums` | Adds up dispatches, apart for each set of counters that they carry |
//! | `totals` | One kernel's means, and the value of a formula over them |
//! | `gpu` | The catalogue and the peaks of the GPU that ran a kernel |
//! | `validity` | Finds the values that cannot be true |
//! | `figures` | Units against their peaks, rates and ratios. The formulas are in the families' sheets |
//! | `limiter`, `findings` | The verdict, and the advice |
//! | `metrics` | The catalogue's metrics, and the user's |
//! | `packed` | Corrects operations by the packed instructions in a trace |

mod figures;
mod findings;
mod gpu;
mod limiter;
mod metrics;
mod packed;
mod sums;
mod totals;
mod validity;
mod warning;
pub(crate) mod words;

pub(super) use limiter::NEAR_PERCENT;
pub use metrics::UserMetrics;
pub(super) use packed::count_packed;
pub(super) use sums::Counters;

use super::error::ReportError;
use super::identity::{RowKey, Variants};
use super::model::{CounterAnswer, KernelCounters};
use crate::Warnings;
use gpu::Gpus;
use sums::Sums;
use totals::Totals;
use validity::Validator;
use wavetap_host::Families;

/// The counter results of a run, by kernel.
#[derive(Debug)]
pub(super) struct CounterAnalysis<'a> {
    /// The program's own kernels, costliest first, and then HIP's.
    pub kernels: Vec<KernelCounters>,
    /// For each of `kernels`, its GPU's place in `gpus` and its valid totals.
    totals: Vec<(usize, Totals)>,
    gpus: Gpus<'a>,
}

impl<'a> CounterAnalysis<'a> {
    /// The conclusions from `counters`. The warnings about invalid values go to `warnings`.
    pub(super) fn new(
        counters: Counters<'a>,
        families: &'a Families,
        warnings: &mut Warnings,
    ) -> Self {
        let (rows, columns) = counters.finish();
        let variants = Variants::new(rows.iter().map(|(key, _)| key));
        let mut analysis = Self {
            kernels: Vec::new(),
            totals: Vec::new(),
            gpus: Gpus::new(families),
        };
        let mut validator = Validator::new(&columns);
        for (key, sums) in &rows {
            let place = analysis.gpus.find(sums, &key.kernel.shape, &columns);
            let gpu = &mut analysis.gpus.all[place];
            let mut kernel = summary(key, sums, variants.of(key));
            let mut totals = Totals::new(sums, &columns, gpu.top_mhz);
            kernel.values = totals.spreads();

            validator.remove_invalid(&mut kernel, &mut totals, gpu, sums.is_foreign);
            let (facts, mut reader) = gpu.reader(&totals);
            figures::fill(&mut kernel, &mut reader, facts);
            metrics::fill(&mut kernel.answer, &mut reader, facts);
            limiter::fill(&mut kernel, facts);
            findings::fill(&mut kernel, facts);
            validator.note_invalid(&kernel);

            analysis.kernels.push(kernel);
            analysis.totals.push((place, totals));
        }
        for warning in validator.warnings() {
            warnings.push(warning);
        }
        analysis
    }

    /// Works out the user's metrics for every kernel.
    pub(super) fn add_user_metrics(
        &mut self,
        wanted: &UserMetrics,
        warnings: &mut Warnings,
    ) -> Result<(), ReportError> {
        for path in &wanted.definitions {
            for warning in self.gpus.add_definitions(path)? {
                warnings.push(warning);
            }
        }
        for formula in wanted.resolve(&mut self.gpus, &self.totals)? {
            for (kernel, (place, totals)) in self.kernels.iter_mut().zip(&self.totals) {
                let metric = formula.evaluate(&mut self.gpus.all[*place], totals);
                kernel.answer.user_metrics.push(metric);
            }
        }
        Ok(())
    }
}

/// A kernel's row, as yet without its values and conclusions.
fn summary(key: &RowKey, sums: &Sums<'_>, variant: Option<String>) -> KernelCounters {
    KernelCounters {
        name: key.kernel.name.as_deref().unwrap_or_default().to_owned(),
        variant,
        shape: key.kernel.shape.clone(),
        disturbed: sums.disturbed.iter().copied().collect(),
        first_dispatch: sums.first_dispatch.unwrap_or(0),
        dispatches: sums.dispatches,
        passes: sums.passes,
        nanoseconds: sums.nanoseconds.spread(),
        ranks: sums.by_process.ranks(),
        answer: CounterAnswer::default(),
        values: Default::default(),
    }
}
