//! Barrier skew. Not every trace names workgroups, so waves that are released together are taken to have met.

use super::line::Line;

/// The waves of a workgroup leave a barrier within this many cycles of each other.
const TOGETHER_CYCLES: i64 = 16;

/// A wave's stay at a barrier, in cycles.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stay {
    pub release: i64,
    pub arrival: i64,
    pub line: u32,
    /// The low bits of its serial number. Waves that come in one piece all have the same lane.
    pub wave: u32,
    /// Where the wave had been held up longest since its previous barrier.
    pub delayed_at: u32,
}

#[derive(Debug, Default)]
pub(super) struct Stays(pub Vec<Stay>);

impl Stays {
    /// Charges `lines` with the skew of the meetings that ended before the cycle `until`.
    pub(super) fn settle(&mut self, until: i64, lines: &mut [Line]) {
        self.0.sort_by_key(|stay| stay.release);
        let mut rest = &self.0[..];
        while let Some(first) = rest.first().filter(|first| first.release + TOGETHER_CYCLES < until) {
            let together = |(index, stay): &(usize, &Stay)| {
                stay.release <= first.release + TOGETHER_CYCLES
                    && rest[..*index].iter().all(|earlier| earlier.wave != stay.wave)
            };
            let (meeting, later) = rest.split_at(rest.iter().enumerate().take_while(together).count());
            charge(meeting, lines);
            rest = later;
        }
        let done = self.0.len() - rest.len();
        self.0.drain(..done);
    }
}

/// Waves may meet from different lines, as the halves of a ping-pong kernel do. Each line is charged once.
fn charge(meeting: &[Stay], lines: &mut [Line]) {
    let Some(last) = meeting.iter().max_by_key(|stay| stay.arrival).filter(|_| meeting.len() > 1) else { return };
    let skew = meeting.iter().map(|stay| last.arrival - stay.arrival).max().unwrap_or(0);
    for (index, stay) in meeting.iter().enumerate() {
        if meeting[..index].iter().all(|earlier| earlier.line != stay.line) {
            let sums = lines[stay.line as usize].sums.rare();
            sums.skew.add(skew as f64);
            sums.late_at.update(last.delayed_at, |sum| *sum = sum.saturating_add(skew as u64));
        }
    }
}
