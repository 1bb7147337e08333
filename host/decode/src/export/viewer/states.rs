//! `wstates<k>.json`: how many traced waves are in each state over time.

use super::folder::Draft;
use crate::export::Rows;
use wavetap_capture::output::WriteError;
use wavetap_core::sqtt::{Span, State};

const STATES: [State; 4] = [State::IDLE, State::EXEC, State::WAIT, State::STALL];

/// Times, each with by how much a count changes then.
#[derive(Default)]
struct Changes {
    list: Vec<(i64, i32)>,
    merged: usize,
}

impl Changes {
    /// Leaves one entry for each time, in order.
    fn merge(&mut self) {
        self.list.sort_by_key(|(time, _)| *time);
        self.list.dedup_by(|later, kept| {
            let together = later.0 == kept.0;
            kept.1 += if together { later.1 } else { 0 };
            together
        });
        self.merged = self.list.len();
    }
}

#[derive(Default)]
pub(super) struct StateChanges([Changes; STATES.len()]);

impl StateChanges {
    pub(super) fn add(&mut self, mut time: i64, timeline: &[Span]) {
        for span in timeline {
            let end = time + span.cycles();
            if let Some(state) = STATES.iter().position(|state| *state == span.state()) {
                self.0[state].list.extend([(time, 1), (end, -1)]);
            }
            time = end;
        }
        // Waves that run together share most of their times.
        for changes in &mut self.0 {
            if changes.list.len() > 2 * changes.merged + (1 << 16) {
                changes.merge();
            }
        }
    }

    pub(super) fn write(
        draft: &Draft,
        engines: impl Iterator<Item = Self>,
    ) -> Result<(), WriteError> {
        #[derive(serde::Serialize)]
        struct File<'a, S, T> {
            name: &'a str,
            state: S,
            time: T,
        }

        let mut all = Self::default();
        for engine in engines {
            for (all, changes) in all.0.iter_mut().zip(engine.0) {
                all.list.extend(changes.list);
            }
        }
        for (state, mut changes) in STATES
            .into_iter()
            .zip(all.0)
            .filter(|(_, changes)| !changes.list.is_empty())
        {
            changes.merge();
            let counts = changes.list.iter().scan(0, |count, (_, change)| {
                *count += change;
                Some(*count)
            });
            let name = &format!("wstates{}.json", state.0);
            let times = changes.list.iter().map(|(time, _)| time);
            draft.json(
                name,
                &File {
                    name,
                    state: Rows(counts),
                    time: Rows(times),
                },
            )?;
        }
        Ok(())
    }
}
