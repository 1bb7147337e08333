//! The way out of a library's warning or error, in terms of this program's commands and options.

use wavetap_trace::Hints;
use wavetap_trace::report::DoubtKind;

/// The options that show what a report, a page or a comparison leaves out.
pub(crate) const HINTS: Hints = Hints {
    more_kernels: "choose with --kernel TEXT, or raise --top",
    other_dispatches: "choose others with --kernel or --dispatch",
    longer_lists: "raise --top",
    all_values: "--all shows them",
    whole_listing: "--listing prints them all",
    missing_code: "name the code with --code-object",
    missing_trace: "record one with: wavetap record --att -- PROGRAM",
    record_counters: "wavetap record --pmc",
    other_units: "set --att-target-cu or --att-shader-engine-mask",
    larger_buffer: "raise --att-buffer-size",
    after_report: "More: --all, --listing, --loop ADDRESS, --address ADDRESS, --wave 0.0, --top N, --json",
    after_diff: "More: --all, --top N, --json",
};

/// The remedy for a [`Diagnostic`](wavetap_host::diagnostic::Diagnostic) of this code.
pub(crate) fn remedy(code: &str) -> Option<&'static str> {
    let (_, remedy) = REMEDIES.iter().find(|(known, _)| *known == code)?;
    Some(remedy)
}

/// The option that carries out the remedy for a comparison's doubt.
pub(crate) fn option_for(kind: DoubtKind) -> Option<&'static str> {
    match kind {
        DoubtKind::CutOff => Some("--att-buffer-size"),
        DoubtKind::Empty | DoubtKind::FewerEngines => Some("--att-shader-engine-mask"),
        DoubtKind::Missing | DoubtKind::Added => Some("--kernel"),
        DoubtKind::Noise | DoubtKind::SlowLaunches => Some("--fail-above"),
        _ => None,
    }
}

const REMEDIES: &[(&str, &str)] = &[
    // GPUs, counters and job files.
    (
        "unknown_counter",
        "`wavetap counters list` shows what each GPU has",
    ),
    (
        "device_unavailable",
        "`wavetap doctor` says what is in the way",
    ),
    ("pass_read_zero", "`wavetap doctor` checks the power level"),
    ("not_a_dword", "for raw bytes give --binary"),
    (
        "no_packet_stream",
        "pass a request through `wavetap packets build` first",
    ),
    ("registers_unnamed", "give --gpu to see their names"),
    // Recording.
    (
        "code_not_saved",
        "give its file to `wavetap report --code-object`",
    ),
    (
        "commands_stuck",
        "please report this with the output of `wavetap selftest`",
    ),
    ("gated_counters", "`wavetap doctor` gives the command"),
    ("gpu_out_of_range", "`wavetap agents` lists them"),
    ("group_too_large", "`wavetap counters plan` splits it"),
    (
        "library_not_loaded",
        "then put `wavetap record` after the launcher",
    ),
    ("no_counter_named", "`wavetap counters list` has them"),
    ("no_usable_gpu", "`wavetap doctor` says more"),
    (
        "program_not_found",
        "a program in this folder needs `./` before its name",
    ),
    ("several_runs_under_mpi", "see `wavetap counters plan`"),
    // Finding and reading a run's files.
    (
        "other_runs",
        "--run N chooses another, and `wavetap diff FOLDER` compares the newest two",
    ),
    ("only_decoded", "\"wavetap report\" reads those"),
    (
        "no_traces",
        "\"wavetap record --att\" and \"rocprofv3 --att\" make them",
    ),
    (
        "no_results",
        "\"wavetap record\" and \"rocprofv3\" make them",
    ),
    (
        "samples_lost",
        "record with a longer --pc-sampling-interval",
    ),
    ("sampled_code_missing", "name it with --code-object FILE"),
    // Decoding, code and source.
    (
        "trace_cut_off",
        "if its buffer filled, raise --att-buffer-size",
    ),
    (
        "waves_without_end",
        "if its buffer filled, raise --att-buffer-size",
    ),
    ("code_object_missing", "or name it with --code-object FILE"),
    ("no_code_object", "name one with --code-object FILE"),
    ("several_kernels_fit", "give one of these to --code-object"),
    (
        "no_kernel_fits",
        "place one with --code-object FILE@LOAD_ADDRESS",
    ),
    (
        "source_changed",
        "point to the version that ran with --source-path RECORDED=FOLDER",
    ),
    (
        "source_not_shared",
        "to include it, name its folder with --source-path",
    ),
    ("trace_is_container", "decode and report read that"),
    // The report and the comparison.
    (
        "no_such_dispatch",
        "the plain report lists those that there are",
    ),
    ("counters_needed", "`wavetap record --pmc` collects them"),
    ("no_such_wave", "--all lists some that were"),
    ("no_such_address", "--listing shows those that ran"),
    ("nothing_to_list", "the plain report says why"),
];
