//! The file's PC samples, with the lists that name their instructions and kernels.

use super::walk::{Element, End, List, walk};
use super::{CONTINUE, CUT_BEFORE_RECORDS};
use crate::pc_samples::{
    ListedInstruction, PcSample, SampleLegend, SampledUnit, SamplesCutShort, TakeSample,
    named_state,
};
use serde::Deserialize;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;
use wavetap_core::sampling::{Method, Place};
use wavetap_core::sqtt::Pc;

#[derive(Deserialize)]
pub(super) struct Sampled {
    record: Record,
    /// The index of its instruction's text, or -1.
    inst_index: i64,
}

#[derive(Deserialize)]
struct Record {
    pc: Address,
    hw_id: Option<HardwareId>,
    exec_mask: Option<serde_json::Number>,
    timestamp: Option<u64>,
    #[serde(default)]
    dispatch_id: u64,
    #[serde(default)]
    corr_id: super::records::Correlation,
    wave_issued: Option<Flag>,
    #[serde(default)]
    inst_type: String,
    wave_cnt: Option<u8>,
    #[serde(default)]
    snapshot: Snapshot,
}

#[derive(Deserialize)]
struct Address {
    code_object_id: u64,
    code_object_offset: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HardwareId {
    chiplet: u8,
    shader_engine_id: u8,
    shader_array_id: u8,
    cu_or_wgp_id: u8,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Snapshot {
    stall_reason: String,
}

/// A bit field, which versions of rocprofv3 write in either way.
#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
enum Flag {
    Number(u8),
    Bool(bool),
}

#[derive(Deserialize)]
pub(super) struct LoadedObject {
    #[serde(default)]
    code_object_id: u64,
    load_delta: Option<i64>,
}

impl Sampled {
    fn read(&self, method: Method, instructions: usize) -> PcSample {
        let record = &self.record;
        let pc = Pc::new(record.pc.code_object_id, record.pc.code_object_offset);
        let listed = u32::try_from(self.inst_index).ok();
        let unit = |id: &HardwareId| {
            let place = Place {
                xcc: id.chiplet,
                engine: id.shader_engine_id,
                array: id.shader_array_id,
                unit: id.cu_or_wgp_id,
                ..Place::default()
            };
            // A record does not name its GPU, but each GPU loads its own copy of a code object.
            SampledUnit::new(pc.code_object as u32, place)
        };
        let state = |issued| {
            let issued = matches!(issued, Flag::Number(1..) | Flag::Bool(true));
            named_state(issued, &record.inst_type, &record.snapshot.stall_reason)
        };
        PcSample {
            timestamp_ns: record.timestamp,
            dispatch_id: record.dispatch_id,
            correlation_id: record.corr_id.internal,
            pc: (pc.code_object != 0).then_some(pc),
            listed: listed.filter(|index| (*index as usize) < instructions),
            exec_mask: record
                .exec_mask
                .as_ref()
                .and_then(serde_json::Number::as_u64),
            unit: record.hw_id.as_ref().map(unit),
            state: record.wave_issued.map(state),
            wave_count: record.wave_cnt,
            ..PcSample::new(method)
        }
    }
}

/// Whether the file names any sampled instruction. That list lies near its start.
pub(crate) fn has_samples(path: &Path) -> bool {
    let mut has_any = false;
    let _ = walk(path, &[List::SampledTexts], &mut |_| {
        has_any = true;
        Ok(ControlFlow::Break(()))
    });
    has_any
}

fn read_legend(path: &Path, legend: &mut SampleLegend) -> Result<(), String> {
    let mut texts = Vec::new();
    let mut comments = Vec::new();
    let mut load_deltas = HashMap::new();
    let mut symbols = Vec::new();
    let lists = [
        List::SampledTexts,
        List::SampledComments,
        List::CodeObjects,
        List::Symbols,
    ];
    let end = walk(path, &lists, &mut |element| {
        match element {
            Element::SampledText(text) => texts.push(text),
            Element::SampledComment(comment) => comments.push(comment),
            Element::CodeObject(object) => {
                load_deltas.extend(
                    object
                        .load_delta
                        .map(|delta| (object.code_object_id, delta)),
                );
            }
            Element::Symbol(symbol) => symbols.push(symbol),
            _ => {}
        }
        CONTINUE
    })?;
    if end == End::Cut {
        return Err(CUT_BEFORE_RECORDS.to_owned());
    }
    comments.resize(texts.len(), String::new());
    for (text, comment) in texts.iter().zip(&comments) {
        legend
            .instructions
            .push(ListedInstruction::new(text, comment));
    }
    for symbol in symbols {
        let delta = load_deltas.get(&symbol.code_object_id);
        if let Some((delta, offset)) = delta.zip(symbol.kernel_code_entry_byte_offset) {
            let entry = symbol.kernel_object.wrapping_add_signed(offset);
            let at = Pc::new(symbol.code_object_id, entry.wrapping_sub(*delta as u64));
            legend.kernels.insert(at, symbol.name());
        }
    }
    Ok(())
}

/// Gives `take` the samples of both methods.
pub(crate) fn scan_samples(
    path: &Path,
    legend: &mut SampleLegend,
    take: TakeSample<'_>,
) -> Result<(), String> {
    read_legend(path, legend)?;
    let lists = Method::ALL.map(List::Samples);
    let end = walk(path, &lists, &mut |element| {
        if let Element::Sample(method, sampled) = element {
            take(&sampled.read(method, legend.instructions.len()), legend);
        }
        CONTINUE
    })?;
    if end == End::Cut {
        legend.warnings.push(SamplesCutShort.into());
    }
    Ok(())
}
