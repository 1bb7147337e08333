//! Handles, and what the caller has set on each.

use crate::callbacks::{BuffersFn, Callback, TextFn};
use crate::chunks::Chunks;
use crate::code::CodeObjects;
use crate::layouts::{HandleId, Status};
use crate::lock;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

/// A call holds its own reference, so a handle can be destroyed while in use.
static HANDLES: Mutex<BTreeMap<u64, Arc<Handle>>> = Mutex::new(BTreeMap::new());
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

#[derive(Default)]
pub(crate) struct Handle {
    pub(crate) settings: Mutex<Settings>,
    pub(crate) chunks: Chunks,
}

/// A parse works on a copy, so a callback or another thread can change these meanwhile.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) text: Option<Callback<TextFn>>,
    pub(crate) buffers: Option<Callback<BuffersFn>>,
    pub(crate) code_objects: Arc<CodeObjects>,
}

impl HandleId {
    pub(crate) fn create() -> Self {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        lock(&HANDLES).insert(id, Arc::default());
        Self { id }
    }

    pub(crate) fn get(self) -> Result<Arc<Handle>, Status> {
        lock(&HANDLES)
            .get(&self.id)
            .cloned()
            .ok_or(Status::INVALID_ARGUMENT)
    }

    pub(crate) fn destroy(self) -> Result<(), Status> {
        let removed = lock(&HANDLES).remove(&self.id);
        removed.map(drop).ok_or(Status::INVALID_ARGUMENT)
    }
}
