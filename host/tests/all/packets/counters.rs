//! Layouts: their sizes, cells, results and refusals.

use super::{OUTPUT, event, gpu, layout, read_stream, reads, stream, topology, try_gpu};
use proptest::prelude::*;
use std::collections::BTreeMap;
use wavetap_core::chip::{Attributes, Block, BlockId};
use wavetap_core::counters::{self, Accumulate, Event, Layout, Request, Width};
use wavetap_core::topology::{Gpu, Topology};
use wavetap_core::{BuildError, GpuAddress};
use wavetap_host::Families;

fn refusal(name: &str, events: impl Fn(&Gpu<'_>) -> Vec<Event>) -> String {
    Layout::new(&gpu(name), &Request::new(&events(&gpu(name))))
        .unwrap_err()
        .to_string()
}

#[test]
fn every_target_has_tables_and_every_slot_of_them_fits_one_layout() {
    for target in Families::linked()
        .iter()
        .flat_map(|family| family.targets())
    {
        let gpu = gpu(&target.gfx.to_string());
        assert_eq!(gpu.chip().gfx.major, target.gfx.major);
        let pools = gpu
            .chip()
            .blocks
            .iter()
            .filter(|block| block.pool == block.id);
        let instances = pools
            .flat_map(|block| (0..block.instance_count()).map(move |instance| (block, instance)));
        let events = instances.flat_map(|(block, instance)| {
            vec![Event::new(block.id, instance, 1); block.slot_count() as usize]
        });
        let events: Vec<_> = events.collect();
        let layout = Layout::new(&gpu, &Request::new(&events).unverified_paths(true)).unwrap();
        assert!(
            layout.sizes().unwrap().read > 6 * events.len(),
            "{}",
            target.gfx
        );
    }
}

#[test]
fn a_refusal_names_the_block_and_its_limit() {
    assert_eq!(
        refusal("gfx942", |gpu| [
            vec![event(gpu, "SQ", 0, 4); 7],
            vec![event(gpu, "SQ_CS", 0, 4); 4]
        ]
        .concat()),
        "SQ_CS has 8 counter slots on gfx942 and 11 were asked for; split them over several passes"
    );
    assert!(
        refusal("gfx1250", |gpu| vec![event(gpu, "SP", 0, 4); 5])
            .starts_with("SP has 4 counter slots on gfx1250 and 5")
    );
    assert_eq!(
        refusal("gfx906", |gpu| vec![event(gpu, "TCC", 16, 1)]),
        "TCC has instances 0 to 15 on gfx906, and 16 was asked for"
    );
    let summed = |gpu: &Gpu<'_>| vec![event(gpu, "SQ", 0, 5).accumulated(Accumulate::High)];
    assert!(refusal("gfx1201", summed).starts_with("SQ cannot accumulate on gfx1201"));
    assert_eq!(
        refusal("gfx942", |_| vec![Event::new(BlockId(29), 0, 1)]),
        "gfx942 has no counter block with id 29"
    );
    assert!(refusal("gfx942", |_| vec![]).starts_with("no counters"));
    assert!(
        refusal("gfx942", |gpu| vec![event(gpu, "SQ", 0, 4); 70_000])
            .ends_with("from 1 to 1280, not 70000")
    );
}

#[test]
fn an_impossible_topology_is_refused_with_its_limit() {
    let refusal = |name: &str, xccs, engines, arrays, cus| {
        try_gpu(&Topology::new(
            name.parse().unwrap(),
            xccs,
            engines,
            arrays,
            cus,
        ))
        .unwrap_err()
        .to_string()
    };
    assert!(
        refusal("gfx942", 0, 32, 1, 304).ends_with("XCCs must be from 1 to 8 on gfx942, not 0")
    );
    assert!(refusal("gfx90a", 2, 8, 1, 110).ends_with("XCCs must be from 1 to 1 on gfx90a, not 2"));
    assert!(
        refusal("gfx942", 6, 32, 1, 304).ends_with("32 shader engines do not divide among 6 XCCs")
    );
    assert!(refusal("gfx1201", 1, 17, 2, 64).contains("shader engines must be from 1 to 16"));
    assert!(refusal("gfx1201", 1, 4, 0, 64).contains("shader arrays"));
    assert!(refusal("gfx1201", 1, 4, 2, u32::MAX).contains("compute units must be from 4 to 256"));
}

#[test]
fn the_drivers_register_bases_are_used_except_on_gfx9() {
    let first_select = |name, base| {
        let mut topology = topology(name);
        topology.ip_bases.gc = [0x1260, base, 0, 0, 0];
        let gpu = try_gpu(&topology).unwrap();
        gpu.address(gpu.chip().block_named("GRBM").unwrap().slots_of(0)[0].select)
            .0
    };
    assert_eq!(
        (
            first_select("gfx1100", 0xa100),
            first_select("gfx942", 0xa100)
        ),
        (0xd940, 0xd840)
    );
}

#[test]
fn absent_cells_and_unwritten_halves_never_pass_for_counts() {
    let gpu = gpu("gfx1250");
    let layout = layout(
        &gpu,
        &[
            event(&gpu, "SQ", 0, 4),
            event(&gpu, "SPI", 0, Block::FIRST_SPECIAL_EVENT),
        ],
    );
    let stale = vec![0xff; layout.output_bytes()];
    for sample in layout.results(&stale).unwrap() {
        let absent = sample.event == 1 || (sample.at.array, sample.at.wgp) == (Some(1), Some(8));
        assert_eq!(
            sample.value,
            (!absent).then_some(u32::MAX.into()),
            "{sample:?}"
        );
    }
    assert_eq!(layout.results(&stale).unwrap().count(), 16 * (2 * 9 + 1));
    assert!(matches!(
        layout.results(&stale[1..]),
        Err(BuildError::ShortBuffer { .. })
    ));
}

#[test]
fn a_stream_that_cannot_be_retargeted_is_left_as_it_was() {
    let gpu = gpu("gfx942");
    let layout = layout(&gpu, &[event(&gpu, "SQ", 0, 4)]);
    let mut read = read_stream(&layout);
    assert!(matches!(
        layout.retarget(&mut read, OUTPUT, OUTPUT.offset(4)),
        Err(BuildError::Misaligned { .. })
    ));
    assert!(matches!(
        layout.retarget(&mut read, GpuAddress(0), OUTPUT),
        Err(BuildError::NotAReadStream { .. })
    ));
    assert!(matches!(
        layout.retarget(&mut [], OUTPUT, OUTPUT),
        Err(BuildError::NotAReadStream { .. })
    ));
    assert_eq!(read, read_stream(&layout));
}

#[test]
fn an_output_that_is_aligned_to_4_bytes_is_read_in_halves_and_one_that_is_not_is_refused() {
    let gpu = gpu("gfx90a");
    let layout = layout(&gpu, &[event(&gpu, "GRBM", 0, 2)]);
    let halves = reads(&stream(|buffer| layout.read(buffer, OUTPUT.offset(4))));
    let halves: Vec<_> = halves
        .iter()
        .map(|read| (read.register, read.offset, read.bytes))
        .collect();
    assert_eq!(halves, [(0xd040, 4, 4), (0xd041, 8, 4)]);
    assert!(matches!(
        layout.read(&mut [0; 64], OUTPUT.offset(2)),
        Err(BuildError::Misaligned { alignment: 4, .. })
    ));
}

#[test]
fn a_layout_can_be_planned_again_and_is_empty_after_a_refusal() {
    let gpu = gpu("gfx942");
    let events = [event(&gpu, "TCC", 3, 1); 5];
    let mut again = layout(&gpu, &[event(&gpu, "RPB", 0, 1)]);
    again.plan(&Request::new(&events[..4])).unwrap();
    assert_eq!(
        read_stream(&again),
        read_stream(&layout(&gpu, &events[..4]))
    );
    assert!(again.plan(&Request::new(&events)).is_err());
    assert_eq!((again.output_bytes(), again.cells().count()), (0, 0));
}

#[test]
fn enable_disable_and_wait_idle_stand_alone() {
    let gpu = gpu("gfx1100");
    assert_eq!(
        stream(|buffer| counters::enable(&gpu, buffer)),
        [0xc001_7600, 0x20b, 1]
    );
    assert_eq!(
        stream(|buffer| counters::disable(&gpu, buffer)),
        [0xc001_7600, 0x20b, 0]
    );
    assert_eq!(
        stream(|buffer| counters::wait_idle(&gpu, buffer)),
        [0xc000_4600, 0x407]
    );
}

prop_compose! {
    /// A request that fits, on a device of any shape.
    fn any_layout()(
        name in prop::sample::select(&["gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"][..]),
        (xccs, engines, arrays, wgps) in (1..=8u32, 1..=6u32, 1..=2u32, 1..=5u32),
        bitmap in any::<[[u16; 4]; 4]>(),
        picks in prop::collection::vec(any::<(prop::sample::Index, u32, u8)>(), 1..8),
    ) -> Layout<'static> {
        let chip = gpu(name).chip();
        let xccs = xccs.min(chip.max_xccs.into());
        let mut topology = Topology::new(chip.gfx, xccs, xccs * engines, arrays, xccs * engines * arrays * wgps * 2);
        topology.cu_bitmap = bitmap.map(|row| row.map(|mask| u32::from(mask >> 4)));
        let gpu = Gpu::new(chip, &topology).unwrap();
        let mut events = Vec::new();
        for (pick, instance, number) in picks {
            let block = pick.get(&chip.blocks);
            events.push(Event::new(block.id, instance % block.instance_count(), number.into()));
            if Layout::new(&gpu, &Request::new(&events).unverified_paths(true)).is_err() {
                events.pop();
            }
        }
        Layout::new(&gpu, &Request::new(&events).unverified_paths(true)).unwrap()
    }
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(150))]

    #[test]
    fn each_cell_is_copied_from_the_counter_and_place_that_it_stands_for(layout in any_layout()) {
        let gpu = layout.gpu();
        // A later copy overwrites an earlier one.
        let all = reads(&read_stream(&layout));
        let copies: BTreeMap<_, _> = all.iter().map(|read| (read.offset, read)).collect();
        assert!(all.iter().all(|read| read.offset + read.bytes <= layout.output_bytes() as u64));
        for cell in layout.cells() {
            let low = copies.get(&(8 * cell.index as u64));
            let high = copies.get(&(8 * cell.index as u64 + 4));
            let bytes = low.iter().chain(&high).map(|read| read.bytes).sum::<u64>();
            assert_eq!(bytes, match cell.width { Width::Absent => 0, Width::Bits32 => 4, _ => 8 }, "{cell:?}");
            let Some(read) = low else { continue };

            let counter = layout.counters().find(|counter| counter.event == Some(cell.event)).unwrap();
            let slot = counter.block.slots_of(counter.instance)[counter.slot as usize];
            assert_eq!(read.register as u32 & 0x3fff_ffff, gpu.address(slot.lo).0);
            let leader = cell.at.io_die.map_or(0, |die| u32::from(die) * gpu.topology().xccs_per_io_die);
            let xcc = cell.at.xcc.map_or(leader, u32::from);
            assert_eq!(read.xccs, (gpu.topology().xccs > 1).then_some(1 << xcc));
            let named = |shift: u32, broadcast: u32| (read.index >> broadcast & 1 == 0).then_some((read.index >> shift) as u8);
            if cell.at.xcc.is_some() && !counter.block.has(Attributes::UTCL2) {
                assert_eq!((named(16, 31), named(8, 29)), (cell.at.engine, cell.at.array));
                assert!(cell.at.wgp.is_none_or(|wgp| named(0, 30).unwrap() >> 2 == wgp));
            }
        }
    }

    #[test]
    fn the_sizes_are_exact(layout in any_layout()) {
        let sizes = layout.sizes().unwrap();
        let mut buffer = vec![0; sizes.commands];
        let built = layout.build(&mut buffer, GpuAddress(0x1000), OUTPUT).unwrap();
        assert_eq!([built.start_dwords.len(), built.stop_dwords.len()], [sizes.start, sizes.stop]);
        assert_eq!(layout.read(&mut buffer[..sizes.read], OUTPUT), Ok(sizes.read));
        let full = |needed| BuildError::Full { needed, capacity: needed - 1 };
        assert_eq!(layout.read(&mut buffer[1..sizes.read], OUTPUT), Err(full(sizes.read)));
        assert_eq!(layout.build(&mut buffer[1..], GpuAddress(0x1000), OUTPUT), Err(full(sizes.commands)));
    }

    #[test]
    fn a_retargeted_stream_equals_a_rebuilt_one(layout in any_layout(), gib in 1..9999u64, back in 0..200u64) {
        let target = GpuAddress((gib << 32) - 8 * back);
        let mut read = read_stream(&layout);
        layout.retarget(&mut read, OUTPUT, target).unwrap();
        assert_eq!(read, stream(|buffer| layout.read(buffer, target)));
    }
}
