//! The start of the names of one process's files, and the files that are there under it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use wavetap_capture::names::{DecodedName, FileKind, FileName};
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

    pub(crate) fn path(&self, kind: FileKind) -> PathBuf {
        kind.path(&self.0)
    }

    pub(crate) fn counters(&self) -> PathBuf {
        FileKind::Counters.path(&self.0)
    }

    pub(crate) fn agents(&self) -> PathBuf {
        FileKind::Agents.path(&self.0)
    }

    /// The folder for decoded traces, where several processes share a directory.
    pub(crate) fn decoded(&self) -> PathBuf {
        self.file("decoded")
    }

    /// The results that are there under this prefix, and under no longer one, whichever profiler wrote them.
    pub(crate) fn results(&self) -> Vec<PathBuf> {
        let mut kinds = self.kinds();
        kinds.retain(|kind| !matches!(kind, FileKind::Process | FileKind::Source));
        let mut results: Vec<_> = kinds.iter().map(|kind| kind.path(&self.0)).collect();
        results.sort();
        results
    }

    /// The results, their source, and what wavetap has decoded from them.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let mut decoded = vec![self.decoded(), FileKind::Source.path(&self.0)];
        for kind in self.kinds() {
            if let FileKind::Trace {
                agent: Some(agent),
                dispatch,
                ..
            } = kind
            {
                let name = DecodedName { agent, dispatch };
                let viewer_folder = self.folder().join(name.viewer_folder());
                // rocprofv3's viewer folders have no sidecar.
                if viewer_folder.join(Sidecar::FILE_NAME).exists() {
                    decoded.push(self.folder().join(name.statistics()));
                    decoded.push(viewer_folder);
                }
            }
        }
        decoded.retain(|path| path.exists());
        decoded.sort();
        decoded.dedup();
        [self.results(), decoded].concat()
    }

    /// The kinds of the files that a profiler wrote under this prefix.
    fn kinds(&self) -> Vec<FileKind> {
        let mut kinds = Vec::new();
        for entry in std::fs::read_dir(self.folder())
            .into_iter()
            .flatten()
            .flatten()
        {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if let Some(FileName { kind, .. }) = FileName::parse(&name)
                && kind.name(&self.name()) == name
            {
                kinds.push(kind);
            }
        }
        kinds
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
            "out_source.json",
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
