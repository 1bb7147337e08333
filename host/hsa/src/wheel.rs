//! The copy of the runtime that a Python environment brings with it. Many users have no other.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The library's names in a `lib` folder. A wheel holds no links, so it has only one of them.
const FILE_NAMES: [&str; 2] = ["libhsa-runtime64.so.1", "libhsa-runtime64.so"];

/// Prints the module search path, with a zero byte before each entry. Both modules are loaded before any script runs.
const PRINT_SEARCH_PATH: &str =
    r"import os, sys; os.write(1, b''.join(b'\0' + os.fsencode(p) for p in sys.path) + b'\0')";

/// A package that can hold the runtime.
struct Package {
    /// The package's name in messages.
    title: &'static str,
    /// The package's folder in `site-packages`.
    folder: &'static str,
    /// Whether the folder's name may go on, as the SDK's does with a mark of its build.
    has_suffix: bool,
    /// The folder inside it that holds `lib`.
    root: &'static str,
}

/// The packages in the order in which a program comes to load them. A PyTorch that has a copy is linked to it, one
/// that has none loads the SDK's, and Triton takes whichever is loaded before it looks for its own.
const PACKAGES: [Package; 3] = [
    Package {
        title: "PyTorch",
        folder: "torch",
        has_suffix: false,
        root: "",
    },
    Package {
        title: "rocm-sdk-core",
        folder: "_rocm_sdk_core",
        has_suffix: true,
        root: "",
    },
    Package {
        title: "Triton",
        folder: "triton",
        has_suffix: false,
        root: "backends/amd",
    },
];

/// A runtime inside an installed wheel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Wheel {
    pub(crate) package: &'static str,
    /// The folder that holds `lib`, and so can serve as `ROCM_PATH`.
    pub(crate) root: PathBuf,
    pub(crate) library: PathBuf,
}

impl Wheel {
    /// The runtime that programs of the `python3` on the `PATH` would load, if a package of theirs has one.
    pub(crate) fn active() -> Option<Self> {
        Self::among(&search_path(Command::new("python3")))
    }

    fn among(search_path: &[PathBuf]) -> Option<Self> {
        PACKAGES.iter().find_map(|package| {
            // Python imports the first package of a name, so a build without ROCm hides a later one that has it.
            let installed = search_path.iter().find_map(|entry| package.find(entry))?;
            let root: PathBuf = installed.join(package.root).components().collect();
            Some(Self {
                package: package.title,
                library: library_under(&root)?,
                root,
            })
        })
    }
}

impl Package {
    /// The package's folder, if it is installed in the search path's `entry`.
    fn find(&self, entry: &Path) -> Option<PathBuf> {
        let mut folders = vec![entry.join(self.folder)];
        if self.has_suffix {
            for child in entry.read_dir().ok()?.flatten() {
                if child
                    .file_name()
                    .as_bytes()
                    .starts_with(self.folder.as_bytes())
                {
                    folders.push(child.path());
                }
            }
            folders.sort();
        }
        // An uninstalled package can leave a folder of caches behind.
        folders
            .into_iter()
            .find(|folder| folder.join("__init__.py").is_file())
    }
}

/// The runtime's file in the `lib` folder of `root`.
pub(crate) fn library_under(root: &Path) -> Option<PathBuf> {
    FILE_NAMES
        .iter()
        .map(|name| root.join("lib").join(name))
        .find(|path| path.is_file())
}

/// The folders where `python` looks for packages. Only it knows what virtual environments, conda and `.pth` files add up to.
fn search_path(mut python: Command) -> Vec<PathBuf> {
    python.args(["-c", PRINT_SEARCH_PATH]).stdin(Stdio::null());
    let output = match python.output() {
        Ok(output) => output,
        Err(cause) => {
            tracing::debug!("python3 does not start: {cause}");
            return Vec::new();
        }
    };
    output
        .stdout
        .split(|byte| *byte == 0)
        // Start-up files may print something first.
        .skip(1)
        .map(|entry| PathBuf::from(OsStr::from_bytes(entry)))
        // The empty entry is the working directory, which may hold someone else's files.
        .filter(|entry| entry.is_absolute())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TORCH: &str = "torch/lib/libhsa-runtime64.so";
    const SDK: &str = "_rocm_sdk_core/lib/libhsa-runtime64.so.1";
    const TRITON: &str = "triton/backends/amd/lib/libhsa-runtime64.so";
    const OTHER_TORCH: &str = "torch/lib/libtorch_cpu.so";

    /// Adds `file` to `site`, in a package that fails if it is imported.
    fn install(site: &Path, file: &str) {
        let path = site.join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "").unwrap();
        let package = site.join(file.split('/').next().unwrap());
        std::fs::write(package.join("__init__.py"), "raise SystemExit(1)").unwrap();
    }

    #[test]
    fn the_runtime_is_the_one_that_a_program_would_load_first() {
        let marked_sdk = "_rocm_sdk_core_7_9/lib/libhsa-runtime64.so.1";
        for (files, expected) in [
            (&[TRITON, SDK, TORCH][..], Some(("PyTorch", TORCH))),
            (&[TRITON, SDK, OTHER_TORCH], Some(("rocm-sdk-core", SDK))),
            (&[marked_sdk], Some(("rocm-sdk-core", marked_sdk))),
            (&[TRITON, OTHER_TORCH], Some(("Triton", TRITON))),
            (&[OTHER_TORCH, "torchvision/lib/libhsa-runtime64.so"], None),
        ] {
            let site = tempfile::tempdir().unwrap();
            for file in files {
                install(site.path(), file);
            }
            let found = Wheel::among(&[site.path().to_owned()]);
            if let Some(wheel) = &found {
                assert_eq!(library_under(&wheel.root).as_ref(), Some(&wheel.library));
            }
            assert_eq!(
                found.map(|wheel| (wheel.package, wheel.library)),
                expected.map(|(package, file)| (package, site.path().join(file)))
            );
        }
    }

    #[test]
    fn a_package_hides_a_later_one_and_a_left_over_folder_does_not() {
        let root = tempfile::tempdir().unwrap();
        let sites = ["venv", "system"].map(|name| root.path().join(name));
        install(&sites[1], TORCH);
        std::fs::create_dir_all(sites[0].join("torch/__pycache__")).unwrap();
        assert_eq!(Wheel::among(&sites).unwrap().library, sites[1].join(TORCH));
        install(&sites[0], OTHER_TORCH);
        assert_eq!(Wheel::among(&sites), None);
    }

    #[test]
    fn python_gives_its_search_path_without_the_working_directory() {
        assert_eq!(
            search_path(Command::new("/nowhere/python3")),
            [""; 0].map(PathBuf::from)
        );
        let version = Command::new("python3").arg("--version").output();
        if wavetap_testkit::required(version.ok(), "python3").is_none() {
            return;
        }
        let root = tempfile::tempdir().unwrap();
        let site = root.path().canonicalize().unwrap().join("my env");
        install(&site, SDK);
        install(root.path(), TORCH);
        std::fs::write(site.join("sitecustomize.py"), "print('/hello', flush=True)").unwrap();
        let mut python = Command::new("python3");
        python.env("PYTHONPATH", &site).current_dir(root.path());
        let entries = search_path(python);
        assert_eq!(entries[0], site);
        assert_eq!(Wheel::among(&entries[..1]).unwrap().library, site.join(SDK));
        assert!(
            entries
                .iter()
                .all(|entry| entry.is_absolute() && entry != root.path())
        );
    }
}
