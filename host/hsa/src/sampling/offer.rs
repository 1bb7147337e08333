//! The intervals at which the driver will sample a GPU, by the methods that are safe with it.
#![allow(unsafe_code)]

use crate::driver::{COMPUTE_NODE, open_compute_node};
use std::fmt;
use std::io;
use std::os::fd::AsRawFd;
use wavetap_core::sampling::{Method, Version};
use wavetap_host::agent::Agent;
use wavetap_host::{Families, Gfx};

/// `AMDKFD_IOC_PC_SAMPLE`, which only AMD's out-of-tree module has.
const REQUEST: u32 = 0xc020_4b85;
const QUERY: u32 = 0;
/// A driver offers one configuration for each method.
const MAX_CONFIGURATIONS: usize = 8;
const POWERS_OF_TWO: u64 = 1;

/// The intervals that are used unless the user names one. They give a busy MI300X some 100,000 samples a second.
const USUAL_MICROSECONDS: u64 = 1000;
const USUAL_CYCLES: u64 = 1 << 20;

/// `kfd_ioctl_pc_sample_args`.
#[derive(Default)]
#[repr(C)]
struct Arguments {
    configurations: u64,
    count: u32,
    operation: u32,
    gpu_id: u32,
    session: u32,
    flags: u32,
    version: u32,
}

/// `kfd_pc_sample_info`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct Configuration {
    /// The interval at which another process samples now, or 0.
    interval_in_use: u64,
    least: u64,
    greatest: u64,
    flags: u64,
    method: u32,
    unit: u32,
}

impl Configuration {
    fn method(&self) -> Option<Method> {
        const MICROSECONDS: u32 = 0;
        const CYCLES: u32 = 1;
        match (self.method, self.unit) {
            (1, MICROSECONDS) => Some(Method::HostTrap),
            (2, CYCLES) => Some(Method::Stochastic),
            _ => None,
        }
    }
}

/// The reason that a GPU cannot be sampled as asked.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum SamplingError {
    #[error("a {0} cannot take PC samples")]
    NotOnGpu(Gfx),
    #[error("a {gfx} has no {method} sampling, only host_trap")]
    NoSuchMethod { gfx: Gfx, method: Method },
    #[error(
        "this amdgpu driver has no PC sampling, which Linux's own lacks; install AMD's amdgpu-dkms"
    )]
    NoIoctl,
    #[error(
        "{method} sampling is safe on a {gfx} from version {needed} of the driver's interface, and this driver has \
         {found}; install a newer amdgpu-dkms"
    )]
    OldDriver {
        gfx: Gfx,
        method: Method,
        needed: Version,
        found: Version,
    },
    #[error(
        "the driver does not offer {0} sampling now; another process may be sampling by the other method"
    )]
    NotOffered(Method),
    #[error("the driver allows no PC sampling under a debugger")]
    Debugger,
    #[error(
        "the runtime would crash while sampling a GPU whose memory the CPU cannot reach; turn on resizable BAR"
    )]
    HiddenMemory,
    #[error(
        "PC sampling can overwrite the program's memory with this HSA runtime; use ROCm 7.0 or later"
    )]
    OldRuntime,
    #[error("{interval} is no interval for {} sampling here, which takes {offer}", offer.method)]
    Interval { interval: u64, offer: SamplingOffer },
    #[error("cannot ask {COMPUTE_NODE} about PC sampling: {0}")]
    Driver(io::Error),
    #[error("the runtime does not start PC sampling: {0}")]
    Runtime(#[from] wavetap_host::device::DeviceError),
}

/// The intervals that one GPU takes for one method. It prints as those.
#[derive(Clone, Copy, Debug)]
pub struct SamplingOffer {
    method: Method,
    configuration: Configuration,
}

/// The version of the driver's interface, and its configurations for `agent`.
fn query(agent: &Agent) -> Result<(Version, Vec<Configuration>), SamplingError> {
    let driver = open_compute_node().map_err(SamplingError::Driver)?;
    let mut configurations = vec![Configuration::default(); MAX_CONFIGURATIONS];
    let mut arguments = Arguments {
        configurations: configurations.as_mut_ptr().expose_provenance() as u64,
        count: MAX_CONFIGURATIONS as u32,
        operation: QUERY,
        gpu_id: agent.node.gpu_id,
        ..Arguments::default()
    };
    // SAFETY: the request states the size of `arguments`, and those state the room at their pointer.
    if unsafe { libc::ioctl(driver.as_raw_fd(), REQUEST as _, &raw mut arguments) } != 0 {
        let cause = io::Error::last_os_error();
        return Err(match cause.raw_os_error() {
            Some(libc::ENOTTY | libc::EINVAL | libc::EOPNOTSUPP) => SamplingError::NoIoctl,
            Some(libc::EBUSY) => SamplingError::Debugger,
            _ => SamplingError::Driver(cause),
        });
    }
    configurations.truncate(arguments.count as usize);
    let part = |half: u32| half.min(u32::from(u8::MAX - 1)) as u8;
    let version = Version::new(
        part(arguments.version >> 16),
        part(arguments.version & 0xffff),
    );
    Ok((version, configurations))
}

impl SamplingOffer {
    /// Asks the driver about `method` on `agent`. Nothing is changed.
    pub fn find(agent: &Agent, families: &Families, method: Method) -> Result<Self, SamplingError> {
        let gfx = agent.gfx;
        let sampling = families.sampling(gfx).ok_or(SamplingError::NotOnGpu(gfx))?;
        let needed = sampling.since(method);
        let needed = needed.ok_or(SamplingError::NoSuchMethod { gfx, method })?;
        let (found, configurations) = query(agent)?;
        if found < needed {
            return Err(SamplingError::OldDriver {
                gfx,
                method,
                needed,
                found,
            });
        }
        // The runtime reads its sample buffer, which is in the GPU's memory, in place.
        if agent.hides_memory {
            return Err(SamplingError::HiddenMemory);
        }
        let mut offered = configurations.into_iter();
        let configuration = offered.find(|it| it.method() == Some(method));
        Ok(Self {
            method,
            configuration: configuration.ok_or(SamplingError::NotOffered(method))?,
        })
    }

    /// The offered interval that is nearest to `wanted`, which for the stochastic method is a power of two.
    pub fn nearest(&self, wanted: u64) -> u64 {
        let offered = &self.configuration;
        match offered.interval_in_use {
            0 => wanted.min(offered.greatest).max(offered.least),
            in_use => in_use,
        }
    }

    /// The interval that the user `asked` for, if it is offered, or without one the usual.
    pub fn interval(self, asked: Option<u64>) -> Result<u64, SamplingError> {
        let Some(interval) = asked else {
            return Ok(self.nearest(match self.method {
                Method::HostTrap => USUAL_MICROSECONDS,
                Method::Stochastic => USUAL_CYCLES,
            }));
        };
        let has_form = interval.is_power_of_two() || self.configuration.flags & POWERS_OF_TWO == 0;
        if !has_form || self.nearest(interval) != interval {
            return Err(SamplingError::Interval {
                interval,
                offer: self,
            });
        }
        Ok(interval)
    }
}

impl fmt::Display for SamplingOffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Configuration {
            interval_in_use,
            least,
            greatest,
            flags,
            ..
        } = self.configuration;
        let unit = self.method.unit();
        if interval_in_use != 0 {
            write!(
                f,
                "only the {interval_in_use} {unit} at which another process samples"
            )
        } else if flags & POWERS_OF_TWO != 0 {
            write!(f, "a power of two from {least} to {greatest} {unit}")
        } else {
            write!(f, "{least} {unit} or more")
        }
    }
}
