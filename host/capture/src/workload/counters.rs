//! A workload's files of counters, wide and long.

use crate::rocprof_csv::{Dispatch, Sheet, Texts};
use crate::run::{Counter, Repeat, Row, Table, TakeRow};
use csv::ByteRecord;
use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use wavetap_host::diagnostic::Warning;

// The columns that describe a dispatch. The later names are those of rocprof 1 and Omniperf 1.
const ID: &[&str] = &["Dispatch_ID", "Index"];
const NAME: &[&str] = &["Kernel_Name", "KernelName"];
const KERNEL: &[&str] = &["Kernel_ID"];
const GPU: &[&str] = &["GPU_ID", "gpu-id"];
const GRID: &[&str] = &["Grid_Size", "grd"];
const WORKGROUP: &[&str] = &["Workgroup_Size", "wgr"];
const LDS: &[&str] = &["LDS_Per_Workgroup", "lds"];
const SCRATCH: &[&str] = &["Scratch_Per_Workitem", "scr"];
const VGPRS: &[&str] = &["Arch_VGPR", "vgpr"];
const ACCUM_VGPRS: &[&str] = &["Accum_VGPR"];
const SGPRS: &[&str] = &["SGPR"];
const START: &[&str] = &["Start_Timestamp", "BeginNs"];
const END: &[&str] = &["End_Timestamp", "EndNs"];
const UNUSED: &[&str] = &[
    "",
    "Unnamed: 0",
    "Node",
    "GUID",
    "PID",
    "TID",
    "Queue_ID",
    "queue-id",
    "queue-index",
    "Correlation_ID",
    "Wave_Size",
    "XCC_Index",
    "fbar",
    "sig",
    "obj",
    "DispatchNs",
    "CompleteNs",
    "DurationNs",
];
const DESCRIPTIONS: [&[&str]; 14] = [
    ID,
    NAME,
    KERNEL,
    GPU,
    GRID,
    WORKGROUP,
    LDS,
    SCRATCH,
    VGPRS,
    ACCUM_VGPRS,
    SGPRS,
    START,
    END,
    UNUSED,
];

/// The counter that sums, in every cycle, the one before it in the pass.
const ACCUMULATOR: &str = "SQ_ACCUM_PREV_HIRES";

/// Far more than any block has, and few enough to keep a damaged name from filling memory.
const MAX_INSTANCES: usize = 1024;

/// Gives `take` the rows of a file. `level` is the counter that the file's pass accumulates.
pub(crate) fn scan(
    path: &Path,
    level: Option<&str>,
    take: TakeRow<'_>,
) -> Result<Vec<Warning>, String> {
    let mut sheet = Sheet::open(path, ID[0])?;
    let mut columns = Columns::of(&sheet)?;
    if level.is_some() {
        // rocprof 1 times a level's pass together with its own work around the kernel.
        columns.times = [None, None];
    }
    match (sheet.column("Counter_Name"), sheet.column("Counter_Value")) {
        (Some(name), Some(value)) => scan_long(&mut sheet, columns, [name, value], level, take),
        _ => scan_wide(&mut sheet, columns, level, take),
    }
}

/// The places of the columns that describe a dispatch.
struct Columns {
    id: usize,
    name: usize,
    kernel: Option<usize>,
    gpu: Option<usize>,
    grid: Option<usize>,
    workgroup: Option<usize>,
    lds: Option<usize>,
    scratch: Option<usize>,
    vgprs: Option<usize>,
    accum_vgprs: Option<usize>,
    sgprs: Option<usize>,
    times: [Option<usize>; 2],
    texts: Texts,
}

impl Columns {
    fn of(sheet: &Sheet) -> Result<Self, String> {
        let required = |names: &[&str]| {
            let problem = || {
                format!(
                    "its header has no column {}, so it is not rocprof-compute's",
                    names[0]
                )
            };
            sheet.any_column(names).ok_or_else(problem)
        };
        Ok(Self {
            id: required(ID)?,
            name: required(NAME)?,
            kernel: sheet.any_column(KERNEL),
            gpu: sheet.any_column(GPU),
            grid: sheet.any_column(GRID),
            workgroup: sheet.any_column(WORKGROUP),
            lds: sheet.any_column(LDS),
            scratch: sheet.any_column(SCRATCH),
            vgprs: sheet.any_column(VGPRS),
            accum_vgprs: sheet.any_column(ACCUM_VGPRS),
            sgprs: sheet.any_column(SGPRS),
            times: [sheet.any_column(START), sheet.any_column(END)],
            texts: Texts::default(),
        })
    }

    fn row(&mut self, sheet: &Sheet) -> Result<Row, String> {
        let time_ns = sheet.times(self.times)?;
        let name = sheet.text(Some(self.name));
        let name = name
            .trim_end_matches(" [clone .kd]")
            .trim_end_matches(" (.kd)");
        Ok(Row::new(Dispatch {
            dispatch_id: sheet.integer(Some(self.id))?,
            agent: self.texts.get(&sheet.text(self.gpu)),
            grid_size: sheet.integer(self.grid)?,
            kernel_id: sheet.integer(self.kernel)?,
            kernel_name: self.texts.get(name),
            workgroup_size: sheet.integer(self.workgroup)?,
            lds_bytes: sheet.integer(self.lds)?,
            scratch_bytes: sheet.integer(self.scratch)?,
            vgprs: sheet.integer(self.vgprs)?,
            accum_vgprs: sheet.integer(self.accum_vgprs)?,
            sgprs: sheet.integer(self.sgprs)?,
            start_ns: time_ns.start,
            end_ns: time_ns.end,
            ..Dispatch::default()
        }))
    }
}

