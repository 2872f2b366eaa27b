use super::{check_faults, parse};
use crate::Report;

#[test]
fn each_independent_fault_is_reported_once() {
    let text = r#"
one {
  a = [1 2]
  b = "open
  c = f(1,
  d = 'x'
  e = {
    f = 1 +
    g = 2
  }
  h = 1
  h = 2
}
two "${x}" {
  i = 1
}
j = "\q"
"#;
    let expected = [
        "3: Missing comma or bracket",
        "4: Unclosed string",
        "6: Invalid function call",
        "8: Invalid expression",
        "12: Duplicate argument",
        "14: Invalid block label",
        "17: Invalid escape sequence",
    ];
    check_faults(text, &expected);
    check_faults(&text.replace('\n', "\r\n"), &expected);
}

#[test]
fn what_follows_a_fault_is_still_read() {
    let (body, _) = parse("a = [1,,\n  2]\nb {\n  c = )\n}\nd = 1\n");
    let names: Vec<_> = body.attributes.iter().map(|it| &*it.name.text).collect();
    assert_eq!(names, ["a", "d"]);
    assert_eq!(&*body.blocks[0].body.attributes[0].name.text, "c");
}

#[test]
fn what_is_left_open_is_shown_where_it_opens() {
    check_faults("a {\n  b = 1\n", &["1: Unclosed block"]);
    check_faults("a = [\n  1,\n", &["1: Unclosed bracket"]);
    check_faults("a {\n  b = <<EOT\n  c\n}\n", &["2: Unclosed heredoc"]);
    check_faults("a = 1\n/* b\n", &["2: Unclosed comment"]);
    check_faults("a {\n}\n}\n", &["3: Unexpected brace"]);
}

#[test]
fn common_slips_are_named() {
    check_faults("a = “b”\n", &["1: Invalid character"]);
    check_faults("a =\u{a0}1\n", &["1: Invalid character"]);
    check_faults("a = 1, b = 2\n", &["1: Missing line break"]);
    check_faults("a { b = 1, c = 2 }\n", &["1: Invalid one-line block"]);
    check_faults("a \"b\"\n{\n  c = 1\n}\n", &["1: Invalid argument or block"]);
}

#[test]
fn no_cut_or_gap_in_a_file_causes_a_panic() {
    let text = "é \"l\" {\r\n a = [for k, v in x.*.y[0] : \"${k}\\u00e9%{~ if !v }\\\"%{ endif }\"]\n \
                b = <<-E\n  ${f({ c = 1.5e3 }...)~}\n  E\n} /* */\n";
    let cuts: Vec<_> = text.char_indices().map(|(position, _)| position).collect();
    let mut faulty = 0;
    for (index, &start) in cuts.iter().enumerate() {
        for &end in cuts[index..].iter().take(6).chain([&text.len()]) {
            let (_, faults) = parse(&format!("{}{}", &text[..start], &text[end..]));
            faulty += usize::from(faults.has_errors());
            assert!(faults.reports().iter().all(|it| it.render(false).starts_with("Error: ")));
        }
    }
    assert!(faulty > cuts.len());
}

#[test]
fn a_report_quotes_the_line_without_its_control_characters() {
    let (_, faults) = parse("a = 1\r\nb = [1 2] # \x1b[2J\r\n");
    let expected = "\
Error: Missing comma or bracket

  on main.tf:2
  |
2 | b = [1 2] # \u{fffd}[2J
  |        ^

Expected \",\" or \"]\", but found a number.
";
    assert_eq!(Report::from(&faults[0]).render(false), expected);
}

#[test]
fn a_file_with_carriage_returns_alone_is_not_taken_for_one_comment() {
    check_faults("# about\ra = 1\r", &["1: Unsupported line ends"]);
    check_faults("# about\r", &[]);
}
