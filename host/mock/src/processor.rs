//! The packet processor: one thread that takes turns on every queue of the process, and hands packets to the simulator.
//!
//! A kernel holds up its own queue for a while and no other. So kernels of different queues overlap, and their counts
//! mix, unless something serialises them.

use crate::driver::Driver;
use crate::queue::{Queue, Ring};
use crate::sampling::Sampling;
use crate::settings::{CONFIG, TIMESTAMP_HZ};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, Once};
use std::time::{Duration, Instant};
use wavetap_host::Families;
use wavetap_sim::{Engine, Model, Trouble};

const DOORBELLS: u32 = 1024;
/// Nothing tells the thread of a doorbell, so it looks less often the longer it has been idle.
const SHORTEST_NAP: Duration = Duration::from_micros(1);
const LONGEST_NAP: Duration = Duration::from_millis(2);

pub(crate) fn nanoseconds() -> u64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call only fills `now`.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

pub(crate) fn ticks(nanoseconds: u64) -> u64 {
    nanoseconds / (1_000_000_000 / TIMESTAMP_HZ)
}

/// The state that the queues share.
pub(crate) struct Machine {
    /// One for each GPU, as in the next.
    pub(crate) engines: Vec<Engine>,
    pub(crate) sampling: Vec<Sampling>,
    /// The program's kernels, without the runtime's own.
    pub(crate) kernels_begun: u64,
}

#[derive(Default)]
pub(crate) struct Processor {
    queues: Mutex<BTreeMap<u32, Queue>>,
    machine: LazyLock<Mutex<Machine>>,
}

impl Default for Machine {
    fn default() -> Self {
        let engine = |agent| {
            let mut engine = Engine::new(Arc::new(
                Model::new(&Families::linked(), agent).expect("a GPU to simulate"),
            ));
            let troubles = [
                ("gated", Trouble::GatedCounters),
                ("full-trace", Trouble::FullTraceBuffer),
            ];
            engine.set_trouble(
                troubles
                    .into_iter()
                    .find(|(name, _)| CONFIG.has_fault(name))
                    .map(|(_, it)| it),
            );
            engine
        };
        Self {
            engines: CONFIG.gpus.iter().map(engine).collect(),
            sampling: CONFIG.gpus.iter().map(|_| Sampling::default()).collect(),
            kernels_begun: 0,
        }
    }
}

impl Processor {
    /// Returns the queue's id, which is also the index of its doorbell.
    pub(crate) fn add(&self, driver: &'static Driver, ring: Ring) -> Option<u32> {
        static STARTED: Once = Once::new();
        STARTED.call_once(|| drop(std::thread::spawn(|| driver.processor.run(driver))));
        let mut queues = self.queues.lock().unwrap();
        let id = (0..DOORBELLS).find(|id| !queues.contains_key(id))?;
        // SAFETY: the doorbell is within the GPU's page of them.
        let doorbell =
            unsafe { AtomicU64::from_ptr((ring.doorbells as *mut u64).add(id as usize)) };
        queues.insert(id, Queue::new(ring, id, doorbell));
        Some(id)
    }

    pub(crate) fn remove(&self, id: u32) {
        self.queues.lock().unwrap().remove(&id);
    }

    pub(crate) fn machine(&self) -> MutexGuard<'_, Machine> {
        self.machine.lock().unwrap()
    }

    pub(crate) fn set_every_queue_counts(&self, gpu: usize, counts: bool) {
        self.machine.lock().unwrap().engines[gpu].set_every_queue_counts(counts);
    }

    fn run(&self, driver: &Driver) {
        let mut last_busy = Instant::now();
        loop {
            let mut busy = false;
            for queue in self.queues.lock().unwrap().values_mut() {
                let stepped = queue.step(&driver.events, &mut self.machine.lock().unwrap());
                match queue.publish_read_index().and(stepped) {
                    Ok(stepped) => busy |= stepped,
                    Err(fault) => {
                        // The real runtime also aborts on a fault.
                        eprintln!("mock driver: GPU fault: {fault}");
                        std::process::abort()
                    }
                }
            }
            if busy {
                last_busy = Instant::now();
            } else {
                std::thread::sleep((last_busy.elapsed() / 4).clamp(SHORTEST_NAP, LONGEST_NAP));
            }
        }
    }
}
