//! The CLI configuration, with the variables that go with it.

mod hosts;
mod installation;
mod old_syntax;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use loam_model::address::ProviderSource;

use crate::http::{Http, HttpSettings};
use crate::{Environment, FetchError, Hosts, Registries, read_text, variable};

/// Where providers come from, and how servers are reached.
#[derive(Debug, Clone, Default)]
pub struct CliConfig {
    /// Directories whose executables are used as they are, whatever version is required or locked.
    pub dev_overrides: BTreeMap<ProviderSource, PathBuf>,
    pub hosts: Hosts,
    pub http: HttpSettings,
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
    pub fn load(environment: &Environment, working_dir: &Path) -> Result<Self, FetchError> {
        let places = Places { environment, working_dir };
        let mut config =
            Self { http: HttpSettings::from_environment(environment)?, ..Self::default() };
        let mut with_methods: Option<PathBuf> = None;
        for path in places.config_files() {
            let invalid = |cause| {
                let detail = format!("{}: {cause}.", path.display());
                FetchError::new("Invalid CLI configuration", detail)
            };
            let text = read_text(&path).map_err(|error| invalid(error.to_string()))?;
            let text = text.ok_or_else(|| invalid("there is no such file".into()))?;
            if config.add_file(&text, &places).map_err(invalid)?
                && let Some(first) = with_methods.replace(path.clone())
            {
                let first = first.display();
                return Err(invalid(format!("{first} has a provider_installation block already")));
            }
        }
        if with_methods.is_none() {
            config.methods = implied_methods(&places);
        }
        config.hosts.add_tokens_from(environment);
        Ok(config)
    }

    pub fn registries(&self) -> Registries {
        Registries::new(Http::new(self.http.clone()), self.hosts.clone())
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

    /// Returns whether the file says how to install providers.
    fn add_file(&mut self, text: &str, places: &Places<'_>) -> Result<bool, String> {
        let (settings, has_methods): (serde_json::Value, _) = if text.trim_start().starts_with('{')
        {
            (serde_json::from_str(text).map_err(|error| error.to_string())?, false)
        } else {
            let body = old_syntax::parse(text)?;
            let has_methods = installation::add(&body, places.working_dir, self)?;
            (hcl::from_body(body).map_err(|error| error.to_string())?, has_methods)
        };
        // JSON files hold the credentials that `login` stores, and seldom anything else.
        if !has_methods && settings.get(installation::BLOCK).is_some() {
            return Err("Loam reads provider_installation in the native syntax, not in JSON".into());
        }
        hosts::add(&settings, &mut self.hosts)?;
        Ok(has_methods)
    }
}

fn implied_methods(places: &Places<'_>) -> Vec<Method> {
    let mirrors = places.implied_mirrors().filter(|dir| dir.is_dir());
    let locations =
        mirrors.map(Location::FilesystemMirror).chain([Location::Remote("direct".into())]);
    locations
        .map(|location| Method { location, include: Vec::new(), exclude: Vec::new() })
        .collect()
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
    environment: &'a Environment,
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
        variable(self.environment, name).map(Path::new)
    }
}
