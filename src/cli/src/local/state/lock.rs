//! The lock of OpenTofu's local backend: a record lock on the state file, and a note beside it.
//!
//! The system releases the lock when its holder dies, so it never has to be forced.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use loam_model::json::stream::Message;
use serde::{Deserialize, Serialize};

use super::write::parent;
use crate::local::ui::{NAME_AND_VERSION, Ui};
use crate::local::{OrFail, Outcome, fail, setting};

const RETRY: Duration = Duration::from_millis(50);

pub struct Lock {
    path: PathBuf,
    file: File,
    is_placeholder: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Note {
    #[serde(rename = "ID")]
    id: String,
    operation: String,
    who: String,
    version: String,
    created: String,
    path: String,
}

impl Lock {
    pub async fn take(path: &Path, operation: &str, patience: Duration, ui: &Ui) -> Outcome<Self> {
        let (start, mut has_told) = (Instant::now(), false);
        let summary = format!("Cannot lock the state in {}", path.display());
        loop {
            if let Some(lock) = Self::try_take(path, operation).or_fail(&summary)? {
                return Ok(lock);
            }
            if start.elapsed() >= patience {
                let advice = "Try again when it has ended, or wait for it with -lock-timeout";
                return fail(summary, format!("{} holds the lock. {advice}.", holder(path)));
            }
            if !std::mem::replace(&mut has_told, true) {
                ui.say("Waiting for the state lock...", Message::log);
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    /// `None` while another process holds it.
    pub fn try_take(path: &Path, operation: &str) -> io::Result<Option<Self>> {
        fs::create_dir_all(parent(path))?;
        let is_placeholder = is_placeholder(path);
        let mut options = File::options();
        let file = options.read(true).write(true).create(true).mode(0o600).open(path)?;
        if !try_lock(&file)? {
            return Ok(None);
        }
        // The last holder may have removed or replaced the file since it was opened.
        let opened = file.metadata()?;
        if !path.metadata().is_ok_and(|now| now.ino() == opened.ino()) {
            return Self::try_take(path, operation);
        }
        let lock = Self { path: path.into(), file, is_placeholder };
        let note = Note {
            id: uuid::Uuid::new_v4().to_string(),
            operation: format!("OperationType{operation}"),
            who: setting("USER").unwrap_or_default(),
            version: NAME_AND_VERSION.into(),
            created: jiff::Timestamp::now().to_string(),
            path: path.display().to_string(),
        };
        fs::write(note_path(path), serde_json::to_vec(&note)?)?;
        Ok(Some(lock))
    }

    pub fn file(&self) -> &File {
        &self.file
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(note_path(&self.path));
        if self.is_placeholder && self.path.symlink_metadata().is_ok_and(|it| it.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Whether an empty file at `path` is there only to be locked, by this run or another.
pub fn is_placeholder(path: &Path) -> bool {
    !path.exists() || note_path(path).exists()
}

/// Takes a write lock on all of the file, unless someone else has one.
///
/// It excludes OpenTofu's kind of lock, but unlike that it belongs to this handle, and so survives
/// when a module reads the same file.
#[expect(unsafe_code, reason = "the standard library has only flock, which OpenTofu ignores")]
pub fn try_lock(file: &File) -> io::Result<bool> {
    // SAFETY: `flock` is a struct of integers, and the call only reads it.
    let status = unsafe {
        let request = libc::flock { l_type: libc::F_WRLCK as _, ..std::mem::zeroed() };
        libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const request)
    };
    match (status, io::Error::last_os_error()) {
        (0, _) => Ok(true),
        (_, fault) if fault.kind() == ErrorKind::WouldBlock => Ok(false),
        (_, fault) => Err(fault),
    }
}

fn note_path(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{}.lock.info", name.strip_prefix('.').unwrap_or(&name)))
}

fn holder(path: &Path) -> String {
    let note = fs::read(note_path(path)).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let Some(Note { operation, who, created, .. }) = note else { return "Another process".into() };
    let operation = operation.trim_start_matches("OperationType").to_lowercase();
    let by = if who.is_empty() { who } else { format!(" by {who}") };
    format!("The {operation} that was started{by} at {created}")
}
