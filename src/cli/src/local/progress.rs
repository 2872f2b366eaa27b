//! Progress: a line for each event, and for what takes long a spinner or a periodic reminder.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use loam_engine::EventSink;
use loam_lang::diagnostic::printable;
use loam_model::address::ObjectAddr;
use loam_model::event::{Activity, Event};
use loam_model::json::stream::Message;
use loam_model::render;

use super::ui::{Audience, Ui};

const FRAME: Duration = Duration::from_millis(100);
const REMINDER_SECONDS: u64 = 10;

pub struct Progress {
    ui: Arc<Ui>,
    running: Mutex<HashMap<(ObjectAddr, Activity), Running>>,
}

struct Running {
    since: Instant,
    reminders: u64,
    spinner: Option<ProgressBar>,
}

impl Progress {
    pub fn start(ui: Arc<Ui>) -> Arc<Self> {
        let progress = Arc::new(Self { ui, running: Mutex::default() });
        let weak = Arc::downgrade(&progress);
        tokio::spawn(async move {
            while weak.upgrade().map(|progress| progress.redraw()).is_some() {
                tokio::time::sleep(FRAME).await;
            }
        });
        progress
    }

    fn running(&self) -> MutexGuard<'_, HashMap<(ObjectAddr, Activity), Running>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn redraw(&self) {
        for ((address, activity), running) in self.running().iter_mut() {
            let elapsed = running.since.elapsed();
            let text = || {
                let (verb, seconds) = (verb(*activity), elapsed.as_secs());
                printable(&format!("{address}: Still {verb}... [{seconds}s elapsed]"))
            };
            if let Some(live) = &self.ui.live {
                let spinner = running.spinner.get_or_insert_with(|| live.add(spinner()));
                spinner.set_message(text());
                spinner.tick();
            } else if elapsed.as_secs() / REMINDER_SECONDS > running.reminders {
                running.reminders = elapsed.as_secs() / REMINDER_SECONDS;
                self.ui.say(&text(), |text| Message::progress(address, *activity, elapsed, text));
            }
        }
    }
}

impl EventSink for Progress {
    fn event(&self, event: Event) {
        if self.ui.audience == Audience::Program {
            return;
        }
        match &event {
            Event::Started { address, activity, .. } => {
                let running = Running { since: Instant::now(), reminders: 0, spinner: None };
                self.running().insert((address.clone(), *activity), running);
            }
            Event::Finished { address, activity, .. } => {
                self.running().remove(&(address.clone(), *activity));
            }
            Event::ProvisionerOutput { .. } => {}
        }
        match (render::event(&event), self.ui.is_stream()) {
            (text, true) => self.ui.send(Message::event(&event, &text.unwrap_or_default())),
            (Some(text), false) => self.ui.line(text),
            (None, false) => {}
        }
    }
}

/// It vanishes when it is dropped.
fn spinner() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
    ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear)
}

fn verb(activity: Activity) -> &'static str {
    match activity {
        Activity::Refresh => "refreshing",
        Activity::Import => "importing",
        Activity::Read => "reading",
        Activity::Create => "creating",
        Activity::Update => "modifying",
        Activity::Delete => "destroying",
        Activity::Forget => "forgetting",
        Activity::Open => "opening",
        Activity::Renew => "renewing",
        Activity::Close => "closing",
    }
}
