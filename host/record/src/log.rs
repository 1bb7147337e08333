//! The log that `WAVETAP_LOG` asks for, in the program and in the tool library alike.
//!
//! Without a subscriber, each `tracing` call costs one comparison.

use std::fmt;
use std::io::Write;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::{DefaultFields, FmtSpan, FormatFields, Writer};
use tracing_subscriber::fmt::time::{FormatTime, Uptime};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::{Registry, util::SubscriberInitExt};
use wavetap_host::diagnostic::Diagnostic;

const VARIABLE: &str = "WAVETAP_LOG";

/// The variable holds neither a level nor a list of modules with levels.
#[derive(Debug, thiserror::Error)]
#[error(
    "{VARIABLE}={0} is ignored; give a level (error, warn, info, debug or trace) or a list such as \
     info,wavetap_host=debug"
)]
pub struct BadFilter(String);

impl Diagnostic for BadFilter {
    fn code(&self) -> &'static str {
        "bad_log_filter"
    }
}

/// Starts each line with its process, since the launcher and every profiled process write to one standard error.
struct ProcessAndUptime(Uptime);

impl FormatTime for ProcessAndUptime {
    fn format_time(&self, line: &mut Writer<'_>) -> fmt::Result {
        write!(line, "[{}]", std::process::id())?;
        self.0.format_time(line)
    }
}

/// Writes events with no thread-local state. The usual formatter keeps its buffer in some, and panics in the exit
/// handlers that call into the tool library, since those run after thread-local destructors.
struct PlainLines(ProcessAndUptime);

impl PlainLines {
    fn format(&self, event: &Event<'_>, line: &mut String) -> fmt::Result {
        let mut line = Writer::new(line);
        self.0.format_time(&mut line)?;
        write!(
            line,
            " {:>5} {}: ",
            event.metadata().level(),
            event.metadata().target()
        )?;
        DefaultFields::new().format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
}

impl<S: Subscriber> Layer<S> for PlainLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = String::new();
        if self.format(event, &mut line).is_ok() {
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
    }
}

/// What the variable asks for, if it is set.
fn targets() -> Result<Option<Targets>, BadFilter> {
    let asked = std::env::var_os(VARIABLE).unwrap_or_default();
    let asked = asked.to_string_lossy().to_lowercase().replace(' ', "");
    if asked.is_empty() {
        return Ok(None);
    }
    // A bare word that is no level would be taken for a module's name, and match nothing.
    let is_plain = |part: &str| {
        part.starts_with("wavetap") || part.contains('=') || part.parse::<LevelFilter>().is_ok()
    };
    match asked.parse() {
        Ok(targets) if asked.split(',').all(is_plain) => Ok(Some(targets)),
        _ => Err(BadFilter(asked)),
    }
}

/// Sends the program's log to standard error, if the variable asks for one.
pub fn start() -> Result<(), BadFilter> {
    if let Some(targets) = targets()? {
        let subscriber = tracing_subscriber::fmt()
            .with_writer(std::io::stderr)
            .log_internal_errors(false)
            .with_timer(ProcessAndUptime(Uptime::default()))
            .with_span_events(FmtSpan::CLOSE)
            .with_max_level(LevelFilter::TRACE)
            .finish();
        subscriber.with(targets).init();
    }
    Ok(())
}

/// The same for the tool library. The launcher has read the variable too, and has pointed out any mistake in it.
pub fn start_in_tool() {
    if let Ok(Some(targets)) = targets() {
        let lines = PlainLines(ProcessAndUptime(Uptime::default()));
        // The library comes here again if its first start failed, and the log is then running already.
        let _ = Registry::default().with(lines).with(targets).try_init();
    }
}
