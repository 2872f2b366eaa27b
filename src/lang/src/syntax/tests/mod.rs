//! Tests of both syntaxes. Expected values are what OpenTofu gives for the same text.

mod bodies;
mod expressions;
mod faults;
mod json;
mod limits;
mod second_parser;
mod templates;

use super::{Body, Expr, parse_native};
use crate::eval::evaluate_constant;
use crate::{Diagnostics, SourceFile};

fn parse(text: &str) -> (Body, Diagnostics) {
    let mut faults = Diagnostics::new();
    (parse_native(&SourceFile::new("main.tf", text), &mut faults), faults)
}

fn clean(text: &str) -> Body {
    let (body, faults) = parse(text);
    assert!(faults.is_empty(), "{text:?} gave {faults:#?}");
    body
}

/// Read as an argument's value, where a line break ends it.
fn expression(text: &str) -> Expr {
    clean(&format!("a = {text}\n")).attributes[0].value.clone()
}

fn json_of(expr: &Expr) -> String {
    evaluate_constant(expr).unwrap().to_json().unwrap()
}

#[track_caller]
fn check(text: &str, expected_json: &str) {
    assert_eq!(json_of(&expression(text)), expected_json, "{text:?}");
}

/// Each fault as `LINE: SUMMARY`.
fn listed(faults: &Diagnostics) -> Vec<String> {
    let lines = faults.iter().map(|it| (it.span.as_ref().unwrap().line(), &it.summary));
    lines.map(|(line, summary)| format!("{line}: {summary}")).collect()
}

#[track_caller]
fn check_faults(text: &str, expected: &[&str]) {
    assert_eq!(listed(&parse(text).1), expected, "{text:?}");
}

/// A body on one line, with each attribute's value: `a=1 b "label" { c=2 }`.
fn outline(body: &Body) -> String {
    let attributes =
        body.attributes.iter().map(|it| format!("{}={}", it.name.text, json_of(&it.value)));
    let blocks = body.blocks.iter().map(|block| {
        let labels: String = block.labels.iter().map(|it| format!("{:?} ", it.text)).collect();
        format!("{} {labels}{{ {} }}", block.kind.text, outline(&block.body))
    });
    attributes.chain(blocks).collect::<Vec<_>>().join(" ")
}
