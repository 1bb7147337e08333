//! Finds and loads the runtime's shared library.
#![allow(unsafe_code)]

use crate::wheel::{Wheel, library_under};
use libloading::os::unix::{Library, RTLD_NOW};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use wavetap_host::device::DeviceError;

const SONAME: &str = "libhsa-runtime64.so.1";

/// The place in the search at which the library was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Process,
    RocmPath,
    Loader,
    DefaultFolder,
    /// The wheel of this package.
    Wheel(&'static str),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Process => f.write_str("already loaded"),
            Self::RocmPath => f.write_str("found through ROCM_PATH"),
            Self::Loader => f.write_str("found on the loader's search path"),
            Self::DefaultFolder => f.write_str("found in /opt/rocm"),
            Self::Wheel(package) => write!(f, "found in python3's {package} package"),
        }
    }
}

/// The library, which stays loaded for good.
pub(crate) struct Loaded {
    pub(crate) library: Library,
    pub(crate) origin: Origin,
}

static LOADED: OnceLock<Loaded> = OnceLock::new();

/// The library, if [`load`] has found one. It may have failed to start.
pub(crate) fn loaded() -> Option<&'static Loaded> {
    LOADED.get()
}

pub(crate) fn load() -> Result<&'static Loaded, DeviceError> {
    if let Some(loaded) = loaded() {
        return Ok(loaded);
    }
    let found = search()?;
    Ok(LOADED.get_or_init(|| found))
}

fn search() -> Result<Loaded, DeviceError> {
    // Two runtimes in one process would both claim the driver.
    // SAFETY: with this flag nothing is loaded, so no initialiser runs.
    if let Ok(library) = unsafe { Library::open(Some(SONAME), RTLD_NOW | libc::RTLD_NOLOAD) } {
        let origin = Origin::Process;
        return Ok(Loaded { library, origin });
    }

    let mut places = Vec::new();
    if let Some(root) = std::env::var_os("ROCM_PATH").filter(|root| !root.is_empty()) {
        places.push((Origin::RocmPath, inside(root.as_ref())));
    }
    places.push((Origin::Loader, SONAME.into()));
    places.push((Origin::DefaultFolder, inside("/opt/rocm".as_ref())));
    // Python is started only if every other place has failed.
    let wheel = std::iter::once_with(Wheel::active)
        .flatten()
        .map(|wheel| (Origin::Wheel(wheel.package), wheel.library));

    let mut failures = Vec::new();
    for (origin, path) in places.into_iter().chain(wheel) {
        // SAFETY: this is the HSA runtime, whose initialisers are meant to run in any process.
        match unsafe { Library::open(Some(&path), RTLD_NOW) } {
            Ok(library) => return Ok(Loaded { library, origin }),
            Err(cause) => failures.push((path, wavetap_host::text::root_cause(&cause))),
        }
    }
    // A file that is there and does not load says more than those that are missing.
    let broken = failures
        .iter()
        .find(|(path, _)| path.is_absolute() && path.is_file());
    Err(DeviceError::Unavailable(match broken {
        Some((path, cause)) => format!("the HSA runtime {} does not load: {cause}", path.display()),
        None => format!(
            "no HSA runtime: {}; install ROCm 6.0 or later, set ROCM_PATH to it, \
             or activate a Python environment with a ROCm wheel",
            failures[0].1
        ),
    }))
}

/// The library of the installation at `root`. Without one, the usual path, for the loader's message.
fn inside(root: &Path) -> PathBuf {
    library_under(root).unwrap_or_else(|| root.join("lib").join(SONAME))
}
