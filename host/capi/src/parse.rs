//! One call of the decoder, over any number of traces.

use crate::callbacks::{BuffersFn, Callback, RecordsFn};
use crate::code::{Code, writer_of};
use crate::layouts::Status;
use crate::records::RecordSender;
use wavetap_core::Gfx;
use wavetap_core::sqtt::stitch::Stitcher;
use wavetap_core::sqtt::{Damage, Detail, Piece, Records, Sink, Summary, TimedToken};
use wavetap_decode::decode::{InOrder, Observer};

/// Where a call's traces come from.
pub(crate) enum Traces<'a> {
    One(&'a [u8]),
    Lent(Callback<BuffersFn>),
}

/// Delivers the records of each trace, up to and including those of the first that is invalid.
pub(crate) fn parse(
    traces: Traces<'_>,
    mut code: Code,
    records: Callback<RecordsFn>,
) -> Result<(), Status> {
    let mut sender = RecordSender::new(records);
    // AMD's decoder does not look at the callback's result here, so callers may return anything.
    let mut observer = InOrder::new(|delivery| {
        sender.deliver(delivery);
        true
    });
    match traces {
        Traces::One([]) => {}
        Traces::One(trace) => decode(trace, &mut code, &mut observer)?,
        Traces::Lent(mut lender) => {
            while let Some(trace) = lender.next_buffer() {
                decode(trace, &mut code, &mut observer)?;
            }
        }
    }
    Ok(())
}

fn decode(trace: &[u8], code: &mut Code, observer: &mut dyn Observer) -> Result<(), Status> {
    let opened = writer_of(trace).and_then(|(writer, family)| {
        let info = family
            .recognise(trace)
            .filter(|info| trace.len() > info.header_bytes.into())?;
        Some((writer, info, family.decoder(trace, Detail::WHOLE_WAVES)?))
    });
    let (writer, info, mut decoder) = opened.ok_or(Status::INVALID_SHADER_DATA)?;
    observer.begin(info);
    let mut waves = Waves {
        stitcher: Stitcher::new(info),
        writer,
        code,
        observer,
    };
    decoder.feed(trace, true, &mut waves);
    let summary = decoder.finish(&mut waves);
    observer.end(&summary);
    verdict(&summary)
}

/// A buffer that filled ends inside a token, which is no fault.
fn verdict(summary: &Summary) -> Result<(), Status> {
    let invalid = summary.damage.stops_decoding() && summary.damage != Damage::CUT_TOKEN;
    if invalid {
        Err(Status::INVALID_SHADER_DATA)
    } else {
        Ok(())
    }
}

struct Waves<'a> {
    stitcher: Stitcher,
    writer: Gfx,
    code: &'a mut Code,
    observer: &'a mut dyn Observer,
}

impl Sink for Waves<'_> {
    fn records(&mut self, records: Records<'_>) {
        self.observer.records(records);
    }

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        let wave = self
            .stitcher
            .stitch(piece, &mut |pc| self.code.fetch(self.writer, pc));
        self.observer.piece(&wave);
        wave.taken
    }
}

/// Gives every token of `trace` to `each`.
pub(crate) fn list_tokens(trace: &[u8], each: impl FnMut(&TimedToken)) -> Result<(), Status> {
    struct Tokens<F>(F);

    impl<F: FnMut(&TimedToken)> Sink for Tokens<F> {
        fn records(&mut self, records: Records<'_>) {
            if let Records::Tokens(tokens) = records {
                for token in tokens {
                    (self.0)(token);
                }
            }
        }

        fn piece(&mut self, piece: Piece<'_>) -> usize {
            piece.ready
        }
    }

    let decoder = writer_of(trace).and_then(|(_, family)| family.decoder(trace, Detail::TOKENS));
    let mut decoder = decoder.ok_or(Status::INVALID_SHADER_DATA)?;
    let mut tokens = Tokens(each);
    decoder.feed(trace, true, &mut tokens);
    verdict(&decoder.finish(&mut tokens))
}
