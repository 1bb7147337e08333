//! One intercepted queue: its signals, and the way of its packets into the hardware's ring.
#![allow(unsafe_code)]

use crate::clock::RuntimeClock;
use crate::describe::Origin;
use crate::hooks::guarded;
use crate::launchers::{Launcher, Reservations};
use crate::lock;
use crate::monitor::GpuMonitor;
use crate::overflow::{Overflow, Rewritten};
use crate::packets::QueueSignals;
use crate::serialiser::QueueId;
use crate::timer::KernelTimer;
use crate::times::TimeWriter;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, TryLockError};
use std::time::{Duration, Instant};
use wavetap_core::aql::{self, AqlPacket, Barrier};
use wavetap_host::device::{DeviceError, KernelTime};
use wavetap_hsa::{Gpu, Runtime, Signal, sys};

/// The values of a gate. The barrier that waits for it to open also decrements it, which closes it again.
const OPEN: i64 = 0;
const CLOSED: i64 = 1;
/// Our last barriers take microseconds. Whatever takes longer is the program's own, which it did not wait for.
const LONGEST_FLUSH: Duration = Duration::from_millis(500);

/// A queue of the runtime's that is alive.
pub(crate) struct RuntimeQueue(NonNull<sys::Queue>);

// SAFETY: the runtime's queues may be used from any thread.
unsafe impl Send for RuntimeQueue {}

impl RuntimeQueue {
    /// # Safety
    /// `queue` is alive, and the result is not used after the queue is destroyed or the runtime has shut down.
    pub(crate) unsafe fn new(queue: *mut sys::Queue) -> Self {
        // SAFETY: a live queue has an address.
        Self(unsafe { NonNull::new_unchecked(queue) })
    }

    pub(crate) fn address(&self) -> usize {
        self.0.expose_provenance().get()
    }

    pub(crate) fn as_ptr(&self) -> *mut sys::Queue {
        self.0.as_ptr()
    }

    /// The packets that its ring holds.
    pub(crate) fn slots(&self) -> u64 {
        self.header().size.into()
    }

    fn header(&self) -> sys::Queue {
        // SAFETY: the queue is alive, and these fields never change.
        unsafe { self.0.read() }
    }

    /// The packets that have been written to it.
    pub(crate) fn write_index(&self, runtime: &Runtime) -> u64 {
        // SAFETY: the queue is alive.
        unsafe { (runtime.api().hsa_queue_load_write_index_relaxed)(self.0.as_ptr()) }
    }

    /// The packets that have been taken from it.
    pub(crate) fn read_index(&self, runtime: &Runtime) -> u64 {
        // SAFETY: the queue is alive.
        unsafe { (runtime.api().hsa_queue_load_read_index_scacquire)(self.0.as_ptr()) }
    }
}

/// A signal that counts the packets which complete it.
struct PacketCount(Signal);

impl PacketCount {
    /// Each packet decrements the signal, which never gets from here to 0.
    const START: i64 = 1 << 62;

    fn new(gpu: &Gpu) -> Result<Self, DeviceError> {
        Signal::without_interrupt(gpu, Self::START).map(Self)
    }

    fn get(&self) -> u64 {
        (Self::START - self.0.load()) as u64
    }
}

pub(crate) struct InterceptedQueue {
    monitor: Arc<GpuMonitor>,
    pub(crate) signals: QueueSignals,
    /// The addresses of the ring that the program writes to.
    ring: Range<usize>,
    /// `None` from when the queue is about to be destroyed.
    queue: Mutex<Option<RuntimeQueue>>,
    /// The interceptor has run since the monitor last looked.
    has_submitted: AtomicBool,
    reservations: Mutex<Reservations>,
    rewritten: Mutex<Rewritten>,
    overflow: Mutex<Overflow>,

    progress: PacketCount,
    reports_taken: AtomicU64,
    gate: Signal,
    timing: Signal,

    pub(crate) timer: KernelTimer,
    /// The waits for the host to complete the program's signals: how many were submitted, reached and released.
    releases_submitted: AtomicU64,
    holding: PacketCount,
    releases_given: AtomicU64,
    release: Signal,

    /// Kernels that pass no gate: how many have begun, and how many have ended.
    begun: PacketCount,
    /// The number of kernels with no packet to mark their beginning. They count as begun once they are submitted.
    assumed_begun: AtomicU64,
    ended: PacketCount,
    ended_before_measurement: AtomicU64,
}

