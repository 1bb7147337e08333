//! Each counter's value arrives at its own coordinates, and a builder that gets that wrong is caught.

use crate::common::*;
use proptest::prelude::*;
use proptest::test_runner::{TestError, TestRunner};
use std::collections::HashSet;
use std::time::Duration;
use wavetap_core::GpuAddress;
use wavetap_core::aql::AqlPacket;
use wavetap_core::chip::{Attributes, Block, IndexFields};
use wavetap_core::counters::{Accumulate, Event, Layout, Request};
use wavetap_host::Families;
use wavetap_host::agent::Agent;
use wavetap_host::collect::{CounterCollector, Workload};
use wavetap_host::device::{
    Allocator, Buffer, Device, DeviceError, KernelTime, LoadedCode, Purpose,
};
use wavetap_sim::{Cell, Place, Simulator};
use wavetap_testkit::{files, pm4, seeded};

/// wavetap's builder, with a mistake.
#[derive(Clone, Copy)]
struct Builder {
    /// Changes what it is told about the device.
    misread: fn(&mut Agent),
    /// Changes each packet that it writes.
    miswrite: fn(&mut [u32]),
}

const SOUND: Builder = Builder {
    misread: |_| (),
    miswrite: |_| (),
};

/// A device or buffer through which commands pass a builder's `miswrite`.
struct Through<T>(T, fn(&mut [u32]));

impl Allocator for Through<&Simulator> {
    fn allocate(&self, purpose: Purpose, bytes: usize) -> Result<Box<dyn Buffer>, DeviceError> {
        Ok(Box::new(Through(self.0.allocate(purpose, bytes)?, self.1)))
    }
}

impl Device for Through<&Simulator> {
    fn agent(&self) -> &Agent {
        self.0.agent()
    }

    fn load(&self, code_object: &[u8]) -> Result<LoadedCode, DeviceError> {
        self.0.load(code_object)
    }

    fn run(
        &self,
        packets: &[AqlPacket],
        timeout: Duration,
    ) -> Result<Vec<KernelTime>, DeviceError> {
        self.0.run(packets, timeout)
    }
}

impl Buffer for Through<Box<dyn Buffer>> {
    fn address(&self) -> GpuAddress {
        self.0.address()
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    fn read(&self, offset: usize, out: &mut [u8]) -> Result<(), DeviceError> {
        self.0.read(offset, out)
    }

    fn write(&mut self, offset: usize, data: &[u8]) -> Result<(), DeviceError> {
        let mut dwords: Vec<_> = data
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u32::from_le_bytes)
            .collect();
        let mut rest = &mut dwords[..];
        while let Some(&header) = rest.first() {
            let (packet, later) = rest.split_at_mut(if header == 0 {
                1
            } else {
                2 + (header >> 16 & 0x3fff) as usize
            });
            (self.1)(packet);
            rest = later;
        }
        self.0.write(offset, bytemuck::cast_slice(&dwords))
    }
}

/// Collects `events`, and holds the values to be exactly those of the simulator's copies: each one, once.
fn check(builder: Builder, agent: &Agent, events: &[Event]) -> Result<(), TestCaseError> {
    let device = Simulator::new(fingerprints(agent));
    let mut believed = agent.clone();
    (builder.misread)(&mut believed);
    let layout = Layout::new(&gpu(&believed), &Request::new(events)).unwrap();
    let workload = Workload::new(&device, &minimal(agent.gfx)).unwrap();
    let output = CounterCollector::new(&Through(&device, builder.miswrite), &layout)?
        .measure(&[workload.dispatch(5)])?
        .output;

    let model = device.model();
    let work = device.last_work().unwrap();
    let mut reported = HashSet::new();
    for sample in layout.results(&output)? {
        let cell = Cell::at(&events[sample.event], sample.at);
        prop_assert_eq!(
            sample.value.unwrap_or(0),
            model.expected(&work, cell),
            "{:?}",
            cell
        );
        prop_assert!(
            sample.value.is_none() || reported.insert((sample.event, cell.place)),
            "{cell:?} came twice"
        );
    }
    for (index, event) in events.iter().enumerate() {
        for place in model
            .copies(event.block)
            .filter(|place: &Place| place.instance == event.instance)
        {
            prop_assert!(
                reported.contains(&(index, place)),
                "{event:?} has no value at {place:?}"
            );
        }
    }
    Ok(())
}

/// Up to `slots` events on two instances of `block`, as a planner may ask for them.
fn events_of(agent: &Agent, block: &Block, seed: u32, slots: u32) -> Vec<Event> {
    let count = fingerprints(agent)
        .copies(block.id)
        .map(|place| place.instance + 1)
        .max()
        .unwrap();
    let instances = std::collections::BTreeSet::from([seed % count, count - 1]);
    let event = |instance: u32, slot: u32| {
        // One write selects for all the instances in a WGP.
        let own = if block.has(Attributes::PER_WGP) {
            0
        } else {
            instance
        };
        Event::new(block.id, instance, 2 + (seed % 50 + 7 * slot + own) % 60)
    };
    if block.has(Attributes::ACCUMULATES) && seed.is_multiple_of(3) {
        return vec![event(0, 0), event(0, 1).accumulated(Accumulate::High)];
    }
    let slots = slots.min(block.slot_count());
    instances
        .into_iter()
        .flat_map(|instance| (0..slots).map(move |slot| event(instance, slot)))
        .collect()
}

