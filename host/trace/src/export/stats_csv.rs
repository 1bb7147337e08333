//! rocprofv3's `stats_*.csv`.

use crate::code::{Disassembler, Function, demangle};
use crate::decode::Code;
use crate::stats::{Statistics, Sums};
use std::collections::BTreeMap;
use std::io::{self, Write};
use wavetap_host::text::inert_cell;

/// A row of the listing that `stats_*.csv` and the viewer's `code.json` share.
pub(super) struct Row {
    pub(super) code_object: u64,
    pub(super) address: u64,
    /// The instruction, or `; ` and the symbol of the function that starts here.
    pub(super) text: String,
    pub(super) sums: Sums,
    pub(super) source: String,
}

/// A label row, then a row for every instruction of `function`, run or not.
pub(super) fn function_rows(
    code: &Code,
    function: &Function,
    sums: &BTreeMap<u64, Sums>,
    llvm: Option<&Disassembler>,
) -> Vec<Row> {
    let demangled = Some(demangle(&function.name)).filter(|name| *name != function.name).unwrap_or_default();
    let row = |address, text, sums, source| Row { code_object: code.id, address, text, sums, source };
    let mut rows = vec![row(function.address, format!("; {}", function.name), Sums::default(), demangled)];
    let mut listing: BTreeMap<_, _> = code.listing(function).into_iter().collect();
    // Code after data is out of step with a listing from the function's start.
    for (&address, _) in sums.range(function.address..function.address.saturating_add(function.size)) {
        listing.entry(address).or_insert_with(|| code.instruction_at(address).unwrap_or_default());
    }
    rows.extend(listing.into_iter().map(|(address, instruction)| {
        let source: Vec<_> =
            code.object.source_at(address).iter().map(|at| format!("{}:{}", at.path, at.line)).collect();
        row(
            address,
            code.text(address, &instruction, llvm),
            sums.get(&address).copied().unwrap_or_default(),
            source.join(" -> "),
        )
    }));
    rows
}

/// The functions that hold the addresses of `sums`, in order of address.
pub(super) fn entered<'a>(code: &'a Code, sums: &BTreeMap<u64, Sums>) -> Vec<&'a Function> {
    let mut functions: Vec<_> = sums.keys().filter_map(|address| code.object.function_at(*address)).collect();
    functions.dedup_by_key(|function| function.address);
    functions
}

pub(super) fn write(out: &mut impl Write, statistics: &Statistics, llvm: Option<&Disassembler>) -> io::Result<()> {
    let quoted = |text: &str| inert_cell(text).replace('"', "\"\"");
    writeln!(out, r#""CodeObj","Vaddr","Instruction","Hitcount","Latency","Stall","Idle","Source""#)?;
    for (code, sums) in statistics.by_code() {
        for row in entered(code, sums).into_iter().flat_map(|function| function_rows(code, function, sums, llvm)) {
            let (Row { code_object, address, .. }, Sums { hits, latency, stall, idle }) = (&row, row.sums);
            let (text, source) = (quoted(&row.text), quoted(&row.source));
            writeln!(out, r#"{code_object},{address},"{text}",{hits},{latency},{stall},{idle},"{source}""#)?;
        }
    }
    Ok(())
}
