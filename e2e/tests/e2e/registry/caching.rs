//! One cache for many directories and processes.

use std::fs;
use std::path::Path;
use std::time::Duration;

use loam_e2e::registry::Fault;
use loam_e2e::{Scratch, eventually};

use super::*;

fn sharing(cache: &Scratch, module: Module) -> Module {
    module.env("XDG_CACHE_HOME", cache.path())
}

fn count(cache: &Scratch, folder: &str) -> usize {
    cache.path().join("loam").join(folder).read_dir().unwrap().count()
}

fn publish_sized(registry: &Registry, version: &str, bytes: usize) {
    let archive = zip(&[(EXECUTABLE, version.as_bytes()), ("ballast", &vec![0; bytes])]);
    registry.publish_provider("acme/thing", version, archive);
}

#[test]
fn concurrent_installs_share_one_download_and_one_copy() {
    let ((registry, _), cache) = (registry(), Scratch::create());
    // The pause before the retry lets the others arrive.
    registry.fail(".zip", 1, Fault::Cut);
    let modules = [(); 6].map(|()| sharing(&cache, user_of(&registry)));
    for running in modules.each_ref().map(|it| it.start_loam("init")) {
        running.finish().succeeds();
    }
    assert_eq!(downloads(&registry), 2);
    assert!(modules.iter().all(|it| executable(it) == executable(&modules[0])));
    assert!(modules.iter().all(|it| locks(it) == locks(&modules[0])));

    let asked = registry.requests("").len();
    sharing(&cache, user_of(&registry)).with(LOCK, &locks(&modules[0])).init();
    assert_eq!(registry.requests("").len(), asked);
}

#[test]
fn a_package_is_served_only_with_the_token_that_fetched_it() {
    let ((registry, _), cache) = (registry(), Scratch::create());
    ["first", "second"].into_iter().for_each(|token| registry.allow_token(token));
    let user = |token| sharing(&cache, user_of(&registry)).env(&token_variable(&registry), token);
    let first = user("first").init();
    for token in ["", "wrong"] {
        check_refused(&user(token).with(LOCK, &locks(&first)), "Access denied");
    }
    let second = user("second").with(LOCK, &locks(&first)).init();
    assert_eq!((downloads(&registry), executable(&second)), (2, executable(&first)));
}

#[test]
fn a_kill_in_mid_download_leaves_nothing_that_is_used_or_kept() {
    let (registry, cache) = (Registry::start(), Scratch::create());
    publish_sized(&registry, "1.0.0", 1 << 20);
    publish(&registry, "2.0.0");
    let user = |version| sharing(&cache, module(&registry.host(), version));
    registry.fail(".zip", 1, Fault::Stall);
    let victim = user("1.0.0");
    let mut running = victim.start_loam("init");
    eventually("a part of the archive", || {
        let staging = cache.path().join("loam/staging").read_dir().into_iter().flatten().flatten();
        let mut files = staging.flat_map(|it| it.path().join("scratch/package.zip").metadata());
        files.find(|it| it.len() > 0).ok_or("none".into())
    });
    user("2.0.0").init();
    assert_ne!(count(&cache, "staging"), 0, "a download under way was swept");
    running.process.signal("KILL");
    running.finish();

    publish(&registry, "3.0.0");
    user("3.0.0").init();
    assert_eq!((count(&cache, "staging"), count(&cache, "entries")), (0, 2));
    assert_eq!(installed(&victim.init()), "1.0.0");
}

#[test]
fn the_least_recently_used_package_goes_and_init_brings_it_back() {
    let (registry, cache) = (Registry::start(), Scratch::create());
    let [first, second, third] = ["1.0.0", "2.0.0", "3.0.0"].map(|version| {
        publish_sized(&registry, version, 400 << 10);
        sharing(&cache, module(&registry.host(), version)).env("LOAM_CACHE_MIB", "1")
    });
    for module in [&first, &second, &first, &third] {
        module.loam("init").succeeds();
    }
    assert_eq!([installed(&first), installed(&third)], ["1.0.0", "3.0.0"]);
    second.loam("plan").fails().prints("Run `loam init`");
    assert_eq!(installed(&second.init()), "2.0.0");
    assert_eq!(count(&cache, "entries"), 2);
}

#[test]
fn a_damaged_package_is_refused_and_init_replaces_it() {
    let (registry, _) = registry();
    let module = user_of(&registry).init();
    fs::write(executable(&module), "altered").unwrap();
    module.loam("plan").fails().prints("lock file's checksums");
    assert_eq!(installed(&module.init()), "1.0.0");
}

#[test]
fn a_version_that_was_published_again_is_fetched_for_a_lock_file_that_lists_it() {
    let ((registry, _), cache) = (registry(), Scratch::create());
    let old = sharing(&cache, user_of(&registry)).init();
    registry.publish_provider("acme/thing", "1.0.0", package("rebuilt"));
    let lock = locks(&user_of(&registry).init());
    assert_eq!(installed(&sharing(&cache, user_of(&registry)).with(LOCK, &lock).init()), "rebuilt");
    assert_eq!(installed(&old.init()), "1.0.0");
}

#[test]
fn the_plugin_cache_is_shared_with_tofu_in_both_directions() {
    let programs: [fn(&Module) -> Output; 2] = [|it| it.loam("init"), |it| it.tofu("init")];
    for (fill, reuse) in [(programs[0], programs[1]), (programs[1], programs[0])] {
        let ((registry, _), cache) = (registry(), Scratch::create());
        let user = || user_of(&registry).env("TF_PLUGIN_CACHE_DIR", cache.path());
        let first = user();
        fill(&first).succeeds();
        let second = user().with(LOCK, &locks(&first));
        reuse(&second).succeeds();
        assert!(executable(&second).starts_with(cache.path()));
        assert_eq!((downloads(&registry), executable(&second)), (1, executable(&first)));
    }
}

#[test]
fn memory_does_not_grow_with_the_package() {
    let peak_kibibytes = |bytes| {
        let registry = Registry::start();
        publish_sized(&registry, "1.0.0", bytes);
        let module = user_of(&registry);
        let (mut running, mut peak) = (module.start_loam("init"), None);
        let status = format!("/proc/{}/status", running.process.id());
        while running.process.wait(Duration::from_millis(1)).is_none() {
            peak = peak.max(high_water_mark(status.as_ref()));
        }
        running.finish().succeeds();
        peak.unwrap()
    };
    let (small, large) = (peak_kibibytes(1 << 20), peak_kibibytes(64 << 20));
    assert!(large < small + (16 << 10), "{small} KiB for 1 MiB, and {large} KiB for 64 MiB");
}

fn high_water_mark(status: &Path) -> Option<u64> {
    let status = fs::read_to_string(status).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
