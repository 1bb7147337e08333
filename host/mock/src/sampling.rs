//! PC sampling: the driver's ioctl, and the part of the runtime's trap handler.
//!
//! The bits are placed here by the registers' descriptions, since wavetap's own layouts would share wavetap's mistakes.

use crate::events::Events;
use crate::memory::Mapped;
use crate::processor::ticks;
use crate::settings::CONFIG;
use crate::signal::Signal;
use crate::sysfs;
use libc::{EBUSY, EINVAL, ENOTTY, EOPNOTSUPP, c_int};
use std::io::Write;
use std::ops::Range;
use std::sync::atomic::Ordering::AcqRel;
use wavetap_host::Gfx;
use wavetap_sim::{Activity, SamplingClock, WaveSample};

const HOST_TRAP: u32 = 1;
const STOCHASTIC: u32 = 2;
const POWERS_OF_TWO: u64 = 1;
/// One stochastic sample in this many is marked as invalid.
const INVALID_EVERY: usize = 16;

/// The fields of the block that the trap handler writes to. The second buffer's follow the first's.
const CAPACITY: u64 = 8;
const WRITTEN: u64 = 16;
const WATERMARK: u64 = 20;
const DONE_SIGNAL: u64 = 24;
const BUFFER_FIELDS_BYTES: u64 = 16;
const FIRST_SAMPLE: u64 = 64;
const SAMPLE_BYTES: u64 = 64;

/// `kfd_pc_sample_info`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Configuration {
    interval: u64,
    least: u64,
    greatest: u64,
    flags: u64,
    method: u32,
    unit: u32,
}

/// The version of the interface, or the error of a driver that does not answer.
pub(crate) fn version() -> Result<u32, c_int> {
    match CONFIG.sampling.split_once('.') {
        Some((major, minor)) => {
            Ok(major.parse::<u32>().unwrap() << 16 | minor.parse::<u32>().unwrap())
        }
        None if CONFIG.sampling == "debugger" => Err(EBUSY),
        None => Err(ENOTTY),
    }
}

/// The driver's offer for a GPU, whatever the version.
pub(crate) fn offered(gfx: Gfx) -> Result<Vec<Configuration>, c_int> {
    let host_trap = Configuration {
        interval: 0,
        least: 1,
        greatest: u64::MAX,
        flags: 0,
        method: HOST_TRAP,
        unit: 0,
    };
    let stochastic = Configuration {
        least: 256,
        greatest: 1 << 31,
        flags: POWERS_OF_TWO,
        method: STOCHASTIC,
        unit: 1,
        ..host_trap
    };
    match (gfx.major, gfx.minor, gfx.step) {
        (9, 0, 10) | (12, 0, _) => Ok(vec![host_trap]),
        (9, 4 | 5, _) => Ok(vec![host_trap, stochastic]),
        _ => Err(EOPNOTSUPP),
    }
}

/// The sampling of one GPU.
#[derive(Default)]
pub(crate) struct Sampling {
    /// The address of the trap handler's two pointers, to the blocks of the two methods.
    pub(crate) handler_data: u64,
    session: Option<Configuration>,
}

/// The packet that launched some waves.
pub(crate) struct Origin {
    pub(crate) doorbell: u32,
    pub(crate) slot: u64,
    pub(crate) time_ns: Range<u64>,
}

impl Sampling {
    pub(crate) fn create(&mut self, gfx: Gfx, wanted: Configuration) -> Result<(), c_int> {
        let fits = |offer: &Configuration| {
            (offer.method, offer.unit) == (wanted.method, wanted.unit)
                && (offer.least..=offer.greatest).contains(&wanted.interval)
                && (offer.flags & POWERS_OF_TWO == 0 || wanted.interval.is_power_of_two())
        };
        if self.session.is_some() || !offered(gfx)?.iter().any(fits) {
            return Err(EINVAL);
        }
        self.session = Some(wanted);
        Ok(())
    }

    pub(crate) fn destroy(&mut self) {
        self.session = None;
    }

    pub(crate) fn clock(&self) -> Result<SamplingClock, c_int> {
        let session = self.session.ok_or(EINVAL)?;
        Ok(match session.method {
            HOST_TRAP => SamplingClock::Microseconds(session.interval),
            _ => SamplingClock::Cycles(session.interval),
        })
    }

