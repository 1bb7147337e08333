//! Samples each instruction's delays, for their distribution. Sorting every delay into a histogram would take longer
//! than the rest of following a wave.
//!
//! A wave's instructions are cut into blocks. The first blocks of the first waves are all taken, so a small trace is
//! exact. Of the others a fixed, scattered part is taken, with a weight to match.

use super::Clock;
use super::facts::{Role, pipe};
use super::histogram::Trips;
use super::line::LineState;
use super::wave::{Chunk, WaveState, span};
use wavetap_core::sqtt::Category;

/// The instructions of a block. A chunk has fewer, so it lies in at most two.
const BLOCK: u64 = 256;
/// A block is always taken if its number times its wave's, both from 1, is at most this.
const EARLY_BLOCKS: u64 = 32;
/// One in this many of the other blocks is taken.
const STRIDE: u64 = 16;

/// The weight of a wave's block in the sample, or 0.
#[inline]
fn weight(wave: u64, block: u64) -> u64 {
    /// 2^64 over the golden ratio. Its multiples are spread evenly, and share no period with a kernel's loops.
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    if wave.saturating_add(1).saturating_mul(block + 1) <= EARLY_BLOCKS {
        return 1;
    }
    let scattered = (wave << 20).wrapping_add(block).wrapping_mul(GOLDEN);
    if scattered <= u64::MAX / STRIDE {
        STRIDE
    } else {
        0
    }
}

/// The sampled delays of each line.
#[derive(Debug, Default)]
pub(super) struct DelaySample {
    pub by_line: Vec<Trips>,
    /// The last sampled chunk that each line was in. A wave's own record of its visits is a chunk behind.
    last_chunk: Vec<u64>,
    chunks: u64,
}

impl DelaySample {
    /// Takes its part of `chunk`, which the wave with the serial number `wave` has yet to follow.
    #[inline]
    pub(super) fn add(
        &mut self,
        chunk: &Chunk<'_>,
        wave: u64,
        state: &WaveState,
        lines: &[LineState],
        clock: Clock,
    ) {
        let block = state.instructions / BLOCK;
        let in_block = (BLOCK - state.instructions % BLOCK) as usize;
        let spills_over = in_block < chunk.instructions.len();
        let weights = [
            weight(wave, block),
            weight(wave, block + u64::from(spills_over)),
        ];
        if weights == [0; 2] {
            return;
        }
        self.by_line.resize_with(lines.len(), Trips::default);
        self.last_chunk.resize(lines.len(), 0);
        self.chunks += 1;
        let mut at = state.progress.at;
        for (place, (executed, id)) in chunk.instructions.iter().zip(chunk.lines).enumerate() {
            let line = id.index();
            let role = lines[line].facts.role;
            let category = executed.category();
            let [_, issue, end] = match pipe(category, role) {
                Some(_) => clock.work(*executed),
                None => [clock.issue_slot(span(*executed)[1]); 3],
            };
            let delay = clock.cycles((issue - at).max(0));
            at = at.max(end);
            // An arrival is not yet the stay at a barrier, and a wave's end goes on after its last instruction.
            if role == Role::End || role == Role::TwoPartBarrier && category == Category::MESSAGE {
                continue;
            }
            let is_first = self.last_chunk[line] != self.chunks && !state.has_visited(line);
            self.last_chunk[line] = self.chunks;
            let weight = weights[usize::from(place >= in_block)];
            if weight > 0 {
                self.by_line[line].add(is_first, delay, weight);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_of_many_short_waves_and_of_one_long_one_add_up_to_their_blocks() {
        let of_waves: u64 = (0..10_000).map(|wave| weight(wave, 0)).sum();
        let of_blocks: u64 = (0..10_000).map(|block| weight(3, block)).sum();
        for sum in [of_waves, of_blocks] {
            assert!(sum.abs_diff(10_000) < 200, "{sum}");
        }
    }
}
