//! The library that `record` loads into a program.

use crate::failure::{Failure, Outcome};
use wavetap_record::ToolLibrary;

/// The library's bytes. They are empty if the build did not embed it.
static EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libwavetap_tool.so"));

/// The library's place in the target folder, for a build that did not embed it.
const BUILT: Option<&str> = option_env!("WAVETAP_BUILT_TOOL");

/// The library that the user names, or else this build's own.
pub(crate) fn library() -> Outcome<ToolLibrary> {
    let instead = "set WAVETAP_TOOL to a libwavetap_tool.so of this version";
    let named = std::env::var_os("WAVETAP_TOOL").filter(|path| !path.is_empty());
    let library = match (named, BUILT) {
        (Some(path), _) => ToolLibrary::at(path.as_ref())
            .map_err(|cause| format!("cannot use {}: {cause}", path.display())),
        (None, Some(path)) => ToolLibrary::at(path.as_ref()).map_err(|cause| {
            format!(
                "this wavetap was built without its tool library, and cannot use {path}: {cause}"
            )
        }),
        (None, None) => ToolLibrary::unpack(EMBEDDED)
            .map_err(|cause| format!("cannot unpack the tool library: {cause}")),
    };
    library.map_err(|why| Failure::unavailable(format!("{why}; {instead}")))
}
