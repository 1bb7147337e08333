//! `wavetap tokens`

use crate::console;
use crate::failure::{Failure, Outcome};
use serde_json::{Map, Value, json};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use wavetap_core::sqtt::token::Kind;
use wavetap_core::sqtt::{Records, TimedToken, TraceInfo};
use wavetap_host::Families;
use wavetap_trace::capture::{Trace, TracedDispatch};
use wavetap_trace::decode::{Detail, Observer, Options, decode, describe};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// One shader engine's trace
    file: PathBuf,

    /// List padding too
    #[arg(long)]
    padding: bool,

    /// Print JSON, one token a line after a line about the trace
    #[arg(long)]
    json: bool,
}

/// The observer that prints each token.
struct TokenPrinter<'a, W> {
    args: &'a Args,
    out: W,
    written: io::Result<()>,
}

impl<W: Write> TokenPrinter<'_, W> {
    fn heading(&mut self, info: TraceInfo) -> io::Result<()> {
        let TraceInfo {
            generation,
            version,
            cu,
            simds,
            ..
        } = info;
        if self.args.json {
            let about = json!({"version": 1, "gfxip": generation, "trace_version": version, "cu": cu, "simd_mask": simds});
            return writeln!(self.out, "{about}");
        }
        writeln!(
            self.out,
            "{} trace of compute unit {cu}, SIMD mask {simds:#x}",
            describe(info)
        )?;
        writeln!(
            self.out,
            "{:>12} {:>12}  {:>18}  token",
            "byte", "cycle", "bits"
        )
    }

    fn token(&mut self, timed: &TimedToken) -> io::Result<()> {
        let token = timed.token();
        let raw = format!(
            "{:0digits$x}",
            token.raw(),
            digits = token.bits() as usize / 4
        );
        if !self.args.json {
            let half = if timed.offset.is_multiple_of(8) {
                "  "
            } else {
                ".5"
            };
            return writeln!(
                self.out,
                "{:>10}{half} {:>12}  {raw:>18}  {token}",
                timed.offset / 8,
                timed.time
            );
        }
        let mut fields = Map::new();
        for (field, value) in token.fields() {
            // A field that a token has several times is a list.
            let all: Vec<_> = token
                .fields()
                .filter(|other| other.0 == field)
                .map(|other| other.1)
                .collect();
            fields.insert(
                field.to_string().to_lowercase(),
                if all.len() > 1 {
                    all.into()
                } else {
                    Value::from(value)
                },
            );
        }
        let kind = token.kind().to_string();
        writeln!(
            self.out,
            "{}",
            json!({"bit": timed.offset, "time": timed.time, "kind": kind, "raw": raw, "fields": fields})
        )
    }
}

impl<W: Write> Observer for TokenPrinter<'_, W> {
    fn begin(&mut self, info: TraceInfo) {
        self.written = self.heading(info);
    }

    fn records(&mut self, records: Records<'_>) {
        let Records::Tokens(tokens) = records else {
            return;
        };
        for timed in tokens {
            if self.written.is_err() {
                return;
            }
            if self.args.padding || timed.token().kind() != Kind::NOP {
                self.written = self.token(timed);
            }
        }
    }

    fn has_enough(&self) -> bool {
        self.written.is_err()
    }
}

impl Args {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        let dispatch = TracedDispatch::new(1, vec![Trace::file(&self.file, 0)], []);
        let mut printer = TokenPrinter {
            args: &self,
            out: BufWriter::new(io::stdout().lock()),
            written: Ok(()),
        };
        let decoded = decode(
            &dispatch,
            &dispatch.traces[0],
            &Options::new(families),
            Detail::TOKENS,
            &mut printer,
        );
        let decoded = decoded.map_err(|error| Failure::input(console::with_remedy(error)))?;
        let written = printer.written.and_then(|()| printer.out.flush());
        // Decoding that was stopped early has nothing true to say about the trace.
        if written.is_ok() {
            for warning in decoded.warnings {
                console::warn(console::with_remedy(warning));
            }
        }
        console::printed(written)
    }
}
