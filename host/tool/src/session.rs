//! What lasts from the runtime's start to its end.
#![allow(unsafe_code)]

use crate::code::Code;
use crate::injector;
use crate::lock;
use crate::station::{Station, Tap};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use wavetap_core::GpuAddress;
use wavetap_host::device::{DeviceError, LoadedCode};
use wavetap_hsa::{Gpu, Inspector, Runtime, sys};
use wavetap_record::inside::{Recorder, Severity};

pub(crate) struct Session {
    pub(crate) recorder: &'static Recorder,
    runtime: Runtime,
    inspector: Inspector,
    seats: Vec<Seat>,
    /// By the address of the queue.
    taps: Mutex<HashMap<usize, Arc<Tap>>>,
    finished: AtomicBool,
    ended: AtomicBool,
}

/// A GPU. It gets a station, with its buffers, when the program first makes a queue on it.
struct Seat {
    gpu: Gpu,
    code: Arc<Mutex<Code>>,
    station: OnceLock<Option<Arc<Station>>>,
}

impl Session {
    pub(crate) fn new(runtime: Runtime, recorder: &'static Recorder) -> Result<Self, DeviceError> {
        let seat = |gpu| Seat {
            gpu,
            code: Arc::default(),
            station: OnceLock::new(),
        };
        let seats = runtime
            .gpus(recorder.system())?
            .into_iter()
            .map(seat)
            .collect();
        let (taps, finished, ended) = <_>::default();
        Ok(Self {
            recorder,
            inspector: Inspector::new(&runtime)?,
            runtime,
            seats,
            taps,
            finished,
            ended,
        })
    }

    fn seat(&self, agent: sys::Agent) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.gpu.handle() == agent)
    }

    /// The station that a new queue on `agent` should pass through, if any.
    pub(crate) fn station(&self, agent: sys::Agent, cooperative: bool) -> Option<Arc<Station>> {
        let seat = self
            .seat(agent)
            .filter(|_| !self.finished.load(Ordering::Acquire))?;
        // The runtime has one cooperative queue for each GPU, and crashes when two wrappers of it are destroyed.
        if cooperative {
            let text = "the program uses cooperative launches, whose kernels are neither profiled nor serialised";
            self.recorder.notice(Severity::Warning, text);
            return None;
        }
        seat.station
            .get_or_init(|| self.start_station(seat))
            .clone()
    }

    fn start_station(&self, Seat { gpu, code, .. }: &Seat) -> Option<Arc<Station>> {
        let setup = self.recorder.setup(gpu.agent())?;
        let prepared = injector::prepare(self.recorder, gpu.agent(), &setup, Arc::new(gpu.clone()));
        let started = prepared.and_then(|parts| {
            Station::start(self.recorder, &self.runtime, gpu, code.clone(), parts)
        });
        let explain = |why| {
            self.recorder.notice(
                Severity::Unavailable,
                format!("a {} is not profiled: {why}", gpu.agent().gfx),
            )
        };
        started.map_err(explain).ok()
    }

    pub(crate) fn attach(
        &self,
        station: &Arc<Station>,
        queue: usize,
        ring: Range<usize>,
    ) -> Option<Arc<Tap>> {
        let explain = |why| {
            self.recorder.notice(
                Severity::Unavailable,
                format!("a queue is not profiled: {why}"),
            )
        };
        let tap = station.attach(ring).map_err(explain).ok()?;
        lock(&self.taps).insert(queue, tap.clone());
        Some(tap)
    }

    /// Gives up the tap of a queue that is about to be destroyed, once its dispatches are saved.
    pub(crate) fn drain(&self, queue: usize) -> Option<Arc<Tap>> {
        let tap = lock(&self.taps).remove(&queue)?;
        tap.drain();
        Some(tap)
    }

    /// # Safety
    /// `executable` has just been frozen, and the program's call to freeze it has not returned.
    pub(crate) unsafe fn note_code(&self, executable: sys::Executable) {
        // SAFETY: the caller's promise. Until that call returns, the program keeps the memory that it loaded from.
        let parts = unsafe {
            self.inspector
                .code_objects(executable)
                .and_then(|it| Ok((it, self.inspector.kernels(executable)?)))
        };
        let explain = |why| {
            self.recorder.notice(
                Severity::Warning,
                format!("some kernels will have no name: {why}"),
            )
        };
        let Ok((objects, kernels)) = parts.map_err(explain) else {
            return;
        };
        for (seat, object) in objects
            .iter()
            .filter_map(|object| Some((self.seat(object.agent)?, object)))
        {
            let id = self.recorder.code_objects.next();
            self.recorder
                .save_code_object(seat.gpu.agent(), id, object.elf);
            let loaded = LoadedCode::new(
                id,
                GpuAddress(object.load_delta),
                object.load_bytes,
                Vec::new(),
            );
            lock(&seat.code).add_object(executable, loaded);
        }
        for (seat, kernel) in kernels
            .into_iter()
            .filter_map(|kernel| Some((self.seat(kernel.agent)?, kernel)))
        {
            let (id, descriptor) = (
                self.recorder.kernels.next(),
                kernel.descriptor.unwrap_or_default(),
            );
            lock(&seat.code).add_kernel(
                executable,
                GpuAddress(kernel.object),
                id,
                kernel.name,
                descriptor,
            );
        }
    }

    pub(crate) fn forget_code(&self, executable: sys::Executable) {
        self.seats
            .iter()
            .for_each(|seat| lock(&seat.code).remove(executable));
    }

    fn stations(&self) -> impl Iterator<Item = &Arc<Station>> {
        self.seats
            .iter()
            .filter_map(|seat| seat.station.get()?.as_ref())
    }

    /// The program is exiting. This may come before or after [`end`](Self::end).
    pub(crate) fn finish(&self) {
        self.close(false);
    }

    /// The runtime is shutting down, and must not be called afterwards.
    pub(crate) fn end(&self) {
        self.close(true);
        self.ended.store(true, Ordering::Release);
        self.runtime.retire();
    }

    fn close(&self, for_good: bool) {
        if self.ended.load(Ordering::Acquire) {
            return;
        }
        self.stations().for_each(|station| station.close(for_good));
        if !self.finished.swap(true, Ordering::AcqRel) {
            let launches: Vec<_> = self
                .seats
                .iter()
                .flat_map(|seat| Vec::from_iter(lock(&seat.code).launches()))
                .collect();
            self.recorder
                .finish(launches.iter().map(|(name, launches)| (&**name, *launches)));
        }
    }
}
