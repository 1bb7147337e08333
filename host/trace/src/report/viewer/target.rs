//! Which GPU a viewer folder is from. rocprofv3 gives only the generation, and matrix units differ within one.

use super::listing::Listing;
use crate::capture::ViewerFolder;
use crate::report::traces::only_target;
use wavetap_core::Gfx;
use wavetap_host::Families;

/// The target that the folder's own description names, or else the only one of its generation that was there.
pub(super) fn stated(folder: &ViewerFolder, generation: u8) -> Option<Gfx> {
    if let Ok(Some(sidecar)) = &folder.sidecar
        && let Some(Ok(gfx)) = sidecar.gpu.as_deref().map(str::parse::<Gfx>)
        && gfx.major == generation
    {
        return Some(gfx);
    }
    only_target(&folder.gpus, generation)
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
