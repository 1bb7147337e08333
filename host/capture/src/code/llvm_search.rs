//! Where LLVM libraries are installed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

const SYSTEM_FOLDERS: [&str; 5] = [
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
    "/usr/local/lib",
];

/// A smaller file is a linker script that names the real library.
const SMALLEST_LIBRARY: u64 = 1 << 20;

/// The libraries of ROCm, the system and Rust's toolchains, newest first, and in that order among equals.
///
/// `variable` reads the environment. Relative paths in it are ignored, since they lead to the working directory,
/// which may be a capture from someone else.
pub(super) fn installed(variable: impl Fn(&str) -> Option<OsString>) -> Vec<PathBuf> {
    let folder = |name| {
        variable(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let rocm = folder("ROCM_PATH")
        .into_iter()
        .chain([PathBuf::from("/opt/rocm")]);
    let rustup = folder("RUSTUP_HOME").or_else(|| Some(folder("HOME")?.join(".rustup")));
    let toolchains = rustup
        .into_iter()
        .flat_map(|home| entries(&home.join("toolchains")));
    let folders = rocm
        .flat_map(|root| [root.join("lib/llvm/lib"), root.join("llvm/lib")])
        .chain(SYSTEM_FOLDERS.map(PathBuf::from))
        .chain(toolchains.map(|toolchain| toolchain.join("lib")));

    let mut found: Vec<(u32, PathBuf)> = Vec::new();
    for path in folders.flat_map(|folder| entries(&folder)) {
        let Some((version, path)) = library(&path) else {
            continue;
        };
        if found.iter().all(|(_, known)| *known != path) {
            found.push((version, path));
        }
    }
    found.sort_by_key(|(version, _)| std::cmp::Reverse(*version));
    found.into_iter().map(|(_, path)| path).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// The major version and real path, if `path` is an LLVM library.
fn library(path: &Path) -> Option<(u32, PathBuf)> {
    let version = major_version(path.file_name()?.to_str()?)?;
    let path = path.canonicalize().ok()?;
    (path.metadata().ok()?.len() >= SMALLEST_LIBRARY).then_some((version, path))
}

fn major_version(file_name: &str) -> Option<u32> {
    let rest = file_name
        .strip_prefix("libLLVM")
        .filter(|rest| rest.contains(".so"))?;
    let numbered = rest
        .strip_prefix('-')
        .or_else(|| rest.strip_prefix(".so."))?;
    numbered
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_from_each_style_of_name() {
        let names = [
            "libLLVM-14.so.1",
            "libLLVM.so.22.1-rust-1.95.0-stable",
            "libLLVM.so.19.0git",
            "libLLVMSPIRVLib.so.15",
        ];
        assert_eq!(
            names.map(major_version),
            [Some(14), Some(22), Some(19), None]
        );
    }

    #[test]
    fn the_newest_comes_first_and_relative_folders_are_ignored() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().canonicalize().unwrap().join("llvm/lib");
        std::fs::create_dir_all(&folder).unwrap();
        for (name, size) in [
            ("libLLVM-98.so", SMALLEST_LIBRARY),
            ("libLLVM.so.99.0", SMALLEST_LIBRARY),
            ("libLLVM-100.so", 40),
        ] {
            std::fs::File::create(folder.join(name))
                .unwrap()
                .set_len(size)
                .unwrap();
        }
        let with_rocm = |path: &Path| installed(|name| (name == "ROCM_PATH").then(|| path.into()));
        assert_eq!(
            with_rocm(root.path())[..2],
            [folder.join("libLLVM.so.99.0"), folder.join("libLLVM-98.so")]
        );

        let to_root: PathBuf = std::env::current_dir()
            .unwrap()
            .iter()
            .map(|_| "..")
            .collect();
        let relative = to_root.join(root.path().strip_prefix("/").unwrap());
        assert!(
            relative.is_dir()
                && with_rocm(&relative)
                    .iter()
                    .all(|path| !path.starts_with(&folder))
        );
    }
}
