//! A run in which the user named nothing to collect.

use crate::rig::Rig;
use wavetap_testkit::files;

/// The dispatch numbers in the names of the traces.
fn traced(rig: &Rig) -> Vec<u64> {
    let mut numbers = Vec::new();
    for file in files(rig.folder.path(), ".att") {
        let stem = file.file_stem().unwrap().to_str().unwrap();
        numbers.push(stem.rsplit('_').next().unwrap().parse().unwrap());
    }
    numbers
}

#[test]
fn every_launch_is_timed_most_run_freely_and_a_warm_trace_replaces_the_first() {
    let mut rig = Rig::new(&[]);
    rig.launch(4000);
    assert_eq!(traced(&rig), [1]);
    let free = (1..40)
        .filter(|_| rig.launch(4000) == "pooled-kernel")
        .count();
    assert!(free >= 33, "{free}");
    assert_eq!(traced(&rig), [3]);
    assert_eq!(rig.kernel_trace(&["Dispatch_Id"]).len(), 40);
    assert_eq!(files(rig.folder.path(), ".out").len(), 1);
}

#[test]
fn only_the_costliest_kernels_keep_their_traces_and_their_code() {
    let mut rig = Rig::new(&[]);
    for number in 2..40 {
        rig.load(number, &number.to_le_bytes(), &format!("kernel_{number}"));
        for _ in 0..if number == 39 { 12 } else { 1 } {
            rig.launch(4000);
        }
    }
    assert_eq!(traced(&rig).len(), 16);
    assert!(traced(&rig).iter().any(|&dispatch| dispatch > 38));
    assert_eq!(files(rig.folder.path(), ".out").len(), 16);
}

#[test]
fn a_kernel_whose_one_wave_misses_the_traced_unit_is_traced_again_where_it_ran() {
    let mut rig = Rig::new(&[]);
    let is_of_unit_0 = |rig: &Rig| {
        let trace = std::fs::read(&files(rig.folder.path(), ".att")[0]).unwrap();
        let family = rig
            .recorder
            .families()
            .get("gfx942".parse().unwrap())
            .unwrap();
        family.recognise(&trace).unwrap().cu == 0
    };
    rig.launch(1);
    assert!(!is_of_unit_0(&rig));
    rig.launch(1);
    rig.launch(1);
    assert!(is_of_unit_0(&rig));
}