impl InterceptedQueue {
    pub(crate) fn new(
        monitor: &Arc<GpuMonitor>,
        id: QueueId,
        queue: RuntimeQueue,
        times: TimeWriter,
    ) -> Result<Self, DeviceError> {
        let gpu = &monitor.gpu;
        let progress = PacketCount::new(gpu)?;
        let gate = Signal::without_interrupt(gpu, CLOSED)?;
        let timing = Signal::without_interrupt(gpu, 1)?;
        let begun = PacketCount::new(gpu)?;
        let ended = PacketCount::new(gpu)?;
        let holding = PacketCount::new(gpu)?;
        let release = Signal::without_interrupt(gpu, CLOSED)?;
        let header = queue.header();
        let ring_start = header.base_address.addr();
        Ok(Self {
            monitor: monitor.clone(),
            signals: QueueSignals {
                id,
                progress: progress.0.handle(),
                wake: monitor.wake.handle(),
                gate: gate.handle(),
                timing: timing.handle(),
                begun: begun.0.handle(),
                ended: ended.0.handle(),
                holding: holding.0.handle(),
                release: release.handle(),
            },
            ring: ring_start..ring_start + header.size as usize * size_of::<AqlPacket>(),
            queue: Mutex::new(Some(queue)),
            has_submitted: AtomicBool::new(false),
            reservations: Mutex::default(),
            rewritten: Mutex::default(),
            overflow: Mutex::default(),
            progress,
            reports_taken: AtomicU64::new(0),
            gate,
            timing,
            timer: KernelTimer::new(Box::new(RuntimeClock::new(&monitor.runtime, gpu)), times),
            releases_submitted: AtomicU64::new(0),
            holding,
            releases_given: AtomicU64::new(0),
            release,
            begun,
            assumed_begun: AtomicU64::new(0),
            ended,
            ended_before_measurement: AtomicU64::new(0),
        })
    }

    pub(crate) fn id(&self) -> QueueId {
        self.signals.id
    }

    /// The address of the `index`th packet of a batch. Some runtimes pass a batch that runs past the end of the ring.
    pub(crate) fn packet_address(&self, first: usize, index: usize) -> usize {
        let address = first + index * size_of::<AqlPacket>();
        if self.ring.contains(&first) {
            self.ring.start + (address - self.ring.start) % self.ring.len()
        } else {
            address
        }
    }

    /// The packets that its ring holds, as does the hardware's.
    fn slots(&self) -> usize {
        self.ring.len() / size_of::<AqlPacket>()
    }

    /// Calls `move_index`, which reserves slots for the calling thread, and returns the first of them.
    pub(crate) fn reserve(&self, move_index: impl FnOnce() -> Range<u64>) -> u64 {
        let launcher = Launcher::current();
        let mut reservations = lock(&self.reservations);
        let indices = move_index();
        reservations.add(indices.clone(), launcher);
        indices.start
    }

    /// Sends on all that stands for `packets`, which begin at `first_index` in the program's ring. `write` is the
    /// runtime's writer.
    pub(crate) fn rewrite(
        &self,
        packets: impl Iterator<Item = AqlPacket>,
        first_index: u64,
        write: impl Fn(&[AqlPacket]),
    ) {
        self.has_submitted.store(true, Relaxed);
        let out = &mut *lock(&self.rewritten);
        out.first_index = first_index;
        out.packets.clear();
        out.group_lengths.clear();
        for (index, packet) in (first_index..).zip(packets) {
            let reserver = lock(&self.reservations).take(index);
            let Launcher { thread, ranges } = reserver.unwrap_or_else(Launcher::current);
            let origin = Origin {
                thread,
                now_ns: self.timer.now(),
                ranges,
            };
            let before = out.packets.len();
            if guarded(|| self.monitor.submit(self, packet, &origin, &mut out.packets)).is_none() {
                out.packets.truncate(before);
                out.packets.push(packet);
            }
            out.group_lengths.push(out.packets.len() - before);
        }

        // Once the monitor is closed, nothing would flush what waits.
        let is_too_long = out.packets.len() >= self.slots() && !self.monitor.is_closed();
        let mut overflow = lock(&self.overflow);
        let is_behind = overflow.first_waiting().is_some();
        if (is_too_long || is_behind) && overflow.push(out, &write) {
            overflow.flush(&self.monitor.runtime);
            self.monitor.wake.store(0);
        } else {
            write(&out.packets);
        }
    }

    /// The index of the first of the program's packets that waits for room in the hardware's ring, if any does.
    pub(crate) fn first_waiting(&self) -> Option<u64> {
        lock(&self.overflow).first_waiting()
    }

    /// Moves packets that wait for room into the hardware's ring.
    pub(crate) fn flush_overflow(&self) {
        let queue = lock(&self.queue);
        if queue.is_some() {
            lock(&self.overflow).flush(&self.monitor.runtime);
        }
    }

    /// The time since which the program or the queue may have been waiting for something that no signal tells of.
    pub(crate) fn needs_polling_since(&self) -> Option<Instant> {
        let stalled_since = lock(&self.overflow).stalled_since();
        stalled_since.max(self.timer.backlog().owed_since)
    }

    pub(crate) fn add_releases(&self, releases: u64) {
        if releases > 0 {
            self.releases_submitted.fetch_add(releases, Relaxed);
        }
    }

    /// Saves the times of the kernels that have ended, and lets the queue go on if it waits for that.
    ///
    /// Only the monitor's thread calls this.
    pub(crate) fn collect_and_release(&self) {
        // Read first: only the kernels that had ended by then are sure to be collected below.
        let is_holding = self.holding.get() > self.releases_given.load(Relaxed);
        self.timer.collect();
        if is_holding {
            self.releases_given.fetch_add(1, Relaxed);
            self.release.store(OPEN);
        }
    }

