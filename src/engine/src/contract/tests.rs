use std::time::{Duration, Instant};

use loam_lang::{SourceFile, Span};
use serde_json::{Value as Json, json};

use super::*;
use crate::builtin::block_of;
use crate::config::IgnoreChanges;

/// `one`, `list`, `set` and `map` are blocks, and `nested` is an attribute, of the same two parts.
fn schema() -> Block {
    let text = || Attribute::optional(Type::String);
    let either = Attribute { computed: true, ..text() };
    let inner = block_of([("key", text()), ("id", Attribute::computed(Type::String))]);
    let nest =
        |nesting| NestedBlock { nesting, block: inner.clone().into(), min_items: 0, max_items: 0 };
    let nested =
        Attribute { ty: inner.ty(), nested: Some(nest(Nesting::Single)), ..either.clone() };
    let mut schema = block_of([
        ("name", text()),
        ("id", Attribute::computed(Type::String)),
        ("zone", either),
        ("secret", Attribute { write_only: true, ..text() }),
        ("tags", Attribute::optional(Type::map(Type::String))),
        ("names", Attribute::optional(Type::set(Type::String))),
        ("nested", nested),
    ]);
    let nestings = [
        ("one", Nesting::Single),
        ("list", Nesting::List),
        ("set", Nesting::Set),
        ("map", Nesting::Map),
    ];
    schema.blocks = nestings.map(|(name, nesting)| (name.into(), nest(nesting))).into();
    schema
}

/// `"?"` is an unknown string, and a collection of blocks that is left out is empty.
fn object(mut json: Json) -> Value {
    fn with_unknowns(value: &Value) -> Value {
        match value.as_str() {
            Some("?") => Value::unknown(Type::String),
            _ => value.map_elements(|_, inner| with_unknowns(inner)),
        }
    }
    if let Some(entries) = json.as_object_mut() {
        for (name, empty) in [("list", json!([])), ("set", json!([])), ("map", json!({}))] {
            entries.entry(name).or_insert(empty);
        }
    }
    with_unknowns(&Value::from_typed_json(&json.to_string(), &schema().ty()).unwrap())
}

fn with(object: &Value, name: &str, value: Value) -> Value {
    object.map_elements(|step, old| if name_of(&step) == name { &value } else { old }.clone())
}

fn paths_of(violations: Vec<String>) -> Vec<String> {
    violations.iter().map(|text| text.split(' ').next().unwrap().into()).collect()
}

#[track_caller]
fn check_proposal(prior: Json, config: Json, expected: Json) {
    assert_eq!(proposed_object(&schema(), &object(prior), &object(config)), object(expected));
}

#[track_caller]
fn check_plan(prior: Json, config: Json, planned: Json, expected: &[&str]) {
    let found = plan_violations(&schema(), &object(prior), &object(config), &object(planned));
    assert_eq!(paths_of(found), expected);
}

#[track_caller]
fn check_result(planned: Json, actual: Json, expected: &[&str]) {
    assert_eq!(paths_of(result_violations(&schema(), &object(planned), &object(actual))), expected);
}

#[track_caller]
fn check_ignored(path: &[PathStep], prior: Json, config: Json, expected: Json) {
    let span = Span::new(&SourceFile::new("", ""), 0..0);
    let ignored = IgnoreChanges::Paths(vec![(Path(path.to_vec()), span)]);
    let result = ignore_changes(&schema(), &ignored, &object(prior), &object(config));
    assert_eq!(result, object(expected));
}

#[test]
fn a_proposal_keeps_only_computed_values_that_are_not_configured() {
    let prior = json!({"name": "a", "id": "1", "zone": "z"});
    check_proposal(prior.clone(), json!({}), json!({"id": "1", "zone": "z"}));
    check_proposal(prior, json!({"zone": "y"}), json!({"id": "1", "zone": "y"}));
    check_proposal(Json::Null, json!({"name": "a"}), json!({"name": "a"}));
}

