//! Direct requests to the kernel driver: the profiler lock and the performance level.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use wavetap_host::agent::Agent;

pub(crate) const COMPUTE_NODE: &str = "/dev/kfd";

const GET_VERSION: u8 = 0x01;
const MAINLINE_PROFILER: u8 = 0x28;
const MAINLINE_SINCE: [u32; 2] = [1, 23];
/// The profiler ioctl's number in AMD's out-of-tree module.
const DKMS_PROFILER: u8 = 0x86;
const OPERATION_LOCK: u32 = 0;
const OPERATION_VERSION: u32 = 2;

/// The larger of the two drivers' structures. The kernel ignores what lies beyond its own.
type ProfilerArguments = [u32; 10];

/// The reason that the driver will not make every process's waves count.
#[derive(Debug, thiserror::Error)]
pub enum LockError {
    /// The driver has no profiler ioctl.
    #[error(
        "this amdgpu driver has no profiler ioctl; it needs AMD's amdgpu-dkms, or KFD interface 1.23 or later"
    )]
    Unsupported,
    /// The process lacks the capability.
    #[error(
        "locking the GPU for profiling needs CAP_PERFMON; run as root, or use `setcap cap_perfmon+ep PROGRAM`"
    )]
    Denied,
    /// Another process holds the lock.
    #[error("another profiler holds this GPU's counters; `fuser -v /dev/kfd` lists the candidates")]
    Busy,
    /// Something else.
    #[error("cannot ask {COMPUTE_NODE} for the profiler lock: {0}")]
    Other(io::Error),
}

/// The driver's lock on a card's counters. While it is held, the waves of every process count.
#[derive(Debug)]
pub struct ProfilerLock {
    driver: File,
    number: u8,
    payload: usize,
    gpu_id: u32,
    /// False if the process had the lock already, through another of these.
    owned: bool,
}

impl ProfilerLock {
    /// Takes the lock of `agent`'s card, which its partitions share.
    pub fn take(agent: &Agent) -> Result<Self, LockError> {
        Self::take_with(agent, true)
    }

    /// Takes the lock, but leaves it to each queue whether its waves count. That suits counting single dispatches.
    pub fn take_for_dispatches(agent: &Agent) -> Result<Self, LockError> {
        Self::take_with(agent, false)
    }

    fn take_with(agent: &Agent, every_queue_counts: bool) -> Result<Self, LockError> {
        let mut lock = Self::find(agent)?;
        match lock.set(true, every_queue_counts) {
            Ok(()) => lock.owned = true,
            Err(cause) => match cause.raw_os_error() {
                Some(libc::EALREADY) => {}
                Some(libc::EPERM) => return Err(LockError::Denied),
                Some(libc::EBUSY) => return Err(LockError::Busy),
                _ => return Err(LockError::Other(cause)),
            },
        }
        Ok(lock)
    }

    /// Finds out how this driver is asked for the lock, without taking it.
    pub(crate) fn find(agent: &Agent) -> Result<Self, LockError> {
        let driver = open_compute_node().map_err(LockError::Other)?;
        let version = interface_version(&driver).map_err(LockError::Other)?;
        let number = if version >= MAINLINE_SINCE {
            MAINLINE_PROFILER
        } else {
            DKMS_PROFILER
        };
        // The drivers align the payload differently. It begins where the version lands.
        let mut probe = ProfilerArguments::default();
        probe[0] = OPERATION_VERSION;
        ioctl(&driver, READ_WRITE, number, &mut probe).map_err(|_| LockError::Unsupported)?;
        let payload = (1..=2)
            .find(|&word| probe[word] != 0)
            .ok_or(LockError::Unsupported)?;
        Ok(Self {
            driver,
            number,
            payload,
            gpu_id: agent.node.gpu_id,
            owned: false,
        })
    }

    fn set(&self, locked: bool, every_queue_counts: bool) -> io::Result<()> {
        let mut arguments = ProfilerArguments::default();
        arguments[0] = OPERATION_LOCK;
        arguments[self.payload..][..3].copy_from_slice(&[
            self.gpu_id,
            locked.into(),
            every_queue_counts.into(),
        ]);
        ioctl(&self.driver, READ_WRITE, self.number, &mut arguments)
    }
}

impl Drop for ProfilerLock {
    fn drop(&mut self) {
        if self.owned
            && let Err(cause) = self.set(false, false)
        {
            tracing::warn!(%cause, "the profiler lock stays until the process ends");
        }
    }
}

pub(crate) fn open_compute_node() -> io::Result<File> {
    File::options().read(true).write(true).open(COMPUTE_NODE)
}

pub(crate) fn interface_version(driver: &File) -> io::Result<[u32; 2]> {
    let mut version = [0; 2];
    ioctl(driver, READ, GET_VERSION, &mut version).map(|()| version)
}

const READ: u32 = 2;
const READ_WRITE: u32 = 3;

fn ioctl<const WORDS: usize>(
    driver: &File,
    direction: u32,
    number: u8,
    words: &mut [u32; WORDS],
) -> io::Result<()> {
    let request =
        direction << 30 | (4 * WORDS as u32) << 16 | u32::from(b'K') << 8 | u32::from(number);
    // SAFETY: the request states the size of `words`, and the driver copies no more. These requests hold no pointers.
    let status = unsafe { libc::ioctl(driver.as_raw_fd(), request as _, words.as_mut_ptr()) };
    if status == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// A GPU is at a performance level that gates its counters' clocks, so that they read zero with no error.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the performance level is `{level}`, at which this GPU's counters can read zero; run `{}`", self.remedy())]
pub struct GatedClocks {
    /// The level that it is at.
    pub level: String,
    file: PathBuf,
}

impl GatedClocks {
    /// The command that sets a stable level. It lasts until `auto` is written back, or the machine restarts.
    pub fn remedy(&self) -> String {
        format!("echo profile_standard | sudo tee {}", self.file.display())
    }
}

/// `agent`'s performance level and the file that holds it, if sysfs has one.
pub(crate) fn performance_level(agent: &Agent) -> Option<(String, PathBuf)> {
    let by_render_node = agent.render_node().and_then(|node| {
        Some(format!(
            "/sys/class/drm/{}/device",
            node.file_name()?.display()
        ))
    });
    // A partition's render node is no PCI device, and its index stands where the PCI function does.
    let by_address = agent
        .pci_address()
        .and_then(|pci| Some(format!("/sys/bus/pci/devices/{}.0", pci.split_once('.')?.0)));
    by_render_node
        .into_iter()
        .chain(by_address)
        .find_map(|device| {
            let file = PathBuf::from(device).join("power_dpm_force_performance_level");
            Some((std::fs::read_to_string(&file).ok()?.trim().to_owned(), file))
        })
}

/// Fails if `agent` is a wave32 GPU (RDNA), which gates its counters' clocks, and is not at one of the `profile_` levels.
pub fn check_performance_level(agent: &Agent) -> Result<(), GatedClocks> {
    let gates_clocks = agent.node.property("wave_front_size") == Some(32);
    match performance_level(agent) {
        Some((level, file)) if gates_clocks && !level.starts_with("profile_") => {
            Err(GatedClocks { level, file })
        }
        _ => Ok(()),
    }
}
