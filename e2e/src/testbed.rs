//! Where the programs are, and the environment that they run in.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// `$LOAM_TESTBED`, or `.testbed` in the repository.
pub fn prefix() -> &'static Path {
    static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
        let prefix = repository().join(env::var_os("LOAM_TESTBED").unwrap_or(".testbed".into()));
        let installed = prefix.join("cli.tfrc").exists();
        assert!(installed, "there is no test bed in {}: run `make testbed`", prefix.display());
        prefix
    });
    &PREFIX
}

/// A program of the test bed, such as `tofu` or `kubectl`.
pub fn tool(name: &str) -> PathBuf {
    prefix().join("bin").join(name)
}

/// The filesystem mirror that holds the providers.
pub fn mirror() -> PathBuf {
    prefix().join("plugins")
}

/// The directory of one of the mirror's providers, such as `null`.
pub fn package(name: &str) -> PathBuf {
    let only_entry = |dir: PathBuf| dir.read_dir().unwrap().next().unwrap().unwrap().path();
    only_entry(only_entry(mirror().join("registry.opentofu.org/hashicorp").join(name)))
}

/// `$LOAM_BIN`, or the workspace's `loam`.
pub fn loam() -> PathBuf {
    match env::var_os("LOAM_BIN") {
        Some(path) => path::absolute(repository().join(path)).unwrap(),
        None => binary("loam"),
    }
}

/// A binary of the workspace. Cargo builds only a package's own for its tests, so the first call
/// builds them all, unless `$LOAM_BUILT` says that the caller has.
pub fn binary(name: &str) -> PathBuf {
    static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
        let executable = env::current_exe().unwrap();
        let directory = executable.ancestors().skip(1).find(|dir| !dir.ends_with("deps")).unwrap();
        if env::var_os("LOAM_BUILT").is_none() {
            build(directory.ends_with("release"));
        }
        directory.to_owned()
    });
    DIRECTORY.join(name)
}

fn build(release: bool) {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository()).args(["build", "--workspace", "--bins"]);
    cargo.args(release.then_some("--release"));
    // Build scripts watch these, and would run again at every change of caller.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let output = cargo.output().expect("cargo runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// A command that sees none of the caller's settings or credentials, keeps its own files in
/// `home`, and installs providers from the mirror alone.
pub fn command(program: &Path, home: &Path) -> Command {
    let mut command = Command::new(program);
    let inherited = ["PATH", "RUST_BACKTRACE", "RUST_LOG"];
    command
        .env_clear()
        .envs(inherited.into_iter().filter_map(|name| Some((name, env::var_os(name)?))))
        .env("HOME", home)
        .env("TMPDIR", home)
        .env("CHECKPOINT_DISABLE", "1")
        .env("TF_CLI_CONFIG_FILE", prefix().join("cli.tfrc"))
        .current_dir(home);
    command
}
