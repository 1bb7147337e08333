//! How much of a trace can be trusted: by its own tokens, and beside the other engines of its dispatch.

use super::warning::DecodeWarning;
use crate::capture::Trace;
use crate::markers::WordKinds;
use std::ops::AddAssign;
use wavetap_core::sqtt::stitch::{LineId, Stitched};
use wavetap_core::sqtt::{Damage, Pc, Records, Summary};
use wavetap_host::diagnostic::Warning;

/// An engine is in doubt if it is busy this many times as long as any other. Workgroups are dealt out in turn, so the
/// engines of a dispatch finish close together: in real captures the longest is within twice the next.
const MAX_SPAN_RATIO: i64 = 10;

/// Counts that say how much of a trace can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Health {
    /// Bytes of trace.
    pub bytes: u64,
    /// Waves whose instructions were traced.
    pub waves: u64,
    /// Traced waves that have no end.
    pub unfinished_waves: u64,
    /// Other waves, on any compute unit, that lack a start or an end.
    pub unpaired_waves: u64,
    /// Instructions executed.
    pub instructions: u64,
    /// Instructions that have an address.
    pub stitched: u64,
    /// Lines of code that were passed over because no instruction matched them.
    pub mismatches: u64,
}

impl Health {
    pub(super) fn add(&mut self, piece: &Stitched<'_>) {
        self.waves += u64::from(piece.last);
        self.unfinished_waves += u64::from(piece.last && !piece.wave.is_finished());
        self.instructions += piece.lines.len() as u64;
        // Summed in 32 bits, which the compiler can vectorise.
        let has_line = |line: &LineId| u32::from(*line != LineId::NONE);
        self.stitched += u64::from(piece.lines.iter().map(has_line).sum::<u32>());
        self.mismatches += u64::from(piece.mismatches);
    }
}

impl AddAssign for Health {
    fn add_assign(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.waves += other.waves;
        self.unfinished_waves += other.unfinished_waves;
        self.unpaired_waves += other.unpaired_waves;
        self.instructions += other.instructions;
        self.stitched += other.stitched;
        self.mismatches += other.mismatches;
    }
}

/// The launches and waves of a whole engine. Starts and ends are traced for every compute unit, so they show damage
/// even where no instruction was traced.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    /// Whether the trace's own tokens show damage, which then has its own warning.
    pub(super) is_damaged: bool,
    launches: u64,
    starts: u64,
    ends: u64,
    /// The starts that the decoder made up for an end that had none.
    missed_starts: u64,
    /// The cycles of the first and the last start or end.
    span: Option<[i64; 2]>,
    /// The entry of the first launch.
    kernel: Option<Pc>,
    has_other_kernels: bool,
    pub(crate) words: WordKinds,
}

impl Activity {
    /// Whether the trace runs through launches of several kernels.
    pub fn has_several_kernels(&self) -> bool {
        self.has_other_kernels
    }

    pub(super) fn add(&mut self, records: Records<'_>) {
        match records {
            Records::Dispatches(batch) => {
                for launch in batch {
                    self.launches += 1;
                    self.has_other_kernels |=
                        *self.kernel.get_or_insert(launch.entry) != launch.entry;
                }
            }
            Records::ShaderData(words) => self.words.add(words),
            Records::Occupancy(batch) => {
                for record in batch {
                    self.starts += u64::from(record.is_start());
                    self.ends += u64::from(!record.is_start());
                    if record.time != 0 {
                        let [first, last] = self.span.unwrap_or([record.time; 2]);
                        self.span = Some([first.min(record.time), last.max(record.time)]);
                    } else if record.is_start() && record.pc == Pc::NULL {
                        self.missed_starts += 1;
                    }
                }
            }
            _ => {}
        }
    }

    fn waves_without_end(&self) -> u64 {
        self.starts.saturating_sub(self.ends)
    }

    /// [`Health::unpaired_waves`], given how many traced waves are already counted as unfinished.
    pub(super) fn unpaired_waves(&self, unfinished_waves: u64) -> u64 {
        self.waves_without_end().saturating_sub(unfinished_waves) + self.missed_starts
    }

    fn is_empty(&self) -> bool {
        self.launches == 0 && self.starts == 0
    }

    fn cycles(&self) -> i64 {
        self.span
            .map_or(0, |[first, last]| last.saturating_sub(first))
    }
}

/// What the tokens of one trace show to be wrong with it.
pub(super) fn damage_warnings(
    summary: &Summary,
    health: &Health,
    activity: &Activity,
) -> Vec<DecodeWarning> {
    let mut warnings = Vec::new();
    let damage = summary.damage;
    let offset = summary.damage_offset;
    if damage.stops_decoding() {
        warnings.push(DecodeWarning::Stopped {
            damage,
            offset,
            size: health.bytes,
        });
    } else if damage != Damage::NONE {
        warnings.push(DecodeWarning::Damaged { damage, offset });
    }
    if health.unfinished_waves > 0 {
        warnings.push(DecodeWarning::TracedWavesCutOff {
            unfinished: health.unfinished_waves,
            waves: health.waves,
            cycle: summary.end_time,
            offset: if damage.stops_decoding() {
                offset
            } else {
                health.bytes
            },
        });
    } else if activity.waves_without_end() > 0 {
        warnings.push(DecodeWarning::WavesWithoutEnd {
            open: activity.waves_without_end(),
            waves: activity.starts,
        });
    }
    if activity.missed_starts > 0 {
        warnings.push(DecodeWarning::WavesWithoutStart {
            missed: activity.missed_starts,
            waves: activity.starts,
        });
    }
    if summary.lost_data() {
        warnings.push(DecodeWarning::TokensLost);
    }
    warnings.extend(summary.limits_passed().map(DecodeWarning::LimitPassed));
    warnings
}

/// A warning for each engine of one dispatch that does not fit the others. Each names its trace.
pub fn compare_engines(mut engines: Vec<(&Trace, Activity)>) -> Vec<Warning> {
    let mut warnings = Vec::new();

    // A launch writes its registers to every engine, so even one that gets no wave shows the launch.
    if engines.iter().any(|(_, activity)| activity.launches > 0) {
        for (trace, activity) in &engines {
            if activity.is_empty() && !activity.is_damaged {
                warnings.push(Warning::from(DecodeWarning::EmptyEngine).about(&trace.name));
            }
        }
    }

    engines.sort_by_key(|(_, activity)| activity.cycles());
    if let [.., (_, next), (trace, longest)] = engines[..]
        && !longest.is_damaged
        && next.cycles() > 0
        && longest.cycles() / next.cycles() >= MAX_SPAN_RATIO
    {
        let warning = DecodeWarning::LongEngine {
            cycles: longest.cycles(),
            others: next.cycles(),
        };
        warnings.push(Warning::from(warning).about(&trace.name));
    }
    warnings
}
