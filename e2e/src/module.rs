//! A module in a temporary directory, for `loam` and `tofu` to run in.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::{Args, Output, Running, Scratch, run, testbed};

pub struct Module {
    scratch: Scratch,
    environment: Vec<(String, OsString)>,
}

impl Module {
    /// A module with this `main.tf`.
    pub fn new(main: &str) -> Self {
        let module = Self { scratch: Scratch::create(), environment: Vec::new() };
        module.write("main.tf", main);
        module
    }

    /// Adds a file.
    pub fn with(self, path: &str, text: &str) -> Self {
        self.write(path, text);
        self
    }

    /// Sets a variable for every later command.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Runs `loam init`.
    #[track_caller]
    pub fn init(self) -> Self {
        self.loam("init").succeeds();
        self
    }

    pub fn directory(&self) -> PathBuf {
        self.scratch.path().join("module")
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.directory().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.directory().join(path)).expect(path)
    }

    /// Replaces text that the file must hold.
    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{path} has no {from:?}");
        self.write(path, text.replace(from, to));
    }

    /// Runs `loam` without colour or prompts.
    pub fn loam(&self, args: impl Args) -> Output {
        self.start_loam(args).finish()
    }

    /// The same, for a test that signals the command.
    pub fn start_loam(&self, args: impl Args) -> Running {
        Running::start(self.command(&testbed::loam()).args(uncoloured(args)), "")
    }

    pub fn tofu(&self, args: impl Args) -> Output {
        run(self.command(&testbed::tool("tofu")).args(uncoloured(args)), "")
    }

    /// A command in the module's directory and environment.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = testbed::command(program, self.scratch.path());
        command.current_dir(self.directory()).env("TF_INPUT", "0");
        command.envs(self.environment.iter().map(|(name, value)| (name, value)));
        command
    }

    /// Saves a plan, made with these flags, as `tfplan` and gives its JSON form.
    #[track_caller]
    pub fn plan(&self, flags: impl Args) -> Value {
        self.loam(["plan -out=tfplan".words(), flags.words()].concat()).succeeds();
        self.loam("show -json tfplan").json()
    }

    /// Plans and applies.
    #[track_caller]
    pub fn apply(&self) -> Output {
        self.loam("apply -auto-approve").succeeds()
    }

    #[track_caller]
    pub fn state(&self) -> Value {
        serde_json::from_str(&self.read("terraform.tfstate")).unwrap()
    }

    /// The value of an output in state.
    #[track_caller]
    pub fn output(&self, name: &str) -> Value {
        let outputs = self.loam("output -json").json();
        outputs.get(name).expect(name)["value"].clone()
    }
}

fn uncoloured(args: impl Args) -> Vec<String> {
    const COLOURED: [&str; 6] = ["init", "validate", "plan", "apply", "destroy", "show"];
    let mut words = args.words();
    let has_flag = words.iter().any(|word| word.ends_with("-no-color"));
    if !has_flag && words.first().is_some_and(|command| COLOURED.contains(&command.as_str())) {
        words.insert(1, "-no-color".to_owned());
    }
    words
}
