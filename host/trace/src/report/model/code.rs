//! A report's entries for instructions and loops. Addresses are ELF addresses, and times are cycles.

use super::{Cause, Distribution, Kind, Spread, TimeSplit};
use serde::Serialize;
use std::collections::BTreeMap;

/// An instruction of the program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Site {
    /// The id of its code object.
    pub code_object: u64,
    /// The instruction's address.
    pub address: u64,
    /// The instruction's disassembly. Without LLVM that is its mnemonic, and for a wait the counts.
    pub text: String,
    /// `path:line`, if there is debug information.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The [`back_edge`](Loop::back_edge) of the innermost loop around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_loop: Option<u64>,
    /// The address that it goes to, if it is a branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<u64>,
}

impl Site {
    /// The first word of its text, without the encoding.
    pub(in crate::report) fn mnemonic(&self) -> &str {
        let word = self.text.split(' ').next().unwrap_or_default();
        word.trim_end_matches("_e32").trim_end_matches("_e64")
    }

    /// The instruction's mnemonic and address, for people to read. A wait keeps its operands, which tell it from its
    /// neighbours.
    pub fn brief(&self) -> String {
        format!(
            "{} at {}",
            if self.text.starts_with("s_wait") {
                &self.text
            } else {
                self.mnemonic()
            },
            self.address
        )
    }
}

/// The cost of all executions of an instruction.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cost {
    /// The instruction.
    #[serde(flatten)]
    pub site: Site,
    /// The number of executions.
    pub executions: u64,
    /// The instruction's share of the SIMDs' exposed cycles.
    pub exposed_cycles: u64,
    /// The cause of most of them.
    pub cause: Option<Cause>,
    /// The instruction's share of the SIMDs' busy cycles.
    pub busy_cycles: u64,
    /// The cycles that waves were held up at it, whether or not other waves hid them.
    pub waited_cycles: u64,
    /// The time that a wave was held up at it. In a large trace this comes from a sample, which can miss it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<Distribution>,
}

/// The cost of the instructions of one source line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SourceCost {
    /// `path:line`.
    pub source: String,
    /// The line itself, if the file is on this machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Their exposed cycles.
    pub exposed_cycles: u64,
    /// The cause of most of them.
    pub cause: Option<Cause>,
    /// Their busy cycles.
    pub busy_cycles: u64,
}

/// A row of the annotated listing.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    /// The instruction and its cost.
    #[serde(flatten)]
    pub cost: Cost,
    /// The function, where it is not that of the row before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// The source line's text, where it is not that of the row before and the file is on this machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_text: Option<String>,
    /// The number of enclosing loops.
    pub depth: u32,
}

/// A cycle in the executed control flow.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Loop {
    /// The id of its code object.
    pub code_object: u64,
    /// The branch that closes it. This address names the loop.
    pub back_edge: u64,
    /// The instruction at which it is entered.
    pub header: u64,
    /// The closing branch's `path:line`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The number of enclosing loops.
    pub depth: u32,
    /// The `back_edge` of the nearest of them.
    pub parent: Option<u64>,
    /// The loop's iterations, over all waves.
    pub iterations: u64,
    /// The mean iterations each time that it is entered.
    pub trips: f64,
    /// The time that an iteration takes a wave, over all iterations.
    pub iteration_cycles: Spread,
    /// The usual, the slow and the first iterations.
    pub iteration_distribution: Option<Distribution>,
    /// The time of an iteration over waves, from each wave's mean.
    pub iteration_cycles_by_wave: Spread,
    /// The mean time from a wave's start to its first iteration.
    pub prologue_cycles: f64,
    /// The mean time from its last iteration to its end.
    pub epilogue_cycles: f64,
    /// The SIMD time of its instructions, inner loops included.
    pub time: TimeSplit,
    /// The percentage of that time in which the matrix unit worked, if the loop uses it. The other parts of
    /// [`time`](Self::time) say what went on in the rest.
    pub matrix_percent: Option<f64>,
    /// The instructions of a mean iteration.
    pub mix: BTreeMap<Kind, f64>,
}

/// A wait for a counter, with what it waited for.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Wait {
    /// The instruction and its cost.
    #[serde(flatten)]
    pub cost: Cost,
    /// The duration of the wait.
    pub cycles: Spread,
    /// The number of executions that held the wave up.
    pub blocked: u64,
    /// The accesses that had to be complete, those that it was held up by first.
    pub awaited: Vec<Awaited>,
    /// The number of accesses, counting those that the list leaves out.
    pub awaited_count: u64,
}

/// A load or store, as one wait saw it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Awaited {
    /// The instruction.
    #[serde(flatten)]
    pub site: Site,
    /// The number of times that the wait needed the access.
    pub count: u64,
    /// The mean number of instructions from it to the wait.
    pub distance_instructions: f64,
    /// The mean time from its issue to the wait.
    pub distance_cycles: f64,
    /// The number of times that this access held the wave up.
    pub blocked: u64,
    /// The mean time from its issue to the end of the wait, in those cases.
    pub latency_cycles: Option<f64>,
}

/// A barrier.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Barrier {
    /// The instruction and its cost.
    #[serde(flatten)]
    pub cost: Cost,
    /// The time that a wave waited.
    pub cycles: Spread,
    /// The time from the first to the last arrival among traced waves that were released together.
    pub skew_cycles: Spread,
    /// The instruction at which the last wave had been held up since its previous barrier, if one explains most of
    /// that skew.
    pub late_at: Option<Site>,
    /// The barrier at which the last wave arrives, if that is usually another. The groups of a ping-pong kernel meet
    /// in this way.
    pub meets: Option<u64>,
}

/// The stretch from one barrier to the next, for one group of waves.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Phase {
    /// The barrier that names the group: the first that its waves reach, or an early one that other waves skip.
    pub group: u64,
    /// The number of traced waves in the group.
    pub waves: u64,
    /// The barrier before the stretch.
    pub from: u64,
    /// The barrier after it.
    pub to: u64,
    /// The number of times that they ran it.
    pub count: u64,
    /// The mean time from leaving the one to reaching the other.
    pub cycles: f64,
    /// The mean time that they then waited.
    pub wait_cycles: f64,
    /// The instructions of the stretch. It is empty if waves take ways of different lengths.
    pub mix: BTreeMap<Kind, u64>,
}

/// A branch. Its target is in its site.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Branch {
    /// The instruction.
    #[serde(flatten)]
    pub site: Site,
    /// The number of executions.
    pub executions: u64,
    /// The number of those that went to the target.
    pub taken: u64,
}
