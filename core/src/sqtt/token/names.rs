//! The kinds of token, and the fields that they can have.

use crate::sqtt::named::named;

named! {
    /// What a token says. Its bits differ between formats; its meaning does not.
    Kind {
        /// A prefix that the format does not use.
        UNASSIGNED = 0,
        /// An instruction issued, with a code for its type.
        INST = 1,
        /// A plain vector instruction issued.
        VALU = 2,
        /// One wave finished an instruction that uses no pipe, such as a wait.
        IMMED_ONE = 3,
        /// Several waves did.
        IMMED_MASK = 4,
        /// Waves have an instruction that cannot issue yet.
        READY = 5,
        /// What each wave of a SIMD did in one issue slot.
        ISSUE = 6,
        /// The address at which a wave goes on.
        NEW_PC = 7,
        /// A wave starts, or is saved or restored.
        WAVE_START = 8,
        /// The same, with its workgroup or its resources.
        WAVE_START_EXT = 9,
        /// A wave's resources were allocated.
        WAVE_ALLOC = 10,
        /// A wave ends.
        WAVE_END = 11,
        /// The value of an `s_ttracedata`.
        SHADER_DATA = 12,
        /// The value of an `s_ttracedata_imm`.
        SHADER_DATA_SHORT = 13,
        /// A register was written.
        REG = 14,
        /// A compute register was written.
        REG_CS = 15,
        /// A draw or dispatch was initiated.
        REG_INIT = 16,
        /// An event passed down the pipeline.
        EVENT = 17,
        /// An event was synchronised.
        EVENT_SYNC = 18,
        /// Something happened to the trace itself.
        MISC = 19,
        /// A sample of four counters.
        PERF = 20,
        /// A sample of the utilisation counters.
        UTIL_COUNTER = 21,
        /// An ALU instruction executes.
        ALU_EXEC = 22,
        /// A memory instruction executes.
        VMEM_EXEC = 23,
        /// The active lanes of one wave.
        EXEC_COUNT1 = 24,
        /// The active lanes of three waves.
        EXEC_COUNT3 = 25,
        /// How a workgroup processor splits its memory between LDS and cache.
        LDS_CONFIG = 26,
        /// The format's version and what is traced.
        HEADER = 27,
        /// Padding.
        NOP = 28,
        /// A few cycles passed.
        TIME = 29,
        /// Up to 255 cycles passed.
        MEDIUM_TIME = 30,
        /// Many cycles passed, or a reading of the real-time clock.
        TIMESTAMP = 31,
    }
}

named! {
    /// A field of a token.
    Field {
        /// The wave slot within a SIMD.
        SLOT = 1,
        /// The SIMD.
        SIMD = 2,
        /// The compute unit, or from gfx10 on the workgroup processor.
        CU = 3,
        /// The shader array.
        ARRAY = 4,
        /// An instruction's type, or the kind of a `MISC` or `REG_INIT`.
        CODE = 5,
        /// One bit a wave slot; in an `ISSUE`, two.
        MASK = 6,
        /// The second half of a wave64.
        HALF = 7,
        /// A position in the list of recent VALU waves, with a time delta.
        SELECTOR = 8,
        /// An address divided by four.
        PC = 9,
        /// The address is not valid.
        ERROR = 10,
        /// The command processor's micro-engine.
        ME = 11,
        /// The micro-engine's pipe.
        PIPE = 12,
        /// The pipe's queue.
        QUEUE = 13,
        /// The wave's threads; values above 64 mark context switches.
        COUNT = 14,
        /// The workgroup.
        GROUP = 15,
        /// The token describes LDS instead of a workgroup.
        LDS_FORM = 16,
        /// The workgroup's last wave.
        LAST = 17,
        /// The wave allocates vector registers as it runs.
        DYNAMIC_VGPRS = 18,
        /// A register's address.
        ADDRESS = 19,
        /// The payload.
        DATA = 20,
        /// The register is a compute register.
        COMPUTE = 21,
        /// The graphics context.
        CONTEXT = 22,
        /// The class of a register or event.
        CLASS = 23,
        /// The write took effect.
        VALID = 24,
        /// The address space.
        VMID = 25,
        /// The number of an event, counter set or cluster.
        ID = 26,
        /// The event reached the bottom of the pipe.
        BOTTOM_OF_PIPE = 27,
        /// The data is an execution mask.
        EXEC_FORM = 28,
        /// Who wrote the data; 0 is the shader itself.
        SOURCE = 29,
        /// The execution unit.
        UNIT = 30,
        /// Which four counters were sampled.
        BANK = 31,
        /// Active lanes; 127 is invalid.
        LANES = 32,
        /// A vector instruction wrote the execution mask.
        BY_VALU = 33,
        /// The split between LDS and cache.
        SPLIT = 34,
        /// The format's version.
        VERSION = 35,
        /// The rate of double-precision instructions.
        DP_RATE = 36,
        /// How much slower the slow ones among them are.
        DP_DERATE = 37,
        /// The capture swaps between buffers.
        DOUBLE_BUFFERED = 38,
        /// An `s_barrier_wait` may leave no token.
        SILENT_BARRIER_WAITS = 39,
        /// Transcendentals take two cycles, not four.
        FAST_TRANSCENDENTALS = 40,
        /// The value is a reading of the real-time clock.
        REALTIME = 41,
        /// Tokens were lost.
        LOST = 42,
        /// The value is a number of cycles that passed.
        ELAPSED = 43,
        /// The streaming counters were sampled.
        SPM_SAMPLE = 44,
        /// The graphics core was rinsed.
        GC_RINSE = 45,
        /// Waves are asked to save their context.
        SAVE_CONTEXT = 46,
        /// The shaders stall because the trace cannot keep up.
        STALL_BEGIN = 47,
        /// They run again.
        STALL_END = 48,
        /// The shaders stall to limit a current surge.
        DIDT_BEGIN = 49,
        /// They run again.
        DIDT_END = 50,
        /// A cluster's first workgroup follows.
        CLUSTER_FIRST = 51,
        /// A cluster's last wave follows.
        CLUSTER_LAST = 52,
    }
}
