//! Which parts a device has, worked out apart from the packet builders so that it can contradict them.

use wavetap_core::chip::{Attributes, Block, Chip, IndexFields};
use wavetap_core::topology::Topology;

/// SIMDs that share an LDS and take whole workgroups: a compute unit, or on RDNA a workgroup processor.
pub(crate) const SIMDS_PER_UNIT: u32 = 4;
/// The I/O dies that SMN addresses tell apart.
const SMN_DIES: u32 = 4;

/// One copy of a counter block. A dimension that the block lacks is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Place {
    /// The XCC, or for a block on a chiplet the I/O die.
    pub die: u32,
    /// The shader engine within its XCC.
    pub engine: u32,
    /// The shader array.
    pub array: u32,
    /// The workgroup processor.
    pub wgp: u32,
    /// The instance.
    pub instance: u32,
}

/// A compute unit, or on RDNA a workgroup processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unit {
    pub(crate) xcc: u32,
    pub(crate) engine: u32,
    pub(crate) array: u32,
    pub(crate) number: u32,
}

#[derive(Debug)]
pub(crate) struct Shape {
    pub(crate) xccs: u32,
    pub(crate) xccs_per_io_die: u32,
    /// In each XCC.
    pub(crate) engines: u32,
    pub(crate) arrays: u32,
    /// Places for units in an array, fused-off ones included.
    pub(crate) positions: u32,
    /// The working units, in the order in which workgroups are dealt to them.
    pub(crate) units: Vec<Unit>,
    /// For each array of the device, a bit for each working unit.
    masks: Vec<u32>,
    wgp_instances: u32,
}

impl Shape {
    /// `topology` has been checked, and has its XCCs per I/O die filled in.
    pub(crate) fn new(chip: &Chip, topology: &Topology, simds_per_cu: u32) -> Self {
        let (xccs, arrays) = (topology.xccs, topology.arrays_per_engine);
        let engines = topology.shader_engines / xccs;
        let all_arrays = || {
            (0..xccs * engines * arrays)
                .map(|n| (n / arrays / engines, n / arrays % engines, n % arrays))
        };
        let masks: Vec<u32> = all_arrays()
            .map(|(xcc, engine, array)| match simds_per_cu {
                SIMDS_PER_UNIT.. if chip.wgps_per_array[0] == 0 => {
                    working_cus(topology, (array * engines + engine) * xccs + xcc)
                }
                _ => working_wgps(chip, topology, engine, array, SIMDS_PER_UNIT / simds_per_cu),
            })
            .collect();
        let positions = u32::BITS - masks.iter().fold(0, |any, mask| any | mask).leading_zeros();
        let mut units: Vec<_> = all_arrays()
            .zip(&masks)
            .flat_map(|((xcc, engine, array), &mask)| {
                let working = (0..positions).filter(move |number| mask >> number & 1 == 1);
                working.enumerate().map(move |(rank, number)| {
                    (
                        rank,
                        Unit {
                            xcc,
                            engine,
                            array,
                            number,
                        },
                    )
                })
            })
            .collect();
        units.sort_by_key(|&(rank, unit)| (rank, unit.array, unit.engine, unit.xcc));
        Self {
            xccs,
            xccs_per_io_die: topology.xccs_per_io_die,
            engines,
            arrays,
            positions,
            units: units.into_iter().map(|(_, unit)| unit).collect(),
            masks,
            wgp_instances: 1 << IndexFields::WGP_SHIFT >> chip.index.wgp_instance_shift,
        }
    }

    pub(crate) fn io_dies(&self) -> u32 {
        self.xccs.div_ceil(self.xccs_per_io_die)
    }

    /// A bit for each working unit of the array that holds `place`.
    pub(crate) fn mask(&self, place: Place) -> u32 {
        let array = (place.die * self.engines + place.engine) * self.arrays + place.array;
        self.masks.get(array as usize).copied().unwrap_or(0)
    }

