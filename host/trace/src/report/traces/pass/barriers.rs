//! Barrier skew. Not every trace names workgroups, so waves are taken to have met if they are released together
//! and have passed as many barriers.

use super::line::LineState;

/// The waves of a workgroup leave a barrier within this many cycles of each other.
const TOGETHER_CYCLES: i64 = 16;
/// A delay explains a skew of up to this many times its length.
const EXPLAINED_SKEW: i64 = 2;

/// A wave's stay at a barrier, in cycles.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Stay {
    pub release: i64,
    pub arrival: i64,
    pub line: u32,
    /// The low bits of the wave's serial number. A live index would not do: waves that come in one piece share one.
    pub wave: u16,
    /// The low bits of the number of barriers that the wave had passed. All waves of a workgroup pass as many.
    pub passed: u16,
    /// The line at which the wave had been held up longest since its previous barrier.
    pub delayed_at: u32,
    /// The length of that delay.
    pub delay: u32,
}

#[derive(Debug, Default, Hash)]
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
            charge_each_workgroup(meeting, lines);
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

/// Workgroups that share a compute unit can be released together by chance.
fn charge_each_workgroup(stays: &[Stay], lines: &mut [LineState]) {
    if stays.iter().all(|stay| stay.passed == stays[0].passed) {
        return charge(stays, lines);
    }
    let mut sorted = stays.to_vec();
    sorted.sort_by_key(|stay| stay.passed);
    for meeting in sorted.chunk_by(|a, b| a.passed == b.passed) {
        charge(meeting, lines);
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
    // Some delay is always the longest. It is the reason for the skew only if it is a fair part of that.
    let is_explained = i64::from(last.delay) * EXPLAINED_SKEW >= skew;
    let culprit = if is_explained { last.delayed_at } else { 0 };
    let is_mixed = meeting.iter().any(|stay| stay.line != last.line);
    let add_skew = |sum: &mut u64| *sum = sum.saturating_add(skew as u64);
    for (index, stay) in meeting.iter().enumerate() {
        if meeting[..index]
            .iter()
            .all(|earlier| earlier.line != stay.line)
        {
            let sums = lines[stay.line as usize].extra().barrier();
            sums.skew.add(skew as f64);
            sums.late_at.update(culprit, add_skew);
            if is_mixed {
                sums.mixed_meetings += 1;
                sums.last_arrival_at.update(last.line, add_skew);
            }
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
            let stay = |(wave, release)| Stay { release, arrival: 0, line: 0, wave, passed: 0, delayed_at: 0, delay: 0 };
            let mut stays = Vec::from_iter((0..).zip(releases.clone()).map(stay));
            sort_by_release(&mut stays, &mut Vec::new());
            prop_assert!(stays.is_sorted_by(|a, b| (a.release, a.wave) < (b.release, b.wave)));
            prop_assert_eq!(stays.len(), releases.len());
        }
    }
}
