//! The packet processor: one thread that takes turns on every queue of the process, and hands packets to the simulator.
//!
//! A kernel holds up its own queue for a while and no other. So kernels of different queues overlap, and their counts
//! mix, unless something serialises them.

use crate::blit;
use crate::driver::Driver;
use crate::memory::Mapped;
use crate::settings::{SETTINGS, TIMESTAMP_HZ};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::{Arc, LazyLock, Mutex, Once};
use std::time::{Duration, Instant};
use wavetap_core::aql::{AqlPacket, Barrier, KernelDispatch, PacketType, Signal, View};
use wavetap_host::Families;
use wavetap_sim::{Engine, Model, Trouble};

/// Offsets in `amd_signal_t`.
const SIGNAL_VALUE: u64 = 8;
const SIGNAL_MAILBOX: u64 = 16;
const SIGNAL_EVENT: u64 = 24;
const SIGNAL_START: u64 = 32;
const SIGNAL_END: u64 = 40;

/// What a doorbell holds until it is first rung: one less than the first packet's index.
const NEVER_RUNG: u64 = u64::MAX;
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

/// Where a queue's packets and indices are.
pub(crate) struct Ring {
    pub(crate) memory: Mapped,
    pub(crate) base: u64,
    pub(crate) slots: u64,
    pub(crate) read_index: u64,
    /// The GPU's doorbells, in the mock's own view.
    pub(crate) doorbells: usize,
}

struct Queue {
    ring: Ring,
    doorbell: &'static AtomicU64,
    next: u64,
    registers: wavetap_sim::Queue,
    active: Option<Active>,
}

struct Active {
    packet: AqlPacket,
    start_ticks: u64,
    until: Until,
}

enum Until {
    Now,
    Time(Instant),
    AllOf(Barrier),
    AnyOf(Barrier),
    /// This many of the program's kernels have begun.
    Kernels(u64),
}

struct Machine {
    engines: Vec<Engine>,
    kernels_begun: u64,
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
                    .find(|(name, _)| SETTINGS.has_fault(name))
                    .map(|(_, it)| it),
            );
            engine
        };
        Self {
            engines: SETTINGS.gpus.iter().map(engine).collect(),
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
        doorbell.store(NEVER_RUNG, Release);
        queues.insert(
            id,
            Queue {
                ring,
                doorbell,
                next: 0,
                registers: <_>::default(),
                active: None,
            },
        );
        Some(id)
    }

    pub(crate) fn remove(&self, id: u32) {
        self.queues.lock().unwrap().remove(&id);
    }

    pub(crate) fn set_every_queue_counts(&self, gpu: usize, counts: bool) {
        self.machine.lock().unwrap().engines[gpu].set_every_queue_counts(counts);
    }

    fn run(&self, driver: &Driver) {
        let mut last_busy = Instant::now();
        loop {
            let mut busy = false;
            for queue in self.queues.lock().unwrap().values_mut() {
                // The real runtime also aborts on a fault.
                busy |= queue
                    .step(driver, &mut self.machine.lock().unwrap())
                    .unwrap_or_else(|fault| {
                        eprintln!("mock driver: GPU fault: {fault}");
                        std::process::abort()
                    });
            }
            if busy {
                last_busy = Instant::now();
            } else {
                std::thread::sleep((last_busy.elapsed() / 4).clamp(SHORTEST_NAP, LONGEST_NAP));
            }
        }
    }
}

impl Queue {
    /// Begins or completes one packet. Returns whether it could.
    fn step(&mut self, driver: &Driver, machine: &mut Machine) -> Result<bool, String> {
        match &self.active {
            None => {
                let Some(packet) = self.take()? else {
                    return Ok(false);
                };
                let start_ticks = ticks(nanoseconds());
                self.active = Some(Active {
                    packet,
                    start_ticks,
                    until: self.begin(&packet, machine)?,
                });
            }
            Some(active) if self.is_over(&active.until, machine)? => {
                self.complete(active, driver)?;
                self.active = None;
            }
            Some(_) => return Ok(false),
        }
        Ok(true)
    }

