//! The library that `record` loads into a program, and how the program gets it.
//!
//! `cargo install` installs only binaries, so an optimised build embeds the library. That takes a second run of cargo,
//! which compiles the library's dependencies again. A debug build is run where it was built, so it skips that run and
//! uses the library that cargo makes for the `wavetap-tool` dependency.
//!
//! `WAVETAP_EMBED_TOOL=1` embeds the library in any build, and `WAVETAP_EMBED_TOOL=0` in none.

use std::collections::BTreeSet;
use std::env;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const LIBRARY: &str = "libwavetap_tool.so";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=WAVETAP_EMBED_TOOL");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    // OUT_DIR is PROFILE/build/PACKAGE/out.
    let profile_folder = out.ancestors().nth(3).ok_or("OUT_DIR is too short")?;

    if !embeds() {
        let built = profile_folder.join("deps").join(LIBRARY);
        println!("cargo::rustc-env=WAVETAP_BUILT_TOOL={}", built.display());
        fs::write(out.join(LIBRARY), [])?;
        return Ok(());
    }

    let library = build(profile_folder)?;
    fs::copy(&library, out.join(LIBRARY))?;
    for input in inputs(&fs::read_to_string(library.with_extension("d"))?) {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    Ok(())
}

fn embeds() -> bool {
    match env::var("WAVETAP_EMBED_TOOL").as_deref() {
        Ok("0") => false,
        Ok("1") => true,
        // Cargo says "release" for every profile that inherits from it.
        _ => env::var("PROFILE").is_ok_and(|profile| profile == "release"),
    }
}

/// Builds the library with this program's families, profile and target, and returns where it is.
fn build(profile_folder: &Path) -> Result<PathBuf, Box<dyn Error>> {
    // Cargo holds the lock of its own target folder. This one is shared by every OUT_DIR of the profile, so that
    // checks, tests and other features build on each other's work.
    let target_folder = profile_folder.join("embedded-tool");
    let folder_name = profile_folder.file_name().and_then(|name| name.to_str());
    let folder_name = folder_name.ok_or("the profile's folder has no name")?;
    let profile = match folder_name {
        "debug" => "dev",
        other => other,
    };
    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let families: Vec<_> = features
        .split(',')
        .filter(|&feature| feature != "default")
        .collect();

    let mut cargo = Command::new(env::var_os("CARGO").ok_or("cargo sets CARGO")?);
    cargo.args(["rustc", "--manifest-path", "../tool/Cargo.toml"]);
    cargo.args(["--lib", "--crate-type", "cdylib"]);
    cargo.args(["--no-default-features", "--features", &families.join(",")]);
    cargo.args(["--profile", profile]);
    cargo.arg("--target-dir").arg(&target_folder);

    let mut built = target_folder.clone();
    let target = env::var("TARGET")?;
    cargo.env_remove("CARGO_BUILD_TARGET");
    if target != env::var("HOST")? {
        cargo.args(["--target", &target]);
        built.push(target);
    }

    // A user's own build folder is locked too. As variables, these settings would spoil a compiler cache's keys.
    let build_folder = format!("build.build-dir={:?}", target_folder.to_string_lossy());
    cargo.args(["--config", &build_folder]);
    // The library catches its own panics, so that the program lives on.
    cargo.args(["--config", &format!("profile.{profile}.panic='unwind'")]);
    cargo.args(["--", "-C", "strip=symbols"]);

    // What describes this package would be taken by other build scripts to describe theirs.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_FEATURE_") || text.starts_with("CARGO_CFG_") {
            cargo.env_remove(&name);
        }
    }
    if !cargo.stdout(std::io::stderr()).status()?.success() {
        return Err(
            "wavetap-tool does not build; WAVETAP_EMBED_TOOL=0 builds the program without it"
                .into(),
        );
    }
    Ok(built.join(folder_name).join(LIBRARY))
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
