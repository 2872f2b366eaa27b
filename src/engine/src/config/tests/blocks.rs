use super::*;

#[test]
fn misspellings_get_suggestions() {
    check(
        r#"resorce "a_b" "c" {}
        resource "a_b" {}
        variable "v" { defualt = 1 }
        output "o" {
          value = 1
          precondition = {}
        }"#,
        &[
            r#"main.tf:2: Missing block label…resource "TYPE" "NAME" {"#,
            r#"main.tf:1: Unsupported block type…Did you mean "resource"?"#,
            r#"main.tf:3: Unsupported argument…Did you mean "default"?"#,
            "main.tf:6: Unsupported argument…It is a block",
        ],
    );
}

#[test]
fn every_fault_of_a_resource_is_reported() {
    check(
        r#"resource "a_b" "1st" {
          count = 1
          for_each = {}
          depends_on = [f(x)]
          lifecycle {
            prevent_destroy = "perhaps"
            replace_triggered_by = [var.v]
          }
          lifecycle {}
        }"#,
        &[
            "main.tf:1: Invalid resource name",
            "main.tf:9: Duplicate lifecycle block",
            "main.tf:6: Invalid prevent_destroy",
            "main.tf:7: Invalid replace_triggered_by",
            "main.tf:3: Both count and for_each are set",
            "main.tf:4: Invalid depends_on",
        ],
    );
}

#[test]
fn a_default_is_converted_and_completed() {
    let config = load(
        r#"variable "v" {
          type = object({ a = optional(number, 1), b = string })
          default = { b = 2 }
        }"#,
    );
    let default = config.root().variables["v"].default.as_ref().unwrap();
    assert_eq!(default.to_json().unwrap(), r#"{"a":1,"b":"2"}"#);
}

#[test]
fn quoted_references_are_read_with_a_warning() {
    let text = r#"resource "a_b" "c" {
      depends_on = ["a_b.d"]
      lifecycle { ignore_changes = ["tags[\"x\"].y[0]"] }
    }"#;
    check(text, &["warning main.tf:3: Quotes", "warning main.tf:2: Quotes"]);
    let config = load(text);
    let block = config.root().resources.values().next().unwrap();
    let IgnoreChanges::Paths(paths) = &block.ignore_changes else { panic!() };
    assert!(paths[0].0.to_string().ends_with(r#"tags["x"].y[0]"#));
    assert_eq!(block.depends_on[0].span.text(), "a_b.d");
}

#[test]
fn a_trigger_is_split_at_its_computed_keys() {
    let config = load(
        r#"resource "a_b" "c" {
          lifecycle { replace_triggered_by = [a_b.d[each.key].tags[each.key].x] }
        }"#,
    );
    let trigger = &config.root().resources.values().next().unwrap().replace_triggered_by[0];
    assert_eq!(trigger.resource.to_string(), "a_b.d");
    assert_eq!(trigger.key.as_ref().unwrap().span.text(), "each.key");
    assert_eq!((trigger.steps.len(), trigger.later_keys.len()), (1, 2));
}

#[test]
fn a_destroy_time_provisioner_refers_only_to_its_own_object() {
    check(
        r#"resource "a_b" "c" {
          connection { host = var.host }
          provisioner "local-exec" { command = var.fine }
          provisioner "local-exec" {
            when = destroy
            command = "${self.id} ${each.key} ${path.module} ${each.value}"
          }
        }"#,
        &["main.tf:6: Invalid reference in a destroy", "main.tf:2: Invalid reference in a destroy"],
    );
}

#[test]
fn an_import_address_keeps_a_key_for_each_step() {
    let config = load("import {\n to = module.m[each.key].module.n.a_b.c[0]\n id = 1\n}");
    let import = &config.root().imports[0];
    assert_eq!(import.to.to_string(), "module.m.module.n.a_b.c");
    let keys = import.keys.iter().map(|key| key.as_ref().map(|key| key.span.text()));
    assert_eq!(keys.collect::<Vec<_>>(), [Some("each.key"), None, Some("[0]")]);
}

#[test]
fn what_loam_does_not_support_is_refused_with_its_place() {
    check(
        "terraform {\n encryption {}\n experiments = []\n required_version = \">= 1.12\"\n}",
        &[
            "main.tf:2: State encryption is not supported",
            "main.tf:3: Language experiments",
            "main.tf:4: Unsupported language version…1.11.5",
        ],
    );
}
