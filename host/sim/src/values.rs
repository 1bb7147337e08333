//! The rules for each event's count. An event is known by its name in the catalogue, so the rules hold for every family.

use crate::hardware::ACCUMULATOR;
use crate::work::{LAUNCH_CYCLES, Profile};
use crate::{Model, Place, Work};
use wavetap_core::chip::{Attributes, Block};

/// The size of every request to and from the L2 cache, but for the reads of the first cache.
const LINE_BYTES: u64 = 64;

/// The event that a slot has been told to count.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Source {
    event: u32,
    rule: Rule,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Plain,
    /// The slot sums whatever the slot before it counts.
    Accumulator,
    /// The value is the sum of `event` over time.
    Accumulated,
}

#[derive(Clone, Copy, Debug)]
enum Rule {
    /// Every cycle of the dispatch, in every copy.
    Clock,
    /// Every cycle in which a wave is resident, in every copy that serves one.
    Busy,
    /// The same, added up over the units of a copy.
    BusyUnits,
    /// So much for each wave that a copy serves, shared among its instances.
    PerWave(fn(&Profile) -> u64),
    /// The same for a time that is counted in issue slots.
    Beats(fn(&Profile) -> u64),
    /// The cycles for which the busiest unit of a copy holds its memory pipe.
    MemoryPipe,
    /// A number of its own for each event and copy.
    Fingerprint,
}

const NEVER: Rule = Rule::PerWave(|_| 0);
const ONCE: Rule = Rule::PerWave(|_| 1);

fn reads(wave: &Profile) -> u64 {
    wave.loads.bytes / LINE_BYTES
}

/// One read in eight misses each cache, and all writes go through to memory.
fn read_misses(wave: &Profile) -> u64 {
    reads(wave) / 8
}

fn writes(wave: &Profile) -> u64 {
    wave.stores.bytes / LINE_BYTES
}

/// The first row with a pattern that fits an event's name, less its block, gives its rule. `*` stands for any text at
/// one end. An event that no row fits, or that has no name, counts once for each wave.
#[rustfmt::skip]
const RULES: &[(&[&str], Rule)] = {
    use Rule::*;
    &[
        (&["COUNT", "GUI_ACTIVE", "CYCLE", "CYCLES", "GATE_EN*"],   Clock),
        (&["WAVES"],                                                ONCE),
        (&["WAVE_CYCLES"],                                          Beats(|w| w.lifetime)),
        (&["LEVEL_WAVES"],                                          PerWave(|w| w.lifetime)),
        (&["WAIT_ANY"],                                             Beats(|w| w.waiting)),
        (&["WAIT_INST_ANY"],                                        Beats(|w| w.stalled)),
        (&["WAIT_INST_LDS"],                                        Beats(|w| w.stalled_on_lds)),
        (&["ITEMS"],                                                PerWave(|w| w.lanes)),
        (&["INSTS", "INSTS_ALL"],                                   PerWave(|w| w.instructions)),
        (&["INSTS_VALU"],                                           PerWave(|w| w.vector.count + w.matrix.count)),
        (&["INSTS_MFMA", "INSTS_VEC32_VALU_WMMA"],                  PerWave(|w| w.matrix.count)),
        (&["INSTS_SALU"],                                           PerWave(|w| w.scalar.count)),
        (&["INSTS_SMEM*", "DCACHE_REQ", "DCACHE_HITS"],             PerWave(|w| w.scalar_memory.count)),
        (&["INSTS_BRANCH"],                                         PerWave(|w| w.branches.count)),
        (&["INSTS_SENDMSG"],                                        PerWave(|w| w.messages.count)),
        (&["INSTS_LDS"],                                            PerWave(|w| w.lds.count)),
        (&["INSTS_VMEM_RD", "INSTS_FLAT_LOAD"],                     PerWave(|w| w.loads.count)),
        (&["INSTS_VMEM_WR", "INSTS_FLAT_STORE"],                    PerWave(|w| w.stores.count)),
        (&["INSTS_VMEM", "INSTS_FLAT"],                             PerWave(|w| w.loads.count + w.stores.count)),
        (&["ACTIVE_INST_VALU"],                                     PerWave(|w| w.vector.cycles / 4)),
        (&["INST_CYCLES_VALU"],                                     PerWave(|w| w.vector.cycles + w.matrix.cycles)),
        (&["THREAD_CYCLES_VALU"],                                   PerWave(|w| w.vector.cycles / 4 * w.lanes)),
        (&["VALU_MFMA_BUSY_CYCLES", "INST_CYCLES_VALU_WMMA"],       PerWave(|w| w.matrix.cycles)),
        (&["INST_CYCLES_SALU", "ACTIVE_INST_SCA"],                  Beats(|w| w.scalar.cycles)),
        (&["LDS_IDX_ACTIVE"],                                       PerWave(|w| w.lds.cycles)),
        (&["INST_LEVEL_LDS"],                                       PerWave(|w| w.lds.in_flight)),
        (&["INST_LEVEL_SMEM"],                                      PerWave(|w| w.scalar_memory.in_flight)),
        (&["INST_LEVEL_VMEM"],                                      PerWave(|w| w.loads.in_flight + w.stores.in_flight)),
        (&["TOTAL_WAVEFRONTS"],                                     PerWave(|w| w.loads.count + w.stores.count)),
        (&["TOTAL_CACHE_ACCESSES", "VMW_REQ"],                      PerWave(|w| reads(w) + writes(w))),
        (&["TCC_READ_REQ"],                                         PerWave(|w| w.loads.bytes / w.l1_line_bytes)),
        (&["TCC_WRITE_REQ"],                                        PerWave(writes)),
        (&["BUSY_CU_CYCLES"],                                       BusyUnits),
        (&["TA_BUSY", "VCA_VCA_BUSY"],                              MemoryPipe),
        (&["*BUSY", "BUSY_CYCLES"],                                 Busy),
        (&["REQ"],                                                  PerWave(|w| reads(w) + writes(w))),
        (&["READ"],                                                 PerWave(reads)),
        (&["HIT"],                                                  PerWave(|w| reads(w) - read_misses(w))),
        (&["MISS", "REQ_MISS"],                                     PerWave(|w| read_misses(w) + writes(w))),
        // Nothing conflicts, overflows or is saved, and memory has one port and one size of request.
        (&["EA1_*", "*_32B", "*_96B", "*_128B", "*_256B", "BUBBLE"], NEVER),
        (&["*CONFLICT", "*STALL", "*STALL_CYCLES", "*_FULL_CSN", "*MISSES", "WAVES_*", "INSTS_*", "VALU_WMMA_*"], NEVER),
        (&["*RDREQ", "*RDREQ_64B", "*RDREQ_DRAM"],                  PerWave(read_misses)),
        (&["WRITE", "*WRREQ", "*WRREQ_64B", "*WRREQ_DRAM"],         PerWave(writes)),
        (&["WRITE_SECTORS"],                                        PerWave(|w| 2 * writes(w))),
    ]
};

