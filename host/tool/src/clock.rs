//! The runtime's signals and clock, as the [timer](crate::timer) uses them.
#![allow(unsafe_code)]

use crate::timer::{Clock, TimingSignal};
use std::sync::Arc;
use wavetap_core::aql;
use wavetap_host::device::KernelTime;
use wavetap_hsa::{Gpu, Runtime, Signal};

pub(crate) struct RuntimeClock {
    runtime: Runtime,
    gpu: Arc<Gpu>,
}

impl RuntimeClock {
    pub(crate) fn new(runtime: &Runtime, gpu: &Gpu) -> Self {
        Self {
            runtime: runtime.clone(),
            gpu: Arc::new(gpu.clone()),
        }
    }
}

impl Clock for RuntimeClock {
    fn signal(&self) -> Option<Box<dyn TimingSignal>> {
        // Thousands can be in flight, and the driver's few events are the program's.
        let signal = Signal::without_interrupt(&self.gpu, 1).ok()?;
        let gpu = self.gpu.clone();
        Some(Box::new(RuntimeSignal { signal, gpu }))
    }

    fn now(&self) -> u64 {
        self.runtime.now()
    }
}

struct RuntimeSignal {
    signal: Signal,
    gpu: Arc<Gpu>,
}

impl TimingSignal for RuntimeSignal {
    fn handle(&self) -> aql::Signal {
        self.signal.handle()
    }

    fn arm(&self) {
        self.signal.arm();
    }

    fn has_fallen(&self) -> bool {
        self.signal.load() < 1
    }

    fn kernel_time(&self) -> Option<KernelTime> {
        // The runtime converts whatever is in the signal.
        if !self.signal.is_stamped() {
            return None;
        }
        self.signal.dispatch_time(&self.gpu).ok()
    }

    fn pass_completion_to(&self, other: aql::Signal) {
        // SAFETY: a program keeps a packet's signal alive until it has fallen.
        unsafe { self.signal.pass_completion_to(other) };
    }
}
