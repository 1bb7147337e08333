//! What decoding runs with.

use super::classified::Classified;
use crate::code::Disassembler;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use wavetap_capture::source::PathMapping;
use wavetap_host::Families;

/// The length of a range of a trace. A shorter one costs more, since its sums are made apart and then added.
const RANGE_BYTES: u64 = 4 << 20;
/// The number of windows in a range. A window is short enough to stay in the cache between the read and the scan.
const WINDOWS_IN_A_RANGE: u64 = 64;

/// The families, threads and disassembler to decode with.
pub struct Options {
    pub(super) families: Families,
    pub(super) classified: Classified,
    threads: usize,
    pub(super) window_bytes: u64,
    /// The threads that are decoding.
    busy: AtomicUsize,
    pool: OnceLock<Option<rayon::ThreadPool>>,
    disassembler: Option<Disassembler>,
    source_paths: Vec<PathMapping>,
    progress: Option<Arc<dyn Fn(u64) + Send + Sync>>,
}

impl Options {
    /// Decodes with `families`, on every core, and shows instructions as mnemonics.
    pub fn new(families: &Families) -> Self {
        Self {
            families: families.clone(),
            classified: Classified::default(),
            threads: 0,
            window_bytes: RANGE_BYTES / WINDOWS_IN_A_RANGE,
            busy: AtomicUsize::new(0),
            pool: OnceLock::new(),
            disassembler: None,
            source_paths: Vec::new(),
            progress: None,
        }
    }

    /// Uses this many threads; 0 is one for each core.
    pub fn with_threads(self, threads: usize) -> Self {
        Self {
            threads,
            pool: OnceLock::new(),
            ..self
        }
    }

    /// Cuts traces into ranges of about `bytes`, so that tests can split short ones. Sums of fractions may round
    /// differently.
    #[doc(hidden)]
    pub fn with_range_bytes(self, bytes: u64) -> Self {
        Self {
            window_bytes: (bytes / WINDOWS_IN_A_RANGE).max(1).next_multiple_of(8),
            ..self
        }
    }

    pub(super) fn range_bytes(&self) -> u64 {
        self.window_bytes * WINDOWS_IN_A_RANGE
    }

    /// Takes operand text from `disassembler`. No number depends on it.
    pub fn with_disassembler(self, disassembler: Option<Disassembler>) -> Self {
        Self {
            disassembler,
            ..self
        }
    }

    /// Looks in these folders for source files that did not come with the capture, and lets exports hold them.
    pub fn with_source_paths(self, source_paths: Vec<PathMapping>) -> Self {
        Self {
            source_paths,
            ..self
        }
    }

    /// Calls `progress`, from any thread, with each further count of bytes decoded.
    pub fn with_progress(self, progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self {
            progress: Some(Arc::new(progress)),
            ..self
        }
    }

    /// How many threads decode at once.
    pub fn threads(&self) -> usize {
        static CORES: OnceLock<usize> = OnceLock::new();
        match self.threads {
            0 => *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from)),
            threads => threads,
        }
    }

    /// The families.
    pub fn families(&self) -> &Families {
        &self.families
    }

    /// The disassembler.
    pub fn disassembler(&self) -> Option<&Disassembler> {
        self.disassembler.as_ref()
    }

    /// The folders of source files that the user gave.
    pub fn source_paths(&self) -> &[PathMapping] {
        &self.source_paths
    }

    pub(super) fn advance(&self, bytes: u64) {
        if let Some(progress) = &self.progress {
            progress(bytes);
        }
    }

    /// Counts the calling thread as decoding.
    pub(super) fn occupy(&self) -> Busy<'_> {
        self.busy.fetch_add(1, Relaxed);
        Busy(&self.busy)
    }

    /// Counts one more thread as decoding, if fewer are than may be.
    pub(super) fn occupy_spare(&self) -> Option<Busy<'_>> {
        let max = self.threads();
        self.busy
            .fetch_update(Relaxed, Relaxed, |busy| (busy < max).then_some(busy + 1))
            .ok()
            .map(|_| Busy(&self.busy))
    }

    /// The threads that work in parallel, unless there is to be only one or they cannot be started.
    pub(super) fn pool(&self) -> Option<&rayon::ThreadPool> {
        if self.threads == 1 {
            return None;
        }
        let builder = rayon::ThreadPoolBuilder::new().num_threads(self.threads);
        self.pool.get_or_init(|| builder.build().ok()).as_ref()
    }

    /// `work` for each item, in parallel, with the results in order. Calls can nest.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        use rayon::prelude::*;
        if items.len() > 1
            && let Some(pool) = self.pool()
        {
            // One item at a time, since traces differ much in size.
            return pool.install(|| items.par_iter().with_max_len(1).map(&work).collect());
        }
        items.iter().map(work).collect()
    }
}

/// A thread that counts as decoding.
pub(super) struct Busy<'a>(&'a AtomicUsize);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl std::fmt::Debug for Options {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Options")
            .field("families", &self.families)
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}
