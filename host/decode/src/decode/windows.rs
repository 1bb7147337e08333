//! Feeds a trace to its family's decoder, a window at a time.

use super::error::Problem;
use super::relay::relay;
use super::{DecodeError, Options};
use crate::capture::Trace;
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wavetap_core::sqtt::{Decoder, Detail, Limit, Sink, Summary, TraceInfo};

/// The bytes that are read at a time. Few enough to stay in the cache between the read and the scan.
const WINDOW: usize = 4 * Limit::LOOK_AHEAD_BYTES;

/// A trace whose header has been read.
pub(super) struct Opened<'a> {
    pub(super) header: [u8; 8],
    pub(super) info: TraceInfo,
    detail: Detail,
    feeder: Feeder<'a>,
}

struct Feeder<'a> {
    trace: &'a Trace,
    options: &'a Options,
    reader: Box<dyn Read + Send + 'a>,
    decoder: Box<dyn Decoder>,
    window: Vec<u8>,
    used: u64,
}

impl<'a> Opened<'a> {
    pub(super) fn new(
        trace: &'a Trace,
        options: &'a Options,
        detail: Detail,
    ) -> Result<Self, DecodeError> {
        let failed = |problem| DecodeError {
            path: trace.path().to_owned(),
            problem,
        };
        let mut reader = trace.open().map_err(|cause| failed(cause.into()))?;
        let mut start = Vec::new();
        reader
            .by_ref()
            .take(8)
            .read_to_end(&mut start)
            .map_err(|cause| failed(cause.into()))?;
        let header =
            <[u8; 8]>::try_from(start).map_err(|start| failed(Problem::TooShort(start.len())))?;
        if crate::capture::is_container(&header) {
            return Err(failed(Problem::Container));
        }
        if let Some(what) = super::error::foreign(header) {
            return Err(failed(Problem::Foreign(what)));
        }
        let mut families = options.families.iter();
        let known = families.find_map(|family| {
            Some((family.recognise(&header)?, family.decoder(&header, detail)?))
        });
        let (info, decoder) =
            known.ok_or_else(|| failed(Problem::unrecognised(header, &options.families)))?;
        let feeder = Feeder {
            trace,
            options,
            reader,
            decoder,
            window: header.to_vec(),
            used: 0,
        };
        Ok(Self {
            header,
            info,
            detail,
            feeder,
        })
    }

    /// Decodes the trace into `sink` until it ends or `stop` says so, and returns how many bytes were read.
    ///
    /// As soon as a core is free, the waves are built there while `sink` takes them here.
    pub(super) fn run<S: Sink>(
        self,
        sink: &mut S,
        stop: impl Fn(&S) -> bool,
    ) -> Result<(Summary, u64), DecodeError> {
        let Self {
            mut feeder, detail, ..
        } = self;
        let _busy = feeder.options.occupy();
        while feeder.advance(sink)? && !stop(sink) {
            // Whole waves carry timelines, which the relay does not.
            if detail == Detail::PIECES
                && let Some(_spare) = feeder.options.occupy_spare()
                && let Some(outcome) = feeder.run_apart(sink, &stop)
            {
                return Ok((outcome?, feeder.used));
            }
        }
        Ok((feeder.decoder.finish(sink), feeder.used))
    }
}

impl Feeder<'_> {
    /// Decodes a window, and says whether there is more.
    fn advance(&mut self, sink: &mut dyn Sink) -> Result<bool, DecodeError> {
        let wanted = WINDOW - self.window.len();
        self.window.reserve_exact(wanted);
        let read = self
            .reader
            .by_ref()
            .take(wanted as u64)
            .read_to_end(&mut self.window);
        let read = read.map_err(|cause| DecodeError {
            path: self.trace.path().to_owned(),
            problem: cause.into(),
        })?;
        let last = read < wanted;
        let used = self
            .decoder
            .feed(&self.window, last, sink)
            .min(self.window.len());
        self.window.drain(..used);
        self.used += used as u64;
        self.options.advance(used as u64);
        Ok(!last && used > 0)
    }

    /// Decodes the other windows on a thread of their own, if one can be started.
    fn run_apart<S: Sink>(
        &mut self,
        sink: &mut S,
        stop: impl Fn(&S) -> bool,
    ) -> Option<Result<Summary, DecodeError>> {
        let enough = &AtomicBool::new(false);
        std::thread::scope(|scope| {
            // Made in here, so that a panic of the sink drops its end before the thread is waited for.
            let (mut sender, mut receiver) = relay();
            let decode = move || {
                while self.advance(&mut sender)? {
                    if enough.load(Relaxed) || sender.is_closed() {
                        break;
                    }
                }
                Ok(self.decoder.finish(&mut sender))
            };
            let thread = std::thread::Builder::new()
                .spawn_scoped(scope, decode)
                .ok()?;
            while receiver.deliver(sink) {
                enough.store(stop(sink), Relaxed);
            }
            Some(
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        })
    }
}
