//! The ROCm under test, and the programs that are built for it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// wavetap's programs that open the runtime themselves.
const RUST_PROGRAMS: [&str; 4] = [
    "wavetap",
    "examples/count_kernel",
    "examples/sample_device",
    "examples/trace_kernel",
];

pub(crate) struct Runtime {
    pub(crate) major: u32,
    /// The folder that holds `include/`.
    pub(crate) prefix: PathBuf,
    pub(crate) libraries: PathBuf,
    /// The dynamic loader of the C library that it comes with, if it needs a newer one than the system's.
    pub(crate) loader: Option<PathBuf>,
}

impl Runtime {
    /// conda-forge has no ROCTx.
    pub(crate) fn has_roctx(&self) -> bool {
        self.major >= 7
    }
}

pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let root = std::env::var_os("WAVETAP_ROCM").expect("WAVETAP_ROCM is set, as by .ci/rocr");
    let root = PathBuf::from(root);
    let debian = root.join("usr/lib/x86_64-linux-gnu");
    if debian.exists() {
        Runtime {
            major: 7,
            prefix: root.join("usr"),
            loader: Some(debian.join("ld-linux-x86-64.so.2")),
            libraries: debian,
        }
    } else {
        Runtime {
            major: 6,
            libraries: root.join("lib"),
            prefix: root,
            loader: None,
        }
    }
});

/// The folder of what cargo built.
pub(crate) static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let tests = std::env::current_exe().unwrap();
    tests.ancestors().nth(2).unwrap().into()
});

pub(crate) static SOURCES: LazyLock<PathBuf> =
    LazyLock::new(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rocr/programs"));

/// The folder of the programs that run on this runtime.
pub(crate) static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("rocm{}", RUNTIME.major));
    std::fs::create_dir_all(&folder).unwrap();
    compile(
        "aqlprofile_program",
        &["-l:libhsa-runtime64.so.1", "-ldl"],
        &folder,
    );
    compile("hip_program", &["-lamdhip64"], &folder);
    compile("hsa_program", &["-l:libhsa-runtime64.so.1"], &folder);
    compile("newer_runtime", &["-shared"], &folder);
    compile("new_roctx", &["-shared"], &folder);
    compile("roctx_program", &["-lamdhip64", "-ldl"], &folder);
    compile("scenarios", &["-lamdhip64"], &folder);
    if RUNTIME.has_roctx() {
        let linked = folder.join("roctx");
        std::fs::create_dir_all(&linked).unwrap();
        compile(
            "roctx_program",
            &["-DLINKED", "-lamdhip64", "-l:libroctx64.so.4"],
            &linked,
        );
    }
    if let Some(loader) = &RUNTIME.loader {
        for name in RUST_PROGRAMS {
            copy_with_loader(&BUILT.join(name), loader, &folder);
        }
    }
    folder
});

fn succeed(command: &mut Command) {
    let status = command.status();
    assert!(status.is_ok_and(|it| it.success()), "{command:?} failed");
}

fn compile(name: &str, flags: &[&str], folder: &Path) {
    let libraries = RUNTIME.libraries.display();
    let mut compiler = Command::new("cc");
    compiler.arg(SOURCES.join(name).with_extension("c"));
    compiler.args(flags).args(["-fPIC", "-pthread"]);
    compiler.arg("-o").arg(folder.join(name));
    // The system's own headers come first, as the program is linked against the system's C library.
    compiler.arg("-idirafter");
    compiler.arg(RUNTIME.prefix.join("include"));
    compiler.arg(format!("-L{libraries}"));
    // The older kind of search path also serves the libraries' own dependencies.
    compiler.arg(format!(
        "-Wl,--disable-new-dtags,-rpath,{libraries},--allow-shlib-undefined"
    ));
    if let Some(loader) = &RUNTIME.loader {
        compiler.arg(format!("-Wl,--dynamic-linker,{}", loader.display()));
    }
    succeed(&mut compiler);
}

/// A program that is started through a loader cannot find its own file, which `selftest` must.
fn copy_with_loader(program: &Path, loader: &Path, folder: &Path) {
    let mut patch = Command::new("patchelf");
    patch.arg("--set-interpreter").arg(loader);
    patch.args(["--force-rpath", "--set-rpath"]);
    patch.arg(&RUNTIME.libraries);
    patch.arg("--output");
    patch.arg(folder.join(program.file_name().unwrap()));
    succeed(patch.arg(program));
}
