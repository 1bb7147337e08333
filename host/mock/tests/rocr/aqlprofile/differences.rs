//! The ways in which wavetap's streams differ from those of aqlprofile 7.2.4.
//!
//! | On | aqlprofile 7.2.4 | wavetap |
//! |---|---|---|
//! | gfx12 | Never selects GL1A's shader array | Selects it |
//! | gfx9, gfx12 | Reads a counter with two 32-bit copies | Uses one 64-bit copy |
//! | gfx11 | Reads TCP once for each array | Reads it for each WGP |
//! | RDNA with one array in an engine | Reads two arrays | Reads one |
//! | gfx12 | Starts only the first of RPB, `GC_UTCL2` and `GC_VML2` in a request | Starts each |
//! | All | Waits for an idle GPU between the steps of a trace's start and stop | Does not wait; the collectors' AQL packets have the barrier bit |
//! | All | Has control records of 32 bytes, without gfx12's `STATUS2` | Has 40 bytes, and sees gfx12's full buffers in `STATUS2` |
//! | All | Saves the clock only on gfx9 with timestamps | Saves it at every start and stop |
//! | All | Flushes no buffer at the start, and from gfx10 on never the data buffer | Flushes those too |
//! | gfx9, gfx11, gfx12 | Leaves out gfx9's compute events and most of gfx11's register writes, and has other tokens for occupancy | Asks for AMD's later sets of tokens |
//! | gfx10 to gfx12 | Sets `AUTO_FLUSH_MODE` | Clears it |
//! | gfx11, gfx12 | Leaves out the shader data of untraced WGPs | Keeps it |
//! | gfx12 | Has a low-water offset of 4, no prefetch and wave-start mode 0 | Has 3, 13 pages and mode 3 |
//! | gfx9, gfx12 | Sets a page aside for each untraced engine, and on gfx12 runs that engine | Does neither |
//! | gfx9 | Stops with a wait whose condition always holds, and then resets the buffer registers | Waits for the busy bit to be 0, and resets nothing |
//!
//! Not compared are TD and SQG on gfx11, on which the library crashes, and what its interface cannot ask for: several
//! trace buffers, a concurrent start, and a CU bitmap.

use super::requests::Request;
use wavetap_core::GpuAddress;
use wavetap_core::chip::{Attributes, Chip, Control, Pm4Features};
use wavetap_core::counters::Event;
use wavetap_core::topology::{Gpu, Topology};

const PRED_EXEC: u32 = 0x23;
const WAIT_REG_MEM: u32 = 0x3c;
const COPY_DATA: u32 = 0x40;
const ACQUIRE_MEM: u32 = 0x58;
const SET_UCONFIG_REG: u32 = 0x79;
const CS_PARTIAL_FLUSH: [u32; 2] = [0xc000_4600, 0x407];

/// One difference, described by what 7.2.4 does. All but the first are changes that AMD has made since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Difference {
    /// aqlprofile never selects the shader array of GL1A.
    UnselectedArray,
    /// aqlprofile reads a counter with two 32-bit copies.
    NarrowCopies,
    /// aqlprofile reads TCP once for each array, not for each WGP.
    TcpByArray,
    /// aqlprofile reads two arrays of each engine, though the device has one.
    TwoArrays,
    /// Of RPB, `GC_UTCL2` and `GC_VML2` it starts only the one that is asked for first.
    OneSharedResult,
    /// aqlprofile waits for the GPU to be idle between the steps of a trace's start and stop.
    IdleWaits,
    /// aqlprofile's control records have 32 bytes, and no `STATUS2`.
    ShortRecords,
    /// aqlprofile saves the clock only where that also goes into the trace.
    FewerClocks,
    /// aqlprofile flushes fewer buffers, and in another order.
    FewerFlushes,
    /// aqlprofile asks for other tokens.
    OtherTokens,
    /// aqlprofile sets `AUTO_FLUSH_MODE`.
    Autoflush,
    /// aqlprofile sets `EXCLUDE_NONDETAIL_SHADERDATA`.
    NoOtherShaderData,
    /// aqlprofile has other values for the low-water mark, the prefetch and the form of wave starts.
    OtherTraceControl,
    /// aqlprofile sets a page aside for each engine that is not traced, and on gfx12 runs that engine.
    IdleEngines,
    /// aqlprofile waits for "busy is not 1", which always holds, and afterwards resets the buffer registers.
    OtherStop,
}

