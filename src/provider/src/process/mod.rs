//! A plugin process, from its start to its handshake and its end.

mod handshake;
mod output;
mod socket_dir;
mod spawn;
mod tls;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_rustls::client::TlsStream;

use self::handshake::Handshake;
pub use self::output::Output;
use self::socket_dir::SocketDir;
use crate::proto::Protocol;

/// Plugins refuse to run without it, so that nobody starts one by mistake. It is no secret.
const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_HANDSHAKE_SIZE: u64 = 64 * 1024;

/// How long a plugin that is on its way out may take to exit.
pub const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// How long to read on after a plugin's exit. A child of the plugin may hold the pipe for ever.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_millis(200);

/// What a plugin process starts with.
#[derive(Debug, Clone)]
pub struct Launch {
    /// The whole environment, apart from the handshake's own variables.
    pub environment: Vec<(OsString, OsString)>,
    pub working_dir: PathBuf,
    /// An existing directory, with a path of any length. Each plugin gets a private folder in it.
    pub socket_dir: PathBuf,
}

/// Dropping it kills the plugin.
pub struct Process {
    pub output: Output,
    /// How the plugin ended, once it has.
    ending: watch::Receiver<Option<String>>,
    kill: watch::Sender<()>,
}

impl Process {
    /// Starts a plugin and makes the only connection that it will ever have.
    pub async fn start(
        executable: &Path,
        launch: &Launch,
    ) -> Result<(Self, Protocol, TlsStream<UnixStream>), String> {
        // It goes when this function returns, which leaves nothing to clean up after a kill.
        let socket_dir = SocketDir::new(&launch.socket_dir).map_err(|error| {
            format!("no folder for its socket in {}: {error}", launch.socket_dir.display())
        })?;
        let command = command(executable, launch, socket_dir.short_path())?;
        let mut child = spawn::spawn(command, socket_dir.inherited_descriptor())
            .await
            .map_err(|error| format!("{} cannot be run: {error}", executable.display()))?;
        let (stdout, stderr) =
            child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let process = Self::supervise(child, stderr);
        let cause = match timeout(HANDSHAKE_TIMEOUT, process.connect(stdout)).await {
            Ok(Ok((protocol, stream))) => return Ok((process, protocol, stream)),
            Ok(Err(cause)) => cause,
            Err(_) => format!("it gave no handshake in {} s", HANDSHAKE_TIMEOUT.as_secs()),
        };
        process.kill().await;
        Err(cause + &process.output.report())
    }

    /// How the plugin ended, if it does so within [`EXIT_TIMEOUT`].
    pub async fn ending(&self) -> Option<String> {
        let mut ending = self.ending.clone();
        timeout(EXIT_TIMEOUT, ending.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
    }

    pub async fn kill(&self) {
        self.kill.send_replace(());
        self.ending().await;
    }

    fn supervise(mut child: Child, stderr: impl AsyncRead + Send + Unpin + 'static) -> Self {
        let output = Output::default();
        let draining: JoinHandle<()> = tokio::spawn(output.stream().drain(stderr));
        let (kill, mut killed) = watch::channel(());
        let (ended, ending) = watch::channel(None);
        tokio::spawn(async move {
            tokio::select! {
                _ = child.wait() => {}
                _ = killed.changed() => drop(child.start_kill()),
            }
            let status = child.wait().await.map_or_else(|it| it.to_string(), |it| it.to_string());
            _ = timeout(LAST_OUTPUT_TIMEOUT, draining).await;
            ended.send_replace(Some(status));
        });
        Self { output, ending, kill }
    }

    async fn connect(
        &self,
        stdout: ChildStdout,
    ) -> Result<(Protocol, TlsStream<UnixStream>), String> {
        let (mut stdout, mut line) = (BufReader::new(stdout), Vec::new());
        let read = (&mut stdout).take(MAX_HANDSHAKE_SIZE).read_until(b'\n', &mut line).await;
        if read.map_err(|error| error.to_string())? == 0 {
            let ending = self.ending().await.unwrap_or_else(|| "its output was closed".into());
            return Err(format!("it ended before its handshake ({ending})"));
        }
        tokio::spawn(self.output.stream().drain(stdout));
        let handshake: Handshake = String::from_utf8_lossy(&line).parse()?;
        let socket = UnixStream::connect(&handshake.socket).await;
        let socket = socket.map_err(|error| format!("its socket cannot be reached: {error}"))?;
        Ok((handshake.protocol, tls::connect(socket, handshake.certificate).await?))
    }
}

fn command(executable: &Path, launch: &Launch, socket_dir: PathBuf) -> Result<Command, String> {
    let mut command = Command::new(executable);
    command
        .current_dir(&launch.working_dir)
        .env_clear()
        // Unless told otherwise, the SDKs write kilobytes of log for each call.
        .env("TF_LOG_SDK", "off")
        .envs(launch.environment.iter().cloned())
        .env("TF_PLUGIN_MAGIC_COOKIE", MAGIC_COOKIE)
        .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
        .env("PLUGIN_UNIX_SOCKET_DIR", socket_dir)
        .env("PLUGIN_CLIENT_CERT", tls::client_certificate_pem()?)
        .env_remove("PLUGIN_MULTIPLEX_GRPC")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    Ok(command)
}
