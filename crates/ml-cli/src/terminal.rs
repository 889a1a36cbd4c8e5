//! Standard output for results, and standard error for progress, warnings and errors.

use std::io::{self, Write};
use std::sync::Mutex;

use indicatif::{ProgressBar, ProgressStyle};
use ml_workflow::{Context, Progress};

use crate::failure::Failure;

/// The text with its control characters spelled out, so that a cell cannot command the terminal.
pub(crate) fn inert(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let spell = |c: char| {
        if c.is_control() || reorders(c) { c.escape_default().to_string() } else { c.into() }
    };
    text.chars().map(spell).collect()
}

pub(crate) fn print(text: &str) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    Ok(out.flush()?)
}

pub(crate) fn print_json(object: &serde_json::Value) -> Result<(), Failure> {
    print(&format!("{object:#}\n"))
}

fn tell(label: &str, message: &str) {
    // If standard error is closed, there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "{label}: {}", inert(message));
}

pub(crate) fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| tell("warning", warning));
}

pub(crate) fn note(notes: &[String]) {
    notes.iter().for_each(|note| tell("note", note));
}

pub(crate) fn fail(message: &str, status: u8) -> u8 {
    tell("error", message);
    status
}

/// Runs `work` under a progress bar, which indicatif draws only on a terminal.
pub(crate) fn with_progress<T>(work: impl FnOnce(&Context<'_>) -> T) -> T {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {msg} {elapsed}");
    let bar = ProgressBar::new(1).with_style(style.expect("the template is valid"));
    let stage = Mutex::new(String::new());
    let show = |progress: Progress<'_>| {
        let Ok(mut stage) = stage.lock() else { return };
        let furthest = if *stage == progress.stage { bar.position() } else { 0 };
        progress.stage.clone_into(&mut stage);
        bar.set_message(stage.clone());
        bar.set_length(progress.total as u64);
        bar.set_position(furthest.max(progress.done as u64));
    };
    let result = work(&Context::new().on_progress(&show));
    bar.finish_and_clear();
    result
}
