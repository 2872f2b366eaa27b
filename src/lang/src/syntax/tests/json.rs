use super::{listed, outline};
use crate::syntax::{Body, parse_json};
use crate::{Diagnostics, SourceFile};

/// `resource` is a block type with two labels.
fn parse(text: &str) -> (Body, Vec<String>) {
    let mut faults = Diagnostics::new();
    let body = parse_json(&SourceFile::new("main.tf.json", text), &mut faults);
    let mut body = body.with_blocks(|name| (name == "resource").then_some(2), &mut faults);
    body.drop_repeated_attributes(&mut faults);
    (body, listed(&faults))
}

#[test]
fn blocks_may_be_objects_arrays_or_repeated_properties() {
    let expected = r#"resource "t" "a" { n=1 } resource "t" "b" { n=2 }"#;
    let spellings = [
        r#"{"resource": {"t": {"a": {"n": 1}, "b": {"n": 2, "//": "note"}}}}"#,
        r#"{"resource": [{"t": {"a": {"n": 1}}}, {"t": [{"b": [{"n": 2}]}]}]}"#,
        r#"{"resource": {"t": {"a": {"n": 1}}}, "resource": {"t": {"b": {"n": 2}}}}"#,
    ];
    for text in spellings {
        for saved in [text.into(), format!("\u{feff}{}\r\n", text.replace(' ', "\r\n\t"))] {
            let (body, faults) = parse(&saved);
            assert_eq!((&*outline(&body), faults), (expected, vec![]), "{saved}");
        }
    }
}

#[test]
fn a_reference_in_a_string_has_its_place_in_the_file() {
    let (body, _) = parse(r#"{"a": "\n\ud83d\ude00é ${var.b[\"c\"]}"}"#);
    assert_eq!(body.attributes[0].value.references()[0].span.text(), r#"var.b[\"c\"]"#);
}

#[test]
fn faults_have_lines() {
    assert_eq!(parse("{\n\"a\": 1,\n}").1, ["3: Invalid JSON"]);
    assert_eq!(parse("").1, ["1: Invalid JSON"]);
    assert_eq!(parse("{\"a\": 1,\n\"a\": 2}").1, ["2: Duplicate argument"]);
    assert_eq!(parse("{\"resource\":\n{\"t\": 1}}").1, ["2: Wrong type of JSON value"]);
    assert_eq!(parse("{\"resource\":\n{\"t\": {}}}").1, ["2: Missing block label"]);
    assert_eq!(parse(&("[".repeat(100_000) + &"]".repeat(100_000))).1, ["1: Nested too deeply"]);
}
