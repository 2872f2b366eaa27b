use loam_lang::Marks;
use loam_lang::eval::evaluate_constant;

use super::*;

/// Each resource's name, and the configuration that serves it.
fn bindings(config: &Configuration) -> Vec<String> {
    let blocks = config.modules.iter().flat_map(|module| module.resources.values());
    let line = |block: &ResourceBlock| {
        let key = match &block.provider.key {
            None => String::new(),
            Some(ProviderKey::Own(key)) => format!(" own {}", key.span.text()),
            Some(ProviderKey::Passed { callee, key }) => {
                format!(" at {callee} {}", key.span.text())
            }
        };
        let address = block.provider.config.to_string().replace("registry.opentofu.org/", "");
        format!("{} {address}{key}", block.resource.name)
    };
    blocks.map(line).collect()
}

#[test]
fn resources_are_bound_through_inheritance_and_passing() {
    let config = load(
        r#"terraform {
          required_providers { mine = { source = "acme/db", version = ">= 1" } }
        }
        provider "mine" {
          alias = "many"
          for_each = toset(["a"])
        }
        resource "db_table" "chosen" { provider = mine.many[local.key] }
        module "m" {
          source = "./lib"
          providers = { db = mine.many[each.key] }
        }
        -- lib/main.tf --
        terraform {
          required_providers { db = { source = "acme/db", version = "< 3" } }
        }
        provider "tls" { setting = 1 }
        module "n" { source = "./inner" }
        -- lib/inner/main.tf --
        terraform {
          required_providers { db = { source = "acme/db" } }
        }
        resource "db_table" "passed" {}
        resource "null_resource" "implied" {}
        resource "terraform_data" "built_in" {}
        resource "tls_key" "inherited" {}"#,
    );
    let expected = [
        r#"chosen provider["acme/db"].many own local.key"#,
        r#"passed provider["acme/db"].many at 1 each.key"#,
        r#"implied provider["hashicorp/null"]"#,
        r#"built_in provider["terraform.io/builtin/terraform"]"#,
        r#"inherited module.m.provider["hashicorp/tls"]"#,
    ];
    assert_eq!(bindings(&config), expected);
    let required = config.requirements(None);
    let required = required.iter().map(|(source, versions)| format!("{} {versions}", source.name));
    assert_eq!(required.collect::<Vec<_>>(), ["db >= 1.0.0, < 3.0.0", "null ", "tls "]);
}

#[test]
fn an_alias_is_not_inherited() {
    check(
        r#"provider "a" { alias = "west" }
        resource "a_b" "c" { provider = a.wset }
        module "m" { source = "./lib" }
        -- lib/main.tf --
        resource "a_b" "c" { provider = a.west }"#,
        &[
            r#"later main.tf:2: Missing provider configuration…"a.west""#,
            "later lib/main.tf:1: Missing provider configuration…module.m",
        ],
    );
}

#[test]
fn a_repeated_module_cannot_configure_a_provider() {
    check(
        r#"module "m" {
          source = "./lib"
          count = 2
        }
        -- lib/main.tf --
        module "n" { source = "./inner" }
        -- lib/inner/main.tf --
        provider "a" { region = 1 }"#,
        &["main.tf:3: Module has its own provider block…lib/inner/main.tf:1"],
    );
}

#[test]
fn state_adds_its_providers_under_the_registry_that_serves_them() {
    let resource = |name: &str| {
        format!(
            r#"{{"mode": "managed", "type": "{name}_x", "name": "x", "instances": [{{"attributes": {{}}}}],
            "provider": "provider[\"registry.terraform.io/acme/{name}\"]"}}"#
        )
    };
    let mut state = state_of(&[resource("named"), resource("orphaned")]);
    let config = load(
        "terraform {\n required_providers { named = { source = \"registry.terraform.io/acme/named\" } }\n}",
    );
    let expected = ["registry.opentofu.org/acme/orphaned", "registry.terraform.io/acme/named"];
    let required = config.requirements(Some(&state));
    assert_eq!(required.keys().map(ToString::to_string).collect::<Vec<_>>(), expected);
    config.adopt_providers(&mut state);
    let stored = state.objects.values().rev().map(|it| it.provider.config.source.to_string());
    assert_eq!(stored.collect::<Vec<_>>(), expected);
}

fn with_settings(text: &str, name: &str) -> (Option<Arc<Configuration>>, Diagnostics) {
    let value = Value::from_json(r#"{"auth": {"token": "${secret}"}}"#).unwrap();
    let settings = BTreeMap::from([(name.into(), value.marked(Marks::SENSITIVE))]);
    load_with(text, &Inputs::default(), settings)
}

#[test]
fn settings_become_a_root_block_in_which_a_schema_can_find_blocks() {
    let text = r#"module "m" { source = "./lib" }
        -- lib/main.tf --
        terraform {
          required_providers { db = { source = "acme/db" } }
        }
        resource "db_table" "a" {}"#;
    let config = with_settings(text, "db").0.unwrap();
    let binding = &config.modules[1].resources.values().next().unwrap().provider;
    let (_, block) = config.provider_block(&binding.config).unwrap();
    let body = block.body.with_blocks(|_| Some(0), &mut Diagnostics::new());
    let token = evaluate_constant(&body.blocks[0].body.attributes[0].value).unwrap();
    assert_eq!(token, Value::string("${secret}").marked(Marks::SENSITIVE));
    assert!(!block.span.file.text.contains("secret"));
}

#[test]
fn settings_that_would_have_no_effect_are_refused() {
    let faults = |name| lines(&with_settings("provider \"aws\" { region = 1 }", name).1);
    assert_starts(&faults("aws"), &["Invalid settings…itself, at main.tf:1"]);
    assert_starts(&faults("asw"), &["Invalid settings…Did you mean \"aws\"?"]);
}
