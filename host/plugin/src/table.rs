//! The layout of the table, and of what its calls take.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::marker::PhantomData;
use wavetap_core::catalogue::Product;
use wavetap_core::chip::Chip;
use wavetap_core::isa::{Instruction, OccupancyLimits, SampleKernels};
use wavetap_core::peaks::Peaks;
use wavetap_core::sampling::Sampling;
use wavetap_core::sqtt::{
    self, Anchor, Detail, Executed, Location, Span, Step, Summary, SurveyCounts, TraceInfo, Wave,
};
use wavetap_core::{Gfx, Target};

/// The name under which a plugin exports its [`Table`].
pub const SYMBOL: &str = "WAVETAP_PLUGIN";

/// The version of the table. It rises with any change to the table, or to the layout or meaning of what crosses it.
pub const VERSION: u32 = 2;

/// The start of a table, which is the same in every version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Header {
    pub(crate) magic: [u8; 8],
    pub(crate) version: u32,
    /// A digest of the sizes of all that crosses, which catches builds between two versions.
    pub(crate) layout: u32,
}

pub(crate) const HEADER: Header = Header {
    magic: *b"wavetap\x7f",
    version: VERSION,
    layout: digest(&[
        size_of::<Table>(),
        size_of::<Target>(),
        size_of::<Product>(),
        size_of::<Peaks>(),
        size_of::<Sampling>(),
        size_of::<Chip>(),
        size_of::<Instruction>(),
        size_of::<OccupancyLimits>(),
        size_of::<SampleKernels>(),
        size_of::<TraceInfo>(),
        size_of::<Step>(),
        size_of::<Summary>(),
        size_of::<SurveyCounts>(),
        size_of::<Piece<'_>>(),
        size_of::<Wave>(),
        size_of::<Executed>(),
        size_of::<Anchor>(),
        size_of::<Span>(),
        size_of::<sqtt::Occupancy>(),
        size_of::<sqtt::Dispatch>(),
        size_of::<sqtt::Event>(),
        size_of::<sqtt::CounterSample>(),
        size_of::<sqtt::ShaderData>(),
        size_of::<sqtt::Realtime>(),
        size_of::<sqtt::OtherSimd>(),
        size_of::<sqtt::TimedToken>(),
    ]),
};

const fn digest(sizes: &[usize]) -> u32 {
    match sizes {
        [] => 0,
        [size, rest @ ..] => (digest(rest) ^ *size as u32).wrapping_mul(0x0100_0193),
    }
}

/// The plugin's family. Only the plugin looks behind it.
pub(crate) type FamilyHandle = *const c_void;

/// One of the plugin's decoders. Only the plugin looks behind it, and it frees it.
pub(crate) type DecoderHandle = *mut c_void;

