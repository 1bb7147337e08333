//! Markers that tell a trace's decoder where code objects are.

use crate::chip::Control;
use crate::pm4::Sequencer;
use crate::topology::Gpu;
use crate::{BuildError, GpuAddress};

/// The kind of each value of a marker.
mod kind {
    pub(super) const END: u32 = 0;
    pub(super) const SIZE: [u32; 2] = [1, 4];
    pub(super) const ADDRESS: [u32; 2] = [2, 3];
    pub(super) const ID: [u32; 2] = [5, 6];
}

/// The word that announces a value, with the value's kind from bit 8.
const ANNOUNCE: u32 = 4;
/// An id below this shares the last value with the two flags.
const SHORT_ID_LIMIT: u64 = 1 << 30;

/// The loading or unloading of a code object, for writing into a running trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marker {
    /// The code object.
    pub id: u64,
    /// Where it is loaded and how large it is; `None` if it is being unloaded.
    pub loaded_at: Option<(GpuAddress, u64)>,
    /// Whether it was there before the trace began.
    pub from_start: bool,
}

impl Marker {
    /// Code object `id` now takes `bytes` bytes at `address`.
    pub const fn load(id: u64, address: GpuAddress, bytes: u64) -> Self {
        Self {
            id,
            loaded_at: Some((address, bytes)),
            from_start: false,
        }
    }

    /// Code object `id` is gone.
    pub const fn unload(id: u64) -> Self {
        Self {
            id,
            loaded_at: None,
            from_start: false,
        }
    }

    /// With [`from_start`](field@Self::from_start) set as given.
    #[must_use]
    pub const fn from_start(self, from_start: bool) -> Self {
        Self { from_start, ..self }
    }

    /// Writes the marker's stream, and gives its length in dwords.
    pub fn write(&self, gpu: &Gpu<'_>, buffer: &mut [u32]) -> Result<usize, BuildError> {
        Sequencer::run(gpu, buffer, |out| {
            if let Some((address, bytes)) = self.loaded_at {
                say_both_halves(out, kind::ADDRESS, address.0);
                say_both_halves(out, kind::SIZE, bytes);
            }
            let mut end = u32::from(self.loaded_at.is_none()) | u32::from(self.from_start) << 1;
            if self.id < SHORT_ID_LIMIT {
                end |= (self.id as u32) << 2;
            } else {
                say_both_halves(out, kind::ID, self.id);
            }
            say(out, kind::END, end);
        })
    }
}

fn say_both_halves(out: &mut Sequencer<'_, '_>, [low, high]: [u32; 2], value: u64) {
    say(out, low, value as u32);
    say(out, high, (value >> 32) as u32);
}

fn say(out: &mut Sequencer<'_, '_>, kind: u32, value: u32) {
    out.broadcast();
    out.set(Control::SQ_THREAD_TRACE_USERDATA_2, ANNOUNCE | kind << 8);
    out.set(Control::SQ_THREAD_TRACE_USERDATA_2, value);
}
