//! The vendor packet that launches a kernel in clusters, and what it has in common with the standard one.

use super::{Header, KernelDispatch, PacketType, Signal};
use crate::GpuAddress;
use bytemuck::{Pod, Zeroable};

/// AMD's vendor packet of format 3, which runs a kernel whose workgroups are grouped into clusters.
///
/// HIP launches every kernel this way on gfx1250.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct ClusterDispatch {
    /// The barrier bit and the fences.
    pub header: Header,
    format: u8,
    /// The number of dimensions, in the low two bits.
    pub setup: u8,
    /// Work-items in a workgroup.
    pub workgroup: [u16; 3],
    reserved: u16,
    /// Clusters in the grid, along x.
    pub clusters_x: u32,
    /// Clusters in the grid, along y and z.
    pub clusters_yz: [u16; 2],
    /// Workgroups in a cluster.
    pub cluster: [u8; 3],
    hints: u8,
    /// Scratch bytes for each work-item.
    pub private_segment_bytes: u32,
    /// LDS bytes for each workgroup.
    pub group_segment_bytes: u32,
    /// The kernel's descriptor.
    pub kernel_object: GpuAddress,
    /// The kernel's arguments.
    pub arguments: GpuAddress,
    /// A signal that must reach zero before the kernel starts.
    pub dependency: Signal,
    /// Decremented when the kernel has run.
    pub completion_signal: Signal,
}

/// What a packet of either kind says about the kernel that it launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelLaunch {
    /// The kernel's descriptor.
    pub kernel_object: GpuAddress,
    /// Work-items in the grid.
    pub grid: [u64; 3],
    /// Work-items in a workgroup.
    pub workgroup: [u16; 3],
    /// Scratch bytes for each work-item.
    pub private_segment_bytes: u32,
    /// LDS bytes for each workgroup, static and dynamic.
    pub group_segment_bytes: u32,
    /// A signal that must reach zero before the kernel starts, or none.
    pub dependency: Signal,
}

impl ClusterDispatch {
    pub(super) const FORMAT: u8 = 3;

    /// A dispatch of one cluster in three dimensions, with no scratch, LDS, barrier, fences or signals.
    pub fn new(
        kernel_object: GpuAddress,
        arguments: GpuAddress,
        cluster: [u8; 3],
        workgroup: [u16; 3],
    ) -> Self {
        Self {
            header: Header::new(PacketType::VENDOR),
            format: Self::FORMAT,
            setup: 3,
            workgroup,
            clusters_x: 1,
            clusters_yz: [1; 2],
            cluster,
            kernel_object,
            arguments,
            ..Self::zeroed()
        }
    }

    /// Work-items in the grid.
    pub fn grid(&self) -> [u64; 3] {
        let [y, z] = self.clusters_yz;
        let clusters = [self.clusters_x, y.into(), z.into()];
        core::array::from_fn(|axis| {
            let workgroups = u64::from(clusters[axis]) * u64::from(self.cluster[axis]);
            workgroups * u64::from(self.workgroup[axis])
        })
    }
}

impl From<&ClusterDispatch> for KernelLaunch {
    fn from(packet: &ClusterDispatch) -> Self {
        Self {
            kernel_object: packet.kernel_object,
            grid: packet.grid(),
            workgroup: packet.workgroup,
            private_segment_bytes: packet.private_segment_bytes,
            group_segment_bytes: packet.group_segment_bytes,
            dependency: packet.dependency,
        }
    }
}

impl From<&KernelDispatch> for KernelLaunch {
    fn from(packet: &KernelDispatch) -> Self {
        Self {
            kernel_object: packet.kernel_object,
            grid: packet.grid.map(u64::from),
            workgroup: packet.workgroup,
            private_segment_bytes: packet.private_segment_bytes,
            group_segment_bytes: packet.group_segment_bytes,
            dependency: Signal::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::aql::AqlPacket;
    use std::string::ToString;

    #[test]
    fn a_packet_of_format_3_launches_count_times_size_times_workgroup() {
        let packet = AqlPacket::from([
            0x0303_0000, // vendor, format 3, three dimensions
            0x0002_0040, // workgroup x and y
            0x0000_0001, // workgroup z
            5,           // clusters along x
            0x0007_0006, // along y and z
            0x0001_0302, // workgroups in a cluster
            16,
            32,
            0xa000,
            0,
            0xb000,
            0,
            0xc000,
            0,
            0xd000,
            0,
        ]);
        let expected = KernelLaunch {
            kernel_object: GpuAddress(0xa000),
            grid: [5 * 2 * 64, 6 * 3 * 2, 7],
            workgroup: [64, 2, 1],
            private_segment_bytes: 16,
            group_segment_bytes: 32,
            dependency: Signal(0xc000),
        };
        assert_eq!(packet.launch(), Some(expected));
        assert_eq!(
            packet.to_string(),
            "VENDOR_DISPATCH kernel=0xa000 arguments=0xb000 grid=640x36x7 workgroup=64x2x1 scratch=16 lds=32 \
             cluster=2x3x1 wait=0xc000 signal=0xd000"
        );
    }
}
