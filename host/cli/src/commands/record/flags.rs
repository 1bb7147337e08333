//! rocprofv3's flags. They are a table, because the library reads their values as it reads a job file's keys.

use clap::{Arg, ArgAction, ArgMatches, Command};

#[derive(Clone, Copy)]
enum Takes {
    /// Nothing, or a word for true or false.
    Switch,
    One(&'static str),
    Several(&'static str),
}
use Takes::{One, Several, Switch};

type Flag = (&'static str, Option<char>, Takes, &'static str);

#[rustfmt::skip]
const SUPPORTED: [(&str, &[Flag]); 5] = [
    ("What to collect", &[
        ("pmc", None, Several("NAME"), "Counters, metrics or presets for each dispatch. Each further --pmc is another run"),
        ("spread-passes", None, Switch, "Spread the counters' passes over each kernel's launches, and run the program once"),
        ("att", None, Switch, "A thread trace of each kernel's first launch, with viewer folders"),
        ("kernel-trace", None, Switch, "The start and end of every dispatch"),
        ("marker-trace", None, Switch, "Those of ROCTx ranges and marks too"),
        ("stats", None, Switch, "Tables that sum those times up by name"),
        ("input", Some('i'), One("FILE"), "A job file: .txt, .yaml or .json"),
        ("extra-counters", Some('E'), One("FILE"), "More counter definitions, in the form of counter_defs.yaml"),
    ]),
    ("Which dispatches", &[
        ("kernel-include-regex", None, One("REGEX"), "Only kernels whose name has a match"),
        ("kernel-exclude-regex", None, One("REGEX"), "No kernel whose name has a match"),
        ("kernel-iteration-range", None, Several("RANGE"), "Only these launches of each kernel, from 1: 1,5-8"),
        ("kernel-variant", None, Several("RANGE"), "Only these of the kernels that share a name, from 1 by first launch"),
        ("range-include-regex", None, One("REGEX"), "Only launches inside a ROCTx range whose name has a match"),
        ("selected-regions", None, Switch, "Only launches from roctxProfilerResume to roctxProfilerPause"),
        ("selected-regions-ref-count", None, Switch, "Let those regions nest"),
        ("collection-period", Some('P'), Several("DELAY:LENGTH:REPEATS"), "Only launches at these times; 0 repeats is for ever"),
        ("collection-period-unit", None, One("UNIT"), "hour, min, sec, msec, usec or nsec [default: sec]"),
        ("profile-mpi-ranks", None, One("RANKS"), "Only these ranks: 0-3,8"),
    ]),
    ("Output", &[
        ("output-directory", Some('d'), One("DIR"), "The folder for results [default: .]"),
        ("output-file", Some('o'), One("PREFIX"), "The start of their names, which may hold %rank% [default: %hostname%/%pid%]"),
        ("output-format", Some('f'), Several("FORMAT"), "Results are CSV; another format gets a warning"),
        ("agent-index", Some('A'), One("HOW"), "How GPUs are numbered: absolute, relative or type-relative [default: relative]"),
        ("mangled-kernels", Some('M'), Switch, "Do not demangle kernel names"),
        ("truncate-kernels", Some('T'), Switch, "Leave out scopes, templates and parameters"),
        ("kernel-rename", None, Switch, "Name each dispatch after its thread's innermost ROCTx range"),
    ]),
    ("Thread trace", &[
        ("att-target-cu", None, One("N"), "The CU, or on RDNA the WGP, that is traced in detail [default: 1]"),
        ("att-simd-select", None, One("N"), "A mask of SIMDs, or on RDNA one SIMD's number [default: 0xF; on RDNA 3]"),
        ("att-shader-engine-mask", None, One("MASK"), "The shader engines to trace [default: 0x1]"),
        ("att-buffer-size", None, One("SIZE"), "The buffer that they share [default: 256MB]"),
        ("att-gpu-index", None, One("LIST"), "The GPUs to trace [default: all]"),
        ("att-consecutive-kernels", None, One("N"), "One trace from a chosen dispatch through N dispatches of its queue"),
        ("att-serialize-all", None, Switch, "Keep kernels that are not traced out of the trace"),
        ("att-no-detail", None, Switch, "Trace only the starts and ends of waves"),
        ("att-perfcounters", None, Several("NAME[:MASK]"), "Up to 8 SQ counters to sample inside the trace (gfx9)"),
        ("att-perfcounter-ctrl", None, One("PERIOD"), "Their period, 1 to 32"),
        ("att-perfcounter-target-only", None, Switch, "Sample them on the target CU only"),
        ("att-activity", None, One("PERIOD"), "Sample the usual activity counters with this period, 1 to 16 (gfx9)"),
    ]),
    ("PC sampling", &[
        ("pc-sampling-method", None, One("METHOD"), "Sample every CU for the whole run: host_trap, or stochastic for stall reasons"),
        ("pc-sampling-interval", None, One("N"), "Microseconds for host_trap [default: 1000]; cycles for stochastic [default: 1048576]"),
        ("pc-sampling-unit", None, One("UNIT"), "time or cycles, as the method implies"),
        ("pc-sampling-beta-enabled", None, Switch, "Accepted, as rocprofv3 needs it"),
    ]),
];

/// The rest of rocprofv3's flags. The library warns of those that only add an output, and refuses the others by name.
const OTHERS: &str = "replay-mode kernel-replay-beta-enabled att-no-intercept att-resource-mode att-library-path \
    r:runtime-trace s:sys-trace hip-trace hip-graph-trace hip-event-trace memory-copy-trace \
    memory-allocation-trace kfd-trace scratch-memory-trace hsa-trace rccl-trace ompt-trace kokkos-trace \
    rocdecode-trace rocjpeg-trace rocshmem-trace hipfile-trace hip-runtime-trace hip-compiler-trace \
    hsa-core-trace hsa-amd-trace hsa-image-trace hsa-finalizer-trace kfd-page-migration-trace \
    kfd-page-mapping-trace kfd-queue-trace kfd-dropped-events-trace spm spm-beta-enabled spm-sample-interval \
    spm-sample-interval-unit S:summary D:summary-per-domain summary-groups summary-output-file u:summary-units \
    mpi-world-rank-variable mpi-world-size-variable perfetto-backend perfetto-buffer-size \
    perfetto-buffer-fill-policy perfetto-shmem-size-hint group-by-queue preload rocm-root sdk-soversion \
    sdk-version output-config log-level disable-signal-handlers process-sync minimum-output-data p:pid \
    attach attach-duration-msec attach-children attach-sync-output";

fn arguments() -> impl Iterator<Item = Arg> {
    let supported = SUPPORTED.iter().flat_map(|(heading, flags)| {
        flags.iter().map(move |&(name, short, takes, help)| {
            let flag = Arg::new(name)
                .long(name)
                .short(short)
                .help(help)
                .help_heading(*heading);
            let flag = if name == "att" {
                flag.alias("advanced-thread-trace")
            } else {
                flag
            };
            match takes {
                Switch => flag
                    .num_args(0..=1)
                    .value_name("BOOL")
                    .default_missing_value("true"),
                One(what) => flag.value_name(what),
                Several(what) => flag.num_args(1..).value_name(what),
            }
        })
    });
    let others = OTHERS.split(' ').map(|flag| {
        let (short, name) = flag
            .split_once(':')
            .map_or((None, flag), |(short, name)| (short.chars().next(), name));
        Arg::new(name)
            .long(name)
            .short(short)
            .num_args(0..)
            .default_missing_value("true")
            .hide(true)
    });
    supported
        .chain(others)
        .map(|flag| flag.action(ArgAction::Append))
}

/// Each use of a flag: its long name, and its words joined by blanks.
pub(super) struct Flags(pub(super) Vec<(String, String)>);

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let uses = |flag: Arg| {
            let name = flag.get_id().to_string();
            let uses = matches
                .get_occurrences::<String>(&name)
                .into_iter()
                .flatten();
            uses.map(move |words| (name.clone(), words.cloned().collect::<Vec<_>>().join(" ")))
        };
        Ok(Self(arguments().flat_map(uses).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| self.0.extend(flags.0))
    }
}

impl clap::Args for Flags {
    fn augment_args(command: Command) -> Command {
        command.args(arguments())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
