//! Occupancy, and what limits it.

use super::dispatch::DispatchAnalysis;
use super::pass::Curve;
use crate::code::KernelResources;
use crate::report::model::{Occupancy, PARTS, Resource, ratio, tidy, volume};
use std::collections::BTreeMap;
use wavetap_capture::launch::Launch;
use wavetap_core::isa::OccupancyLimits;
use wavetap_core::sqtt;

/// A workgroup is spread over four SIMDs: a compute unit, or from gfx10 on a workgroup processor.
pub(super) const SIMDS: u64 = 4;

pub(in crate::report) fn occupancy(analysis: &DispatchAnalysis) -> Occupancy {
    let curves = &analysis.curves;
    let cycles = analysis.cycles() as f64;
    // After a trace is cut off, its SIMDs are unknown and not empty.
    let simd_cycles = |part: usize| {
        let until = cycles * part as f64 / PARTS as f64;
        let known = |curve: &Curve| match curve.is_cut_off {
            true => until.min(curve.cycles as f64),
            false => until,
        };
        curves
            .iter()
            .map(|curve| curve.simds as f64 * known(curve))
            .sum::<f64>()
    };
    let area = |part: usize| {
        curves
            .iter()
            .map(|curve| curve.area_until(cycles * part as f64 / PARTS as f64))
            .sum::<f64>()
    };
    let mean = |from, to| {
        ratio(
            (area(to) - area(from)).max(0.0),
            simd_cycles(to) - simd_cycles(from),
        )
    };
    let mut occupancy = Occupancy {
        waves: curves.iter().map(|curve| curve.waves).sum(),
        mean: mean(0, PARTS),
        peak: curves.iter().map(|curve| curve.peak).max().unwrap_or(0),

        ..Occupancy::default()
    };
    if cycles > 0.0 {
        for part in 0..PARTS {
            let hundredths = (100.0 * mean(part, part + 1)).round();
            occupancy.timeline.push(hundredths / 100.0);
        }
    }
    add_resources(analysis, &mut occupancy);
    occupancy
}

/// The resources that a dispatch takes. A field is `None` where nothing says.
#[derive(Debug, Default)]
pub(in crate::report) struct Needs {
    pub workgroup: Option<[u32; 3]>,
    /// With the accumulation registers, where they share one file.
    pub vgprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub lds_bytes: Option<u32>,
    pub scratch_bytes: Option<u32>,
    /// Lanes a wave. It is `None` if too little is known to say what limits the waves.
    wave_size: Option<u32>,
}

impl Needs {
    pub(in crate::report) fn workgroup_size(&self) -> Option<u64> {
        self.workgroup.map(volume).filter(|size| *size > 0)
    }
}

/// The lanes of the dispatch's waves. Where nothing says, they are those that its kind of GPU has by default.
pub(in crate::report) fn lanes(analysis: &DispatchAnalysis) -> u32 {
    let usual = if analysis.info.is_of_wgp() { 32 } else { 64 };
    needs(analysis).wave_size.unwrap_or(usual)
}

fn gpu_limits(analysis: &DispatchAnalysis) -> Option<OccupancyLimits> {
    let (gfx, family) = analysis.gpu.as_ref()?;
    family.occupancy_limits(*gfx)
}

fn wave_size(stated: &KernelResources, limits: &OccupancyLimits) -> u32 {
    let size = stated.wave_size.filter(|size| *size > 0);
    size.unwrap_or(limits.wave_size)
}

pub(in crate::report) fn needs(analysis: &DispatchAnalysis) -> Needs {
    match &analysis.launch {
        Some(launch) => launched_needs(analysis, launch),
        None => traced_needs(analysis),
    }
}

fn traced_resources(analysis: &DispatchAnalysis) -> Option<KernelResources> {
    analysis.code.resources(analysis.entry()?.at)
}

