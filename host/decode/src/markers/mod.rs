//! Named markers inside kernels: the scopes that waves enter and leave with `s_ttracedata`.
//!
//! In a word, bit 0 leaves the innermost scope, bit 1 then enters one, and the rest is the marker's id. With neither
//! bit it is a point. The [`MarkerMap`] of the wave's code object names the ids.
//!
//! Without a map, words are bare numbers, which kernels also write as plain data. They count as markers only if every
//! word is a valid one and some wave leaves a scope by the word 1.
//!
//! Words come apart from the instructions, and their times are final only after the last. So they are [read](Markers::read)
//! in a pass of their own, which only traces with markers pay for.

mod clock;
mod scopes;
mod words;

pub(crate) use words::WordKinds;
pub use words::{MAX_WORDS, Words};

use crate::capture::{Trace, TracedDispatch};
use crate::code::{MarkerMap, MarkerName};
use crate::decode::{DecodeError, Decoded, Detail, Options, decode};
use wavetap_core::sqtt::{Location, Pc, ShaderData};
use wavetap_host::diagnostic::Diagnostic;

/// A marker that some wave wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    /// The id of its code object, or 0 if that is missing.
    pub code_object: u64,
    /// Its id there.
    pub id: u32,
    /// Its row in the map, or one that is made up from the id.
    pub row: MarkerName,
    /// The number of words of data that follow it.
    pub payload_words: u32,
}

/// A step of a wave. Each `Enter` has its `Exit` or `Cut`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// It enters the scope at this place among the [markers](Markers::markers).
    Enter(u32),
    /// It leaves its innermost scope, or ends in it.
    Exit,
    /// The trace loses the wave in its innermost scope.
    Cut,
    /// It passes that point, with the first word of any data.
    Point(u32, Option<u32>),
}

/// A wave that wrote markers, on any compute unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MarkedWave {
    /// Its slot.
    pub location: Location,
    /// Its start.
    pub begin: i64,
    /// Its end, or its last marker if the trace lost it.
    pub end: i64,
    /// Its steps, with their times, which never fall.
    pub actions: Vec<(i64, Action)>,
}

/// A reason to doubt the markers' times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MarkerWarning {
    /// The trace has more words than are kept.
    #[error("an engine's waves wrote over {MAX_WORDS} markers; only the first are timed")]
    TooMany,
    /// A wave left a scope without being in one.
    #[error("a wave leaves more marked scopes than it enters, so some may be nested wrongly")]
    ExitWithoutScope,
}

impl Diagnostic for MarkerWarning {
    fn code(&self) -> &'static str {
        match self {
            Self::TooMany => "too_many_markers",
            Self::ExitWithoutScope => "marker_exit_without_scope",
        }
    }
}

/// The markers of one engine's trace.
#[derive(Clone, Debug, Default)]
pub struct Markers {
    /// Each marker that occurs.
    pub markers: Vec<Marker>,
    /// The waves, in the order of their first words.
    pub waves: Vec<MarkedWave>,
    /// All words in the order of their corrected times and without the clock's bits, if they had such.
    pub unpacked: Option<Vec<ShaderData>>,
    /// What the user should know.
    pub warnings: Vec<MarkerWarning>,
}

impl Markers {
    /// The markers of a trace that has been `decoded` once. Only one that can have some is decoded again.
    pub fn read(
        dispatch: &TracedDispatch,
        trace: &Trace,
        options: &Options,
        decoded: &Decoded,
    ) -> Result<Option<Self>, DecodeError> {
        let kinds = decoded.activity.words;
        let is_named = || decoded.code().any(|code| code.object.markers().is_some());
        let could_have_some = kinds.any && (kinds.could_be_bare_markers() || is_named());
        if !could_have_some || trace.is_stream() {
            return Ok(None);
        }
        let mut words = Words::default();
        decode(dispatch, trace, options, Detail::PIECES, &mut words)?;
        Ok(Self::of(words, |entry| {
            let code = decoded.locate(entry).map(|(code, _)| code);
            code.map_or((0, None), |code| (code.id, code.object.markers()))
        }))
    }

    /// The markers among `words`, if there are any. `code_at` gives the id and the map of a kernel's code object.
    pub fn of<'a>(
        words: Words,
        code_at: impl Fn(Pc) -> (u64, Option<&'a MarkerMap>),
    ) -> Option<Self> {
        let mut reader = scopes::ScopeReader::default();
        let is_full = words.is_full();
        let mut waves = words.into_waves();
        let unpacked = clock::correct(&mut waves, |entry| code_at(entry).1);

        let mut bare = WordKinds::default();
        for wave in waves.iter().filter(|wave| code_at(wave.entry).1.is_none()) {
            bare.add(&wave.words);
        }
        let no_names = MarkerMap::default();
        for wave in &waves {
            let (code_object, map) = code_at(wave.entry);
            if map.is_some() || bare.could_be_bare_markers() {
                reader.add(wave, code_object, map.unwrap_or(&no_names));
            }
        }

        let mut markers = reader.finish();
        markers.unpacked = unpacked.filter(|_| !is_full);
        markers
            .warnings
            .extend(is_full.then_some(MarkerWarning::TooMany));
        (!markers.markers.is_empty()).then_some(markers)
    }
}
