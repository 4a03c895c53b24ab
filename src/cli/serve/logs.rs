//! The webhook's log.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Only our own lines are kept: a library's might quote an object, env values and all.
pub fn init(format: Format, level: Level) {
    let lines =
        fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    let lines = match format {
        Format::Text => lines.boxed(),
        Format::Json => lines.json().flatten_event(true).boxed(),
    };
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    // Fails only if the program that embeds us has a logger, which then serves.
    let _ = tracing_subscriber::registry().with(lines).with(ours).try_init();
}
