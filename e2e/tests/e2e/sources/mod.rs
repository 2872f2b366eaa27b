//! Modules from Git, OCI, archives and registries: through `loam init`, and as a Stack fetches them.

mod archives;
mod git;
mod installing;
mod oci;
mod registry;
mod ssh;

use std::fs;
use std::path::Path;

use loam_e2e::registry::Authority;
use loam_e2e::{Module, Output, Scratch, run, testbed};
use loam_fetch::cache::Cache;
use loam_fetch::module::{Access, Address, Reach, Revision, Source, Sources};
use loam_fetch::{CliConfig, FetchError};
use serde_json::{Value, json};

/// A module that tells where it is and what the file `name` beside it holds.
const MAIN: &str = r#"output "it" { value = "${file("${path.module}/name")} in ${path.module}" }"#;

fn named(name: &str) -> [(&str, &str); 2] {
    [("main.tf", MAIN), ("name", name)]
}

/// A root module that calls each source, as `m0`, `m1` and so on. A version may follow ` @ `.
fn calling(sources: &[impl AsRef<str>]) -> Module {
    let call = |(index, source): (usize, &str)| {
        let (source, version) = split_version(source);
        let version = version.map(|it| format!("version = {it:?}")).unwrap_or_default();
        format!("module \"m{index}\" {{\n source = {source:?}\n {version}\n}}\n")
    };
    let calls: String = sources.iter().map(AsRef::as_ref).enumerate().map(call).collect();
    let values: String = (0..sources.len()).map(|index| format!("module.m{index}.it,")).collect();
    let authority = &Authority::shared().file;
    Module::new(&format!("{calls}output \"all\" {{ value = [{values}] }}\n"))
        .env("SSL_CERT_FILE", authority)
        .env("GIT_SSL_CAINFO", authority)
}

/// What the called modules tell, with `.terraform/modules/` left out.
#[track_caller]
fn told(module: &Module) -> Value {
    let all = module.plan("")["planned_values"]["outputs"]["all"]["value"].to_string();
    serde_json::from_str(&all.replace(" in .terraform/modules/", " in ")).unwrap()
}

/// Loam and tofu write the same manifest, and each plans the same from what the other installed.
#[track_caller]
fn check_with_tofu(module: &Module, expected: &[&str]) {
    let manifest = || module.read(".terraform/modules/modules.json").parse::<Value>().unwrap();
    module.tofu("init").succeeds();
    assert_eq!(told(module), json!(expected));
    let theirs = manifest();

    fs::remove_dir_all(module.directory().join(".terraform")).unwrap();
    module.loam("init").succeeds();
    assert_eq!(manifest(), theirs);
    module.apply();
    module.tofu("plan -detailed-exitcode").succeeds();
}

/// `loam init` on a terminal, where git and ssh could ask a question.
fn init_on_terminal(module: &Module) -> Output {
    let mut script = module.command(Path::new("script"));
    script.args(["-qec", r#""$LOAM" init -no-color"#, "/dev/null"]).env("LOAM", testbed::loam());
    run(&mut script, "")
}

/// Fetches as a Stack does: with no settings of this machine, into a cache of its own.
struct Fetcher {
    access: Access,
    home: Scratch,
}

impl Fetcher {
    fn new() -> Self {
        let path = [("PATH".into(), std::env::var_os("PATH").unwrap())];
        let mut access = Access::new(Reach::Network, &CliConfig::default(), &path).unwrap();
        access.http.ca_pem = Some(Authority::shared().pem.clone());
        Self { access, home: Scratch::create() }
    }

    fn sources(&self) -> Sources {
        let cache = Cache { root: self.home.path().join("cache"), max_bytes: u64::MAX };
        Sources::new(over_the_wire(&self.access), cache, self.home.path().into())
    }

    fn resolve(&self, source: &Source) -> Result<Revision, FetchError> {
        self.sources().resolve(&over_the_wire(source)).map(|it| over_the_wire(&it))
    }

    /// One file of a revision.
    fn read(&self, source: &Source, revision: &Revision, file: &str) -> Result<String, FetchError> {
        let tree = self.sources().fetch(source, revision)?;
        Ok(fs::read_to_string(tree.root.join(tree.module_dir("")?).join(file)).unwrap())
    }

    /// The file `name` of what the source names now.
    fn name(&self, source: &Source) -> Result<String, FetchError> {
        self.read(source, &self.resolve(source)?, "name")
    }

    #[track_caller]
    fn check_refused(&self, source: &Source, words: &[&str]) -> FetchError {
        let error = self.name(source).unwrap_err();
        let text = error.to_string();
        assert!(words.iter().all(|it| text.contains(it)) && !text.contains("s3cret"), "{text}");
        error
    }
}

fn over_the_wire<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

fn source(address: &str) -> Source {
    let (address, version) = split_version(address);
    match Address::parse(address, version).unwrap() {
        Address::Package(package) => package.source,
        Address::Local(path) => panic!("{path} is local"),
    }
}

fn split_version(text: &str) -> (&str, Option<&str>) {
    text.split_once(" @ ").map_or((text, None), |(address, version)| (address, Some(version)))
}
