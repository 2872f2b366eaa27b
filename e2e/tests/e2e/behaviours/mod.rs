//! What the engine must do, seen through the `loam` command: one test for each behaviour.

mod diagnostics;
mod evaluation;
mod expansion;
mod formats;
mod refresh;
mod replacement;
mod targeting;

use serde_json::Value;

/// A JSON plan's changes as `ACTION[,ACTION] ADDRESS`, by address, without the no-ops.
fn changes(plan: &Value) -> Vec<String> {
    let mut changes: Vec<_> = items(&plan["resource_changes"])
        .map(|entry| {
            let actions: Vec<_> = items(&entry["change"]["actions"]).map(text).collect();
            (text(&entry["address"]), actions.join(","))
        })
        .filter(|(_, actions)| actions != "no-op")
        .collect();
    changes.sort();
    changes.iter().map(|(address, actions)| format!("{actions} {address}")).collect()
}

/// What a JSON plan does to one address.
#[track_caller]
fn change<'a>(plan: &'a Value, address: &str) -> &'a Value {
    let entry = items(&plan["resource_changes"]).find(|entry| entry["address"] == address);
    &entry.expect(address)["change"]
}

/// The addresses of the instances in state, sorted.
#[track_caller]
fn instances(module: &loam_e2e::Module) -> Vec<String> {
    let listing = module.loam("state list").succeeds();
    let mut addresses: Vec<_> = listing.stdout.lines().map(str::to_owned).collect();
    addresses.sort();
    addresses
}

/// The JSON formats leave out empty lists.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}
