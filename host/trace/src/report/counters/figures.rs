//! Units against their peaks, rates and ratios.
//!
//! The families' sheets say how each amount follows from a chip's events. Here it is set against the kernel's time.

use super::gpu::{Facts, VERDICT};
use super::totals::{Reader, Reading};
use super::validity::{MAX_PERCENT, NOT_A_SHARE};
use crate::report::model::{
    CountedGpu, CounterAnswer, Figure, Figures, KernelCounters, Occupancy, Operations, Peak, Shape,
    Unit, UnitLoad, tidy,
};
use crate::report::traces::set_limits;
use wavetap_core::peaks::{NumberType, Peaks};

/// The units whose load is the share of the time in which they work, with the name of that time.
const TIMED_UNITS: [(Unit, &str); 5] = [
    (Unit::L1, "l1_cycles"),
    (Unit::Lds, "lds_cycles"),
    (Unit::Vector, "vector_cycles"),
    (Unit::Matrix, "matrix_cycles"),
    (Unit::Scalar, "scalar_cycles"),
];

type Slot = fn(&mut Figures) -> &mut Option<Figure>;

/// The figures that the sheets give as they are.
const PLAIN_FIGURES: &[(&str, Slot)] = &[
    ("read_bytes", |it| &mut it.read_bytes),
    ("written_bytes", |it| &mut it.written_bytes),
    ("l2_read_bytes", |it| &mut it.l2_read_bytes),
    ("l2_written_bytes", |it| &mut it.l2_written_bytes),
    ("bank_conflict_cycles", |it| &mut it.bank_conflict_cycles),
    ("matrix_instructions", |it| &mut it.matrix_instructions),
    ("xcc_imbalance", |it| &mut it.xcc_imbalance),
    ("channel_imbalance", |it| &mut it.channel_imbalance),
];

/// The figures that the sheets give as percentages.
const SHARES: &[(&str, Slot)] = &[
    ("l1_hit_percent", |it| &mut it.l1_hit_percent),
    ("l2_hit_percent", |it| &mut it.l2_hit_percent),
    ("bank_conflict_percent", |it| &mut it.bank_conflict_percent),
    ("active_lanes_percent", |it| &mut it.active_lanes_percent),
    ("waiting_percent", |it| &mut it.waiting_percent),
    ("issue_wait_percent", |it| &mut it.issue_wait_percent),
];

/// The figures that are shares of the kernel's time.
const TIME_SHARES: &[(&str, Slot)] = &[
    ("memory_pipe_cycles", |it| &mut it.memory_pipe_percent),
    ("resident_cycles", |it| &mut it.resident_percent),
];

const NUMBER_TYPES: [NumberType; 10] = {
    use NumberType::*;
    [F64, F32, Xf32, F16, Bf16, F8, F6, F4, I32, I8]
};

/// The largest valid load. Its time can be from another pass than its count, and a Radeon boosts past its peak clock.
const MAX_LOAD_PERCENT: f64 = 120.0;
/// The rate of a cache in front of the memory, as a multiple of the memory's, where it is not known.
const CACHE_SPEED_UP: f64 = 6.0;
/// With more missing counters than these, the report names the preset.
const MAX_NAMED: usize = 6;

const TOO_FAST: &str = "the rate is more than the GPU can reach";

fn operation_names() -> impl Iterator<Item = (Unit, NumberType, String)> {
    [Unit::Vector, Unit::Matrix].into_iter().flat_map(|unit| {
        NUMBER_TYPES
            .map(|number_type| (unit, number_type, format!("{unit}_{}", number_type.name())))
    })
}

/// Every name that is asked of the sheets.
pub(super) fn names() -> impl Iterator<Item = String> {
    let figures = [PLAIN_FIGURES, SHARES, TIME_SHARES].into_iter().flatten();
    let others = [
        "active_cycles",
        "l2_bytes",
        "wave_cycles",
        "coalescing_percent",
    ];
    (TIMED_UNITS.into_iter().map(|(_, name)| name))
        .chain(figures.map(|(name, _)| *name))
        .chain(others)
        .map(str::to_owned)
        .chain(operation_names().map(|(.., name)| name))
}

/// The length of a kernel in cycles.
struct Clock {
    /// The cycles in which the GPU was active, which begin before the kernel and end after it.
    active_cycles: Option<f64>,
    ghz: Option<f64>,
}

