//! The CLI configuration, as far as it says where providers come from.

mod old_syntax;
mod parse;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use loam_model::address::ProviderSource;

use crate::{FetchError, read_text};

/// Where providers come from.
#[derive(Debug, Clone, Default)]
pub struct CliConfig {
    /// Directories whose executables are used as they are, whatever version is required or locked.
    pub dev_overrides: BTreeMap<ProviderSource, PathBuf>,
    methods: Vec<Method>,
}

#[derive(Debug, Clone)]
struct Method {
    location: Location,
    /// Empty means every provider.
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Location {
    FilesystemMirror(PathBuf),
    /// A method that downloads, by the name of its block.
    Remote(String),
}

/// Host, namespace and type, each of which may be `*`.
#[derive(Debug, Clone)]
struct Pattern([String; 3]);

impl CliConfig {
    /// Reads the file that `TF_CLI_CONFIG_FILE` names, or else those in OpenTofu's default places.
    /// Relative paths start from `working_dir`.
    pub fn load(
        environment: &[(OsString, OsString)],
        working_dir: &Path,
    ) -> Result<Self, FetchError> {
        let places = Places { environment, working_dir };
        let mut found: Option<(PathBuf, Self)> = None;
        for path in places.config_files() {
            let invalid = |cause| {
                FetchError::new(
                    "Invalid CLI configuration",
                    format!("{}: {cause}.", path.display()),
                )
            };
            let text = read_text(&path).map_err(|error| invalid(error.to_string()))?;
            let text = text.ok_or_else(|| invalid("there is no such file".into()))?;
            let Some(config) = parse::parse(&text, working_dir).map_err(invalid)? else { continue };
            if let Some((first, _)) = found {
                let first = first.display();
                return Err(invalid(format!("{first} has a provider_installation block already")));
            }
            found = Some((path, config));
        }
        Ok(found.map_or_else(|| Self::implied(&places), |(_, config)| config))
    }

    /// The places that may serve this provider, in order of preference.
    pub(crate) fn locations(&self, source: &ProviderSource) -> impl Iterator<Item = &Location> {
        let listed = |patterns: &[Pattern]| patterns.iter().any(|it| it.matches(source));
        self.methods
            .iter()
            .filter(move |it| {
                (it.include.is_empty() || listed(&it.include)) && !listed(&it.exclude)
            })
            .map(|method| &method.location)
    }

    fn implied(places: &Places<'_>) -> Self {
        let mirrors = places.implied_mirrors().filter(|dir| dir.is_dir());
        let locations =
            mirrors.map(Location::FilesystemMirror).chain([Location::Remote("direct".into())]);
        let method = |location| Method { location, include: Vec::new(), exclude: Vec::new() };
        Self { dev_overrides: BTreeMap::new(), methods: locations.map(method).collect() }
    }
}

impl Pattern {
    fn parse(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase();
        let parts = match lower.split('/').collect::<Vec<_>>()[..] {
            [namespace, name] => Some([ProviderSource::DEFAULT_HOST, namespace, name]),
            [host, namespace, name] => Some([host, namespace, name]),
            _ => None,
        };
        let is_part = |part: &&str| *part == "*" || !(part.is_empty() || part.contains('*'));
        let valid = |parts: &[&str; 3]| {
            parts.iter().all(is_part) && parts.is_sorted_by_key(|part| *part == "*")
        };
        parts.filter(valid).map(|parts| Self(parts.map(String::from))).ok_or_else(|| {
            format!(
                "{text:?} is not a provider pattern; write HOST/NAMESPACE/TYPE, with * for any of \
                 the last parts"
            )
        })
    }

    fn matches(&self, source: &ProviderSource) -> bool {
        let parts = [&source.host, &source.namespace, &source.name];
        self.0.iter().zip(parts).all(|(wanted, part)| wanted == "*" || **wanted == **part)
    }
}

/// Where OpenTofu looks for its configuration and for providers.
struct Places<'a> {
    environment: &'a [(OsString, OsString)],
    working_dir: &'a Path,
}

impl Places<'_> {
    fn config_files(&self) -> Vec<PathBuf> {
        if let Some(named) =
            self.variable("TF_CLI_CONFIG_FILE").or(self.variable("TERRAFORM_CONFIG"))
        {
            return vec![self.working_dir.join(named)];
        }
        let first_existing = |candidates: &[(&str, &str)]| {
            let mut paths = candidates.iter().filter_map(|(base, path)| self.under(base, path));
            paths.find(|path| path.exists())
        };
        let main = first_existing(&[
            ("HOME", ".tofurc"),
            ("HOME", ".terraformrc"),
            ("XDG_CONFIG_HOME", "opentofu/tofurc"),
        ]);
        let dir = first_existing(&[("HOME", ".terraform.d"), ("XDG_CONFIG_HOME", "opentofu")]);
        let entries = dir.and_then(|dir| dir.read_dir().ok()).into_iter().flatten().flatten();
        let is_config = |path: &PathBuf| {
            path.to_str().is_some_and(|it| it.ends_with(".tfrc") || it.ends_with(".tfrc.json"))
        };
        main.into_iter().chain(entries.map(|entry| entry.path()).filter(is_config)).collect()
    }

    fn implied_mirrors(&self) -> impl Iterator<Item = PathBuf> {
        let own = [
            Some(self.working_dir.join("terraform.d/plugins")),
            self.under("HOME", ".terraform.d/plugins"),
            self.under("XDG_DATA_HOME", "opentofu/plugins"),
            self.under("XDG_DATA_HOME", "terraform/plugins")
                .or(self.under("HOME", ".local/share/terraform/plugins")),
        ];
        let shared =
            self.variable("XDG_DATA_DIRS").unwrap_or(Path::new("/usr/local/share:/usr/share"));
        let shared = std::env::split_paths(shared).map(|dir| dir.join("terraform/plugins"));
        own.into_iter().flatten().chain(shared)
    }

    fn under(&self, variable: &str, path: &str) -> Option<PathBuf> {
        Some(self.working_dir.join(self.variable(variable)?).join(path))
    }

    fn variable(&self, name: &str) -> Option<&Path> {
        let (_, value) = self.environment.iter().rfind(|(key, _)| key == name)?;
        (!value.is_empty()).then(|| Path::new(value))
    }
}
