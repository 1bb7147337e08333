//! The library that `record` loads into a program.

use crate::failure::{Failure, Outcome};
use wavetap_record::ToolLibrary;

pub(crate) fn library() -> Outcome<ToolLibrary> {
    let path =
        std::env::var_os("WAVETAP_TOOL").ok_or(Failure::unavailable("set WAVETAP_TOOL to libwavetap_tool.so"))?;
    ToolLibrary::at(path.as_ref())
        .map_err(|cause| Failure::unavailable(format!("WAVETAP_TOOL: {}: {cause}", path.display())))
}
