//! The cost of going from a request to its start, read and stop streams, on MI300X.
#![allow(missing_docs)]

use criterion::{Criterion, criterion_group, criterion_main};
use std::hint::black_box;
use wavetap_core::GpuAddress;
use wavetap_core::counters::{Commands, Event, Layout, Request};
use wavetap_core::topology::{Gpu, Topology};
use wavetap_mi300::GFX942;

const COMMANDS: GpuAddress = GpuAddress(0x5d3a_2140_0000);
const OUTPUT: GpuAddress = GpuAddress(0x6a5b_4c3d_0000);

/// Events that fill every slot of every instance of `blocks`.
fn fill(blocks: &[&str]) -> Vec<Event> {
    let blocks = blocks.iter().map(|name| GFX942.block_named(name).unwrap());
    let instances =
        blocks.flat_map(|block| (0..block.instance_count()).map(move |instance| (block, instance)));
    instances
        .flat_map(|(block, instance)| {
            (0..block.slot_count()).map(move |n| Event::new(block.id, instance, n))
        })
        .collect()
}

/// Not inlined, so that callgrind can count it alone.
#[inline(never)]
fn request_to_streams(gpu: &Gpu<'_>, events: &[Event], buffer: &mut [u32]) -> Commands {
    let mut layout = Layout::empty(gpu);
    layout.plan(&Request::new(events)).unwrap();
    layout.build(buffer, COMMANDS, OUTPUT).unwrap()
}

/// The same with a layout that is returned by value, and so copied.
#[inline(never)]
fn request_to_streams_by_value(gpu: &Gpu<'_>, events: &[Event], buffer: &mut [u32]) -> Commands {
    Layout::new(gpu, &Request::new(events))
        .unwrap()
        .build(buffer, COMMANDS, OUTPUT)
        .unwrap()
}

fn counters(criterion: &mut Criterion) {
    let gpu = Gpu::new(&GFX942, &Topology::new(GFX942.gfx, 8, 32, 1, 304)).unwrap();
    let mut buffer = vec![0; 32 << 10];
    for (events, dwords) in [
        (fill(&["SQ"]), [121, 2_586, 11]),
        (fill(&["SQ", "TCC", "TCP"]), [892, 28_698, 11]),
    ] {
        let layout = Layout::new(&gpu, &Request::new(&events)).unwrap();
        let built = layout.build(&mut buffer, COMMANDS, OUTPUT).unwrap();
        assert_eq!(
            [&built.start_dwords, &built.read_dwords, &built.stop_dwords].map(|range| range.len()),
            dwords
        );
        let output = vec![1; layout.output_bytes()];

        let mut group = criterion.benchmark_group(format!("{} counters", events.len()));
        group.bench_function("build", |bench| {
            bench.iter(|| request_to_streams(&gpu, black_box(&events), &mut buffer))
        });
        group.bench_function("by value", |bench| {
            bench.iter(|| request_to_streams_by_value(&gpu, black_box(&events), &mut buffer))
        });
        let mut target = OUTPUT;
        group.bench_function("retarget", |bench| {
            bench.iter(|| {
                let next = GpuAddress(target.0 ^ 1 << 20);
                layout
                    .retarget(&mut buffer[built.read_dwords.clone()], target, next)
                    .unwrap();
                target = next;
            });
        });
        group.bench_function("results", |bench| {
            bench.iter(|| {
                layout
                    .results(black_box(&output))
                    .unwrap()
                    .filter_map(|sample| sample.value)
                    .max()
            });
        });
        group.finish();
    }
}

criterion_group!(benches, counters);
criterion_main!(benches);