impl Clock {
    /// The active cycles over the duration give the clock. For a short kernel that is more than the GPU can run at,
    /// because the cycles include the profiler's own packets, and the peak clock is nearer the truth.
    fn new(reader: &mut Reader<'_>) -> Self {
        let active = reader.get("active_cycles");
        let hertz = [active, reader.get("peak_cycles")].map(|cycles| cycles?.per_second());
        let ghz = hertz
            .into_iter()
            .flatten()
            .reduce(f64::min)
            .map(|hertz| hertz / 1e9);
        // Without a duration, active cycles in which the GPU was mostly empty cannot be told from the kernel's own.
        let resident = reader.get("resident_cycles");
        let is_mostly_empty =
            |active: &f64| resident.is_some_and(|resident| resident.value < active / 2.0);
        let active_cycles = active.map(|active| active.value);
        Self {
            active_cycles: active_cycles.filter(|active| ghz.is_some() || !is_mostly_empty(active)),
            ghz,
        }
    }

    /// `cycles` over the length of the launches that they were counted in, which `most` times that is the limit of.
    fn ratio(&self, cycles: Reading, most: f64) -> Option<f64> {
        let timed = self
            .ghz
            .zip(cycles.nanoseconds)
            .map(|(ghz, time)| ghz * time);
        let ratios = [timed, self.active_cycles].map(|length| Some(cycles.value / length?));
        // If the timed run was shorter than the counted one, only the counted cycles can be right.
        let fitting = ratios.into_iter().flatten().find(|ratio| *ratio <= most);
        fitting.or(ratios[0]).or(ratios[1])
    }
}

/// One kernel's answer, while it is filled in.
struct Filler<'a, 'b> {
    answer: &'a mut CounterAnswer,
    reader: &'a mut Reader<'b>,
    facts: &'a Facts,
    clock: Clock,
}

/// Fills in the units, operations and figures of `kernel`, and the counters that would give the missing ones.
pub(super) fn fill(kernel: &mut KernelCounters, reader: &mut Reader<'_>, facts: &Facts) {
    let mut filler = Filler {
        answer: &mut kernel.answer,
        clock: Clock::new(reader),
        reader,
        facts,
    };
    filler.gpu();
    filler.figures();
    filler.memory();
    filler.l2();
    filler.timed_units();
    filler.operations();
    filler.occupancy(&kernel.shape);
    filler.missing();
    kernel
        .answer
        .units
        .sort_by(|a, b| b.percent.total_cmp(&a.percent));
}

impl Filler<'_, '_> {
    fn gpu(&mut self) {
        self.answer.gpu = self.facts.peaks.map(|peaks| {
            let measured = self.clock.active_cycles.and(self.clock.ghz);
            CountedGpu {
                product: peaks.product.to_string(),
                compute_units: peaks.compute_units,
                clock_mhz: self
                    .clock
                    .ghz
                    .map_or(peaks.clock_mhz.into(), |ghz| (ghz * 1e3).round()),
                clock_is_measured: measured.is_some(),
            }
        });
    }

    /// `reading` as a percentage within its range, or else `None` after `name` is marked as invalid.
    fn share(&mut self, name: &str, reading: Reading, most: f64) -> Option<Figure> {
        if !(100.0 - most..=most).contains(&reading.value) {
            self.answer
                .invalid
                .insert(name.to_owned(), NOT_A_SHARE.to_owned());
            return None;
        }
        let value = reading.value.clamp(0.0, 100.0);
        Some(Reading { value, ..reading }.figure())
    }

    fn time_share(&mut self, name: &str) -> Option<Figure> {
        let cycles = self.reader.get(name)?;
        let value = 100.0 * self.clock.ratio(cycles, MAX_LOAD_PERCENT / 100.0)?;
        self.share(name, Reading { value, ..cycles }, MAX_LOAD_PERCENT)
    }

    fn figures(&mut self) {
        for (name, slot) in PLAIN_FIGURES {
            *slot(&mut self.answer.figures) = self.reader.get(name).map(Reading::figure);
        }
        for (name, slot) in SHARES {
            let reading = self.reader.get(name);
            *slot(&mut self.answer.figures) =
                reading.and_then(|it| self.share(name, it, MAX_PERCENT));
        }
        for (name, slot) in TIME_SHARES {
            *slot(&mut self.answer.figures) = self.time_share(name);
        }
        let figures = &mut self.answer.figures;
        // It is 0 only if the accesses were of a kind that the counted instructions leave out.
        let coalescing = self.reader.get("coalescing_percent");
        figures.coalescing_percent = coalescing.filter(|it| it.value > 0.0).map(|mut reading| {
            reading.value = reading.value.min(100.0);
            reading.figure()
        });
        if self.facts.xccs == Some(1) {
            figures.xcc_imbalance = None;
        }
        self.answer.read_bytes = figures.read_bytes.map(|bytes| bytes.value.round() as u64);
        self.answer.written_bytes = figures
            .written_bytes
            .map(|bytes| bytes.value.round() as u64);
    }

