//! The occupancy limits and sample kernels of MI300 and MI350.

use wavetap_core::Gfx;
use wavetap_core::isa::{KernelTables, OccupancyLimits, SampleKernels};
use wavetap_gfx9::isa::{MI200_KERNELS, MI200_LIMITS};

/// The LDS is LLVM's `FeatureAddressableLocalMemorySize163840`.
const MI350: OccupancyLimits = OccupancyLimits {
    lds_bytes: 160 << 10,
    lds_granule: 1280,
    ..MI200_LIMITS
};

impl KernelTables for crate::Mi300 {
    fn occupancy_limits(&self, gfx: Gfx) -> Option<OccupancyLimits> {
        super::instruction_set(gfx).map(|_| if gfx.minor == 5 { MI350 } else { MI200_LIMITS })
    }

    fn sample_kernels(&self, gfx: Gfx) -> Option<SampleKernels> {
        super::instruction_set(gfx).map(|_| MI200_KERNELS)
    }
}
