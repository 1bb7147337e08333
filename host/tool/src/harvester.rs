//! From a finished dispatch to its files.

use crate::injector::Ticket;
use crate::serialiser::Done;
use std::sync::Arc;
use wavetap_host::agent::Agent;
use wavetap_host::collect::{CollectError, CounterPackets, TracePackets};
use wavetap_host::counters::{Evaluator, Pass};
use wavetap_host::device::{DeviceError, KernelTime};
use wavetap_host::rocprof_csv::Dispatch;
use wavetap_record::inside::{CANARY, Recorder, Severity};

pub struct CounterSet {
    pub packets: CounterPackets,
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
        let shown =
            (0..self.names.len()).filter(|&at| !self.hides_canary || Some(at) != self.canary);
        shown.map(move |at| {
            (
                self.names[at].as_str(),
                valid.then(|| self.values[at]).flatten(),
            )
        })
    }
}

pub struct Harvester {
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

impl Harvester {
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

    /// Saves what was measured. A count that is not to be trusted is saved as undefined, and such a trace not at all.
    pub fn save(
        &mut self,
        Done {
            dispatch: mut ticket,
            disturbed,
        }: Done<Ticket>,
        time: KernelTime,
    ) {
        (ticket.dispatch.start_ns, ticket.dispatch.end_ns) = (time.start_ns, time.end_ns);
        let dispatch = &ticket.dispatch;
        if disturbed {
            let why = "ran while the gates were open, so it has `nan` for counters and no trace";
            self.recorder
                .notice(Severity::Warning, format!("{} {why}", title(dispatch)));
        }
        let counted = ticket
            .counters
            .map_or(Ok(()), |set| self.save_counters(set, dispatch, disturbed));
        let traced = if ticket.trace.is_some() && !disturbed {
            self.save_trace(dispatch)
        } else {
            Ok(())
        };
        match counted.and(traced) {
            Ok(()) => {}
            Err(CollectError::Device(DeviceError::Timeout(limit))) => {
                let what = format!(
                    "the GPU hangs: it did not copy out the trace of {} in {limit:?}",
                    title(dispatch)
                );
                self.recorder.notice(Severity::Hung, what);
            }
            Err(why) => self.recorder.notice(
                Severity::Unavailable,
                format!("cannot read a dispatch's results: {why}"),
            ),
        }
    }

    fn save_counters(
        &mut self,
        set: usize,
        dispatch: &Dispatch,
        disturbed: bool,
    ) -> Result<(), CollectError> {
        let set = &mut self.counters[set];
        let clocked = disturbed || set.read()?;
        if !clocked {
            let remedy = "set the performance level to `profile_standard`; `wavetap doctor` gives the command";
            let what = format!(
                "{CANARY} read zero, so the counters' clocks were gated and such dispatches have `nan`"
            );
            self.recorder
                .notice(Severity::Unavailable, format!("{what}; {remedy}"));
        }
        self.recorder
            .save_counters(&self.agent, dispatch, set.rows(clocked && !disturbed));
        Ok(())
    }

    fn save_trace(&self, dispatch: &Dispatch) -> Result<(), CollectError> {
        for engine in self
            .trace
            .as_ref()
            .map_or(Ok(Vec::new()), |trace| trace.fetch())?
        {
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
