//! Runs `git` so that it asks nothing, ends in time and finds credentials in no argument.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::{Remote, failure};
use crate::archive::Limits;
use crate::http::authorities_as_pem;
use crate::module::access::{Access, Login, Reach};
use crate::module::{invalid, local_fault, too_large};
use crate::{FetchError, Secret, variable};

const MAX_OUTPUT: u64 = 64 << 20;
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

/// Set when Loam runs in a hook of the user's own repository.
const REPOSITORY_VARIABLES: [&str; 4] =
    ["GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

const SETTINGS: [&str; 5] = [
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
    "maintenance.auto=false",
    "core.fsync=none",
    // Keeps a download in one file, whose size can be watched.
    "fetch.unpackLimit=1",
];

/// git asks a helper only about the origin that it is set for, and so not after a redirect.
const CREDENTIAL_HELPER: &str =
    r#"!answer() { printf 'password=%s\n' "$LOAM_GIT_SECRET"; }; answer"#;

/// The shell expands the variable, so the directory's name needs no quoting.
const CONFINED_SSH: &str = r#"cd "$LOAM_GIT_FILES" && exec ssh -F /dev/null -o BatchMode=yes \
    -o StrictHostKeyChecking=yes -o UserKnownHostsFile=known_hosts -o UpdateHostKeys=no \
    -o GlobalKnownHostsFile=/dev/null -o IdentitiesOnly=yes -o IdentityAgent=none \
    -o IdentityFile=key -o ConnectTimeout=30 -o ServerAliveInterval=20"#;

/// One piece of work with git, which shares its key files and its time limit.
pub(in crate::module) struct Git<'a> {
    access: &'a Access,
    files: TempDir,
    has_key: bool,
    has_authorities: bool,
    deadline: Instant,
}

pub(super) struct Repository {
    git_dir: TempDir,
    work_tree: PathBuf,
}

impl<'a> Git<'a> {
    /// Keeps its files in `temp_dir` until it is dropped. `ssh_key` replaces that of `access`.
    pub fn new(
        access: &'a Access,
        ssh_key: Option<&str>,
        temp_dir: &Path,
    ) -> Result<Self, FetchError> {
        let files = tempfile::tempdir_in(temp_dir).map_err(local_fault)?;
        let write = |name, text: Option<&str>| match text {
            Some(text) => {
                write_private(&files.path().join(name), text).map(|()| true).map_err(local_fault)
            }
            None => Ok(false),
        };
        let Access { credentials, http, reach, .. } = access;
        let has_key = write("key", ssh_key.or(credentials.ssh_key.as_ref().map(Secret::expose)))?;
        write("known_hosts", credentials.known_hosts.as_deref())?;
        let is_custom = http.ca_pem.is_some() || http.ca_file.is_some() || !http.ca_dirs.is_empty();
        let authorities = (is_custom && *reach == Reach::Network).then(|| authorities_as_pem(http));
        let has_authorities = write("authorities", authorities.transpose()?.as_deref())?;
        let deadline = Instant::now() + access.git_timeout;
        Ok(Self { access, files, has_key, has_authorities, deadline })
    }

    /// Gives the standard output. Tries again after a failure that may pass.
    pub(super) fn run(
        &self,
        remote: &Remote,
        repository: Option<&Repository>,
        arguments: &[&str],
    ) -> Result<String, FetchError> {
        let mut pauses = PAUSES.into_iter();
        loop {
            match (self.run_once(remote, repository, arguments), pauses.next()) {
                (Err(error), Some(pause))
                    if error.transient && Instant::now() + pause < self.deadline =>
                {
                    thread::sleep(pause);
                }
                (result, _) => return result,
            }
        }
    }

    fn run_once(
        &self,
        remote: &Remote,
        repository: Option<&Repository>,
        arguments: &[&str],
    ) -> Result<String, FetchError> {
        let mut command = self.command(repository);
        let origin = remote.web_origin();
        let login = origin.and_then(|it| self.access.credentials.choose(it, remote.login.clone()));
        if let Some((origin, login)) = origin.zip(login.as_ref()) {
            offer(&mut command, origin, login)?;
        }
        // Files, since a pipe would stay open for as long as any child of git lives.
        let stream = || tempfile::tempfile_in(self.files.path());
        let (stdout, stderr) = (stream().map_err(local_fault)?, stream().map_err(local_fault)?);
        let shared = |file: &File| file.try_clone().map_err(local_fault);
        command.args(arguments).stdout(shared(&stdout)?).stderr(shared(&stderr)?);
        let mut child = command.spawn().map_err(|error| {
            let detail = format!("{error}. Git sources need git 2.31 or later on the PATH.");
            FetchError::new("Cannot run git", detail)
        })?;
        let overflows = || {
            let is_long = |file: &File| file.metadata().is_ok_and(|it| it.len() > MAX_OUTPUT);
            let downloaded = repository.map_or(0, Repository::downloaded);
            is_long(&stdout) || is_long(&stderr) || downloaded > Limits::MODULE.bytes
        };
        let outcome = self.wait(&mut child, remote, overflows);
        if outcome.is_err() {
            _ = child.kill().and_then(|()| child.wait());
        }
        if outcome? {
            return read(stdout).map_err(local_fault);
        }
        let printed = read(stderr).map_err(local_fault)?;
        Err(failure::explain(remote, &printed, login.as_ref()))
    }

