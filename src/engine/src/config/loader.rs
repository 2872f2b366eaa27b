//! Where the files of modules come from.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use loam_lang::{SourceFile, Span};
use loam_model::address::ModulePath;
use loam_model::plan::{ConfigurationSnapshot, ModuleFiles};

use super::decode::is_configuration_file;
use super::module_name;

const MAX_FILE_MIB: u64 = 32;

/// Finds the files of modules.
#[async_trait]
pub trait ModuleLoader: Send + Sync {
    async fn root(&self) -> Result<ModuleFiles, String>;

    /// Called once for each module call, after its source is evaluated.
    async fn module(&self, request: ModuleRequest<'_>) -> Result<ModuleFiles, String>;
}

#[derive(Debug, Clone, Copy)]
pub struct ModuleRequest<'a> {
    pub path: &'a ModulePath,
    pub source: &'a str,
    pub version: Option<&'a str>,
    /// The `dir` of the calling module.
    pub caller_dir: &'a str,
}

impl ModuleRequest<'_> {
    /// The module's `dir`, if its source is a local path.
    pub fn local_dir(&self) -> Option<String> {
        let source = self.source.replace('\\', "/");
        is_local(&source).then(|| tidy(&format!("{}/{source}", self.caller_dir)))
    }
}

pub(super) fn is_local(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start))
}

/// The place of a `source`, with stars for its text where that may hold a password or a key, since a
/// diagnostic quotes its line.
pub(super) fn without_credentials(source: &Span) -> Span {
    const HARMLESS: [&str; 6] = ["ref=", "depth=", "tag=", "digest=", "archive=", "checksum="];
    let (base, query) = source.text().split_once('?').unwrap_or((source.text(), ""));
    let has_user = base.contains("://") && base.contains('@');
    let is_harmless = |pair: &str| HARMLESS.iter().any(|start| pair.starts_with(start));
    if !has_user && query.split_terminator('&').all(is_harmless) {
        return source.clone();
    }
    let mut text = source.file.text.clone();
    text.replace_range(source.range.clone(), &"*".repeat(source.range.len()));
    Span::new(&SourceFile::new(&*source.file.name, text), source.range.clone())
}

/// Resolves `.` and `..` in the text alone, as the value of `path.module` must.
fn tidy(path: &str) -> String {
    let mut parts = vec![];
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    match (path.starts_with('/'), parts.join("/")) {
        (true, rest) => format!("/{rest}"),
        (false, rest) if rest.is_empty() => ".".into(),
        (false, rest) => rest,
    }
}

/// Loads modules from local paths and refuses every other kind of source by name.
pub struct LocalModules {
    pub root_dir: PathBuf,
}

impl LocalModules {
    /// The configuration files in `dir`, which is relative to the root module.
    pub fn read(&self, dir: &str) -> Result<ModuleFiles, String> {
        let unreadable = |error| format!("The directory {dir:?} cannot be read: {error}.");
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(self.root_dir.join(dir)).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if is_configuration_file(&name) && !entry.path().is_dir() {
                let text = read_text(&entry.path()).map_err(|error| {
                    format!("The file {} cannot be read: {error}.", file_name(dir, &name))
                })?;
                files.insert(name, text);
            }
        }
        Ok(ModuleFiles { dir: dir.to_owned(), files })
    }

    /// The real directory, if `dir` passes through a symbolic link: `../` must start from there.
    fn behind_links(&self, dir: &str) -> Option<String> {
        let real = self.root_dir.join(dir).canonicalize().ok()?;
        let root = self.root_dir.canonicalize().ok()?;
        if real == Path::new(&tidy(root.join(dir).to_str()?)) {
            return None;
        }
        root.ancestors().enumerate().find_map(|(levels, ancestor)| {
            let below = real.strip_prefix(ancestor).ok()?.to_str()?;
            Some(tidy(&format!("{}{below}", "../".repeat(levels))))
        })
    }
}

#[async_trait]
impl ModuleLoader for LocalModules {
    async fn root(&self) -> Result<ModuleFiles, String> {
        self.read(".")
    }

    async fn module(&self, request: ModuleRequest<'_>) -> Result<ModuleFiles, String> {
        let Some(dir) = request.local_dir() else {
            return Err(format!(
                "The source is {}, but only local paths are supported, and those start with \
                 \"./\" or \"../\".",
                kind_of_source(request.source)
            ));
        };
        self.read(&self.behind_links(&dir).unwrap_or(dir))
    }
}

/// The source itself is not quoted, since a URL may hold a password.
fn kind_of_source(source: &str) -> &'static str {
    let starts = |starts: &[&str]| starts.iter().any(|start| source.starts_with(start));
    let package = source.split("//").next().unwrap_or(source);
    if starts(&["git::", "git@", "github.com/", "bitbucket.org/"]) {
        "a Git repository"
    } else if starts(&["oci://"]) {
        "an OCI artifact"
    } else if starts(&["/"]) {
        "an absolute path"
    } else if source.contains("::") || source.contains("://") {
        "a URL"
    } else if matches!(package.split('/').count(), 3 | 4) {
        "a registry address"
    } else {
        "of no known kind"
    }
}

#[async_trait]
impl ModuleLoader for ConfigurationSnapshot {
    async fn root(&self) -> Result<ModuleFiles, String> {
        saved_module(self, &ModulePath::default())
    }

    async fn module(&self, request: ModuleRequest<'_>) -> Result<ModuleFiles, String> {
        saved_module(self, request.path)
    }
}

fn saved_module(
    snapshot: &ConfigurationSnapshot,
    path: &ModulePath,
) -> Result<ModuleFiles, String> {
    let files = snapshot.modules.get(path).cloned();
    files.ok_or_else(|| format!("The saved plan does not hold {}.", module_name(path)))
}

/// A module's file as diagnostics name it.
pub(super) fn file_name(dir: &str, name: &str) -> String {
    if dir == "." { name.to_owned() } else { format!("{dir}/{name}") }
}

pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > MAX_FILE_MIB << 20 {
        return Err(io::Error::other(format!("it is larger than the limit of {MAX_FILE_MIB} MiB")));
    }
    fs::read_to_string(path)
}
