//! The JSON of a viewer folder. Versions of rocprofv3 add keys and columns, so what is not needed is passed over.

use crate::capture::or_empty;
use crate::code::{MarkerKind, MarkerMap, MarkerName};
use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use wavetap_core::sqtt::{
    Category, CounterSample, Executed, Location, Occupancy, Realtime, ShaderData,
};

/// Over a day. A later time is damage.
const LAST_CYCLE: i64 = 1 << 48;

/// The first `N` numbers of a row, of which the first is a time.
#[derive(Clone, Copy)]
pub(super) struct Row<const N: usize>([i64; N]);

impl<'de, const N: usize> Deserialize<'de> for Row<N> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        struct Columns<const N: usize>;

        impl<'de, const N: usize> Visitor<'de> for Columns<N> {
            type Value = Row<N>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "a row of at least {N} whole numbers")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut columns: A) -> Result<Row<N>, A::Error> {
                let mut row = [0; N];
                for (index, number) in row.iter_mut().enumerate() {
                    *number = columns
                        .next_element()?
                        .ok_or_else(|| Error::invalid_length(index, &self))?;
                }
                while columns.next_element::<IgnoredAny>()?.is_some() {}
                checked_cycle(row[0]).map(|_| Row(row))
            }
        }

        json.deserialize_seq(Columns)
    }
}

fn checked_cycle<E: Error>(cycle: i64) -> Result<i64, E> {
    if (0..=LAST_CYCLE).contains(&cycle) {
        Ok(cycle)
    } else {
        Err(E::custom(format!("cycle {cycle} is outside 0 to 2^48")))
    }
}

fn cycle<'de, D: Deserializer<'de>>(json: D) -> Result<i64, D::Error> {
    checked_cycle(i64::deserialize(json)?)
}

fn location(cu: i64, simd: i64, slot: i64) -> Location {
    Location {
        cu: cu as u8,
        simd: simd as u8,
        slot: slot as u8,
    }
}

#[derive(Deserialize)]
pub(super) struct WaveFile {
    pub(super) wave: Wave,
}

#[derive(Deserialize)]
pub(super) struct Wave {
    #[serde(deserialize_with = "cycle")]
    pub(super) begin: i64,
    #[serde(deserialize_with = "cycle")]
    pub(super) end: i64,
    #[serde(default)]
    pub(super) cu: u8,
    #[serde(deserialize_with = "or_empty")]
    instructions: Vec<Row<5>>,
}

impl Wave {
    /// Each instruction, with the number of its line in the listing.
    pub(super) fn instructions(&self) -> impl Iterator<Item = (Executed, i64)> {
        self.instructions
            .iter()
            .map(|&Row([time, category, stall, duration, line])| {
                // The viewer's own category for matrix work.
                let category = if category == 13 {
                    Category::VALU
                } else {
                    Category(category as u8)
                };
                let stall = stall.clamp(0, (1 << 24) - 1);
                (
                    Executed::new(
                        category,
                        time,
                        stall,
                        duration.clamp(stall, i32::MAX.into()),
                    ),
                    line,
                )
            })
    }
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "an occupancy record is neither a row of five numbers or more, nor one number"
)]
enum Change {
    Packed(u64),
    Row(Row<5>),
}

impl Change {
    fn record(self) -> Occupancy {
        let [time, cu, simd, slot, start] = match self {
            Self::Row(Row(row)) => row,
            // The older form. Under these is the kernel's number, and the time counts in eights.
            Self::Packed(bits) => {
                let field = |low: u32, width: u32| (bits >> low & ((1 << width) - 1)) as i64;
                [
                    8 * field(23, 41),
                    field(19, 4),
                    field(12, 2),
                    field(14, 4),
                    field(18, 1),
                ]
            }
        };
        Occupancy::new(time, location(cu, simd, slot), start != 0)
    }
}

/// `occupancy.json`: the starts and ends of waves, by engine.
#[derive(Default)]
pub(super) struct OccupancyFile(pub(super) BTreeMap<u32, Vec<Occupancy>>);

impl<'de> Deserialize<'de> for OccupancyFile {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for OccupancyFile {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map from shader engines to rows")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if let Ok(engine) = key.parse() {
                let changes = map.next_value::<Option<Vec<Change>>>()?.unwrap_or_default();
                self.0
                    .insert(engine, changes.into_iter().map(Change::record).collect());
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(self)
    }
}

