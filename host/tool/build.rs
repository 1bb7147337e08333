//! The runtime closes a tool while the tool's threads may still run, so the library must never be unmapped.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
