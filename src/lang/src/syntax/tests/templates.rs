use super::{check, check_faults, expression};
use crate::eval::evaluate_constant;
use crate::syntax::quote;

#[track_caller]
fn check_text(text: &str, expected: &str) {
    assert_eq!(evaluate_constant(&expression(text)).unwrap().as_str(), Some(expected), "{text:?}");
}

#[test]
fn escapes_work_inside_directives() {
    check_text(r#""%{ if true }a\nb\"%{ endif }""#, "a\nb\"");
    check_text(r#""%{ for x in [1, 2] }${x}\t%{ endfor }""#, "1\t2\t");
}

#[test]
fn a_condition_may_span_lines() {
    check_text("\"%{ if true &&\n true }a%{ else }b%{ endif }\"", "a");
}

#[test]
fn a_lone_interpolation_keeps_its_type() {
    check(r#""${[1]}""#, "[1]");
    check(r#""${1}${2}""#, r#""12""#);
}

#[test]
fn blank_lines_set_no_indent() {
    check_text("<<-EOT\n    a\n  \n      b\n    EOT", "a\n  \n  b\n");
}

#[test]
fn a_heredoc_keeps_its_line_endings() {
    check_text("<<-EOT\r\n  a\r\n  b\r\n  EOT\r", "a\r\nb\r\n");
}

#[test]
fn lines_inside_directives_lose_their_indent_too() {
    check_text("<<-EOT\n  %{ if true }\n  a\n  %{ endif }\n  EOT", "\na\n\n");
}

#[test]
fn strip_markers_act_before_the_indent_is_measured() {
    check_text("<<-EOT\n  %{ if true ~}\n    a\n  %{ endif ~}\n  EOT", "    a\n");
}

#[test]
fn a_strip_marker_reaches_one_line() {
    check_text("<<EOT\na\n\n  ${~ 1 ~}  \n\nb\nEOT", "a\n\n1\nb\n");
}

#[test]
fn a_heredoc_ends_at_the_first_line_that_holds_only_its_marker() {
    check("[<<EOT\nEOT\n, <<EOT\nb\nEOT\n]", r#"["","b\n"]"#);
    check_text("<<EOT\nEOT x\nx EOT\nEOT", "EOT x\nx EOT\n");
}

#[test]
fn a_heredoc_has_no_backslash_escapes() {
    check_text("<<EOT\n\\n $${a} %%{b}\nEOT", "\\n ${a} %{b}\n");
}

#[test]
fn a_quoted_string_ends_on_its_line() {
    check_faults("a = \"one\ntwo\"\n", &["1: Line break in a quoted string"]);
}

#[test]
fn directives_must_pair_up() {
    check_faults(r#"a = "%{ if b }""#, &["1: Unclosed template directive"]);
    check_faults(r#"a = "%{ if b }%{ endfor }""#, &["1: Misplaced template directive"]);
    check_faults(r#"a = "%{ else }""#, &["1: Misplaced template directive"]);
    check_faults(r#"a = "%{ while }""#, &["1: Invalid template directive"]);
}

#[test]
fn quoted_text_reads_back() {
    for text in ["", "a\"b\\", "${a} %{b}", "$ $$ %", "\n\r\t\0\x1b", "é😀\u{202e}\u{e0001}"] {
        check_text(&quote(text), text);
    }
}
