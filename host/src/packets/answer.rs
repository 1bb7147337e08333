//! From one JSON request to its JSON answer.

use super::request::{Number, RequestJson};
use super::{PacketsError, PacketsWarning, borrowed_tables};
use crate::Families;
use crate::diagnostic::{Warning, texts};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::fmt::Write;
use wavetap_core::aql::AqlPacket;
use wavetap_core::chip::Attributes;
use wavetap_core::counters::{self, Cell, Layout, Width};
use wavetap_core::topology::Gpu;
use wavetap_core::trace_control::{Buffers, Trace};
use wavetap_core::{BuildError, GpuAddress};

/// The answer to one line of JSON: its streams, or an `error`.
pub fn answer(line: &str, families: &Families) -> Value {
    /// The fields that identify a request, even one that is refused.
    #[derive(Deserialize)]
    struct Label {
        name: Value,
    }

    let mut answer = Answer::default();
    if let Ok(Label { name }) = serde_json::from_str(line) {
        answer.put("name", name);
    }
    let built = serde_json::from_str(line)
        .map_err(PacketsError::from)
        .and_then(|request| answer.build(&request, families));
    answer.finish(built)
}

/// The answer to a line that could not even be read.
pub(super) fn refusal(problem: PacketsError) -> Value {
    Answer::default().finish(Err(problem))
}

struct Answer {
    keys: Map<String, Value>,
    notes: Vec<Warning>,
}

impl Default for Answer {
    fn default() -> Self {
        Self {
            keys: Map::from_iter([("version".to_owned(), 1.into())]),
            notes: Vec::new(),
        }
    }
}

impl Answer {
    fn put(&mut self, key: &str, value: impl Into<Value>) {
        self.keys.insert(key.to_owned(), value.into());
    }

    fn note(&mut self, note: PacketsWarning) {
        self.notes.push(note.into());
    }

    fn finish(mut self, built: Result<(), PacketsError>) -> Value {
        if let Err(error) = built {
            // Streams that were built before the refusal must not be taken for a whole answer.
            self.keys.retain(|key, _| key == "version" || key == "name");
            self.put("error", error.to_string());
        }
        if !self.notes.is_empty() {
            self.put("notes", json!(texts(&self.notes)));
            self.put("diagnostics", json!(self.notes));
        }
        self.keys.into()
    }

    fn build(&mut self, request: &RequestJson, families: &Families) -> Result<(), PacketsError> {
        for key in request.others.keys() {
            if key != "name" {
                self.note(PacketsWarning::IgnoredKey(key.clone()));
            }
        }
        let gpu = request.agent.gpu(families)?;
        self.notes
            .extend(borrowed_tables(gpu.topology().gfx, gpu.chip()));
        self.put("agent", describe(&gpu));
        self.put("tables", gpu.chip().gfx.to_string());
        let implied = if request.marker.is_some() {
            "marker"
        } else if request.control_address.is_some() || request.settings.is_some() {
            "trace"
        } else {
            "counters"
        };
        match request
            .kind
            .as_deref()
            .unwrap_or(implied)
            .trim()
            .to_ascii_lowercase()
            .as_str()
        {
            "counters" => self.counters(request, &gpu),
            "trace" => self.trace(request, &gpu),
            "marker" => self.marker(request, &gpu),
            kind => Err(PacketsError::UnknownKind(kind.to_owned())),
        }
    }

    fn counters(&mut self, request: &RequestJson, gpu: &Gpu<'_>) -> Result<(), PacketsError> {
        let events = request
            .events
            .iter()
            .map(|event| event.resolve(gpu.topology().gfx, gpu.chip()));
        let events = events.collect::<Result<Vec<_>, _>>()?;
        let wanted = counters::Request::new(&events).concurrent(request.concurrent.0);
        let layout = Layout::new(gpu, &wanted.unverified_paths(request.unverified_paths.0))?;
        let output = required(request.output_address, "output_address")?;
        let address = request.command_address.unwrap_or_default().into();
        let (dwords, built) = into_vec(|buffer| layout.build(buffer, address, output))?;

        self.put("start", hex(&dwords[built.start_dwords]));
        self.put("read", hex(&dwords[built.read_dwords]));
        self.put("stop", hex(&dwords[built.stop_dwords]));
        if request.command_address.is_some() {
            self.put("aql", json!({ "start": aql(built.start), "read": aql(built.read), "stop": aql(built.stop) }));
        }
        self.put("command_bytes", size_of_val(&dwords[..]));
        self.describe_layout(&layout);
        let unverified = Attributes::UNVERIFIED | Attributes::GUS;
        if request.unverified_paths.0
            && layout
                .counters()
                .any(|counter| counter.block.has(unverified))
        {
            self.note(PacketsWarning::UnverifiedPaths);
        }
        Ok(())
    }

    fn describe_layout(&mut self, layout: &Layout<'_>) {
        let counters = layout.counters().map(|counter| {
            json!({
                "event_index": counter.event,
                "block": counter.block.name.as_str(),
                "instance": counter.instance,
                "select_event": counter.number,
                "slot": counter.slot,
            })
        });
        let row = |Cell {
                       index, event, at, ..
                   }| {
            json!([
                index,
                event,
                at.xcc,
                at.io_die,
                at.engine,
                at.array,
                at.wgp,
                at.instance
            ])
        };
        let (absent, written): (Vec<_>, Vec<_>) =
            layout.cells().partition(|cell| cell.width == Width::Absent);
        let narrow = written
            .iter()
            .filter(|cell| cell.width == Width::Bits32)
            .map(|cell| cell.index);
        self.put("output_bytes", layout.output_bytes());
        self.put("counters", Value::from_iter(counters));
        self.put(
            "samples",
            Value::from_iter(written.iter().copied().map(row)),
        );
        self.put("absent", Value::from_iter(absent.into_iter().map(row)));
        self.put("cells_of_32_bits", Value::from_iter(narrow));
    }

