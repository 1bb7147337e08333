//! Which GPU a viewer folder is from. rocprofv3 gives only the generation, and matrix units differ within one.

use super::listing::Listing;
use crate::capture::{Capture, ViewerFolder};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use wavetap_capture::rocprof_csv::{AGENTS_SUFFIX, AgentTable};
use wavetap_capture::sidecar::Sidecar;
use wavetap_core::Gfx;
use wavetap_host::Families;

/// For each folder that holds viewer folders, the targets in the agent tables in and below it.
pub(in crate::report) struct Targets(HashMap<PathBuf, BTreeSet<Gfx>>);

fn around(folder: &ViewerFolder) -> PathBuf {
    folder
        .path
        .parent()
        .filter(|_| folder.path.file_name().is_some())
        .map_or_else(|| folder.path.join(".."), Path::to_owned)
}

impl Targets {
    pub(in crate::report) fn of(capture: &Capture) -> Self {
        let is_table =
            |path: &PathBuf| path.to_string_lossy().ends_with(AGENTS_SUFFIX) && path.is_file();
        let found: Vec<_> = capture
            .other_files()
            .iter()
            .filter(|path| is_table(path))
            .collect();
        let mut by_folder = HashMap::new();
        for folder in capture.viewer_folders() {
            by_folder
                .entry(around(folder))
                .or_insert_with_key(|around| {
                    let beside = around
                        .join(".")
                        .read_dir()
                        .into_iter()
                        .flatten()
                        .flatten()
                        .map(|entry| entry.path());
                    let below = found
                        .iter()
                        .filter(|path| path.starts_with(around))
                        .map(|path| path.to_path_buf());
                    let tables = beside
                        .filter(is_table)
                        .chain(below)
                        .filter_map(|path| AgentTable::read(&path).ok());
                    tables
                        .flat_map(|table| table.agents)
                        .map(|agent| agent.gfx)
                        .collect()
                });
        }
        Self(by_folder)
    }

    /// The target that the folder's own description names, or else the only one of its generation that was there.
    pub(super) fn stated(&self, folder: &ViewerFolder, generation: u8) -> Option<Gfx> {
        let own = || Sidecar::read(&folder.path).ok()??.gpu?.parse().ok();
        let mut listed = self
            .0
            .get(&around(folder))
            .into_iter()
            .flatten()
            .filter(|gfx| gfx.major == generation);
        own()
            .filter(|gfx: &Gfx| gfx.major == generation)
            .or(listed.next().copied().filter(|_| listed.next().is_none()))
    }
}

/// If the program has matrix instructions, the newest target of its generation that has a figure for each.
pub(super) fn assumed(listing: &Listing, generation: u8, families: &Families) -> Option<Gfx> {
    let matrix: Vec<_> = listing
        .instructions()
        .filter(|instruction| instruction.is_matrix())
        .collect();
    let targets = families.iter().flat_map(|family| {
        family
            .targets()
            .iter()
            .map(move |target| (family, target.gfx))
    });
    let fitting = targets.filter(|(family, gfx)| {
        gfx.major == generation
            && matrix
                .iter()
                .all(|instruction| family.matrix_cycles(*gfx, instruction).is_some())
    });
    fitting
        .map(|(_, gfx)| gfx)
        .max()
        .filter(|_| !matrix.is_empty())
}
