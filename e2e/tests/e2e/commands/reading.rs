//! The commands that only read: `output`, `state list`, `show`, `console`, `graph` and `version`.

use loam_e2e::Module;

use super::{SIMPLE, answering, check_refused};

const MAIN: &str = r#"
    variable "unset" { type = string }
    resource "terraform_data" "a" {
      count = 11
      input = count.index
    }
    module "m" {
      source   = "./m"
      for_each = toset(["x", "y"])
    }
    output "text" { value = "a \"b\" <é>\n" }
    output "number" { value = 12345678901234567890.5 }
    output "tree" { value = { list = tolist(["a"]), set = toset([1]), none = null } }
    output "secret" {
      value     = "hunter2"
      sensitive = true
    }
"#;

fn applied() -> Module {
    let module = Module::new(MAIN).with("m/main.tf", "resource \"terraform_data\" \"b\" {}");
    module.tofu("init").succeeds();
    module.loam("apply -auto-approve -var unset=1").succeeds().omits("hunter2");
    module
}

#[test]
fn outputs_and_addresses_are_printed_as_opentofu_prints_them() {
    let module = applied();
    let id = module.state()["resources"][0]["instances"][3]["attributes"]["id"].clone();
    for args in [
        "output",
        "output -show-sensitive",
        "output -json",
        "output tree",
        "output secret",
        "output -json tree",
        "output -json text",
        "output -raw text",
        "output -raw number",
        "state list",
        "state list terraform_data.a[10]",
        "state list module.m",
        &format!("state list -id={}", id.as_str().unwrap()),
    ] {
        assert_eq!(
            module.loam(args).succeeds().stdout,
            module.tofu(args).succeeds().stdout,
            "{args}"
        );
    }
}

#[test]
fn asking_for_what_is_not_there_is_an_error() {
    check_refused(&Module::new(SIMPLE), "state list", "no state");
    let module = applied();
    for (args, cause) in [
        ("output txt", "Did you mean \"text\"?"),
        ("output -raw tree", "use -json"),
        ("output -raw", "name of an output"),
        ("output -state=absent", "absent"),
        ("state list module.other", "module.other"),
        ("show absent", "absent"),
        ("show main.tf", "no plan"),
    ] {
        check_refused(&module, args, cause);
    }
}

#[test]
fn state_can_be_read_while_the_configuration_is_broken() {
    let module = applied().with("broken.tf", "resource {");
    module.loam("output -raw secret").succeeds().prints("hunter2");
    module.loam("state list").succeeds().prints("terraform_data.a[0]");
}

#[test]
fn show_prints_state_and_saved_plans_without_secrets() {
    Module::new(SIMPLE).loam("show").succeeds().prints("No state");
    let module = applied();
    module.plan("-var unset=1 -destroy");
    module.loam("show").succeeds().prints("# terraform_data.a[10]:").omits("hunter2");
    module.loam("show terraform.tfstate").succeeds().prints("# terraform_data.a[10]:");
    module.loam("show tfplan").succeeds().prints("13 to destroy").omits("hunter2");
}

#[test]
fn the_console_evaluates_against_state_and_a_script_stops_at_an_error() {
    let module = applied();
    let input = "terraform_data.a[2].output + 1\n\nupper(\n\"a\"\r\n)\nvar.unset\nsensitive(1)";
    let printed = answering(&module, "console", input).succeeds().stdout;
    assert_eq!(printed, "3\n\"A\"\n(known after apply)\n(sensitive value)\n");
    let failed = answering(&module, "console -var unset=x", "var.unset\nlocal.absent\n2\n").fails();
    assert_eq!(failed.prints("absent").stdout, "\"x\"\n");
    answering(&module, "console", "[1,\n").fails().prints("Unclosed bracket");
}

#[test]
fn the_graph_names_objects_and_their_references() {
    let graph = Module::new(SIMPLE).loam("graph").succeeds();
    graph.prints("digraph").prints("terraform_data.a").prints("var.text").prints("->");
}

#[test]
fn the_version_names_the_release_of_opentofu_that_loam_follows() {
    let module = Module::new("");
    let version = |output: loam_e2e::Output| output.json()["terraform_version"].clone();
    assert_eq!(version(module.loam("version -json")), version(module.tofu("version -json")));
    module.loam("version").succeeds().prints("Loam v");
}
