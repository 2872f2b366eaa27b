//! The test bed's installer and the demo.

use std::fs;
use std::path::Path;
use std::process::Command;

use loam_e2e::{Running, Scratch, eventually, run, testbed};

#[test]
fn the_installer_names_every_missing_prerequisite() {
    let home = Scratch::create();
    let mut install = testbed::command(Path::new("/bin/bash"), home.path());
    install.arg(testbed::repository().join("e2e/testbed/install"));
    install.env("PATH", home.path()).env("LOAM_TESTBED", home.path().join("bed"));
    run(&mut install, "")
        .fails()
        .prints("Missing: Rust. Install it with: curl")
        .prints("Missing: a C compiler")
        .prints("Missing: git")
        .prints("Missing: micromamba (or conda)");
}

#[test]
fn the_demo_tells_its_story_and_leaves_nothing_behind() {
    let home = Scratch::create();
    let mut demo = demo_command(&testbed::repository().join("e2e/demo"), &home);
    run(demo.arg(env!("CARGO_BIN_EXE_demo-cluster")), "")
        .succeeds()
        .prints("$ kubectl apply -f examples/hello.yaml")
        .prints("2 to create")
        .prints("1 to replace")
        .prints(r#"{"server":"prod-"#)
        .omits("example-admin");
    eventually("the demo's processes and files to go", || nothing_left(&home));
}

#[test]
fn a_cluster_leaves_nothing_behind_when_its_owner_is_killed() {
    let (home, elsewhere) = (Scratch::create(), Scratch::create());
    let kubeconfig = elsewhere.path().join("kubeconfig");
    let mut command = demo_command(Path::new(env!("CARGO_BIN_EXE_demo-cluster")), &home);
    let mut owner = Running::start(command.arg(&kubeconfig), "");
    eventually("the cluster", || kubeconfig.metadata().map_err(|error| error.to_string()));
    let running = processes_under(home.path()).join("\n");
    for program in ["etcd", "kube-apiserver", "kube-controller-manager", "controller --namespace"] {
        assert!(running.contains(program), "{program} is not among\n{running}");
    }

    owner.process.signal("KILL");
    owner.finish();
    eventually("the cluster's processes and files to go", || nothing_left(&home));
}

fn demo_command(program: &Path, home: &Scratch) -> Command {
    let mut command = testbed::command(program, home.path());
    command.env("LOAM_TESTBED", testbed::prefix()).env("LOAM_BIN", testbed::loam());
    command
}

fn nothing_left(home: &Scratch) -> Result<(), String> {
    let mut left = processes_under(home.path());
    let files = fs::read_dir(home.path()).unwrap();
    left.extend(files.map(|entry| entry.unwrap().path().display().to_string()));
    if left.is_empty() { Ok(()) } else { Err(left.join("\n")) }
}

/// The command lines of the processes whose working directory is or was in `directory`.
fn processes_under(directory: &Path) -> Vec<String> {
    fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| Some(entry.ok()?.path()))
        .filter(|process| {
            process.join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(directory))
        })
        .filter_map(|process| fs::read_to_string(process.join("cmdline")).ok())
        .map(|line| line.replace('\0', " "))
        .collect()
}
