//! The GPU families at hand.

use std::sync::Arc;
use wavetap_core::catalogue::Product;
use wavetap_core::chip::Chip;
use wavetap_core::{Family, Gfx};

/// The project's families by generation, so that an error can name one that this build lacks.
const DIRECTORY: &[(&str, &[(u8, u8)])] = &[
    ("gfx9", &[(9, 0)]),
    ("mi300", &[(9, 4), (9, 5)]),
    ("gfx11", &[(10, 3), (11, 0), (11, 5)]),
    ("gfx12", &[(12, 0)]),
    ("mi400", &[(12, 5)]),
];

/// The GPU families that a program can use. Earlier ones take precedence. Cloning is cheap.
#[derive(Clone)]
pub struct Families {
    all: Vec<Arc<dyn Family>>,
}

/// No family at hand serves a GPU.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{gfx} {}", self.remedy())]
#[non_exhaustive]
pub struct MissingFamily {
    /// The GPU that was asked for.
    pub gfx: Gfx,
    /// The cargo feature and plugin that would serve it, if the project has one.
    pub family: Option<&'static str>,
}

impl MissingFamily {
    fn remedy(&self) -> String {
        match self.family {
            Some(name) => format!(
                "needs the {name} family, which this build lacks; build with the cargo feature `{name}`, or load \
                 libwavetap_{name}.so with --plugin or WAVETAP_PLUGIN_PATH"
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

    /// The register tables that serve `gfx`.
    pub fn chip(&self, gfx: Gfx) -> Result<&'static Chip, MissingFamily> {
        self.get(gfx)?.chip(gfx).ok_or_else(|| self.missing(gfx))
    }

    /// A usual product of the target `gfx`.
    pub fn product(&self, gfx: Gfx) -> Result<&Product, MissingFamily> {
        self.get(gfx)?.products().iter().find(|product| product.gfx == gfx).ok_or_else(|| self.missing(gfx))
    }

    fn missing(&self, gfx: Gfx) -> MissingFamily {
        let listed = DIRECTORY.iter().find(|(_, generations)| generations.contains(&(gfx.major, gfx.minor)));
        let family = listed.map(|&(name, _)| name).filter(|&name| self.iter().all(|family| family.name() != name));
        MissingFamily { gfx, family }
    }
}

impl std::fmt::Debug for Families {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter().map(|family| family.name())).finish()
    }
}