#[test]
fn blocks_pair_by_index_by_key_or_by_content() {
    let (a, b) = (json!({"key": "a", "id": "1"}), json!({"key": "b", "id": "2"}));
    let (bare_b, bare_c) = (json!({"key": "b"}), json!({"key": "c"}));
    check_proposal(
        json!({"one": a, "list": [a], "map": {"x": b}, "set": [a, b]}),
        json!({"list": [bare_b, bare_c], "map": {"x": bare_b, "y": bare_c}, "set": [bare_b, bare_c]}),
        json!({"list": [{"key": "b", "id": "1"}, bare_c], "map": {"x": b, "y": bare_c}, "set": [b, bare_c]}),
    );
}

#[test]
fn a_nested_attribute_that_was_configured_is_not_kept() {
    check_proposal(json!({"nested": {"key": "a", "id": "1"}}), json!({}), json!({}));
    check_proposal(json!({"nested": {"id": "1"}}), json!({}), json!({"nested": {"id": "1"}}));
}

#[test]
fn a_deferred_read_leaves_computed_attributes_unknown() {
    let config = json!({"zone": "z", "nested": {"key": "a"}, "list": [{}]});
    let expected =
        json!({"id": "?", "zone": "z", "nested": {"key": "a", "id": "?"}, "list": [{"id": "?"}]});
    assert_eq!(deferred_object(&schema(), &object(config)), object(expected));
}

#[test]
fn a_plan_follows_the_configuration_or_the_prior_value() {
    let (old, new) = (json!({"name": "A"}), json!({"name": "a", "secret": "s"}));
    check_plan(old.clone(), new.clone(), json!({"name": "a", "id": "?", "zone": "z"}), &[]);
    check_plan(old.clone(), new.clone(), old.clone(), &[]);
    check_plan(old.clone(), new, json!({"name": "b"}), &["name"]);
    check_plan(old.clone(), json!({}), old, &["name"]);
    check_plan(Json::Null, json!({"zone": "y"}), json!({"zone": "?"}), &["zone"]);
    check_plan(Json::Null, json!({}), Json::Null, &["the"]);
}

#[test]
fn a_plan_has_the_configured_blocks() {
    let config = json!({"list": [{"key": "a"}], "map": {"x": {}}, "nested": {"key": "a"}});
    let planned = json!({"list": [{"key": "b"}], "map": {"y": {}}, "nested": {}, "one": {}});
    check_plan(Json::Null, config, planned, &["nested.key", "list[0].key", "map", "one"]);
}

#[test]
fn what_is_known_of_an_unknown_need_not_come_back() {
    let planned = object(json!({"name": "?"}));
    let config = with(&planned, "name", Value::unknown(Type::String).not_null());
    assert!(plan_violations(&schema(), &object(Json::Null), &config, &planned).is_empty());
    assert_eq!(paths_of(result_violations(&schema(), &config, &object(json!({})))), ["name"]);
}

#[test]
fn a_result_fills_in_unknowns_and_changes_nothing_else() {
    check_result(json!({"id": "?", "name": "a"}), json!({"id": "1", "name": "a"}), &[]);
    check_result(
        json!({"id": "1", "name": "a"}),
        json!({"id": "?", "zone": "z"}),
        &["id", "name", "zone"],
    );
    check_result(
        json!({"list": [{"key": "a"}]}),
        json!({"list": [{"key": "b"}]}),
        &["list[0].key"],
    );
    check_result(json!({"list": [{}]}), json!({}), &["list"]);
}

#[test]
fn a_violation_shows_neither_values_nor_keys() {
    let tags = |value| object(json!({"tags": {"hidden-key": value}}));
    let found = result_violations(&schema(), &tags("hidden-1"), &tags("hidden-2"));
    assert_eq!(found, ["tags has another value than was planned"]);
}

