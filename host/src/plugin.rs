//! Opens a plugin's library.
#![allow(unsafe_code)]

use crate::diagnostic::Diagnostic;
use crate::text::root_cause;
use object::{Object, ObjectSymbol, ReadCache};
use std::fs::File;
use std::path::{Path, PathBuf};
use wavetap_plugin::{Imported, Refusal, SYMBOL, Table};

/// A plugin cannot be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot load the plugin {}: {problem}", path.display())]
pub struct PluginError {
    /// The file, or the folder that should hold it.
    pub path: PathBuf,
    /// The reason that it cannot be loaded.
    pub problem: String,
}

impl Diagnostic for PluginError {
    fn code(&self) -> &'static str {
        "plugin_refused"
    }
}

impl PluginError {
    pub(crate) fn new(path: &Path, problem: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            problem: problem.to_string(),
        }
    }
}

/// Whether the library at `path` exports a table. It is only read, since loading it would run its code.
pub(crate) fn exports_table(path: &Path) -> Result<bool, PluginError> {
    let not_a_library = || {
        PluginError::new(
            path,
            "it is not a wavetap plugin, nor any whole shared library",
        )
    };
    if !path
        .metadata()
        .map_err(|cause| PluginError::new(path, cause))?
        .is_file()
    {
        return Err(not_a_library());
    }
    let file = ReadCache::new(File::open(path).map_err(|cause| PluginError::new(path, cause))?);
    let library = object::File::parse(&file).map_err(|_| not_a_library())?;
    Ok(library
        .dynamic_symbols()
        .any(|symbol| symbol.is_definition() && symbol.name() == Ok(SYMBOL)))
}

/// Loads a plugin for good, and gives its full path.
pub(crate) fn open(path: &Path) -> Result<(Imported, PathBuf), PluginError> {
    if !exports_table(path)? {
        return Err(PluginError::new(path, Refusal::NotAPlugin));
    }
    // Given a bare name, the dynamic loader would go searching for it.
    let full = path
        .canonicalize()
        .map_err(|cause| PluginError::new(path, cause))?;
    // SAFETY: loading runs the library's initialisers. It is a plugin, from where the user or the install put it.
    let library = unsafe { libloading::Library::new(&full) }
        .map_err(|cause| PluginError::new(path, root_cause(&cause)))?;
    // SAFETY: the symbol is only taken as an address.
    let symbol = unsafe { library.get::<*const Table>(SYMBOL.as_bytes()) };
    let table = *symbol.map_err(|cause| PluginError::new(path, root_cause(&cause)))?;
    // A family hands out its tables as `'static`.
    std::mem::forget(library);
    // SAFETY: this is what the library exports under that name, and it is never unloaded.
    let family =
        unsafe { Imported::new(table) }.map_err(|refusal| PluginError::new(path, refusal))?;
    tracing::debug!(path = %full.display(), "loaded a plugin");
    Ok((family, full))
}