pub(super) fn listed(topology: &Topology) -> Vec<Difference> {
    use Difference::*;
    let own: &[Difference] = match topology.gfx.major {
        9 => &[NarrowCopies, OtherTokens, IdleEngines, OtherStop],
        10 => &[Autoflush],
        11 => &[TcpByArray, OtherTokens, Autoflush, NoOtherShaderData],
        _ => &[
            UnselectedArray,
            OneSharedResult,
            NarrowCopies,
            OtherTokens,
            Autoflush,
            NoOtherShaderData,
            OtherTraceControl,
            IdleEngines,
        ],
    };
    let mut listed = vec![IdleWaits, FewerClocks, FewerFlushes];
    listed.extend(own);
    // The first record is in the same place, whatever its size.
    if topology.shader_engines > 1 {
        listed.push(ShortRecords);
    }
    if topology.gfx.major > 9 && topology.arrays_per_engine == 1 {
        listed.push(TwoArrays);
    }
    listed
}

/// Changes `field` from wavetap's value to that of 7.2.4.
fn revert(field: &mut u32, ours: u32, theirs: u32) {
    assert_eq!(*field, ours);
    *field = theirs;
}

fn without<Flags: bytemuck::Pod>(flags: Flags, removed: Flags) -> Flags {
    bytemuck::cast(bytemuck::cast::<_, u32>(flags) & !bytemuck::cast::<_, u32>(removed))
}

impl Difference {
    /// Makes wavetap's tables and topology those of 7.2.4, if the difference lies in them.
    pub(super) fn undo_in_tables(self, chip: &mut Chip, topology: &mut Topology) {
        let trace = &mut chip.trace;
        match (self, chip.gfx.major) {
            (Self::NarrowCopies, _) => {
                chip.encoding.features =
                    without(chip.encoding.features, Pm4Features::WIDE_COUNTER_COPY);
            }
            (Self::TwoArrays, _) => {
                topology.arrays_per_engine = 2;
                topology.compute_units *= 2;
            }
            (Self::TcpByArray, _) => {
                let mut tcp = *chip.block_named("TCP").unwrap();
                tcp.attributes = without(tcp.attributes, Attributes::PER_WGP);
                chip.blocks = chip.blocks.with(&[tcp]);
            }
            (Self::OtherTokens, 9) => {
                revert(&mut trace.tokens, 0xf_bd6f, 0xf_bc6f);
                revert(&mut trace.occupancy_tokens, 0xf_916f, 0xf_906f);
            }
            (Self::OtherTokens, 11) => {
                revert(&mut trace.tokens, 0x0c1f_0003, 0x0c08_0683);
                revert(&mut trace.occupancy_tokens, 0x831f_032f, 0x0308_07cf);
            }
            (Self::OtherTokens, _) => revert(&mut trace.occupancy_tokens, 0x831f_432f, 0x0308_07ff),
            (Self::Autoflush, _) => trace.off ^= 1 << 29,
            (Self::NoOtherShaderData, _) => trace.mask ^= 1 << 17,
            (Self::OtherTraceControl, _) => trace.off ^= 0x06f1_8000,
            (Self::IdleEngines, _) => {
                revert(&mut trace.idle_bytes, 0, 4096);
                revert(&mut trace.idle_tokens, 0, 0x1f00_07ff);
            }
            _ => {}
        }
    }