    /// If only one direction was counted, the load is a lower bound, which can still show that the memory is the limit.
    fn memory(&mut self) {
        let directions = ["read_bytes", "written_bytes"].map(|name| self.reader.get(name));
        let rates = directions.into_iter().flatten().map(Reading::per_second);
        let Some(Some(rate)) = rates.reduce(|a, b| Some(a? + b?)) else {
            return;
        };
        let peaks = self.facts.peaks.as_ref();
        let rated = peaks.and_then(Peaks::memory_bytes_per_second);
        let sustained = peaks.and_then(Peaks::sustained_bytes_per_second);
        let Some(peak) = peak(self.facts.measured("HBMBw"), sustained, rated) else {
            return;
        };
        let launches = directions
            .iter()
            .flatten()
            .map(|bytes| bytes.launches)
            .min();
        let most = peaks
            .and_then(fastest_supply)
            .unwrap_or(CACHE_SPEED_UP * peak.per_second);
        self.add_rate(Unit::Memory, rate, launches.unwrap_or(0), peak, most);
        if let Some(load) = self.answer.units.last_mut() {
            load.is_lower_bound = directions.iter().any(Option::is_none);
        }
    }

    fn l2(&mut self) {
        let rated = self
            .facts
            .peaks
            .and_then(|peaks| peaks.l2_bytes_per_second());
        let at_clock = |peaks: Peaks| {
            peaks
                .at_mhz((self.clock.ghz? * 1e3) as u32)
                .l2_bytes_per_second()
        };
        let expected = self.facts.peaks.and_then(at_clock);
        if let Some(bytes) = self.reader.get("l2_bytes")
            && let Some(rate) = bytes.per_second()
            && let Some(peak) = peak(self.facts.measured("L2Bw"), expected, rated)
        {
            let most = rated.unwrap_or(peak.per_second);
            self.add_rate(Unit::L2, rate, bytes.launches, peak, most);
        }
    }

    /// Adds a unit that moves bytes, of which it cannot move more than `most` in a second.
    fn add_rate(&mut self, unit: Unit, rate: f64, launches: u64, peak: Peak, most: f64) {
        if 100.0 * rate > MAX_LOAD_PERCENT * most {
            self.answer
                .invalid
                .insert(unit.to_string(), TOO_FAST.to_owned());
            return;
        }
        self.answer.units.push(UnitLoad {
            unit,
            percent: tidy((100.0 * rate / peak.per_second).min(100.0)),
            launches,
            is_lower_bound: false,
            bytes_per_second: Some(rate.round()),
            peak: Some(peak),
        });
    }

    fn timed_units(&mut self) {
        for (unit, name) in TIMED_UNITS {
            if let Some(share) = self.time_share(name) {
                self.answer.units.push(UnitLoad {
                    unit,
                    percent: share.value,
                    launches: share.launches,
                    is_lower_bound: false,
                    bytes_per_second: None,
                    peak: None,
                });
            }
        }
    }

    fn operations(&mut self) {
        let moved = self.answer.read_bytes.zip(self.answer.written_bytes);
        let moved = moved.map(|(read, written)| read as f64 + written as f64);
        for (unit, number_type, name) in operation_names() {
            let Some(count) = self.reader.get(&name).filter(|count| count.value > 0.0) else {
                continue;
            };
            let rated = self.facts.peaks.and_then(|peaks| match unit {
                Unit::Matrix => peaks.matrix_per_second(number_type),
                // The events do not tell an integer multiply-add from an add, so it counts once.
                _ if number_type == NumberType::I32 => {
                    Some(peaks.vector_per_second(number_type)? / 2.0)
                }
                _ => peaks.vector_per_second(number_type),
            });
            let mut ceilings = ceiling_names(unit, number_type).into_iter();
            let measured = ceilings.find_map(|ceiling| self.facts.measured(&ceiling));
            self.answer.operations.push(Operations {
                unit,
                number_type: number_type.name(),
                count: count.value.round(),
                may_be_packed: self.reader.has_inputs(&format!("{name}_packs")),
                launches: count.launches,
                per_second: count.per_second().map(f64::round),
                per_byte: moved
                    .filter(|bytes| *bytes > 0.0)
                    .map(|bytes| tidy(count.value / bytes)),
                peak: peak(measured, rated, rated),
            });
        }
        self.answer
            .operations
            .sort_by(|a, b| b.count.total_cmp(&a.count));
    }

