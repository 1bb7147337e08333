//! The kinds of instruction that stitching tells apart.

use super::generation::Generation;

/// How an instruction shows in a thread trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Class {
    /// An export, or no instruction at all.
    Unknown,
    /// A hint to the sequencer, which leaves no token.
    Skip,
    /// Handled by the sequencer itself: waits, messages, no-ops.
    Immed,
    /// Scalar memory.
    Smem,
    /// Vector memory: buffer, image, global and scratch.
    Vmem,
    /// A flat access, which may reach memory or the LDS.
    Flat,
    /// The local data share.
    Lds,
    /// Ray tracing.
    Bvh,
    /// Scalar arithmetic, calls and indirect jumps.
    Salu,
    /// Vector arithmetic, matrix instructions included.
    Valu,
    /// A direct branch, conditional or not.
    Branch,
    /// A gfx9 matrix instruction with a scale prefix, which takes an issue slot of its own.
    ScaledMatrix,
    /// gfx12's `v_mov_b64`, which takes two cycles.
    Move64,
    /// gfx9's `s_barrier`, which leaves two entries.
    Barrier,
}

/// The beginnings that give a class, sorted. A scalar instruction that reaches none is [`Class::Salu`] too, but those
/// listed stop the search before their operands can reach another key.
#[rustfmt::skip]
const KEYS: &[(&str, Class)] = {
    use Class::{Bvh, Flat, Immed, Lds, Salu, Skip, Smem, Vmem};
    &[
        ("buffer_a", Vmem), ("buffer_d", Vmem), ("buffer_g", Vmem), ("buffer_i", Vmem), ("buffer_l", Vmem),
        ("buffer_nop", Skip), ("buffer_p", Vmem), ("buffer_s", Vmem), ("buffer_w", Vmem), ("cluster_", Vmem),
        ("dds_", Vmem), ("ds_", Lds), ("flat_", Flat), ("global_", Vmem), ("image_a", Vmem), ("image_bvh", Bvh),
        ("image_g", Vmem), ("image_l", Vmem), ("image_m", Vmem), ("image_s", Vmem), ("lds_", Lds), ("s_abs", Salu),
        ("s_add", Salu), ("s_and", Salu), ("s_ash", Salu), ("s_atc", Smem), ("s_atomic", Smem), ("s_barrie", Immed),
        ("s_bcnt", Salu), ("s_bf", Salu), ("s_bit", Salu), ("s_brev", Salu), ("s_buffer", Smem), ("s_call", Salu),
        ("s_clause", Immed), ("s_cls", Salu), ("s_cmov", Salu), ("s_cmp", Salu), ("s_cselect", Salu), ("s_ctz", Salu),
        ("s_cvt", Salu), ("s_dcache", Smem), ("s_decperflvl", Immed), ("s_delay", Skip), ("s_denorm", Salu),
        ("s_endpgm", Immed), ("s_f", Salu), ("s_get_pc", Salu), ("s_getpc", Salu), ("s_getreg", Salu),
        ("s_icache_inv", Immed), ("s_incperflvl", Immed), ("s_inst_prefetch", Immed), ("s_load", Smem), ("s_lsh", Salu),
        ("s_max", Salu), ("s_memrealtime", Smem), ("s_min", Salu), ("s_monitor", Immed), ("s_mov", Salu),
        ("s_mul", Salu), ("s_nand", Salu), ("s_nop", Immed), ("s_nor", Salu), ("s_not", Salu), ("s_or", Salu),
        ("s_pack", Salu), ("s_prefetch", Smem), ("s_quadmask", Salu), ("s_round", Salu), ("s_scratch", Smem),
        ("s_sendmsg", Immed), ("s_set_inst", Immed), ("s_set_pc", Salu), ("s_set_vgpr", Skip), ("s_sethalt", Immed),
        ("s_setkill", Immed), ("s_setpc", Salu), ("s_setprio ", Immed), ("s_setprio_inc", Salu), ("s_setreg", Salu),
        ("s_setvskip", Immed), ("s_sext", Salu), ("s_sleep", Immed), ("s_store", Smem), ("s_sub", Salu),
        ("s_swap_pc", Salu), ("s_swappc", Salu), ("s_trap", Immed), ("s_ttrace", Immed), ("s_version", Immed),
        ("s_wait_alu", Skip), ("s_wait_async", Immed), ("s_wait_bvhcnt", Immed), ("s_wait_dep", Skip),
        ("s_wait_dscnt", Immed), ("s_wait_event", Immed), ("s_wait_expcnt", Immed), ("s_wait_idle", Immed),
        ("s_wait_kmcnt", Immed), ("s_wait_loadcnt", Immed), ("s_wait_samplecnt", Immed), ("s_wait_storecnt", Immed),
        ("s_wait_tensor", Immed), ("s_wait_xcnt", Immed), ("s_waitcnt", Immed), ("s_wakeup", Immed), ("s_wqm", Salu),
        ("s_xnor", Salu), ("s_xor", Salu), ("scratch_", Vmem), ("tbuffer_", Vmem), ("tensor_", Vmem),
    ]
};

impl Class {
    pub(super) const ALL: [Self; 14] = {
        use Class::*;
        [
            Unknown,
            Skip,
            Immed,
            Smem,
            Vmem,
            Flat,
            Lds,
            Bvh,
            Salu,
            Valu,
            Branch,
            ScaledMatrix,
            Move64,
            Barrier,
        ]
    };

    /// The class that AMD's decoder gives to `text`, an instruction with or without its operands.
    pub(super) fn of(generation: &Generation, text: &str) -> Self {
        if text.contains("branch") {
            return Self::Branch;
        }
        for &(beginning, class) in generation.special_classes {
            if text.starts_with(beginning) {
                return class;
            }
        }
        if text.starts_with("v_") {
            return Self::Valu;
        }
        match reached_key(text) {
            Some(class) => class,
            None if text.starts_with("s_") => Self::Salu,
            None => Self::Unknown,
        }
    }
}

/// The class of the first key that `text` spells out. Like AMD's decoder it passes over a character that continues no
/// key, which `s_incperflevel` needs to reach its misspelt one.
fn reached_key(text: &str) -> Option<Class> {
    let mut candidates = KEYS;
    let mut depth = 0;
    // The space ends a bare `s_setprio`.
    for byte in text.bytes().chain([b' ']) {
        let start = candidates.partition_point(|(key, _)| key.as_bytes()[depth] < byte);
        let end = candidates.partition_point(|(key, _)| key.as_bytes()[depth] <= byte);
        if start < end {
            candidates = &candidates[start..end];
            depth += 1;
            if candidates[0].0.len() == depth {
                return Some(candidates[0].1);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_sorted_and_classes_are_listed_by_number() {
        assert!(KEYS.is_sorted_by_key(|(key, _)| key));
        assert!(
            Class::ALL
                .iter()
                .enumerate()
                .all(|(number, class)| *class as usize == number)
        );
    }
}
