//! rocprofv3's `stats_*.csv`.

use super::listing::{Lister, Row};
use crate::code::Function;
use crate::decode::Code;
use crate::stats::{Statistics, Sums};
use std::collections::BTreeMap;
use std::io::{self, Write};
use wavetap_host::text::inert_cell;

/// The functions that hold the addresses of `sums`, in order of address.
fn entered<'a>(code: &'a Code, sums: &BTreeMap<u64, Sums>) -> Vec<&'a Function> {
    let mut functions: Vec<_> = sums
        .keys()
        .filter_map(|address| code.object.function_at(*address))
        .collect();
    functions.dedup_by_key(|function| function.address);
    functions
}

pub(super) fn write(
    out: &mut impl Write,
    statistics: &Statistics,
    lister: Lister<'_>,
) -> io::Result<()> {
    let quoted = |text: &str| inert_cell(text).replace('"', "\"\"");
    writeln!(
        out,
        r#""CodeObj","Vaddr","Instruction","Hitcount","Latency","Stall","Idle","Source""#
    )?;
    for (code, sums) in statistics.by_code() {
        for row in entered(code, sums)
            .into_iter()
            .flat_map(|function| lister.rows(code, function, sums))
        {
            let Row {
                code_object,
                address,
                ..
            } = &row;
            let Sums {
                hits,
                latency,
                stall,
                idle,
            } = row.sums;
            let text = quoted(&row.text);
            let source = quoted(&row.source);
            writeln!(
                out,
                r#"{code_object},{address},"{text}",{hits},{latency},{stall},{idle},"{source}""#
            )?;
        }
    }
    Ok(())
}
