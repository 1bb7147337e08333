//! The profiler's messages in a trace: where code objects are loaded, and how fast the clocks run.

use crate::sqtt::{EventKind, Limit, Pc};
use alloc::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

/// The register that carries the messages.
pub(in crate::sqtt) const USERDATA: u64 = 0xc342;
/// The register that carries gfx9's readings of the real-time clock.
pub(in crate::sqtt) const USERDATA_REALTIME: u64 = 0xc343;
/// Words before this one, `\0ROC`, are some other tool's.
pub(in crate::sqtt) const ENABLE: u32 = 0x434f_5200;

const CODE_OBJECT: u32 = 4;
const REALTIME_64: u32 = 5;
const SETTING: u32 = 6;
const REALTIME_32: u32 = 7;

/// Opcode, type and value of a word that is no payload.
fn header(word: u32) -> (u32, u32, u32) {
    (word & 0xff, word >> 8 & 0xf, word >> 12)
}

/// Address ranges, as size and code object by base.
#[derive(Clone, Debug, Default, Hash)]
struct Ranges(BTreeMap<u64, (u64, u64)>);

impl Ranges {
    fn holder(&self, address: u64) -> Option<(u64, u64)> {
        let (&base, &(size, id)) = self.0.range(..=address).next_back()?;
        (address - base < size).then_some((base, id))
    }

    fn translate(&self, address: u64) -> Pc {
        self.holder(address)
            .map_or(Pc::new(0, address), |(base, id)| {
                Pc::new(id, address - base)
            })
    }

    fn remove(&mut self, address: u64) {
        if let Some((base, _)) = self.holder(address) {
            self.0.remove(&base);
        }
    }

    fn insert(&mut self, base: u64, size: u64, id: u64) {
        if size == 0 {
            return;
        }
        self.remove(base);
        while let Some((&overlapped, _)) = self.0.range(base..base.saturating_add(size)).next() {
            self.0.remove(&overlapped);
        }
        self.0.insert(base, (size, id));
    }
}

/// What a word completed.
pub(super) enum Message {
    CodeObject(EventKind, u64),
    RealtimeHz(u64),
    CounterInterval(u32),
    Passed(Limit),
}

#[derive(Clone, Copy, Debug, Default, Hash)]
struct Announced {
    base: u64,
    size: u64,
    id: u64,
}

#[derive(Clone, Debug, Default, Hash)]
struct CodeObjects {
    /// Ids, each with a base. `wavetap record` gives identical code objects one id, so an id can have several bases.
    /// AMD's decoder keeps only the first.
    loaded: BTreeSet<(u64, u64)>,
    live: Ranges,
    /// Code that was loaded before tracing began, whenever it was announced.
    initial: Ranges,
}

#[derive(Clone, Debug, Default, Hash)]
pub(super) struct Markers {
    enabled: bool,
    /// The type of the code object field that the next word holds.
    expected: Option<u32>,
    announced: [Announced; 8],
    /// Shared, because a long trace keeps a copy of its markers for each chunk.
    code: Arc<CodeObjects>,
    /// A bare GPU address that was handed on, which no later marker can resolve.
    pub(super) handed_on_bare: Option<u64>,
    clock: RealtimeWords,
}

impl Markers {
    /// `address` as the code objects now loaded have it.
    pub(super) fn translate(&self, address: u64) -> Pc {
        self.code.live.translate(address)
    }

    /// `pc`, if need be resolved by what has been announced since.
    pub(super) fn resolve_late(&self, pc: Pc) -> Pc {
        if pc.code_object == 0 {
            self.code.initial.translate(pc.address)
        } else {
            pc
        }
    }

    /// Whether a marker came too late for an address that was handed on.
    pub(super) fn came_late(&self) -> bool {
        self.handed_on_bare
            .is_some_and(|address| self.code.initial.holder(address).is_some())
    }

    /// Takes a word written to [`USERDATA`] from the pipe numbered `source`.
    pub(super) fn word(&mut self, word: u32, source: usize) -> Option<Message> {
        if !self.enabled {
            self.enabled = word == ENABLE;
            return None;
        }
        let Some(field) = self.expected.take() else {
            return match header(word) {
                (SETTING, 0, kilohertz) => Some(Message::RealtimeHz(u64::from(kilohertz) * 1000)),
                (SETTING, 1, cycles) => Some(Message::CounterInterval(cycles)),
                (CODE_OBJECT, field @ (0..=6 | 8..), 0) => {
                    self.expected = Some(field);
                    None
                }
                _ => None,
            };
        };
        let announced = &mut self.announced[source];
        match field {
            0 => return self.tail(word, source),
            1 | 4 => set_half(&mut announced.size, field == 4, word),
            2 | 3 => set_half(&mut announced.base, field == 3, word),
            5 | 6 => set_half(&mut announced.id, field == 6, word),
            _ => {}
        }
        None
    }

