//! Reads kernel traces, marker traces and statistics, as wavetap, rocprofv3 or `rocpd convert` wrote them.

use super::Dispatch;
use super::sheet::{Sheet, Texts};
use crate::run::{MarkerRange, Row, Table, TakeRange, TakeRow};
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;
use wavetap_host::diagnostic::Warning;
use wavetap_host::input::InputError;

/// Gives `take` each row of a `*_kernel_trace.csv`.
pub(crate) fn scan_kernel_trace(path: &Path, take: TakeRow<'_>) -> Result<Vec<Warning>, String> {
    let mut sheet = Sheet::open(path, "Dispatch_Id")?;
    let id = sheet.required("Dispatch_Id")?;
    let name = sheet.required("Kernel_Name")?;
    let times = [
        sheet.required("Start_Timestamp")?,
        sheet.required("End_Timestamp")?,
    ]
    .map(Some);
    let guid = sheet.column("Guid");
    let agent = sheet.column("Agent_Id");
    let queue = sheet.column("Queue_Id");
    let thread = sheet.column("Thread_Id");
    let kernel = sheet.column("Kernel_Id");
    let correlation = sheet.column("Correlation_Id");
    // The second names are those of ROCm 6.
    let lds = sheet.any_column(&["LDS_Block_Size", "Group_Segment_Size"]);
    let scratch = sheet.any_column(&["Scratch_Size", "Private_Segment_Size"]);
    let vgprs = sheet.column("VGPR_Count");
    let accum_vgprs = sheet.column("Accum_VGPR_Count");
    let sgprs = sheet.column("SGPR_Count");
    let axes = |sizes: &str| ["X", "Y", "Z"].map(|axis| sheet.column(&format!("{sizes}_{axis}")));
    let grid = axes("Grid_Size");
    let workgroup = axes("Workgroup_Size");

    let mut texts = Texts::default();
    // `rocpd convert` can put several processes in one file, and names them only by `Guid`.
    let mut processes = HashMap::new();
    sheet.each_row(name, |sheet| {
        let sizes = |[x, y, z]: [_; 3]| {
            Ok::<_, String>([sheet.integer(x)?, sheet.integer(y)?, sheet.integer(z)?])
        };
        let time_ns = sheet.times(times)?;
        let next_process = processes.len() as u64;
        let dispatch = Dispatch {
            correlation_id: sheet.integer(correlation)?,
            dispatch_id: sheet.integer(Some(id))?,
            agent: texts.get(&sheet.text(agent)),
            queue_id: sheet.integer(queue)?,
            process_id: *processes
                .entry(texts.get(&sheet.text(guid)))
                .or_insert(next_process),
            thread_id: sheet.integer(thread)?,
            kernel_id: sheet.integer(kernel)?,
            kernel_name: texts.get(&sheet.text(Some(name))),
            lds_bytes: sheet.integer(lds)?,
            scratch_bytes: sheet.integer(scratch)?,
            vgprs: sheet.integer(vgprs)?,
            accum_vgprs: sheet.integer(accum_vgprs)?,
            sgprs: sheet.integer(sgprs)?,
            start_ns: time_ns.start,
            end_ns: time_ns.end,
            ..Dispatch::default()
        };
        Ok(take(
            Table::Times,
            Row::with_sizes(dispatch, sizes(grid)?, sizes(workgroup)?),
        ))
    })
}

/// Gives `take` the ranges and marks of a `*_marker_api_trace.csv`, or of a `*_regions_trace.csv`, which has other calls too.
pub(crate) fn scan_markers(path: &Path, take: TakeRange<'_>) -> Result<Vec<Warning>, String> {
    let mut sheet = Sheet::open(path, "Start_Timestamp")?;
    let domain = sheet.required("Domain")?;
    let name = sheet.required("Function")?;
    let times = [
        sheet.required("Start_Timestamp")?,
        sheet.required("End_Timestamp")?,
    ]
    .map(Some);
    let thread = sheet.column("Thread_Id");
    let correlation = sheet.column("Correlation_Id");
    sheet.each_row(name, |sheet| {
        if sheet
            .text(Some(domain))
            .to_ascii_uppercase()
            .starts_with("MARKER_CORE")
        {
            take(MarkerRange {
                name: &sheet.text(Some(name)),
                thread_id: sheet.integer(thread)?,
                correlation_id: sheet.integer(correlation)?,
                time_ns: sheet.times(times)?,
            });
        }
        Ok(ControlFlow::Continue(()))
    })
}

/// The ids of the databases that `rocpd convert` made a file from. Any other file has none.
#[cfg(feature = "databases")]
pub(crate) fn converted_from(path: &Path) -> Result<std::collections::BTreeSet<String>, String> {
    let mut guids = std::collections::BTreeSet::new();
    let mut sheet = Sheet::open(path, "Guid")?;
    if let Some(column) = sheet.column("Guid") {
        while sheet.advance()? {
            guids.insert(sheet.text(Some(column)).into_owned());
        }
    }
    Ok(guids)
}

/// A row of `*_kernel_stats.csv` or `*_marker_api_stats.csv`: the times of all that has one name.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedTimes {
    /// The kernel's name, or the range's text.
    pub name: String,
    /// The number of launches or ranges.
    pub calls: u64,
    /// The sum of their times, in nanoseconds.
    pub total_ns: f64,
    /// The shortest time.
    pub min_ns: f64,
    /// The longest time.
    pub max_ns: f64,
    /// The standard deviation of the times.
    pub deviation_ns: f64,
}

impl NamedTimes {
    /// The rows of a file, and the warnings about it.
    pub fn read(path: &Path) -> Result<(Vec<Self>, Vec<Warning>), InputError> {
        let mut rows = Vec::new();
        let warnings =
            Self::scan(path, &mut rows).map_err(|problem| InputError::new(path, problem))?;
        // Someone has added a row of totals.
        if let [others @ .., last] = &rows[..]
            && others.len() > 1
            && others.iter().map(|row| u128::from(row.calls)).sum::<u128>() == last.calls.into()
            && others.iter().map(|row| row.total_ns).sum::<f64>() == last.total_ns
        {
            rows.pop();
        }
        let named = warnings
            .into_iter()
            .map(|warning| warning.about(path.display()));
        Ok((rows, named.collect()))
    }

    fn scan(path: &Path, rows: &mut Vec<Self>) -> Result<Vec<Warning>, String> {
        let mut sheet = Sheet::open(path, "TotalDurationNs")?;
        let name = sheet.required("Name")?;
        let calls = sheet.required("Calls")?;
        let total = sheet.required("TotalDurationNs")?;
        let min = sheet.required("MinNs")?;
        let max = sheet.required("MaxNs")?;
        let deviation = sheet.required("StdDev")?;
        sheet.each_row(name, |sheet| {
            // A spreadsheet writes long numbers with an exponent. Any other point sets thousands apart.
            let time = |column| match sheet.number(column) {
                Ok(time @ 0.0..1e20) if sheet.text(Some(column)).contains(['e', 'E']) => Ok(time),
                _ => sheet.integer(Some(column)).map(|time| time as f64),
            };
            let max_ns = time(max)?;
            let min_ns = time(min)?;
            rows.push(Self {
                name: sheet.text(Some(name)).into_owned(),
                calls: sheet.integer(Some(calls))?,
                total_ns: time(total)?,
                min_ns,
                max_ns,
                // rocprofv3's sum of squares overflows after 4.3 s, and no deviation exceeds the range.
                deviation_ns: sheet.number(deviation)?.min(max_ns - min_ns).max(0.0),
            });
            Ok(ControlFlow::Continue(()))
        })
    }
}
