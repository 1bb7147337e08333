//! The stop stream.

use super::Layout;
use super::route::LEADER;
use crate::chip::{Attributes, Control};
use crate::pm4::Sequencer;

impl Layout<'_> {
    pub(super) fn write_stop(&self, out: &mut Sequencer<'_, '_>) {
        self.broadcast(out);
        if self.attributes.has(Attributes::IO_DIE | Attributes::UTCL2) {
            self.stop_shared_results(out);
        }
        self.perfmon(out, self.gpu.chip().counters.perfmon_stop);
        out.set_if_present(Control::RLC_PERFMON_CLK_CNTL, 0);
        out.barrier();
    }

    fn stop_shared_results(&self, out: &mut Sequencer<'_, '_>) {
        for counter in self.counters() {
            let stop =
                |out: &mut Sequencer<'_, '_>| out.set_privileged(self.run_control(&counter), 0);
            // One write stops all the slots of a packed select.
            if counter.block.has(Attributes::PACKED_SELECT) && counter.slot > 0 {
                continue;
            }
            if counter.block.has(Attributes::IO_DIE) {
                out.on(LEADER, stop);
            } else if counter.block.has(Attributes::UTCL2) {
                stop(out);
            }
        }
    }
}