/// A family's services as C functions. One that returns `false` or null has no answer, or has panicked.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Table {
    pub(crate) header: Header,
    pub(crate) family: FamilyHandle,
    pub(crate) describe: unsafe extern "C" fn(FamilyHandle, &mut Description) -> bool,
    pub(crate) sheet: unsafe extern "C" fn(FamilyHandle, usize, &mut Slice<'static, u8>) -> bool,
    pub(crate) chip: unsafe extern "C" fn(FamilyHandle, Gfx) -> Option<&'static Chip>,
    pub(crate) classify:
        unsafe extern "C" fn(FamilyHandle, Gfx, Slice<'_, u8>, SliceMut<'_, Instruction>) -> usize,
    pub(crate) classify_text:
        unsafe extern "C" fn(FamilyHandle, Gfx, Slice<'_, u8>, u32, &mut Instruction) -> bool,
    pub(crate) matrix_cycles:
        unsafe extern "C" fn(FamilyHandle, Gfx, &Instruction, &mut u32) -> bool,
    pub(crate) occupancy_limits:
        unsafe extern "C" fn(FamilyHandle, Gfx, &mut OccupancyLimits) -> bool,
    pub(crate) sample_kernels: unsafe extern "C" fn(FamilyHandle, Gfx, &mut SampleKernels) -> bool,
    pub(crate) recognise: unsafe extern "C" fn(FamilyHandle, Slice<'_, u8>, &mut TraceInfo) -> bool,
    pub(crate) write_trace:
        unsafe extern "C" fn(FamilyHandle, Gfx, Location, Slice<'_, Step>, &Receiver) -> bool,
    pub(crate) open_decoder:
        unsafe extern "C" fn(FamilyHandle, Slice<'_, u8>, Detail) -> DecoderHandle,
    pub(crate) feed:
        unsafe extern "C" fn(DecoderHandle, Slice<'_, u8>, bool, &Sink, &mut usize) -> bool,
    pub(crate) finish: unsafe extern "C" fn(DecoderHandle, &Sink, &mut Summary) -> bool,
    pub(crate) close_decoder: unsafe extern "C" fn(DecoderHandle),
    pub(crate) survey:
        unsafe extern "C" fn(FamilyHandle, Stretch<'_>, &mut SurveyCounts, &Receiver) -> bool,
    pub(crate) fork:
        unsafe extern "C" fn(DecoderHandle, &SurveyCounts, Slice<'_, u8>) -> DecoderHandle,
    pub(crate) seam: unsafe extern "C" fn(DecoderHandle, &mut Summary, &mut u64, &Receiver) -> bool,
}

// SAFETY: `family` points at a `&'static dyn Family`, and a `Family` is `Send` and `Sync`.
unsafe impl Send for Table {}
// SAFETY: as above.
unsafe impl Sync for Table {}

/// The facts about a family that stay the same as long as the plugin is loaded.
#[repr(C)]
pub(crate) struct Description {
    pub(crate) name: Slice<'static, u8>,
    pub(crate) targets: Slice<'static, Target>,
    pub(crate) products: Slice<'static, Product>,
    pub(crate) peaks: Slice<'static, Peaks>,
    pub(crate) sampling: Slice<'static, Sampling>,
}

/// The arguments of [`sqtt::TraceFormats::survey`].
#[repr(C)]
pub(crate) struct Stretch<'a> {
    pub(crate) trace: Slice<'a, u8>,
    pub(crate) window: Slice<'a, u8>,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

/// The host's way to copy bytes that the plugin owns.
#[repr(C)]
pub(crate) struct Receiver {
    pub(crate) context: *mut c_void,
    pub(crate) take: unsafe extern "C" fn(*mut c_void, Slice<'_, u8>),
}

/// The host's [`sqtt::Sink`].
#[repr(C)]
pub(crate) struct Sink {
    pub(crate) context: *mut c_void,
    pub(crate) records: unsafe extern "C" fn(*mut c_void, u32, Slice<'_, u8>),
    pub(crate) piece: unsafe extern "C" fn(*mut c_void, Piece<'_>) -> usize,
    pub(crate) horizon: unsafe extern "C" fn(*mut c_void, i64),
}

/// An [`sqtt::Piece`].
#[repr(C)]
pub(crate) struct Piece<'a> {
    pub(crate) wave: &'a Wave,
    pub(crate) instructions: SliceMut<'a, Executed>,
    pub(crate) ready: usize,
    pub(crate) anchors: Slice<'a, Anchor>,
    pub(crate) timeline: Slice<'a, Span>,
    pub(crate) last: bool,
}

/// A `&[T]` with a fixed layout.
#[repr(C)]
pub(crate) struct Slice<'a, T> {
    start: *const T,
    length: usize,
    borrows: PhantomData<&'a [T]>,
}

impl<'a, T> Slice<'a, T> {
    pub(crate) fn new(slice: &'a [T]) -> Self {
        Self {
            start: slice.as_ptr(),
            length: slice.len(),
            borrows: PhantomData,
        }
    }

    pub(crate) fn get(self) -> &'a [T] {
        // SAFETY: these are the parts of a `&'a [T]`, taken by `new` on one side of the table or the other.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

/// A `&mut [T]` with a fixed layout.
#[repr(C)]
pub(crate) struct SliceMut<'a, T> {
    start: *mut T,
    length: usize,
    borrows: PhantomData<&'a mut [T]>,
}

impl<'a, T> SliceMut<'a, T> {
    pub(crate) fn new(slice: &'a mut [T]) -> Self {
        Self {
            length: slice.len(),
            start: slice.as_mut_ptr(),
            borrows: PhantomData,
        }
    }

    pub(crate) fn get(self) -> &'a mut [T] {
        // SAFETY: these are the parts of a `&'a mut [T]`, which `new` gave up and which only this call gives back.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.length) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavetap_core::{chip, isa, peaks, sampling};
    use wavetap_testkit::{Pinned, assert_pinned};

    macro_rules! layouts {
        ($($type:path { $($field:ident)* })*) => {
            Pinned::from([$((
                stringify!($type).to_owned(),
                [
                    format!("bytes={}", size_of::<$type>()),
                    $(format!("{}@{}", stringify!($field), std::mem::offset_of!($type, $field)),)*
                ].into(),
            )),*])
        };
    }

    #[test]
    fn what_crosses_the_table_has_the_layout_of_this_version() {
        let mut pinned = layouts! {
            Table { header family describe sheet chip classify classify_text matrix_cycles occupancy_limits
                sample_kernels recognise write_trace open_decoder feed finish close_decoder survey fork seam }
            Stretch { trace window start end }
            Description { name targets products peaks sampling }
            Sink { context records piece horizon }
            Piece { wave instructions ready anchors timeline last }
            Gfx { major minor step }
            Target { gfx elf_machine }
            Product { gfx counters_of xccs shader_engines arrays_per_engine cu_slots_per_array compute_units
                simds_per_cu waves_per_simd wave_size lds_kib clock_mhz }
            Peaks { gfx memory_sustained_percent xccs compute_units clock_mhz memory_gbps memory_cache_mib
                memory_cache_gbps l2_kib l2_channels l2_channel_bytes pci_device unit product }
            peaks::UnitRates { l1_bytes lds_bytes vector matrix }
            Sampling { gfx host_trap_since stochastic_since features layout }
            sampling::Layout { xcc engine array unit simd slot valid error snapshot_slot issued instruction_type
                stall_reason wave_count pipes_issued pipes_stalled past_prefix types reasons }
            chip::Chip { gfx max_xccs xccs_per_io_die wgps_per_array features bases encoding controls index counters
                trace blocks }
            chip::IpBases { gc athub aigc }
            chip::Pm4Encoding { features streaming_policy register_write_policy memory_write_policy memory_destination
                poll_interval flush_range flush_caches release_actions }
            chip::IndexFields { instance array engine wgp_instance_shift }
            chip::Field { shift width }
            chip::CounterValues { perfmon_stop stages_for_caches stages_for_sq accumulate_events }
            chip::TraceTables { features mask mask_cu mask_simd tokens occupancy_tokens idle_tokens idle_bytes off
                mode size several_buffers buffer_limit_log2 status_finish_pending status_busy status_error status_full
                write_pointer_mask }
            chip::Block { name id pool attributes event_mask select_base }
            chip::Slot { select control lo hi }
            isa::Instruction {}
            isa::OccupancyLimits { wave_size wave_slots simds vgprs vgpr_granule vgpr_block sgprs sgpr_granule
                lds_bytes lds_granule }
            isa::SampleKernels { launch minimal gemm }
            isa::Launch { rsrc wave_size vgprs agprs sgprs elf_features padding }
            sqtt::TraceInfo { generation version cu simds issue_cycles header_bytes lds_granule features }
            sqtt::Step {}
            sqtt::Summary { end_time realtime_hz damage_offset matrix_instructions counter_interval damage }
            sqtt::SurveyCounts { bytes overrun_bits waves }
            sqtt::Wave { serial begin end location origin contexts }
            sqtt::Executed {}
            sqtt::Anchor { index pc }
            sqtt::Span {}
            sqtt::Location { cu simd slot }
            sqtt::Origin { me pipe workgroup cluster }
            sqtt::Pc { code_object address }
            sqtt::Occupancy { pc time location origin }
            sqtt::Dispatch { entry time vgprs sgprs lds_bytes workgroup flags user_sgprs me pipe }
            sqtt::Event { time payload kind me pipe flags }
            sqtt::CounterSample { time values cu bank }
            sqtt::ShaderData { time value location flags }
            sqtt::Realtime { time ticks }
            sqtt::OtherSimd { time cycles cu category }
            sqtt::TimedToken { time offset }
        };
        let controls = wavetap_gfx9::GFX90A
            .controls
            .iter()
            .map(|(it, _)| format!("{}={}", it.name(), it as usize));
        pinned.insert("chip::Control".into(), controls.collect());
        pinned.insert(
            "Header".into(),
            [format!("layout={:#x}", HEADER.layout)].into(),
        );
        assert_pinned(format!("tests/abi-{VERSION}.txt"), &pinned);
    }
}