    /// Takes the difference out of the streams, if it lies in the sequences.
    pub(super) fn undo_in_streams(self, pair: &mut Pair<'_>) {
        match (self, pair.request) {
            (Self::UnselectedArray, Request::Counters(_)) => pair.unselect_arrays(),
            (Self::OneSharedResult, Request::Counters(events)) => pair.start_only_first(events),
            (Self::IdleWaits, Request::Trace(_)) => {
                pair.theirs.retain(|it| it.dwords != CS_PARTIAL_FLUSH)
            }
            (Self::ShortRecords, Request::Trace(_)) => pair.widen_records(),
            (Self::FewerClocks, Request::Trace(settings)) => {
                let traces_clock = pair.gpu.topology().gfx.major == 9 && settings.timestamps;
                pair.ours.retain(|it| traces_clock || !it.copies_clock());
            }
            (Self::FewerFlushes, Request::Trace(_)) => pair.drop_flushes(),
            (Self::OtherStop, Request::Trace(_)) => pair.modernise_stop(),
            _ => {}
        }
    }
}

/// A PM4 packet, with the XCCs that its guard names.
#[derive(Debug, PartialEq, Eq)]
struct Command {
    xccs: Option<u32>,
    dwords: Vec<u32>,
}

impl Command {
    fn opcode(&self) -> u32 {
        self.dwords[0] >> 8 & 0xff
    }

    fn copies_clock(&self) -> bool {
        const GPU_CLOCK: u32 = 9;
        self.opcode() == COPY_DATA && self.dwords[1] & 0xf == GPU_CLOCK
    }

    fn sets(&self, gpu: &Gpu<'_>, control: Control) -> bool {
        const FIRST_UCONFIG_REGISTER: u32 = 0xc000;
        self.opcode() == SET_UCONFIG_REG
            && gpu
                .control(control)
                .is_some_and(|at| at.0 == FIRST_UCONFIG_REGISTER + self.dwords[1])
    }
}

/// The packets of `stream`. Each guard becomes a mark on the packets that it covers, as their number may differ.
fn commands(mut stream: &[u32]) -> Vec<Command> {
    let mut commands = Vec::new();
    let mut guard = 0;
    let mut guarded_dwords = 0;
    while let Some(header) = stream.first() {
        let (dwords, rest) = stream.split_at((header >> 16 & 0x3fff) as usize + 2);
        stream = rest;
        let command = Command {
            xccs: (guarded_dwords > 0).then_some(guard),
            dwords: dwords.to_vec(),
        };
        if command.opcode() == PRED_EXEC {
            guard = dwords[1] >> 24;
            guarded_dwords = dwords[1] as usize & 0x3fff;
        } else {
            guarded_dwords = guarded_dwords.saturating_sub(dwords.len());
            commands.push(command);
        }
    }
    commands
}

/// One stream, as each builder made it.
pub(super) struct Pair<'a> {
    gpu: &'a Gpu<'a>,
    request: &'a Request,
    /// The control buffer of a trace.
    control: GpuAddress,
    ours: Vec<Command>,
    theirs: Vec<Command>,
}

impl<'a> Pair<'a> {
    pub(super) fn new(
        gpu: &'a Gpu<'a>,
        request: &'a Request,
        control: GpuAddress,
        ours: &[u32],
        theirs: &[u32],
    ) -> Self {
        Self {
            gpu,
            request,
            control,
            ours: commands(ours),
            theirs: commands(theirs),
        }
    }

    pub(super) fn first_mismatch(&self) -> Option<String> {
        let length = self.ours.len().max(self.theirs.len());
        let at = (0..length).find(|&at| self.ours.get(at) != self.theirs.get(at))?;
        Some(format!(
            "packet {at}: wavetap has {:x?}, and aqlprofile {:x?}",
            self.ours.get(at),
            self.theirs.get(at)
        ))
    }

