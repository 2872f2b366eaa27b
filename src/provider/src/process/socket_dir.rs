//! The private folder in which a plugin makes its socket.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// A socket's path may have about 104 bytes, of which the plugin's file name takes 17.
const MAX_PATH_SIZE: usize = 85;

pub struct SocketDir {
    dir: TempDir,
    /// Open where the folder's own path is too long, or would break the handshake's line.
    handle: Option<File>,
}

impl SocketDir {
    pub fn new(parent: &Path) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let dir =
            tempfile::Builder::new().prefix("loam").permissions(private).tempdir_in(parent)?;
        let fits = |path: &str| path.len() <= MAX_PATH_SIZE && !path.contains(['|', '\n']);
        let needs_handle = !dir.path().to_str().is_some_and(fits);
        let handle = needs_handle.then(|| File::open(dir.path())).transpose()?;
        Ok(Self { dir, handle })
    }

    /// Means this folder both here and in a child that has [`Self::inherited_descriptor`].
    pub fn short_path(&self) -> PathBuf {
        match self.inherited_descriptor() {
            Some(descriptor) => format!("/proc/self/fd/{descriptor}").into(),
            None => self.dir.path().to_owned(),
        }
    }

    pub fn inherited_descriptor(&self) -> Option<RawFd> {
        self.handle.as_ref().map(File::as_raw_fd)
    }
}
