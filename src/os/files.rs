//! Private folders and files, and opening paths that a client names.

use std::fs::{self, File};
use std::io;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::platform::disk;
use super::random_hex;
use crate::error::{Attempt, Result, bail};

pub const MAX_SOURCE_MIB: u64 = 16;

/// A folder that only this user can enter, with a path short enough for Unix sockets. Dropping it removes it.
#[derive(Debug)]
pub struct PrivateDir(PathBuf);

impl PrivateDir {
    pub fn new() -> Result<Self> {
        let name = format!("mcp-debugger-{}", random_hex(6)?);
        let mut failures = vec![];
        for parent in disk::temporary_folders() {
            let path = parent.join(&name);
            match disk::create_private_folder(&path) {
                Ok(()) => return Ok(Self(path)),
                Err(error) => failures.push(format!("{}: {error}", parent.display())),
            }
        }
        let (failures, variable) = (failures.join("; "), disk::TEMPORARY_VARIABLE);
        bail!("Cannot make a temporary folder ({failures}). Set {variable} to a short, writable path.")
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for PrivateDir {
    fn drop(&mut self) {
        // A launch that is being closed may still be writing in it.
        let remove = || fs::remove_dir_all(&self.0);
        if let Err(error) = (0..8).fold(remove(), |outcome, _| outcome.or_else(|_| remove())) {
            log::warn!("cannot remove {}: {error}", self.0.display());
        }
    }
}

/// Makes a folder in a [`PrivateDir`]. Unlike `create_dir_all`, it does not bring that back once it has been removed.
pub fn make_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path).or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// Opens a regular file for reading. Anything else is refused at once, where a FIFO or a device would block.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let regular = |meta: fs::Metadata| {
        if meta.is_file() { Ok(()) } else { Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file")) }
    };
    // Before, because merely opening a device can act on it; after, because the path may have been swapped.
    regular(path.metadata()?)?;
    let file = disk::open_without_waiting(path)?;
    regular(file.metadata()?)?;
    Ok(file)
}

/// A regular file's text, however it was saved, unless it is larger than `mebibytes`.
pub fn read_text(path: &Path, mebibytes: u64) -> Result<String> {
    let (mut bytes, limit) = (Vec::new(), mebibytes << 20);
    match open_regular(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            bail!("File not found: {}. Check the path, or give an absolute one.", path.display())
        }
        other => other.attempt(format_args!("read {}", path.display()))?,
    };
    if bytes.len() as u64 > limit {
        bail!("{} is larger than the limit of {mebibytes} MiB.", path.display());
    }
    Ok(crate::text::decode(&bytes))
}
