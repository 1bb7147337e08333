//! What a caller asks to have traced.

use crate::BuildError;
use crate::chip::TraceTables;

/// An SQ counter that is written into the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceCounter {
    /// The SQ event.
    pub event: u32,
    /// The SIMDs that count it.
    pub simd_mask: u32,
}

impl TraceCounter {
    /// `event`, counted on the SIMDs in `simd_mask`.
    pub const fn new(event: u32, simd_mask: u32) -> Self {
        Self { event, simd_mask }
    }
}

/// What is traced, and into how much memory. The limits are in [`TraceTables`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The compute unit, or on RDNA the WGP, whose instructions are traced in each engine. Default 0.
    pub target_cu: u32,
    /// A bit for each traced shader engine of the device. Bits past the last engine are dropped. Default 1.
    pub engine_mask: u64,
    /// The SIMDs: a mask on gfx9, an index on later chips. Bits that do not fit are dropped. Default 15.
    pub simd_select: u32,
    /// The size of each data buffer, for all engines together. Default 192 MiB.
    pub buffer_bytes: u64,
    /// How many data buffers take turns. With more than one, only one engine can be traced. Default 1.
    pub buffers: u32,
    /// Traces only the starts and ends of waves. Default false.
    pub occupancy_only: bool,
    /// Puts the clock's rate, and on gfx9 readings of it, into the trace. Default true.
    pub timestamps: bool,
    pub(super) counters: heapless::Vec<TraceCounter, { TraceTables::MAX_COUNTERS }>,
    /// How seldom its [counters](Self::counters) are written, from 0 to 31. Without it they are programmed but do not run.
    pub counter_period: Option<u32>,
    /// The compute units whose counters are written. Default all.
    pub counter_cu_mask: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            target_cu: 0,
            engine_mask: 1,
            simd_select: 0xf,
            buffer_bytes: 192 << 20,
            buffers: 1,
            occupancy_only: false,
            timestamps: true,
            counters: heapless::Vec::new(),
            counter_period: None,
            counter_cu_mask: u32::MAX,
        }
    }
}

impl Settings {
    /// The counters to write into the trace. Chips that cannot do so ignore them.
    pub fn counters(&self) -> &[TraceCounter] {
        &self.counters
    }

    /// Adds a counter to the trace, if there is room for it.
    pub fn add_counter(&mut self, counter: TraceCounter) -> Result<(), BuildError> {
        let max = TraceTables::MAX_COUNTERS as u64;
        let too_many = BuildError::OutOfRange {
            what: "the number of counters in a trace",
            value: max + 1,
            min: 0,
            max,
        };
        self.counters.push(counter).map_err(|_| too_many)
    }

    pub(super) fn check_counters(&self) -> Result<(), BuildError> {
        let period = self.counter_period.unwrap_or(0).into();
        BuildError::check_range(
            "the period of a trace's counters",
            period,
            0,
            TraceTables::MAX_COUNTER_PERIOD.into(),
        )?;
        for counter in &self.counters {
            BuildError::check_range(
                "the event of a counter in a trace",
                counter.event.into(),
                0,
                0xff_ffff,
            )?;
            BuildError::check_range(
                "the SIMD mask of a counter in a trace",
                counter.simd_mask.into(),
                0,
                0xf,
            )?;
        }
        Ok(())
    }
}