    /// How many copies of `block` there are in each dimension.
    pub(crate) fn extent(&self, block: &Block) -> Place {
        let count = |attribute, count| if block.has(attribute) { count } else { 1 };
        let (die, most_instances) = match () {
            () if block.has(Attributes::IO_DIE) => (1, if self.xccs > 1 { SMN_DIES } else { 1 }),
            () if block.has(Attributes::CHIPLET) => (self.io_dies(), u32::MAX),
            () if block.has(Attributes::PER_WGP) => (self.xccs, self.wgp_instances),
            () => (self.xccs, u32::MAX),
        };
        Place {
            die,
            engine: count(Attributes::PER_SE, self.engines),
            array: count(Attributes::PER_SA, self.arrays),
            wgp: count(Attributes::PER_WGP, self.positions),
            instance: block.instance_count().min(most_instances),
        }
    }

    /// Whether the copy of `block` at `place` is there and is not fused off.
    pub(crate) fn has_copy(&self, block: &Block, place: Place) -> bool {
        self.extent(block).holds(place)
            && (!block.has(Attributes::PER_WGP) || self.mask(place) >> place.wgp & 1 == 1)
    }

    /// The working WGP that answers for `place`: itself, or if it is fused off its nearest neighbour.
    pub(crate) fn answering_wgp(&self, place: Place) -> u32 {
        let working = (0..self.positions).filter(|wgp| self.mask(place) >> wgp & 1 == 1);
        working
            .min_by_key(|wgp| wgp.abs_diff(place.wgp))
            .unwrap_or(0)
    }
}

impl Place {
    /// Whether `place` is inside this extent.
    pub(crate) fn holds(self, place: Self) -> bool {
        place
            .to_array()
            .into_iter()
            .zip(self.to_array())
            .all(|(at, count)| at < count)
    }

    pub(crate) fn to_array(self) -> [u32; 5] {
        [self.die, self.engine, self.array, self.wgp, self.instance]
    }

    /// Every place inside this extent, in the order of [`index_of`](Self::index_of).
    pub(crate) fn places(self) -> impl Iterator<Item = Self> {
        (0..self.to_array().iter().product()).map(move |mut rest: u32| {
            let mut take = |count| {
                let digit = rest % count;
                rest /= count;
                digit
            };
            let (instance, wgp, array) = (take(self.instance), take(self.wgp), take(self.array));
            Self {
                engine: take(self.engine),
                die: take(self.die),
                array,
                wgp,
                instance,
            }
        })
    }

    pub(crate) fn index_of(self, place: Self) -> usize {
        let array = (place.die * self.engine + place.engine) * self.array + place.array;
        ((array * self.wgp + place.wgp) * self.instance + place.instance) as usize
    }
}

fn lowest(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

/// Compute units are dealt out evenly, and the arrays with the first turns get the spare ones.
fn working_cus(topology: &Topology, turn: u32) -> u32 {
    let arrays = topology.shader_engines * topology.arrays_per_engine;
    lowest(topology.compute_units / arrays + u32::from(turn < topology.compute_units % arrays))
}

fn working_wgps(
    chip: &Chip,
    topology: &Topology,
    engine: u32,
    array: u32,
    cus_per_wgp: u32,
) -> u32 {
    let column = array + engine / 4 * topology.arrays_per_engine;
    let known = topology.cu_bitmap[engine as usize % 4]
        .get(column as usize)
        .filter(|_| topology.xccs == 1);
    match (
        known.copied().unwrap_or(0),
        chip.wgps_per_array[array as usize % 2],
    ) {
        (0, 0) => lowest(
            (topology.compute_units / 2)
                .div_ceil(topology.shader_engines * topology.arrays_per_engine),
        ),
        (0, fixed) => lowest(fixed.into()),
        (cus, _) => (0..16)
            .filter(|wgp| cus >> (cus_per_wgp * wgp) & lowest(cus_per_wgp) != 0)
            .fold(0, |mask, wgp| mask | 1 << wgp),
    }
}
