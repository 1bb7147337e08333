//! How often a gate of 5% is wrong, on kernels that are slowed by known amounts. `docs/figures.md` states the result.

use super::*;
use fastrand::Rng;
use std::path::Path;
use wavetap_trace::report::Outcome;

/// With this many trials, each count is a percentage.
const TRIALS: usize = 100;
const GATE: DiffQuery = DiffQuery {
    fail_above: Some(5.0),
    listings: 0,
};
const SLOWDOWNS: [f64; 4] = [1.0, 1.03, 1.07, 1.1];

/// The standard deviation of all that a run shares. Seven real reruns lie within ±0.6%.
const RUN_DEVIATION: f64 = 0.005;
/// The same for one engine. Real engines with equal work agree within 2%.
const ENGINE_DEVIATION: f64 = 0.007;
const ENGINES: usize = 4;
const COMPUTE_UNITS: usize = 4;

/// A factor around 1 with this standard deviation, from a sum of twelve uniform samples.
fn chance(rng: &mut Rng, deviation: f64) -> f64 {
    1.0 + deviation * ((0..12).map(|_| rng.f64()).sum::<f64>() - 6.0)
}

/// One traced launch, whose workgroups have `trips`. Chance decides which of them each traced unit gets.
fn traced_run(rng: &mut Rng, trips: &[usize], slowdown: f64) -> Capture {
    // A slowdown comes with other code, so that equal code cannot vouch for equal work.
    let padding = usize::from(slowdown > 1.0);
    let ops = [
        vec![SALU; padding],
        vec![LOAD, VMCNT_0, MFMA, branch(-6), STORE, END],
    ]
    .concat();
    let of_run = slowdown * chance(rng, RUN_DEVIATION);
    let mut scripts = Vec::new();
    for workgroups in trips.chunks(COMPUTE_UNITS) {
        let turns = (1000.0 * of_run * chance(rng, ENGINE_DEVIATION)).round() as u64;
        let mut workgroups = workgroups.to_vec();
        rng.shuffle(&mut workgroups);

        let trip = [
            (padding, 0),
            (padding + 1, 4 * turns - 16),
            (padding + 2, 0),
            (padding + 3, 0),
        ];
        let ends = vec![(padding + 4, 0), (padding + 5, 0)];
        let path = [vec![(0, 0); padding], trip.repeat(workgroups[0]), ends].concat();
        let mut script = Script::new(&ops);
        script.wave([0, 0], START, &path);
        for (cu, trips) in (0..).zip(workgroups).skip(1) {
            let wave = Location {
                cu,
                ..Location::default()
            };
            script.untraced(wave, START, START + 4 * turns * trips as u64 + 4);
        }
        scripts.push(script);
    }
    let traces = scripts.iter().map(Script::trace).collect();
    Capture::of(vec![scripts[0].traced(1, traces)])
}

/// The timestamps of a kernel for each trial. Each has `launches`, of which the first is up to four times as slow.
fn timed_run(
    rng: &mut Rng,
    folder: &Path,
    launches: usize,
    deviation: f64,
    slowdown: f64,
) -> Capture {
    let mut text = "Kind,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n".to_owned();
    for kernel in 0..TRIALS {
        let of_run = slowdown * chance(rng, RUN_DEVIATION);
        for launch in 0..launches {
            let cold = if launch == 0 {
                1.0 + 3.0 * rng.f64()
            } else {
                1.0
            };
            let time = (1e5 * of_run * cold * chance(rng, deviation)) as usize;
            let id = 1 + kernel * launches + launch;
            let start = 1_000_000 * id;
            text += &format!("KERNEL_DISPATCH,{id},k{kernel},{start},{}\n", start + time);
        }
    }
    let path = folder.join(format!("{}_kernel_trace.csv", rng.u32(..)));
    std::fs::write(&path, text).unwrap();
    Capture::open(&[path], &[]).unwrap()
}

/// For each slowdown, the kernels that passed, that failed, and for which the gate could not tell.
#[derive(Default)]
struct Tally([[usize; 3]; SLOWDOWNS.len()]);

impl Tally {
    /// Holds one run against another for each slowdown.
    fn add(&mut self, options: &Options, mut run: impl FnMut(f64) -> Capture) {
        let first = run(1.0);
        let before = Analysis::new(&first, options, Selection::default()).unwrap();
        for (slowdown, counts) in SLOWDOWNS.into_iter().zip(&mut self.0) {
            let second = run(slowdown);
            let after = Analysis::new(&second, options, Selection::default()).unwrap();
            for kernel in before.diff_with(&after, &GATE).unwrap().timing {
                counts[match kernel.outcome {
                    Outcome::Better | Outcome::Same => 0,
                    Outcome::Worse => 1,
                    Outcome::CannotTell => 2,
                }] += 1;
            }
        }
    }

    fn row(&self, name: &str) -> String {
        let cells = self
            .0
            .map(|[pass, fail, undecided]| format!("{pass} / {fail} / {undecided}"));
        format!("| {name} | {} |\n", cells.join(" | "))
    }
}

#[test]
fn the_gate_errs_as_often_as_the_manual_says() {
    let options = Options::new(&Families::linked()).with_threads(1);
    let mut rng = Rng::with_seed(1);
    let mut traced = Tally::default();
    for _ in 0..TRIALS {
        let trips = Vec::from_iter((0..ENGINES * COMPUTE_UNITS).map(|_| rng.usize(2..=16)));
        traced.add(&options, |slowdown| traced_run(&mut rng, &trips, slowdown));
    }
    let mut rows = traced.row("One trace of 4 engines");

    let folder = tempfile::tempdir().unwrap();
    for (launches, percent) in [(3, 1.0), (10, 1.0), (10, 5.0), (50, 5.0)] {
        let mut timed = Tally::default();
        timed.add(&options, |slowdown| {
            timed_run(&mut rng, folder.path(), launches, percent / 100.0, slowdown)
        });
        rows += &timed.row(&format!("{launches} launches that vary by {percent}%"));
    }
    let manual = std::fs::read_to_string("../../docs/figures.md").unwrap();
    assert!(
        manual.contains(&rows),
        "docs/figures.md lacks these rows:\n{rows}"
    );
}
