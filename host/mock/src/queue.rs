//! One AQL queue. It works on one packet at a time, in order.

use crate::events::Events;
use crate::memory::Mapped;
use crate::packet::{self, Dispatch, Packet};
use crate::processor::{Machine, nanoseconds, ticks};
use crate::sampling::Origin;
use crate::settings::CONFIG;
use crate::{blit, stream_ops, symbols};
use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Instant;
use wavetap_sim::WaveSample;

/// A doorbell's value until it is first rung: one less than the first packet's index.
const NEVER_RUNG: u64 = u64::MAX;
/// How far `queue_properties` lies behind `read_dispatch_id` in `amd_queue_t`.
const PROPERTIES_OFFSET: u64 = 52;
const ENABLE_PROFILING: u32 = 1 << 3;

/// The addresses of a queue's packets and indices.
pub(crate) struct Ring {
    pub(crate) memory: Mapped,
    pub(crate) base: u64,
    pub(crate) slots: u64,
    pub(crate) read_index: u64,
    /// The GPU's doorbells, in the mock's own view.
    pub(crate) doorbells: usize,
}

pub(crate) struct Queue {
    ring: Ring,
    /// The index of its doorbell.
    id: u32,
    doorbell: &'static AtomicU64,
    next: u64,
    /// The read indices that the host has yet to see, each with the time when it will.
    unpublished: VecDeque<(Instant, u64)>,
    registers: wavetap_sim::Queue,
    state: State,
    /// The PC samples of the running kernel. They are delivered when it ends.
    samples: Vec<WaveSample>,
}

#[derive(Clone, Copy)]
enum State {
    Idle,
    /// The packet waits for the signals that it depends on.
    Blocked(Packet),
    Running {
        packet: Packet,
        start_ns: u64,
        until: EndCondition,
    },
}

/// The condition that ends a running packet.
#[derive(Clone, Copy)]
enum EndCondition {
    Now,
    /// A kernel's time has passed.
    KernelTime,
    /// This many of the program's kernels have begun.
    Kernels(u64),
    /// The condition of HIP's waiting kernel holds.
    Value {
        arguments: u64,
    },
    Never,
}

impl Queue {
    pub(crate) fn new(ring: Ring, id: u32, doorbell: &'static AtomicU64) -> Self {
        doorbell.store(NEVER_RUNG, Release);
        Self {
            ring,
            id,
            doorbell,
            next: 0,
            unpublished: VecDeque::new(),
            registers: wavetap_sim::Queue::default(),
            state: State::Idle,
            samples: Vec::new(),
        }
    }

    /// Takes, begins or completes one packet. Returns whether it could.
    pub(crate) fn step(&mut self, events: &Events, machine: &mut Machine) -> Result<bool, String> {
        self.state = match self.state {
            State::Idle => match self.take()? {
                Some(packet) => State::Blocked(packet),
                None => return Ok(false),
            },
            State::Blocked(packet) => {
                if !packet.is_ready(&self.ring.memory)? {
                    return Ok(false);
                }
                let until = self.begin(&packet, machine)?;
                State::Running {
                    packet,
                    start_ns: nanoseconds(),
                    until,
                }
            }
            State::Running {
                packet,
                start_ns,
                until,
            } => {
                let Some(end_ns) = self.end(start_ns, until, machine)? else {
                    return Ok(false);
                };
                let origin = Origin {
                    doorbell: self.id,
                    slot: (self.next - 1) % self.ring.slots,
                    time_ns: start_ns..end_ns,
                };
                let samples = std::mem::take(&mut self.samples);
                let memory = &self.ring.memory;
                machine.sampling[memory.gpu].deliver(&samples, &origin, memory, events)?;
                self.complete(&packet, start_ns, end_ns, events)?;
                State::Idle
            }
        };
        Ok(true)
    }

    /// Shows the host the read indices that are due. AQL sets no latest time for that.
    pub(crate) fn publish_read_index(&mut self) -> Result<(), String> {
        while let Some(&(due, index)) = self.unpublished.front()
            && due <= Instant::now()
        {
            let read_index = self.ring.memory.atomic(self.ring.read_index)?;
            read_index.store(index, Release);
            self.unpublished.pop_front();
        }
        Ok(())
    }

