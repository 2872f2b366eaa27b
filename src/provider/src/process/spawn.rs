//! Starts children that the kernel kills when this process ends, however it ends.

use std::io;
use std::os::fd::RawFd;
use std::sync::{LazyLock, mpsc};

use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

type Request = (Command, Handle, oneshot::Sender<io::Result<Child>>);

/// The kernel kills a child when the *thread* that started it ends, and this one never does.
static SPAWNER: LazyLock<mpsc::Sender<Request>> = LazyLock::new(|| {
    let (sender, requests) = mpsc::channel::<Request>();
    std::thread::spawn(move || {
        for (mut command, runtime, reply) in requests {
            let _context = runtime.enter();
            _ = reply.send(command.spawn());
        }
    });
    sender
});

/// The child also gets the descriptor `inherited`, under the same number.
pub async fn spawn(mut command: Command, inherited: Option<RawFd>) -> io::Result<Child> {
    prepare_child(&mut command, inherited);
    let (reply, child) = oneshot::channel();
    SPAWNER.send((command, Handle::current(), reply)).map_err(io::Error::other)?;
    child.await.map_err(io::Error::other)?
}

#[expect(unsafe_code, reason = "these settings can only be made between fork and exec")]
fn prepare_child(command: &mut Command, inherited: Option<RawFd>) {
    let parent = std::process::id();
    let checked = |status| if status == -1 { Err(io::Error::last_os_error()) } else { Ok(()) };
    // SAFETY: the closure makes only system calls that take no pointers, and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            #[cfg(target_os = "linux")]
            checked(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong))?;
            // The parent may have died before the signal was armed.
            if std::os::unix::process::parent_id() != parent {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            inherited.map_or(Ok(()), |it| checked(libc::fcntl(it, libc::F_SETFD, 0)))
        });
    }
}
