use super::*;

fn arguments(config: &Configuration) -> Vec<String> {
    let body = &config.root().resources.values().next().unwrap().body;
    let attributes =
        body.attributes.iter().map(|it| format!("{}={}", it.name.text, it.value.span.text()));
    attributes.chain(body.blocks.iter().map(|block| block.header.text().to_owned())).collect()
}

#[test]
fn tofu_files_shadow_and_stray_files_are_passed_over() {
    let config = load(
        r#"locals { shadowed = 1 }
        -- main.tofu --
        locals { native = 1 }
        -- main.tf.json --
        {"locals": {"json": 1}}
        -- .hidden.tf --
        !
        -- main.tf~ --
        !
        -- #main.tf# --
        !
        -- folder.tf/main.tf --
        !"#,
    );
    assert_eq!(
        config.root().locals.keys().map(|name| &**name).collect::<Vec<_>>(),
        ["json", "native"]
    );
}

#[test]
fn a_byte_order_mark_and_carriage_returns_change_nothing() {
    let config = load("\u{feff}variable \"v\" {\r\n  default = 1\r\n}");
    assert_eq!(config.root().variables["v"].default, Some(Value::number(1)));
}

#[test]
fn a_file_that_is_too_large_or_not_text_is_refused_by_name() {
    let dir = tempfile::tempdir().unwrap();
    let read = || LocalModules { root_dir: dir.path().into() }.read(".").unwrap_err();
    fs::write(dir.path().join("a.tf"), b"\xff\xfe").unwrap();
    assert_starts(&[read()], &["The file a.tf cannot be read…UTF-8"]);
    fs::File::create(dir.path().join("a.tf")).unwrap().set_len(33 << 20).unwrap();
    assert_starts(&[read()], &["The file a.tf cannot be read…limit of 32 MiB"]);
}

#[test]
fn a_syntax_error_hides_no_fault_of_another_file_and_causes_none() {
    check(
        r#"variable "v" { default = }
        -- other.tf --
        output "o" {}
        module "m" { source = var.v }
        -- override.tf --
        variable "v" { default = 1 }"#,
        &["main.tf:1", "other.tf:1: Missing required argument"],
    );
}

#[test]
fn duplicates_name_the_first_declaration() {
    check(
        r#"locals { a = 1 }
        resource "a_b" "c" {}
        provider "a" { alias = "x" }
        -- more.tf.json --
        {"locals": {"a": 2},
        "resource": {"a_b": {"c": {}}}, "data": {"a_b": {"c": {}}},
        "provider": {"a": [{}, {"alias": "x"}]}}"#,
        &[
            "more.tf.json:1: Duplicate local…main.tf:1",
            "more.tf.json:2: Duplicate resource block…main.tf:2",
            "more.tf.json:3: Duplicate provider block…main.tf:3",
        ],
    );
}

#[test]
fn an_override_replaces_arguments_and_whole_types_of_blocks() {
    let config = load(
        r#"resource "a_b" "c" {
          kept = 1
          changed = 1
          rule {}
          dynamic "rule" {}
          other {}
          lifecycle {
            prevent_destroy = true
            ignore_changes = all
          }
        }
        -- a_override.tf --
        resource "a_b" "c" { changed = 2 }
        -- override.tf.json --
        {"resource": {"a_b": {"c": {"changed": 3, "rule": [],
          "lifecycle": {"create_before_destroy": true, "ignore_changes": ["kept"]}}}}}"#,
    );
    assert_eq!(arguments(&config), ["kept=1", "changed=3", "rule=[]", "other"]);
    let block = config.root().resources.values().next().unwrap();
    assert!(block.prevent_destroy && block.create_before_destroy);
    assert!(matches!(block.ignore_changes, IgnoreChanges::All));
}

#[test]
fn an_override_needs_a_base_and_leaves_dependencies_alone() {
    check(
        r#"output "name" { value = 1 }
        -- override.tf --
        output "nmae" { value = 2 }
        output "name" { depends_on = [a_b.c] }
        check "c" {}"#,
        &[
            r#"override.tf:1: Nothing to override…Did you mean "output.name"?"#,
            "override.tf:2: Unsupported override",
            "override.tf:3: Unsupported override",
        ],
    );
}

#[test]
fn the_escaping_block_passes_the_names_of_meta_arguments_on() {
    let config = load("resource \"a_b\" \"c\" {\n count = 1\n _ { count = 2 }\n}");
    assert_eq!(arguments(&config), ["count=2"]);
}
