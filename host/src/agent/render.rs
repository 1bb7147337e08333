//! Asks a GPU's render node for what sysfs lacks: which compute units work, and the rate of the timestamp clock.
#![allow(unsafe_code)]

use super::Agent;
use crate::diagnostic::Diagnostic;

use bytemuck::{Pod, Zeroable};
use std::ffi::{c_int, c_ulong};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

const DRM_IOCTL_AMDGPU_INFO: c_ulong = 0x4020_6445;
const AMDGPU_INFO_DEV_INFO: u32 = 0x16;

/// `drm_amdgpu_info`.
#[repr(C)]
struct Query {
    answer: u64,
    answer_bytes: u32,
    query: u32,
    arguments: [u32; 4],
}

/// The start of `drm_amdgpu_info_device`. The kernel copies no more than it is asked for.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DeviceInfo {
    ids_and_shape: [u32; 7],
    timestamp_khz: u32,
    clocks_and_counts: [u32; 6],
    cu_bitmap: [[u32; 4]; 4],
}

// The C library's, not a raw system call: sandboxes and preloaded drivers stand in for it.
unsafe extern "C" {
    fn ioctl(fd: c_int, request: c_ulong, ...) -> c_int;
}

/// The render node cannot be opened, or does not answer.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot ask {} which CUs are fused off ({cause}); join the `render` group, or give the container that device",
    path.display()
)]
struct RenderNodeError {
    path: PathBuf,
    cause: io::Error,
}

impl Diagnostic for RenderNodeError {
    fn code(&self) -> &'static str {
        "render_node_unreadable"
    }
}

/// Adds the render node's facts to `agent`, or a note on why they are missing.
pub(super) fn complete(agent: &mut Agent) {
    let Some(path) = agent.render_node() else {
        return;
    };
    match device_info(&path) {
        Ok(info) => adopt(agent, &info),
        Err(cause) => agent.notes.push(RenderNodeError { path, cause }.into()),
    }
}

fn adopt(agent: &mut Agent, info: &DeviceInfo) {
    agent.timestamp_hz = (info.timestamp_khz != 0).then(|| u64::from(info.timestamp_khz) * 1000);
    // With several compute dies the bitmap covers only the first.
    let working: u32 = info
        .cu_bitmap
        .as_flattened()
        .iter()
        .map(|word| word.count_ones())
        .sum();
    agent.cu_bitmap = (u64::from(working) * u64::from(agent.xccs)
        == u64::from(agent.compute_units))
    .then_some(info.cu_bitmap);
}

fn device_info(render_node: &Path) -> io::Result<DeviceInfo> {
    let file = File::options().read(true).write(true).open(render_node)?;
    let mut info = DeviceInfo::zeroed();
    let query = Query {
        answer: (&raw mut info).expose_provenance() as u64,
        answer_bytes: size_of::<DeviceInfo>() as u32,
        query: AMDGPU_INFO_DEV_INFO,
        arguments: [0; 4],
    };
    // SAFETY: the descriptor is open, `query` has the layout that this request reads, and the kernel writes at most
    // `answer_bytes` to `info`, which outlives the call and is valid with any bits.
    let status = unsafe { ioctl(file.as_raw_fd(), DRM_IOCTL_AMDGPU_INFO, &raw const query) };
    if status == 0 {
        Ok(info)
    } else {
        Err(io::Error::last_os_error())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::Node;
    use std::mem::offset_of;
    use wavetap_core::Gfx;

    #[test]
    fn the_structures_match_the_kernel_s() {
        assert_eq!(
            size_of::<Query>() as c_ulong,
            (DRM_IOCTL_AMDGPU_INFO >> 16) & 0x3fff
        );
        assert_eq!(
            (
                offset_of!(DeviceInfo, timestamp_khz),
                offset_of!(DeviceInfo, cu_bitmap)
            ),
            (28, 56)
        );
    }

    #[test]
    fn a_bitmap_is_kept_only_if_it_adds_up_to_the_cus_of_an_xcc() {
        let mut info = DeviceInfo {
            timestamp_khz: 100_000,
            ..DeviceInfo::zeroed()
        };
        info.cu_bitmap[0] = [0x33f, 0xff, 0, 0];
        for (xccs, compute_units, kept) in [(1, 16, true), (1, 32, false), (2, 32, true)] {
            let mut agent = Agent {
                xccs,
                compute_units,
                ..Agent::shapeless(Node::default(), Gfx::new(11, 5, 1))
            };
            adopt(&mut agent, &info);
            assert_eq!(
                (agent.cu_bitmap.is_some(), agent.timestamp_hz),
                (kept, Some(100_000_000))
            );
        }
    }

    #[test]
    fn a_file_that_is_no_render_node_is_an_error() {
        assert!(device_info(tempfile::NamedTempFile::new().unwrap().path()).is_err());
    }
}
