//! Which files of its source a plan depends on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use loam_engine::EventSink;
use loam_lang::Value;
use loam_model::event::Event;
use loam_model::plan::Plan;

use crate::api;
use crate::controller::Events;
use crate::directory::within;

/// Passes events on, and notes what functions read.
pub struct Reads {
    events: Arc<Events>,
    trees: Mutex<BTreeSet<PathBuf>>,
    paths: Mutex<BTreeSet<PathBuf>>,
}

impl EventSink for Reads {
    fn event(&self, event: Event) {
        self.events.event(event);
    }

    fn file_read(&self, path: &Path) {
        self.paths.lock().unwrap_or_else(PoisonError::into_inner).insert(path.into());
    }
}

impl Reads {
    pub fn new(events: Arc<Events>) -> Self {
        Self { events, trees: Mutex::default(), paths: Mutex::default() }
    }

    pub fn add_tree(&self, path: &Path) {
        self.trees.lock().unwrap_or_else(PoisonError::into_inner).insert(path.into());
    }

    /// Nobody tells what a provider or provisioner reads, but something must name it to them.
    pub fn add_named(&self, plan: &Plan, source: &Path, root_dir: &Path) {
        let state = plan.prior_state.to_json();
        let state = String::from_utf8_lossy(&state);
        let mut texts = vec![&*state];
        plan.changes.iter().for_each(|change| collect_strings(&change.after, &mut texts));
        let named: BTreeSet<_> =
            texts.into_iter().flat_map(|text| paths_in(text, source)).collect();
        let named = named.into_iter().map(|path| root_dir.join(path));
        named.filter(|path| path.exists()).for_each(|path| self.add_tree(&path));

        // Provisioners' commands and providers' settings are in no value of the plan. A directory
        // in the text is often just the start of a path, so only files count.
        for module in plan.configuration.modules.values() {
            for path in module.files.values().flat_map(|text| paths_in(text, source)) {
                let starts = [root_dir.join(&module.dir), root_dir.into()];
                let places = starts.map(|start| start.join(path.trim_start_matches('/')));
                places.iter().filter(|it| it.is_file()).for_each(|file| self.file_read(file));
            }
        }
    }

    /// Leaves out what is outside `source`, and what a tree or the root module's directory covers.
    pub fn report(&self, source: &Path, root_dir: &Path) -> api::Reads {
        let relative = |path: &Path| within(path.strip_prefix(source).ok()?);
        let take = |set: &Mutex<BTreeSet<PathBuf>>| -> BTreeSet<_> {
            let set = set.lock().unwrap_or_else(PoisonError::into_inner);
            set.iter().filter_map(|path| relative(path)).collect()
        };
        let (mut trees, paths) = (take(&self.trees), take(&self.paths));
        trees.extend(relative(root_dir));
        let uncovered = |set: &BTreeSet<PathBuf>| {
            let covered = |path: &Path| path.ancestors().skip(1).any(|dir| trees.contains(dir));
            let kept = set.iter().filter(|path| !covered(path));
            kept.map(|path| path.to_string_lossy().into_owned()).collect()
        };
        api::Reads { trees: uncovered(&trees), paths: uncovered(&paths) }
    }
}

/// The parts of a text that could be paths out of a module's directory.
fn paths_in<'a>(text: &'a str, source: &'a Path) -> impl Iterator<Item = &'a str> {
    let is_in_path = |it: char| it.is_alphanumeric() || "/._-+@~%".contains(it);
    let leads_out = move |word: &&str| {
        let climbs = || word.split('/').any(|step| step == "..");
        (word.contains("..") && climbs())
            || (word.starts_with('/') && Path::new(word).starts_with(source))
    };
    // A path with spaces is a whole string, and one in a command is a word.
    text.split('"').chain(text.split(move |it| !is_in_path(it))).filter(leads_out)
}

fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    strings.extend(value.as_str());
    value.children().for_each(|(_, child)| collect_strings(child, strings));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &str, expected: &str) {
        let found: Vec<_> = paths_in(text, Path::new("/run/source")).collect();
        assert!(found.contains(&expected), "{found:?}");
    }

    #[test]
    fn paths_are_found_in_commands_and_json() {
        check("cd ./.. && make", "./..");
        check("sh ${path.module}/../run.sh;", "/../run.sh");
        check(r#"{"chart":"../my charts/db"}"#, "../my charts/db");
        check("--values=/run/source/db.yaml", "/run/source/db.yaml");
        assert_eq!(paths_in("1..2 ... a/b /etc", Path::new("/run/source")).count(), 0);
    }
}
