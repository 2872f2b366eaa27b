//! What `init` keeps in `.terraform/modules`, and what later commands make of it.

use std::fs;
use std::os::unix::fs::symlink;

use loam_e2e::registry::{Registry, zip};
use serde_json::json;

use super::{MAIN, calling, check_with_tofu, named, told};

fn passing_on(source: &str) -> String {
    format!(
        "module \"inner\" {{ source = {source:?} }}\noutput \"it\" {{ value = module.inner.it }}"
    )
}

fn serving(names: &[&str]) -> Registry {
    let web = Registry::start();
    for name in names {
        web.put(&format!("/files/{name}.zip"), zip(&named(name)));
    }
    web
}

#[test]
fn nested_calls_land_where_tofu_puts_them() {
    let web = serving(&["leaf"]);
    let (sibling, remote) = (passing_on("../b"), passing_on(&web.url("/files/leaf.zip")));
    let files =
        [("a/main.tf", &*sibling), ("b/main.tf", MAIN), ("b/name", "b"), ("c/main.tf", &remote)];
    web.put("/files/all.zip", zip(&files));
    let all = web.url("/files/all.zip");
    let module = calling(&[&format!("{all}//a"), &format!("{all}//c"), "./local/", "./link"])
        .with("local/main.tf", &remote)
        .with("real/main.tf", MAIN)
        .with("real/name", "linked");
    symlink("real", module.directory().join("link")).unwrap();
    check_with_tofu(
        &module,
        &["b in m0/b", "leaf in m1.inner", "leaf in m2.inner", "linked in real"],
    );
    // Once by each program.
    assert_eq!(web.requests("all.zip").iter().filter(|it| it.method == "GET").count(), 2);
}

#[test]
fn the_data_directory_is_a_part_of_path_module() {
    let web = serving(&["db"]);
    let module = calling(&[web.url("/files/db.zip")]).env("TF_DATA_DIR", "./data/").init();
    assert_eq!(told(&module), json!(["db in data/modules/m0"]));
    module.apply();
    module.tofu("plan -detailed-exitcode").succeeds();
}

#[test]
fn other_commands_fetch_nothing_and_say_when_to_run_init() {
    let web = serving(&["one", "two"]);
    let module = calling(&[web.url("/files/one.zip")]);
    for command in ["plan", "validate", "init -get=false"] {
        module.loam(command).fails().prints("not installed. Run `loam init`").prints("main.tf:2");
    }
    assert_eq!(web.requests("").len(), 0);
    module.loam("init").succeeds().prints("Installed module.m0 from https://");
    module.loam("init -get=false -upgrade").succeeds();

    module.edit("main.tf", "one.zip", "two.zip");
    module.loam("plan").fails().prints("source has changed").prints("Run `loam init`");
    assert_eq!(web.requests("").len(), 1);
    module.write(".terraform/modules/m0/stale.tf", "not HCL");
    module.loam("init").succeeds();
    assert_eq!(told(&module), json!(["two in m0"]));

    fs::remove_dir_all(module.directory().join(".terraform/modules/m0")).unwrap();
    module.loam("plan").fails().prints("Its files are gone. Run `loam init`");
    module.write(".terraform/modules/modules.json", "{");
    module.loam("plan").fails().prints("modules.json: it is damaged").prints("Remove it");
}

#[test]
fn a_failed_download_loses_nothing_that_was_installed() {
    let web = serving(&["one", "two"]);
    let module = calling(&[web.url("/files/one.zip"), web.url("/files/two.zip")]).init();
    web.put("/files/one.zip", "damaged");
    web.put("/files/two.zip", zip(&named("newer")));
    module.loam("init -upgrade").fails().prints("one.zip cannot be unpacked");
    assert_eq!(told(&module), json!(["one in m0", "newer in m1"]));
}

#[test]
fn a_source_may_come_from_a_variable() {
    let web = serving(&["chosen"]);
    let module =
        calling(&[web.url("/files/${var.name}.zip")]).with("in.tf", "variable \"name\" {}");
    assert_eq!(told(&module.env("TF_VAR_name", "chosen").init()), json!(["chosen in m0"]));
}

#[test]
fn an_unsupported_source_is_refused_where_it_is_written() {
    let module = calling(&["hg::file:///none"]);
    module.loam("init").fails().prints("Mercurial").prints("main.tf:2");
}
