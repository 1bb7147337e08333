//! The time for which a compute unit's memory pipe keeps some wave waiting, whatever its other waves do meanwhile.

/// A shorter stall is only the arbitration between waves.
pub(super) const MIN_STALL_CYCLES: i64 = 16;

/// The union of stalls, which come in the order of each wave. Times are cycles.
#[derive(Debug, Default, Hash)]
pub(super) struct PipeStalls {
    /// The starts and ends of those that an earlier one may yet precede.
    pub pending: Vec<[i64; 2]>,
    counted_until: i64,
    pub cycles: u64,
}

impl PipeStalls {
    /// A copy without the stalls.
    pub(super) fn fork(&self) -> Self {
        Self {
            counted_until: self.counted_until,
            ..Self::default()
        }
    }

    /// Counts no more time before `until`, and so forgets when a stall that ended earlier did.
    pub(super) fn close_before(&mut self, until: i64) {
        self.counted_until = self.counted_until.max(until);
    }

    /// Counts the stalls that start before `until`.
    pub(super) fn attribute(&mut self, until: i64) {
        // The stable sort merges the runs that are already in order.
        self.pending.sort_by_key(|[start, _]| *start);
        let due = self.pending.partition_point(|[start, _]| *start < until);
        for [start, end] in self.pending.drain(..due) {
            self.cycles += (end - start.max(self.counted_until)).max(0) as u64;
            self.counted_until = self.counted_until.max(end);
        }
    }
}
