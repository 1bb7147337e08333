//! Counts the samples of one file by kernel and instruction.

use super::counts::Counts;
use super::names::{DispatchNames, kernel_name};
use crate::capture::CodeFile;
use crate::decode::{Code, Options};
use crate::report::identity::{KernelKey, RowKey, fingerprint};
use crate::report::model::Shape;
use crate::report::{AnalysisWarning, Selection};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use wavetap_capture::pc_samples::{PcSample, SampleFile, SampleLegend, SampledUnit};
use wavetap_capture::run::{Run, RunProcess};
use wavetap_capture::source::SourcePlaces;
use wavetap_core::Gfx;
use wavetap_core::sampling::Method;
use wavetap_core::sqtt::Pc;
use wavetap_host::Families;
use wavetap_host::agent::Agent;
use wavetap_host::diagnostic::Warning;
use wavetap_host::input::InputError;

/// A file of samples, with its surroundings.
pub(super) struct SampleSource<'a> {
    file: SampleFile,
    /// Its process. A viewer folder has none.
    pub(super) process: Option<&'a RunProcess>,
    code: &'a [Arc<CodeFile>],
    /// The target of its machine's GPUs, if they have only one.
    gfx: Option<Gfx>,
    source_places: SourcePlaces,
}

fn common_target(gpus: &[Agent]) -> Option<Gfx> {
    let first = gpus.first()?.gfx;
    gpus.iter().all(|gpu| gpu.gfx == first).then_some(first)
}

impl<'a> SampleSource<'a> {
    pub(super) fn all_of(run: &'a Run, options: &Options, selection: &Selection) -> Vec<Self> {
        let mappings = options.source_paths();
        let mut sources = Vec::new();
        let is_wanted = |process: &&RunProcess| selection.wants_rank(process.rank);
        for process in run.processes.iter().filter(is_wanted) {
            for pass in &process.passes {
                sources.extend(pass.sample_files().into_iter().map(|file| Self {
                    process: Some(process),
                    code: pass.sampled_code(),
                    gfx: common_target(process.gpus()),
                    source_places: SourcePlaces::of_samples(&pass.prefix, file.path(), mappings),
                    file,
                }));
            }
        }
        // A viewer folder only sums up the samples that the other files have.
        if sources.is_empty() && selection.wants_rank(None) {
            for folder in &run.viewer_folders {
                sources.extend(folder.sample_file().map(|file| Self {
                    file,
                    process: None,
                    code: &[],
                    gfx: common_target(&folder.gpus),
                    source_places: SourcePlaces::of_viewer_folder(folder, mappings),
                }));
            }
        }
        sources
    }
}

/// The identity of a kernel's entry in the report.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ProfileKey {
    pub(super) kernel: KernelKey,
    pub(super) method: Method,
}

impl ProfileKey {
    pub(super) fn row(&self) -> RowKey {
        RowKey {
            kernel: self.kernel.clone(),
            is_disturbed: false,
        }
    }
}

/// The identity of an instruction within a kernel. Ids of code objects differ between ranks and GPUs, so it has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SiteKey {
    /// The fingerprint of its code object, if that is at hand.
    pub(super) code: Option<Arc<str>>,
    pub(super) address: Option<u64>,
    /// Its text and source line, if the file of samples has them.
    pub(super) text: Option<Arc<str>>,
    pub(super) source: Option<Arc<str>>,
}

/// The samples at one instruction.
#[derive(Clone, Debug, Default)]
pub(super) struct SiteTally {
    /// The id that its code object had where it was first seen.
    pub(super) code_object: Option<u64>,
    pub(super) code: Option<Code>,
    pub(super) counts: Counts,
}

/// The samples of one kernel by one method.
#[derive(Default)]
pub(super) struct Profile {
    pub(super) total: Counts,
    pub(super) sites: BTreeMap<SiteKey, SiteTally>,
    /// Whether `sites` has the instructions without samples too.
    pub(super) is_whole_listing: bool,
    /// The samples of each compute unit of each process.
    pub(super) units: Vec<u64>,
    pub(super) gfx: Option<Gfx>,
    pub(super) interval: Option<u64>,
    pub(super) source_places: SourcePlaces,
}

