//! What the engine refuses, and what it takes for counters to count.

use crate::common::*;
use proptest::prelude::*;
use wavetap_core::aql::{AqlPacket, KernelDispatch};
use wavetap_core::{GpuAddress, RegisterAddress};
use wavetap_sim::{Fault, Queue};
use wavetap_testkit::seeded;

const SET_UCONFIG_REG: u32 = 0xc001_7900;
const COPY_DATA: u32 = 0xc004_4000;
const OUTPUT: GpuAddress = GpuAddress(0x9000);

fn bench(gfx: &str) -> Bench {
    let mut bench = Bench::new(
        wavetap_sim::Model::new(&wavetap_host::Families::linked(), &typical(gfx)).unwrap(),
    );
    bench.heap.map(OUTPUT, 4096);
    bench
}

#[test]
fn unknown_registers_stray_addresses_and_broken_packets_are_faults() {
    let mut bench = bench("gfx942");
    let stray = Fault::StrayAddress {
        address: GpuAddress(0xa000),
        bytes: 4,
    };
    assert_eq!(
        bench.pm4(&[SET_UCONFIG_REG, 0x201, 0]),
        Err(Fault::UnknownRegister(RegisterAddress(0xc201)))
    );
    assert_eq!(bench.pm4(&[COPY_DATA, 0x505, 7, 0, 0xa000, 0]), Err(stray));
    assert_eq!(
        bench.pm4(&[0xc000_ee00, 0]),
        Err(Fault::UnknownOpcode(0xee))
    );
    let fifth_engine = [
        SET_UCONFIG_REG,
        0x200,
        0x6004_0000,
        COPY_DATA,
        0x500,
        0xd1c0,
        0,
        0x9000,
        0,
    ];
    assert!(matches!(
        bench.pm4(&fifth_engine),
        Err(Fault::NoSuchCopy { .. })
    ));
    for stream in [
        &[SET_UCONFIG_REG, 0x200][..],
        &[0x1234],
        &[0xc000_2300, 0x0100_0009, 0xffff_1000],
    ] {
        assert!(
            matches!(bench.pm4(stream), Err(Fault::Malformed(_))),
            "{stream:x?}"
        );
    }
    assert!(matches!(
        bench.execute(AqlPacket::NULL),
        Err(Fault::Malformed(_))
    ));
    assert!(matches!(bench.dispatch(0), Err(Fault::Malformed(_))));
}

#[test]
fn the_runtimes_cache_invalidation_and_memory_writes_are_taken() {
    let mut bench = bench("gfx90a");
    bench
        .pm4(&[
            0xc005_5800,
            0x28c4_0000,
            u32::MAX,
            0xff,
            0,
            0,
            0,
            0xffff_1000,
            0xc000_1000,
            0,
        ])
        .unwrap();
    bench
        .pm4(&[
            0xc003_3700,
            0x0210_0500,
            0x9000,
            0,
            40,
            0xc007_1e00,
            0x0200_000f,
            0x9000,
            0,
            2,
            0,
            0,
            0,
            0,
        ])
        .unwrap();
    assert_eq!(bench.get(OUTPUT), 42u32.to_le_bytes());
    let wait_for = |value| [0xc005_3c00, 0x13, 0x9000, 0, value, u32::MAX, 4];
    assert_eq!(
        [42, 41].map(|value| bench.pm4(&wait_for(value))),
        [Ok(()), Err(Fault::Hang)]
    );
}

/// The waves that SQ counts of a dispatch of 6, after a start stream that has lost its writes to `register`.
fn waves_without(gfx: &str, register: u32) -> u64 {
    let mut bench = bench(gfx);
    let layout = waves_layout(&typical(gfx));
    let mut stream = [0; 4096];
    let length = layout.start(&mut stream).unwrap();
    for at in 0..length {
        if let [SET_UCONFIG_REG | 0xc001_7600, written, ..] = stream[at..]
            && written == register
        {
            stream[at] = 0xc001_1000;
        }
    }
    bench.pm4(&stream[..length]).unwrap();
    let waves = bench.dispatch(3).unwrap().work.waves();
    let length = layout.read(&mut stream, OUTPUT).unwrap();
    bench.pm4(&stream[..length]).unwrap();
    6 * total(&layout, &bench.get::<4096>(OUTPUT)) / waves
}

#[test]
fn counters_count_only_when_every_step_of_the_start_was_taken() {
    assert_eq!(
        [waves_without("gfx90a", 0), waves_without("gfx1201", 0)],
        [6, 6]
    );
    for (gfx, name, register) in [
        ("gfx90a", "CP_PERFMON_CNTL", 0x1808),
        ("gfx90a", "RLC_PERFMON_CLK_CNTL", 0x1cbf),
        ("gfx90a", "SQ_PERFCOUNTER0_SELECT", 0x19c0),
        ("gfx90a", "SQ_PERFCOUNTER_CTRL", 0x19e0),
        ("gfx90a", "SQ_PERFCOUNTER_MASK", 0x19e1),
        ("gfx90a", "COMPUTE_PERFCOUNT_ENABLE", 0x20b),
        ("gfx1201", "SQ_PERFCOUNTER_CTRL2", 0x19e2),
    ] {
        assert_eq!(waves_without(gfx, register), 0, "{gfx} without {name}");
    }
}

