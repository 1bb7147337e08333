//! The code objects of a capture, opened only if a wave ran in them.

use crate::code::{CodeError, CodeObject};
use crate::names::{FileKind, FileName};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};
use wavetap_core::Gfx;
use wavetap_host::text::number;

/// A code object that the user names, as `FILE` or `FILE@LOAD_ADDRESS`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedCode {
    /// The file.
    pub path: PathBuf,
    /// The GPU address of its ELF address 0, for traces that do not say.
    pub load_address: Option<u64>,
}

impl NamedCode {
    /// The file at `path`, loaded at `load_address` if that is known.
    pub fn new(path: impl Into<PathBuf>, load_address: Option<u64>) -> Self {
        Self {
            path: path.into(),
            load_address,
        }
    }
}

/// What follows the `@` of a [`NamedCode`] is no address.
#[derive(Clone, Debug, thiserror::Error)]
#[error("\"{0}\" is not a load address; write it as in kernel.out@0x7f3a5c200000")]
pub struct BadLoadAddress(String);

impl FromStr for NamedCode {
    type Err = BadLoadAddress;

    /// The address is hexadecimal with `0x`, else decimal. A file whose own name holds an `@` is taken as it is.
    fn from_str(text: &str) -> Result<Self, BadLoadAddress> {
        let Some((path, address)) = text.rsplit_once('@').filter(|_| !Path::new(text).is_file())
        else {
            return Ok(Self::new(text, None));
        };
        number(address)
            .map(|address| Self::new(path, Some(address)))
            .map_err(|_| BadLoadAddress(address.to_owned()))
    }
}

/// One code object of a capture.
#[derive(Debug)]
pub struct CodeFile {
    /// The file.
    pub path: PathBuf,
    /// The id in its name, by which load markers refer to it.
    pub id: Option<u64>,
    /// The target in its name.
    pub gfx: Option<Gfx>,
    /// The load address, if the user gave it.
    pub load_address: Option<u64>,
    /// The prefix in its name, which tells its process.
    pub(super) prefix: Option<String>,
    object: OnceLock<Result<Arc<CodeObject>, CodeError>>,
}

impl CodeFile {
    pub(super) fn found(path: &Path) -> Self {
        let mut file = Self {
            path: path.to_owned(),
            id: None,
            gfx: None,
            load_address: None,
            prefix: None,
            object: OnceLock::new(),
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(FileName {
            prefix,
            kind: FileKind::CodeObject { gfx, id },
            ..
        }) = FileName::parse(&name)
        {
            file.id = Some(id);
            file.gfx = gfx;
            file.prefix = Some(prefix.to_owned());
        }
        file
    }

    /// A code object that is already open. `path` names it in messages, and may give it an id.
    pub fn opened(path: &Path, object: CodeObject, load_address: Option<u64>) -> Self {
        Self {
            load_address,
            object: OnceLock::from(Ok(Arc::new(object))),
            ..Self::found(path)
        }
    }

    /// The code object `id` of the container at `path`.
    pub(super) fn contained(
        path: &Path,
        id: u64,
        object: Result<Arc<CodeObject>, CodeError>,
        load_address: Option<u64>,
    ) -> Self {
        let path = format!("{} (code object {id})", path.display()).into();
        Self {
            path,
            id: Some(id),
            gfx: None,
            load_address,
            prefix: None,
            object: OnceLock::from(object),
        }
    }

    /// The code object, which is read on first use.
    pub fn object(&self) -> Result<&Arc<CodeObject>, &CodeError> {
        self.object
            .get_or_init(|| CodeObject::open(&self.path).map(Arc::new))
            .as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_address_is_read_as_people_type_it() {
        for text in ["k.out@0x7F00_1000", "k.out@0X7f001000", "k.out@2130710528"] {
            assert_eq!(
                text.parse::<NamedCode>().unwrap(),
                NamedCode::new("k.out", Some(0x7f00_1000))
            );
        }
        assert!(
            "k.out@7f001000"
                .parse::<NamedCode>()
                .unwrap_err()
                .to_string()
                .contains("@0x")
        );
    }
}