fn rule_for(name: &str) -> Rule {
    let name = name.split_once('_').map_or(name, |(_, rest)| rest);
    let fits = |pattern: &&str| match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => name.ends_with(end),
        (_, Some(start)) => name.starts_with(start),
        _ => name == *pattern,
    };
    RULES
        .iter()
        .find(|(patterns, _)| patterns.iter().any(fits))
        .map_or(ONCE, |&(_, rule)| rule)
}

impl Source {
    /// The source that this slot really counts, behind one that counts `before`.
    pub(crate) fn after(self, before: Option<Self>) -> Self {
        match (self.kind, before) {
            (Kind::Accumulator, Some(before)) => before.accumulated(),
            _ => self,
        }
    }

    pub(crate) fn accumulated(self) -> Self {
        Self {
            kind: Kind::Accumulated,
            ..self
        }
    }
}

impl Model {
    /// `event` is what reaches the select register of `block`, which is its own pool.
    pub(crate) fn source(&self, block: &Block, event: u32) -> Source {
        let accumulates = block.has(Attributes::ACCUMULATES)
            && (event == ACCUMULATOR || Some(event) == self.hardware.fine_accumulator);
        let rule = match &self.event_names {
            Some(names) => names
                .get(&(block.id, event))
                .map_or(ONCE, |name| rule_for(name)),
            None => Rule::Fingerprint,
        };
        Source {
            event,
            rule,
            kind: if accumulates {
                Kind::Accumulator
            } else {
                Kind::Plain
            },
        }
    }

    /// The count that `work` adds to a slot of the copy of `block` at `place`.
    pub(crate) fn amount(&self, work: &Work, block: &Block, source: Source, place: Place) -> u64 {
        let units = work.served_by(self, block, place);
        let waves = units.iter().sum::<u64>();
        let resident = work.cycles() - 2 * LAUNCH_CYCLES;
        let share = |total: u64| match self.shape.rank_of_instance(block, place) {
            Some((rank, instances)) => {
                let instances = u64::from(instances);
                total / instances + u64::from(u64::from(rank) < total % instances)
            }
            None => 0,
        };
        match source.rule {
            Rule::Clock => work.cycles(),
            Rule::Busy => resident * u64::from(waves > 0),
            Rule::BusyUnits => {
                resident.wrapping_mul(units.iter().filter(|&&waves| waves > 0).count() as u64)
            }
            Rule::PerWave(amount) => share(waves.wrapping_mul(amount(&work.wave))),
            Rule::Beats(cycles) => {
                share(waves.wrapping_mul(cycles(&work.wave)) / u64::from(self.beat))
            }
            Rule::MemoryPipe => {
                let busiest = units.iter().fold(0, |most, &waves| waves.max(most));
                busiest
                    .saturating_mul(work.wave.loads.cycles + work.wave.stores.cycles)
                    .min(resident)
            }
            Rule::Fingerprint => {
                let accumulated = u32::from(source.kind == Kind::Accumulated);
                let parts = [block.id.0, source.event, accumulated]
                    .into_iter()
                    .chain(place.to_array());
                parts.fold(work.waves(), |state, part| mix(state ^ u64::from(part))) | 1
            }
        }
    }
}

/// The finaliser of SplitMix64.
fn mix(mut state: u64) -> u64 {
    state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ state >> 31
}
