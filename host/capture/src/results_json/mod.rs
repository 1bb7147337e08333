//! rocprofv3's `*_results.json`, plain or gzipped. It can take gigabytes, so it is streamed.
//!
//! Records refer to GPUs, kernels and counters by number. The lists that name those are read first, as a [`Legend`].

mod pc_samples;
mod records;
mod walk;

pub(crate) use pc_samples::{has_samples, scan_samples};

use crate::rocprof_csv::{AgentTable, Dispatch, Texts};
use crate::run::{Counter, MarkerRange, Repeat, Row, Table, TakeRange, TakeRow};
use records::{Counted, Sizes, Timed};
use std::collections::HashMap;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use walk::{Element, End, List, walk};
use wavetap_host::diagnostic::{Diagnostic, Warning};

const CONTINUE: Result<ControlFlow<()>, String> = Ok(ControlFlow::Continue(()));
const CUT_BEFORE_RECORDS: &str = "it is cut short before its first dispatch";

#[derive(Debug, thiserror::Error)]
#[error("it is cut short, so later dispatches are missing")]
struct CutShort;

impl Diagnostic for CutShort {
    fn code(&self) -> &'static str {
        "file_cut_short"
    }
}

/// Whether the file at `path` starts as rocprofv3's does.
pub(crate) fn is_rocprof_s(path: &Path) -> bool {
    const START_BYTES: u64 = 256;
    let mut start = Vec::new();
    let read = walk::open(path).and_then(|text| text.take(START_BYTES).read_to_end(&mut start));
    read.is_ok() && String::from_utf8_lossy(&start).contains(walk::TOP_KEY)
}

pub(crate) fn gpus(path: &Path) -> Result<AgentTable, String> {
    let mut table = AgentTable::default();
    walk(path, &[List::Agents], &mut |element| {
        if let Element::Agent(agent) = element {
            table.add_json(&agent)?;
        }
        CONTINUE
    })?;
    Ok(table)
}

/// The meaning of the numbers in a file's records.
#[derive(Default)]
struct Legend {
    /// The label that the CSV files have for each GPU.
    agents: HashMap<u64, Arc<str>>,
    counters: HashMap<u64, Arc<str>>,
    /// Each kernel's name and registers.
    kernels: HashMap<u64, Dispatch>,
}

impl Legend {
    fn read(path: &Path) -> Result<Self, String> {
        let mut legend = Self::default();
        let end = walk(
            path,
            &[List::Agents, List::Counters, List::Symbols],
            &mut |element| {
                legend.add(element);
                CONTINUE
            },
        )?;
        match end {
            End::Whole => Ok(legend),
            End::Cut => Err(CUT_BEFORE_RECORDS.to_owned()),
        }
    }

    fn add(&mut self, element: Element) {
        match element {
            Element::Agent(agent) => {
                let handle = agent.get("id").and_then(|id| id.get("handle")?.as_u64());
                let number = agent.get("logical_node_id").or(agent.get("node_id"));
                if let (Some(handle), Some(number)) = (handle, number) {
                    self.agents.insert(handle, format!("Agent {number}").into());
                }
            }
            Element::Counter(counter) => {
                drop(self.counters.insert(counter.id.handle, counter.name.into()))
            }
            Element::Symbol(symbol) => {
                let kernel = Dispatch {
                    kernel_id: symbol.kernel_id,
                    kernel_name: symbol.name().into(),
                    vgprs: symbol.arch_vgpr_count,
                    accum_vgprs: symbol.accum_vgpr_count,
                    sgprs: symbol.sgpr_count,
                    ..Dispatch::default()
                };
                self.kernels.insert(symbol.kernel_id, kernel);
            }
            _ => {}
        }
    }

    fn timed(&self, record: &Timed) -> Row {
        let info = &record.dispatch_info;
        let kernel = self
            .kernels
            .get(&info.kernel_id)
            .filter(|kernel| !kernel.kernel_name.is_empty());
        let dispatch = Dispatch {
            correlation_id: record.correlation_id.internal,
            dispatch_id: info.dispatch_id,
            agent: self
                .agents
                .get(&info.agent_id.handle)
                .cloned()
                .unwrap_or_default(),
            queue_id: info.queue_id.handle,
            thread_id: record.thread_id,
            lds_bytes: info.group_segment_size,
            scratch_bytes: info.private_segment_size,
            start_ns: record.start_timestamp,
            end_ns: record.end_timestamp,
            ..kernel
                .cloned()
                .unwrap_or_else(|| Dispatch::of_unlisted_kernel(info.kernel_id))
        };
        let sizes = |sizes: &Sizes| [sizes.x, sizes.y, sizes.z];
        Row::with_sizes(
            dispatch,
            sizes(&info.grid_size),
            sizes(&info.workgroup_size),
        )
    }

    fn counted(&self, record: &Counted) -> Result<Row, String> {
        let mut row = self.timed(&record.dispatch_data);
        row.dispatch.thread_id = record.thread_id;
        for instance in &record.records {
            let id = instance.counter_id.handle;
            let name = self
                .counters
                .get(&id)
                .ok_or_else(|| format!("its list of counters lacks number {id}"))?;
            let value = instance.value.unwrap_or(f64::NAN);
            row.add(Counter::new(name.clone(), value), Repeat::NextInstance);
        }
        Ok(row)
    }
}

/// Gives `take` the rows of `tables`.
pub(crate) fn scan(
    path: &Path,
    tables: &[Table],
    take: TakeRow<'_>,
) -> Result<Vec<Warning>, String> {
    let legend = Legend::read(path)?;
    let lists = tables.iter().map(|table| match table {
        Table::Counters => List::Counted,
        Table::Times => List::Timed,
    });
    let mut has_rows = false;
    let end = walk(path, &Vec::from_iter(lists), &mut |element| {
        has_rows = true;
        match element {
            Element::Counted(record) => Ok(take(Table::Counters, legend.counted(&record)?)),
            Element::Timed(record) => Ok(take(Table::Times, legend.timed(&record))),
            _ => CONTINUE,
        }
    })?;
    match end {
        End::Whole => Ok(Vec::new()),
        End::Cut if has_rows => Ok(vec![CutShort.into()]),
        End::Cut => Err(CUT_BEFORE_RECORDS.to_owned()),
    }
}

/// Gives `take` the ROCTx ranges and marks. Pauses and resumes have no text, and are left out.
pub(crate) fn scan_ranges(path: &Path, take: TakeRange<'_>) -> Result<(), String> {
    let mut texts = Texts::default();
    let mut names = HashMap::new();
    walk(path, &[List::MarkerTexts], &mut |element| {
        if let Element::MarkerText(text) = element {
            names.insert(text.key, texts.get(&text.value));
        }
        CONTINUE
    })?;
    if names.is_empty() {
        return Ok(());
    }
    walk(path, &[List::Markers], &mut |element| {
        if let Element::Marker(marker) = element
            && let Some(name) = names.get(&marker.correlation_id.internal)
        {
            take(MarkerRange {
                name,
                thread_id: marker.thread_id,
                correlation_id: marker.correlation_id.internal,
                time_ns: marker.start_timestamp..marker.end_timestamp,
            });
        }
        CONTINUE
    })?;
    Ok(())
}