#[test]
fn a_set_may_shrink_but_not_grow_or_lose_what_was_known() {
    let planned = || json!({"names": ["a", "?"]});
    check_result(planned(), json!({"names": ["a"]}), &[]);
    check_result(planned(), json!({"names": ["a", "b"]}), &[]);
    check_result(planned(), json!({"names": ["b"]}), &["names"]);
    check_result(planned(), json!({"names": ["a", "b", "c"]}), &["names"]);
    check_result(
        json!({"set": [{"key": "a", "id": "?"}]}),
        json!({"set": [{"key": "b"}]}),
        &["set"],
    );
}

#[test]
fn large_sets_are_paired_without_comparing_every_two() {
    let set = |id: fn(usize) -> Json| {
        let blocks: Vec<_> =
            (0..5000).map(|n| json!({"key": n.to_string(), "id": id(n)})).collect();
        object(json!({ "set": blocks }))
    };
    let (config, planned) = (set(|_| Json::Null), set(|_| "?".into()));
    let (actual, start) = (set(|n| (n * 7919 % 5000).to_string().into()), Instant::now());
    assert!(proposed_object(&schema(), &actual, &config) == actual);
    assert!(result_violations(&schema(), &planned, &actual).is_empty());
    assert!(start.elapsed() < Duration::from_secs(20));
}

#[test]
fn null_and_unknown_blocks_are_mended() {
    let nulls = object(json!({"list": null, "set": null}));
    let unknown = with(&nulls, "list", Value::unknown(schema().blocks["list"].ty()));
    assert_eq!(normalise_blocks(&schema(), &nulls), object(json!({})));
    let expected = object(json!({"list": [{"key": "?", "id": "?"}]}));
    assert_eq!(normalise_blocks(&schema(), &unknown), expected);
}

#[test]
fn one_key_of_a_map_can_be_ignored() {
    let path = [PathStep::Attribute("tags".into()), PathStep::Key("a".into())];
    let tags = |entries| json!({ "tags": entries });
    let config = || tags(json!({"a": "new", "b": "new"}));
    let prior = || tags(json!({"a": "old", "b": "old"}));
    check_ignored(&path, prior(), config(), tags(json!({"a": "old", "b": "new"})));
    check_ignored(&path, json!({}), config(), tags(json!({"b": "new"})));
    check_ignored(&path, prior(), json!({}), tags(json!({"a": "old"})));
    check_ignored(&path, Json::Null, config(), config());
}

#[test]
fn a_path_that_leads_nowhere_ignores_nothing() {
    let path =
        [PathStep::Attribute("list".into()), PathStep::Index(0), PathStep::Attribute("key".into())];
    let list = |key| json!({"list": [{ "key": key }]});
    check_ignored(&path, list("old"), list("new"), list("old"));
    check_ignored(&path, json!({}), list("new"), list("new"));
    check_ignored(&path, list("old"), json!({}), json!({}));
}

#[test]
fn ignoring_all_leaves_out_what_only_the_provider_sets() {
    let prior = object(json!({"id": "1", "zone": "z", "list": [{"key": "a", "id": "2"}]}));
    let config = object(json!({"name": "a"}));
    let expected = object(json!({"zone": "z", "list": [{"key": "a"}]}));
    assert_eq!(ignore_changes(&schema(), &IgnoreChanges::All, &prior, &config), expected);
    assert_eq!(ignore_planned_changes(&IgnoreChanges::All, &prior, &config), prior);
}

#[test]
fn only_changed_unknown_or_write_only_attributes_force_a_replacement() {
    let prior = object(json!({"name": "a", "zone": "z", "id": "1"}));
    let planned = object(json!({"name": "b", "zone": "z", "id": "?"}));
    let paths = |names: &[&str]| names.iter().map(|it| Path::attribute(*it)).collect::<Vec<_>>();
    let keep = |names, prior| replace_paths(&schema(), &paths(names), prior, &planned);
    let claimed = ["name", "zone", "id", "secret", "tags"];
    assert_eq!(keep(&claimed, &prior), Ok(paths(&["id", "name", "secret"])));
    assert_eq!(keep(&["absent"], &prior), Err(Path::attribute("absent")));
    assert_eq!(keep(&claimed, &object(Json::Null)), Ok(vec![]));
}
