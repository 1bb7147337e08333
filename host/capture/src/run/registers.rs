//! Corrects the vector registers that AMD's profilers halve.
//!
//! A kernel's descriptor gives its registers in steps: of 8 on gfx950, and of 16 on gfx1250. rocprofiler-sdk's
//! `arch_vgpr_count` takes a target that it does not know for one with steps of half that size. It learned of gfx950 in
//! May 2026, and no file says which version wrote it. But a true count is a whole number of steps, so one count that
//! is not shows that all of the file's are halved.

use crate::rocprof_csv::Dispatch;
use std::collections::BTreeMap;
use std::sync::Arc;
use wavetap_core::Gfx;

/// The targets whose counts can be halved, each with its true step.
const STEPS: [(Gfx, u64); 2] = [(Gfx::new(9, 5, 0), 8), (Gfx::new(12, 5, 0), 16)];

/// By a GPU's label, the bits that are set in any of its kernels' numbers of vector registers.
#[derive(Clone, Debug, Default)]
pub(crate) struct RegisterBits(BTreeMap<Arc<str>, u64>);

impl RegisterBits {
    pub(super) fn note(&mut self, row: &Dispatch) {
        *self.0.entry(row.agent.clone()).or_default() |= row.vgprs.saturating_add(row.accum_vgprs);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (label, bits) in &other.0 {
            *self.0.entry(label.clone()).or_default() |= bits;
        }
    }

    /// Whether the counts of the GPU `label`, which is a `gfx`, are halved.
    pub(super) fn are_halved(&self, label: &str, gfx: Gfx) -> bool {
        let bits = self.0.get(label).copied().unwrap_or(0);
        let is_half_step = |step: u64| bits % step == step / 2;
        STEPS
            .iter()
            .any(|(target, step)| *target == gfx && is_half_step(*step))
    }
}
