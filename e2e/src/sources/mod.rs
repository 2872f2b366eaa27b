//! Real servers of module sources, on loopback. Their certificates come from
//! [`Authority`](crate::registry::Authority).

mod git;
mod oci;
mod ssh;

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

pub use self::git::{GitServer, Repository};
pub use self::oci::{Layout, OciAuth, OciRegistry};
pub use self::ssh::{SshKey, SshServer};
use crate::{Scratch, run, testbed};

/// What the servers that need a password take. No message may hold it.
pub const USER: &str = "reader";
pub const PASSWORD: &str = "s3cret-$word";

/// Names and texts.
pub type Files<'a> = [(&'a str, &'a str)];

/// The value of an `Authorization` header.
pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// An archive from real `tar`. `extension` picks the compression, as `tar.gz` does.
pub fn tar(extension: &str, files: &Files<'_>) -> Vec<u8> {
    let (scratch, name) = (Scratch::create(), format!("archive.{extension}"));
    write_files(&scratch.path().join("files"), files);
    let mut command = testbed::command(Path::new("tar"), scratch.path());
    run(command.args(["-caf", &name, "-C", "files", "."]), "").succeeds();
    fs::read(scratch.path().join(name)).unwrap()
}

fn write_files(dir: &Path, files: &Files<'_>) {
    for (name, text) in files {
        let path = dir.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}
