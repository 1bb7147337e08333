//! The names of a run's files and folders, which are rocprofv3's: written, and parsed.
//!
//! Names are parsed from the right, since a prefix may hold underscores and numbers.
//!
//! ```
//! use wavetap_capture::names::{FileKind, FileName};
//!
//! let trace = FileKind::Trace { agent: Some(26423), engine: 3, dispatch: 15 };
//! assert_eq!(trace.name("my_run"), "my_run_26423_shader_engine_3_15.att");
//! let parsed = FileName::parse("my_run_26423_shader_engine_3_15 (1).att").unwrap();
//! assert_eq!((parsed.prefix, parsed.kind, parsed.addition), ("my_run", trace, " (1)"));
//! ```

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use wavetap_core::Gfx;

/// The folder in which `record` keeps the runs that it replaced, each in a folder named by its id.
pub const EARLIER_RUNS: &str = "earlier_runs";

/// A kind of file that a profiled process leaves, with the numbers in its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FileKind {
    /// One shader engine's thread trace.
    Trace {
        /// The GPU's handle.
        agent: Option<u64>,
        /// The shader engine.
        engine: u32,
        /// The dispatch's number within its process.
        dispatch: u64,
    },
    /// A code object.
    CodeObject {
        /// Its target.
        gfx: Option<Gfx>,
        /// The id by which load markers refer to it.
        id: u64,
    },
    /// [Counter results](crate::rocprof_csv::CounterTable).
    Counters,
    /// [The machine's GPUs](crate::rocprof_csv::AgentTable).
    Agents,
    /// [The launches](crate::launch).
    Launches,
    /// [The process's description](crate::process).
    Process,
    /// The source files of the traced code.
    Source,
    /// [Each dispatch's times](crate::rocprof_csv::KernelRow).
    KernelTrace,
    /// [ROCTx ranges and marks](crate::rocprof_csv::MarkerRow).
    MarkerTrace,
    /// [The kernels' time by ROCTx range](crate::range_times).
    RangeTimes,
    /// The kernel trace's [statistics](crate::rocprof_csv::TimeStatistics).
    KernelStatistics,
    /// The marker trace's statistics.
    MarkerStatistics,
    /// The statistics of each trace as a whole.
    DomainStatistics,
    /// [PC samples](crate::pc_samples::Block) as `record` writes them.
    RawSamples,
    /// rocprofv3's table of PC samples from the host trap.
    HostTrapSamples,
    /// rocprofv3's table of stochastic PC samples.
    StochasticSamples,
    /// rocprofv3's SQLite database.
    Database,
    /// rocprofv3's results as JSON.
    ResultsJson,
}

/// The kinds without numbers, each with the word that follows the prefix and its extension.
const FIXED_NAMES: [(FileKind, &str, &str); 17] = [
    (FileKind::Counters, "counter_collection", "csv"),
    (FileKind::Agents, "agent_info", "csv"),
    (FileKind::Launches, "dispatches", "jsonl"),
    (FileKind::Process, "process", "json"),
    (FileKind::Source, "source", "json"),
    (FileKind::KernelTrace, "kernel_trace", "csv"),
    (FileKind::MarkerTrace, "marker_api_trace", "csv"),
    // The name that `rocpd convert` gives it.
    (FileKind::MarkerTrace, "regions_trace", "csv"),
    (FileKind::RangeTimes, "range_times", "jsonl"),
    (FileKind::KernelStatistics, "kernel_stats", "csv"),
    (FileKind::MarkerStatistics, "marker_api_stats", "csv"),
    (FileKind::DomainStatistics, "domain_stats", "csv"),
    (FileKind::RawSamples, "pc_samples", "bin"),
    (FileKind::HostTrapSamples, "pc_sampling_host_trap", "csv"),
    (FileKind::StochasticSamples, "pc_sampling_stochastic", "csv"),
    (FileKind::Database, "results", "db"),
    (FileKind::ResultsJson, "results", "json"),
];

impl FileKind {
    /// The name of this file of the process whose names start with `prefix`.
    pub fn name(self, prefix: &str) -> String {
        format!("{prefix}_{self}")
    }

    /// The same for a prefix that has folders, such as `out/node3/812`.
    pub fn path(self, prefix: &Path) -> PathBuf {
        let mut path = prefix.as_os_str().to_owned();
        path.push(format!("_{self}"));
        path.into()
    }
}

impl fmt::Display for FileKind {
    /// The part of the name that follows the prefix and its underscore.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Trace {
                agent,
                engine,
                dispatch,
            } => {
                if let Some(agent) = agent {
                    write!(f, "{agent}_")?;
                }
                write!(f, "shader_engine_{engine}_{dispatch}.att")
            }
            Self::CodeObject { gfx, id } => {
                if let Some(gfx) = gfx {
                    write!(f, "{gfx}_")?;
                }
                write!(f, "code_object_id_{id}.out")
            }
            fixed => {
                let (_, word, extension) = FIXED_NAMES
                    .iter()
                    .find(|(kind, ..)| kind == fixed)
                    .expect("every kind without numbers is in the table");
                write!(f, "{word}.{extension}")
            }
        }
    }
}

/// The parts of a file's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileName<'a> {
    /// The start that all files of one process share.
    pub prefix: &'a str,
    /// The kind of file.
    pub kind: FileKind,
    /// The text that a user or a file manager added before the extension, such as ` (1)`. No profiler writes any.
    pub addition: &'a str,
}

impl<'a> FileName<'a> {
    /// The parts of `name`, if it is a profiler's.
    pub fn parse(name: &'a str) -> Option<Self> {
        let (stem, extension) = name.rsplit_once('.')?;
        match extension.to_ascii_lowercase().as_str() {
            "att" => Self::trace(stem),
            "out" | "hsaco" | "co" => Self::code_object(stem),
            extension => Self::fixed(stem, extension),
        }
    }

