//! The library that `record` loads into a program.

use crate::failure::{Failure, Outcome};
use wavetap_record::ToolLibrary;

/// Empty if the build left it out.
static EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libwavetap_tool.so"));

pub(crate) fn library() -> Outcome<ToolLibrary> {
    let instead = "set WAVETAP_TOOL to a libwavetap_tool.so of this version";
    let library = match std::env::var_os("WAVETAP_TOOL").filter(|path| !path.is_empty()) {
        Some(path) => ToolLibrary::at(path.as_ref())
            .map_err(|cause| format!("cannot use {}: {cause}", path.display())),
        None if EMBEDDED.is_empty() => {
            Err("this wavetap was built without its tool library".to_owned())
        }
        None => ToolLibrary::unpack(EMBEDDED)
            .map_err(|cause| format!("cannot unpack the tool library: {cause}")),
    };
    library.map_err(|why| Failure::unavailable(format!("{why}; {instead}")))
}
