//! From dwords to readable packets.

use super::answer::hex;
use super::lines::content;
use super::request::{AgentJson, usual_topology};
use super::{PacketsError, PacketsWarning, borrowed_tables, chip_of};
use crate::diagnostic::{Warning, texts};
use crate::text::{clipped, printable};
use crate::{Families, Gfx};
use serde::ser::{SerializeMap, Serializer};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::fmt;
use wavetap_core::aql::{AqlPacket, View};
use wavetap_core::pm4::{self, Packet, Packets, ParseError};
use wavetap_core::topology::Gpu;

/// A name is repeated in the title of each of its streams.
const MAX_NAME_CHARS: usize = 200;

/// The streams that were found in some input. It serialises as a versioned JSON object.
#[derive(Debug, Default)]
pub struct Dump {
    /// The streams.
    pub listings: Vec<PacketListing>,
    /// Warnings about the streams.
    pub notes: Vec<Warning>,
}

/// One stream of PM4 or AQL packets. It prints through `Display`, as far as it can be parsed.
#[derive(Debug)]
pub struct PacketListing {
    title: Option<String>,
    gpu: Option<Gpu<'static>>,
    dwords: Vec<u32>,
}

impl Dump {
    /// The streams in `text`: either hexadecimal dwords, or answers of [`answer`](super::answer()), one a line.
    ///
    /// Registers are named as on `gfx`, or in an answer as on its own agent.
    pub fn from_text(
        text: &str,
        gfx: Option<Gfx>,
        families: &Families,
    ) -> Result<Self, PacketsError> {
        let mut lines = (1..)
            .zip(text.lines())
            .filter_map(|(number, line)| Some((number, content(line)?)))
            .peekable();
        if !lines.peek().is_some_and(|(_, line)| line.starts_with('{')) {
            let mut dwords = Vec::new();
            for (number, line) in lines {
                read_hex(line, &mut dwords).map_err(|error| error.in_line(number))?;
            }
            return Self::from_dwords(dwords, gfx, families);
        }
        let mut dump = Self::default();
        let gpu = gfx.map(|gfx| usual_gpu(gfx, families)).transpose()?;
        for (number, line) in lines {
            dump.add_answer(number, line, gpu, families)
                .map_err(|error| error.in_line(number))?;
        }
        Ok(dump)
    }

    /// The stream in `bytes`, as it lies in a GPU's memory.
    pub fn from_bytes(
        bytes: &[u8],
        gfx: Option<Gfx>,
        families: &Families,
    ) -> Result<Self, PacketsError> {
        match bytes.as_chunks() {
            (dwords, []) => Self::from_dwords(
                dwords.iter().copied().map(u32::from_le_bytes).collect(),
                gfx,
                families,
            ),
            _ => Err(PacketsError::PartialDword(bytes.len())),
        }
    }

    fn from_dwords(
        dwords: Vec<u32>,
        gfx: Option<Gfx>,
        families: &Families,
    ) -> Result<Self, PacketsError> {
        if dwords.is_empty() {
            return Err(PacketsError::NoDwords);
        }
        let mut dump = Self::default();
        dump.add(PacketListing {
            title: None,
            gpu: gfx.map(|gfx| usual_gpu(gfx, families)).transpose()?,
            dwords,
        });
        Ok(dump)
    }

    fn add(&mut self, listing: PacketListing) {
        let note = match &listing.gpu {
            Some(gpu) => borrowed_tables(gpu.topology().gfx, gpu.chip()),
            None => listing
                .aql()
                .is_none()
                .then(|| PacketsWarning::UnnamedRegisters.into()),
        };
        self.notes
            .extend(note.filter(|note| !self.notes.contains(note)));
        self.listings.push(listing);
    }

    fn add_answer(
        &mut self,
        number: usize,
        line: &str,
        gpu: Option<Gpu<'static>>,
        families: &Families,
    ) -> Result<(), PacketsError> {
        let answer: Value = serde_json::from_str(line)?;
        let name = answer["name"].as_str().map_or_else(
            || format!("line {number}"),
            |name| clipped(name, MAX_NAME_CHARS),
        );
        if let Some(error) = answer["error"].as_str() {
            let error = error.to_owned();
            self.notes
                .push(PacketsWarning::Refused { name, error }.into());
            return Ok(());
        }
        let gpu = match answer.get("agent") {
            Some(agent) => Some(AgentJson::deserialize(agent)?.gpu(families)?),
            None => gpu,
        };
        let streams = streams_of(&answer);
        if streams.is_empty() {
            return Err(PacketsError::NoStream);
        }
        for (label, text) in streams {
            let mut dwords = Vec::new();
            read_hex(text, &mut dwords)?;
            self.add(PacketListing {
                title: Some(format!("{name}: {label}")),
                gpu,
                dwords,
            });
        }
        Ok(())
    }
}

fn usual_gpu(gfx: Gfx, families: &Families) -> Result<Gpu<'static>, PacketsError> {
    Ok(Gpu::new(
        chip_of(gfx, families)?,
        &usual_topology(gfx, families)?,
    )?)
}

