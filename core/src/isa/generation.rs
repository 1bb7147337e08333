//! What differs between generations in the meaning of an instruction, as a table.
//!
//! The table is here and not in the families because a listing comes with nothing but its generation's number.

use super::Class;
use super::WaitCounter::{self, *};

/// A counter's place in the operand of `s_waitcnt`: its pieces as a lowest bit and a width, the low piece first.
pub(super) type WaitField = (WaitCounter, &'static [(u8, u8)]);

/// The rules that the targets of one generation share. A family names its own in its instruction set.
#[derive(Debug)]
#[doc(hidden)]
#[cfg_attr(
    not(feature = "alloc"),
    expect(dead_code, reason = "some rules are the stitcher's")
)]
pub struct Generation {
    /// Beginnings of mnemonics whose class is not the usual one.
    pub(super) special_classes: &'static [(&'static str, Class)],
    /// The operand of `s_waitcnt`. Without fields, the instruction is another name for `s_wait_idle`.
    pub(super) waitcnt_fields: &'static [WaitField],
    /// The counters that `s_wait_idle` waits on.
    pub(super) idle_counters: &'static [WaitCounter],
    /// The highest value of `lgkmcnt`.
    pub(super) max_lgkmcnt: u16,
    /// The counter of scalar memory and messages.
    pub(super) scalar_counter: WaitCounter,
    pub(super) lds_counter: WaitCounter,
    pub(super) load_counter: WaitCounter,
    pub(super) store_counter: WaitCounter,
    /// Parts of the mnemonics of vector memory instructions that are counted as neither loads nor stores.
    pub(super) special_counters: &'static [(&'static str, WaitCounter)],
    /// Whether a trace can report two neighbouring instructions in the wrong order.
    pub(crate) swaps_neighbours: bool,
    /// Whether an instruction with no active lane shows as an immediate.
    pub(crate) masks_as_immediates: bool,
    /// Whether a wave without a start address begins at address 0, as it does in AMD's decoder.
    pub(crate) starts_at_null: bool,
}

impl Generation {
    /// Vega and CDNA.
    pub const GFX9: Self = Self {
        special_classes: &[
            ("v_mfma_scale_", Class::ScaledMatrix),
            ("s_barrier", Class::Barrier),
        ],
        waitcnt_fields: &[
            (Vm, &[(0, 4), (14, 2)]),
            (Lgkm, &[(8, 4)]),
            (Export, &[(4, 3)]),
        ],
        idle_counters: &[Vm, Vs, Lgkm, Export],
        max_lgkmcnt: 15,
        scalar_counter: Lgkm,
        lds_counter: Lgkm,
        load_counter: Vm,
        store_counter: Vm,
        special_counters: &[],
        swaps_neighbours: true,
        masks_as_immediates: false,
        starts_at_null: false,
    };

    /// RDNA 1 and 2.
    pub const GFX10: Self = Self {
        special_classes: &[],
        waitcnt_fields: &[
            (Vm, &[(0, 4), (14, 2)]),
            (Lgkm, &[(8, 6)]),
            (Export, &[(4, 3)]),
        ],
        max_lgkmcnt: 63,
        store_counter: Vs,
        swaps_neighbours: false,
        masks_as_immediates: true,
        ..Self::GFX9
    };

    /// RDNA 3 and 3.5.
    pub const GFX11: Self = Self {
        waitcnt_fields: &[(Vm, &[(10, 6)]), (Lgkm, &[(4, 6)]), (Export, &[(0, 3)])],
        ..Self::GFX10
    };

    /// RDNA 4 and MI400.
    pub const GFX12: Self = Self {
        special_classes: &[("v_mov_b64", Class::Move64), ("ds_bvh", Class::Bvh)],
        waitcnt_fields: &[],
        idle_counters: &[Export, Load, Store, Sample, Bvh, Ds, Km],
        scalar_counter: Km,
        lds_counter: Ds,
        load_counter: Load,
        store_counter: Store,
        special_counters: &[
            ("tensor_", Tensor),
            ("_async_", Async),
            ("global_wb", Store),
            ("image_bvh", Bvh),
            ("image_sample", Sample),
            ("image_gather", Sample),
            ("image_get_lod", Sample),
            ("image_msaa", Sample),
        ],
        starts_at_null: true,
        ..Self::GFX11
    };

    /// The generation that a listing or a trace's header names by its major number, or the nearest one.
    pub(crate) const fn numbered(major: u8) -> &'static Self {
        match major {
            ..=9 => &Self::GFX9,
            10 => &Self::GFX10,
            11 => &Self::GFX11,
            12.. => &Self::GFX12,
        }
    }

    /// The highest value of `counter`, with every bit of its field set. To wait for that is not to wait.
    pub(super) const fn max_count(&self, counter: WaitCounter) -> u16 {
        match counter {
            Export | Bvh => 7,
            Lgkm => self.max_lgkmcnt,
            Km => 31,
            _ => 63,
        }
    }
}