#[test]
fn another_queues_waves_count_only_under_the_drivers_profiler_call() {
    let mut bench = bench("gfx90a");
    let layout = waves_layout(&typical("gfx90a"));
    let mut start = [0; 256];
    let mut read = [0; 256];
    let lengths = (
        layout.start(&mut start).unwrap(),
        layout.read(&mut read, OUTPUT).unwrap(),
    );
    bench.pm4(&start[..lengths.0]).unwrap();
    bench.queue = Queue::default();
    for (every_queue, waves) in [(false, 0), (true, 6)] {
        bench.engine.set_every_queue_counts(every_queue);
        bench.dispatch(3).unwrap();
        bench.pm4(&read[..lengths.1]).unwrap();
        assert_eq!(total(&layout, &bench.get::<4096>(OUTPUT)), waves);
    }
}

#[test]
fn a_fused_off_wgp_answers_with_its_neighbours_count() {
    let mut harvested = typical("gfx1100");
    harvested.cu_bitmap = Some([[0b1100_1111; 4]; 4]);
    let mut bench = Bench::new(fingerprints(&harvested));
    let unaware = waves_layout(&typical("gfx1100"));
    bench.heap.map(OUTPUT, 4096);
    let mut stream = [0; 1024];
    let length = unaware.start(&mut stream).unwrap();
    bench.pm4(&stream[..length]).unwrap();
    bench.dispatch(1).unwrap();
    let length = unaware.read(&mut stream, OUTPUT).unwrap();
    bench.pm4(&stream[..length]).unwrap();
    let [first, second, fused, fourth]: [u64; 4] = bytemuck::cast(bench.get::<32>(OUTPUT));
    assert!(fused == second && first != second && fourth != second);
}

#[test]
fn another_kernel_at_the_same_address_is_read_afresh() {
    let mut bench = bench("gfx90a");
    let gfx = bench.engine.model().agent().gfx;
    let [short, long] = [S_ENDPGM, S_NOP].map(|first| {
        let words: Vec<_> = [first]
            .into_iter()
            .chain([S_NOP; 1000])
            .chain([S_ENDPGM])
            .collect();
        bench.load(&custom(gfx, &words));
        (bench.kernel, bench.dispatch(1).unwrap().work.cycles())
    });
    assert_eq!(long, (short.0, short.1 + 1001 * 4));
}

#[test]
fn no_packet_makes_the_engine_panic() {
    let opcodes = prop::sample::select(
        &[
            0x10u32, 0x1e, 0x23, 0x37, 0x3c, 0x40, 0x46, 0x49, 0x58, 0x76, 0x79,
        ][..],
    );
    let telling = [
        0,
        1,
        5,
        0x200,
        0x500,
        0x9000,
        0x19c0,
        0x19e6,
        0x19e8,
        0x19ec,
        0xd1c0,
        0x4000_64e8,
        0x4000_6011,
    ];
    let dword = prop_oneof![any::<u32>(), prop::sample::select(telling.to_vec())];
    let packets = prop::collection::vec((opcodes, prop::collection::vec(dword, 1..9)), 1..40);
    let benches = std::cell::RefCell::new(["gfx942", "gfx1250"].map(bench));
    proptest!(seeded(200), |(packets in packets, grid: [u32; 3], workgroup in [1..9u16, 1..9, 1..9])| {
        for bench in &mut *benches.borrow_mut() {
            for (opcode, body) in &packets {
                let header = 3 << 30 | (body.len() as u32 - 1) << 16 | opcode << 8;
                let outcome = bench.pm4(&[&[header], &body[..]].concat());
                prop_assert!(!matches!(outcome, Err(Fault::UnknownOpcode(_))));
            }
            let grid = [grid[0], grid[1] % 3, grid[2] % 3];
            let _ = bench.execute(KernelDispatch::new(bench.kernel, OUTPUT, grid, workgroup));
        }
    });
}

#[test]
fn dma_data_copies_bytes_at_any_alignment_and_only_between_mapped_memory() {
    const DMA_DATA: u32 = 0xc005_5000;
    const THROUGH_L2: u32 = 0xe030_0000;
    let mut bench = bench("gfx1201");
    bench.put(GpuAddress(0x2_0000), b"wavetap");
    let copy = |to| [DMA_DATA, THROUGH_L2, 0x2_0001, 0, to, 0, 5];
    bench.pm4(&copy(0x9002)).unwrap();
    assert_eq!(&bench.get::<8>(OUTPUT), b"\0\0aveta\0");
    assert!(matches!(
        bench.pm4(&copy(0x9ffe)),
        Err(Fault::StrayAddress { .. })
    ));
}

#[test]
fn vendor_format_3_launches_its_clusters_times_their_size() {
    let mut bench = bench("gfx1250");
    let mut packet = [0; 16];
    // Workgroups of 16 x 2 x 2, in 11 x 5 x 7 clusters of 2 x 3 x 4.
    packet[..6].copy_from_slice(&[0x0303_0000, 0x2_0010, 2, 11, 0x7_0005, 0x04_0302]);
    packet[8] = bench.kernel.0 as u32;
    let ran = bench
        .engine
        .execute(&mut bench.queue, &packet, &mut bench.heap);
    assert_eq!(ran.unwrap().unwrap().work.waves(), 2 * 385 * 24);
}