    /// Writes `samples` as the trap handler would, and notes their number in the file `samples` for a test to read.
    pub(crate) fn deliver(
        &self,
        samples: &[WaveSample],
        origin: &Origin,
        memory: &Mapped,
        events: &Events,
    ) -> Result<(), String> {
        let Some(session) = self
            .session
            .filter(|_| self.handler_data != 0 && !samples.is_empty())
        else {
            return Ok(());
        };
        let block: u64 =
            memory.load(self.handler_data + 8 * u64::from(session.method - HOST_TRAP))?;
        if block == 0 {
            return Ok(());
        }
        let gfx = CONFIG.gpus[memory.gpu].gfx;
        let count = CONFIG
            .fault_at("samples")
            .map_or(samples.len(), |count| count as usize);
        for (number, sample) in samples.iter().cycle().take(count).enumerate() {
            let mut record = record(gfx, sample, origin);
            if session.method == STOCHASTIC {
                record[9] = snapshot(sample.activity, number % INVALID_EVERY == INVALID_EVERY - 1);
                record[10] = 1;
            }
            store(block, record, memory, events)?;
        }
        let path = format!("{}/samples", sysfs::FOLDER.as_deref().unwrap_or("."));
        let log = std::fs::File::options()
            .create(true)
            .append(true)
            .open(path);
        log.and_then(|mut log| log.write_all(format!("{count}\n").as_bytes()))
            .map_err(|cause| cause.to_string())
    }
}

fn record(gfx: Gfx, sample: &WaveSample, origin: &Origin) -> [u32; 16] {
    let place = sample.place;
    let (simd, slot) = (u32::from(sample.simd), u32::from(sample.slot));
    let mut pc = sample.pc.0;
    let hardware_id = if gfx.major == 9 {
        place.engine << 13 | place.array << 12 | place.wgp << 8 | simd << 4 | slot
    } else {
        // A gfx1201 takes the trap only when the wait is over, as its real samples show.
        if sample.activity == Activity::Waiting {
            pc = sample.next_pc.0;
        }
        place.engine << 18 | place.array << 16 | simd << 14 | place.wgp << 10 | slot
    };
    let Range { start, end } = origin.time_ns;
    let time_ns = start + (sample.progress * (end - start) as f64) as u64;
    bytemuck::cast([
        pc,
        u64::MAX >> (64 - sample.lanes),
        0,
        u64::from(place.die << 8) << 32,
        hardware_id.into(),
        0,
        ticks(time_ns),
        u64::from(origin.doorbell) << 32 | origin.slot,
    ])
}

/// gfx942's `SQ_PERF_SNAPSHOT_DATA`.
fn snapshot(activity: Activity, has_error: bool) -> u32 {
    const NO_INSTRUCTION: u32 = 13;
    let (issued, reason) = match activity {
        Activity::Issuing => (true, 7),
        Activity::Fetching => (false, 0),
        Activity::Depending => (false, 1),
        Activity::Waiting => (false, 2),
        Activity::AtBarrier => (false, 4),
        Activity::Stalled => (false, 6),
    };
    let kind = if issued { 0 } else { NO_INSTRUCTION };
    u32::from(has_error) << 26 | reason << 7 | kind << 3 | u32::from(issued) << 1 | 1
}

/// Claims a place in the buffer that is filling. A sample that finds none is counted all the same.
fn store(block: u64, record: [u32; 16], memory: &Mapped, events: &Events) -> Result<(), String> {
    let claimed = memory.atomic(block)?.fetch_add(1, AcqRel);
    let (buffer, place) = (claimed >> 63, claimed & (u64::MAX >> 1));
    let capacity = u64::from(memory.load::<u32>(block + CAPACITY)?);
    if place >= capacity {
        return Ok(());
    }
    let target = block + FIRST_SAMPLE + SAMPLE_BYTES * (buffer * capacity + place);
    // SAFETY: the whole sample is mapped.
    unsafe {
        memory
            .pointer(target, SAMPLE_BYTES as usize)?
            .cast::<[u32; 16]>()
            .write_unaligned(record)
    };
    let fields = block + BUFFER_FIELDS_BYTES * buffer;
    // The count is the low half of this word, and never carries.
    let written = memory.atomic(fields + WRITTEN)?.fetch_add(1, AcqRel) as u32;
    if written == memory.load::<u32>(fields + WATERMARK)?
        && let Some(done) = Signal::new(memory.load(fields + DONE_SIGNAL)?)
    {
        done.clear(memory, events)?;
    }
    Ok(())
}
