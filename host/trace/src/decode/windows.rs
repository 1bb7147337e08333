//! Feeds a trace to its family's decoder, a window at a time.

use super::error::Problem;
use super::{DecodeError, Options};
use crate::capture::Trace;
use std::io::Read;
use std::sync::Arc;
use wavetap_core::Family;
use wavetap_core::sqtt::{Decoder, Detail, Limit, Sink, Summary, TraceInfo};

/// Small enough to stay in the cache between the read and the scan.
const WINDOW: usize = 4 * Limit::LOOK_AHEAD_BYTES;

/// A trace whose header has been read.
pub(super) struct Opened<'a> {
    pub(super) family: &'a Arc<dyn Family>,
    pub(super) header: [u8; 8],
    pub(super) info: TraceInfo,
    trace: &'a Trace,
    reader: Box<dyn Read + 'a>,
    decoder: Box<dyn Decoder>,
}

impl<'a> Opened<'a> {
    pub(super) fn new(trace: &'a Trace, options: &'a Options, detail: Detail) -> Result<Self, DecodeError> {
        let failed = |problem| DecodeError { path: trace.path().to_owned(), problem };
        let (mut reader, mut start) = (trace.open().map_err(|cause| failed(cause.into()))?, Vec::new());
        reader.by_ref().take(8).read_to_end(&mut start).map_err(|cause| failed(cause.into()))?;
        let header = <[u8; 8]>::try_from(start).map_err(|start| failed(Problem::TooShort(start.len())))?;
        if let Some(what) = super::error::foreign(header) {
            return Err(failed(Problem::Foreign(what)));
        }
        let mut families = options.families.iter();
        let known =
            families.find_map(|family| Some((family, family.recognise(&header)?, family.decoder(&header, detail)?)));
        let (family, info, decoder) = known.ok_or_else(|| failed(Problem::unrecognised(header, &options.families)))?;
        Ok(Self { family, header, info, trace, reader, decoder })
    }

    /// Decodes the trace into `sink` until it ends or `stop` says so, and returns how many bytes were read.
    pub(super) fn run<S: Sink>(
        mut self,
        sink: &mut S,
        options: &Options,
        stop: impl Fn(&S) -> bool,
    ) -> Result<(Summary, u64), DecodeError> {
        let mut window = Vec::with_capacity(WINDOW);
        window.extend(self.header);
        let mut total = 0;
        loop {
            let wanted = WINDOW - window.len();
            let read = self.reader.by_ref().take(wanted as u64).read_to_end(&mut window);
            let read =
                read.map_err(|cause| DecodeError { path: self.trace.path().to_owned(), problem: cause.into() })?;
            let last = read < wanted;
            let used = self.decoder.feed(&window, last, sink).min(window.len());
            window.drain(..used);
            total += used as u64;
            options.advance(used as u64);
            if last || used == 0 || stop(sink) {
                return Ok((self.decoder.finish(sink), total));
            }
        }
    }
}