/// `realtime.json`: readings of the constant-rate clock, under `SE` and the engine's number.
#[derive(Default, Deserialize)]
pub(super) struct ClockFile {
    #[serde(default)]
    pub(super) metadata: ClockMetadata,
    #[serde(flatten)]
    engines: BTreeMap<String, serde_json::Value>,
}

#[derive(Default, Deserialize)]
pub(super) struct ClockMetadata {
    /// The clock's rate in hertz, or 0.
    #[serde(default)]
    pub(super) frequency: u64,
}

impl ClockFile {
    pub(super) fn readings(&self, engine: u32) -> Vec<Realtime> {
        let rows = self.engines.get(&format!("SE{engine}"));
        let rows = rows.and_then(|rows| rows.as_array()).into_iter().flatten();
        let reading = |row: &serde_json::Value| {
            Some(Realtime {
                time: row.get(0)?.as_i64()?,
                ticks: row.get(1)?.as_u64()?,
            })
        };
        rows.filter_map(reading).collect()
    }
}

#[derive(Deserialize)]
pub(super) struct CounterFile {
    #[serde(deserialize_with = "or_empty")]
    data: Vec<Row<7>>,
}

impl CounterFile {
    pub(super) fn samples(&self) -> Vec<CounterSample> {
        let sample = |&Row([time, values @ .., cu, bank]): &Row<7>| {
            let mut sample = CounterSample::default();
            (sample.time, sample.values, sample.cu, sample.bank) =
                (time, values.map(|it| it as u16), cu as u8, bank as u8);
            sample
        };
        self.data.iter().map(sample).collect()
    }
}

#[derive(Deserialize)]
pub(super) struct ShaderDataFile {
    #[serde(deserialize_with = "or_empty")]
    records: Vec<Row<6>>,
}

impl ShaderDataFile {
    pub(super) fn records(&self) -> Vec<ShaderData> {
        let record = |&Row([time, value, cu, simd, slot, flags]): &Row<6>| {
            let mut data = ShaderData::default();
            (data.time, data.value, data.location, data.flags) =
                (time, value as u32, location(cu, simd, slot), flags as u8);
            data
        };
        self.records.iter().map(record).collect()
    }
}

#[derive(Deserialize)]
pub(super) struct CodeFile {
    #[serde(deserialize_with = "or_empty")]
    pub(super) code: Vec<CodeRow>,
    /// Each marker's code object, id, kind, name and source.
    #[serde(default, deserialize_with = "or_empty")]
    sqtt_funcmap: Vec<(u64, u32, String, String, Option<String>)>,
    /// Each marker's code object, id and words of data.
    #[serde(default, deserialize_with = "or_empty")]
    sqtt_funcmap_payloads: Vec<(u64, u32, u32)>,
}

impl CodeFile {
    /// The id and the markers of the first listed code object that has any. A folder's waves name no code object.
    pub(super) fn markers(&self) -> Option<(u64, MarkerMap)> {
        let named = BTreeSet::from_iter(self.sqtt_funcmap.iter().map(|row| row.0));
        let mut listed = self.code.iter().map(|row| row.code_object);
        let object = listed.find(|object| named.contains(object))?;
        let mut map = MarkerMap::default();
        for (_, id, letter, name, source) in self.sqtt_funcmap.iter().filter(|row| row.0 == object)
        {
            if let Some(kind) = MarkerKind::of_letter(letter) {
                let (name, source) = (name.clone(), source.clone());
                map.names.insert(*id, MarkerName { kind, name, source });
            }
        }
        let payloads = self
            .sqtt_funcmap_payloads
            .iter()
            .filter(|row| row.0 == object);
        map.payloads
            .extend(payloads.map(|&(_, id, words)| (id, words)));
        Some((object, map))
    }
}

/// The columns that the older form, which has eight, shares with the newer, which has ten.
pub(super) struct CodeRow {
    pub(super) text: String,
    pub(super) line: i64,
    pub(super) source: String,
    pub(super) code_object: u64,
    pub(super) address: u64,
}

impl<'de> Deserialize<'de> for CodeRow {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let columns = Vec::<serde_json::Value>::deserialize(json)?;
        let row = || {
            let [text, _, line, source, code_object, address] = columns.first_chunk()?;
            let (text, source) = (
                text.as_str()?.trim().to_owned(),
                source.as_str().unwrap_or_default().to_owned(),
            );
            Some(Self {
                text,
                line: line.as_i64()?,
                source,
                code_object: code_object.as_u64()?,
                address: address.as_u64()?,
            })
        };
        row().ok_or_else(|| {
            Error::custom(
                "a row does not start with text, 0, line, source, code object and address",
            )
        })
    }
}
