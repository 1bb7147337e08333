//! Commands that wait, flush and signal.

use super::{
    AcquireMem, AcquireMemGcr, Compare, EventQuery, EventType, EventWrite, ReleaseMem, Stream,
    WaitRegMem,
};
use crate::chip::Pm4Features;
use crate::{BuildError, GpuAddress, RegisterAddress};

flags! {
    /// The caches that a flush acts on.
    pub Caches: u32 {
        /// L2, which is written back and invalidated.
        L2 = 0,
        /// The vector caches.
        VECTOR = 1,
        /// The scalar cache.
        SCALAR = 2,
        /// The instruction cache.
        INSTRUCTION = 3,
    }
}

impl Caches {
    /// In the order of [`Pm4Encoding::flush_caches`](crate::chip::Pm4Encoding::flush_caches).
    const EACH: [Self; 4] = [Self::L2, Self::VECTOR, Self::SCALAR, Self::INSTRUCTION];
    /// Every cache.
    pub const ALL: Self = Self::of(&Self::EACH);
}

/// What a wait waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    mask: u32,
    compare: Compare,
    reference: u32,
}

impl Condition {
    /// The bits in `mask` stand to `reference` as `compare` says.
    pub const fn new(mask: u32, compare: Compare, reference: u32) -> Self {
        Self {
            mask,
            compare,
            reference,
        }
    }

    /// None of the bits in `mask` is set.
    pub const fn clear(mask: u32) -> Self {
        Self::new(mask, Compare::EQUAL, 0)
    }
}

const LINE_BYTES: u64 = 256;

impl Stream<'_> {
    /// Waits for a register.
    pub fn wait_for_register(&mut self, register: RegisterAddress, until: Condition) {
        self.wait(WaitRegMem::new().with_address(register.0.into()), until);
    }

    /// Waits for a dword of memory.
    pub fn wait_for_memory(&mut self, address: GpuAddress, until: Condition) {
        let checked = address.check("the target of a wait", 4, 4);
        self.wait(
            checked.and_then(|()| WaitRegMem::new().with_memory(true)?.with_address(address.0)),
            until,
        );
    }

    /// Waits until all earlier waves have ended.
    pub fn barrier(&mut self) {
        self.event(EventType::CS_PARTIAL_FLUSH);
    }

    /// Makes earlier writes visible beyond L2.
    pub fn fence(&mut self) {
        self.flush_caches(Caches::L2);
    }

    /// A barrier, then a flush of every cache.
    pub fn wait_idle(&mut self) {
        self.barrier();
        self.flush_caches(Caches::ALL);
    }

    /// Flushes all that `caches` hold.
    pub fn flush_caches(&mut self, caches: Caches) {
        let wanted = Caches::EACH
            .into_iter()
            .zip(self.encoding.flush_caches)
            .filter(|&(cache, _)| caches.has(cache));
        self.acquire(
            wanted.fold(0, |all, (_, actions)| all | actions),
            0,
            (1 << 56) - 1,
            4,
        );
    }

    /// Makes `bytes` bytes at `address` visible to the host.
    ///
    /// The range is rounded as AMD's builder rounds it, which can miss the last line if `address` is not a multiple
    /// of 256 while `bytes` is.
    pub fn flush_range(&mut self, address: GpuAddress, bytes: u64) {
        if let Err(error) = address.check("a flushed range", 1, bytes) {
            return self.fail(error);
        }
        let lines = (address.0 % LINE_BYTES + bytes) / LINE_BYTES
            + u64::from(!bytes.is_multiple_of(LINE_BYTES));
        self.acquire(
            self.encoding.flush_range,
            address.0 / LINE_BYTES,
            lines,
            0x10,
        );
    }

    /// Sends an event that has no answer, such as the start or stop of counters or of a trace.
    pub fn event(&mut self, event: EventType) {
        let index = if event == EventType::CS_PARTIAL_FLUSH {
            4
        } else {
            0
        };
        self.build(|_| EventWrite::new().with_event(event)?.with_index(index));
    }

    /// Sends an event, then flushes every cache so that what it wrote can be read.
    pub fn event_and_flush(&mut self, event: EventType) {
        self.event(event);
        self.flush_caches(Caches::ALL);
    }

    /// Sends `ZPASS_DONE`, `SAMPLE_PIPELINESTAT` or `SAMPLE_STREAMOUTSTATS`, whose answer goes to `address`.
    pub fn event_query(&mut self, event: EventType, address: GpuAddress) {
        self.build(|_| {
            let index = match event {
                EventType::ZPASS_DONE => 1,
                EventType::SAMPLE_PIPELINESTAT => 2,
                EventType::SAMPLE_STREAMOUTSTATS => 3,
                _ => return Err(BuildError::NotAQuery { event }),
            };
            address.check("the answer to an event query", 8, 8)?;
            EventQuery::new()
                .with_event(event)?
                .with_index(index)?
                .with_address(address)
        });
    }

    /// When all earlier work has left the pipeline: writes L2 back, stores `value`, and may raise an interrupt.
    pub fn notify(&mut self, address: GpuAddress, value: u32, interrupt: bool) {
        self.build(|encoding| {
            address.check("the target of an end-of-pipe write", 8, 4)?;
            let packet = ReleaseMem::new()
                .with_event(EventType::BOTTOM_OF_PIPE_TS)?
                .with_index(5)?;
            let packet = packet.with_actions(encoding.release_actions >> 12)?;
            let packet = packet.with_policy(encoding.streaming_policy as usize)?;
            let packet = packet
                .with_interrupt(if interrupt { 2 } else { 0 })?
                .with_data_kind(1)?;
            packet.with_address(address)?.with_value(value.into())
        });
    }

    fn wait(&mut self, target: Result<WaitRegMem, BuildError>, until: Condition) {
        self.build(|encoding| {
            let packet = target?
                .with_mask(until.mask)?
                .with_until(until.compare)?
                .with_reference(until.reference)?;
            packet.with_interval(encoding.poll_interval as usize)
        });
    }

    fn acquire(&mut self, actions: u32, first_line: u64, lines: u64, interval: usize) {
        if self.encoding.features.has(Pm4Features::GCR_CONTROL) {
            let packet = AcquireMemGcr::new().with_actions(actions);
            self.build(|_| {
                packet?
                    .with_first_line(first_line)?
                    .with_lines(lines)?
                    .with_interval(interval)
            });
        } else {
            let packet = AcquireMem::new().with_actions(actions);
            self.build(|_| {
                packet?
                    .with_first_line(first_line)?
                    .with_lines(lines)?
                    .with_interval(interval)
            });
        }
    }
}
