//! Private folders and files, and opening paths that a client names.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::Read;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use super::random_hex;
use crate::error::{Attempt, Result, bail};

pub const MAX_SOURCE_MIB: u64 = 16;
/// A socket's whole path must fit in 104 bytes, which leaves this much for the folder that holds ours.
const LONGEST_PARENT: usize = 50;

/// A folder that only this user can enter, with a path short enough for Unix sockets. Dropping it removes it.
#[derive(Debug)]
pub struct PrivateDir(PathBuf);

impl PrivateDir {
    pub fn new() -> Result<Self> {
        let name = format!("mcp-debugger-{}", random_hex(6)?);
        let parents = [Some(env::temp_dir()), Some("/tmp".into()), env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from)];
        let mut failures = vec![];
        for parent in parents.into_iter().flatten().chain(["/dev/shm".into()]) {
            if !parent.is_absolute() || parent.as_os_str().len() > LONGEST_PARENT {
                continue;
            }
            let path = parent.join(&name);
            match DirBuilder::new().mode(0o700).create(&path) {
                Ok(()) => return Ok(Self(path)),
                Err(error) => failures.push(format!("{}: {error}", parent.display())),
            }
        }
        bail!("Cannot make a temporary folder ({}). Set TMPDIR to a short, writable path.", failures.join("; "))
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
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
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

/// Opens a file for appending. If it is new, only this user can read it.
pub fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}
