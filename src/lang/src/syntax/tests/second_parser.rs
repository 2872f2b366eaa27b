//! Texts that hcl-rs reads correctly too must mean the same to both.

use hcl::eval::{Context, Evaluate};

use super::{check, clean};
use crate::syntax::Body;

#[track_caller]
fn check_agreement(text: &str) {
    let body = hcl::parse(&format!("a = {text}\n")).unwrap();
    let value = body.attributes().next().unwrap().expr().evaluate(&Context::new()).unwrap();
    check(text, &serde_json::to_string(&value).unwrap());
}

#[test]
fn operators_bind_alike() {
    let arithmetic = ["+", "-", "*", "%"];
    for first in arithmetic {
        for second in arithmetic {
            for third in arithmetic {
                check_agreement(&format!("97 {first} 13 {second} 7 {third} 3"));
            }
            for comparison in ["<", "<=", ">", ">=", "==", "!="] {
                check_agreement(&format!("9 {first} 4 {comparison} 7 {second} 2 ? 1 : 2 + 3"));
            }
        }
    }
    let logic = ["&&", "||", "==", "!="];
    for (first, second) in logic.iter().flat_map(|first| logic.map(|second| (first, second))) {
        for bits in 0..8 {
            let [a, b, c] = [1, 2, 4].map(|bit| bits & bit != 0);
            check_agreement(&format!("!{a} {first} {b} {second} {c}"));
        }
    }
}

#[test]
fn collections_and_templates_read_alike() {
    let texts = [
        "false ? 1 : true ? 2 : 3",
        "{ a = [1, { b : 2 }], \"c d\" = null }.a[1][\"b\"]",
        "{ for k, v in { a = 1, b = 1, c = 2 } : \"n${v}\" => k... if v < 3 }",
        "[{ a = { b = 1 } }, { a = { b = 2 } }][*].a.b",
        r#""\u00e9\t\\ $${a} ${"in${"ner"}"} ""#,
        r#""%{ for i, x in ["a", "b"] ~} ${i}=${x};%{ endfor }""#,
        "<<EOT\n  a ${1 + 1}\n\nb\nEOT",
        "<<-EOT\n    a\n      b\n    EOT",
    ];
    texts.into_iter().for_each(check_agreement);
}

/// Every name and label in order, with each value's text.
fn ours(body: &Body) -> Vec<String> {
    let attributes = body.attributes.iter();
    let mut words: Vec<_> =
        attributes.map(|it| format!("{}={}", it.name.text, it.value.span.text())).collect();
    for block in &body.blocks {
        words.extend([&block.kind].into_iter().chain(&block.labels).map(|it| it.text.to_string()));
        words.extend(ours(&block.body));
    }
    words
}

fn theirs(body: &hcl::edit::structure::Body, text: &str) -> Vec<String> {
    use hcl::edit::Span;
    let attributes = body.attributes();
    let mut words: Vec<_> = attributes
        .map(|it| format!("{}={}", it.key.as_str(), &text[it.value.span().unwrap()]))
        .collect();
    for block in body.blocks() {
        words.push(block.ident.as_str().into());
        words.extend(block.labels.iter().map(|label| label.as_str().into()));
        words.extend(theirs(&block.body, text));
    }
    words
}

#[test]
fn a_file_has_the_same_parts_in_the_same_places() {
    let text = include_str!("../../../../../e2e/conformance/expressions/prelude.tf");
    let expected = theirs(&hcl::edit::parser::parse_body(text).unwrap(), text);
    assert!(expected.len() > 20);
    assert_eq!(ours(&clean(text)), expected);
}
