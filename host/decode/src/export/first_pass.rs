//! What a first pass over a dispatch learns. The viewer's files and Perfetto's are written in a second, because they
//! refer to rows and clocks that are known only once every engine has been read.

use super::ExportError;
use super::listing::Listing;
use crate::capture::{Trace, TracedDispatch};
use crate::decode::{Decoded, Detail, Observer, Options, decode};
use crate::markers::Markers;
use crate::stats::Summer;
use std::collections::BTreeMap;
use wavetap_core::Gfx;
use wavetap_core::sqtt::{Pc, Realtime, Records, ShaderData};

/// The counters of one sample.
pub(super) const BANK_SIZE: usize = 4;

/// The records that must be known before the first of the others is written.
#[derive(Default)]
pub(super) struct EarlyRecords {
    pub(super) clock: Vec<Realtime>,
    /// By compute unit, the waves that were running when the trace began. Each is reported only when it ends.
    pub(super) running: BTreeMap<u8, i64>,
    counter_banks: usize,
}

impl Observer for EarlyRecords {
    fn records(&mut self, records: Records<'_>) {
        match records {
            Records::Realtime(pairs) => self.clock.extend(pairs),
            Records::Occupancy(batch) => {
                for record in batch {
                    if record.is_start() && record.time == 0 {
                        *self.running.entry(record.location.cu).or_default() += 1;
                    }
                }
            }
            Records::Counters(batch) => {
                for sample in batch {
                    self.counter_banks = self.counter_banks.max(usize::from(sample.bank) + 1);
                }
            }
            _ => {}
        }
    }
}

/// One engine, after the first pass.
pub(super) struct Engine<'a> {
    pub(super) trace: &'a Trace,
    pub(super) decoded: Decoded,
    pub(super) summer: Summer,
    pub(super) early_records: EarlyRecords,
    /// Its markers, once the second pass is known to be needed.
    pub(super) markers: Option<Markers>,
}

impl Engine<'_> {
    /// The words that stand in for the trace's own, if those carried the clock.
    pub(super) fn unpacked_words(&self) -> Option<&[ShaderData]> {
        self.markers.as_ref()?.unpacked.as_deref()
    }
}

pub(super) struct FirstPass<'a> {
    pub(super) dispatch: &'a TracedDispatch,
    pub(super) options: &'a Options,
    pub(super) engines: Vec<Engine<'a>>,
    pub(super) listing: Listing,
}

impl FirstPass<'_> {
    pub(super) fn replay(
        &self,
        engine: &Engine<'_>,
        detail: Detail,
        into: &mut dyn Observer,
    ) -> Result<(), ExportError> {
        let again = decode(self.dispatch, engine.trace, self.options, detail, into);
        let is_same = again.is_ok_and(|again| again.health.bytes == engine.decoded.health.bytes);
        // An observer that stopped early has its own failure to report.
        if is_same || into.has_enough() {
            return Ok(());
        }
        Err(ExportError::Changed {
            path: engine.trace.path().to_owned(),
        })
    }

    /// The trace that knows the code at `pc`. An engine without traced waves may not have learnt where it is.
    pub(super) fn trace_with_code_at<'s>(
        &'s self,
        pc: Pc,
        first_choice: &'s Engine<'_>,
    ) -> &'s Decoded {
        let mut all = [&first_choice.decoded]
            .into_iter()
            .chain(self.engines.iter().map(|engine| &engine.decoded));
        all.find(|decoded| decoded.locate(pc).is_some())
            .unwrap_or(&first_choice.decoded)
    }

    /// A name for each counter that was sampled.
    pub(super) fn counter_names(&self) -> Vec<String> {
        let names = self.dispatch.counter_names();
        if !names.is_empty() {
            return names;
        }
        let banks = self
            .engines
            .iter()
            .map(|engine| engine.early_records.counter_banks);
        let slots = banks.max().unwrap_or(0) * BANK_SIZE;
        (0..slots).map(|slot| format!("COUNTER_{slot}")).collect()
    }

    /// The GPU that the code was for.
    pub(super) fn gfx(&self) -> Option<Gfx> {
        let code = |decoded: &Decoded| {
            decoded
                .program
                .lines()
                .iter()
                .find_map(|it| Some(decoded.locate(it.pc)?.0.gfx))
        };
        self.engines.iter().find_map(|engine| code(&engine.decoded))
    }
}
