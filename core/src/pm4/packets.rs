//! The layout of each packet. Dword 0 is the header.

use super::declare::{Bits, FieldType, Value};
use super::{AtomicOp, Compare, CopyFrom, CopyTo, EventType, Opcode};
use crate::{BuildError, GpuAddress};

packets! {
    /// Writes a register of the config range, 0x2000 to 0x2bff.
    SetConfigReg = SET_CONFIG_REG[3] {
        /// The register, counted from the start of the range.
        register, with_register: u32 = 1[0..=15],
        /// What is written.
        value, with_value: u32 = 2[0..=31],
    }

    /// Writes a register of the queue's shader state, 0x2c00 to 0x2fff.
    SetShReg = SET_SH_REG[3] {
        /// The register, counted from the start of the range.
        register, with_register: u32 = 1[0..=15],
        /// What is written.
        value, with_value: u32 = 2[0..=31],
    }

    /// Writes a register of the user-config range, from 0xc000.
    SetUconfigReg = SET_UCONFIG_REG[3] {
        /// The register, counted from the start of the range.
        register, with_register: u32 = 1[0..=15],
        /// What is written.
        value, with_value: u32 = 2[0..=31],
    }

    /// Copies one or two dwords between registers, memory and the clock.
    CopyData = COPY_DATA[6] {
        /// What kind of thing is read.
        from, with_from: CopyFrom = 1[0..=3],
        /// An address, a [`RegisterPath`](super::RegisterPath) or the value itself.
        source, with_source: u64 = 2[0..=63],
        /// What kind of thing is written.
        to, with_to: CopyTo = 1[8..=11],
        /// An address or a [`RegisterPath`](super::RegisterPath).
        destination, with_destination: u64 = 4[0..=63],
        /// Whether 64 bits are copied.
        wide, with_wide: bool = 1[16..=16],
        /// Whether the next packet waits for the write to land.
        confirm, with_confirm: bool = 1[20..=20],
        /// The cache policy of the read.
        read_policy, with_read_policy: usize = 1[13..=14],
        /// The cache policy of the write.
        write_policy, with_write_policy: usize = 1[25..=26],
    }

    /// Writes one dword.
    WriteData = WRITE_DATA[5] {
        /// What kind of thing is written.
        to, with_to: CopyTo = 1[8..=11],
        /// Where.
        address, with_address: GpuAddress = 2[0..=63],
        /// What is written.
        value, with_value: u32 = 4[0..=31],
        /// Whether the next packet waits for the write to land.
        confirm, with_confirm: bool = 1[20..=20],
        /// The cache policy.
        policy, with_policy: usize = 1[25..=26],
    }

    /// Writes two dwords.
    WriteData64 = WRITE_DATA[6] {
        /// What kind of thing is written.
        to, with_to: CopyTo = 1[8..=11],
        /// Where.
        address, with_address: GpuAddress = 2[0..=63],
        /// What is written.
        value, with_value: u64 = 4[0..=63],
        /// Whether the next packet waits for the write to land.
        confirm, with_confirm: bool = 1[20..=20],
        /// The cache policy.
        policy, with_policy: usize = 1[25..=26],
    }

    /// Changes memory atomically.
    AtomicMem = ATOMIC_MEM[9] {
        /// The operation and its width.
        operation, with_operation: AtomicOp = 1[0..=6],
        /// Where.
        address, with_address: GpuAddress = 2[0..=63],
        /// The operand.
        source, with_source: u64 = 4[0..=63],
        /// What a compare-and-swap expects.
        compare, with_compare: u64 = 6[0..=63],
        /// 1 repeats a compare-and-swap until it succeeds.
        command, with_command: usize = 1[8..=11],
        /// Clocks between two tries.
        interval, with_interval: usize = 8[0..=12],
        /// The cache policy.
        policy, with_policy: usize = 1[25..=26],
    }

    /// Copies a range of memory.
    DmaData = DMA_DATA[7] {
        /// From where.
        source, with_source: GpuAddress = 2[0..=63],
        /// To where.
        destination, with_destination: GpuAddress = 4[0..=63],
        /// How much.
        bytes, with_bytes: usize = 6[0..=25],
        /// Whether the next command waits for the copy to end.
        sync, with_sync: bool = 1[31..=31],
        /// Whether it first waits for earlier writes.
        wait, with_wait: bool = 6[30..=30],
        /// The cache policy of the reads.
        read_policy, with_read_policy: usize = 1[13..=14],
        /// The cache policy of the writes.
        write_policy, with_write_policy: usize = 1[25..=26],
    }

    /// Waits until a register or a dword of memory passes a test.
    WaitRegMem = WAIT_REG_MEM[7] {
        /// Whether memory is watched, and not a register.
        memory, with_memory: bool = 1[4..=4],
        /// The address of either.
        address, with_address: u64 = 2[0..=63],
        /// The bits that are compared.
        mask, with_mask: u32 = 5[0..=31],
        /// The test.
        until, with_until: Compare = 1[0..=2],
        /// What they are compared with.
        reference, with_reference: u32 = 4[0..=31],
        /// Clocks between two looks.
        interval, with_interval: usize = 6[0..=15],
    }

    /// Sends an event down the pipeline.
    EventWrite = EVENT_WRITE[2] {
        /// Which.
        event, with_event: EventType = 1[0..=5],
        /// Its class: 4 for a partial flush, else 0.
        index, with_index: usize = 1[8..=11],
    }

    /// Sends an event that answers into memory.
    EventQuery = EVENT_WRITE[4] {
        /// Which.
        event, with_event: EventType = 1[0..=5],
        /// Its class.
        index, with_index: usize = 1[8..=11],
        /// Where the answer goes.
        address, with_address: GpuAddress = 2[0..=63],
    }

    /// Writes a value, and may raise an interrupt, when all earlier work has left the pipeline.
    ReleaseMem = RELEASE_MEM[8] {
        /// The event that is waited for.
        event, with_event: EventType = 1[0..=5],
        /// Its class: 5 for the end of the pipe.
        index, with_index: usize = 1[8..=11],
        /// What the caches do first. The bits differ by generation.
        actions, with_actions: u32 = 1[12..=24],
        /// The cache policy.
        policy, with_policy: usize = 1[25..=26],
        /// 2 raises an interrupt after the write.
        interrupt, with_interrupt: usize = 2[24..=26],
        /// 1 writes 32 bits of the value, and 2 writes 64.
        data_kind, with_data_kind: usize = 2[29..=31],
        /// Where.
        address, with_address: GpuAddress = 3[0..=63],
        /// What is written.
        value, with_value: u64 = 5[0..=63],
    }

    /// Writes back or invalidates caches, in gfx9's form.
    AcquireMem = ACQUIRE_MEM[7] {
        /// Which caches do what.
        actions, with_actions: u32 = 1[0..=30],
        /// The start of the range, in lines of 256 bytes.
        first_line, with_first_line: u64 = 4[0..=55],
        /// Its length, in lines.
        lines, with_lines: u64 = 2[0..=55],
        /// Clocks between two looks at whether it is done.
        interval, with_interval: usize = 6[0..=15],
    }

    /// Writes back or invalidates caches, in the form of gfx10 and later.
    AcquireMemGcr = ACQUIRE_MEM[8] {
        /// Which caches do what.
        actions, with_actions: u32 = 7[0..=18],
        /// The start of the range, in lines of 256 bytes.
        first_line, with_first_line: u64 = 4[0..=55],
        /// Its length, in lines.
        lines, with_lines: u64 = 2[0..=55],
        /// Clocks between two looks at whether it is done.
        interval, with_interval: usize = 6[0..=15],
    }

    /// Runs the commands in another buffer.
    IndirectBuffer = INDIRECT_BUFFER[4] {
        /// Where they are.
        address, with_address: GpuAddress = 1[0..=63],
        /// How long they are.
        dwords, with_dwords: usize = 3[0..=19],
        /// Must be set on a compute queue.
        valid, with_valid: bool = 3[23..=23],
        /// The cache policy.
        policy, with_policy: usize = 3[28..=29],
    }

    /// Lets only some XCCs run the dwords that follow.
    PredExec = PRED_EXEC[2] {
        /// A bit for each XCC that runs them.
        xccs, with_xccs: u32 = 1[24..=31],
        /// How many dwords are guarded.
        dwords, with_dwords: usize = 1[0..=13],
    }

    /// Skips the dwords that follow if a dword of memory is zero.
    CondExec = COND_EXEC[5] {
        /// The dword that decides.
        address, with_address: GpuAddress = 1[0..=63],
        /// How many dwords are skipped.
        dwords, with_dwords: usize = 4[0..=13],
    }
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #![proptest_config(wavetap_testkit::seeded(64))]

        #[test]
        fn every_field_of_every_packet_parses_back_and_refuses_what_does_not_fit(noise: [u32; 9], value: u64) {
            super::check_every_field(noise, value);
        }
    }
}
