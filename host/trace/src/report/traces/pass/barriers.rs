//! Barrier skew. Not every trace names workgroups, so waves that are released together are taken to have met.

use super::line::LineState;

/// The waves of a workgroup leave a barrier within this many cycles of each other.
const TOGETHER_CYCLES: i64 = 16;

/// A wave's stay at a barrier, in cycles.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stay {
    pub release: i64,
    pub arrival: i64,
    pub line: u32,
    /// The low bits of the wave's serial number. A live index would not do: waves that come in one piece share one.
    pub wave: u32,
    /// The line at which the wave had been held up longest since its previous barrier.
    pub delayed_at: u32,
}

#[derive(Debug, Default)]
pub(super) struct BarrierStays(pub Vec<Stay>);

impl BarrierStays {
    /// Charges `lines` with the skew of the meetings that ended before the cycle `until`.
    pub(super) fn attribute(&mut self, until: i64, lines: &mut [LineState]) {
        let (mut due, later): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|stay| stay.release < until);
        sort_by_release(&mut due, &mut self.0);
        let mut rest = &due[..];
        // A meeting is complete only once no later stay can be near enough to join it.
        while let Some(first) = rest
            .first()
            .filter(|first| first.release + TOGETHER_CYCLES < until)
        {
            // A wave cannot meet itself: its second stay starts the next meeting, however soon it comes.
            let together = |(index, stay): &(usize, &Stay)| {
                stay.release <= first.release + TOGETHER_CYCLES
                    && rest[..*index]
                        .iter()
                        .all(|earlier| earlier.wave != stay.wave)
            };
            let (meeting, later) =
                rest.split_at(rest.iter().enumerate().take_while(together).count());
            charge(meeting, lines);
            rest = later;
        }
        self.0.clear();
        self.0.extend(rest.iter().chain(&later));
    }
}

/// A stable radix sort, with `spare` as working space. Comparing would cost a tenth of the whole analysis.
fn sort_by_release(stays: &mut Vec<Stay>, spare: &mut Vec<Stay>) {
    const DIGIT_BITS: usize = 9;
    const DIGITS: usize = 1 << DIGIT_BITS;
    let releases = stays.iter().map(|stay| stay.release);
    let (first, last) = releases.fold((i64::MAX, 0), |(first, last), release| {
        (release.min(first), release.max(last))
    });
    spare.clone_from(stays);
    for shift in (0..i64::BITS)
        .step_by(DIGIT_BITS)
        .take_while(|shift| (last - first) >> shift > 0)
    {
        let digit = |stay: &Stay| ((stay.release - first) >> shift) as usize % DIGITS;
        let mut places = [0u32; DIGITS];
        let mut before = 0;
        for stay in stays.iter() {
            places[digit(stay)] += 1;
        }
        for place in places.iter_mut() {
            before += std::mem::replace(place, before);
        }
        for stay in &*stays {
            spare[places[digit(stay)] as usize] = *stay;
            places[digit(stay)] += 1;
        }
        std::mem::swap(stays, spare);
    }
}

/// Waves may meet from different lines, as the halves of a ping-pong kernel do. Each line is charged once.
fn charge(meeting: &[Stay], lines: &mut [LineState]) {
    if meeting.len() < 2 {
        return;
    }
    let Some(last) = meeting.iter().max_by_key(|stay| stay.arrival) else {
        return;
    };
    let skew = meeting
        .iter()
        .map(|stay| last.arrival - stay.arrival)
        .max()
        .unwrap_or(0);
    for (index, stay) in meeting.iter().enumerate() {
        if meeting[..index]
            .iter()
            .all(|earlier| earlier.line != stay.line)
        {
            let sums = lines[stay.line as usize].extra();
            sums.skew.add(skew as f64);
            sums.late_at.update(last.delayed_at, |sum| {
                *sum = sum.saturating_add(skew as u64)
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(wavetap_testkit::seeded(64))]
        #[test]
        fn stays_are_sorted_and_equal_ones_keep_their_order(
            releases in prop::collection::vec(prop_oneof![0..8i64, 0..5000i64, 0..1i64 << 49], 0..80),
        ) {
            let stay = |(wave, release)| Stay { release, arrival: 0, line: 0, wave, delayed_at: 0 };
            let mut stays = Vec::from_iter((0..).zip(releases.clone()).map(stay));
            sort_by_release(&mut stays, &mut Vec::new());
            prop_assert!(stays.is_sorted_by(|a, b| (a.release, a.wave) < (b.release, b.wave)));
            prop_assert_eq!(stays.len(), releases.len());
        }
    }
}