    fn occupancy(&mut self, shape: &Shape) {
        let Some(limits) = self.facts.limits else {
            return;
        };
        let slots = f64::from(limits.wave_slots);
        if let Some(cycles) = self.reader.get("wave_cycles")
            && let Some(waves) = self.clock.ratio(cycles, slots * MAX_LOAD_PERCENT / 100.0)
        {
            let used = Reading {
                value: 100.0 * waves / slots,
                ..cycles
            };
            self.answer.figures.waves_per_simd = self
                .share("wave_cycles", used, MAX_LOAD_PERCENT)
                .map(|used| Figure {
                    value: tidy(used.value * slots / 100.0),
                    ..used
                });
        }
        let small = |amount: Option<u64>| amount?.try_into().ok();
        let Some(vgprs) = shape.vgprs else {
            return;
        };
        let mut occupancy = Occupancy {
            workgroup_size: shape.workgroup_size,
            vgprs: small(Some(vgprs.saturating_add(shape.agprs.unwrap_or(0)))),
            sgprs: small(shape.sgprs),
            lds_bytes: small(shape.lds_bytes),
            ..Occupancy::default()
        };
        set_limits(&mut occupancy, &limits, limits.wave_size);
        // The kernel did run, so a limit of no waves means that the file counts registers in another way.
        if occupancy.limits.values().all(|waves| *waves > 0.0) {
            self.answer.occupancy_limits = occupancy.limits;
            self.answer.occupancy_limited_by = occupancy.limited_by;
        }
    }

    fn missing(&mut self) {
        let mut inputs: Vec<String> = Vec::new();
        let matrix = self.answer.load(Unit::Matrix);
        let has_no_matrix_work = matrix.is_some_and(|load| load.percent == 0.0);
        for (figure, counters) in &self.facts.needs {
            let is_pointless = (figure == "xcc_imbalance" && self.facts.xccs == Some(1))
                || (figure.starts_with("matrix_") && has_no_matrix_work);
            if is_pointless || self.reader.has_inputs(figure) {
                continue;
            }
            for counter in counters {
                if !inputs.contains(counter) {
                    inputs.push(counter.clone());
                }
            }
        }
        // Another target would have other names.
        if self.facts.catalogues.len() == 1 {
            let missing = inputs
                .iter()
                .filter(|counter| !self.reader.has_inputs(counter));
            self.answer.missing_counters = missing.cloned().collect();
        }
        if inputs.len() > MAX_NAMED || (self.facts.catalogues.len() > 1 && !inputs.is_empty()) {
            inputs = vec![VERDICT.to_owned()];
        }
        self.answer.to_record = inputs;
    }
}

/// The names that a rate of arithmetic can have in `roofline.csv`, such as `FP32Flops` or `MFMAI8Ops`.
fn ceiling_names(unit: Unit, number_type: NumberType) -> Vec<String> {
    let name = number_type.name();
    let kind = if name.starts_with('i') {
        "Ops"
    } else {
        "Flops"
    };
    match (unit, name.strip_prefix('f')) {
        (Unit::Matrix, _) => vec![format!("MFMA{name}{kind}"), format!("WMMA{name}{kind}")],
        (_, Some(bits)) => vec![format!("FP{bits}{kind}")],
        (_, None) => vec![format!("{name}{kind}")],
    }
}

/// The peak of a unit: the measured rate, or else the one that a kernel is expected to reach.
fn peak(measured: Option<f64>, expected: Option<f64>, rated: Option<f64>) -> Option<Peak> {
    Some(Peak {
        per_second: measured.or(expected)?.round(),
        is_measured: measured.is_some(),
        rated_per_second: rated.map(f64::round),
    })
}

/// The most bytes a second that can reach the L2, from the memory or from a cache in front of it.
fn fastest_supply(peaks: &Peaks) -> Option<f64> {
    let memory = peaks.memory_bytes_per_second()?;
    if peaks.memory_cache_mib == 0 {
        return Some(memory);
    }
    peaks
        .memory_cache_bytes_per_second()
        .or(Some(CACHE_SPEED_UP * memory))
}
