use loam_lang::Marks;

use super::*;

const VARIABLES: &str = r#"variable "untyped" { default = null }
    variable "items" {
      type = list(number)
      default = []
    }"#;

fn flag() -> Origin {
    Origin::Explicit("a flag".into())
}

/// The values as JSON, then the faults.
#[track_caller]
fn check_values(text: &str, inputs: &Inputs, expected: &[&str]) {
    let mut diagnostics = Diagnostics::new();
    let values = load(text).root_values(inputs, &mut diagnostics);
    let values =
        values.iter().map(|(name, it)| format!("{name} {}", it.unmarked_deep().to_json().unwrap()));
    assert_starts(&values.chain(lines(&diagnostics)).collect::<Vec<_>>(), expected);
}

#[test]
fn text_is_read_as_the_variable_requires_and_left_unconverted() {
    let mut inputs = Inputs::default();
    inputs.set_text("untyped", "[1]", flag(), false);
    inputs.set_text("items", r#"["1"]"#, flag(), false);
    check_values(VARIABLES, &inputs, &[r#"items ["1"]"#, r#"untyped "[1]""#]);
}

#[test]
fn default_files_are_read_in_order() {
    let dir = tempfile::tempdir().unwrap();
    let mut inputs = Inputs::default();
    for (name, text, value) in [
        ("terraform.tfvars", "untyped = 1", "untyped 1"),
        ("terraform.tfvars.json", r#"{"untyped": 2}"#, "untyped 2"),
        ("a.auto.tfvars.json", r#"{"untyped": 3}"#, "untyped 3"),
        ("b.auto.tfvars", "untyped = 4", "untyped 4"),
        ("other.tfvars", "untyped = 5", "untyped 4"),
    ] {
        fs::write(dir.path().join(name), text).unwrap();
        assert!(inputs.add_default_files(dir.path()).is_empty());
        check_values(VARIABLES, &inputs, &[value]);
    }
}

#[test]
fn the_origin_decides_what_an_undeclared_name_means() {
    let mut inputs = Inputs::default();
    inputs.set_text("quiet", "", Origin::Environment, false);
    inputs.set_text("itmes", "", flag(), false);
    inputs.add_file("a.tfvars", "extra = 1");
    check_values(
        "variable \"items\" {}",
        &inputs,
        &[
            r#"Value for undeclared variable…Did you mean "items"?"#,
            "warning Value for undeclared variable…a.tfvars",
            "main.tf:1: No value for required variable",
        ],
    );
}

#[test]
fn a_value_of_the_wrong_type_is_shown_where_it_was_written() {
    let mut inputs = Inputs::default();
    inputs.add_file("a.tfvars", "\nitems = [1, \"x\"]");
    check_values(VARIABLES, &inputs, &["a.tfvars:2: Invalid value for variable…[1]"]);
}

#[test]
fn sensitive_text_is_marked_and_never_quoted() {
    let config = load(VARIABLES);
    let read = |text| {
        let (mut inputs, mut diagnostics) = (Inputs::default(), Diagnostics::new());
        inputs.set_text("items", text, flag(), true);
        let values = config.root_values(&inputs, &mut diagnostics);
        assert!(!format!("{inputs:?} {:?}", diagnostics.reports()).contains("hunter2"));
        values.get("items").map(Value::marks)
    };
    assert_eq!(read("[1]"), Some(Marks::SENSITIVE));
    for faulty in ["[hunter2", "hunter2", r#"["hunter2"]"#, "{ hunter2 = 1 }"] {
        assert_eq!(read(faulty), None);
    }
}
