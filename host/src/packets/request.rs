//! The JSON form of a request.

use super::{PacketsError, chip_of};
use crate::{Families, Gfx};
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use std::collections::BTreeMap;
use wavetap_core::GpuAddress;
use wavetap_core::chip::Chip;
use wavetap_core::counters::{self, Accumulate};
use wavetap_core::topology::{Gpu, Topology};
use wavetap_core::trace_control::{self, TraceCounter};

/// A whole number, given as one or as a string such as `"0x7f00"`.
#[derive(Clone, Copy, Default)]
pub(super) struct Number<T>(pub(super) T);

impl<'de, T: TryFrom<u64>> Deserialize<'de> for Number<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let number = match value.as_str() {
            Some(text) => crate::text::number(text).ok(),
            None => value.as_u64().or(value.as_f64().and_then(whole)),
        };
        let unfit = || {
            D::Error::custom(format!(
                "expected a whole number of up to {} bits, found {value}",
                8 * size_of::<T>()
            ))
        };
        number
            .and_then(|number| number.try_into().ok())
            .map(Self)
            .ok_or_else(unfit)
    }
}

/// Some writers of JSON give 4 as `4.0`. Past 2^53 that form has lost digits.
fn whole(number: f64) -> Option<u64> {
    (number.fract() == 0.0 && (0.0..=(1u64 << 53) as f64).contains(&number))
        .then_some(number as u64)
}

impl From<Number<u64>> for GpuAddress {
    fn from(Number(address): Number<u64>) -> Self {
        Self(address)
    }
}

/// `true` or `false`, or 1 or 0.
#[derive(Clone, Copy, Default)]
pub(super) struct Switch(pub(super) bool);

impl<'de> Deserialize<'de> for Switch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let on = value.as_bool().or(value
            .as_u64()
            .filter(|&number| number <= 1)
            .map(|number| number == 1));
        on.map(Self)
            .ok_or_else(|| D::Error::custom(format!("expected true or false, found {value}")))
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a request: one JSON object on one line")]
pub(super) struct RequestJson {
    pub(super) kind: Option<String>,
    pub(super) agent: AgentJson,
    pub(super) command_address: Option<Number<u64>>,
    #[serde(default)]
    pub(super) events: Vec<EventJson>,
    #[serde(default)]
    pub(super) concurrent: Switch,
    #[serde(default)]
    pub(super) unverified_paths: Switch,
    pub(super) output_address: Option<Number<u64>>,
    pub(super) settings: Option<SettingsJson>,
    pub(super) control_address: Option<Number<u64>>,
    #[serde(default)]
    pub(super) data_addresses: Vec<Number<u64>>,
    #[serde(default)]
    pub(super) swaps: Vec<SwapJson>,
    pub(super) marker: Option<MarkerJson>,
    #[serde(flatten)]
    pub(super) others: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an agent such as {\"gfx\": \"gfx942\"}"
)]
pub(super) struct AgentJson {
    gfx: String,
    xcc_num: Option<Number<u32>>,
    xcc_per_aid: Option<Number<u32>>,
    se_num: Option<Number<u32>>,
    shader_arrays_per_se: Option<Number<u32>>,
    cu_num: Option<Number<u32>>,
    cu_bitmap: Option<[[Number<u32>; 4]; 4]>,
    #[serde(default)]
    ip_bases: BTreeMap<String, Vec<Number<u32>>>,
    timestamp_hz: Option<Number<u32>>,
}

impl AgentJson {
    pub(super) fn gpu(&self, families: &Families) -> Result<Gpu<'static>, PacketsError> {
        let gfx: Gfx = self
            .gfx
            .parse()
            .map_err(|cause| PacketsError::Json(format!("{cause}, not {:?}", self.gfx)))?;
        let chip = chip_of(gfx, families)?;
        let mut topology = match (
            self.xcc_num,
            self.se_num,
            self.shader_arrays_per_se,
            self.cu_num,
        ) {
            (None, None, None, None) => usual_topology(gfx, families)?,
            (xccs, Some(engines), Some(arrays), Some(cus)) => Topology::new(
                gfx,
                xccs.map_or(1, |xccs| xccs.0),
                engines.0,
                arrays.0,
                cus.0,
            ),
            _ => {
                return Err(PacketsError::PartialAgent);
            }
        };
        topology.xccs_per_io_die = self.xcc_per_aid.unwrap_or_default().0;
        topology.cu_bitmap = self
            .cu_bitmap
            .unwrap_or_default()
            .map(|row| row.map(|mask| mask.0));
        topology.timestamp_hz = self.timestamp_hz.map_or(topology.timestamp_hz, |hz| hz.0);
        for (ip, given) in &self.ip_bases {
            let bases = match ip.to_ascii_uppercase().as_str() {
                "GC" => &mut topology.ip_bases.gc,
                "ATHUB" => &mut topology.ip_bases.athub,
                "AIGC" => &mut topology.ip_bases.aigc,
                // The driver lists many more, and no table has a register in them.
                _ => continue,
            };
            for (base, given) in bases.iter_mut().zip(given) {
                *base = given.0;
            }
        }
        Ok(Gpu::new(chip, &topology)?)
    }
}

