//! The cost of each instruction. The figures are round and fixed: they give traces a realistic shape, and predict
//! nothing.

use crate::Model;
use wavetap_core::isa::{Class, Instruction};
use wavetap_core::sqtt::Category;

/// Cycles from a vector memory access leaving its pipe to its completion.
pub(crate) const VECTOR_MEMORY_LATENCY: u32 = 480;
pub(crate) const SCALAR_MEMORY_LATENCY: u32 = 120;
pub(crate) const LDS_LATENCY: u32 = 64;
/// Cycles until the first instruction at a branch's target, or of a new wave, can issue.
pub(crate) const FETCH_LATENCY: u32 = 16;
const VECTOR_MEMORY_BYTES_PER_CYCLE: u32 = 64;
const LDS_BYTES_PER_CYCLE: u32 = 128;
/// The cycles of a matrix instruction that has no published figure.
const MATRIX_CYCLES: u32 = 32;
/// Transcendental and double-precision arithmetic runs at a quarter of the rate.
const SLOW_ARITHMETIC: &[&str] = &[
    "_f64", "v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_",
];

/// The pipe that an instruction occupies. Each SIMD has the first three, and a unit's SIMDs share the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pipe {
    Scalar,
    Vector,
    Matrix,
    Lds,
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// The instruction issues when `pipe` is free, and holds it for `cycles`.
    Issue {
        category: Category,
        pipe: Pipe,
        cycles: u32,
    },
    /// The sequencer handles it itself, once the counters that it names allow.
    Immediate,
    /// The wave waits for the whole workgroup, after a message of its own if it is `announced`.
    Barrier { announced: bool },
}

/// The cost of one line of a program.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    pub(crate) action: Action,
    /// Cycles from leaving the pipe until the wait counters fall again.
    pub(crate) latency: u32,
    /// The bytes that a wave's access moves.
    pub(crate) bytes: u32,
}

impl Cost {
    pub(crate) fn of(model: &Model, instruction: &Instruction, lanes: u32) -> Self {
        let beat = model.beat;
        let name = instruction.mnemonic();
        let bytes = lanes * bytes_per_lane(name);
        let issue = |category, pipe, cycles: u32| Action::Issue {
            category,
            pipe,
            cycles: cycles.next_multiple_of(beat),
        };
        let memory = |category| {
            (
                issue(
                    category,
                    Pipe::Memory,
                    bytes.div_ceil(VECTOR_MEMORY_BYTES_PER_CYCLE),
                ),
                VECTOR_MEMORY_LATENCY,
            )
        };
        let (action, latency) = match instruction.class() {
            _ if instruction.is_barrier() => (
                Action::Barrier {
                    announced: instruction.class() == Class::Barrier,
                },
                0,
            ),
            _ if instruction.is_matrix() => {
                let cycles = model
                    .family
                    .matrix_cycles(model.gfx(), instruction)
                    .unwrap_or(MATRIX_CYCLES);
                (issue(Category::VALU, Pipe::Matrix, cycles), 0)
            }
            Class::Valu | Class::Move64 | Class::ScaledMatrix => {
                let slow = SLOW_ARITHMETIC.iter().any(|part| name.contains(part));
                (
                    issue(
                        Category::VALU,
                        Pipe::Vector,
                        lanes.div_ceil(model.simd_lanes) * if slow { 4 } else { 1 },
                    ),
                    0,
                )
            }
            Class::Salu => (
                issue(Category::SALU, Pipe::Scalar, 1),
                SCALAR_MEMORY_LATENCY,
            ),
            Class::Branch => (issue(Category::NEXT, Pipe::Scalar, 1), 0),
            Class::Smem => (
                issue(Category::SMEM, Pipe::Scalar, 1),
                SCALAR_MEMORY_LATENCY,
            ),
            Class::Lds => (
                issue(
                    Category::LDS,
                    Pipe::Lds,
                    bytes.div_ceil(LDS_BYTES_PER_CYCLE),
                ),
                LDS_LATENCY,
            ),
            Class::Vmem => memory(Category::VMEM),
            Class::Flat => memory(Category::FLAT),
            Class::Bvh => memory(Category::BVH),
            Class::Immed
                if name.starts_with("s_barrier_signal") || name.starts_with("s_sendmsg") =>
            {
                (issue(Category::MESSAGE, Pipe::Scalar, 1), LDS_LATENCY)
            }
            _ => (Action::Immediate, 0),
        };
        Self {
            action,
            latency,
            bytes,
        }
    }
}

fn bytes_per_lane(mnemonic: &str) -> u32 {
    const WIDTHS: &[(&str, u32)] = &[
        ("x4", 16),
        ("b128", 16),
        ("x3", 12),
        ("b96", 12),
        ("x2", 8),
        ("b64", 8),
    ];
    let one = WIDTHS
        .iter()
        .find(|(suffix, _)| mnemonic.ends_with(suffix))
        .map_or(4, |&(_, bytes)| bytes);
    let twice = ["read2", "write2", "2addr"]
        .iter()
        .any(|part| mnemonic.contains(part));
    one << u32::from(twice)
}
