//! Files, folders and their permissions.

use std::env;
use std::ffi::CString;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::Pipe;

pub const TEMPORARY_VARIABLE: &str = "TMPDIR";
/// A socket's whole path must fit in 104 bytes, which leaves this much for the folder that holds ours.
const LONGEST_PARENT: usize = 50;

/// Best first.
pub fn temporary_folders() -> impl Iterator<Item = PathBuf> {
    let usual = [Some(env::temp_dir()), Some("/tmp".into()), env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from)];
    let all = usual.into_iter().flatten().chain(["/dev/shm".into()]);
    all.filter(|folder| folder.is_absolute() && folder.as_os_str().len() <= LONGEST_PARENT)
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// Opens a file for appending. If it is new, only this user can read it.
pub fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
}

pub fn pipe_reader(pipe: Pipe) -> impl Read + Send {
    File::from(pipe)
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
}

/// Whether a shell in `cwd` would expand the pattern.
pub fn matches_a_file(cwd: &Path, pattern: &str) -> bool {
    let folder =
        ["\\", "*", "?", "["].iter().fold(cwd.display().to_string(), |it, mark| it.replace(mark, &format!("\\{mark}")));
    let Ok(pattern) = CString::new(Path::new(&folder).join(pattern).display().to_string()) else { return false };
    // SAFETY: all zeroes is a valid `glob_t`, and the pattern outlives the call.
    unsafe {
        let mut found: libc::glob_t = std::mem::zeroed();
        let has_match = libc::glob(pattern.as_ptr(), libc::GLOB_NOSORT, None, &mut found) == 0;
        libc::globfree(&mut found);
        has_match
    }
}

pub fn fill_with_random(bytes: &mut [u8]) -> io::Result<()> {
    File::open("/dev/urandom")?.read_exact(bytes)
}
