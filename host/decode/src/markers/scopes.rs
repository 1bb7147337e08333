//! Turns each wave's words into steps in and out of scopes.

use super::words::{WaveWords, Word};
use super::{Action, MarkedWave, Marker, MarkerWarning, Markers};
use crate::code::{MarkerKind, MarkerMap, MarkerName};
use std::collections::HashMap;

#[derive(Debug, Default)]
pub(super) struct ScopeReader {
    found: Markers,
    /// The place of each marker, by code object and id.
    places: HashMap<(u64, u32), u32>,
    has_exit_without_scope: bool,
}

impl ScopeReader {
    fn place(&mut self, code_object: u64, word: Word, map: &MarkerMap) -> u32 {
        let id = word.id();
        *self.places.entry((code_object, id)).or_insert_with(|| {
            let made_up = || MarkerName {
                kind: match word.enters() {
                    true => MarkerKind::Scope,
                    false => MarkerKind::Point,
                },
                name: format!("marker {id}"),
                source: None,
            };
            self.found.markers.push(Marker {
                code_object,
                id,
                row: map.names.get(&id).cloned().unwrap_or_else(made_up),
                payload_words: map.payloads.get(&id).copied().unwrap_or(0),
            });
            self.found.markers.len() as u32 - 1
        })
    }

    pub(super) fn add(&mut self, wave: &WaveWords, code_object: u64, map: &MarkerMap) {
        let mut actions = Vec::new();
        let mut depth = 0;
        let mut time = wave.begin;
        let mut words = &wave.words[..];
        while let Some(data) = words.split_off_first() {
            let word = Word(data.value);
            time = time.max(data.time);
            if word.id() == 0 && !word.is_bare_exit() {
                continue;
            }
            if word.exits() && depth == 0 {
                self.has_exit_without_scope = true;
            } else if word.exits() {
                depth -= 1;
                actions.push((time, Action::Exit));
            }
            if word.exits() && !word.enters() {
                continue;
            }

            let place = self.place(code_object, word, map);
            let payload_words = self.found.markers[place as usize].payload_words as usize;
            let (payload, rest) = words.split_at(payload_words.min(words.len()));
            words = rest;
            if word.enters() {
                depth += 1;
                actions.push((time, Action::Enter(place)));
            } else {
                let first = payload.first().map(|data| data.value);
                actions.push((time, Action::Point(place, first)));
            }
        }

        let end = wave.end.map_or(time, |end| end.max(time));
        let last = wave.end.map_or(Action::Cut, |_| Action::Exit);
        actions.extend(std::iter::repeat_n((end, last), depth));
        self.found.waves.push(MarkedWave {
            location: wave.location,
            begin: wave.begin,
            end,
            actions,
        });
    }

    pub(super) fn finish(mut self) -> Markers {
        if self.has_exit_without_scope {
            self.found.warnings.push(MarkerWarning::ExitWithoutScope);
        }
        self.found
    }
}