    /// Whether git succeeded.
    fn wait(
        &self,
        child: &mut Child,
        remote: &Remote,
        overflows: impl Fn() -> bool,
    ) -> Result<bool, FetchError> {
        let start = Instant::now();
        loop {
            let status = child.try_wait().map_err(local_fault)?;
            if overflows() {
                return Err(too_large(remote));
            }
            if let Some(status) = status {
                return Ok(status.success());
            }
            if Instant::now() > self.deadline {
                let detail = format!(
                    "{remote} took longer than {:?}. Check the network, or try again later.",
                    self.access.git_timeout
                );
                return Err(FetchError::transient("Git timed out", detail));
            }
            let pause = start.elapsed() / 10;
            thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(100)));
        }
    }

    fn command(&self, repository: Option<&Repository>) -> Command {
        let files = self.files.path();
        let mut command = Command::new("git");
        command.env_clear().current_dir(files).stdin(Stdio::null());
        match self.access.reach {
            Reach::ThisMachine => self.use_own_settings(&mut command),
            Reach::Network => self.use_no_settings(&mut command),
        }
        command.env("LOAM_GIT_FILES", files).env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        // ssh opens the terminal itself unless it has a program to ask.
        command.env("SSH_ASKPASS", "false").env("SSH_ASKPASS_REQUIRE", "force");
        if self.has_authorities {
            command.env("GIT_SSL_CAINFO", files.join("authorities"));
        }
        match repository {
            Some(it) => {
                command.env("GIT_DIR", it.git_dir.path()).env("GIT_WORK_TREE", &it.work_tree)
            }
            // Or git would read the settings of whatever repository it is in.
            None => command.env("GIT_DIR", files.join("none")),
        };
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        command
    }

    fn use_own_settings(&self, command: &mut Command) {
        let is_own = |name: &OsString| REPOSITORY_VARIABLES.iter().all(|it| name != it);
        command.envs(self.access.environment.iter().filter(|(name, _)| is_own(name)).cloned());
        command.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file");
        if self.has_key {
            let mut ssh =
                self.access.variable("GIT_SSH_COMMAND").unwrap_or("ssh".as_ref()).to_owned();
            ssh.push(r#" -i "$LOAM_GIT_FILES/key""#);
            command.env("GIT_SSH_COMMAND", ssh);
        }
    }

    fn use_no_settings(&self, command: &mut Command) {
        let Access { environment, http, .. } = self.access;
        command.envs(variable(environment, "PATH").map(|path| ("PATH", path)));
        command.envs(http.https_proxy.iter().map(|proxy| ("https_proxy", proxy.expose())));
        command.envs(http.http_proxy.iter().map(|proxy| ("http_proxy", proxy.expose())));
        command.env("no_proxy", http.proxy_exceptions());
        command.env("HOME", self.files.path());
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_ATTR_NOSYSTEM", "1");
        command.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git");
        command.env("GIT_SSH_COMMAND", CONFINED_SSH).env("GIT_SSH_VARIANT", "ssh");
    }
}

/// Lets git use `login` for `origin` alone.
fn offer(command: &mut Command, origin: &str, login: &Login) -> Result<(), FetchError> {
    let (user, secret) = (login.username(), login.secret());
    if secret.contains(char::is_control) || user.contains(char::is_control) {
        return Err(invalid("The user name, password or token holds a line break. Remove it."));
    }
    if let Login::Bearer(_) = login {
        command.env("LOAM_GIT_SECRET", format!("Authorization: Bearer {secret}"));
        command.arg(format!("--config-env=http.{origin}.extraHeader=LOAM_GIT_SECRET"));
        // git would send this header on to wherever it was redirected.
        command.args(["-c", "http.followRedirects=false"]);
        return Ok(());
    }
    command.env("LOAM_GIT_USER", user).env("LOAM_GIT_SECRET", secret);
    command.arg(format!("--config-env=credential.{origin}.username=LOAM_GIT_USER"));
    // A name alone is either a token or one whose password the user's own helpers know.
    if !secret.is_empty() {
        command.args(["-c", &format!("credential.{origin}.helper=")]);
    }
    command.args(["-c", &format!("credential.{origin}.helper={CREDENTIAL_HELPER}")]);
    Ok(())
}

impl Repository {
    pub fn new(scratch: &Path, work_tree: &Path) -> Result<Self, FetchError> {
        let git_dir = tempfile::tempdir_in(scratch).map_err(local_fault)?;
        Ok(Self { git_dir, work_tree: work_tree.into() })
    }

    fn downloaded(&self) -> u64 {
        let packs = fs::read_dir(self.git_dir.path().join("objects/pack"));
        let sizes = packs.into_iter().flatten().flatten().flat_map(|entry| entry.metadata());
        sizes.map(|metadata| metadata.len()).sum()
    }
}

/// ssh refuses a key that others can read, or with carriage returns, or without a last line break.
fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let lines = text.trim_start_matches('\u{feff}').trim().lines();
    let text: String = lines.flat_map(|line| [line.trim(), "\n"]).collect();
    File::options().create_new(true).write(true).mode(0o600).open(path)?.write_all(text.as_bytes())
}

fn read(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