    /// Broadcasts to the arrays in each of our selections that is followed by a read of GL1A.
    fn unselect_arrays(&mut self) {
        const ARRAY: u32 = 0xff << 8;
        const ALL_ARRAYS: u32 = 1 << 29;
        let slots = self.gpu.chip().block_named("GL1A").unwrap().slots_of(0);
        let results: Vec<_> = slots
            .iter()
            .map(|slot| self.gpu.address(slot.lo).0)
            .collect();
        for at in 1..self.ours.len() {
            let read = &self.ours[at];
            let reads_block = read.opcode() == COPY_DATA && results.contains(&read.dwords[2]);
            let select = &mut self.ours[at - 1];
            if reads_block && select.sets(self.gpu, Control::GRBM_GFX_INDEX) {
                select.dwords[2] = select.dwords[2] & !ARRAY | ALL_ARRAYS;
            }
        }
    }

    /// Drops our commands that clear and run the shared results of all blocks but the first.
    fn start_only_first(&mut self, events: &[Event]) {
        const CLEAR_AND_RUN: [u32; 2] = [1 << 25, 1 << 24];
        let mut controls: Vec<_> = events
            .iter()
            .map(|event| self.gpu.chip().block(event.block).unwrap())
            .filter(|block| block.has(Attributes::RPB | Attributes::UTCL2))
            .map(|block| self.gpu.address(block.slots_of(0)[0].control).0)
            .collect();
        let first = controls.first().copied();
        controls.retain(|&control| Some(control) != first);
        self.ours.retain(|it| {
            it.opcode() != COPY_DATA
                || !controls.contains(&it.dwords[4])
                || !CLEAR_AND_RUN.contains(&it.dwords[2])
        });
    }

    /// Moves their addresses in the control buffer to where records of 40 bytes have them.
    fn widen_records(&mut self) {
        let bytes = 32 * u64::from(self.gpu.topology().shader_engines);
        for copy in self.theirs.iter_mut().filter(|it| it.opcode() == COPY_DATA) {
            for low in [2, 4] {
                let address = u64::from(copy.dwords[low + 1]) << 32 | u64::from(copy.dwords[low]);
                let offset = address.wrapping_sub(self.control.0);
                if offset < bytes {
                    copy.dwords[low] += offset as u32 / 32 * 8;
                }
            }
        }
        if let Some(status2) = self.gpu.control(Control::SQ_THREAD_TRACE_STATUS2) {
            self.ours
                .retain(|it| it.opcode() != COPY_DATA || it.dwords[2] != status2.0);
        }
    }

    /// Drops our flushes, and those of theirs that begin where one of ours does.
    fn drop_flushes(&mut self) {
        let start =
            |it: &Command| (it.opcode() == ACQUIRE_MEM).then(|| [it.dwords[4], it.dwords[5]]);
        let flushed: Vec<_> = self.ours.iter().filter_map(start).collect();
        self.ours.retain(|it| start(it).is_none());
        self.theirs
            .retain(|it| start(it).is_none_or(|at| !flushed.contains(&at)));
    }

    fn modernise_stop(&mut self) {
        const FUNCTION: u32 = 0b111;
        const EQUAL: u32 = 3;
        for wait in self
            .theirs
            .iter_mut()
            .filter(|it| it.opcode() == WAIT_REG_MEM)
        {
            wait.dwords[1] = wait.dwords[1] & !FUNCTION | EQUAL;
            wait.dwords[4] = 0;
        }
        let resets = |pair: &[Command]| {
            pair[0].sets(self.gpu, Control::SQ_THREAD_TRACE_SIZE)
                && pair[0].dwords[2] == 0
                && pair[1].sets(self.gpu, Control::SQ_THREAD_TRACE_CTRL)
        };
        if let Some(at) = self.theirs.windows(2).position(resets) {
            self.theirs.drain(at..at + 2);
        }
    }
}
