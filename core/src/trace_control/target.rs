//! Choosing engines and a compute unit that are not fused off.

use super::Settings;
use crate::chip::TraceTables;
use crate::topology::{Gpu, ShaderEngine};

/// The unit that rocprofv3 traces unless it is told otherwise.
const USUAL_UNIT: u32 = 1;

/// A trace was asked of a part that the device does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FusedOff {
    /// An engine has no unit that can be traced.
    #[error(
        "shader engine {} is fused off on this GPU; the engines in the mask {usable:#x} can be traced",
        engine.0
    )]
    Engine {
        /// The engine.
        engine: ShaderEngine,
        /// A bit for each engine that is not known to be fused off.
        usable: u64,
    },
    /// An engine lacks the compute unit, or on RDNA the WGP.
    #[error(
        "unit {unit} of shader engine {} is fused off or absent on this GPU; the first that can be traced there is {}",
        engine.0,
        working.trailing_zeros()
    )]
    Unit {
        /// The engine.
        engine: ShaderEngine,
        /// The unit.
        unit: u32,
        /// A bit for each of the engine's units that can be traced.
        working: u32,
    },
}

impl Settings {
    /// Sets [`engine_mask`](Self::engine_mask) and [`target_cu`](Self::target_cu) to parts of `gpu` that work.
    ///
    /// A value that is given is kept, or refused if the topology's bitmap shows it to be fused off. The default engine is
    /// the first that can serve. The default unit is the one that most of the engines have, and 1 if that is among them.
    pub fn choose_target(
        &mut self,
        gpu: &Gpu<'_>,
        engine_mask: Option<u64>,
        target_cu: Option<u32>,
    ) -> Result<(), FusedOff> {
        let engine_mask = engine_mask.unwrap_or_else(|| 1 << default_engine(gpu, target_cu).0);
        for engine in engines(gpu, engine_mask) {
            check(gpu, engine, target_cu)?;
        }
        self.engine_mask = engine_mask;
        self.target_cu = target_cu.unwrap_or_else(|| default_unit(gpu, engine_mask));
        Ok(())
    }

    /// Why an engine of these settings will trace no instructions on `gpu`, for each such engine.
    pub fn fused_off(&self, gpu: &Gpu<'_>) -> impl Iterator<Item = FusedOff> {
        engines(gpu, self.engine_mask)
            .filter_map(|engine| check(gpu, engine, Some(self.target_cu)).err())
    }
}

fn engines(gpu: &Gpu<'_>, mask: u64) -> impl Iterator<Item = ShaderEngine> + use<> {
    (0..gpu.topology().shader_engines as u8)
        .filter(move |engine| mask >> engine & 1 == 1)
        .map(ShaderEngine)
}

/// Whether the bitmap shows that `engine` has `unit`, or with `None` any unit.
fn is_known_to_have(gpu: &Gpu<'_>, engine: ShaderEngine, unit: Option<u32>) -> bool {
    let wanted = unit.map_or(u32::MAX, |unit| 1u32.unbounded_shl(unit));
    gpu.traceable_units(engine)
        .is_some_and(|working| working & wanted != 0)
}

fn check(gpu: &Gpu<'_>, engine: ShaderEngine, unit: Option<u32>) -> Result<(), FusedOff> {
    match (gpu.traceable_units(engine), unit) {
        (Some(0), _) => Err(FusedOff::Engine {
            engine,
            usable: engines(gpu, u64::MAX)
                .filter(|&other| gpu.traceable_units(other) != Some(0))
                .fold(0, |mask, other| mask | 1 << other.0),
        }),
        (Some(working), Some(unit)) if !is_known_to_have(gpu, engine, Some(unit)) => {
            Err(FusedOff::Unit {
                engine,
                unit,
                working,
            })
        }
        _ => Ok(()),
    }
}

/// If no engine has `unit`, the first that works is given, so that the refusal names the unit and not an engine.
fn default_engine(gpu: &Gpu<'_>, unit: Option<u32>) -> ShaderEngine {
    let first_with =
        |unit| engines(gpu, u64::MAX).find(|&engine| is_known_to_have(gpu, engine, unit));
    first_with(unit)
        .or_else(|| first_with(None))
        .unwrap_or_default()
}

fn default_unit(gpu: &Gpu<'_>, engine_mask: u64) -> u32 {
    let engines_with = |unit| {
        engines(gpu, engine_mask)
            .filter(|&engine| is_known_to_have(gpu, engine, Some(unit)))
            .count()
    };
    let mut best = USUAL_UNIT;
    for unit in 0..=TraceTables::MAX_TARGET_CU {
        if engines_with(unit) > engines_with(best) {
            best = unit;
        }
    }
    best
}
