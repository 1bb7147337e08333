//! The `ui_output_*` folder that ROCprof Compute Viewer opens, in the shapes that rocprofv3 writes.
//!
//! The files have the keys and shapes of rocprofv3's version 3.0.0.
//!
//! | File | Holds |
//! |---|---|
//! | `filenames.json` | The generation, the counters' names, and the list of waves |
//! | `code.json` | The rows of `stats`, with functions in the order in which they first ran. Waits and branches have their operands even without LLVM. `sqtt_funcmap` names the markers |
//! | `se<engine>_sm<simd>_sl<slot>_wv<n>.json` | A wave: instructions, states, and for each executed wait the instructions that it waited for |
//! | `occupancy.json`, `wstates<state>.json` | The starts and ends of all waves; how many traced waves are in each state |
//! | `realtime.json`, `se<engine>_perfcounter.json`, `shaderdata_*.json`, `other_simd_*.json` | Those records, if the trace has any |
//! | `snapshots.json`, `source_<n>_<name>` | Copies of the source files |
//! | `wavetap.json` | The GPU's name and the `launch`, for `report`. The viewer ignores it |
//!
//! They differ from rocprofv3's where the decoders do, at barriers and the ends of waves, and in these ways:
//!
//! | rocprofv3 | wavetap |
//! |---|---|
//! | `num_stitched` is the number of instructions | It counts those with an address |
//! | A kernel whose arguments are preloaded is named by its address in `occupancy.json` | By its symbol |
//! | Demangled names have `2ul` | They have `(unsigned long)2` |

mod code;
mod engine;
mod folder;
mod snapshots;
mod states;
mod wait_lists;

pub(super) use folder::{check_no_code_is_lost, check_replaceable};

use super::first_pass::FirstPass;
use super::listing::{kernel_name, marked};
use super::{ExportError, Rows};
use crate::capture::ViewerFolder;
use crate::decode::Detail;
use crate::warnings::Warnings;
use engine::{EngineWriter, Written};
use folder::Draft;
use serde::Serialize;
use serde_json::{Map, Value, json};
use states::StateChanges;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use wavetap_capture::output::WriteError;
use wavetap_capture::sidecar::Sidecar;
use wavetap_core::sqtt::{Occupancy, Pc};

/// The version of rocprofv3's files that these are like.
const VERSION: &str = "3.0.0";

pub(super) fn write(
    first_pass: &FirstPass<'_>,
    path: &Path,
    warnings: &mut Warnings,
) -> Result<(), ExportError> {
    let draft = Draft::new(path)?;
    let engines = first_pass.options.map(&first_pass.engines, |engine| {
        let mut writer = EngineWriter::new(&draft, engine, &first_pass.listing);
        first_pass.replay(engine, Detail::WHOLE_WAVES, &mut writer)?;
        Ok(writer.finish()?)
    });
    let mut engines = engines
        .into_iter()
        .collect::<Result<Vec<_>, ExportError>>()?;
    code::write(&draft, first_pass)?;
    snapshots::write(&draft, first_pass, warnings)?;
    write_occupancy(&draft, first_pass, &engines)?;
    write_realtime(&draft, first_pass)?;
    StateChanges::write(
        &draft,
        engines
            .iter_mut()
            .map(|engine| std::mem::take(&mut engine.states)),
    )?;
    draft.json(Sidecar::FILE_NAME, &sidecar(first_pass))?;
    write_index(&draft, first_pass, &engines)?;
    Ok(draft.finish()?)
}

/// The facts that a report needs and rocprofv3's files have no place for. The file also marks the folder as ours.
fn sidecar(first_pass: &FirstPass<'_>) -> Sidecar {
    let dispatch = first_pass.dispatch;
    let launched_on = dispatch
        .launch
        .as_ref()
        .and_then(|launch| launch.gfx.parse().ok());
    let mut sidecar = match launched_on.or(first_pass.gfx()) {
        Some(gfx) => Sidecar::new(gfx, dispatch.simulated),
        None => Sidecar::of_unknown_gpu(dispatch.simulated),
    };
    sidecar.launch = dispatch.launch.clone();
    for engine in &first_pass.engines {
        sidecar
            .traced_simds
            .insert(engine.trace.engine, engine.decoded.info.simds);
    }
    sidecar
}

