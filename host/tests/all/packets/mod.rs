//! The packet builders, on every family.

mod commands;
mod corrections;
mod counters;
mod reference;
mod text;
mod trace;

use wavetap_core::GpuAddress;
use wavetap_core::counters::{Event, Layout, Request};
use wavetap_core::pm4::{Packet, Packets, Value};
use wavetap_core::topology::{Gpu, Topology};
use wavetap_host::Families;

const OUTPUT: GpuAddress = GpuAddress(0x6a5b_4c3d_0000);

/// The usual topology of the target called `name`.
fn topology(name: &str) -> Topology {
    let families = Families::linked();
    let product = families.product(name.parse().unwrap()).unwrap();
    let [xccs, engines, arrays, cus] = [
        product.xccs,
        product.shader_engines,
        product.arrays_per_engine,
        product.compute_units,
    ]
    .map(u32::from);
    Topology::new(product.gfx, xccs, engines, arrays, cus)
}

fn try_gpu(topology: &Topology) -> Result<Gpu<'static>, wavetap_core::BuildError> {
    Gpu::new(
        Families::linked()
            .get(topology.gfx)
            .unwrap()
            .chip(topology.gfx)
            .unwrap(),
        topology,
    )
}

fn gpu(name: &str) -> Gpu<'static> {
    try_gpu(&topology(name)).unwrap()
}

fn event(gpu: &Gpu<'_>, block: &str, instance: u32, number: u32) -> Event {
    Event::new(gpu.chip().block_named(block).unwrap().id, instance, number)
}

fn layout(gpu: &Gpu<'static>, events: &[Event]) -> Layout<'static> {
    Layout::new(gpu, &Request::new(events)).unwrap()
}

/// The stream that `write` makes.
fn stream(write: impl Fn(&mut [u32]) -> Result<usize, wavetap_core::BuildError>) -> Vec<u32> {
    let mut dwords = vec![0; 1 << 18];
    let length = write(&mut dwords).unwrap();
    dwords.truncate(length);
    dwords
}

/// Each value that `dwords` write to a register whose name contains `part`, with that name.
fn writes(gpu: &Gpu<'_>, dwords: &[u32], part: &str) -> Vec<(String, u64)> {
    let write = |packet: Packet<'_>| {
        let (field, value) = match packet {
            Packet::SetUconfigReg(set) => ("register", set.value().into()),
            Packet::CopyData(copy) if copy.to().is_register() => ("destination", copy.source()),
            _ => return None,
        };
        let register: Value<'_> = packet.fields(Some(gpu)).find(|(name, _)| *name == field)?.1;
        Some((register.to_string(), value))
    };
    Packets::new(dwords)
        .map(Result::unwrap)
        .filter_map(write)
        .filter(|(name, _)| name.contains(part))
        .collect()
}

fn values(gpu: &Gpu<'_>, dwords: &[u32], part: &str) -> Vec<u64> {
    writes(gpu, dwords, part)
        .into_iter()
        .map(|(_, value)| value)
        .collect()
}

/// A copy to memory, as the packets alone tell it.
#[derive(Debug, PartialEq)]
struct Read {
    /// The XCCs that run it, or `None` for all.
    xccs: Option<u32>,
    /// The last value of `GRBM_GFX_INDEX`.
    index: u32,
    register: u64,
    /// Bytes into [`OUTPUT`].
    offset: u64,
    bytes: u64,
}

fn reads(dwords: &[u32]) -> Vec<Read> {
    let mut packets = Packets::new(dwords);
    let mut found = Vec::new();
    let mut guard = 0;
    let mut guarded_until = 0;
    let mut index = 0;
    while let Some(packet) = packets.next() {
        match packet.unwrap() {
            Packet::PredExec(pred) => {
                guard = pred.xccs();
                guarded_until = packets.offset() + pred.dwords();
            }
            Packet::SetUconfigReg(set) if set.register() == 0x200 => index = set.value(),
            Packet::CopyData(copy) if !copy.to().is_register() => found.push(Read {
                xccs: (packets.offset() <= guarded_until).then_some(guard),
                index,
                register: copy.source(),
                offset: copy.destination() - OUTPUT.0,
                bytes: if copy.wide() { 8 } else { 4 },
            }),
            _ => {}
        }
    }
    found
}

fn read_stream(layout: &Layout<'_>) -> Vec<u32> {
    stream(|buffer| layout.read(buffer, OUTPUT))
}