/// Each stream of an answer, with a label.
fn streams_of(answer: &Value) -> Vec<(String, &str)> {
    let plain = ["start", "read", "stop", "poll", "stream", "aql"]
        .map(|key| (key.to_owned(), &answer[key]));
    let swaps = answer["swaps"].as_array().into_iter().flatten().enumerate();
    let swaps = swaps.map(|(index, swap)| (format!("swap {index}"), &swap["stream"]));
    let aql = answer["aql"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, packet)| (format!("aql {key}"), packet));
    plain
        .into_iter()
        .chain(swaps)
        .chain(aql)
        .filter_map(|(label, stream)| Some((label, stream.as_str()?)))
        .collect()
}

fn read_hex(line: &str, dwords: &mut Vec<u32>) -> Result<(), PacketsError> {
    let code = line
        .split(['#'])
        .next()
        .and_then(|code| code.split("//").next())
        .unwrap_or(line);
    for word in code
        .split(|c: char| c.is_whitespace() || ",;\"[]".contains(c))
        .filter(|word| !word.is_empty())
    {
        let digits = word.strip_prefix("0x").or(word.strip_prefix("0X"));
        // Without the prefix, only the full width tells a dword from a byte or a decimal number.
        let digits = digits
            .or((word.len() == 8).then_some(word))
            .filter(|digits| !digits.starts_with('+'));
        let Some(dword) = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()) else {
            return Err(PacketsError::NotADword(word.chars().take(24).collect()));
        };
        dwords.push(dword);
    }
    Ok(())
}

impl PacketListing {
    /// The reason that the listing ends before its dwords do, if it does.
    pub fn error(&self) -> Option<String> {
        let error = self.pm4().find_map(|(_, packet)| packet.err())?;
        Some(
            self.title
                .as_ref()
                .map_or_else(|| error.to_string(), |title| format!("{title}: {error}")),
        )
    }

    /// The dwords as AQL packets, if that is what they are. No AQL packet begins as a PM4 packet does.
    fn aql(&self) -> Option<impl Iterator<Item = (usize, AqlPacket)>> {
        let (packets, rest) = self.dwords.as_chunks::<16>();
        let is_aql = rest.is_empty()
            && self.dwords.first()? >> 30 != 3
            && AqlPacket::from(packets[0]).view() != View::Other;
        is_aql.then(|| {
            (0..)
                .step_by(16)
                .zip(packets.iter().map(|&dwords| dwords.into()))
        })
    }

    fn pm4(&self) -> impl Iterator<Item = (usize, Result<Packet<'_>, ParseError>)> {
        let mut packets = Packets::new(if self.aql().is_some() {
            &[]
        } else {
            &self.dwords
        });
        std::iter::from_fn(move || Some((packets.offset(), packets.next()?)))
    }

    fn packets_as_json(&self) -> impl Iterator<Item = Value> {
        let aql = self.aql().into_iter().flatten().map(|(offset, packet)| {
            json!({ "offset": offset, "packet": packet.view().name(), "text": packet.to_string(), "dwords": hex(packet.dwords()) })
        });
        let pm4 = self.pm4().filter_map(|(offset, packet)| {
            let packet = packet.ok()?;
            let fields = packet
                .fields(self.gpu.as_ref())
                .map(|(name, value)| match value {
                    pm4::Value::Flag(flag) => (name, json!(flag)),
                    pm4::Value::Number(number) => (name, json!(number)),
                    _ => (name, json!(value.to_string())),
                });
            Some(json!({
                "offset": offset,
                "packet": packet.opcode().to_string(),
                "fields": Value::from_iter(fields),
                "dwords": hex(&packet.dwords().collect::<Vec<_>>()),
            }))
        });
        aql.chain(pm4)
    }
}

impl Serialize for Dump {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        let mut map = json.serialize_map(None)?;
        map.serialize_entry("version", &1)?;
        map.serialize_entry("streams", &self.listings)?;
        map.serialize_entry("notes", &texts(&self.notes))?;
        map.serialize_entry("diagnostics", &self.notes)?;
        map.end()
    }
}

impl Serialize for PacketListing {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        /// A packet's JSON is a hundred times its size, so only one is held at a time.
        struct Streamed<'a>(&'a PacketListing);

        impl Serialize for Streamed<'_> {
            fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
                json.collect_seq(self.0.packets_as_json())
            }
        }

        let mut map = json.serialize_map(None)?;
        map.serialize_entry("title", &self.title)?;
        map.serialize_entry("kind", if self.aql().is_some() { "aql" } else { "pm4" })?;
        map.serialize_entry("packets", &Streamed(self))?;
        map.serialize_entry("error", &self.error())?;
        map.end()
    }
}

/// A packet a line, after its offset in dwords. What a guard covers is indented.
impl fmt::Display for PacketListing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(title) = &self.title {
            writeln!(f, "{} ({} dwords)", printable(title), self.dwords.len())?;
        }
        for (offset, packet) in self.aql().into_iter().flatten() {
            writeln!(f, "{offset:6}  {packet}")?;
        }
        let mut guarded_until = 0;
        for (offset, packet) in self.pm4() {
            let Ok(packet) = packet else { break };
            let indent = if offset < guarded_until { "  " } else { "" };
            writeln!(
                f,
                "{offset:6}  {indent}{}",
                packet.display(self.gpu.as_ref())
            )?;
            let covered = match packet {
                Packet::PredExec(guard) => guard.dwords(),
                Packet::CondExec(guard) => guard.dwords(),
                _ => 0,
            };
            guarded_until = guarded_until.max(offset + packet.dwords().len() + covered);
        }
        Ok(())
    }
}
