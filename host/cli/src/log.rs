//! The log that `WAVETAP_LOG` asks for. Without a subscriber, each `tracing` call costs one comparison.

use crate::console;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::{self, format::FmtSpan};
use tracing_subscriber::{layer::SubscriberExt, util::SubscriberInitExt};

const VARIABLE: &str = "WAVETAP_LOG";

pub(crate) fn start() {
    let asked = std::env::var_os(VARIABLE)
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
        .replace(' ', "");
    if asked.is_empty() {
        return;
    }
    // A bare word that is no level would be taken for a module's name, and match nothing.
    let is_plain = |part: &str| {
        part.starts_with("wavetap") || part.contains('=') || part.parse::<LevelFilter>().is_ok()
    };
    match asked.parse::<Targets>() {
        Ok(targets) if asked.split(',').all(is_plain) => {
            let lines = fmt::fmt()
                .with_writer(std::io::stderr)
                .log_internal_errors(false);
            let lines = lines
                .with_timer(fmt::time::uptime())
                .with_span_events(FmtSpan::CLOSE);
            lines
                .with_max_level(LevelFilter::TRACE)
                .finish()
                .with(targets)
                .init();
        }
        _ => console::warn(format!(
            "{VARIABLE}={asked} is ignored; give a level (error, warn, info, debug or trace) or a list such as \
             info,wavetap_host=debug"
        )),
    }
}
