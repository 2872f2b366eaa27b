use super::*;

#[test]
fn callers_come_before_callees_and_directories_are_tidied() {
    let config = load(
        r#"module "b" { source = "./lib/../leaf/" }
        module "a" {
          source = "./lib"
          next = terraform.workspace == "test" ? "leaf" : "other"
        }
        -- lib/main.tf --
        variable "next" {}
        module "c" { source = "../${var.next}" }
        -- leaf/main.tf --"#,
    );
    let modules = config.modules.iter().map(|module| format!("{} {}", module.path, module.dir));
    let expected = [" .", "module.a lib", "module.a.module.c leaf", "module.b leaf"];
    assert_eq!(modules.collect::<Vec<_>>(), expected);
    assert_eq!(config.snapshot.modules.len(), 4);
}

#[test]
fn faults_in_arguments_do_not_stop_the_load() {
    check(
        r#"module "m" {
          source = "./lib"
          sise = 1
          shape = { widht = 1 }
        }
        -- lib/main.tf --
        variable "size" {}
        variable "shape" { type = object({ width = optional(number) }) }"#,
        &[
            r#"later warning main.tf:4: Attribute is discarded…"width""#,
            r#"later main.tf:3: Unsupported argument…"size""#,
            "later main.tf:1: Missing required argument",
        ],
    );
}

#[test]
fn a_fault_in_a_module_is_reported_once_however_often_it_is_called() {
    check(
        r#"module "a" { source = "./lib" }
        module "b" { source = "./lib" }
        -- lib/main.tf --
        output "o" {}
        module "c" { source = local.absent }"#,
        &["lib/main.tf:1: Missing required", "lib/main.tf:2: Reference to undeclared local"],
    );
}

#[test]
fn a_source_must_be_known_and_not_secret() {
    check(
        r#"locals {
          cyclic = local.cyclic
          late = try(a_b.c.id, "./lib")
        }
        variable "unset" {}
        module "a" { source = local.cyclic }
        module "b" { source = local.late }
        module "c" { source = "${local.late}/c" }
        module "d" { source = var.unset }
        module "e" { source = sensitive("./lib") }
        module "f" { source = "git::https://user:secret@example.com/lib" }"#,
        &[
            "main.tf:2: Cycle",
            "main.tf:3: Value is not available",
            "main.tf:5: No value for required variable",
            "main.tf:10: Invalid module source…sensitive",
            "main.tf:11: Cannot load module \"f\": The source is a Git repository",
        ],
    );
}

#[test]
fn a_long_chain_of_locals_does_not_overflow_the_stack() {
    let chain: String = (0..5000).map(|n| format!("l{n} = local.l{}\n", n + 1)).collect();
    let call = "module \"m\" { source = local.l0 }\n-- lib/main.tf --";
    let config = load(&format!("locals {{\n{chain}l5000 = \"./lib\"\n}}\n{call}"));
    assert_eq!(config.root().calls["m"].source, "./lib");
}

#[test]
fn a_module_that_calls_itself_without_end_is_stopped() {
    check(
        "module \"a\" { source = \"./\" }\nmodule \"b\" { source = \"./\" }",
        &["main.tf:1: Modules are nested too deeply"],
    );
}

#[test]
fn calls_that_multiply_are_stopped() {
    let calls = |source: &str| -> String {
        (0..30).map(|n| format!("module \"m{n}\" {{ source = \"{source}\" }}\n")).collect()
    };
    let (top, middle, bottom) = (calls("./a"), calls("../b"), calls("../c"));
    let text = format!("{top}-- a/main.tf --\n{middle}-- b/main.tf --\n{bottom}-- c/main.tf --");
    check(&text, &["b/main.tf…Too many modules"]);
}

#[tokio::test]
async fn a_symbolic_link_leads_to_the_real_directory() {
    let dir = tempfile::tempdir().unwrap();
    let root_dir = dir.path().join("root");
    fs::create_dir_all(dir.path().join("shared/lib")).unwrap();
    fs::create_dir(&root_dir).unwrap();
    std::os::unix::fs::symlink("../shared/lib", root_dir.join("link")).unwrap();
    let path = &ModulePath::default();
    let request = ModuleRequest { path, source: "./link", version: None, caller_dir: "." };
    assert_eq!(LocalModules { root_dir }.module(request).await.unwrap().dir, "../shared/lib");
}