    fn take(&mut self) -> Result<Option<Packet>, String> {
        if self.next >= self.doorbell.load(Acquire).wrapping_add(1) {
            return Ok(None);
        }
        let ring = &self.ring;
        let slot = ring.base + self.next % ring.slots * size_of::<Packet>() as u64;
        let header = ring.memory.atomic(slot)?;
        if header.load(Acquire) as u8 == packet::INVALID {
            return Ok(None);
        }
        let packet = Packet(ring.memory.load(slot)?);
        header.store(packet::INVALID.into(), Release);
        if CONFIG.log {
            eprintln!("mock: queue at {:#x}: {packet}", ring.base);
        }
        self.next += 1;
        let due = Instant::now() + CONFIG.read_lag;
        self.unpublished.push_back((due, self.next));
        Ok(Some(packet))
    }

    fn begin(&mut self, packet: &Packet, machine: &mut Machine) -> Result<EndCondition, String> {
        let mut memory = self.ring.memory;
        let until = match packet.dispatch() {
            // The runtime's own kernels are the only ones outside VRAM.
            Some(kernel) if !memory.find(kernel.descriptor, 1)?.is_vram() => {
                blit::run(&memory, kernel.arguments, packet.grid_width())?;
                return Ok(EndCondition::Now);
            }
            Some(kernel) => self.begin_kernel(&kernel, machine)?,
            None if CONFIG.has_fault("hang-copy") && packet.is_dma(&memory)? => {
                return Ok(EndCondition::Never);
            }
            None => EndCondition::Now,
        };
        let ran = machine.engines[memory.gpu]
            .execute(&mut self.registers, &packet.0, &mut memory)
            .map_err(|fault| format!("{fault}, in {packet}"))?;
        self.samples = ran.map(|ran| ran.samples).unwrap_or_default();
        Ok(until)
    }

    fn begin_kernel(
        &self,
        kernel: &Dispatch,
        machine: &mut Machine,
    ) -> Result<EndCondition, String> {
        let memory = &self.ring.memory;
        machine.kernels_begun += 1;
        let number = machine.kernels_begun;
        if CONFIG.fault_at("hang") == Some(number) {
            return Ok(EndCondition::Never);
        }
        if CONFIG.fault_at("waits") == Some(number) {
            return Ok(EndCondition::Kernels(number + 1));
        }
        let arguments = kernel.arguments;
        match symbols::descriptor_symbol(memory, kernel.descriptor).as_deref() {
            Some(stream_ops::WAIT) => Ok(EndCondition::Value { arguments }),
            Some(stream_ops::WRITE) => {
                stream_ops::write(memory, arguments).map(|()| EndCondition::Now)
            }
            _ => Ok(EndCondition::KernelTime),
        }
    }

    /// The time at which the running packet ended, if it has.
    fn end(
        &self,
        start_ns: u64,
        until: EndCondition,
        machine: &Machine,
    ) -> Result<Option<u64>, String> {
        let now = nanoseconds();
        let is_over = match until {
            EndCondition::Now => true,
            EndCondition::KernelTime => {
                // However late this thread looks, the kernel takes exactly its time.
                let end_ns = start_ns + CONFIG.kernel_time.as_nanos() as u64;
                return Ok((now >= end_ns).then_some(end_ns));
            }
            EndCondition::Kernels(count) => machine.kernels_begun >= count,
            EndCondition::Value { arguments } => stream_ops::is_met(&self.ring.memory, arguments)?,
            EndCondition::Never => false,
        };
        Ok(is_over.then_some(now))
    }

    fn complete(
        &self,
        packet: &Packet,
        start_ns: u64,
        end_ns: u64,
        events: &Events,
    ) -> Result<(), String> {
        let Some(signal) = packet.completion_signal() else {
            return Ok(());
        };
        let memory = &self.ring.memory;
        let properties: u32 = memory.load(self.ring.read_index + PROPERTIES_OFFSET)?;
        if properties & ENABLE_PROFILING != 0 {
            signal.set_times(memory, ticks(start_ns), ticks(end_ns))?;
        }
        signal.complete(memory, events)
    }
}
