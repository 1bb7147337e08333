//! The shape of a launch: all but its name that tells one kernel from another.

use crate::launch::Launch;
use crate::rocprof_csv::Dispatch;
use serde::Serialize;
use std::fmt;
use std::sync::Arc;

/// A kernel's GPU, sizes, resources and code. A field is `None` where the capture does not say.
///
/// It prints as a list of what is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Shape {
    /// The GPU's target.
    pub gpu: Option<Arc<str>>,
    /// The grid in work-items. rocprofv3's counter files have only the product.
    pub grid: Option<[u64; 3]>,
    /// The work-items of the whole grid.
    pub grid_size: Option<u64>,
    /// The workgroup in work-items. rocprofv3's counter files have only the product.
    pub workgroup: Option<[u32; 3]>,
    /// The work-items of a workgroup.
    pub workgroup_size: Option<u64>,
    /// Vector registers a lane. Where `agprs` is `None`, they include the accumulation registers.
    pub vgprs: Option<u64>,
    /// Accumulation registers a lane.
    pub agprs: Option<u64>,
    /// Scalar registers a wave.
    pub sgprs: Option<u64>,
    /// Bytes of LDS a workgroup. rocprofv3's CSV files leave out the dynamic part.
    pub lds_bytes: Option<u64>,
    /// Bytes of scratch memory a lane.
    pub scratch_bytes: Option<u64>,
    /// A word that is the same for the same code within a report.
    pub code: Option<Arc<str>>,
}

/// The product of three sizes, which a damaged file can make overflow.
pub fn volume<T: Into<u64>>(sizes: [T; 3]) -> u64 {
    sizes.into_iter().map(T::into).fold(1, u64::saturating_mul)
}

/// Sizes as `256×2`, without the trailing ones; or else their product.
fn extent(sizes: Option<[u64; 3]>, product: Option<u64>) -> Option<String> {
    Some(match sizes {
        Some([x, 1, 1]) => x.to_string(),
        Some([x, y, 1]) => format!("{x}×{y}"),
        Some([x, y, z]) => format!("{x}×{y}×{z}"),
        None => product?.to_string(),
    })
}

fn agree<T: PartialEq>(ours: &Option<T>, theirs: &Option<T>) -> bool {
    ours.is_none() || theirs.is_none() || ours == theirs
}

impl Shape {
    /// The start of a [`code`](Self::code) that only counts a kernel's loads, and so means nothing in another run.
    pub const LOAD: &str = "load ";

    /// Whether the two agree in the GPU and the sizes, as far as both know them.
    pub fn has_sizes_of(&self, other: &Self) -> bool {
        agree(&self.gpu, &other.gpu)
            && agree(&self.grid, &other.grid)
            && agree(&self.grid_size, &other.grid_size)
            && agree(&self.workgroup, &other.workgroup)
            && agree(&self.workgroup_size, &other.workgroup_size)
    }

    /// Whether the two can be of one kernel: they agree in all that both know.
    pub fn matches(&self, other: &Self) -> bool {
        let sizes_agree = self.has_sizes_of(other);
        // A launch, a table of times and a counter file each state LDS and code in their own way.
        let origin = |shape: &Self| {
            let is_from_columns = shape
                .code
                .as_ref()
                .is_some_and(|code| code.starts_with(Self::LOAD));
            shape.grid.map(|_| is_from_columns)
        };
        if origin(self) != origin(other) {
            return sizes_agree;
        }
        sizes_agree
            && agree(&self.vgprs, &other.vgprs)
            && agree(&self.agprs, &other.agprs)
            && agree(&self.sgprs, &other.sgprs)
            && agree(&self.lds_bytes, &other.lds_bytes)
            && agree(&self.scratch_bytes, &other.scratch_bytes)
            && agree(&self.code, &other.code)
    }

    /// The shape of a launch that `record` saw.
    pub fn of_launch(launch: &Launch) -> Self {
        let by_id = || Some(format!("object {}", launch.code_object_id?).into());
        Self {
            gpu: Some(launch.gfx.clone()),
            grid: Some(launch.grid),
            grid_size: Some(volume(launch.grid)),
            workgroup: Some(launch.workgroup),
            workgroup_size: Some(volume(launch.workgroup)),
            vgprs: Some(launch.vgprs.into()),
            agprs: Some(launch.agprs.into()),
            sgprs: Some(launch.sgprs.into()),
            lds_bytes: Some(launch.lds_bytes.into()),
            scratch_bytes: Some(launch.scratch_bytes.into()),
            code: launch.code_hash.clone().or_else(by_id),
        }
    }

    /// The shape in a counter file's row. A missing column reads as 0, and no real kernel has 0 scalar registers.
    pub fn of_row(row: &Dispatch, gpu: Option<Arc<str>>) -> Self {
        let has_resources = row.vgprs > 0 || row.sgprs > 0;
        let resource = |amount| (has_resources || amount > 0).then_some(amount);
        Self {
            gpu,
            grid_size: (row.grid_size > 0).then_some(row.grid_size),
            workgroup_size: (row.workgroup_size > 0).then_some(row.workgroup_size),
            vgprs: resource(row.vgprs),
            agprs: resource(row.accum_vgprs),
            sgprs: resource(row.sgprs),
            lds_bytes: resource(row.lds_bytes),
            scratch_bytes: resource(row.scratch_bytes),
            ..Self::default()
        }
    }

    /// A phrase for each thing that is known, but for the code.
    pub fn phrases(&self) -> [Option<String>; 8] {
        let workgroup = self.workgroup.map(|sizes| sizes.map(u64::from));
        [
            self.gpu.as_deref().map(str::to_owned),
            extent(self.grid, self.grid_size).map(|grid| format!("grid {grid}")),
            extent(workgroup, self.workgroup_size).map(|group| format!("workgroup {group}")),
            self.vgprs.map(|count| format!("{count} VGPRs")),
            self.agprs.map(|count| format!("{count} AGPRs")),
            self.sgprs.map(|count| format!("{count} SGPRs")),
            self.lds_bytes.map(|bytes| format!("LDS {bytes} B")),
            self.scratch_bytes.map(|bytes| format!("scratch {bytes} B")),
        ]
    }
}

impl fmt::Display for Shape {
    /// Most kernels have no accumulation registers and no scratch memory, so a 0 of those is left out.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = Self {
            agprs: self.agprs.filter(|count| *count > 0),
            scratch_bytes: self.scratch_bytes.filter(|bytes| *bytes > 0),
            ..self.clone()
        };
        let phrases: Vec<_> = shown.phrases().into_iter().flatten().collect();
        f.write_str(&phrases.join(", "))
    }
}