/// The code object has the registers that are used, and the launch only the blocks that are given.
fn launched_needs(analysis: &DispatchAnalysis, launch: &Launch) -> Needs {
    let stated = if analysis.traced_function() == analysis.kernel() {
        traced_resources(analysis)
    } else {
        analysis.launched_resources
    };
    let stated = stated.unwrap_or_default();
    let given_vgprs = launch.vgprs.saturating_add(launch.agprs);
    Needs {
        workgroup: Some(launch.workgroup),
        vgprs: Some(stated.vgprs.unwrap_or(given_vgprs)),
        sgprs: Some(stated.sgprs.unwrap_or(launch.sgprs)),
        lds_bytes: Some(launch.lds_bytes),
        scratch_bytes: Some(launch.scratch_bytes),
        wave_size: gpu_limits(analysis).map(|limits| wave_size(&stated, &limits)),
    }
}

/// The trace's record of the kernel's launch, or its only record.
fn traced_launch(analysis: &DispatchAnalysis) -> Option<&sqtt::Dispatch> {
    let kernel = analysis.kernel();
    let is_own = |launch: &&sqtt::Dispatch| {
        kernel.is_some() && analysis.code.function(launch.entry) == kernel
    };
    match &analysis.traced_launches[..] {
        [only] => Some(only),
        several => several.iter().find(is_own),
    }
}

/// MI350 counts LDS in 1,280 bytes, but most of its traces have the header of a chip that counts in 512.
fn launched_lds(
    analysis: &DispatchAnalysis,
    launch: &sqtt::Dispatch,
    limits: Option<OccupancyLimits>,
) -> u32 {
    let traced_unit = u32::from(analysis.info.lds_granule).max(1);
    match limits {
        Some(limits) if limits.lds_granule % traced_unit != 0 => {
            launch.lds_bytes / traced_unit * limits.lds_granule
        }
        _ => launch.lds_bytes,
    }
}

fn traced_needs(analysis: &DispatchAnalysis) -> Needs {
    /// The upper half of a size's register is the size of the last, partial workgroup.
    const FULL_SIZE: u32 = 0xffff;
    let launch = traced_launch(analysis);
    let workgroup = launch.map(|launch| launch.workgroup.map(|size| size & FULL_SIZE));
    let unknown = Needs {
        workgroup: workgroup.filter(|sizes| volume(*sizes) > 0),
        ..Needs::default()
    };
    let Some(limits) = gpu_limits(analysis) else {
        let likely = analysis.chip.as_ref().and_then(|chip| chip.limits);
        return Needs {
            lds_bytes: launch.map(|launch| launched_lds(analysis, launch, likely)),
            ..unknown
        };
    };
    let stated = traced_resources(analysis).unwrap_or_default();
    // A viewer folder has neither, and a kernel that is not known to need anything would seem to leave room for all.
    if launch.is_none() && stated == KernelResources::default() {
        return unknown;
    }
    let wave_size = wave_size(&stated, &limits);
    // The launch counts registers in the descriptor's blocks, which the trace takes to be at least eight.
    let blocks = stated
        .vgpr_blocks
        .or(launch.map(|launch| launch.vgprs / limits.vgpr_block.max(8)));
    let block = limits.vgpr_block / if wave_size > limits.wave_size { 2 } else { 1 };
    // Only the launch has the LDS that was added to the kernel's own.
    let launched_lds = launch.map(|launch| launched_lds(analysis, launch, Some(limits)));
    Needs {
        vgprs: stated.vgprs.or(blocks.map(|blocks| blocks * block)),
        sgprs: stated.sgprs,
        lds_bytes: launched_lds.or(stated.lds_bytes),
        scratch_bytes: stated.scratch_bytes,
        wave_size: Some(wave_size),
        ..unknown
    }
}

fn add_resources(analysis: &DispatchAnalysis, occupancy: &mut Occupancy) {
    let needs = needs(analysis);
    occupancy.workgroup_size = needs.workgroup_size();
    occupancy.vgprs = needs.vgprs;
    occupancy.sgprs = needs.sgprs;
    occupancy.lds_bytes = needs.lds_bytes;
    occupancy.scratch_bytes = needs.scratch_bytes;
    let Some((limits, wave_size)) = gpu_limits(analysis).zip(needs.wave_size) else {
        return;
    };
    set_limits(occupancy, &limits, wave_size);
}

