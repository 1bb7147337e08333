//! The instructions of the functions that ran, a row each.

use crate::capture::TracedDispatch;
use crate::code::{Disassembler, Function, SourceLine, demangle};
use crate::decode::{Code, Decoded};
use crate::stats::{Statistics, Summer, Sums};
use std::collections::{BTreeMap, HashMap, HashSet};
use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::Pc;
use wavetap_core::sqtt::stitch::Program;

/// An instruction, or the label before a function's first.
pub(super) struct Row {
    pub(super) code_object: u64,
    pub(super) address: u64,
    /// The instruction, or `; ` and the symbol of the function that starts here.
    pub(super) text: String,
    pub(super) instruction: Option<Instruction>,
    pub(super) sums: Sums,
    /// The source line and its call sites, or for a label the function's demangled name.
    pub(super) source: String,
    pub(super) source_lines: Vec<SourceLine>,
}

/// `name` after the marks of `dispatch`, for a place that users see.
pub(super) fn marked(name: &str, dispatch: &TracedDispatch) -> String {
    let mut words = Vec::new();
    if dispatch.simulated {
        words.push("(simulated)");
    }
    if !dispatch.disturbed().is_empty() {
        words.push("(disturbed)");
    }
    if !name.is_empty() {
        words.push(name);
    }
    words.join(" ")
}

/// Makes the rows of one dispatch.
#[derive(Clone, Copy)]
pub(super) struct Lister<'a> {
    pub(super) llvm: Option<&'a Disassembler>,
    pub(super) dispatch: &'a TracedDispatch,
}

impl Lister<'_> {
    /// A label row, then a row for every instruction of `function`, run or not.
    pub(super) fn rows(
        self,
        code: &Code,
        function: &Function,
        sums: &BTreeMap<u64, Sums>,
    ) -> Vec<Row> {
        let demangled = Some(demangle(&function.name))
            .filter(|name| *name != function.name)
            .unwrap_or_default();
        let mut rows = vec![Row {
            code_object: code.id,
            address: function.address,
            text: format!("; {}", function.name),
            instruction: None,
            sums: Sums::default(),
            source: marked(&demangled, self.dispatch),
            source_lines: Vec::new(),
        }];
        let mut listing: BTreeMap<_, _> = code.listing(function).into_iter().collect();
        // Code after data is out of step with a listing from the function's start.
        for (&address, _) in
            sums.range(function.address..function.address.saturating_add(function.size))
        {
            listing
                .entry(address)
                .or_insert_with(|| code.instruction_at(address).unwrap_or_default());
        }
        rows.extend(listing.into_iter().map(|(address, instruction)| {
            let source_lines = code.object.source_at(address);
            Row {
                code_object: code.id,
                address,
                text: code.text(address, &instruction, self.llvm),
                instruction: Some(instruction),
                sums: sums.get(&address).copied().unwrap_or_default(),
                source: source_lines
                    .iter()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>()
                    .join(" -> "),
                source_lines,
            }
        }));
        rows
    }
}

/// The rows of a dispatch, with its functions in the order in which they first ran.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) rows: Vec<Row>,
    by_address: HashMap<(u64, u64), u32>,
}

impl Listing {
    pub(super) fn new<'a>(
        lister: Lister<'_>,
        statistics: &Statistics,
        traces: impl Iterator<Item = (&'a Summer, &'a Decoded)>,
    ) -> Self {
        let by_code: HashMap<_, _> = statistics
            .by_code()
            .map(|(code, sums)| (code.id, sums))
            .collect();
        let mut rows = Vec::new();
        let mut listed = HashSet::new();
        for (summer, decoded) in traces {
            let ran = decoded
                .program
                .lines()
                .iter()
                .zip(summer.by_line())
                .filter(|(_, sums)| sums.hits > 0);
            for (code, address) in ran.filter_map(|(line, _)| decoded.locate(line.pc)) {
                if let (Some(function), Some(sums)) =
                    (code.object.function_at(address), by_code.get(&code.id))
                    && listed.insert((code.id, function.address))
                {
                    rows.extend(lister.rows(code, function, sums));
                }
            }
        }
        let instructions = rows
            .iter()
            .zip(0..)
            .filter(|(row, _)| row.instruction.is_some());
        let by_address = instructions
            .map(|(row, index)| ((row.code_object, row.address), index))
            .collect();
        Self { rows, by_address }
    }

    /// Brings `rows`, which has the row of each line of `program`, up to date. Row 0 is a label, and stands for none.
    pub(super) fn number(&self, program: &Program, decoded: &Decoded, rows: &mut Vec<u32>) {
        let row = |pc| {
            decoded
                .locate(pc)
                .and_then(|(code, address)| self.by_address.get(&(code.id, address)))
        };
        rows.resize(rows.len().max(1), 0);
        let new = program.lines().get(rows.len()..).unwrap_or_default();
        rows.extend(new.iter().map(|line| row(line.pc).copied().unwrap_or(0)));
    }
}

/// The symbol of the kernel that starts at `entry`, or failing that its address as rocprofv3 spells it.
pub(super) fn kernel_name(decoded: &Decoded, entry: Pc) -> String {
    let function = decoded
        .locate(entry)
        .and_then(|(code, address)| code.object.function_at(address));
    function.map_or_else(
        || format!("{} / {:#x}", entry.code_object, entry.address),
        |function| function.name.clone(),
    )
}
