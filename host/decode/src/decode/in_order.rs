//! Everything that AMD's decoder delivers, in its order.

use super::{Observer, Stitched};
use wavetap_core::sqtt::{CounterSample, Records, Summary, TraceInfo};

/// A warning of AMD's decoder, with its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Info {
    /// The GPU dropped tokens.
    DataLost = 1,
    /// A wave's instructions did not all get addresses.
    StitchIncomplete = 2,
    /// A wave has no end.
    WaveIncomplete = 3,
}

/// One delivery.
#[derive(Clone, Copy, Debug)]
pub enum Delivery<'a> {
    /// The major number of the GPU.
    Generation(u8),
    /// A batch of records.
    Records(Records<'a>),
    /// A whole wave.
    Wave(&'a Stitched<'a>),
    /// A warning.
    Info(Info),
    /// The rate of the constant-rate clock in Hz.
    RealtimeHz(u64),
}

/// An observer of [whole waves](super::Detail::WHOLE_WAVES) that passes them on as AMD's decoder would. Used for
/// several traces, it is like one call with several buffers: what that sends once, it sends once.
#[derive(Debug)]
pub struct InOrder<F> {
    deliver: F,
    counters: Vec<CounterSample>,
    sent: Vec<Info>,
    began: bool,
    sent_rate: bool,
    refused: bool,
}

impl<F: FnMut(Delivery<'_>) -> bool> InOrder<F> {
    /// Passes everything to `deliver`, until it answers `false`.
    pub fn new(deliver: F) -> Self {
        Self {
            deliver,
            counters: Vec::new(),
            sent: Vec::new(),
            began: false,
            sent_rate: false,
            refused: false,
        }
    }

    fn send(&mut self, delivery: Delivery<'_>) {
        if !self.refused {
            self.refused = !(self.deliver)(delivery);
        }
    }

    fn send_once(&mut self, info: Info) {
        if !self.sent.contains(&info) {
            self.sent.push(info);
            self.send(Delivery::Info(info));
        }
    }
}

impl<F: FnMut(Delivery<'_>) -> bool> Observer for InOrder<F> {
    fn begin(&mut self, info: TraceInfo) {
        if !self.began {
            self.began = true;
            self.send(Delivery::Generation(info.generation));
        }
    }

    fn records(&mut self, records: Records<'_>) {
        match records {
            // AMD's decoder delivers all samples in one batch, after the last wave.
            Records::Counters(samples) => self.counters.extend(samples),
            _ => self.send(Delivery::Records(records)),
        }
    }

    fn piece(&mut self, piece: &Stitched<'_>) {
        if !piece.wave.is_finished() && !piece.wave.has_trapped() {
            self.send_once(Info::WaveIncomplete);
        } else if piece.gave_up {
            self.send_once(Info::StitchIncomplete);
        }
        self.send(Delivery::Wave(piece));
    }

    fn end(&mut self, summary: &Summary) {
        if summary.lost_data() {
            self.send(Delivery::Info(Info::DataLost));
        }
        if summary.realtime_hz != 0 && !self.sent_rate {
            self.sent_rate = true;
            self.send(Delivery::RealtimeHz(summary.realtime_hz));
        }
        let counters = std::mem::take(&mut self.counters);
        if !counters.is_empty() {
            self.send(Delivery::Records(Records::Counters(&counters)));
        }
    }

    fn has_enough(&self) -> bool {
        self.refused
    }
}
