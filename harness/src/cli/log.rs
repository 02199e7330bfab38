//! Where tracing's events go: to the log of the cell that they come from, and with `-v` to standard error too.

use std::fmt::Write as _;

use hopcheck_core::base::text::with_short_lines;
use hopcheck_core::yaml::Invalid;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::terminal::REDACTOR;
use crate::live::{self, LOG_TARGET, WARNING_TARGET};

const VARIABLE: &str = "HOPCHECK_LOG";

struct Log {
    to_cell: Targets,
    to_terminal: Targets,
}

/// `verbosity` is how often `-v` was given. Without it, HOPCHECK_LOG says what the terminal shows.
pub fn start(verbosity: u8) -> Result<(), Invalid> {
    let levels = |own: Level, others: Level| Targets::new().with_target("hopcheck", own).with_default(others);
    let to_cell = levels(Level::DEBUG, Level::WARN);
    let to_terminal = match verbosity {
        0 => from_environment()?,
        1 => to_cell.clone(),
        _ => levels(Level::TRACE, Level::DEBUG),
    };
    // A program that calls `hopcheck::tests` may have a subscriber of its own, which then stays.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Log { to_cell, to_terminal }));
    Ok(())
}

fn from_environment() -> Result<Targets, Invalid> {
    let written = std::env::var(VARIABLE).unwrap_or_default().replace(' ', "");
    if written.is_empty() {
        return Ok(Targets::new());
    }
    // tracing would take a misspelt level for the name of a crate, and show nothing.
    let is_level =
        |part: &str| part.contains('=') || part.starts_with("hopcheck") || part.parse::<LevelFilter>().is_ok();
    written.parse().ok().filter(|_| written.split(',').all(is_level)).ok_or_else(|| {
        Invalid(format!(
            "{VARIABLE}: `{written}` is no level; write debug, trace, or a list such as hopcheck=debug,kube=trace"
        ))
    })
}

impl<S: Subscriber> Layer<S> for Log {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        let wants = |targets: &Targets| targets.would_enable(metadata.target(), metadata.level());
        metadata.is_event() && (wants(&self.to_cell) || wants(&self.to_terminal))
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let target = event.metadata().target();
        let level = event.metadata().level();
        let mut line = Line(if target.starts_with("hopcheck") { String::new() } else { format!("{target}: ") });
        event.record(&mut line);
        let history = live::current_history();
        let text = match &history {
            // The history has cleaned its own lines.
            _ if target == LOG_TARGET => line.0,
            _ => REDACTOR.clean_strictly(&line.0),
        };
        if let Some(history) =
            history.as_ref().filter(|_| target != LOG_TARGET && self.to_cell.would_enable(target, level))
        {
            history.log(*level, &text);
        }
        if target == WARNING_TARGET {
            super::terminal::to_standard_error(&format!("warning: {text}"));
        } else if self.to_terminal.would_enable(target, level) {
            let cell = history.map_or(String::new(), |history| format!("{} {:.3}s: ", history.cell, history.now()));
            super::terminal::to_standard_error(&format!("{level} {cell}{}", with_short_lines(text.trim_end())));
        }
    }
}

/// An event's message, and then its other fields.
struct Line(String);

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        let _ = match field.name() {
            "message" => write!(self.0, "{value:?}"),
            name => write!(self.0, " {name}={value:?}"),
        };
    }
}
