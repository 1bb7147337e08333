//! The GPU families at hand.

use crate::diagnostic::Diagnostic;
use crate::plugin::{self, PluginError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wavetap_core::catalogue::Product;
use wavetap_core::chip::Chip;
use wavetap_core::isa::Instruction;
use wavetap_core::peaks::{Observed, Peaks};
use wavetap_core::sampling::Sampling;
use wavetap_core::{Family, Gfx};

/// The variable that lists folders of plugins.
const PLUGIN_PATH: &str = "WAVETAP_PLUGIN_PATH";

/// The project's families by generation, so that an error can name one that this build lacks.
const DIRECTORY: &[(&str, &[(u8, u8)])] = &[
    ("gfx9", &[(9, 0)]),
    ("mi300", &[(9, 4), (9, 5)]),
    ("gfx11", &[(10, 3), (11, 0), (11, 5)]),
    ("gfx12", &[(12, 0)]),
    ("mi400", &[(12, 5)]),
];

/// The GPU families that a program can use. Earlier ones take precedence. Cloning is cheap. The default has none.
#[derive(Clone, Default)]
pub struct Families {
    all: Vec<Arc<dyn Family>>,
    plugins: Vec<PathBuf>,
}

/// A family's rules for the disassembly of one generation.
#[derive(Clone)]
pub struct ListingReader {
    family: Arc<dyn Family>,
    gfx: Gfx,
}

impl ListingReader {
    /// The instruction of `size` bytes that `text` stands for, as [`Instruction::from_text`] reads it.
    pub fn read(&self, text: &str, size: u32) -> Option<Instruction> {
        self.family.classify_text(self.gfx, text, size)
    }
}

/// No family at hand serves a GPU.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{gfx} {}", self.remedy())]
pub struct MissingFamily {
    /// The GPU that was asked for.
    pub gfx: Gfx,
    /// The cargo feature and plugin that would serve it, if the project has one.
    pub family: Option<&'static str>,
}

impl Diagnostic for MissingFamily {
    fn code(&self) -> &'static str {
        "missing_family"
    }
}

impl MissingFamily {
    fn remedy(&self) -> String {
        match self.family {
            Some(name) => format!(
                "needs the {name} family, which this build lacks; build with the cargo feature `{name}`, or load \
                 the plugin libwavetap_{name}.so, as from a folder in {PLUGIN_PATH}"
            ),
            None => "is not supported: no family, linked or loaded, serves it".to_owned(),
        }
    }
}

impl Families {
    /// The families that cargo features linked into this program.
    pub fn linked() -> Self {
        Self {
            all: vec![
                #[cfg(feature = "gfx9")]
                Arc::new(wavetap_gfx9::Gfx9),
                #[cfg(feature = "mi300")]
                Arc::new(wavetap_mi300::Mi300),
                #[cfg(feature = "gfx11")]
                Arc::new(wavetap_gfx11::Gfx11),
                #[cfg(feature = "gfx12")]
                Arc::new(wavetap_gfx12::Gfx12),
                #[cfg(feature = "mi400")]
                Arc::new(wavetap_mi400::Mi400),
            ],
            plugins: Vec::new(),
        }
    }

