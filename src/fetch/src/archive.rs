//! Unpacks zip archives, within bounds.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use zip::ZipArchive;

const MAX_GIBIBYTES: u64 = 4;
const MAX_ENTRIES: usize = 10_000;

/// Makes `destination` appear whole, or leaves it as it is where someone else has made it.
pub fn unpack_once(archive: &Path, destination: &Path) -> io::Result<()> {
    if destination.is_dir() {
        return Ok(());
    }
    let parent = destination.parent().unwrap_or(destination);
    fs::create_dir_all(parent)?;
    let staging = tempfile::tempdir_in(parent)?;
    unpack(archive, staging.path())?;
    match fs::rename(staging.path(), destination) {
        Err(_) if destination.is_dir() => Ok(()),
        outcome => outcome,
    }
}

fn unpack(archive: &Path, dir: &Path) -> io::Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(archive)?))?;
    let too_large =
        || io::Error::other(format!("it holds over {MAX_GIBIBYTES} GiB or {MAX_ENTRIES} files"));
    let mut room = MAX_GIBIBYTES << 30;
    if archive.len() > MAX_ENTRIES || archive.decompressed_size().is_some_and(|it| it > room.into())
    {
        return Err(too_large());
    }
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let Some(name) = entry.enclosed_name().filter(|_| !entry.is_symlink()) else {
            let name = String::from_utf8_lossy(entry.name_raw());
            return Err(io::Error::other(format!(
                "{name:?} is a link or leads out of the package"
            )));
        };
        if entry.is_dir() {
            continue;
        }
        let path = dir.join(name);
        fs::create_dir_all(path.parent().unwrap_or(dir))?;
        // Archives made on Windows have no modes, and the provider's executable needs one.
        let mut file = File::options().write(true).create_new(true).mode(0o755).open(path)?;
        let written = io::copy(&mut (&mut entry).take(room + 1), &mut file)?;
        room = room.checked_sub(written).ok_or_else(too_large)?;
        // The rename that follows must never outlive the contents.
        file.sync_all()?;
    }
    Ok(())
}
