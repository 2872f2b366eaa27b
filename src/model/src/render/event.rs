//! Lines of progress.

use std::time::Duration;

use super::style::one_line;
use crate::event::{Activity, Event};

/// Some providers put a whole document in an id.
const MAX_ID_CHARACTERS: usize = 80;

/// One line of progress, without a final newline. `None` for an event that people need not see.
pub fn event(event: &Event) -> Option<String> {
    let line = match event {
        Event::Started { address, activity, id } => {
            format!("{address}: {}...{}", words(*activity).0, id_note(id.as_deref()))
        }
        Event::Finished { activity: Activity::Refresh, error: None, .. } => return None,
        Event::Finished { address, activity, id, elapsed, error } => {
            let (noun, elapsed) = (words(*activity).1, duration(*elapsed));
            match error {
                Some(error) => format!("{address}: {noun} failed after {elapsed}: {error}"),
                None => {
                    format!("{address}: {noun} complete after {elapsed}{}", id_note(id.as_deref()))
                }
            }
        }
        Event::ProvisionerOutput { address, provisioner, line } => {
            format!("{address} ({provisioner}): {line}")
        }
    };
    Some(one_line(line))
}

/// What the activity is called while it lasts, and afterwards.
fn words(activity: Activity) -> (&'static str, &'static str) {
    match activity {
        Activity::Refresh => ("Refreshing state", "Refresh"),
        Activity::Import => ("Importing", "Import"),
        Activity::Read => ("Reading", "Read"),
        Activity::Create => ("Creating", "Creation"),
        Activity::Update => ("Modifying", "Modifications"),
        Activity::Delete => ("Destroying", "Destruction"),
        Activity::Forget => ("Removing from state", "Removal from state"),
        Activity::Open => ("Opening", "Open"),
        Activity::Renew => ("Renewing", "Renew"),
        Activity::Close => ("Closing", "Close"),
    }
}

fn id_note(id: Option<&str>) -> String {
    let note = |id: &str| match id.char_indices().nth(MAX_ID_CHARACTERS) {
        Some((cut, _)) => format!(" [id={}...]", &id[..cut]),
        None => format!(" [id={id}]"),
    };
    id.map(note).unwrap_or_default()
}

/// `7s`, `1m7s` or `1h0m7s`
fn duration(elapsed: Duration) -> String {
    let total = elapsed.as_secs();
    match (total / 3600, total / 60 % 60, total % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{hours}h{minutes}m{seconds}s"),
    }
}
