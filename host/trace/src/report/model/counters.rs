//! A report's entries for counter results.

use super::{Disturbance, Ranks, Shape, Spread};
use serde::Serialize;
use std::collections::BTreeMap;

/// The counter results of one kernel. As with a traced [`Kernel`], disturbed dispatches have their own row.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KernelCounters {
    /// The kernel's demangled name.
    pub name: String,
    /// The words that tell it from other kernels of its name, if there are any.
    pub variant: Option<String>,
    /// The kernel's GPU, sizes, resources and code.
    pub shape: Shape,
    /// The reasons why this row's values may hold other work. It is empty for a clean row.
    pub disturbed: Vec<Disturbance>,
    /// The lowest number among its dispatches.
    pub first_dispatch: u64,
    /// Its dispatches. One that several passes measured counts once.
    pub dispatches: u64,
    /// The most passes that measured one of them.
    pub passes: u32,
    /// The duration of the dispatches.
    pub nanoseconds: Spread,
    /// The mean of that in each process, if several ran it.
    pub ranks: Option<Ranks>,
    /// Each counter's value for a dispatch. Its `count` leaves out the dispatches in which it was undefined.
    pub values: BTreeMap<String, Spread>,
}