    fn trace(&mut self, request: &RequestJson, gpu: &Gpu<'_>) -> Result<(), PacketsError> {
        let settings = request
            .settings
            .as_ref()
            .unwrap_or(&Default::default())
            .resolve()?;
        let trace = Trace::new(gpu, &settings)?;
        let control = required(request.control_address, "control_address")?;
        let data: Vec<GpuAddress> = request
            .data_addresses
            .iter()
            .map(|&address| address.into())
            .collect();
        let main = required(request.data_addresses.first().copied(), "data_addresses")?;
        let address = request.command_address.unwrap_or_default().into();
        let (dwords, built) =
            into_vec(|buffer| trace.build(buffer, address, &Buffers::new(control, &data)))?;

        self.put("start", hex(&dwords[built.start_dwords]));
        self.put("stop", hex(&dwords[built.stop_dwords]));
        if request.command_address.is_some() {
            self.put(
                "aql",
                json!({ "start": aql(built.start), "stop": aql(built.stop) }),
            );
        }
        self.put("command_bytes", size_of_val(&dwords[..]));
        self.put("control_bytes", trace.control_bytes());
        let parts = trace.parts().map(
            |part| json!({ "se": part.engine.0, "address": main.offset(part.offset).to_string(), "bytes": part.bytes }),
        );
        self.put("se_buffers", Value::from_iter(parts));
        let traces = trace.parts().next().is_some();
        if (settings.buffers > 1 && traces) || !request.swaps.is_empty() {
            self.swaps(request, &trace, control)?;
        }
        if !traces {
            self.note(PacketsWarning::NoEngine);
        }
        for part in settings.fused_off(gpu) {
            self.note(PacketsWarning::FusedOff(part.to_string()));
        }
        if trace.settings().counters() != settings.counters() {
            self.note(PacketsWarning::NoTraceCounters(gpu.topology().gfx));
        }
        Ok(())
    }

    fn swaps(
        &mut self,
        request: &RequestJson,
        trace: &Trace<'_>,
        control: GpuAddress,
    ) -> Result<(), PacketsError> {
        self.put(
            "poll",
            hex(&into_vec(|buffer| trace.poll(buffer, control))?.0),
        );
        let swaps = request.swaps.iter().map(|swap| {
            let swap = swap.resolve();
            let stream = hex(&into_vec(|buffer| trace.swap(buffer, control, swap))?.0);
            let next = swap.next.to_string();
            let previous = swap.previous.to_string();
            Ok(json!({ "next": next, "previous": previous, "second": swap.second, "stream": stream }))
        });
        self.put("swaps", swaps.collect::<Result<Value, BuildError>>()?);
        Ok(())
    }

    fn marker(&mut self, request: &RequestJson, gpu: &Gpu<'_>) -> Result<(), PacketsError> {
        let marker = request
            .marker
            .as_ref()
            .ok_or(PacketsError::MissingKey("marker"))?
            .resolve()?;
        let (dwords, _) = into_vec(|buffer| marker.write(gpu, buffer))?;
        self.put("stream", hex(&dwords));
        if let Some(address) = request.command_address {
            self.put(
                "aql",
                aql(AqlPacket::pm4(gpu.chip(), address.into(), dwords.len())?),
            );
        }
        Ok(())
    }
}

/// The agent as a request would give it in full.
fn describe(gpu: &Gpu<'_>) -> Value {
    let topology = gpu.topology();
    let bases = topology.ip_bases;
    let given = [
        ("GC", bases.gc),
        ("ATHUB", bases.athub),
        ("AIGC", bases.aigc),
    ]
    .into_iter()
    .filter(|(_, row)| *row != [0; 5]);
    json!({
        "gfx": topology.gfx.to_string(),
        "xcc_num": topology.xccs,
        "xcc_per_aid": topology.xccs_per_io_die,
        "se_num": topology.shader_engines,
        "shader_arrays_per_se": topology.arrays_per_engine,
        "cu_num": topology.compute_units,
        "cu_bitmap": topology.cu_bitmap,
        "ip_bases": Value::from_iter(given.map(|(ip, row)| (ip, json!(row.map(|base| format!("{base:#x}")))))),
        "timestamp_hz": topology.timestamp_hz,
    })
}

fn required(address: Option<Number<u64>>, key: &'static str) -> Result<GpuAddress, PacketsError> {
    address.map(Into::into).ok_or(PacketsError::MissingKey(key))
}

/// Runs `build` on a buffer of just the size that it needs.
fn into_vec<T>(
    build: impl Fn(&mut [u32]) -> Result<T, BuildError>,
) -> Result<(Vec<u32>, T), BuildError> {
    let mut dwords = match build(&mut []) {
        Err(BuildError::Full { needed, .. }) => vec![0; needed],
        other => return other.map(|built| (Vec::new(), built)),
    };
    build(&mut dwords).map(|built| (dwords, built))
}

pub(super) fn hex(dwords: &[u32]) -> String {
    let mut text = String::with_capacity(9 * dwords.len());
    for dword in dwords {
        // Writing to a string cannot fail.
        let _ = write!(text, "{dword:08x} ");
    }
    text.pop();
    text
}

fn aql(packet: AqlPacket) -> String {
    hex(packet.dwords())
}
