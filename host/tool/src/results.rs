//! From a finished dispatch to its files.

use crate::injector::PendingDispatch;
use std::sync::Arc;
use wavetap_capture::launch::Disturbance;
use wavetap_capture::rocprof_csv::Dispatch;
use wavetap_host::agent::Agent;
use wavetap_host::collect::{CollectError, CounterPackets, TracePackets};
use wavetap_host::counters::{Evaluator, Pass};
use wavetap_host::device::{DeviceError, KernelTime};
use wavetap_record::inside::{CANARY, Recorder, Severity};

/// One pass of counters, with the means to turn its output into named values.
pub struct CounterSet {
    packets: CounterPackets,
    evaluator: Evaluator,
    names: Vec<String>,
    canary: Option<usize>,
    hides_canary: bool,
    output: Vec<u8>,
    values: Vec<Option<f64>>,
}

impl CounterSet {
    pub fn new(packets: CounterPackets, pass: &Pass, hides_canary: bool) -> Self {
        let names: Vec<_> = pass.reports().map(String::from).collect();
        let canary = names.iter().position(|name| name == CANARY);
        Self {
            packets,
            evaluator: pass.evaluator(),
            names,
            canary,
            hides_canary,
            output: Vec::new(),
            values: Vec::new(),
        }
    }

    /// Returns whether the counters' clocks ran.
    fn read(&mut self) -> Result<bool, CollectError> {
        self.packets.fetch(&mut self.output)?;
        self.values.clear();
        self.values
            .extend(self.evaluator.totals(&self.output).map(|(_, value)| value));
        Ok(self
            .canary
            .is_none_or(|canary| self.values[canary] != Some(0.0)))
    }

    fn rows(&self, valid: bool) -> impl Iterator<Item = (&str, Option<f64>)> {
        let is_shown = |&at: &usize| !self.hides_canary || Some(at) != self.canary;
        (0..self.names.len()).filter(is_shown).map(move |at| {
            let value = if valid { self.values[at] } else { None };
            (self.names[at].as_str(), value)
        })
    }
}

/// How a measured dispatch ran.
#[derive(Default)]
pub struct Conditions {
    /// The kernel's start and end, if the GPU stamped them.
    pub time: Option<KernelTime>,
    /// The work that may be in its values.
    pub disturbances: Vec<Disturbance>,
    /// The watchdog let other dispatches in, which may have restarted the counters and overwritten the trace.
    pub gates_were_open: bool,
}

/// Reads one GPU's buffers, and hands what they hold to the recorder.
pub struct ResultWriter {
    recorder: &'static Recorder,
    agent: Agent,
    counters: Vec<CounterSet>,
    trace: Option<Arc<TracePackets>>,
}

/// How a message names a dispatch. Template arguments can run to kilobytes.
pub fn title(dispatch: &Dispatch) -> String {
    const LONGEST: usize = 100;
    let name = &dispatch.kernel_name;
    let (shown, cut) = name
        .char_indices()
        .nth(LONGEST)
        .map_or((&**name, ""), |(end, _)| (&name[..end], "..."));
    format!("dispatch {} ({shown}{cut})", dispatch.dispatch_id)
}

impl ResultWriter {
    pub fn new(
        recorder: &'static Recorder,
        agent: Agent,
        counters: Vec<CounterSet>,
        trace: Option<Arc<TracePackets>>,
    ) -> Self {
        Self {
            recorder,
            agent,
            counters,
            trace,
        }
    }

    pub fn has_counters(&self) -> bool {
        !self.counters.is_empty()
    }

    /// Saves what was measured. A count that is not to be trusted is saved as undefined, and such a trace not at all.
    pub fn save(&mut self, pending: PendingDispatch, conditions: Conditions) {
        let PendingDispatch {
            mut dispatch,
            mut launch,
            counters,
            trace,
            ..
        } = pending;
        let is_spoilt = conditions.gates_were_open;
        if let Some(time) = conditions.time {
            dispatch.start_ns = time.start_ns;
            dispatch.end_ns = time.end_ns;
            launch.start_ns = Some(time.start_ns);
            launch.end_ns = Some(time.end_ns);
        } else {
            self.recorder.notice(
                Severity::Warning,
                "the GPU did not time some dispatches, whose timestamps are 0",
            );
        }
        launch.counted = counters.is_some();
        launch.traced = trace.is_some() && !is_spoilt;
        launch.disturbed = conditions.disturbances;
        if is_spoilt {
            if !launch.disturbed.contains(&Disturbance::OtherStream) {
                launch.disturbed.insert(0, Disturbance::OtherStream);
            }
            let why = "ran while the gates were open, so it has `nan` for counters and no trace";
            self.recorder
                .notice(Severity::Warning, format!("{} {why}", title(&dispatch)));
        }
        if launch.disturbed.contains(&Disturbance::OtherProcess) {
            let text = format!(
                "another process uses the same {}: kernels take turns only within a process, so the results are \
                 marked as disturbed; give each process a GPU of its own",
                self.agent.gfx
            );
            self.recorder.notice(Severity::Warning, text);
        }
        tracing::debug!(launch.dispatch_id, launch.counted, launch.traced, ?launch.disturbed, "saving");

        // The marks come first, so that a kill never leaves a disturbed value without its own.
        self.recorder.save_launch(&self.agent, &launch);
        if let Some(set) = counters
            && let Err(why) = self.save_counters(set, &dispatch, is_spoilt)
        {
            self.recorder.notice(
                Severity::Unavailable,
                format!("cannot read a dispatch's counters: {why}"),
            );
        }
        if launch.traced
            && let Err(why) = self.save_trace(&dispatch)
        {
            let text = match why {
                CollectError::Device(DeviceError::Timeout(limit)) => format!(
                    "the GPU did not copy out a trace within {limit:?}, so that trace and the later ones are missing"
                ),
                why => format!("cannot read a dispatch's trace: {why}"),
            };
            self.recorder.notice(Severity::Unavailable, text);
        }
    }

    fn save_counters(
        &mut self,
        set: usize,
        dispatch: &Dispatch,
        is_spoilt: bool,
    ) -> Result<(), CollectError> {
        let set = &mut self.counters[set];
        let clocked = is_spoilt || set.read()?;
        if !clocked {
            let remedy = "set the performance level to `profile_standard`; `wavetap doctor` gives the command";
            let what = format!(
                "{CANARY} read zero, so the counters' clocks were gated and such dispatches have `nan`"
            );
            self.recorder
                .notice(Severity::Unavailable, format!("{what}; {remedy}"));
        }
        self.recorder
            .save_counters(&self.agent, dispatch, set.rows(clocked && !is_spoilt));
        Ok(())
    }

    fn save_trace(&self, dispatch: &Dispatch) -> Result<(), CollectError> {
        let Some(trace) = &self.trace else {
            return Ok(());
        };
        for engine in trace.fetch()? {
            self.recorder.save_trace(&self.agent, dispatch, &engine);
            if let Some(warning) = engine.warning() {
                let flags = if engine.status.full {
                    " (--att-buffer-size, --att-shader-engine-mask)"
                } else {
                    ""
                };
                self.recorder.notice(
                    Severity::Warning,
                    format!("{}: {warning}{flags}", title(dispatch)),
                );
            }
        }
        Ok(())
    }
}
