//! Has children download and verify, so that no download passes through the controller's memory.

mod child;

use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use loam_fetch::cache::Cache;
use loam_fetch::module::{Access, Reach, Revision, Source, Tree};
use loam_fetch::{CliConfig, FetchError, Package, ProviderJob, Wanted};
use loam_model::address::ProviderSource;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

pub use self::child::serve;
use self::child::{Job, SourceJob};
use crate::blocking;
use crate::run::Group;
use crate::source::Keys;
use crate::text::random_id;

/// HTTP's own limit is only on silence, which a slow server never reaches.
const DEADLINE: Duration = Duration::from_mins(15);

pub struct Fetcher {
    program: PathBuf,
    config: CliConfig,
    /// What every Stack has: the controller's proxies, authorities and tokens.
    access: Access,
    cache: Cache,
    temp_dir: PathBuf,
}

impl Fetcher {
    pub fn new(program: PathBuf, cache_dir: &Path, cache_mib: Option<u32>) -> Result<Self, String> {
        let environment: Vec<_> = std::env::vars_os().collect();
        let working_dir = std::env::current_dir().map_err(|error| error.to_string())?;
        let text = |error: FetchError| error.to_string();
        let config = CliConfig::load(&environment, &working_dir).map_err(text)?;
        let access = Access::new(Reach::Network, &config, &environment).map_err(text)?;
        let mut cache =
            Cache::from_environment(cache_dir.join("packages"), &environment).map_err(text)?;
        cache.max_bytes = cache_mib.map_or(cache.max_bytes, |mib| u64::from(mib) << 20);
        let temp_dir = cache_dir.join("tmp");
        // A child that was killed may have left a key here.
        let _ = std::fs::remove_dir_all(&temp_dir);
        Ok(Self { program, config, access, cache, temp_dir })
    }

    pub fn access(&self, keys: &Keys) -> Access {
        let mut access = self.access.clone();
        keys.add_to(&mut access);
        access
    }

    pub async fn resolve(&self, keys: &Keys, source: &Source) -> Result<Revision, FetchError> {
        let scratch = self.scratch()?;
        let job = Job::Resolve(self.source_job(keys, source, &scratch.0));
        Ok(self.ask(&job).await?.0)
    }

    /// It stays in the cache while the tree lives.
    pub async fn tree(
        &self,
        keys: &Keys,
        source: &Source,
        revision: &Revision,
    ) -> Result<Tree, FetchError> {
        let cached = || {
            let (job, revision) = (self.source_job(keys, source, &self.temp_dir), revision.clone());
            blocking(move || job.sources().cached(&job.source, &revision))
        };
        if let Some(tree) = cached().await {
            return Ok(tree);
        }
        let scratch = self.scratch()?;
        let job = Job::Fetch(self.source_job(keys, source, &scratch.0), revision.clone());
        let _child: (Tree, _) = self.ask(&job).await?;
        cached().await.ok_or_else(|| failure("its files left the cache at once"))
    }

    /// It stays in the cache while the package lives.
    pub async fn provider(
        &self,
        keys: &Keys,
        source: ProviderSource,
        wanted: Wanted,
    ) -> Result<Package, FetchError> {
        let mut config = self.config.clone();
        // Other hosts' providers stay shared with all Stacks.
        if keys.are_for(&source.host) {
            let access = self.access(keys);
            (config.hosts, config.http) = (access.hosts, access.http);
        }
        let job = ProviderJob { config, cache: self.cache.clone(), source, wanted };
        let (package, _child): (Package, _) = self.ask(&Job::Provider(job.into())).await?;
        Ok(Package { entry: self.cache.hold(&package.dir), ..package })
    }

    fn source_job(&self, keys: &Keys, source: &Source, temp_dir: &Path) -> Box<SourceJob> {
        Box::new(SourceJob {
            access: self.access(keys),
            cache: self.cache.clone(),
            temp_dir: temp_dir.to_owned(),
            source: source.clone(),
        })
    }

    fn scratch(&self) -> Result<Scratch, FetchError> {
        let path = self.temp_dir.join(random_id());
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&path).map_err(failure)?;
        Ok(Scratch(path))
    }

    /// The child holds what it fetched until the second value is dropped.
    async fn ask<T: DeserializeOwned>(&self, job: &Job) -> Result<(T, Running), FetchError> {
        let answer = tokio::time::timeout(DEADLINE, self.converse(job)).await;
        let answer = answer.map_err(|_| failure("it took too long"))?;
        let (line, running) = answer.map_err(failure)?;
        let reply = serde_json::from_str::<Result<T, FetchError>>(&line);
        Ok((reply.map_err(|_| failure("its process ended without an answer"))??, running))
    }

    async fn converse(&self, job: &Job) -> io::Result<(String, Running)> {
        let mut child = Command::new(&self.program)
            .arg("fetch")
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let group = Group(child.id());
        let (Some(input), Some(output)) = (&mut child.stdin, &mut child.stdout) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        input.write_all((serde_json::to_string(job)? + "\n").as_bytes()).await?;
        let mut line = String::new();
        BufReader::new(output).read_line(&mut line).await?;
        Ok((line, (group, child)))
    }
}

type Running = (Group, tokio::process::Child);

/// A folder that goes with its job, also when that is given up.
struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

fn failure(cause: impl std::fmt::Display) -> FetchError {
    FetchError::transient("Download failed", format!("The download did not finish: {cause}."))
}
