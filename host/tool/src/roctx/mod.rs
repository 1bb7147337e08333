//! ROCTx: the ranges, marks, pauses and resumes with which a program names and chooses what is profiled.
//!
//! Calls come before the runtime starts and after it has ended, so nothing here depends on it. `bindings` has the ways
//! by which they arrive.

mod bindings;

pub(crate) use bindings::find_libraries;

use crate::hooks::{recorder_for_markers, thread_id};
use crate::lock;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use wavetap_capture::rocprof_csv::MarkerRow;
use wavetap_record::inside::{Recorder, Trouble};

/// Time is grouped by this many of a thread's outermost ranges.
const MAX_PATH: usize = 16;

/// The ranges that a thread has pushed and not popped.
#[derive(Clone, Debug)]
pub struct OpenRanges {
    /// Their texts, from the outermost in.
    pub path: Arc<[Arc<str>]>,
    pub innermost: Arc<str>,
    /// Whether one of them passes the filter on ranges.
    pub is_included: bool,
}

/// The beginning of a range that will get a row in the marker trace.
struct RowStart {
    text: Arc<str>,
    thread_id: u32,
    correlation_id: u64,
    start_ns: u64,
}

struct PushedRange {
    ranges: OpenRanges,
    row: Option<RowStart>,
}

/// A range of the kind that may overlap others and end on another thread.
struct StartedRange {
    is_included: bool,
    row: Option<RowStart>,
}

thread_local! {
    static PUSHED: RefCell<Vec<PushedRange>> = const { RefCell::new(Vec::new()) };
}
static STARTED: Mutex<BTreeMap<u64, StartedRange>> = Mutex::new(BTreeMap::new());
static INCLUDED_STARTED: AtomicUsize = AtomicUsize::new(0);

/// The calling thread's pushed ranges.
pub(crate) fn open_ranges() -> Option<OpenRanges> {
    let innermost =
        |pushed: &RefCell<Vec<PushedRange>>| Some(pushed.try_borrow().ok()?.last()?.ranges.clone());
    PUSHED.try_with(innermost).ok()?
}

/// Whether a started range that passes the filter is open, on whichever thread.
pub(crate) fn is_included_range_started() -> bool {
    INCLUDED_STARTED.load(Ordering::Acquire) > 0
}

/// The time on the clock of the runtime's timestamps.
fn now_ns() -> u64 {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

impl RowStart {
    fn now(recorder: &Recorder, text: &Arc<str>) -> Option<Self> {
        recorder.times_markers().then(|| Self {
            text: text.clone(),
            thread_id: thread_id(),
            correlation_id: recorder.correlations.next(),
            start_ns: now_ns(),
        })
    }

    /// The beginning of a range or a mark, which has a row only inside the regions that are collected.
    fn if_collecting(recorder: &Recorder, text: &Arc<str>) -> Option<Self> {
        if !recorder.regions().is_collecting() {
            return None;
        }
        Self::now(recorder, text)
    }

    fn save(&self, recorder: &Recorder, is_control: bool, end_ns: u64) {
        recorder.save_marker(&MarkerRow {
            is_control,
            text: &self.text,
            process_id: recorder.pid(),
            thread_id: self.thread_id,
            correlation_id: self.correlation_id,
            start_ns: self.start_ns,
            end_ns,
        });
    }
}

fn mark(text: &str) {
    if let Some(recorder) = recorder_for_markers()
        && let Some(row) = RowStart::if_collecting(recorder, &text.into())
    {
        row.save(recorder, false, row.start_ns);
    }
}

/// Returns the thread's depth before the push.
fn push(text: &str) -> i32 {
    let recorder = recorder_for_markers();
    let text = Arc::<str>::from(text);
    let outer = open_ranges();
    let path = match &outer {
        Some(outer) if outer.path.len() == MAX_PATH => outer.path.clone(),
        Some(outer) => outer.path.iter().chain([&text]).cloned().collect(),
        None => [text.clone()].into(),
    };
    let is_included = outer.is_some_and(|outer| outer.is_included)
        || recorder.is_some_and(|recorder| recorder.selection().matches_range(&text));
    let range = PushedRange {
        row: recorder.and_then(|recorder| RowStart::if_collecting(recorder, &text)),
        ranges: OpenRanges {
            path,
            innermost: text,
            is_included,
        },
    };
    // A thread that is ending may have lost its variables already.
    let depth = PUSHED.try_with(|pushed| {
        let mut pushed = pushed.borrow_mut();
        pushed.push(range);
        pushed.len() as i32 - 1
    });
    depth.unwrap_or(0)
}

/// Returns the thread's depth after the pop, or -1 if it had no range.
fn pop() -> i32 {
    let popped = PUSHED.try_with(|pushed| {
        let mut pushed = pushed.borrow_mut();
        Some((pushed.pop()?, pushed.len() as i32))
    });
    let Ok(Some((range, depth))) = popped else {
        return -1;
    };
    if let Some(row) = range.row
        && let Some(recorder) = recorder_for_markers()
    {
        row.save(recorder, false, now_ns());
    }
    depth
}

fn start(id: u64, text: &str) {
    let Some(recorder) = recorder_for_markers() else {
        return;
    };
    let range = StartedRange {
        is_included: recorder.selection().matches_range(text),
        row: RowStart::if_collecting(recorder, &text.into()),
    };
    if range.is_included {
        INCLUDED_STARTED.fetch_add(1, Ordering::Release);
    }
    if range.is_included || range.row.is_some() {
        lock(&STARTED).insert(id, range);
    }
}

fn stop(id: u64) {
    let Some(recorder) = recorder_for_markers() else {
        return;
    };
    let Some(range) = lock(&STARTED).remove(&id) else {
        return;
    };
    if range.is_included {
        INCLUDED_STARTED.fetch_sub(1, Ordering::Release);
    }
    if let Some(row) = range.row {
        row.save(recorder, false, now_ns());
    }
}

#[derive(Clone, Copy)]
enum Control {
    Pause,
    Resume,
}

fn control(call: Control) {
    let Some(recorder) = recorder_for_markers() else {
        return;
    };
    let (function, outcome) = match call {
        Control::Pause => ("roctxProfilerPause", recorder.regions().pause()),
        Control::Resume => ("roctxProfilerResume", recorder.regions().resume()),
    };
    if let Err(unheeded) = outcome {
        recorder.notice(Trouble::from(unheeded));
    }
    if let Some(row) = RowStart::now(recorder, &function.into()) {
        row.save(recorder, true, now_ns());
    }
}
