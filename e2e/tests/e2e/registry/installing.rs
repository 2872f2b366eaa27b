//! The registry protocol, checksums and lock files.

use loam_e2e::registry::{provider_archive, sha256};
use serde_json::json;

use super::*;

#[test]
fn a_real_provider_is_installed_and_either_program_runs_it() {
    let registry = Registry::start();
    registry.publish_provider("acme/null", "3.3.0", provider_archive("null"));
    let module = user_of(&registry).with("a.tf", r#"resource "null_resource" "a" {}"#);
    module.write("main.tf", module.read("main.tf").replace("thing", "null"));
    module.loam("init").succeeds().prints("acme/null 3.3.0").omits("Warning");
    module.apply();
    module.tofu("plan -detailed-exitcode").succeeds();
}

#[test]
fn the_lock_file_is_the_one_that_tofu_writes() {
    let (registry, release) = registry();
    let (ours, theirs) = (user_of(&registry).init(), user_of(&registry));
    theirs.tofu("init").succeeds().prints("(signed, key ID");
    assert_eq!(locks(&ours), locks(&theirs));
    let archive_hash = format!("zh:{}", sha256(&registry.file(&release.archive).unwrap()));
    assert!(locks(&ours).contains(&archive_hash) && locks(&ours).contains("h1:"));

    let asked = registry.requests("").len();
    theirs.loam("init").succeeds().omits("Wrote");
    assert_eq!(registry.requests("").len(), asked);
}

#[test]
fn tofu_installs_a_module_from_the_test_registry() {
    let registry = Registry::start();
    for version in ["1.0.0", "1.1.0"] {
        registry.publish_module("acme/db/aws", version, &[("main.tf", &format!("# {version}"))]);
    }
    let module = user_of(&registry);
    module.write(
        "main.tf",
        format!("module \"db\" {{ source = \"{}/acme/db/aws\" }}", registry.host()),
    );
    module.tofu("init").succeeds();
    assert_eq!(module.read(".terraform/modules/db/main.tf"), "# 1.1.0");
}

#[test]
fn the_newest_allowed_version_is_kept_until_an_upgrade() {
    let (registry, _) = registry();
    for version in ["1.10.0", "1.9.0", "1.11.0-rc1", "2.0.0"] {
        publish(&registry, version);
    }
    let module = module(&registry.host(), "~> 1.0").init();
    publish(&registry, "1.12.0");
    let module = module.init();
    assert_eq!(installed(&module), "1.10.0");
    module.loam("init -upgrade").succeeds();
    assert_eq!(installed(&module), "1.12.0");
}

#[test]
fn what_the_registry_lacks_is_named() {
    let (registry, release) = registry();
    check_refused(&module(&registry.host(), "7.0.0"), "its newest versions are 1.0.0");
    registry.edit(&release.document, |it| it["protocols"] = json!(["4.0"]));
    check_refused(&user_of(&registry), "speaks plugin protocol 4.0");
    registry.put(&release.document, "<html>");
    check_refused(&user_of(&registry), "is not JSON");

    let empty = Registry::start();
    check_refused(&user_of(&empty), "Provider not found");
    empty.put("/.well-known/terraform.json", "{}");
    check_refused(&user_of(&empty), "does not offer providers.v1");
}

#[test]
fn the_registrys_warnings_are_shown() {
    let (registry, _) = registry();
    registry.edit("/v1/providers/acme/thing/versions", |it| it["warnings"] = json!(["It moved."]));
    user_of(&registry).loam("init").succeeds().prints("Warning").prints("It moved.");
}

#[test]
fn a_replaced_archive_is_refused_whatever_the_registry_says_of_it() {
    let (registry, release) = registry();
    let (module, other) = (user_of(&registry), package("other"));
    registry.put(&release.archive, other.clone());
    check_refused(&module, "does not match the checksum published for it");
    registry.edit(&release.document, |it| it["shasum"] = sha256(&other).into());
    check_refused(&module, "not the one in the release's own list");
    let name = release.archive.rsplit('/').next().unwrap();
    registry.put(&release.sums, format!("{}  {name}\n", sha256(&other)));
    check_refused(&module, "not signed by any key that the registry lists");
}

#[test]
fn either_kind_of_hash_is_enough_and_either_can_disagree() {
    let (registry, _) = registry();
    let lock = locks(&user_of(&registry).init());
    for (kept, dropped) in [("h1:", "zh:"), ("zh:", "h1:")] {
        let lines: Vec<_> = lock.lines().filter(|line| !line.contains(dropped)).collect();
        let partial = lines.join("\n") + "\n";
        assert_eq!(locks(&user_of(&registry).with(LOCK, &partial).init()), lock);

        let wrong = partial.replace(kept, &format!("{kept}0"));
        let (module, before) = (user_of(&registry).with(LOCK, &wrong), downloads(&registry));
        check_refused(&module, "does not match the lock file's checksums");
        check_refused(&module, "does not match the lock file's checksums");
        assert_eq!((module.read(LOCK), downloads(&registry)), (wrong, before + 1));
    }
}

#[test]
fn a_locked_version_that_is_gone_or_not_allowed_is_refused() {
    let (registry, _) = registry();
    let lock = locks(&user_of(&registry).init());
    check_refused(&module(&registry.host(), "> 1").with(LOCK, &lock), "init -upgrade");
    let gone = lock.replace(r#""1.0.0""#, r#""1.5.0""#);
    check_refused(&user_of(&registry).with(LOCK, &gone), r#"that matches "1.5.0""#);
}

#[test]
fn a_signed_archive_still_cannot_write_outside() {
    let registry = Registry::start();
    let module = user_of(&registry);
    let outside = module.directory().join("outside");
    let files = [(EXECUTABLE, ""), (outside.to_str().unwrap(), "")];
    registry.publish_provider("acme/thing", "1.0.0", zip(&files));
    check_refused(&module, "leads out of the package");
    assert!(!outside.exists());
    registry.publish_provider("acme/thing", "1.1.0", b"no archive".into());
    check_refused(&module, "Provider package cannot be used");
}
