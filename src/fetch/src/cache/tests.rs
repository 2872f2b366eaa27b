use super::*;

fn fill(cache: &Cache, key: &str, content: &str) -> Entry {
    let write = |staging: &mut Staging| {
        fs::write(staging.tree.join("file"), content).unwrap();
        Ok(())
    };
    cache.get_or_fill(&Scope::public(), key, write).unwrap()
}

fn with_cache(max_bytes: u64, test: impl FnOnce(&Cache)) {
    let root = tempfile::tempdir().unwrap();
    test(&Cache { root: root.path().into(), max_bytes });
}

#[test]
fn equal_trees_are_stored_once_and_reached_only_by_their_own_scope_and_key() {
    with_cache(u64::MAX, |cache| {
        assert_eq!(fill(cache, "a", "same").dir, fill(cache, "b", "same").dir);
        assert_ne!(fill(cache, "a", "unused").dir, fill(cache, "c", "other").dir);
        assert!(cache.get(&Scope::of(["token"]), "a").is_none());
        assert_ne!(Scope::of(["ab", "c"]), Scope::of(["a", "bc"]));
    });
}

#[test]
fn an_entry_in_use_is_never_evicted() {
    with_cache(0, |cache| {
        let held = cache.hold(&fill(cache, "held", "held").dir).unwrap();
        let (dir, idle) = (held.dir.clone(), fill(cache, "idle", "idle").dir);
        fill(cache, "next", "next");
        assert!(dir.exists() && !idle.exists() && cache.hold(&idle).is_none());
        drop(held);
        fill(cache, "last", "last");
        assert!(!dir.exists());
        assert_eq!(cache.root.join("keys").read_dir().unwrap().count(), 1);
    });
}

#[test]
fn a_failed_fill_leaves_nothing() {
    with_cache(u64::MAX, |cache| {
        let fail = |_: &mut Staging| Err(FetchError::new("Failed", String::new()));
        assert_eq!(cache.get_or_fill(&Scope::public(), "a", fail).unwrap_err().summary, "Failed");
        assert!(cache.get(&Scope::public(), "a").is_none());
        assert_eq!(cache.root.join("staging").read_dir().unwrap().count(), 0);
    });
}

#[test]
fn fills_and_evictions_may_race() {
    with_cache(0, |cache| {
        let work = |worker: usize| {
            for turn in 0..30 {
                let content = (turn % 3).to_string();
                let entry = fill(cache, &format!("{content} {}", worker % 2), &content);
                assert_eq!(fs::read_to_string(entry.dir.join("file")).unwrap(), content);
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|it| drop(scope.spawn(move || work(it)))));
    });
}