    /// Whether the program or the queue waits, or will wait, for the monitor to complete a signal or to pass packets on.
    pub(crate) fn needs_monitor(&self) -> bool {
        let is_unreleased =
            self.releases_submitted.load(Relaxed) > self.releases_given.load(Relaxed);
        let is_rewriting = matches!(self.rewritten.try_lock(), Err(TryLockError::WouldBlock));
        is_unreleased || is_rewriting || self.needs_polling_since().is_some()
    }

    /// Rings the doorbell again, if nothing has been submitted since the last call.
    ///
    /// When the hardware's ring is full, the runtime keeps packets back until a barrier of its own wakes it. It takes
    /// that barrier for still pending while the read index lags, adds no other, and then never wakes. Our packets make
    /// a full ring likely, and nothing tells a queue that is stuck so from an idle one. A needless ring does no harm.
    ///
    /// The interceptor may run inside this call, so the monitor's state must not be locked.
    pub(crate) fn ring_if_quiet(&self, runtime: &Runtime) {
        if self.has_submitted.swap(false, Relaxed) {
            return;
        }
        if let Some(queue) = &*lock(&self.queue)
            && let Some(last) = queue.write_index(runtime).checked_sub(1)
        {
            // SAFETY: the queue cannot be destroyed while it is locked.
            unsafe {
                (runtime.api().hsa_signal_store_screlease)(
                    queue.header().doorbell_signal,
                    last as i64,
                )
            };
        }
    }

    /// Takes the next report from the GPU, if there is one.
    pub(crate) fn take_report(&self) -> bool {
        let is_waiting = self.progress.get() > self.reports_taken.load(Relaxed);
        if is_waiting {
            self.reports_taken.fetch_add(1, Relaxed);
        }
        is_waiting
    }

    /// Lets the dispatch at the gate run.
    pub(crate) fn admit(&self) {
        self.timing.store(1);
        self.gate.store(OPEN);
    }

    /// Whether the measured kernel that was admitted last has ended.
    pub(crate) fn has_kernel_ended(&self) -> bool {
        self.timing.load() < 1
    }

    /// The times in the signal of that kernel.
    pub(crate) fn kernel_time(&self) -> Result<KernelTime, DeviceError> {
        self.timing.dispatch_time(&self.monitor.gpu)
    }

    /// Tells the program that its measured kernel is complete, and lets the packets behind it run.
    pub(crate) fn complete(&self, program_signal: aql::Signal) {
        if program_signal != aql::Signal::default() {
            // SAFETY: a program keeps a packet's signal alive until it has fallen.
            unsafe { self.timing.pass_completion_to(program_signal) };
        }
        self.gate.store(OPEN);
    }

    pub(crate) fn assume_kernel_begun(&self) {
        self.assumed_begun.fetch_add(1, Relaxed);
    }

    /// Notes that a measurement begins, on this queue or another.
    pub(crate) fn begin_measurement(&self) {
        self.ended_before_measurement
            .store(self.kernels_ended(), Relaxed);
    }

    fn kernels_begun(&self) -> u64 {
        self.begun.get() + self.assumed_begun.load(Relaxed)
    }

    fn kernels_ended(&self) -> u64 {
        self.ended.get() + self.timer.free_kernels_ended()
    }

    /// Whether a kernel that passed no gate was running at any time since then.
    pub(crate) fn ran_during_measurement(&self) -> bool {
        self.kernels_begun() > self.ended_before_measurement.load(Relaxed)
    }

    /// The number of such kernels that have ended since then.
    pub(crate) fn ended_during_measurement(&self) -> u64 {
        self.kernels_ended() - self.ended_before_measurement.load(Relaxed)
    }

    /// Whether such a kernel is running now.
    pub(crate) fn is_running_kernel(&self) -> bool {
        self.kernels_begun() > self.kernels_ended()
    }

    /// Waits, for a while, until its dispatches are saved, and then lets go of the runtime's queue.
    pub(crate) fn release(&self) {
        self.monitor.drain_queue(self.id());
        *lock(&self.queue) = None;
    }

    /// Waits, for a while, until every packet on the queue is complete. The program must have stopped submitting.
    pub(crate) fn flush(&self, runtime: &Runtime) {
        let Some(queue) = lock(&self.queue).take() else {
            return;
        };
        let deadline = Instant::now() + LONGEST_FLUSH;
        let last = AqlPacket::from(Barrier::all_of([]))
            .after_earlier_packets()
            .with_signal(self.timing.handle());
        self.timing.store(1);
        // SAFETY: the queue is alive, and has no other producer now.
        if unsafe { wavetap_hsa::publish(runtime, queue.0.as_ptr(), &last, deadline) } {
            self.timing.wait_until_complete(deadline);
        }
    }

    /// Forgets a queue that has been destroyed.
    pub(crate) fn detach(&self) {
        self.monitor.detach(self);
    }
}