/// The topology of the best-known product with this target.
pub(super) fn usual_topology(gfx: Gfx, families: &Families) -> Result<Topology, PacketsError> {
    let product = families.product(gfx)?;
    Ok(Topology::new(
        gfx,
        product.xccs.into(),
        product.shader_engines.into(),
        product.arrays_per_engine.into(),
        product.compute_units.into(),
    ))
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an event such as {\"block\": \"SQ\", \"event\": 4}"
)]
pub(super) struct EventJson {
    block: String,
    #[serde(default)]
    instance: Number<u32>,
    event: Number<u32>,
    #[serde(default)]
    flags: Number<u32>,
}

impl EventJson {
    pub(super) fn resolve(&self, gfx: Gfx, chip: &Chip) -> Result<counters::Event, PacketsError> {
        let block = chip.block_named(self.block.trim()).ok_or_else(|| {
            let mut names: Vec<_> = chip
                .blocks
                .iter()
                .map(|block| block.name.as_str().to_owned())
                .collect();
            names.sort_unstable();
            PacketsError::UnknownBlock {
                gfx,
                name: self.block.clone(),
                known: names,
            }
        })?;
        let accumulate = match self.flags.0 {
            0 => Accumulate::No,
            1 => Accumulate::Low,
            2 => Accumulate::High,
            flags => {
                return Err(PacketsError::UnknownFlags(flags));
            }
        };
        Ok(counters::Event::new(block.id, self.instance.0, self.event.0).accumulated(accumulate))
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object of trace settings")]
pub(super) struct SettingsJson {
    target_cu: Option<Number<u32>>,
    se_mask: Option<Number<u64>>,
    simd_select: Option<Number<u32>>,
    buffer_size: Option<Number<u64>>,
    buffers: Option<Number<u32>>,
    occupancy: Option<Switch>,
    timestamps: Option<Switch>,
    #[serde(default)]
    perf_counters: Vec<[Number<u32>; 2]>,
    perf_period: Option<Number<u32>>,
    perf_mask: Option<Number<u32>>,
}

impl SettingsJson {
    pub(super) fn resolve(&self) -> Result<trace_control::Settings, PacketsError> {
        fn take<T>(setting: &mut T, given: Option<Number<T>>) {
            if let Some(Number(value)) = given {
                *setting = value;
            }
        }
        let mut settings = trace_control::Settings::default();
        take(&mut settings.target_cu, self.target_cu);
        take(&mut settings.engine_mask, self.se_mask);
        take(&mut settings.simd_select, self.simd_select);
        take(&mut settings.buffer_bytes, self.buffer_size);
        take(&mut settings.buffers, self.buffers);
        take(&mut settings.counter_cu_mask, self.perf_mask);
        settings.occupancy_only = self.occupancy.map_or(settings.occupancy_only, |on| on.0);
        settings.timestamps = self.timestamps.map_or(settings.timestamps, |on| on.0);
        settings.counter_period = self.perf_period.map(|period| period.0);
        for &[Number(event), Number(simd_mask)] in &self.perf_counters {
            let added = settings.add_counter(TraceCounter::new(event, simd_mask));
            added.map_err(|_| PacketsError::TooManyTraceCounters(self.perf_counters.len()))?;
        }
        Ok(settings)
    }
}

#[derive(Deserialize)]
pub(super) struct SwapJson {
    next: Number<u64>,
    previous: Number<u64>,
    second: Switch,
}

impl SwapJson {
    pub(super) fn resolve(&self) -> trace_control::Swap {
        trace_control::Swap::new(self.next.into(), self.previous.into(), self.second.0)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a marker with an id")]
pub(super) struct MarkerJson {
    id: Number<u64>,
    address: Option<Number<u64>>,
    size: Option<Number<u64>>,
    #[serde(default)]
    unload: Switch,
    #[serde(default)]
    from_start: Switch,
}

impl MarkerJson {
    pub(super) fn resolve(&self) -> Result<trace_control::Marker, PacketsError> {
        let marker = match (self.unload.0, self.address, self.size) {
            (true, ..) => trace_control::Marker::unload(self.id.0),
            (false, Some(address), Some(size)) => {
                trace_control::Marker::load(self.id.0, address.into(), size.0)
            }
            _ => {
                return Err(PacketsError::PartialMarker);
            }
        };
        Ok(marker.from_start(self.from_start.0))
    }
}
