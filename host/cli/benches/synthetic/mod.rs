//! Traces of any length, in which waves take turns at the project's sample kernel.

use wavetap_core::isa::{Class, Instruction};
use wavetap_core::sqtt::{Category, Location, Step};
use wavetap_host::kernel::Kernel;
use wavetap_host::{Family, Gfx};

const BASE: u64 = 0x7f00_0000_0000;
const WAVES: u8 = 8;
const TARGET: Location = Location {
    cu: 0,
    simd: 0,
    slot: 0,
};

/// Stretches of trace. Tokens hold only differences of time, so stretches can be joined and repeated.
pub(crate) struct Synthetic {
    pub(crate) kernel: Kernel,
    /// The header, the code object's marker and the dispatch.
    pub(crate) head: Vec<u8>,
    /// The waves start, and run through the loop's first trip.
    pub(crate) start: Vec<u8>,
    /// The tokens of further iterations of the waves' loop.
    pub(crate) trips: Vec<u8>,
    /// The tokens of the last iteration, and of the waves' ends.
    pub(crate) end: Vec<u8>,
}

impl Synthetic {
    pub(crate) fn new(family: &dyn Family, gfx: Gfx) -> Self {
        let kernel = Kernel::sample(family, gfx).unwrap();
        let code = instructions(family, gfx, &kernel);
        let addresses: Vec<u64> = code
            .iter()
            .scan(0, |at, one| {
                Some(std::mem::replace(at, *at + u64::from(one.size())))
            })
            .collect();
        let back = |index: usize| {
            code[index]
                .branch_target(addresses[index])
                .filter(|target| *target < addresses[index])
        };
        let (last, target) = (0..code.len())
            .find_map(|index| Some((index, back(index)?)))
            .unwrap();
        let first = addresses.binary_search(&target).unwrap();

        let write = |steps: &[Step]| family.write_trace(gfx, TARGET, steps).unwrap();
        let stretch = |starts: bool, path: Vec<(usize, bool)>| {
            let path = path.into_iter().map(|(index, taken)| (code[index], taken));
            write(&take_turns(starts, path))[8..].to_vec()
        };
        let trip = |from: usize| (from..=last).map(move |index| (index, index == last));
        Self {
            head: write(&launch(&kernel)),
            start: stretch(true, trip(0).collect()),
            trips: stretch(false, (0..16).flat_map(|_| trip(first)).collect()),
            end: stretch(
                false,
                (first..code.len()).map(|index| (index, false)).collect(),
            ),
            kernel,
        }
    }

    /// One run through a kernel of about `length` instructions: the sample's without its branches, again and again.
    #[allow(dead_code, reason = "only one benchmark needs it")]
    pub(crate) fn unrolled(family: &dyn Family, gfx: Gfx, length: usize) -> Self {
        let sample = Kernel::sample(family, gfx).unwrap();
        let mut bytes = sample.code();
        let mut body = Vec::new();
        for instruction in instructions(family, gfx, &sample) {
            let own = bytes.split_off(..instruction.size() as usize).unwrap();
            if instruction.class() != Class::Branch && !instruction.is_barrier() {
                body.push(own);
            }
        }
        let end = body.pop().unwrap();
        let code = body.into_iter().cycle().take(length).chain([end]);
        let words = code.flat_map(|bytes| bytes.chunks(4));
        let words = Vec::from_iter(words.map(|word| u32::from_le_bytes(word.try_into().unwrap())));
        let kernel = Kernel::new(family, gfx, "unrolled", &words).unwrap();

        let write = |steps: &[Step]| family.write_trace(gfx, TARGET, steps).unwrap();
        let path = instructions(family, gfx, &kernel).into_iter();
        Self {
            head: write(&launch(&kernel)),
            start: write(&take_turns(true, path.map(|one| (one, false))))[8..].to_vec(),
            trips: Vec::new(),
            end: Vec::new(),
            kernel,
        }
    }

    /// The stretches of a trace of about `bytes`, whose waves live for about `life_bytes` of it, or for two trips.
    pub(crate) fn stretches(&self, bytes: usize, life_bytes: usize) -> impl Iterator<Item = &[u8]> {
        let trips = life_bytes / self.trips.len().max(1);
        let round_bytes = self.start.len() + trips * self.trips.len() + self.end.len();
        let rounds = (bytes / round_bytes).max(1);
        let round = [&self.start[..]]
            .into_iter()
            .chain(std::iter::repeat_n(&self.trips[..], trips))
            .chain([&self.end[..]]);
        [&self.head[..]]
            .into_iter()
            .chain(std::iter::repeat_n(round, rounds).flatten())
    }
}

/// The instructions of `kernel`, through its first end.
fn instructions(family: &dyn Family, gfx: Gfx, kernel: &Kernel) -> Vec<Instruction> {
    let mut code = vec![Instruction::UNKNOWN; kernel.code().len() / 4];
    family.classify(gfx, kernel.code(), &mut code);
    code.truncate(1 + code.iter().position(Instruction::is_program_end).unwrap());
    code
}

fn launch(kernel: &Kernel) -> Vec<Step> {
    let mut steps: Vec<_> = Step::code_object(0, 1, BASE, kernel.elf().len() as u64).collect();
    steps.push(Step::dispatch(
        0,
        BASE + kernel.entry(),
        [256, 1, 1],
        [0, 0],
    ));
    steps
}

/// Each wave runs `path`. Which wave goes next, and when, is pseudo-random, as hard to predict as on a GPU.
fn take_turns(starts: bool, path: impl Iterator<Item = (Instruction, bool)>) -> Vec<Step> {
    let path: Vec<_> = path
        .filter(|(instruction, _)| instruction.class() != Class::Skip)
        .collect();
    let mut waves: Vec<_> = (0..WAVES)
        .map(|slot| (Location { slot, ..TARGET }, path.iter()))
        .collect();
    let mut steps = Vec::new();
    if starts {
        steps.extend(waves.iter().map(|(wave, _)| Step::wave_start(4, *wave, 0)));
    }
    let mut time = 8;
    let mut random = 1u64;
    while !waves.is_empty() {
        random = random
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        let turn = (random >> 40) as usize % waves.len();
        let wave = waves[turn].0;
        let Some((instruction, taken)) = waves[turn].1.next() else {
            waves.retain(|other| other.0 != wave);
            continue;
        };
        time += 4 << (random >> 63);
        let category = match instruction.class() {
            Class::Smem => Category::SMEM,
            Class::Salu => Category::SALU,
            Class::Vmem | Class::Flat => Category::VMEM,
            Class::Lds => Category::LDS,
            Class::Branch if *taken => Category::JUMP,
            Class::Branch => Category::NEXT,
            Class::Immed | Class::Barrier => Category::IMMED,
            _ => Category::VALU,
        };
        if instruction.is_program_end() {
            steps.push(Step::wave_end(time, wave));
        } else if category == Category::IMMED {
            steps.push(Step::immediate(time, wave));
        } else {
            if random >> 60 & 3 == 0 {
                steps.push(Step::stall(time, wave));
                time += 4;
            }
            steps.push(Step::issue(time, wave, category, 1));
        }
    }
    steps
}