    /// The families of a program that takes plugins, in order of precedence: the plugins in `files`, those in the
    /// folders of `WAVETAP_PLUGIN_PATH`, the linked ones, and those in `../lib/wavetap` from the program's folder.
    ///
    /// A file that cannot be loaded is an error. What is wrong within a folder goes to `warn`, and the rest is loaded.
    pub fn with_plugins(
        files: &[PathBuf],
        mut warn: impl FnMut(PluginError),
    ) -> Result<Self, PluginError> {
        let mut families = Self::default();
        for file in files {
            families.load(file)?;
        }
        // To a shell an empty entry means the working directory, which nobody asked for.
        let listed = std::env::var_os(PLUGIN_PATH).unwrap_or_default();
        for folder in std::env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty())
        {
            families.load_folder(&folder, &mut warn);
        }
        families.all.extend(Self::linked().all);
        let program = std::env::current_exe().ok();
        let installed =
            program.and_then(|program| Some(program.parent()?.parent()?.join("lib/wavetap")));
        if let Some(folder) = installed.filter(|folder| folder.is_dir()) {
            families.load_folder(&folder, &mut warn);
        }
        Ok(families)
    }

    /// Adds a family, after those that are there.
    pub fn add(&mut self, family: Arc<dyn Family>) {
        self.all.push(family);
    }

    /// Adds the family of the plugin at `path`, after those that are there. The library stays loaded for good.
    pub fn load(&mut self, path: &Path) -> Result<(), PluginError> {
        let (family, full_path) = plugin::open(path)?;
        self.add(Arc::new(family));
        self.plugins.push(full_path);
        Ok(())
    }

    /// The full paths of the plugins that were loaded, for another process to load the same.
    pub fn plugins(&self) -> &[PathBuf] {
        &self.plugins
    }

    fn load_folder(&mut self, folder: &Path, warn: &mut impl FnMut(PluginError)) {
        let entries = match std::fs::read_dir(folder) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()),
            Err(cause) => {
                return warn(PluginError::new(
                    folder,
                    format!("{cause}; {PLUGIN_PATH} lists folders"),
                ));
            }
        };
        for path in std::collections::BTreeSet::from_iter(entries) {
            let name = path.file_name().and_then(|name| {
                name.to_str()?
                    .strip_prefix("libwavetap_")?
                    .strip_suffix(".so")
            });
            let Some(name) = name else { continue };
            // The project's other libraries are named alike, and a build leaves them in the same folder.
            let is_a_family = DIRECTORY.iter().any(|&(family, _)| family == name);
            if !is_a_family && plugin::exports_table(&path) == Ok(false) {
                continue;
            }
            if let Err(error) = self.load(&path) {
                warn(error);
            }
        }
    }

    /// Every family, in order of precedence.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Family>> {
        self.all.iter()
    }

    /// The family that serves `gfx`.
    pub fn get(&self, gfx: Gfx) -> Result<&Arc<dyn Family>, MissingFamily> {
        self.iter()
            .find(|family| family.targets().iter().any(|target| target.gfx == gfx))
            .ok_or_else(|| self.missing(gfx))
    }

    /// The reader of disassembly for a generation, whose major number is all that a listing comes with.
    pub fn listing_reader(&self, generation: u8) -> Option<ListingReader> {
        self.iter().find_map(|family| {
            let target = family
                .targets()
                .iter()
                .find(|target| target.gfx.major == generation)?;
            Some(ListingReader {
                family: family.clone(),
                gfx: target.gfx,
            })
        })
    }

    /// The register tables that serve `gfx`.
    pub fn chip(&self, gfx: Gfx) -> Result<&'static Chip, MissingFamily> {
        self.get(gfx)?.chip(gfx).ok_or_else(|| self.missing(gfx))
    }

    /// A usual product of the target `gfx`.
    pub fn product(&self, gfx: Gfx) -> Result<&Product, MissingFamily> {
        self.get(gfx)?
            .products()
            .iter()
            .find(|product| product.gfx == gfx)
            .ok_or_else(|| self.missing(gfx))
    }

    /// The peak rates of a GPU with the target `gfx`, if its family has any.
    pub fn peaks(&self, gfx: Gfx, observed: Observed) -> Option<Peaks> {
        Peaks::find(self.get(gfx).ok()?.peaks(), gfx, observed)
    }

    /// The PC sampling of the target `gfx`, if it has any.
    pub fn sampling(&self, gfx: Gfx) -> Option<Sampling> {
        let mut targets = self.get(gfx).ok()?.sampling().iter();
        targets.find(|target| target.gfx == gfx).copied()
    }

    fn missing(&self, gfx: Gfx) -> MissingFamily {
        let listed = DIRECTORY
            .iter()
            .find(|(_, generations)| generations.contains(&(gfx.major, gfx.minor)));
        let family = listed
            .map(|&(name, _)| name)
            .filter(|&name| self.iter().all(|family| family.name() != name));
        MissingFamily { gfx, family }
    }
}

impl std::fmt::Debug for Families {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list()
            .entries(self.iter().map(|family| family.name()))
            .finish()
    }
}
