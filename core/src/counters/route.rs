//! How the sequences reach one copy of a block: index values, and paths to other dies.

use super::cells::Place;
use super::{Counter, Layout};
use crate::RegisterAddress;
use crate::chip::{Attributes, Control, IndexFields, Register};
use crate::pm4::{RegisterPath, Sequencer};
use crate::topology::Xcc;

/// The XCC that speaks for the device to the blocks outside the XCCs.
pub(super) const LEADER: Xcc = Xcc(0);
/// SMN addresses spread a block's instances over this many dies, however many a partition has.
const SMN_DIES: u32 = 4;

impl Counter<'_> {
    /// The instance field of the index register, if the block has instances to tell apart.
    #[inline]
    fn instance_field(&self) -> Option<u32> {
        match self.block.instance_count() {
            0 | 1 => None,
            count if self.block.has(Attributes::TWO_GROUPS) => {
                let half = count / 2;
                Some((self.instance % half) | (self.instance / half) << 4)
            }
            _ => Some(self.instance),
        }
    }
}

impl Layout<'_> {
    /// The index value that addresses every copy of a counter's instance.
    pub(super) fn index_of_instance(&self, counter: &Counter<'_>) -> u32 {
        // Inside a WGP the instance field also names the WGP, and neither half can be broadcast alone.
        let instance = if counter.block.has(Attributes::PER_WGP) {
            None
        } else {
            counter.instance_field()
        };
        self.gpu.chip().index.select(None, None, instance)
    }

    /// The index value that addresses each one copy of a counter's instance.
    #[inline]
    pub(super) fn index_of_copy(&self, counter: &Counter<'_>) -> impl Fn(Place) -> u32 {
        let fields = &self.gpu.chip().index;
        let block = counter.block;
        let per_wgp = block.has(Attributes::PER_WGP);
        let names_array = per_wgp || block.has(Attributes::PER_SA);
        let names_engine = names_array || block.has(Attributes::PER_SE);
        let instance = match counter.instance_field() {
            instance if per_wgp => Some(
                instance
                    .unwrap_or(0)
                    .wrapping_shl(fields.wgp_instance_shift.into()),
            ),
            instance => instance,
        };
        let first = fields.select(
            names_engine.then_some(0),
            names_array.then_some(0),
            instance,
        );
        let engine_shift = fields.engine.shift.into();
        let array_shift = fields.array.shift.into();
        let wgp_shift = u32::from(fields.instance.shift) + IndexFields::WGP_SHIFT;
        // A dimension that the block lacks is always 0, and a checked topology fits the fields.
        move |Place { engine, array, wgp }| {
            first
                | engine.wrapping_shl(engine_shift)
                | array.wrapping_shl(array_shift)
                | wgp.wrapping_shl(wgp_shift)
        }
    }

    /// The path to a register of a counter that is not on a chiplet.
    #[inline]
    pub(super) fn path(&self, counter: &Counter<'_>, register: Register) -> RegisterPath {
        let address = self.gpu.address(register);
        if !counter.block.has(Attributes::IO_DIE) || self.gpu.topology().xccs == 1 {
            return RegisterPath::Local(address);
        }
        let io_die = counter.instance / (counter.block.instance_count() / SMN_DIES).max(1);
        RegisterPath::Smn {
            io_die: io_die as u8,
            address,
        }
    }

    /// The path from the XCC `leader` to a register on its I/O die.
    pub(super) fn chiplet_path(&self, leader: Xcc, address: RegisterAddress) -> RegisterPath {
        RegisterPath::Chiplet {
            io_die: (u32::from(leader.0) / self.gpu.chip().xccs_per_io_die.max(1)) as u8,
            address,
        }
    }

    pub(super) fn set_on_chiplets(
        &self,
        out: &mut Sequencer<'_, '_>,
        register: RegisterAddress,
        value: u32,
    ) {
        for leader in self.gpu.io_die_leaders() {
            out.on(leader, |out| {
                out.set_privileged(self.chiplet_path(leader, register), value)
            });
        }
    }

    /// Sets the index register, and that of the I/O dies too if `attributes` are a chiplet block's.
    pub(super) fn index(&self, out: &mut Sequencer<'_, '_>, value: u32, attributes: Attributes) {
        out.index(value);
        if attributes.has(Attributes::CHIPLET) {
            let register = out.address_of(Control::GRBMA_GFX_INDEX);
            self.set_on_chiplets(out, register, value);
        }
    }

    pub(super) fn broadcast(&self, out: &mut Sequencer<'_, '_>) {
        self.index(out, IndexFields::BROADCAST, self.attributes);
    }

    /// Resets, starts, samples or stops every block that follows a perfmon register.
    pub(super) fn perfmon(&self, out: &mut Sequencer<'_, '_>, value: u32) {
        if self.attributes.has(Attributes::PERFMON) {
            out.set(Control::CP_PERFMON_CNTL, value);
        }
        if self.attributes.has(Attributes::CHIPLET) {
            let register = out.address_of(Control::AID_PERFMON_CNTL);
            self.set_on_chiplets(out, register, value);
        }
    }
}
