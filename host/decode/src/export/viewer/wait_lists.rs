//! Which instructions each executed wait was for, grouped and ordered as rocprofv3 lists them.

use std::collections::VecDeque;
use wavetap_core::isa::WaitCounter::{self, *};
use wavetap_core::isa::{Class, Instruction};

/// The order in which the counters of one wait get their lists.
const ORDER_ON_GFX9: &[WaitCounter] = &[Lgkm, Vm, Export];
const ORDER: &[WaitCounter] = &[
    Vs, Vm, Lgkm, Bvh, Export, Sample, Km, Store, Load, Tensor, Async, Ds,
];

#[derive(Default)]
struct Queue {
    rows: VecDeque<u32>,
    /// Something in flight may complete out of turn, so only a wait for 0 tells anything.
    unordered: bool,
}

/// The lists of one wave.
#[derive(Default)]
pub(super) struct WaitLists {
    order: &'static [WaitCounter],
    queues: [Queue; WaitCounter::COUNT],
    /// A flat access raises two counters, and is listed under the first wait that covers either.
    flat_loads: Vec<u32>,
    flat_stores: Vec<u32>,
    /// Each list's wait, and where it ends in `awaited`.
    lists: Vec<(u32, usize)>,
    awaited: Vec<u32>,
}

impl WaitLists {
    pub(super) fn new(generation: u8) -> Self {
        Self {
            order: if generation == 9 {
                ORDER_ON_GFX9
            } else {
                ORDER
            },
            ..Self::default()
        }
    }

    /// Takes the wave's next instruction, which is in `row`.
    pub(super) fn execute(&mut self, instruction: &Instruction, row: u32) {
        match instruction.class() {
            Class::Valu => {}
            Class::Immed if instruction.waits().next().is_some() => self.wait(instruction, row),
            class => self.issue(instruction, row, class == Class::Flat),
        }
    }

    fn issue(&mut self, instruction: &Instruction, row: u32, is_flat: bool) {
        for (counter, step) in instruction.raises() {
            let queue = &mut self.queues[counter as usize];
            queue.unordered |= instruction.returns_out_of_order();
            match counter {
                Vm | Load if is_flat => self.flat_loads.push(row),
                Vs | Store if is_flat => self.flat_stores.push(row),
                _ if is_flat => {}
                _ => queue.rows.extend(std::iter::repeat_n(row, step.into())),
            }
        }
    }

    fn wait(&mut self, instruction: &Instruction, row: u32) {
        let is_one_list = instruction.mnemonic() == "s_wait_idle";
        for &counter in self.order {
            if let Some((_, left)) = instruction.waits().find(|(awaited, _)| *awaited == counter) {
                self.drain(counter, left.into());
                if !is_one_list {
                    self.end_list(row);
                }
            }
        }
        self.end_list(row);
    }

    fn drain(&mut self, counter: WaitCounter, left: usize) {
        let queue = &mut self.queues[counter as usize];
        let before = self.awaited.len();
        queue.unordered &= left > 0;
        if queue.unordered {
            return;
        }
        match counter {
            Vm | Load | Lgkm | Ds => self.awaited.append(&mut self.flat_loads),
            Vs | Store => self.awaited.append(&mut self.flat_stores),
            _ => {}
        }
        self.awaited
            .extend(queue.rows.drain(..queue.rows.len().saturating_sub(left)));
        if matches!(counter, Lgkm | Ds) && self.awaited.len() > before {
            self.awaited.append(&mut self.flat_stores);
        }
    }

    fn end_list(&mut self, wait: u32) {
        if self.awaited.len() > self.lists.last().map_or(0, |(_, end)| *end) {
            self.lists.push((wait, self.awaited.len()));
        }
    }

    /// The row of each wait, with the rows that it waited for.
    pub(super) fn lists(&self) -> impl Iterator<Item = (u32, &[u32])> + Clone {
        self.lists.iter().scan(0, |start, &(wait, end)| {
            Some((wait, &self.awaited[std::mem::replace(start, end)..end]))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows count from 1.
    fn lists(generation: u8, program: &str) -> Vec<(u32, Vec<u32>)> {
        let mut lists = WaitLists::new(generation);
        for (text, row) in program.split("; ").zip(1..) {
            lists.execute(
                &wavetap_host::Families::linked()
                    .listing_reader(generation)
                    .unwrap()
                    .read(text, 4)
                    .unwrap(),
                row,
            );
        }
        lists
            .lists()
            .map(|(wait, awaited)| (wait, awaited.to_vec()))
            .collect()
    }

    #[test]
    fn a_wait_takes_the_oldest_and_gives_a_list_for_each_counter() {
        let program = "global_load_dword; global_load_dword; ds_read_b32; s_waitcnt vmcnt(1) lgkmcnt(0); s_waitcnt 0";
        assert_eq!(
            lists(9, program),
            [(4, vec![3]), (4, vec![1]), (5, vec![2])]
        );
        assert_eq!(
            lists(11, program),
            [(4, vec![1]), (4, vec![3]), (5, vec![2])]
        );
    }

    #[test]
    fn after_a_scalar_load_only_a_wait_for_zero_counts() {
        let program =
            "s_buffer_load_dword; ds_read_b32; s_waitcnt lgkmcnt(1); s_waitcnt lgkmcnt(0)";
        assert_eq!(lists(9, program), [(4, vec![1, 2])]);
    }

    #[test]
    fn a_flat_access_is_listed_once() {
        let program = "global_load_dword; flat_store_dword; s_waitcnt vmcnt(1); s_waitcnt vmcnt(0) lgkmcnt(0)";
        assert_eq!(lists(9, program), [(4, vec![2]), (4, vec![1])]);
        let program = "flat_store_b32; s_waitcnt lgkmcnt(0); s_waitcnt_vscnt null, 0x0";
        assert_eq!(lists(11, program), [(3, vec![1])]);
    }

    #[test]
    fn a_combined_wait_has_a_count_for_each_counter() {
        let program = "global_load_b32; global_load_b32; ds_load_b32; s_wait_loadcnt_dscnt 0x100; s_load_b32; s_wait_idle";
        assert_eq!(
            lists(12, program),
            [(4, vec![1]), (4, vec![3]), (6, vec![5, 2])]
        );
    }
}