    fn take(&mut self) -> Result<Option<AqlPacket>, String> {
        const EMPTY: u8 = PacketType::INVALID.0;
        if self.next >= self.doorbell.load(Acquire).wrapping_add(1) {
            return Ok(None);
        }
        let Ring {
            memory,
            base,
            slots,
            read_index,
            ..
        } = &self.ring;
        let slot = base + self.next % slots * size_of::<AqlPacket>() as u64;
        let header = memory.atomic(slot)?;
        if header.load(Acquire) as u8 == EMPTY {
            return Ok(None);
        }
        let packet = memory.load(slot)?;
        header.store(EMPTY.into(), Release);
        self.next += 1;
        memory.atomic(*read_index)?.store(self.next, Release);
        Ok(Some(packet))
    }

    fn begin(&mut self, packet: &AqlPacket, machine: &mut Machine) -> Result<Until, String> {
        if SETTINGS.log {
            eprintln!("mock: queue at {:#x}: {packet}", self.ring.base);
        }
        let until = match packet.view() {
            // The runtime's own kernels are the only ones outside VRAM.
            View::KernelDispatch(&KernelDispatch {
                kernel_object,
                arguments,
                grid,
                ..
            }) if !self.ring.memory.find(kernel_object.0, 1)?.is_vram() => {
                if SETTINGS.has_fault("hang-copy") && machine.kernels_begun > 0 {
                    return Ok(Until::Kernels(u64::MAX));
                }
                return blit::run(&self.ring.memory, arguments.0, grid[0]).map(|()| Until::Now);
            }
            View::KernelDispatch(_) => machine.begin_kernel(),
            View::BarrierAnd(&barrier) => Until::AllOf(barrier),
            View::BarrierOr(&barrier) => Until::AnyOf(barrier),
            _ => Until::Now,
        };
        let engine = &mut machine.engines[self.ring.memory.gpu];
        let executed = engine.execute(&mut self.registers, packet.dwords(), &mut self.ring.memory);
        executed
            .map(|_| until)
            .map_err(|fault| format!("{fault}, in {packet}"))
    }

    fn is_over(&self, until: &Until, machine: &Machine) -> Result<bool, String> {
        let reached = |barrier: &Barrier| -> Result<Vec<bool>, String> {
            let signals = barrier.signals.iter().filter(|signal| signal.0 != 0);
            signals
                .map(|signal| {
                    Ok(self
                        .ring
                        .memory
                        .atomic(signal.0 + SIGNAL_VALUE)?
                        .load(Acquire)
                        == 0)
                })
                .collect()
        };
        Ok(match until {
            Until::Now => true,
            Until::Time(time) => Instant::now() >= *time,
            Until::AllOf(barrier) => !reached(barrier)?.contains(&false),
            Until::AnyOf(barrier) => reached(barrier)?.contains(&true),
            Until::Kernels(count) => machine.kernels_begun >= *count,
        })
    }

    fn complete(&self, active: &Active, driver: &Driver) -> Result<(), String> {
        let (Signal(signal @ 1..), memory) = (active.packet.completion_signal, &self.ring.memory)
        else {
            return Ok(());
        };
        memory
            .atomic(signal + SIGNAL_START)?
            .store(active.start_ticks, Release);
        memory
            .atomic(signal + SIGNAL_END)?
            .store(ticks(nanoseconds()), Release);
        // Once its value changes, the signal may be destroyed.
        let (mailbox, event): (u64, u32) = (
            memory.load(signal + SIGNAL_MAILBOX)?,
            memory.load(signal + SIGNAL_EVENT)?,
        );
        memory.atomic(signal + SIGNAL_VALUE)?.fetch_sub(1, AcqRel);
        if mailbox != 0 {
            driver.events.set(event);
        }
        Ok(())
    }
}

impl Machine {
    fn begin_kernel(&mut self) -> Until {
        self.kernels_begun += 1;
        match Some(self.kernels_begun) {
            this if this == SETTINGS.fault_at("hang") => Until::Kernels(u64::MAX),
            this if this == SETTINGS.fault_at("waits") => Until::Kernels(self.kernels_begun + 1),
            _ => Until::Time(Instant::now() + SETTINGS.kernel_time),
        }
    }
}