impl Profile {
    fn add(&mut self, key: SiteKey, site: SiteTally) {
        self.total.merge(&site.counts);
        match self.sites.get_mut(&key) {
            Some(known) => known.counts.merge(&site.counts),
            None => drop(self.sites.insert(key, site)),
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (key, site) in other.sites {
            self.add(key, site);
        }
        self.is_whole_listing &= other.is_whole_listing;
        self.units.extend(other.units);
        self.interval = self.interval.filter(|_| self.interval == other.interval);
    }
}

/// The result of reading one file.
pub(super) struct FileTally {
    pub(super) profiles: Vec<(ProfileKey, Profile)>,
    pub(super) unselected_kernels: BTreeSet<String>,
    pub(super) legend: SampleLegend,
}

/// The code objects of one process, each opened when a sample first falls in it.
pub(super) struct CodeFinder<'a> {
    files: &'a [Arc<CodeFile>],
    families: &'a Families,
    /// By index among the files, the code and its fingerprint.
    opened: HashMap<usize, Option<(Code, Arc<str>)>>,
}

impl<'a> CodeFinder<'a> {
    pub(super) fn new(files: &'a [Arc<CodeFile>], families: &'a Families) -> Self {
        Self {
            files,
            families,
            opened: HashMap::new(),
        }
    }

    /// The code that holds `at`. A file without an id in its name serves if it has the kernel `name` there.
    pub(super) fn find(
        &mut self,
        at: Pc,
        name: Option<&str>,
        gfx: Option<Gfx>,
    ) -> Option<(Code, Arc<str>)> {
        let holds = |file: &Arc<CodeFile>| {
            let function = || file.object().ok()?.function_at(at.address);
            match file.id {
                Some(id) => id == at.code_object && function().is_some(),
                None => function().is_some_and(|it| Some(&*kernel_name(&it.name)) == name),
            }
        };
        let index = self.files.iter().position(holds)?;
        let open = || {
            let file = &self.files[index];
            let object = file.object().ok()?;
            let stated = object.target_name().and_then(|name| name.parse().ok());
            let gfx = file.gfx.or(stated).or(gfx)?;
            let code = Code {
                id: at.code_object,
                object: object.clone(),
                gfx,
                family: self.families.get(gfx).ok()?.clone(),
                file: file.clone(),
            };
            Some((code, fingerprint(object.bytes())))
        };
        self.opened.entry(index).or_insert_with(open).clone()
    }
}

/// All that decides where a sample is counted, in the file's own numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    kernel: Option<u32>,
    method: Method,
    pc: Option<Pc>,
    listed: Option<u32>,
}

/// A [`Slot`], once its numbers have been looked up.
struct SlotTally {
    /// The index of its kernel among those of the file.
    profile: usize,
    key: SiteKey,
    site: SiteTally,
}

struct Counter<'a> {
    source: &'a SampleSource<'a>,
    names: &'a DispatchNames<'a>,
    code: CodeFinder<'a>,
    profiles: BTreeMap<ProfileKey, usize>,
    slots: HashMap<Slot, usize>,
    tallies: Vec<SlotTally>,
    units: HashMap<(usize, SampledUnit), u64>,
    /// The code objects in which samples have neither text nor code.
    missing_code: BTreeSet<u64>,
}

