use super::{clean, outline};

const FILE: &str = r#"# A comment.
a = [
  1, // one
  /* two */ 2,
]
outer "x y" z {
  b = { c = "d" }
  inner { é = true }
  empty {}
}
last = 1 # the end
"#;

#[test]
fn blocks_labels_and_comments_are_read() {
    let expected = r#"a=[1,2] last=1 outer "x y" "z" { b={"c":"d"} inner { é=true } empty {  } }"#;
    assert_eq!(outline(&clean(FILE)), expected);
}

#[test]
fn the_way_a_file_was_saved_makes_no_difference() {
    let variants = [
        FILE.replace('\n', "\r\n"),
        format!("\u{feff}{FILE}"),
        FILE.replace("  ", "\t").replace(" = ", "\t=\t"),
        FILE.trim_end().into(),
        format!("\u{feff}{}", FILE.replace('\n', " \r\n").trim_end()),
    ];
    for variant in variants {
        assert_eq!(outline(&clean(&variant)), outline(&clean(FILE)), "{variant:?}");
    }
}

#[test]
fn a_heredoc_may_end_the_file() {
    assert_eq!(outline(&clean("a = <<EOT\nb\nEOT")), r#"a="b\n""#);
}

#[test]
fn spans_count_the_byte_order_mark() {
    let body = clean("\u{feff}a = b.c\nd \"e\" {}\n");
    assert_eq!(body.attributes[0].value.span.text(), "b.c");
    assert_eq!(body.blocks[0].header.text(), "d \"e\"");
}
