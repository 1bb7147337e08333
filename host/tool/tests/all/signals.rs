//! Signals in plain memory, in place of the runtime's. The benchmark uses them too.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use wavetap_core::aql::Signal;
use wavetap_host::device::KernelTime;
use wavetap_tool::timer::{Clock, TimingSignal};

pub(crate) const FIRST_HANDLE: u64 = 1000;

/// A signal of the program's, with the times that it got.
type Completion = (Signal, Option<KernelTime>);

#[derive(Default)]
struct Slot {
    has_fallen: AtomicBool,
    start_ns: AtomicU64,
    end_ns: AtomicU64,
}

#[derive(Clone, Default)]
pub(crate) struct Signals {
    slots: Arc<Mutex<Vec<Arc<Slot>>>>,
    pub(crate) completed: Arc<Mutex<Vec<Completion>>>,
}

impl Signals {
    /// Does what a GPU does at the end of a kernel.
    pub(crate) fn end_kernel(&self, signal: Signal, start_ns: u64, end_ns: u64) {
        let slot = &self.slots.lock().unwrap()[(signal.0 - FIRST_HANDLE) as usize];
        slot.start_ns.store(start_ns, Relaxed);
        slot.end_ns.store(end_ns, Relaxed);
        slot.has_fallen.store(true, Relaxed);
    }

    pub(crate) fn made(&self) -> usize {
        self.slots.lock().unwrap().len()
    }
}

impl Clock for Signals {
    fn signal(&self) -> Option<Box<dyn TimingSignal>> {
        let mut slots = self.slots.lock().unwrap();
        let signal = PlainSignal {
            handle: Signal(FIRST_HANDLE + slots.len() as u64),
            slot: Arc::default(),
            signals: self.clone(),
        };
        slots.push(signal.slot.clone());
        Some(Box::new(signal))
    }

    fn now(&self) -> u64 {
        u64::MAX
    }
}

struct PlainSignal {
    handle: Signal,
    slot: Arc<Slot>,
    signals: Signals,
}

impl TimingSignal for PlainSignal {
    fn handle(&self) -> Signal {
        self.handle
    }

    fn arm(&self) {
        self.slot.has_fallen.store(false, Relaxed);
    }

    fn has_fallen(&self) -> bool {
        self.slot.has_fallen.load(Relaxed)
    }

    fn kernel_time(&self) -> Option<KernelTime> {
        let time = KernelTime::new(
            self.slot.start_ns.load(Relaxed),
            self.slot.end_ns.load(Relaxed),
        );
        (time.end_ns != 0).then_some(time)
    }

    fn pass_completion_to(&self, other: Signal) {
        self.signals
            .completed
            .lock()
            .unwrap()
            .push((other, self.kernel_time()));
    }
}
