//! The numbers of a process's code objects, and the copies that wait for a trace to need them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use wavetap_core::Gfx;

/// A code object, whichever address and however often it is loaded.
#[derive(Clone, Debug)]
pub struct CodeIdentity {
    /// Its number in traces and in file names.
    pub id: u64,
    /// The fingerprint of its bytes, if the runtime had them.
    pub hash: Option<Arc<str>>,
}

/// The code objects that have been loaded.
#[derive(Debug, Default)]
pub(crate) struct CodeStore {
    /// Their ids, by target and fingerprint.
    pub(crate) ids: HashMap<(Gfx, Arc<str>), u64>,
    /// The copies that lie in the launch's own folder, by id.
    pub(crate) spooled: HashMap<u64, SpooledCode>,
}

/// A copy of a code object that becomes a result only while a kept trace ran it.
///
/// A framework loads thousands, and the runtime's own copy is gone by the time a trace is chosen.
#[derive(Debug)]
pub(crate) struct SpooledCode {
    pub(crate) path: PathBuf,
    pub(crate) traces: u32,
}
