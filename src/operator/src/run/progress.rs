//! What a run's events add up to: counts, and a log.

use std::collections::{BTreeSet, VecDeque};

use loam_api::RunProgress;
use loam_model::event::{Activity, Event};
use loam_model::render;

const MAX_LOG_BYTES: usize = 900_000;
const MAX_RUNNING_SHOWN: usize = 20;

#[derive(Default)]
pub struct Progress {
    done: u32,
    failed: u32,
    running: BTreeSet<String>,
    /// The last lines.
    lines: VecDeque<String>,
    bytes: usize,
    dropped: usize,
}

impl Progress {
    pub fn add(&mut self, event: &Event) {
        match event {
            Event::Started { address, activity, .. } if is_planned(*activity) => {
                self.running.insert(address.to_string());
            }
            Event::Finished { address, activity, error, .. } if is_planned(*activity) => {
                self.running.remove(&address.to_string());
                *(if error.is_some() { &mut self.failed } else { &mut self.done }) += 1;
            }
            _ => {}
        }
        if let Some(line) = render::event(event) {
            self.bytes += line.len() + 1;
            self.lines.push_back(line + "\n");
        }
        while self.bytes > MAX_LOG_BYTES
            && let Some(line) = self.lines.pop_front()
        {
            self.bytes -= line.len();
            self.dropped += 1;
        }
    }

    pub fn counts(&self, total: u32) -> RunProgress {
        let running = self.running.iter().take(MAX_RUNNING_SHOWN).cloned().collect();
        RunProgress { total, done: self.done.min(total), failed: self.failed, running }
    }

    pub fn log(&self) -> String {
        let gap =
            (self.dropped > 0).then(|| format!("({} earlier lines are left out)\n", self.dropped));
        gap.iter().chain(&self.lines).map(String::as_str).collect()
    }
}

fn is_planned(activity: Activity) -> bool {
    use Activity::{Create, Delete, Forget, Read, Update};
    matches!(activity, Create | Update | Delete | Forget | Read)
}
