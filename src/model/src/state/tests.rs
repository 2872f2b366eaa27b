use serde_json::json;

use super::*;

/// Uses every field of the format, and has a foreign one at every level.
const DOCUMENT: &str = concat!(
    r#"{"version":4,"terraform_version":"1.11.5","serial":7,"lineage":"l","outputs":{"#,
    r#""o":{"value":[0.1,9007199254740993],"type":["set","number"],"sensitive":true,"x":1}},"#,
    r#""resources":[{"mode":"data","type":"t","name":"d","provider":"provider[\"h.example/n/t\"]","#,
    r#""instances":[{"schema_version":0,"attributes_flat":{"id":"1"},"sensitive_attributes":[]}]},"#,
    r#"{"module":"module.m[10]","mode":"managed","type":"t","name":"a","instances":["#,
    r#"{"index_key":0,"status":"tainted","provider":"provider[\"h.example/n/t\"].e[\"k\"]","#,
    r#""schema_version":3,"attributes":{"m":{"k":["\u003c"]}},"sensitive_attributes":[["#,
    r#"{"type":"get_attr","value":"m"},{"type":"index","value":{"value":"k","type":"string"}},"#,
    r#"{"type":"index","value":{"value":0,"type":"number"}}]],"private":"bnVsbA==","#,
    r#""dependencies":["data.t.d"],"create_before_destroy":true,"identity":{"id":"1"},"#,
    r#""identity_schema_version":0,"x":2}],"x":3},"#,
    r#"{"module":"module.m[2]","mode":"managed","type":"t","name":"a","#,
    r#""provider":"provider[\"h.example/n/t\"]","instances":[{"index_key":"k","deposed":"1a2b3c4d","#,
    r#""schema_version":0,"attributes":{},"sensitive_attributes":[],"dependencies":["data.t.d"]}]}],"#,
    r#""check_results":[{"object_kind":"check","config_addr":"check.c","status":"fail","objects":["#,
    r#"{"object_addr":"check.c","status":"fail","failure_messages":["bad"],"x":4}],"x":5}],"x":6}"#,
    "\n"
);

fn read(text: &str) -> State {
    State::from_json(text.as_bytes()).unwrap()
}

fn check_refused(text: &str, cause: &str) {
    let StateError(message) = State::from_json(text.as_bytes()).unwrap_err();
    assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
}

#[test]
fn a_state_is_written_back_byte_for_byte() {
    assert_eq!(String::from_utf8(read(DOCUMENT).to_json()).unwrap(), DOCUMENT);
}

#[test]
fn layout_line_ends_and_a_byte_order_mark_make_no_difference() {
    let pretty = crate::json::Json::compacted(DOCUMENT).pretty().replace('\n', "\r\n");
    assert_eq!(read(&format!("\u{feff}{pretty}")), read(DOCUMENT));
}

#[test]
fn equal_dependency_lists_are_shared() {
    let state: State =
        serde_json::from_str(&serde_json::to_string(&read(DOCUMENT)).unwrap()).unwrap();
    let objects: Vec<_> = state.objects.values().collect();
    assert!(Arc::ptr_eq(&objects[1].dependencies, &objects[2].dependencies));
}

#[test]
fn every_truncation_is_refused() {
    check_refused("", "blank");
    for length in 1..DOCUMENT.trim_end().len() {
        check_refused(&DOCUMENT[..length], "cut short");
    }
}

#[test]
fn other_formats_are_refused_by_name() {
    check_refused(r#"{"serial":1,"encrypted_data":"","encryption_version":"v0"}"#, "encrypted");
    check_refused(r#"{"version":3,"modules":[]}"#, "old format version 3");
    check_refused(r#"{"version":5}"#, "newer");
    check_refused(r#"{"format_version":"1.0"}"#, "not a state file");
    check_refused(r#""hunter2""#, "not a JSON object");
}

#[test]
fn a_faulty_field_is_named_and_never_quoted() {
    let with_instances = |instances| {
        let provider = r#"provider["a/b"]"#;
        let resource = json!({"mode": "managed", "type": "t", "name": "a", "provider": provider, "instances": instances});
        json!({"version": 4, "resources": [resource]}).to_string()
    };
    check_refused(
        &with_instances(json!([{"schema_version": "hunter2"}])),
        "t.a, \"schema_version\"",
    );
    check_refused(&with_instances(json!([{}, {}])), "t.a is listed twice");
    check_refused(r#"{"version":4,"outputs":{"o":{"value":"hunter2","type":"number"}}}"#, "\"o\"");
}
