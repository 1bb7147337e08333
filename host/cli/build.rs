//! Builds the library that `record` loads into a program, for embedding: `cargo install` installs only binaries.
//!
//! With `WAVETAP_EMBED_TOOL=0` nothing is built, and `WAVETAP_TOOL` must name the library at run time.

use std::collections::BTreeSet;
use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

const LIBRARY: &str = "libwavetap_tool.so";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=WAVETAP_EMBED_TOOL");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    let linting =
        env::var("RUSTC_WORKSPACE_WRAPPER").is_ok_and(|wrapper| wrapper.ends_with("clippy-driver"));
    if linting || env::var("WAVETAP_EMBED_TOOL").is_ok_and(|embed| embed == "0") {
        return Ok(std::fs::write(out.join(LIBRARY), [])?);
    }
    // Cargo holds the lock of its own target folder. This one is shared by every OUT_DIR of the profile, so that
    // checks, tests and other features build on each other's work.
    let library = build(&out.ancestors().nth(3).unwrap_or(&out).join("embedded-tool"))?;
    std::fs::copy(&library, out.join(LIBRARY))?;
    for input in inputs(&std::fs::read_to_string(library.with_extension("d"))?) {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    Ok(())
}

/// Builds the library with this program's families, profile and target, and returns where it is.
fn build(folder: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let families: Vec<_> = features
        .split(',')
        .filter(|&feature| feature != "default")
        .collect();
    let target = env::var("TARGET")?;
    let profile = env::var("PROFILE")?;
    let foreign = (target != env::var("HOST")?).then_some(target);

    let mut cargo = Command::new(env::var_os("CARGO").ok_or("cargo sets CARGO")?);
    cargo.args([
        "rustc",
        "--manifest-path",
        "../tool/Cargo.toml",
        "--lib",
        "--crate-type",
        "cdylib",
    ]);
    cargo.args(["--no-default-features", "--features", &families.join(",")]);
    cargo
        .args((profile == "release").then_some("--release"))
        .args(foreign.iter().flat_map(|it| ["--target", it]));
    cargo
        .arg("--target-dir")
        .arg(folder)
        .env_remove("CARGO_BUILD_TARGET");
    // A user's own build folder is locked too. As variables, these settings would spoil a compiler cache's keys.
    cargo.args([
        "--config",
        &format!("build.build-dir={:?}", folder.to_string_lossy()),
    ]);
    // The library catches its own panics, so that the program lives on.
    cargo.args([
        "--config",
        "profile.dev.panic='unwind'",
        "--config",
        "profile.release.panic='unwind'",
    ]);
    cargo.args(["--", "-C", "strip=symbols"]);
    // What describes this package would be taken by other build scripts to describe theirs.
    let inherited = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in inherited
        .filter(|name| name.starts_with("CARGO_FEATURE_") || name.starts_with("CARGO_CFG_"))
    {
        cargo.env_remove(name);
    }
    if !cargo.stdout(std::io::stderr()).status()?.success() {
        return Err(
            "wavetap-tool does not build; WAVETAP_EMBED_TOOL=0 builds the program without it"
                .into(),
        );
    }
    Ok(folder
        .join(foreign.unwrap_or_default())
        .join(profile)
        .join(LIBRARY))
}

/// The sources in one of cargo's dependency files, with the manifests and the lock file above them.
fn inputs(rule: &str) -> BTreeSet<PathBuf> {
    let listed = rule
        .split_once(": ")
        .map_or("", |(_, listed)| listed)
        .trim()
        .replace("\\ ", "\0");
    let sources: Vec<PathBuf> = listed
        .split(' ')
        .map(|path| path.replace('\0', " ").into())
        .collect();
    let folders = sources.iter().flat_map(|source| source.ancestors());
    let manifests =
        folders.flat_map(|folder| ["Cargo.toml", "Cargo.lock"].map(|name| folder.join(name)));
    manifests
        .filter(|file| file.is_file())
        .chain(sources.iter().cloned())
        .collect()
}
