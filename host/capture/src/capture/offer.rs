//! Chooses the code objects of a process among all of a capture's.

use super::code_file::CodeFile;
use super::inventory::parent;
use super::walk::Found;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A code object that traces may have run.
pub(super) struct Offered {
    pub(super) file: Arc<CodeFile>,
    /// Whether the user named it.
    pub(super) named: bool,
    /// The folder of the replaced run that it belongs to.
    pub(super) archive: Option<PathBuf>,
}

/// A folder and a prefix, of which either can be left open.
type Place<'a> = (Option<&'a Path>, Option<&'a str>);

/// A capture's code objects, indexed so that a job of many ranks does not search all of them for each.
#[derive(Default)]
pub(super) struct Offer<'a> {
    /// Those that the user named.
    pub(super) named: Vec<&'a Offered>,
    /// Those with an id in their name, under each place that they are in.
    numbered: HashMap<Place<'a>, Vec<&'a Offered>>,
    /// The others, by folder.
    unnumbered: HashMap<&'a Path, Vec<&'a Offered>>,
}

impl<'a> Offer<'a> {
    pub(super) fn new(code: &'a [Offered]) -> Self {
        let mut offer = Self::default();
        for offered in code {
            let folder = parent(&offered.file.path);
            if offered.named {
                offer.named.push(offered);
            }
            let Some(prefix) = offered.file.prefix.as_deref() else {
                offer.unnumbered.entry(folder).or_default().push(offered);
                continue;
            };
            for folder in [Some(folder), None] {
                for prefix in [Some(prefix), None] {
                    offer
                        .numbered
                        .entry((folder, prefix))
                        .or_default()
                        .push(offered);
                }
            }
        }
        offer
    }

    /// The code objects that the waves of `trace` may have run. Those that the user named come first.
    ///
    /// Of the numbered ones they are the nearest: with its prefix and beside it, with its prefix, beside it, or any.
    pub(super) fn for_process(
        &self,
        trace: &Found,
        prefix: &str,
        agent: Option<u64>,
    ) -> Arc<[Arc<CodeFile>]> {
        // Where a name has no GPU, a number at the end of its prefix is mistaken for one.
        let longer_prefix = agent.map(|agent| format!("{prefix}_{agent}"));
        let own_prefixes = Vec::from_iter(
            [prefix]
                .into_iter()
                .chain(longer_prefix.as_deref())
                .map(Some),
        );
        let is_own = |file: &CodeFile| own_prefixes.contains(&file.prefix.as_deref());
        let folder = trace.folder();

        // Ids are counted per process, so another process's file would be the wrong code under the right id.
        let is_pid = |prefix: &str| prefix.parse::<u32>().is_ok();
        let archive = trace.archive();
        let is_possible = |offered: &&Offered| {
            let has_other_pid = !is_own(&offered.file)
                && is_pid(prefix)
                && offered.file.prefix.as_deref().is_some_and(is_pid);
            !has_other_pid && (offered.named || offered.archive == archive)
        };
        let mut found = Vec::new();
        for (prefixes, folder) in [
            (&own_prefixes[..], Some(folder)),
            (&own_prefixes[..], None),
            (&[None], Some(folder)),
            (&[None], None),
        ] {
            if found.is_empty() {
                let places = prefixes
                    .iter()
                    .filter_map(|prefix| self.numbered.get(&(folder, *prefix)));
                found.extend(places.flatten().copied().filter(is_possible));
            }
        }
        let beside = self.unnumbered.get(folder).into_iter().flatten();
        found.extend(beside.copied().filter(is_possible));
        found.retain(|offered| !offered.named);
        // A file without an id is numbered by its place here, so they keep the order of the capture's files.
        found.sort_by_key(|offered| std::ptr::from_ref(*offered));

        let mut named = self.named.clone();
        named.sort_by_key(|it| {
            std::cmp::Reverse((is_own(&it.file), parent(&it.file.path) == folder))
        });
        let all = named.into_iter().chain(found);
        all.map(|offered| offered.file.clone()).collect()
    }
}