/// The blocks that a planner uses, and that have slots of their own.
fn blocks(agent: &Agent) -> Vec<Block> {
    let unusable = Attributes::UNVERIFIED | Attributes::GUS;
    gpu(agent)
        .chip()
        .blocks
        .iter()
        .filter(|block| block.pool == block.id && !block.has(unusable))
        .copied()
        .collect()
}

fn any_agent() -> impl Strategy<Value = Agent> {
    let targets: Vec<_> = Families::linked()
        .iter()
        .flat_map(|family| family.targets().to_vec())
        .collect();
    let gfx = prop_oneof![
        prop::sample::select(targets).prop_map(|target| target.gfx.to_string()),
        prop::sample::select(&GPUS[..]).prop_map(str::to_owned),
    ];
    (
        gfx,
        0..8u32,
        1..=6u32,
        2..=10u32,
        any::<Option<[[u16; 4]; 4]>>(),
    )
        .prop_map(|(gfx, xccs, engines, cus, fuses)| {
            let mut agent = typical(&gfx);
            agent.xccs = 1 + xccs % agent.xccs;
            agent.shader_engines = agent.xccs * engines;
            agent.compute_units = agent.shader_engines * agent.arrays_per_engine * cus;
            if let Some(fuses) = fuses
                && agent.xccs == 1
                && agent.arrays_per_engine == 2
            {
                let working = |wgps: u16| {
                    (0..5)
                        .filter(|wgp| wgps >> wgp & 1 == 1)
                        .map(|wgp| 0b11 << (2 * wgp))
                        .sum()
                };
                let bitmap: [[u32; 4]; 4] = fuses.map(|row| row.map(|wgps| working(1 + wgps % 31)));
                let arrays = (0..engines as usize)
                    .flat_map(|engine| &bitmap[engine % 4][engine / 4 * 2..][..2]);
                agent.compute_units = arrays.map(|cus| cus.count_ones()).sum();
                agent.cu_bitmap = Some(bitmap);
            }
            agent
        })
}

type Case = (Agent, Vec<Event>);

fn any_request() -> impl Strategy<Value = Case> {
    (any_agent(), any::<[u16; 36]>()).prop_map(|(agent, seeds)| {
        let chosen = blocks(&agent).into_iter().zip(seeds.map(u32::from));
        // Without a block that follows the perfmon register, nothing starts it.
        let chosen = chosen.filter(|(block, seed)| {
            seed >> 14 == 0 || ["GRBM", "SQ"].contains(&block.name.as_str())
        });
        let events = chosen
            .flat_map(|(block, seed)| events_of(&agent, &block, seed, 1 + seed / 64 % 3))
            .collect();
        (agent, events)
    })
}

fn on_random_devices(builder: Builder, cases: u32) -> Result<(), Box<TestError<Case>>> {
    let config = ProptestConfig {
        max_shrink_iters: 0,
        ..seeded(cases)
    };
    TestRunner::new(config)
        .run(&any_request(), |(agent, events)| {
            check(builder, &agent, &events)
        })
        .map_err(Box::new)
}

#[test]
fn on_random_topologies_each_value_arrives_at_its_own_coordinates() {
    on_random_devices(SOUND, 200).unwrap();
}

#[test]
fn on_every_reference_device_each_slot_of_each_block_arrives_at_its_own_coordinates() {
    let Some(folder) = pm4() else { return };
    let mut agents = Vec::new();
    for path in files(&folder.join("counters"), ".jsonl") {
        // Parsing every case takes seconds, and the agent comes early in its line.
        for line in std::fs::read_to_string(path).unwrap().lines() {
            let (head, _) = line.split_once(",\"concurrent\"").unwrap();
            let agent = reference_agent(&serde_json::from_str(&format!("{head}}}")).unwrap());
            agents.extend((!agents.contains(&agent)).then_some(agent));
        }
    }
    assert!(agents.len() >= 14);
    for agent in agents {
        let events: Vec<_> = blocks(&agent)
            .iter()
            .flat_map(|block| events_of(&agent, block, 1, u32::MAX))
            .collect();
        check(SOUND, &agent, &events).unwrap_or_else(|failure| panic!("{agent:?}: {failure}"));
    }
}

fn on_index(packet: &mut [u32], change: fn(u32) -> u32) {
    if let [0xc001_7900, 0x200, index] = packet {
        *index = change(*index);
    }
}

#[test]
fn a_builder_with_any_of_these_mistakes_fails_the_same_property() {
    let writing = |miswrite| Builder { miswrite, ..SOUND };
    let broken = [
        (
            "never selects the array",
            writing(|packet| on_index(packet, |index| index | IndexFields::ALL_ARRAYS)),
        ),
        (
            "never selects the engine",
            writing(|packet| on_index(packet, |index| index | IndexFields::ALL_ENGINES)),
        ),
        (
            "never selects the instance",
            writing(|packet| on_index(packet, |index| index | IndexFields::ALL_INSTANCES)),
        ),
        (
            "runs guarded packets on every XCC",
            writing(|packet| {
                if let [0xc000_2300, guard] = packet {
                    *guard |= 0xff << 24
                }
            }),
        ),
        (
            "copies only the low half",
            writing(|packet| {
                if let [0xc004_4000, control, ..] = packet {
                    *control &= !(1 << 16)
                }
            }),
        ),
        (
            "ignores fused-off WGPs",
            Builder {
                misread: |agent| agent.cu_bitmap = None,
                ..SOUND
            },
        ),
    ];
    for (mistake, builder) in broken {
        assert!(
            on_random_devices(builder, 200)
                .is_err_and(|error| matches!(*error, TestError::Fail(..))),
            "a builder that {mistake} passes"
        );
    }
}
