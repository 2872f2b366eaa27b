use super::{check, check_faults, expression};
use crate::syntax::ExprKind;

#[test]
fn line_breaks_are_free_inside_for_expressions_and_brackets() {
    check("{ for k in [\"a\"] : k =>\n true ?\n 1 :\n 2 }", r#"{"a":1}"#);
    check("[for x in true ?\n [1] :\n [2] : x]", "[1]");
    check("[for\r\n x in [1] : x]", "[1]");
    check("{\n for x in [1] : x => x\n}", r#"{"1":1}"#);
    check("(!\n true)", "false");
}

#[test]
fn a_line_break_ends_an_object_entry_even_after_a_call_or_a_for() {
    for value in ["f(1) == 1 ? x : y", "[for x in y : x] == 1 ? x : y"] {
        let object = expression(&format!("{{\n a = {value}\n (\"k\") = 2\n}}"));
        assert!(matches!(&*object.kind, ExprKind::Object(entries) if entries.len() == 2));
    }
    check("{\n a = 1\n -2 = 3\n}", r#"{"-2":3,"a":1}"#);
    check_faults("a = 1 +\n", &["1: Invalid expression"]);
}

#[test]
fn the_last_of_repeated_keys_counts() {
    check("{a=1, a=2}", r#"{"a":2}"#);
}

#[test]
fn keywords_are_plain_keys() {
    check("{ null = 1, true = 2, for = 3, if : 4 }", r#"{"for":3,"if":4,"null":1,"true":2}"#);
}

#[test]
fn numbers_are_not_limited_to_64_bits() {
    check("18446744073709551617", "18446744073709551617");
    check("1e400 > 1e399", "true");
    check("1.e2", "100");
    check("[- 1, 2 -1, --1]", "[-1,1,1]");
    check_faults("a = 1.2.3\n", &["1: Invalid number"]);
}

#[test]
fn a_dot_takes_one_index() {
    check("[5, 6].01", "6");
    check("[[5, 6]].0 .1", "6");
    check_faults("a = b.0.1\n", &["1: Invalid index"]);
}

#[test]
fn the_two_splats_reach_differently_far() {
    let list = "[{ b = [1, 2] }, { b = [3, 4] }]";
    check(&format!("{list}[*].b[0]"), "[1,3]");
    check(&format!("{list}.*.b[0]"), "[1,2]");
    check(&format!("{list}.*.b.0"), "[1,3]");
}

#[test]
fn references_leave_out_what_a_for_binds() {
    let expr = expression(r#"[for k, v in v.all : "${k}${var.a[0]["b"]}" if f(v[local.i])]"#);
    let found: Vec<_> = expr.references().iter().map(|it| it.span.text()).collect();
    assert_eq!(found, ["v.all", r#"var.a[0]["b"]"#, "local.i"]);
}

#[test]
fn a_call_keeps_its_namespace_and_expansion() {
    let expr = expression("provider::time::parse(a, b...)");
    let ExprKind::Call(call) = &*expr.kind else { panic!("{expr:?}") };
    assert_eq!(&*call.name.text, "provider::time::parse");
    assert_eq!((call.arguments.len(), call.expand_last), (2, true));
}