    fn trace(stem: &'a str) -> Option<Self> {
        let (head, numbers) = stem.rsplit_once("shader_engine_")?;
        let (engine, rest) = numbers.split_once('_')?;
        let (dispatch, addition) = leading_number(rest)?;
        let head = head.trim_end_matches('_');
        let (prefix, agent) = match head.rsplit_once('_') {
            Some(_) => last_word(head),
            // A number by itself is a process id.
            None => (head, None),
        };
        let engine = engine.parse().ok()?;
        let kind = FileKind::Trace {
            agent,
            engine,
            dispatch,
        };
        Some(Self {
            prefix,
            kind,
            addition,
        })
    }

    fn code_object(stem: &'a str) -> Option<Self> {
        let (head, rest) = stem.rsplit_once("code_object_id_")?;
        let (id, addition) = leading_number(rest)?;
        let (prefix, gfx) = last_word(head.trim_end_matches('_'));
        let kind = FileKind::CodeObject { gfx, id };
        Some(Self {
            prefix,
            kind,
            addition,
        })
    }

    fn fixed(stem: &'a str, extension: &str) -> Option<Self> {
        let lower_case = stem.to_ascii_lowercase();
        let fitting = FIXED_NAMES.iter().filter(|(.., known)| *known == extension);
        // The user's prefix may hold one of the words too, so the last one counts.
        let (start, kind, word) = fitting
            .filter_map(|(kind, word, _)| Some((lower_case.rfind(word)?, *kind, word)))
            .max()?;
        let head = &stem[..start];
        Some(Self {
            prefix: head.strip_suffix('_').unwrap_or(head),
            kind,
            addition: &stem[start + word.len()..],
        })
    }
}

/// The number that `text` starts with, and the rest.
fn leading_number(text: &str) -> Option<(u64, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = text[..text.len() - rest.len()].parse().ok()?;
    Some((number, rest))
}

/// `text` without its last word and that word as a `T`, or all of `text` if the word is no `T`.
fn last_word<T: FromStr>(text: &str) -> (&str, Option<T>) {
    let (rest, word) = text.rsplit_once('_').unwrap_or(("", text));
    match word.parse() {
        Ok(value) => (rest, Some(value)),
        Err(_) => (text, None),
    }
}

/// The end of the names of a dispatch's decoded results, as in `ui_output_agent_26423_dispatch_15`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DecodedName {
    /// The GPU's handle.
    pub agent: u64,
    /// The dispatch's number within its process.
    pub dispatch: u64,
}

impl DecodedName {
    /// The name of the viewer folder.
    pub fn viewer_folder(self) -> String {
        format!("ui_output_{self}")
    }

    /// The name of the table of statistics.
    pub fn statistics(self) -> String {
        format!("stats_ui_output_{self}.csv")
    }

    /// The numbers in the name of a viewer folder. People add words of their own after them.
    pub fn parse(name: &str) -> Option<Self> {
        name.rmatch_indices("agent_").find_map(|(start, word)| {
            let (agent, rest) = leading_number(&name[start + word.len()..])?;
            let (dispatch, _) = leading_number(rest.strip_prefix("_dispatch_")?)?;
            Some(Self { agent, dispatch })
        })
    }
}

impl fmt::Display for DecodedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "agent_{}_dispatch_{}", self.agent, self.dispatch)
    }
}

/// A folder that holds one of several executions of the program, numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PassFolder {
    /// `pass_N` or `pmc_N`: a job, or a group of counters that the user asked for.
    Job(u64),
    /// `part_N`: a later pass of one job, which `record` could not join with the first.
    Part(u64),
}

impl PassFolder {
    /// The meaning of a folder's `name`, if it has one.
    pub fn parse(name: &str) -> Option<Self> {
        match last_word(name) {
            ("pass" | "pmc", Some(number)) => Some(Self::Job(number)),
            ("part", Some(number)) => Some(Self::Part(number)),
            _ => None,
        }
    }
}

impl fmt::Display for PassFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job(number) => write!(f, "pass_{number}"),
            Self::Part(number) => write!(f, "part_{number}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_comes_back_whatever_its_prefix_holds() {
        let numbered = [
            FileKind::Trace {
                agent: Some(26423),
                engine: 3,
                dispatch: 15,
            },
            FileKind::CodeObject {
                gfx: Some(Gfx::new(9, 0, 10)),
                id: 4,
            },
        ];
        for kind in FIXED_NAMES
            .map(|(kind, ..)| kind)
            .into_iter()
            .chain(numbered)
        {
            for prefix in ["812", "my_run_2", "agent_info_results_process", "größe 2.5"] {
                let name = kind.name(prefix);
                assert_eq!(
                    FileName::parse(&name),
                    Some(FileName {
                        prefix,
                        kind,
                        addition: ""
                    })
                );
            }
        }
    }

    #[test]
    fn an_addition_costs_no_number_and_other_names_have_no_parts() {
        for addition in [" (1)", " copy", " - Kopie", "_tuned", ".old"] {
            let name = format!("7_1_shader_engine_2_44{addition}.att");
            let trace = FileKind::Trace {
                agent: Some(1),
                engine: 2,
                dispatch: 44,
            };
            assert_eq!(FileName::parse(&name).unwrap().kind, trace);
            let folder = DecodedName::parse(&format!("ui_output_agent_1_dispatch_44{addition}"));
            assert_eq!(
                folder,
                Some(DecodedName {
                    agent: 1,
                    dispatch: 44
                })
            );
        }
        for name in ["gemm.att", "a.out", "notes.csv", "shader_engine_x_1.att"] {
            assert_eq!(FileName::parse(name), None);
        }
    }
}
