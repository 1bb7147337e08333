//! The requests that `record` refuses on any machine. The rest needs the runtime, and is tested with the mock driver.

use crate::common::run;

#[test]
fn a_request_that_cannot_work_is_refused_by_name_before_any_gpu_is_looked_for() {
    wavetap_testkit::skip(
        "`cargo test` leaves out the tests of `record` on the real HSA runtime; run .ci/rocr",
    );
    let folder = tempfile::tempdir().unwrap();
    for (options, named) in [
        ("--attach 3", "--attach"),
        ("--pc-sampling-interval 9", "--pc-sampling-method"),
        ("--pc-sampling-unit instructions", "time or cycles"),
        (
            "--pc-sampling-method host_trap --pc-sampling-unit cycles",
            "goes by time",
        ),
        (
            "--pc-sampling-method stochastic --pmc SQ_WAVES",
            "run twice",
        ),
        (
            "--selected-regions --att-consecutive-kernels 4",
            "cannot go with",
        ),
        ("--att --att-target-cu 16", "outside 0 to 15"),
        ("--att maybe", "`maybe`"),
        ("--kernel-include-regex (gemm", "no regular expression"),
        ("--kernel-iteration-range 5-2", "`5-2`"),
        ("-o %rnak%", "%rnak% is not a placeholder"),
        ("-i absent.yaml", "absent.yaml"),
        ("--watchdog 0", "more than 0 seconds"),
    ] {
        let (status, _, errors) = run(folder.path(), &format!("record {options} -- touch started"));
        assert!(status == 2 && errors.contains(named), "{options}: {errors}");
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_program_that_a_flag_swallowed_is_asked_for() {
    let (status, _, errors) = run(&std::env::temp_dir(), "record --pmc SQ_WAVES ./train");
    assert!(status == 2 && errors.contains("after `--`"), "{errors}");
}
