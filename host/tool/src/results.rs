//! From a finished dispatch to its files.

use crate::injector::PendingDispatch;
use std::sync::Arc;
use wavetap_capture::launch::Disturbance;
use wavetap_capture::rocprof_csv::Dispatch;
use wavetap_host::agent::Agent;
use wavetap_host::collect::{CollectError, CounterPackets, TracePackets};
use wavetap_host::counters::{Evaluator, Pass};
use wavetap_host::device::{DeviceError, KernelTime};
use wavetap_host::diagnostic::Warning;
use wavetap_record::inside::{CANARY, Notice, Recorder, Severity, Trouble};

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
            self.recorder.notice(Trouble::NoTimestamps);
        }
        launch.counted = counters.is_some();
        launch.traced = trace.is_some() && !is_spoilt;
        launch.disturbed = conditions.disturbances;
        if is_spoilt {
            if !launch.disturbed.contains(&Disturbance::OtherStream) {
                launch.disturbed.insert(0, Disturbance::OtherStream);
            }
            let dispatch = title(&dispatch);
            self.recorder.notice(Trouble::GatesWereOpen { dispatch });
        }
        if launch.disturbed.contains(&Disturbance::OtherProcess) {
            self.recorder.notice(Trouble::SharedGpu(self.agent.gfx));
        }
        tracing::debug!(launch.dispatch_id, launch.counted, launch.traced, ?launch.disturbed, "saving");

        // The marks come first, so that a kill never leaves a disturbed value without its own.
        self.recorder.save_launch(&self.agent, &launch);
        if let Some(set) = counters
            && let Err(why) = self.save_counters(set, &dispatch, is_spoilt)
        {
            self.recorder
                .notice(Trouble::ResultsUnreadable(why.to_string()));
        }
        if launch.traced
            && let Err(why) = self.save_trace(&dispatch)
        {
            self.recorder.notice(match why {
                CollectError::Device(DeviceError::Timeout(limit)) => Trouble::CopyStuck(limit),
                why => Trouble::ResultsUnreadable(why.to_string()),
            });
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
            self.recorder.notice(Trouble::GatedCounters);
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
                let warning = Warning::from(warning).about(title(dispatch));
                self.recorder
                    .notice(Notice::new(Severity::Warning, warning));
            }
        }
        Ok(())
    }
}
