//! Seeded random requests, and their form for `aqlprofile_program`.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use wavetap_core::GpuAddress;
use wavetap_core::chip::{Attributes, Block};
use wavetap_core::counters::{Accumulate, Event};
use wavetap_core::topology::Gpu;
use wavetap_core::trace_control::{Marker, Settings, TraceCounter};

const COUNTER_REQUESTS: usize = 150;
const TRACE_REQUESTS: usize = 40;
const MARKER_REQUESTS: usize = 10;

/// aqlprofile's numbers for the parameters of a trace.
mod parameter {
    pub(super) const COMPUTE_UNIT_TARGET: u64 = 0;
    pub(super) const SE_MASK: u64 = 5;
    pub(super) const SIMD_SELECTION: u64 = 8;
    pub(super) const OCCUPANCY_MODE: u64 = 9;
    pub(super) const ATT_BUFFER_SIZE: u64 = 10;
    /// 1 is on, and 2 is off.
    pub(super) const RT_TIMESTAMP: u64 = 12;
    pub(super) const PERFCOUNTER_MASK: u64 = 240;
    pub(super) const PERFCOUNTER_CTRL: u64 = 241;
    pub(super) const PERFCOUNTER_NAME: u64 = 242;
}

pub(super) enum Request {
    Counters(Vec<Event>),
    Trace(Settings),
    Marker(Marker),
}

impl Request {
    pub(super) fn line(&self) -> String {
        let (kind, numbers) = match self {
            Self::Counters(events) => ("counters", events.iter().flat_map(event_numbers).collect()),
            Self::Trace(settings) => ("trace", parameters(settings).concat()),
            Self::Marker(marker) => {
                let (address, bytes) = marker.loaded_at.unwrap_or_default();
                let flags =
                    u64::from(marker.loaded_at.is_none()) | u64::from(marker.from_start) << 1;
                ("marker", vec![marker.id, address.0, bytes, flags])
            }
        };
        let words: Vec<_> = numbers.iter().map(u64::to_string).collect();
        format!("{kind} {} {}\n", words.len(), words.join(" "))
    }
}

fn event_numbers(event: &Event) -> [u64; 4] {
    let flags = match event.accumulate {
        Accumulate::Low => 1,
        Accumulate::High => 2,
        _ => 0,
    };
    [event.instance, event.number, flags, event.block.0].map(u64::from)
}

fn parameters(settings: &Settings) -> Vec<[u64; 2]> {
    let mut pairs = vec![
        [parameter::COMPUTE_UNIT_TARGET, settings.target_cu.into()],
        [parameter::SE_MASK, settings.engine_mask],
        [parameter::SIMD_SELECTION, settings.simd_select.into()],
        [parameter::OCCUPANCY_MODE, settings.occupancy_only.into()],
        [parameter::ATT_BUFFER_SIZE, settings.buffer_bytes],
        [parameter::RT_TIMESTAMP, 2 - u64::from(settings.timestamps)],
        [parameter::PERFCOUNTER_MASK, settings.counter_cu_mask.into()],
    ];
    if let Some(period) = settings.counter_period {
        pairs.push([parameter::PERFCOUNTER_CTRL, period.into()]);
    }
    for counter in settings.counters() {
        let name = counter.event | counter.simd_mask << 28;
        pairs.push([parameter::PERFCOUNTER_NAME, name.into()]);
    }
    pairs
}

struct Random(TestRunner);

impl Random {
    fn below(&mut self, limit: u32) -> u32 {
        (0..limit).new_tree(&mut self.0).unwrap().current()
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == 0
    }

    /// A number of up to `bits` bits.
    fn bits(&mut self, bits: u32) -> u64 {
        (0..1u64 << bits).new_tree(&mut self.0).unwrap().current()
    }
}

pub(super) fn random(gpu: &Gpu<'_>) -> Vec<Request> {
    let mut random = Random(TestRunner::new(wavetap_testkit::seeded(1)));
    let major = gpu.topology().gfx.major;
    // The library has no TD or SQG on gfx11, and crashes when it is asked for them.
    let is_served = |block: &&Block| {
        let crashes = major == 11 && ["TD", "SQG"].contains(&block.name.as_str());
        !crashes && !block.has(Attributes::UNVERIFIED)
    };
    let blocks: Vec<_> = gpu.chip().blocks.iter().filter(is_served).collect();
    let mut requests = Vec::new();
    // The library keeps the builders of its first request, and only a trace's agent gives those the clock's rate.
    for _ in 0..TRACE_REQUESTS {
        requests.push(Request::Trace(settings(gpu, &mut random)));
    }
    for number in 0..COUNTER_REQUESTS {
        // Each block has its turn, with up to three others.
        let mut events = events_of(blocks[number % blocks.len()], major, &mut random);
        for _ in 0..random.below(4) {
            let block = blocks[random.below(blocks.len() as u32) as usize];
            if events.iter().all(|event| event.block != block.id) {
                events.extend(events_of(block, major, &mut random));
            }
        }
        requests.push(Request::Counters(events));
    }
    for _ in 0..MARKER_REQUESTS {
        requests.push(Request::Marker(marker(&mut random)));
    }
    requests
}

fn events_of(block: &Block, major: u8, random: &mut Random) -> Vec<Event> {
    // Now and then there is one too many, which both must refuse. On gfx12 that can crash the library.
    let count = if major < 12 && random.one_in(40) {
        block.slot_count() + 1
    } else {
        1 + random.below(block.slot_count())
    };
    let first = random.below(block.instance_count());
    let instances = (first..block.instance_count()).take(1 + random.below(2) as usize);
    let mut events = Vec::new();
    for instance in instances {
        for _ in 0..count {
            let mut event = Event::new(block.id, instance, random.below(1024));
            if block.has(Attributes::ACCUMULATES) && random.one_in(5) {
                event.accumulate = [Accumulate::Low, Accumulate::High][random.below(2) as usize];
            }
            events.push(event);
        }
    }
    events
}

fn settings(gpu: &Gpu<'_>, random: &mut Random) -> Settings {
    let engines = gpu.topology().shader_engines;
    let mut settings = Settings::default();
    settings.target_cu = random.below(16);
    settings.engine_mask = 1 << random.below(engines);
    if random.one_in(2) {
        settings.engine_mask |= random.bits(engines);
    }
    settings.simd_select = random.below(16);
    settings.buffer_bytes = (16 << 20) + random.bits(28);
    settings.occupancy_only = random.one_in(4);
    settings.timestamps = !random.one_in(4);
    if gpu.topology().gfx.major == 9 && random.one_in(2) {
        for _ in 0..=random.below(8) {
            let counter = TraceCounter::new(random.below(256), random.below(16));
            settings.add_counter(counter).unwrap();
        }
        settings.counter_period = Some(random.below(32));
        settings.counter_cu_mask = random.bits(32) as u32;
    }
    settings
}

fn marker(random: &mut Random) -> Marker {
    // An id of more than 30 bits takes a longer form.
    let id_bits = if random.one_in(2) { 20 } else { 50 };
    let id = random.bits(id_bits);
    let marker = if random.one_in(3) {
        Marker::unload(id)
    } else {
        Marker::load(id, GpuAddress(random.bits(48)), random.bits(34))
    };
    marker.from_start(random.one_in(2))
}
