//! A command's life: its output as lines, and an end that takes its children along.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

/// A longer line is passed on in pieces.
const MAX_LINE_BYTES: u64 = 16 * 1024;
/// How long an interrupted command has to clean up before it is killed.
const GRACE: Duration = Duration::from_secs(2);

/// `Err` completes the sentence "The command …".
pub async fn run(
    command: Command,
    interrupt: &CancellationToken,
    mut on_line: impl FnMut(String),
) -> Result<(), String> {
    const INTERRUPTED: &str = "was interrupted";
    if interrupt.is_cancelled() {
        return Err(INTERRUPTED.into());
    }
    let mut job = Job::start(command).map_err(|error| format!("could not start: {error}"))?;
    match interrupt.run_until_cancelled(job.finish(&mut on_line)).await {
        Some(Ok(status)) if status.success() => Ok(()),
        Some(Ok(status)) => Err(format!("failed with {status}")),
        Some(Err(error)) => Err(format!("could not be followed: {error}")),
        None => {
            job.stop(&mut on_line).await;
            Err(INTERRUPTED.into())
        }
    }
}

/// A process group, which is killed if it is dropped before its leader has ended.
struct Job {
    leader: Child,
    /// Standard output and error share one pipe, which keeps their order.
    output: BufReader<Receiver>,
}

impl Job {
    fn start(mut command: Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let output = BufReader::new(Receiver::from_owned_fd(reader.into())?);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(0);
        Ok(Self { leader: command.spawn()?, output })
    }

    /// The leader is reaped last, so that until then no other process can take the group's id.
    async fn finish(&mut self, on_line: &mut impl FnMut(String)) -> io::Result<ExitStatus> {
        self.forward_output(on_line).await?;
        self.leader.wait().await
    }

    async fn stop(&mut self, on_line: &mut impl FnMut(String)) {
        self.signal(libc::SIGTERM);
        let _ = tokio::time::timeout(GRACE, self.forward_output(on_line)).await;
        self.signal(libc::SIGKILL);
        let _ = self.leader.wait().await;
    }

    async fn forward_output(&mut self, on_line: &mut impl FnMut(String)) -> io::Result<()> {
        let mut line = vec![];
        while (&mut self.output).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? > 0 {
            on_line(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).into());
            line.clear();
        }
        Ok(())
    }

    #[expect(unsafe_code, reason = "the standard library cannot signal a process group")]
    fn signal(&self, signal: libc::c_int) {
        if let Some(id) = self.leader.id() {
            // SAFETY: `killpg` takes no pointers, and the unreaped leader still holds this id.
            unsafe { libc::killpg(id.cast_signed(), signal) };
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.signal(libc::SIGKILL);
    }
}
