//! The GPU families at hand.

use std::sync::Arc;
use wavetap_core::{Family, Gfx};

/// The GPU families that a program can use. Earlier ones take precedence. Cloning is cheap.
#[derive(Clone)]
pub struct Families {
    all: Vec<Arc<dyn Family>>,
}

/// No family at hand serves a GPU.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{gfx} is not supported by this build")]
#[non_exhaustive]
pub struct MissingFamily {
    /// The GPU that was asked for.
    pub gfx: Gfx,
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
        self.iter().find(|family| family.targets().iter().any(|target| target.gfx == gfx)).ok_or(MissingFamily { gfx })
    }
}

impl std::fmt::Debug for Families {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter().map(|family| family.name())).finish()
    }
}
