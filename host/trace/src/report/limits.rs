//! Occupancy, and what limits it.

use super::analysis::DispatchAnalysis;
use super::model::{Occupancy, PARTS, Resource, ratio, tidy};
use std::collections::BTreeMap;
use wavetap_core::isa::OccupancyLimits;

/// A workgroup is spread over four SIMDs: a compute unit, or from gfx10 on a workgroup processor.
const SIMDS: u64 = 4;

pub(super) fn occupancy(analysis: &DispatchAnalysis) -> Occupancy {
    let curves = &analysis.curves;
    let (cycles, simds) = (
        analysis.cycles() as f64,
        curves.iter().map(|curve| curve.simds).sum::<u64>() as f64,
    );
    let area = |part: usize| {
        curves
            .iter()
            .map(|curve| curve.area_until(cycles * part as f64 / PARTS as f64))
            .sum::<f64>()
    };
    let mean = |from, to| {
        ratio(
            (area(to) - area(from)).max(0.0),
            simds * cycles * (to - from) as f64 / PARTS as f64,
        )
    };
    let mut occupancy = Occupancy {
        waves: curves.iter().map(|curve| curve.waves).sum(),
        mean: mean(0, PARTS),
        peak: curves.iter().map(|curve| curve.peak).max().unwrap_or(0),
        timeline: (0..PARTS)
            .filter(|_| cycles > 0.0)
            .map(|part| (100.0 * mean(part, part + 1)).round() / 100.0)
            .collect(),
        ..Occupancy::default()
    };
    add_resources(analysis, &mut occupancy);
    occupancy
}

fn add_resources(analysis: &DispatchAnalysis, occupancy: &mut Occupancy) {
    let (entry, kernel) = (analysis.entry().map(|line| line.at), analysis.kernel());
    let own = analysis
        .launches
        .iter()
        .find(|launch| kernel.is_some() && analysis.code.function(launch.entry) == kernel);
    let launch = own.or(analysis
        .launches
        .first()
        .filter(|_| analysis.launches.len() == 1));
    let size = launch.map(|launch| {
        launch
            .workgroup
            .iter()
            .map(|threads| u64::from(threads & 0xffff))
            .product::<u64>()
    });
    occupancy.workgroup_size = size.filter(|size| *size > 0);
    let Some(limits) = analysis
        .gpu
        .as_ref()
        .and_then(|(gfx, family)| family.occupancy_limits(*gfx))
    else {
        return;
    };
    let stated = entry
        .and_then(|entry| analysis.code.resources(entry))
        .unwrap_or_default();
    // A viewer folder has neither, and a kernel that is not known to need anything would seem to leave room for all.
    if launch.is_none() && stated == Default::default() {
        return;
    }
    let wave_size = stated
        .wave_size
        .filter(|size| *size > 0)
        .unwrap_or(limits.wave_size);
    // The launch counts registers in the descriptor's blocks, which the trace takes to be at least eight.
    let blocks = stated
        .vgpr_blocks
        .or(launch.map(|launch| launch.vgprs / limits.vgpr_block.max(8)));
    let block = limits.vgpr_block / if wave_size > limits.wave_size { 2 } else { 1 };
    occupancy.vgprs = stated.vgprs.or(blocks.map(|blocks| blocks * block));
    occupancy.sgprs = stated.sgprs;
    occupancy.scratch_bytes = stated.scratch_bytes;
    // Only the launch has the LDS that was added to the kernel's own. A trace does not tell MI350, whose unit is
    // no multiple of the usual one, from MI300.
    let traced_unit = u32::from(analysis.info.lds_granule).max(1);
    let unit = if limits.lds_granule % traced_unit == 0 {
        traced_unit
    } else {
        limits.lds_granule
    };
    occupancy.lds_bytes = launch
        .map(|launch| launch.lds_bytes / traced_unit * unit)
        .or(stated.lds_bytes);
    occupancy.limits = allowed(&limits, occupancy, wave_size);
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

/// How many waves a SIMD each resource allows.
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
        let (vgprs, lds_bytes, workgroup_size) = (Some(vgprs), Some(lds_bytes), Some(workgroup));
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