    fn tail(&mut self, word: u32, source: usize) -> Option<Message> {
        let Announced { base, size, id } = self.announced[source];
        let unload = word & 1 != 0;
        let from_start = word & 2 != 0;
        let id = if word >> 2 == 0 {
            id
        } else {
            u64::from(word >> 2)
        };
        let CodeObjects {
            loaded,
            live,
            initial,
        } = Arc::make_mut(&mut self.code);
        if unload {
            // An unload need not repeat the base.
            let named = loaded.get(&(id, base));
            let load = *named.or_else(|| loaded.range((id, 0)..=(id, u64::MAX)).next())?;
            loaded.remove(&load);
            live.remove(load.1);
            return Some(Message::CodeObject(EventKind::CODE_OBJECT_UNLOAD, id));
        }
        if loaded.contains(&(id, base)) {
            return None;
        }
        if loaded.len().max(initial.0.len()) >= Limit::LOADED_CODE_OBJECTS {
            return Some(Message::Passed(Limit::CODE_OBJECTS));
        }
        loaded.insert((id, base));
        live.insert(base, size, id);
        if from_start {
            initial.insert(base, size, id);
        }
        Some(Message::CodeObject(EventKind::CODE_OBJECT_LOAD, id))
    }

    /// The words that announce the code objects now loaded, as loaded before tracing began.
    pub(super) fn words(&self) -> impl Iterator<Item = u32> {
        const FROM_START: u64 = 2;
        let loads = self.code.loaded.iter().flat_map(|&(id, base)| {
            // One that a later load overlapped holds no addresses any more.
            let size = self
                .code
                .live
                .0
                .get(&base)
                .filter(|range| range.1 == id)
                .map_or(0, |range| range.0);
            let fields = [
                (5, id),
                (6, id >> 32),
                (1, size),
                (4, size >> 32),
                (2, base),
                (3, base >> 32),
                (0, FROM_START),
            ];
            fields
                .into_iter()
                .flat_map(|(field, value)| [CODE_OBJECT | field << 8, value as u32])
        });
        self.enabled.then_some(ENABLE).into_iter().chain(loads)
    }

    /// Takes a word written to [`USERDATA_REALTIME`], and returns the reading that it completes.
    pub(super) fn realtime_word(&mut self, word: u32) -> Option<u64> {
        self.enabled.then(|| self.clock.word(word))?
    }
}

pub(super) fn set_half(whole: &mut u64, high: bool, half: u32) {
    let shift = if high { 32 } else { 0 };
    *whole = *whole & !(0xffff_ffff << shift) | u64::from(half) << shift;
}

/// The 64-bit clock cannot be copied at once, so a full reading is followed by a fresh low half.
#[derive(Clone, Debug, Default, Hash)]
struct RealtimeWords {
    low: u32,
    high: u32,
    now: u32,
    words_left: u32,
    is_reading: bool,
}

impl RealtimeWords {
    fn word(&mut self, word: u32) -> Option<u64> {
        if self.words_left == 0 {
            let (opcode, _, count) = header(word);
            self.is_reading = matches!(opcode, REALTIME_64 | REALTIME_32);
            self.words_left = match (opcode, count) {
                (REALTIME_64, 0) => 3,
                (REALTIME_32, 0) => 1,
                _ => count,
            };
            if opcode == REALTIME_32 {
                self.low = self.now;
            }
            return None;
        }
        self.words_left -= 1;
        match self.words_left {
            _ if !self.is_reading => {}
            2 => self.low = word,
            1 => self.high = word,
            0 => {
                self.now = word;
                self.high = self.high.wrapping_add(u32::from(self.now < self.low));
                return Some(u64::from(self.high) << 32 | u64::from(self.now));
            }
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOAD: u32 = 0;
    const UNLOAD: u32 = 1;

    fn announce(markers: &mut Markers, id: u32, base: u32, flags: u32) {
        for (field, value) in [(2, base), (1, 0x1000), (0, id << 2 | flags)] {
            markers.word(CODE_OBJECT | field << 8, 0);
            markers.word(value, 0);
        }
    }

    #[test]
    fn one_code_object_can_be_at_several_addresses_and_leave_each_by_itself() {
        let mut markers = Markers::default();
        markers.word(ENABLE, 0);
        announce(&mut markers, 7, 0x1_0000, LOAD);
        announce(&mut markers, 7, 0x2_0000, LOAD);
        assert_eq!(markers.translate(0x1_0040), Pc::new(7, 0x40));
        assert_eq!(markers.translate(0x2_0040), Pc::new(7, 0x40));

        announce(&mut markers, 7, 0x2_0000, UNLOAD);
        assert_eq!(markers.translate(0x1_0040), Pc::new(7, 0x40));
        assert_eq!(markers.translate(0x2_0040), Pc::new(0, 0x2_0040));

        announce(&mut markers, 7, 0, UNLOAD);
        announce(&mut markers, 7, 0x3_0000, LOAD);
        assert_eq!(markers.translate(0x1_0040), Pc::new(0, 0x1_0040));
        assert_eq!(markers.translate(0x3_0040), Pc::new(7, 0x40));
    }
}
