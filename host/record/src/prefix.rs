//! The start of the names of one process's files, and the files that are there under it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use wavetap_capture::rocprof_csv::{AGENTS_SUFFIX, COUNTERS_SUFFIX};
use wavetap_capture::sidecar::Sidecar;

/// The start of the names of one process's files, such as `out/node3/812`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Prefix(pub(crate) PathBuf);

impl Prefix {
    pub(crate) fn file(&self, kind: &str) -> PathBuf {
        let mut path = self.0.clone().into_os_string();
        path.push(format!("_{kind}"));
        path.into()
    }

    pub(crate) fn folder(&self) -> &Path {
        self.0.parent().unwrap_or(Path::new("."))
    }

    pub(crate) fn name(&self) -> Cow<'_, str> {
        self.0.file_name().unwrap_or_default().to_string_lossy()
    }

    pub(crate) fn counters(&self) -> PathBuf {
        self.file(COUNTERS_SUFFIX)
    }

    pub(crate) fn agents(&self) -> PathBuf {
        self.file(AGENTS_SUFFIX)
    }

    /// The folder for decoded traces, where several processes share a directory.
    pub(crate) fn decoded(&self) -> PathBuf {
        self.file("decoded")
    }

    /// The results that are there under this prefix, and under no longer one, whichever profiler wrote them.
    pub(crate) fn results(&self) -> Vec<PathBuf> {
        let is_result = |words: &[&str]| match words {
            ["counter", "collection.csv"] | ["agent", "info.csv"] | ["dispatches.jsonl"] => true,
            ["kernel", "trace.csv"] | ["results.db" | "results.json"] => true,
            [_, "shader", "engine", _, last] => last.ends_with(".att"),
            [_, "code", "object", "id", last] => last.ends_with(".out"),
            _ => false,
        };
        let mut results = Vec::new();
        for kind in self.kinds() {
            if is_result(&Vec::from_iter(kind.split('_'))) {
                results.push(self.file(&kind));
            }
        }
        results.sort();
        results
    }

    /// The results, and what wavetap has decoded from them.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let mut decoded = vec![self.decoded()];
        for kind in self.kinds() {
            if let [agent, "shader", "engine", _, last] = Vec::from_iter(kind.split('_'))[..]
                && let Some(dispatch) = last.strip_suffix(".att")
            {
                let name = format!("ui_output_agent_{agent}_dispatch_{dispatch}");
                // rocprofv3's viewer folders have no sidecar.
                if self.folder().join(&name).join(Sidecar::FILE_NAME).exists() {
                    decoded.push(self.folder().join(format!("stats_{name}.csv")));
                    decoded.push(self.folder().join(name));
                }
            }
        }
        decoded.retain(|path| path.exists());
        decoded.sort();
        decoded.dedup();
        [self.results(), decoded].concat()
    }

    /// What follows the prefix in the names in its folder.
    fn kinds(&self) -> Vec<String> {
        let start = format!("{}_", self.name());
        let Ok(entries) = std::fs::read_dir(self.folder()) else {
            return Vec::new();
        };
        let kind = |entry: std::fs::DirEntry| {
            Some(
                entry
                    .file_name()
                    .to_string_lossy()
                    .strip_prefix(&start)?
                    .to_owned(),
            )
        };
        entries.flatten().filter_map(kind).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_has_its_results_and_its_own_viewer_folders_and_nothing_of_a_longer_one() {
        let folder = tempfile::tempdir().unwrap();
        let ours = [
            "out_7_shader_engine_0_3.att",
            "out_7_shader_engine_0_4.att",
            "stats_ui_output_agent_7_dispatch_3.csv",
            "ui_output_agent_7_dispatch_3/wavetap.json",
        ];
        let others = [
            "out_notes.txt",
            "out_4_7_shader_engine_0_3.att",
            "ui_output_agent_7_dispatch_4/code.json",
        ];
        for name in ours.iter().chain(&others) {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        let expected = ours.map(|name| folder.path().join(name.trim_end_matches("/wavetap.json")));
        assert_eq!(Prefix(folder.path().join("out")).files(), expected);
    }
}