fn write_index(
    draft: &Draft,
    first_pass: &FirstPass<'_>,
    engines: &[Written],
) -> Result<(), WriteError> {
    let generation = first_pass
        .engines
        .first()
        .map_or(0, |engine| engine.decoded.info.generation);
    let waves = engines
        .iter()
        .filter(|engine| !engine.waves.is_empty())
        .map(|engine| (engine.number, &engine.waves));
    let mut index = json!({
        "counter_names": first_pass.counter_names(),
        "gfxip": generation,
        "gfxv": if generation == 9 { "vega" } else { "navi" },
        "global_begin_time": 0,
        "version": VERSION,
        "wave_filenames": waves.collect::<BTreeMap<_, _>>(),
    });
    for engine in engines {
        for (key, files) in [
            ("shaderdata_filenames", &engine.shader_data),
            ("other_simd_filenames", &engine.other_simd),
        ] {
            if !files.is_empty() {
                index[key][engine.number.to_string()] = json!(files);
            }
        }
    }
    if first_pass.dispatch.simulated {
        index["simulated"] = true.into();
    }
    draft.json(ViewerFolder::INDEX, &index)
}

fn write_occupancy(
    draft: &Draft,
    first_pass: &FirstPass<'_>,
    engines: &[Written],
) -> Result<(), WriteError> {
    #[derive(Serialize)]
    struct File<R> {
        #[serde(flatten)]
        engines: BTreeMap<String, R>,
        dispatches: BTreeMap<usize, String>,
        version: &'static str,
    }

    // Kernels are numbered by their entry, and 0 is the unknown one.
    let mut numbers = HashMap::from([(Pc::NULL, 0)]);
    let mut dispatches = BTreeMap::from([(0, "0 / 0x0".to_owned())]);
    for (written, engine) in engines.iter().zip(&first_pass.engines) {
        for &Occupancy { pc, .. } in &written.occupancy {
            numbers.entry(pc).or_insert_with(|| {
                let name = kernel_name(first_pass.trace_with_code_at(pc, engine), pc);
                dispatches.insert(dispatches.len(), marked(&name, first_pass.dispatch));
                dispatches.len() - 1
            });
        }
    }
    let row = |record: &Occupancy| {
        let at = record.location;
        (
            record.time,
            at.cu,
            at.simd,
            at.slot,
            u8::from(record.is_start()),
            numbers[&record.pc],
        )
    };
    let engines = engines.iter().filter(|engine| !engine.occupancy.is_empty());
    let engines = engines
        .map(|engine| {
            (
                engine.number.to_string(),
                Rows(engine.occupancy.iter().map(row)),
            )
        })
        .collect();
    draft.json(
        "occupancy.json",
        &File {
            engines,
            dispatches,
            version: VERSION,
        },
    )
}

/// The viewer lines the engines up by these pairs, so all other times are written as the trace has them.
fn write_realtime(draft: &Draft, first_pass: &FirstPass<'_>) -> Result<(), WriteError> {
    let mut file = Map::new();
    for engine in first_pass
        .engines
        .iter()
        .filter(|engine| !engine.early_records.clock.is_empty())
    {
        let pairs = engine
            .early_records
            .clock
            .iter()
            .map(|pair| json!([pair.time, pair.ticks]));
        file.insert(
            format!("SE{}", engine.trace.engine),
            pairs.collect::<Value>(),
        );
    }
    if file.is_empty() {
        return Ok(());
    }
    let frequency = first_pass
        .engines
        .iter()
        .map(|engine| engine.decoded.summary.realtime_hz)
        .max();
    file.insert(
        "metadata".to_owned(),
        json!({"descriptor": "[gfx_clock, realtime_clock]", "frequency": frequency}),
    );
    draft.json("realtime.json", &file)
}
