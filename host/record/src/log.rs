//! The log that `WAVETAP_LOG` asks for, in the program and in the tool library alike.
//!
//! Without a subscriber, each `tracing` call costs one comparison.

use std::fmt;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::{FmtSpan, Writer};
use tracing_subscriber::fmt::time::{FormatTime, Uptime};
use tracing_subscriber::{layer::SubscriberExt, util::SubscriberInitExt};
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

/// Sends the log to standard error, if the variable asks for one.
pub fn start() -> Result<(), BadFilter> {
    let asked = std::env::var_os(VARIABLE).unwrap_or_default();
    let asked = asked.to_string_lossy().to_lowercase().replace(' ', "");
    if asked.is_empty() {
        return Ok(());
    }
    // A bare word that is no level would be taken for a module's name, and match nothing.
    let is_plain = |part: &str| {
        part.starts_with("wavetap") || part.contains('=') || part.parse::<LevelFilter>().is_ok()
    };
    let targets = match asked.parse::<Targets>() {
        Ok(targets) if asked.split(',').all(is_plain) => targets,
        _ => return Err(BadFilter(asked)),
    };
    let subscriber = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .log_internal_errors(false)
        .with_timer(ProcessAndUptime(Uptime::default()))
        .with_span_events(FmtSpan::CLOSE)
        .with_max_level(LevelFilter::TRACE)
        .finish();
    // The tool library comes here again if its first start failed, and the log is then running already.
    let _ = subscriber.with(targets).try_init();
    Ok(())
}