/// Fills in the waves that each of `occupancy`'s resources allows, and those that allow fewest.
pub(in crate::report) fn set_limits(
    occupancy: &mut Occupancy,
    limits: &OccupancyLimits,
    wave_size: u32,
) {
    occupancy.limits = allowed(limits, occupancy, wave_size);
    let fewest = occupancy
        .limits
        .values()
        .copied()
        .fold(f64::INFINITY, f64::min);
    let limiting = occupancy
        .limits
        .iter()
        .filter(|(_, waves)| **waves == fewest)
        .map(|(resource, _)| *resource);
    occupancy.limited_by = if fewest < limits.wave_slots.into() {
        limiting.collect()
    } else {
        vec![Resource::WaveSlots]
    };
}

/// The waves per SIMD that each resource allows.
fn allowed(limits: &OccupancyLimits, needs: &Occupancy, wave_size: u32) -> BTreeMap<Resource, f64> {
    let fit = |room: u32, need: u32, granule: u32| {
        room.checked_div(need.checked_next_multiple_of(granule)?)
    };
    let by_wave = [
        (Resource::WaveSlots, Some(limits.wave_slots)),
        (
            Resource::Vgprs,
            needs
                .vgprs
                .map(|vgprs| limits.waves_by_vgprs(vgprs, wave_size)),
        ),
        (
            Resource::Sgprs,
            needs
                .sgprs
                .and_then(|sgprs| fit(limits.sgprs, sgprs, limits.sgpr_granule)),
        ),
    ];
    let mut allowed: BTreeMap<_, _> = by_wave
        .into_iter()
        .filter_map(|(resource, waves)| Some((resource, u64::from(waves?) * SIMDS)))
        .collect();
    if let Some(group) = needs
        .workgroup_size
        .map(|size| size.div_ceil(wave_size.into()))
    {
        let waves = allowed.values().copied().min().unwrap_or(0);
        allowed.extend(
            (waves % group != 0).then_some((Resource::WorkgroupSize, waves / group * group)),
        );
        let lds = limits
            .lds_bytes
            .saturating_mul(SIMDS as u32 / limits.simds.max(1));
        let groups = needs
            .lds_bytes
            .and_then(|bytes| fit(lds, bytes, limits.lds_granule));
        allowed
            .extend(groups.map(|groups| (Resource::Lds, u64::from(groups).saturating_mul(group))));
    }
    let slots = f64::from(limits.wave_slots);
    allowed
        .into_iter()
        .map(|(resource, waves)| (resource, tidy((waves as f64 / SIMDS as f64).min(slots))))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavetap_host::Families;

    fn allowed_on(
        gfx: &str,
        vgprs: u32,
        lds_bytes: u32,
        workgroup: u64,
    ) -> BTreeMap<Resource, f64> {
        let gfx = gfx.parse().unwrap();
        let limits = Families::linked()
            .get(gfx)
            .unwrap()
            .occupancy_limits(gfx)
            .unwrap();
        let vgprs = Some(vgprs);
        let lds_bytes = Some(lds_bytes);
        let workgroup_size = Some(workgroup);
        allowed(
            &limits,
            &Occupancy {
                vgprs,
                lds_bytes,
                workgroup_size,
                ..Occupancy::default()
            },
            limits.wave_size,
        )
    }

    #[test]
    fn registers_lds_and_whole_workgroups_each_limit_the_waves() {
        assert_eq!(allowed_on("gfx942", 200, 0, 256)[&Resource::Vgprs], 2.0);
        assert_eq!(allowed_on("gfx942", 32, 20_000, 256)[&Resource::Lds], 3.0);
        assert_eq!(
            allowed_on("gfx942", 72, 0, 1024)[&Resource::WorkgroupSize],
            4.0
        );
        assert_eq!(
            allowed_on("gfx1100", 32, 32 << 10, 128)[&Resource::Lds],
            4.0
        );
    }
}