/// The counter and the instance that a name such as `TCC_HIT[31]` stands for.
fn counter_of(name: &str, level: Option<&str>) -> (Arc<str>, Option<usize>) {
    if let Some(level) = level
        && name.eq_ignore_ascii_case(ACCUMULATOR)
    {
        // The long layout has this name for it.
        return (format!("{level}_ACCUM").into(), None);
    }
    let parts = name
        .strip_suffix(']')
        .and_then(|rest| rest.rsplit_once('['));
    match parts.map(|(counter, index)| (counter, index.parse())) {
        Some((counter, Ok(index @ ..MAX_INSTANCES))) => (in_usual_case(counter), Some(index)),
        _ => (in_usual_case(name), None),
    }
}

/// A name such as `TCC_HIT_sum`, from a header that was put all in one letter case.
fn in_usual_case(name: &str) -> Arc<str> {
    let upper_case = name.to_ascii_uppercase();
    if name != upper_case && name != name.to_ascii_lowercase() {
        return name.into();
    }
    match upper_case.rsplit_once('_') {
        Some((counter, "SUM")) => format!("{counter}_sum").into(),
        Some((counter, "AVR")) => format!("{counter}_avr").into(),
        _ => upper_case.into(),
    }
}

/// The columns of a wide file that hold one counter, each with its instance.
struct CounterColumns {
    name: Arc<str>,
    columns: Vec<(usize, Option<usize>)>,
}

fn counter_columns(sheet: &Sheet, level: Option<&str>) -> Vec<CounterColumns> {
    let headings: Vec<_> = sheet.headings().collect();
    let all: HashSet<&str> = headings.iter().map(AsRef::as_ref).collect();
    let describes = |heading: &str| {
        let mut known = DESCRIPTIONS.into_iter().flatten();
        known.any(|name| name.eq_ignore_ascii_case(heading))
    };
    // In joining passes, pandas gives a column that is there already the number of its pass.
    let repeats = |heading: &str| {
        heading.rsplit_once('_').is_some_and(|(first, pass)| {
            pass.parse::<u32>().is_ok() && (all.contains(first) || describes(first))
        })
    };
    let mut counters = Vec::new();
    let mut positions = HashMap::new();
    for (column, heading) in headings.iter().enumerate() {
        if describes(heading) || repeats(heading) {
            continue;
        }
        let (name, instance) = counter_of(heading, level);
        let position = *positions.entry(name.clone()).or_insert(counters.len());
        if position == counters.len() {
            let columns = Vec::new();
            counters.push(CounterColumns { name, columns });
        }
        counters[position].columns.push((column, instance));
    }
    counters
}

fn scan_wide(
    sheet: &mut Sheet,
    mut columns: Columns,
    level: Option<&str>,
    take: TakeRow<'_>,
) -> Result<Vec<Warning>, String> {
    let counters = counter_columns(sheet, level);
    sheet.each_row(columns.name, |sheet| {
        let mut row = columns.row(sheet)?;
        for CounterColumns { name, columns } in &counters {
            // A hardware counter's name has an underscore, so this is a column of someone's notes.
            if !name.contains('_') && !sheet.number(columns[0].0).is_ok_and(f64::is_finite) {
                continue;
            }
            let mut counter = Counter::new(name.clone(), f64::NAN);
            for &(column, instance) in columns {
                match instance {
                    Some(index) => counter.set_instance(index, sheet.number(column)?),
                    None => counter.whole = sheet.number(column)?,
                }
            }
            row.counters.push(counter);
        }
        Ok(take(Table::Counters, row))
    })
}

/// Adjacent rows of one dispatch are handed on as one.
fn scan_long(
    sheet: &mut Sheet,
    mut columns: Columns,
    [name_column, value_column]: [usize; 2],
    level: Option<&str>,
    take: TakeRow<'_>,
) -> Result<Vec<Warning>, String> {
    let mut counters = HashMap::new();
    let mut open: Option<(Row, ByteRecord)> = None;
    let warnings = sheet.each_row(columns.name, |sheet| {
        let value = sheet.number(value_column)?;
        let (name, instance) = counters
            .entry(columns.texts.get(&sheet.text(Some(name_column))))
            .or_insert_with_key(|name| counter_of(name, level))
            .clone();
        let continues =
            |(_, cells): &(Row, ByteRecord)| sheet.repeats(cells, [name_column, value_column]);
        if !open.as_ref().is_some_and(continues) {
            let next = (columns.row(sheet)?, sheet.cells().clone());
            if let Some((finished, _)) = open.replace(next)
                && take(Table::Counters, finished).is_break()
            {
                open = None;
                return Ok(ControlFlow::Break(()));
            }
        }
        let (row, _) = open.as_mut().expect("a row was opened above");
        let mut counter = Counter::new(name, value);
        if let Some(index) = instance {
            counter.set_instance(index, value);
        }
        row.add(counter, Repeat::SameCount);
        Ok(ControlFlow::Continue(()))
    })?;
    if let Some((last, _)) = open {
        let _ = take(Table::Counters, last);
    }
    Ok(warnings)
}
