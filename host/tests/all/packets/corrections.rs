//! Each place where the builders differ from AMD's, and each where they keep a quirk of it on purpose.

use super::{
    OUTPUT, event, gpu, layout, read_stream, reads, stream, topology, try_gpu, values, writes,
};
use wavetap_core::chip::Attributes;
use wavetap_core::counters::{Accumulate, Event, Layout, Request, Width};
use wavetap_core::pm4::{Packet, Packets};
use wavetap_core::topology::Gpu;
use wavetap_core::trace_control::{Buffers, Settings, Trace, TraceCounter};
use wavetap_core::{BuildError, GpuAddress};

fn start(layout: &Layout<'_>) -> Vec<u32> {
    stream(|buffer| layout.start(buffer))
}

fn unverified(gpu: &Gpu<'static>, events: &[Event]) -> Layout<'static> {
    Layout::new(gpu, &Request::new(events).unverified_paths(true)).unwrap()
}

fn named<const N: usize>(writes: [(&str, u64); N]) -> Vec<(String, u64)> {
    writes.map(|(name, value)| (name.to_owned(), value)).into()
}

#[test]
fn a_value_from_outside_the_xccs_is_reported_from_the_cell_that_it_is_written_to() {
    let gpu = gpu("gfx942");
    let layout = layout(&gpu, &[event(&gpu, "GRBM", 0, 2), event(&gpu, "RPB", 3, 3)]);
    let output: Vec<u8> = reads(&read_stream(&layout))
        .iter()
        .flat_map(|read| read.register.to_le_bytes())
        .collect();
    let samples: Vec<_> = layout
        .results(&output)
        .unwrap()
        .map(|sample| (sample.event, sample.value.unwrap()))
        .collect();
    assert_eq!(
        samples,
        [vec![(1, 0x1_c000_0d01)], vec![(0, 0xd040); 8]].concat()
    );
}

#[test]
fn a_block_with_one_instance_in_each_array_is_read_array_by_array() {
    let gpu = gpu("gfx1200");
    let indices: Vec<_> = reads(&read_stream(&layout(&gpu, &[event(&gpu, "GL1A", 0, 1)])))
        .iter()
        .map(|read| read.index)
        .collect();
    assert_eq!(
        indices,
        [0x4000_0000, 0x4000_0100, 0x4001_0000, 0x4001_0100]
    );
}

#[test]
fn an_instance_that_would_overwrite_the_wgp_number_is_refused() {
    let gpu = gpu("gfx1100");
    let plan =
        |instance| Layout::new(&gpu, &Request::new(&[event(&gpu, "TCP", instance, 1)])).map(drop);
    assert_eq!(plan(1), Ok(()));
    assert!(matches!(
        plan(2),
        Err(BuildError::NoSuchInstance { instances: 2, .. })
    ));
}

#[test]
fn a_guard_that_is_too_long_for_one_packet_is_split() {
    let gpu = gpu("gfx1250");
    let mut events = [
        [event(&gpu, "TCP", 0, 1); 8],
        [event(&gpu, "TCP", 1, 1); 8],
        [event(&gpu, "SQ", 0, 1); 8],
    ]
    .concat();
    events.extend((0..12).flat_map(|instance| [event(&gpu, "GL1C", instance, 1); 4]));
    let mut large = topology("gfx1250");
    large.shader_engines = 32;
    let layout = layout(&try_gpu(&large).unwrap(), &events);
    let read = read_stream(&layout);
    assert_eq!(layout.sizes().unwrap().read, read.len());
    assert_eq!(
        Packets::new(&read)
            .filter(|packet| matches!(packet, Ok(Packet::PredExec(_))))
            .count(),
        2 * 8
    );
    let copies = reads(&read);
    let cells: Vec<_> = layout
        .cells()
        .filter(|cell| cell.width != Width::Absent)
        .collect();
    assert_eq!(copies.len(), cells.len());
    for (copy, cell) in copies.iter().zip(cells) {
        assert_eq!(
            (copy.xccs, copy.offset),
            (Some(1 << cell.at.xcc.unwrap()), 8 * cell.index as u64)
        );
    }
}

#[test]
fn events_on_two_instances_of_a_wgp_block_overwrite_each_other_as_in_amds_stream() {
    let gpu = gpu("gfx1201");
    let start = start(&layout(
        &gpu,
        &[event(&gpu, "TA", 0, 5), event(&gpu, "TA", 1, 6)],
    ));
    assert_eq!(values(&gpu, &start, "TA_PERFCOUNTER0_SELECT"), [5, 6]);
    assert_eq!(values(&gpu, &start, "GFX_INDEX"), [0xe000_0000; 4]);
}

#[test]
fn a_slot_that_has_no_registers_is_refused() {
    let gpu = gpu("gfx1201");
    let plan =
        |count| Layout::new(&gpu, &Request::new(&vec![event(&gpu, "SQ", 0, 4); count])).map(drop);
    assert_eq!(plan(8), Ok(()));
    assert!(matches!(
        plan(9),
        Err(BuildError::TooManyCounters {
            slots: 8,
            asked: 9,
            ..
        })
    ));
}

#[test]
fn both_sums_of_one_event_take_the_slots_that_amd_gives_them() {
    let gpu = gpu("gfx942");
    let level = event(&gpu, "SQ", 0, 5);
    let layout = layout(
        &gpu,
        &[
            level.accumulated(Accumulate::High),
            level.accumulated(Accumulate::Low),
        ],
    );
    let slots: Vec<_> = layout
        .counters()
        .map(|counter| (counter.event, counter.number))
        .collect();
    assert_eq!(slots, [(None, 5), (None, 5), (Some(1), 1), (Some(0), 184)]);
}

#[test]
fn a_dropped_event_number_stays_dropped_and_the_table_says_so() {
    let gpu = gpu("gfx90a");
    for name in ["SX", "GDS"] {
        assert_eq!(gpu.chip().block_named(name).unwrap().event_mask, 0);
        assert_eq!(
            values(
                &gpu,
                &start(&layout(&gpu, &[event(&gpu, name, 0, 7)])),
                "SELECT"
            ),
            [0]
        );
    }
}

#[test]
fn a_request_that_amd_never_starts_is_not_started() {
    let gpu = gpu("gfx1100");
    let start = start(&layout(
        &gpu,
        &[event(&gpu, "GCR", 0, 1), event(&gpu, "GUS", 0, 1)],
    ));
    assert_eq!(
        (
            values(&gpu, &start, "SELECT").len(),
            values(&gpu, &start, "_CNTL").len()
        ),
        (1, 0)
    );
}

#[test]
fn fused_off_wgps_are_honoured_on_gfx12_as_on_gfx11() {
    for name in ["gfx1100", "gfx1201"] {
        let mut harvested = topology(name);
        harvested.shader_engines = 1;
        harvested.compute_units = 12;
        harvested.cu_bitmap[0] = [0b11_00_11_11, 0b11_11_11_00, 0, 0];
        let gpu = try_gpu(&harvested).unwrap();
        let layout = layout(&gpu, &[event(&gpu, "SQ", 0, 4)]);
        let indices: Vec<_> = reads(&read_stream(&layout))
            .iter()
            .map(|read| read.index)
            .collect();
        assert_eq!(indices, [0, 4, 0xc, 0x104, 0x108, 0x10c]);
        let absent: Vec<_> = layout
            .results(&[0; 64])
            .unwrap()
            .map(|sample| sample.value.is_none())
            .collect();
        assert_eq!(
            absent,
            [false, false, true, false, true, false, false, false]
        );
    }
}

#[test]
fn each_bit_of_an_mi400_bitmap_is_a_whole_wgp() {
    let mut partition = topology("gfx1250");
    partition.xccs = 1;
    partition.shader_engines = 1;
    partition.compute_units = 16;
    partition.cu_bitmap[0] = [0b1_1111_1011, 0b1111_1111, 0, 0];
    let gpu = try_gpu(&partition).unwrap();
    let fused = |array| {
        (0..gpu.wgps_per_array())
            .filter(|&wgp| !gpu.has_wgp(0, array, wgp))
            .collect::<Vec<_>>()
    };
    assert_eq!([fused(0), fused(1)], [[2], [8]]);
}

#[test]
fn a_block_whose_registers_the_chip_lacks_is_built_as_amd_builds_it_and_marked() {
    for (name, block, select) in [
        ("gfx942", "MCVML2", "MC_VM_L2_PERFCOUNTER0_CFG"),
        ("gfx1151", "GUS", "GUS_PERFCOUNTER0_CFG"),
    ] {
        let gpu = gpu(name);
        assert!(
            gpu.chip()
                .block_named(block)
                .unwrap()
                .has(Attributes::NOT_ON_CHIP)
        );
        assert_eq!(
            values(
                &gpu,
                &start(&layout(&gpu, &[event(&gpu, block, 0, 3)])),
                select
            ),
            [0x1000_0003]
        );
    }
}

#[test]
fn an_event_number_is_cut_to_its_field() {
    let gpu = gpu("gfx90a");
    assert_eq!(
        values(
            &gpu,
            &start(&layout(&gpu, &[event(&gpu, "GRBM", 0, 0x7c2)])),
            "SELECT"
        ),
        [2]
    );
}

#[test]
fn gfx10_accepts_an_empty_request() {
    let layout = layout(&gpu("gfx1030"), &[]);
    assert_eq!(
        (
            layout.counters().count(),
            layout.cells().count(),
            layout.output_bytes()
        ),
        (1, 0, 8)
    );
}

fn trace_start(name: &str, change: impl FnOnce(&mut Settings)) -> Vec<u32> {
    let mut settings = Settings::default();
    change(&mut settings);
    let trace = Trace::new(&gpu(name), &settings).unwrap();
    stream(|buffer| trace.start(buffer, &Buffers::new(OUTPUT, &[GpuAddress(1 << 40)])))
}

#[test]
fn engine_masks_and_simd_selects_are_cut_to_fit() {
    let cut = |engines, simds| {
        trace_start("gfx1201", |settings| {
            settings.engine_mask = engines;
            settings.simd_select = simds;
        })
    };
    assert_eq!(cut(0xf2, 6), cut(2, 2));
    assert_ne!(cut(2, 1), cut(2, 2));
}

#[test]
fn an_empty_engine_mask_is_accepted_and_arms_nothing() {
    let armed = |mask| {
        values(
            &gpu("gfx942"),
            &trace_start("gfx942", |settings| settings.engine_mask = mask),
            "TRACE_SIZE",
        )
        .len()
    };
    assert_eq!((armed(0), armed(0b101)), (0, 2));
}

#[test]
fn counters_in_an_rdna_trace_are_accepted_and_change_nothing() {
    let with_counter =
        |settings: &mut Settings| settings.add_counter(TraceCounter::new(2, 0xf)).unwrap();
    assert_eq!(
        trace_start("gfx1100", with_counter),
        trace_start("gfx1100", |_| ())
    );
    assert_ne!(
        trace_start("gfx90a", with_counter),
        trace_start("gfx90a", |_| ())
    );
}

#[test]
fn sdma_is_refused_unless_the_request_opts_in() {
    for name in ["gfx908", "gfx90a", "gfx942"] {
        let gpu = gpu(name);
        let refusal = Layout::new(&gpu, &Request::new(&[event(&gpu, "SDMA", 0, 1)])).unwrap_err();
        assert!(
            refusal
                .to_string()
                .ends_with("the request option unverified_paths turns it on")
        );
    }
}

#[test]
fn mi100_packs_an_sdma_engines_selects_into_one_register() {
    let gpu = gpu("gfx908");
    let layout = unverified(
        &gpu,
        &[event(&gpu, "SDMA", 2, 3), event(&gpu, "SDMA", 2, 4)],
    );
    let control = "SDMA2_PERFMON_CNTL";
    assert_eq!(
        writes(&gpu, &start(&layout), "SDMA"),
        named([(control, 0x802), (control, 0x440d)])
    );
    assert_eq!(
        writes(&gpu, &stream(|buffer| layout.stop(buffer)), "SDMA"),
        named([(control, 0)])
    );
    let copies: Vec<_> = reads(&read_stream(&layout))
        .iter()
        .map(|read| (read.register, read.bytes))
        .collect();
    assert_eq!(copies, [(0x1e058, 4), (0x1e059, 4)]);
}

#[test]
fn mi200_selects_then_clears_and_runs_an_sdma_engine() {
    let gpu = gpu("gfx90a");
    let layout = unverified(
        &gpu,
        &[event(&gpu, "SDMA", 4, 3), event(&gpu, "SDMA", 4, 4)],
    );
    let control = "SDMA4_PERFCNT_PERFCOUNTER_RSLT_CNTL";
    let first = "SDMA4_PERFCNT_PERFCOUNTER0_CFG";
    let second = "SDMA4_PERFCNT_PERFCOUNTER1_CFG";
    let expected = [
        (first, 0x1000_0003),
        (second, 0x1000_0004),
        (control, 1 << 25),
        (control, 1 << 24),
    ];
    assert_eq!(writes(&gpu, &start(&layout), "SDMA"), named(expected));
    assert_eq!(values(&gpu, &read_stream(&layout), control), [0, 1]);
}

#[test]
fn mi300_wakes_its_sdma_engines_and_reaches_each_on_its_own_die() {
    let gpu = gpu("gfx942");
    let layout = unverified(&gpu, &[event(&gpu, "SDMA", 14, 3)]);
    assert_eq!(values(&gpu, &start(&layout), "CLK_CTRL"), [0x0400_0100; 16]);
    assert_eq!(
        writes(&gpu, &start(&layout), "_CFG"),
        named([("SDMA2_PERFCNT_PERFCOUNTER0_CFG@smn3", 0x1000_0003)])
    );
    let copies: Vec<_> = reads(&read_stream(&layout))
        .iter()
        .map(|read| (read.xccs, read.register))
        .collect();
    assert_eq!(copies, [(Some(1), 0x1_c001_945b)]);
}

#[test]
fn gus_is_cleared_started_and_stopped_only_on_request() {
    let gpu = gpu("gfx1100");
    let events = [event(&gpu, "GUS", 0, 3)];
    let control = |layout: &Layout<'_>| {
        values(
            &gpu,
            &[start(layout), read_stream(layout)].concat(),
            "RSLT_CNTL",
        )
    };
    assert_eq!(control(&layout(&gpu, &events)), [0u64; 0]);
    assert_eq!(control(&unverified(&gpu, &events)), [1 << 25, 1 << 24, 0]);
}