impl Counter<'_> {
    fn add(&mut self, slot: Slot, sample: &PcSample, legend: &SampleLegend) {
        let index = match self.slots.get(&slot) {
            Some(index) => *index,
            None => {
                let tally = self.look_up(slot, legend);
                self.tallies.push(tally);
                self.slots.insert(slot, self.tallies.len() - 1);
                self.tallies.len() - 1
            }
        };
        let tally = &mut self.tallies[index];
        tally.site.counts.add(sample);
        if let Some(unit) = sample.unit {
            *self.units.entry((tally.profile, unit)).or_default() += sample.count;
        }
    }

    fn look_up(&mut self, slot: Slot, legend: &SampleLegend) -> SlotTally {
        let dispatched = slot.kernel.map(|index| self.names.kernel(index).clone());
        let listed_name = slot.pc.and_then(|at| {
            let mut earlier = legend.kernels.range(Pc::new(at.code_object, 0)..=at);
            earlier.next_back().map(|(_, symbol)| kernel_name(symbol))
        });
        let name = dispatched.as_ref().and_then(|kernel| kernel.name.clone());
        let name = name.or(listed_name);
        let gfx = legend.gfx.or(self.source.gfx);
        let found = slot
            .pc
            .and_then(|at| self.code.find(at, name.as_deref(), gfx));
        let (code, code_fingerprint) = found.unzip();
        let function = code
            .as_ref()
            .zip(slot.pc)
            .and_then(|(code, at)| Some(kernel_name(&code.object.function_at(at.address)?.name)));
        let kernel = dispatched.unwrap_or_else(|| KernelKey {
            name: function.or(name),
            shape: Shape::default(),
        });

        let listed = slot
            .listed
            .map(|index| &legend.instructions[index as usize]);
        if let (Some(at), None, None) = (slot.pc, &code, listed) {
            self.missing_code.insert(at.code_object);
        }
        let listed = listed.filter(|it| !it.text.is_empty());
        let key = ProfileKey {
            kernel,
            method: slot.method,
        };
        let next_profile = self.profiles.len();
        SlotTally {
            profile: *self.profiles.entry(key).or_insert(next_profile),
            key: SiteKey {
                code: code_fingerprint,
                address: slot.pc.map(|at| at.address),
                text: listed.map(|listed| listed.text.clone()),
                source: listed.and_then(|listed| listed.source.clone()),
            },
            site: SiteTally {
                code_object: slot.pc.map(|at| at.code_object),
                code,
                counts: Counts::default(),
            },
        }
    }

    fn finish(self, mut legend: SampleLegend, selection: &Selection) -> FileTally {
        let empty = |_| Profile {
            is_whole_listing: legend.is_whole_listing,
            gfx: legend.gfx.or(self.source.gfx),
            interval: legend.interval,
            source_places: self.source.source_places.clone(),
            ..Profile::default()
        };
        let mut profiles = Vec::from_iter((0..self.profiles.len()).map(empty));
        for tally in self.tallies {
            profiles[tally.profile].add(tally.key, tally.site);
        }
        for ((profile, _), count) in self.units {
            profiles[profile].units.push(count);
        }
        let path = self.source.file.path().display();
        for id in self.missing_code {
            let warning = Warning::from(AnalysisWarning::SampledCodeMissing(id));
            legend.warnings.push(warning.about(&path));
        }
        let mut tally = FileTally {
            profiles: Vec::new(),
            unselected_kernels: BTreeSet::new(),
            legend,
        };
        for (key, index) in self.profiles {
            let profile = std::mem::take(&mut profiles[index]);
            let name = key.kernel.name.as_deref();
            if !selection.wants_kernel(name) {
                tally.unselected_kernels.extend(name.map(str::to_owned));
            } else if profile.total.count > 0 {
                tally.profiles.push((key, profile));
            }
        }
        tally
    }
}

/// Reads the selected samples of `source`.
pub(super) fn read(
    source: &SampleSource<'_>,
    names: &DispatchNames<'_>,
    families: &Families,
    selection: &Selection,
) -> Result<FileTally, InputError> {
    let dispatches = source.process.and_then(|process| names.of(process));
    let mut counter = Counter {
        source,
        names,
        code: CodeFinder::new(source.code, families),
        profiles: BTreeMap::new(),
        slots: HashMap::new(),
        tallies: Vec::new(),
        units: HashMap::new(),
        missing_code: BTreeSet::new(),
    };
    let legend = source.file.read(families, &mut |sample, legend| {
        if selection.wants_number(sample.dispatch_id) {
            let slot = Slot {
                kernel: dispatches.and_then(|dispatches| dispatches.kernel_of(sample)),
                method: sample.method,
                pc: sample.pc,
                listed: sample.listed,
            };
            counter.add(slot, sample, legend);
        }
    })?;
    Ok(counter.finish(legend, selection))
}
