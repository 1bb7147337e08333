//! Traces that run through several launches.

use super::*;
use wavetap_capture::launch::Launch;

/// The place of the second kernel among the instructions. A kernel starts at a multiple of 256 bytes.
const SECOND: usize = 63;

/// The first kernel, the second, and the first again. The second starts while the first still runs.
fn three_launches() -> Script {
    let mut ops = vec![LOAD, VMCNT_0];
    ops.resize(SECOND, END);
    ops.extend([VALU, END]);
    let mut script = Script::new(&ops);
    let first = |wait| [(0, 0), (1, wait), (2, 0)];
    let launch = |script: &mut Script, time, op| {
        let entry = BASE + script.address(op);
        script
            .steps
            .push(Step::dispatch(time, entry, [64, 1, 1], [0, 0]));
    };
    script.wave([0, 0], 100, &first(400));
    launch(&mut script, 200, SECOND);
    for simd in [1, 2] {
        script.wave([simd, 0], 220, &[(SECOND, 40), (SECOND + 1, 0)]);
    }
    launch(&mut script, 2000, 0);
    script.wave([0, 0], 2100, &first(800));
    script.untraced(
        Location {
            cu: 3,
            simd: 0,
            slot: 0,
        },
        2100,
        3100,
    );
    script
}

/// Each dispatch's number, cycles, waves on all compute units, and traced instructions.
fn outline(capture: &Capture, selection: Selection) -> Vec<[u64; 4]> {
    let options = Options::new(&Families::linked());
    let analysis = Analysis::new(capture, &options, selection).unwrap();
    let query = Query {
        dispatches: 8,
        ..Query::default()
    };
    let report = analysis.report(&query).unwrap();
    assert_eq!(report.warnings.iter().next(), None);
    let row = |it: &Dispatch| {
        let units = &it.grid.as_ref().unwrap().compute_units;
        let waves = units.iter().map(|unit| unit.waves).sum();
        [it.id, it.cycles, waves, it.health.counts.instructions]
    };
    report.dispatches.iter().map(row).collect()
}

#[test]
fn each_wave_goes_to_its_own_launch() {
    assert_eq!(
        outline(&three_launches().capture(), Selection::default()),
        [[1, 412, 1, 3], [1, 48, 2, 4], [1, 1000, 2, 3]]
    );
}

#[test]
fn recorded_launches_keep_their_numbers() {
    let mut traced = three_launches().capture().traced().unwrap()[0].clone();
    let launch = |dispatch_id| Launch {
        dispatch_id,
        kernel_name: "known".into(),
        ..Launch::default()
    };
    traced.launch = Some(launch(1));
    traced.later_launches = vec![launch(4), launch(6)];
    let capture = Capture::of(vec![traced]);
    let ids = outline(&capture, Selection::default())
        .into_iter()
        .map(|row| row[0]);
    assert_eq!(Vec::from_iter(ids), [1, 4, 6]);

    let sixth = Selection {
        dispatch: Some(6),
        ..Selection::default()
    };
    assert_eq!(outline(&capture, sixth), [[6, 1000, 2, 3]]);
}
