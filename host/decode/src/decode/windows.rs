//! Feeds a trace to its family's decoder, a window at a time.
//!
//! Windows end at fixed bytes of the trace. So a decoder's pieces do not depend on where it started, or on the threads.

use super::error::Problem;
use super::relay::{SpareBatches, relay};
use super::{DecodeError, Options};
use crate::capture::Trace;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wavetap_core::Family;
use wavetap_core::sqtt::{Decoder, Detail, Limit, Sink, Survey, TraceInfo};

const HEADER_BYTES: usize = 8;
/// A shorter trace is not worth a second thread.
const MIN_RELAYED_BYTES: u64 = 1 << 18;

/// A trace whose header has been read.
#[derive(Clone, Copy)]
pub(super) struct Opened<'a> {
    pub(super) trace: &'a Trace,
    pub(super) options: &'a Options,
    pub(super) header: [u8; HEADER_BYTES],
    pub(super) info: TraceInfo,
    family: &'a Arc<dyn Family>,
    detail: Detail,
}

impl Opened<'_> {
    /// The survey of the bytes `stretch`, which are past the header, if they can be read.
    pub(super) fn survey(&self, stretch: Range<u64>) -> Option<Survey> {
        let lead_in = stretch.start.saturating_sub(Survey::LEAD_IN_BYTES as u64);
        let start = (lead_in & !1).max(HEADER_BYTES as u64);
        let within = stretch.start.checked_sub(start)? as usize..(stretch.end - start) as usize;
        let wanted = within.end + Survey::OVERRUN_BYTES;
        let mut window = Vec::with_capacity(wanted);
        let reader = self.trace.open_at(start).ok()?;
        reader.take(wanted as u64).read_to_end(&mut window).ok()?;
        self.family.survey(&self.header, &window, within)
    }
}

/// A decoder, and its place in a trace.
pub(super) struct Feeder<'a> {
    pub(super) opened: Opened<'a>,
    pub(super) decoder: Box<dyn Decoder>,
    /// The bytes that are decoded.
    pub(super) used: u64,
    /// Whether there is no more to decode.
    pub(super) has_ended: bool,
    /// Whether its work may yet be thrown away, and so is no progress.
    is_fork: bool,
    reader: Box<dyn Read + Send + 'a>,
    window: Vec<u8>,
    spare_batches: SpareBatches,
}

impl<'a> Feeder<'a> {
    /// A feeder at the start of `trace`.
    pub(super) fn open(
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
            .take(HEADER_BYTES as u64)
            .read_to_end(&mut start)
            .map_err(|cause| failed(cause.into()))?;
        let header = <[u8; HEADER_BYTES]>::try_from(start)
            .map_err(|start| failed(Problem::TooShort(start.len())))?;
        if crate::capture::is_container(&header) {
            return Err(failed(Problem::Container));
        }
        if let Some(what) = super::error::foreign(header) {
            return Err(failed(Problem::Foreign(what)));
        }
        let known = options.families.iter().find_map(|family| {
            let info = family.recognise(&header)?;
            Some((family, info, family.decoder(&header, detail)?))
        });
        let (family, info, decoder) =
            known.ok_or_else(|| failed(Problem::unrecognised(header, &options.families)))?;
        Ok(Self {
            opened: Opened {
                trace,
                options,
                header,
                info,
                family,
                detail,
            },
            decoder,
            used: 0,
            has_ended: false,
            is_fork: false,
            reader,
            window: header.to_vec(),
            spare_batches: SpareBatches::default(),
        })
    }

    /// A feeder for the bytes after `skipped`, which begins with the first that this one has not used.
    pub(super) fn fork(&self, skipped: &Survey) -> Option<Self> {
        let used = self.used + skipped.counts.bytes;
        Some(Self {
            opened: self.opened,
            decoder: self.decoder.fork(skipped)?,
            used,
            has_ended: false,
            is_fork: true,
            reader: self.opened.trace.open_at(used).ok()?,
            window: Vec::new(),
            spare_batches: self.spare_batches.clone(),
        })
    }

    /// Goes on from where `fork` is.
    pub(super) fn resume(&mut self, fork: Self) {
        self.opened.options.advance(fork.used - self.used);
        *self = Self {
            is_fork: false,
            ..fork
        };
    }

    /// The bytes that are read.
    pub(super) fn position(&self) -> u64 {
        self.used + self.window.len() as u64
    }

    /// Whether there are windows left before the byte `end`.
    pub(super) fn is_before(&self, end: u64) -> bool {
        !self.has_ended && self.position() < end
    }

    /// Decodes a window.
    pub(super) fn advance(&mut self, sink: &mut dyn Sink) -> Result<(), DecodeError> {
        let Opened { trace, options, .. } = self.opened;
        let wanted = options.window_bytes - self.position() % options.window_bytes;
        self.window.reserve(wanted as usize);
        let mut rest = self.reader.by_ref().take(wanted);
        let read = rest.read_to_end(&mut self.window);
        let read = read.map_err(|cause| DecodeError {
            path: trace.path().to_owned(),
            problem: cause.into(),
        })?;
        let last = (read as u64) < wanted;
        let used = self
            .decoder
            .feed(&self.window, last, sink)
            .min(self.window.len());
        let is_stuck = used == 0 && self.window.len() > 2 * Limit::LOOK_AHEAD_BYTES;
        self.has_ended = last || is_stuck;
        self.window.drain(..used);
        self.used += used as u64;
        if !self.is_fork {
            options.advance(used as u64);
        }
        Ok(())
    }

    /// Decodes the windows before the byte `end` into `sink`, or until `stop` says so.
    ///
    /// As soon as a core is free, the waves are built there while `sink` takes them here.
    pub(super) fn run<S: Sink>(
        &mut self,
        end: u64,
        sink: &mut S,
        stop: impl Fn(&S) -> bool,
    ) -> Result<(), DecodeError> {
        while self.is_before(end) && !stop(sink) {
            // Whole waves carry timelines, which the relay does not.
            if self.opened.detail == Detail::PIECES
                && self.position() >= MIN_RELAYED_BYTES
                && let Some(_spare) = self.opened.options.occupy_spare()
                && let Some(outcome) = self.run_apart(end, sink, &stop)
            {
                return outcome;
            }
            self.advance(sink)?;
        }
        Ok(())
    }

    /// Decodes the windows before the byte `end` on a thread of their own, if one can be started.
    fn run_apart<S: Sink>(
        &mut self,
        end: u64,
        sink: &mut S,
        stop: impl Fn(&S) -> bool,
    ) -> Option<Result<(), DecodeError>> {
        let enough = &AtomicBool::new(false);
        std::thread::scope(|scope| {
            // Made in here, so that a panic of the sink drops its end before the thread is waited for.
            let (mut sender, receiver) = relay(self.spare_batches.clone());
            let decode = move || {
                while self.is_before(end) && !enough.load(Relaxed) && !sender.is_closed() {
                    self.advance(&mut sender)?;
                }
                Ok(())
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
