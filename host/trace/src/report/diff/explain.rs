//! The things that can explain a change in time: the code, and the figures of the analysis that moved.

use super::model::{FigureDiff, FigureUnit};
use super::subjects::{Subject, both};
use super::work::sampling_part;
use crate::report::model::{Dispatch, Figure, Figures, KernelCounters, Limiter, Shape, tidy};

/// A share counts as moved by this many percentage points, and an amount by this part of itself.
const MOVED_POINTS: f64 = 5.0;
const MOVED_PART: f64 = 0.05;

/// Whether the kernel's code differs, if the captures tell.
pub(super) fn code_changed(pair: [&Subject<'_>; 2]) -> Option<bool> {
    if let Some([a, b]) = both(pair, |subject| subject.dispatch)
        && let Some((before, after)) = a.code_fingerprint.as_ref().zip(b.code_fingerprint.as_ref())
    {
        return (a.code_is_listing == b.code_is_listing).then_some(before != after);
    }
    let shapes = pair.map(|subject| subject.shape);
    // `record` notes a fingerprint of the whole code object. Other words only number the loads of one run.
    let hashes = both(shapes, |shape| {
        let code = shape.code.as_deref().filter(|_| shape.grid.is_some());
        code.filter(|code| code.bytes().all(|byte| byte.is_ascii_hexdigit()))
    });
    if let Some([before, after]) = hashes {
        return Some(before != after);
    }
    let [before, after] = both(shapes, |shape| {
        Some((shape.vgprs?, shape.agprs?, shape.sgprs?))
    })?;
    (before != after).then_some(true)
}

pub(super) fn limiter(subject: &Subject<'_>) -> Option<Limiter> {
    let counted = subject.counted.and_then(|row| row.answer.limiter);
    let limiter = counted.or(subject.traced.and_then(|row| row.limiter));
    limiter.filter(|limiter| *limiter != Limiter::Unknown)
}

/// The figures that moved so far.
#[derive(Default)]
struct Moved(Vec<FigureDiff>);

impl Moved {
    /// Adds a figure that moved by more than the usual part plus `error`, unless one of its name is there.
    fn add_beyond(&mut self, error: f64, name: &str, unit: FigureUnit, values: Option<[f64; 2]>) {
        let Some([before, after]) = values else {
            return;
        };
        let least = match unit {
            FigureUnit::Percent => MOVED_POINTS + error * before.max(after),
            _ => (MOVED_PART + error) * before.max(after),
        };
        if (after - before).abs() > least && self.0.iter().all(|known| known.name != name) {
            self.0.push(FigureDiff {
                name: name.to_owned(),
                unit,
                before: tidy(before),
                after: tidy(after),
            });
        }
    }

    fn add(&mut self, name: &str, unit: FigureUnit, values: Option<[f64; 2]>) {
        self.add_beyond(0.0, name, unit, values);
    }

    fn add_traced(&mut self, pair: [&Dispatch; 2]) {
        use FigureUnit::{Bytes, BytesPerSecond, Count, Percent};
        let error = sampling_part(pair);
        self.add("shader clock, MHz", Count, both(pair, |it| it.clock_mhz));
        self.add(
            "tail",
            Percent,
            both(pair, |it| Some(it.grid.as_ref()?.tail_percent)),
        );
        self.add(
            "waves per SIMD",
            Count,
            Some(pair.map(|it| it.occupancy.mean)),
        );
        let matrix = both(pair, |it| {
            it.verdict.utilisation.get(&Limiter::Matrix).copied()
        });
        self.add_beyond(error, "matrix load", Percent, matrix);
        let Some(work) = both(pair, |it| it.work.as_ref()?.dispatch.as_ref()) else {
            return;
        };
        let amounts = work.map(|it| it.amounts);
        for (name, bytes) in [
            ("bytes asked for", amounts.map(|it| it.read_bytes)),
            ("bytes stored", amounts.map(|it| it.written_bytes)),
            ("bytes spilled", amounts.map(|it| it.scratch_bytes)),
            ("LDS bytes", amounts.map(|it| it.lds_bytes)),
        ] {
            self.add_beyond(error, name, Bytes, Some(bytes.map(|bytes| bytes as f64)));
        }
        // A rate at an assumed clock is no measurement.
        let rates = both(work, |it| it.bytes_per_second.filter(|_| !it.clock_assumed));
        self.add_beyond(error, "rate of accesses", BytesPerSecond, rates);
    }

    fn add_counted(&mut self, pair: [&KernelCounters; 2]) {
        use FigureUnit::{Bytes, Count, Percent};
        type Get = fn(&Figures) -> Option<Figure>;
        const FIGURES: [(&str, FigureUnit, Get); 10] = [
            ("bytes from memory", Bytes, |it| it.read_bytes),
            ("bytes to memory", Bytes, |it| it.written_bytes),
            ("L2 hits", Percent, |it| it.l2_hit_percent),
            ("L1 hits", Percent, |it| it.l1_hit_percent),
            ("coalescing", Percent, |it| it.coalescing_percent),
            ("bank conflicts", Percent, |it| it.bank_conflict_percent),
            ("active lanes", Percent, |it| it.active_lanes_percent),
            ("waves per SIMD", Count, |it| it.waves_per_simd),
            ("waves waiting", Percent, |it| it.waiting_percent),
            ("busiest die over the mean", Count, |it| it.xcc_imbalance),
        ];
        for (name, unit, get) in FIGURES {
            self.add(
                name,
                unit,
                both(pair, |row| Some(get(&row.answer.figures)?.value)),
            );
        }
        for before in &pair[0].answer.units {
            let after = pair[1]
                .answer
                .units
                .iter()
                .find(|load| load.unit == before.unit);
            let alike = after.filter(|after| after.is_lower_bound == before.is_lower_bound);
            let percents = alike.map(|after| [before.percent, after.percent]);
            self.add(&format!("{} load", before.unit), Percent, percents);
        }
    }

    fn add_launch(&mut self, shapes: [&Shape; 2]) {
        use FigureUnit::{Bytes, Count};
        type Get = fn(&Shape) -> Option<u64>;
        const SIZES: [(&str, FigureUnit, Get); 5] = [
            ("grid", Count, |it| it.grid_size),
            ("workgroup", Count, |it| it.workgroup_size),
            ("vector registers", Count, |it| {
                Some(it.vgprs?.saturating_add(it.agprs.unwrap_or(0)))
            }),
            ("LDS a workgroup", Bytes, |it| it.lds_bytes),
            ("scratch a lane", Bytes, |it| it.scratch_bytes),
        ];
        for (name, unit, get) in SIZES {
            self.add(name, unit, both(shapes, |shape| Some(get(shape)? as f64)));
        }
    }
}

/// The figures of a kernel that moved. Counters cover the whole GPU, so theirs come before those of a trace.
pub(super) fn figures(pair: [&Subject<'_>; 2]) -> Vec<FigureDiff> {
    let mut moved = Moved::default();
    if let Some(counted) = both(pair, |subject| subject.counted) {
        moved.add_counted(counted);
    }
    if let Some(traced) = both(pair, |subject| subject.dispatch.filter(|it| !it.cut_off)) {
        moved.add_traced(traced);
    }
    moved.add_launch(pair.map(|subject| subject.shape));
    moved.0
}
