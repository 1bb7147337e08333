//! From a finished dispatch to its files.

use crate::injector::PendingDispatch;
use crate::lock;
use crate::placement::{self, Placement, Target};
use crate::schedule::{Choice, KeptTrace, Quality, ShapeId, SharedSchedule};
use crate::times::{TimeWriter, repaired};
use std::sync::Arc;
use wavetap_capture::launch::{Disturbance, Launch};
use wavetap_capture::names::FileKind;
use wavetap_capture::rocprof_csv::Dispatch;
use wavetap_core::Family;
use wavetap_core::aql::AqlPacket;
use wavetap_host::agent::Agent;
use wavetap_host::collect::{CollectError, CounterPackets, EngineData, TracePackets};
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
    /// The time at which it was seen to have ended.
    pub now_ns: u64,
    /// The work that may be in its values.
    pub disturbances: Vec<Disturbance>,
    /// The watchdog let other dispatches in, which may have restarted the counters and overwritten the trace.
    pub gates_were_open: bool,
}

/// Reads one GPU's buffers, and hands what they hold to the recorder.
pub struct ResultWriter {
    recorder: &'static Recorder,
    agent: Agent,
    family: Arc<dyn Family>,
    counters: Vec<CounterSet>,
    trace: Option<TracePackets>,
    /// The unit that is traced unless the schedule knows a better one.
    default_target: Option<Target>,
    schedule: Option<SharedSchedule>,
    times: TimeWriter,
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
        agent: &Agent,
        family: Arc<dyn Family>,
        counters: Vec<CounterSet>,
        trace: Option<TracePackets>,
        schedule: Option<SharedSchedule>,
    ) -> Self {
        let settings = trace.as_ref().map(|packets| packets.trace().settings());
        Self {
            recorder,
            agent: agent.clone(),
            family,
            counters,
            default_target: settings.map(|settings| Target {
                cu: settings.target_cu,
                simd_select: settings.simd_select,
            }),
            trace,
            times: TimeWriter::new(recorder, agent.clone(), schedule.clone()),
            schedule,
        }
    }

    pub fn has_counters(&self) -> bool {
        !self.counters.is_empty()
    }

    /// A writer of the times of kernels that are not measured.
    pub fn time_writer(&self) -> TimeWriter {
        self.times.sibling()
    }

    /// The packet that stops the trace, if there is one.
    pub fn trace_stop(&self) -> Option<AqlPacket> {
        self.trace.as_ref().map(TracePackets::stop)
    }

    /// Points the trace at the best unit for the dispatch that is about to be let in.
    ///
    /// This cannot be done at the launch: the trace that showed a better unit often had not run by then.
    pub fn aim(&mut self, choice: Choice) {
        if let (true, Some(shape), Some(schedule)) =
            (choice.is_traced, choice.shape, &self.schedule)
            && let Some(target) = lock(schedule).target(shape).or(self.default_target)
            && let Some(trace) = &mut self.trace
            && let Err(cause) = trace.retarget(target.cu, target.simd_select)
        {
            tracing::warn!(%cause, ?target, "the trace keeps its unit");
        }
    }

    /// Saves what was measured. A count that is not to be trusted is saved as undefined, and such a trace not at all.
    pub fn save(&mut self, mut pending: PendingDispatch, conditions: Conditions) {
        let is_spoilt = conditions.gates_were_open;
        self.save_time(&mut pending, &conditions);
        let PendingDispatch {
            timed,
            mut launch,
            choice,
            span,
            ..
        } = pending;
        let dispatch = &timed.row.dispatch;
        launch.disturbed = conditions.disturbances;
        if is_spoilt {
            if !launch.disturbed.contains(&Disturbance::OtherStream) {
                launch.disturbed.insert(0, Disturbance::OtherStream);
            }
            let dispatch = title(dispatch);
            self.recorder.notice(Trouble::GatesWereOpen { dispatch });
        }
        if launch.disturbed.contains(&Disturbance::OtherProcess) {
            self.recorder.notice(Trouble::SharedGpu(self.agent.gfx));
        }
        let counters = choice
            .counters
            .filter(|&set| !self.is_repeated(set, choice, &launch));
        launch.counted = counters.is_some();
        launch.traced = choice.is_traced && !is_spoilt;
        tracing::debug!(launch.dispatch_id, launch.counted, launch.traced, ?launch.disturbed, "saving");

        // The marks come first, so that a kill never leaves a disturbed value without its own.
        self.recorder.save_launch(&self.agent, &launch);
        if let Some(span) = span {
            for later in &mut lock(&span).later {
                later.traced = launch.traced;
                later.disturbed.clone_from(&launch.disturbed);
                self.recorder.save_launch(&self.agent, later);
            }
        }
        if let Some(set) = counters
            && let Err(why) = self.save_counters(set, dispatch, is_spoilt)
        {
            self.recorder
                .notice(Trouble::ResultsUnreadable(why.to_string()));
        }
        let saved = match choice.shape {
            Some(shape) if choice.is_traced => {
                self.offer_trace(shape, choice.is_warm, dispatch, &launch)
            }
            _ if launch.traced => self
                .fetch_trace()
                .map(|engines| drop(self.save_trace(dispatch, &engines))),
            _ => Ok(()),
        };
        if let Err(why) = saved {
            self.recorder.notice(match why {
                CollectError::Device(DeviceError::Timeout(limit)) => Trouble::CopyStuck(limit),
                why => Trouble::ResultsUnreadable(why.to_string()),
            });
        }
    }

    fn save_time(&mut self, pending: &mut PendingDispatch, conditions: &Conditions) {
        // The kernels of a span have the timer's signals, as free ones do.
        if pending.span.is_some() {
            return;
        }
        let Some(time) = conditions.time else {
            self.recorder.notice(Trouble::NoTimestamps);
            return;
        };
        let time = repaired(time, pending.timed.submitted_ns, conditions.now_ns);
        pending.timed.row.dispatch.start_ns = time.start_ns;
        pending.timed.row.dispatch.end_ns = time.end_ns;
        pending.launch.start_ns = Some(time.start_ns);
        pending.launch.end_ns = Some(time.end_ns);
        if self.recorder.times_kernels() {
            self.times
                .add(&mut pending.timed, Some(time), conditions.now_ns);
            self.times.flush();
        }
    }

    /// Whether the counts are dropped, because another stream is in them and a later launch will be counted instead.
    ///
    /// A first launch's counts stay, since there may be no later one.
    fn is_repeated(&self, set: usize, choice: Choice, launch: &Launch) -> bool {
        let (Some(shape), Some(schedule)) = (choice.shape, &self.schedule) else {
            return false;
        };
        choice.is_warm
            && launch.disturbed.contains(&Disturbance::OtherStream)
            && lock(schedule).repeat_pass(shape, set)
    }

    fn save_counters(
        &mut self,
        set: usize,
        dispatch: &Dispatch,
        is_spoilt: bool,
    ) -> Result<(), CollectError> {
        let set = &mut self.counters[set];
        let is_clocked = is_spoilt || set.read()?;
        if !is_clocked {
            if let Some(schedule) = &self.schedule {
                lock(schedule).stop_counting();
                self.recorder.notice(Trouble::GatedAutomaticCounters);
                return Ok(());
            }
            self.recorder.notice(Trouble::GatedCounters);
        }
        self.recorder
            .save_counters(&self.agent, dispatch, set.rows(is_clocked && !is_spoilt));
        Ok(())
    }

    fn fetch_trace(&self) -> Result<Vec<EngineData>, CollectError> {
        self.trace
            .as_ref()
            .map_or(Ok(Vec::new()), TracePackets::fetch)
    }

    fn save_trace(&self, dispatch: &Dispatch, engines: &[EngineData]) -> Vec<FileKind> {
        let mut files = Vec::new();
        for engine in engines {
            files.extend(
                self.recorder
                    .save_trace(&self.agent, dispatch.dispatch_id, engine),
            );
            if let Some(warning) = engine.warning() {
                let warning = Warning::from(warning).about(title(dispatch));
                self.recorder
                    .notice(Notice::new(Severity::Warning, warning));
            }
        }
        files
    }

    /// Saves a scheduled trace if it is worth a place, and removes those that it displaces.
    fn offer_trace(
        &self,
        shape: ShapeId,
        is_warm: bool,
        dispatch: &Dispatch,
        launch: &Launch,
    ) -> Result<(), CollectError> {
        let Some(schedule) = &self.schedule else {
            return Ok(());
        };
        let mut quality = Quality {
            is_on_target: true,
            is_alone: !launch.disturbed.contains(&Disturbance::OtherStream),
            is_warm,
        };
        if !launch.traced || !lock(schedule).would_keep(shape, quality) {
            lock(schedule).end_trace(shape, is_warm, 0, None);
            return Ok(());
        }
        let engines = self.fetch_trace()?;
        let bytes = engines.iter().map(|engine| engine.bytes.len() as u64).sum();
        let mut better = None;
        if let Some(engine) = engines.first()
            && let Placement::Missed(target) = placement::judge(&*self.family, &engine.bytes)
        {
            quality.is_on_target = false;
            better = target;
        }
        lock(schedule).end_trace(shape, is_warm, bytes, better);
        if !lock(schedule).would_keep(shape, quality) {
            return Ok(());
        }

        let code = launch.code_object_id;
        if let Some(id) = code {
            self.recorder.keep_code(&self.agent, id);
        }
        let files = self.save_trace(dispatch, &engines);
        let dropped = lock(schedule).keep(KeptTrace {
            shape,
            quality,
            files,
            code,
            bytes,
        });
        for trace in dropped {
            for file in trace.files {
                self.recorder.remove_trace(&self.agent, file);
            }
            if let Some(id) = trace.code {
                self.recorder.release_code(&self.agent, id);
            }
        }
        Ok(())
    }
}
