//! Configurations are written to a directory and loaded from there.

mod blocks;
mod files;
mod inputs;
mod modules;
mod providers;

use std::fs;

use loam_model::state::State;

use super::*;

/// `text` is `main.tf`, up to a line such as `-- lib/main.tf --`, which starts another file.
fn load_with(
    text: &str,
    inputs: &Inputs,
    arguments: BTreeMap<Str, Value>,
) -> (Option<Arc<Configuration>>, Diagnostics) {
    let dir = tempfile::tempdir().unwrap();
    let mut files = vec![("main.tf", String::new())];
    for line in text.split_inclusive('\n') {
        match line.trim().strip_prefix("-- ").and_then(|line| line.strip_suffix(" --")) {
            Some(name) => files.push((name, String::new())),
            None => files.last_mut().unwrap().1 += line,
        }
    }
    for (name, text) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let loader = LocalModules { root_dir: dir.path().into() };
    let provider_settings = ProviderSettings { arguments, ..ProviderSettings::default() };
    let options =
        LoadOptions { inputs, root_dir: dir.path(), workspace: "test", provider_settings };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(Configuration::load(&loader, options))
}

#[track_caller]
pub(crate) fn load(text: &str) -> Arc<Configuration> {
    let (config, diagnostics) = load_with(text, &Inputs::default(), BTreeMap::new());
    config.unwrap_or_else(|| panic!("{diagnostics:#?}"))
}

/// Loads `text`, and compares its faults. Those that do not stop `init` start with `later`.
#[track_caller]
fn check(text: &str, expected: &[&str]) {
    let (config, diagnostics) = load_with(text, &Inputs::default(), BTreeMap::new());
    assert_eq!(config.is_none(), diagnostics.has_errors());
    let later = config.iter().flat_map(|it| [&it.deferred, &it.deferred_to_plan]).flat_map(lines);
    let found = lines(&diagnostics).into_iter().chain(later.map(|line| format!("later {line}")));
    assert_starts(&found.collect::<Vec<_>>(), expected);
}

/// Such as `main.tf:2: Summary: Detail.`, with `warning` before it for a warning.
pub(crate) fn lines(diagnostics: &Diagnostics) -> Vec<String> {
    let line = |fault: &loam_lang::Diagnostic| {
        let severity = if fault.is_error() { "" } else { "warning " };
        let place = fault.span.as_ref().map_or_else(String::new, |span| format!("{span}: "));
        format!("{severity}{place}{}: {}", fault.summary, fault.detail)
    };
    diagnostics.iter().map(line).collect()
}

/// Each line must start as expected. In an expected line, `…` skips to the text after it.
#[track_caller]
pub(crate) fn assert_starts(found: &[String], expected: &[&str]) {
    let matches = |(line, expected): (&String, &&str)| {
        let (start, later) = expected.split_once('…').unwrap_or((expected, ""));
        line.starts_with(start) && line.contains(later)
    };
    let is_same = found.len() == expected.len() && found.iter().zip(expected).all(matches);
    assert!(is_same, "found {found:#?}\nexpected {expected:#?}");
}

/// A state that holds these entries of a state file's `resources`.
pub(crate) fn state_of(resources: &[String]) -> State {
    let head = r#""version": 4, "terraform_version": "1.11.5", "serial": 1, "lineage": "l""#;
    let document = format!(r#"{{{head}, "resources": [{}]}}"#, resources.join(","));
    State::from_json(document.as_bytes()).unwrap()
}
