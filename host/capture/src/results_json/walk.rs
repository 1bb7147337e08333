//! Streams chosen lists of the file, an element at a time, and skips the rest.

use super::pc_samples::{LoadedObject, Sampled};
use super::records::{Agent, Counted, CounterInfo, Marker, MarkerText, Symbol, Timed};
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::Path;
use wavetap_core::sampling::Method;

/// The one key of the outermost object.
pub(super) const TOP_KEY: &str = "rocprofiler-sdk-tool";

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A list that has a reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum List {
    Agents,
    Counters,
    Symbols,
    MarkerTexts,
    Counted,
    Timed,
    Markers,
    CodeObjects,
    SampledTexts,
    SampledComments,
    Samples(Method),
}

impl List {
    /// The keys that lead to it.
    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Agents => &[TOP_KEY, "agents"],
            Self::Counters => &[TOP_KEY, "counters"],
            Self::Symbols => &[TOP_KEY, "kernel_symbols"],
            Self::MarkerTexts => &[TOP_KEY, "strings", "marker_api"],
            Self::Counted => &[TOP_KEY, "callback_records", "counter_collection"],
            Self::Timed => &[TOP_KEY, "buffer_records", "kernel_dispatch"],
            Self::Markers => &[TOP_KEY, "buffer_records", "marker_api"],
            Self::CodeObjects => &[TOP_KEY, "code_objects"],
            Self::SampledTexts => &[TOP_KEY, "strings", "pc_sample_instructions"],
            Self::SampledComments => &[TOP_KEY, "strings", "pc_sample_comments"],
            Self::Samples(Method::HostTrap) => &[TOP_KEY, "buffer_records", "pc_sample_host_trap"],
            Self::Samples(Method::Stochastic) => {
                &[TOP_KEY, "buffer_records", "pc_sample_stochastic"]
            }
        }
    }

    fn next<'de, A: SeqAccess<'de>>(self, list: &mut A) -> Result<Option<Element>, A::Error> {
        Ok(match self {
            Self::Agents => list.next_element()?.map(Element::Agent),
            Self::Counters => list.next_element()?.map(Element::Counter),
            Self::Symbols => list.next_element()?.map(Element::Symbol),
            Self::MarkerTexts => list.next_element()?.map(Element::MarkerText),
            Self::Counted => list.next_element()?.map(Element::Counted),
            Self::Timed => list.next_element()?.map(Element::Timed),
            Self::Markers => list.next_element()?.map(Element::Marker),
            Self::CodeObjects => list.next_element()?.map(Element::CodeObject),
            Self::SampledTexts => list.next_element()?.map(Element::SampledText),
            Self::SampledComments => list.next_element()?.map(Element::SampledComment),
            Self::Samples(method) => list.next_element()?.map(|it| Element::Sample(method, it)),
        })
    }
}

/// An element of a [`List`].
pub(super) enum Element {
    Agent(Agent),
    Counter(CounterInfo),
    Symbol(Symbol),
    MarkerText(MarkerText),
    Counted(Counted),
    Timed(Timed),
    Marker(Marker),
    CodeObject(LoadedObject),
    SampledText(String),
    SampledComment(String),
    Sample(Method, Sampled),
}

/// How a walk ended.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum End {
    Whole,
    /// The file ends before the lists do, as when its writer was killed.
    Cut,
}

/// The file's text, unpacked if need be.
pub(super) fn open(path: &Path) -> io::Result<BufReader<Box<dyn Read + Send>>> {
    let mut text = crate::gzip::open(path)?;
    if text.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
        text.consume(BYTE_ORDER_MARK.len());
    }
    Ok(text)
}

type Take<'a> = &'a mut dyn FnMut(Element) -> Result<ControlFlow<()>, String>;

/// Gives `take` the elements of `lists`, in the file's order, and reads no further than the last of them.
pub(super) fn walk(path: &Path, lists: &[List], take: Take<'_>) -> Result<End, String> {
    let text = open(path).map_err(|cause| cause.to_string())?;
    let mut walk = Walk {
        unread: lists.to_vec(),
        take,
        is_done: false,
    };
    let top = Node {
        walk: &mut walk,
        keys: &[],
    };
    match top.deserialize(&mut serde_json::Deserializer::from_reader(text)) {
        Ok(()) => Ok(End::Whole),
        Err(_) if walk.is_done => Ok(End::Whole),
        Err(cause)
            if cause.is_eof() || cause.io_error_kind() == Some(io::ErrorKind::UnexpectedEof) =>
        {
            Ok(End::Cut)
        }
        Err(cause) => Err(cause.to_string()),
    }
}

struct Walk<'a> {
    unread: Vec<List>,
    take: Take<'a>,
    is_done: bool,
}

impl Walk<'_> {
    /// An error is the only way to stop the parser.
    fn stop<E: de::Error>(&mut self) -> E {
        self.is_done = true;
        E::custom("the rest is not needed")
    }
}

/// The value that `keys` lead to: a wanted list, or something that holds one.
struct Node<'w, 'a> {
    walk: &'w mut Walk<'a>,
    keys: &'static [&'static str],
}

impl<'de> DeserializeSeed<'de> for Node<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        value.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Node<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object or a list at /{}", self.keys.join("/"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            let mut ways = self
                .walk
                .unread
                .iter()
                .filter_map(|list| list.keys().get(..=self.keys.len()));
            match ways
                .find(|keys| keys.starts_with(self.keys) && keys.last() == Some(&key.as_str()))
            {
                Some(keys) => object.next_value_seed(Node {
                    walk: self.walk,
                    keys,
                })?,
                None => drop(object.next_value::<IgnoredAny>()?),
            }
        }
        // A list that an earlier version lacks must not cost a walk through the whole file.
        if self.keys.len() > 1 {
            self.walk
                .unread
                .retain(|list| !list.keys().starts_with(self.keys));
            if self.walk.unread.is_empty() {
                return Err(self.walk.stop());
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        let Self { walk, keys } = self;
        let Some(position) = walk.unread.iter().position(|list| list.keys() == keys) else {
            // The list of processes, of which rocprofv3 writes one in each file.
            while elements.next_element_seed(Node { walk, keys })?.is_some() {}
            return Ok(());
        };
        let list = walk.unread.remove(position);
        while let Some(element) = list.next(&mut elements)? {
            if (walk.take)(element).map_err(de::Error::custom)?.is_break() {
                return Err(walk.stop());
            }
        }
        if walk.unread.is_empty() {
            return Err(walk.stop());
        }
        Ok(())
    }
}
