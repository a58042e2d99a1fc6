//! Files, folders and who may use them.

use std::fs::File;
use std::io::{self, Read};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::{env, ptr};

use windows_sys::Win32::Security::Cryptography::{BCRYPT_USE_SYSTEM_PREFERRED_RNG, BCryptGenRandom};
use windows_sys::Win32::Storage::FileSystem::{
    CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_GENERIC_WRITE, FILE_SHARE_DELETE, FILE_SHARE_READ,
    FILE_SHARE_WRITE, FILE_TYPE_DISK, FILE_WRITE_DATA, GetFileType, OPEN_ALWAYS,
};

use super::Pipe;
use super::handles::{check, owned, wide};
use super::security::OnlyThisUser;
use crate::os::paths::PROGRAM_EXTENSIONS;
use crate::os::real_path;

pub const TEMPORARY_VARIABLE: &str = "TMP";

/// Best first. `TMP` often has a short name such as `RUNNER~1`, which a runtime would report in full.
pub fn temporary_folders() -> impl Iterator<Item = PathBuf> {
    let usual = env::var_os("LOCALAPPDATA").map(|folder| Path::new(&folder).join("Temp"));
    [env::temp_dir()].into_iter().chain(usual).map(|folder| real_path(&folder).unwrap_or(folder))
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let access = OnlyThisUser::new()?;
    // SAFETY: the name ends with a NUL, and both outlive the call.
    check(unsafe { CreateDirectoryW(wide(path).as_ptr(), &access.0) })
}

/// Opens a file for appending. If it is new, only this user can read it.
pub fn create_private(path: &Path) -> io::Result<File> {
    let (name, access) = (wide(path), OnlyThisUser::new()?);
    let append = FILE_GENERIC_WRITE & !FILE_WRITE_DATA;
    let share = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the name ends with a NUL, the last handle may be null, and the result is new.
    unsafe {
        owned(CreateFileW(name.as_ptr(), append, share, &access.0, OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, ptr::null_mut()))
    }
    .map(File::from)
}

/// Opening never waits here, but reading a pipe or `CON` would, and their metadata is that of a file.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    // SAFETY: the handle is open.
    if unsafe { GetFileType(file.as_raw_handle()) } != FILE_TYPE_DISK {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
    }
    Ok(file)
}

pub fn pipe_reader(pipe: Pipe) -> impl Read + Send {
    pipe
}

pub fn is_executable(path: &Path) -> bool {
    path.extension().is_some_and(|it| PROGRAM_EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)))
        && path.is_file()
}

/// cmd.exe leaves wildcards to the program.
pub fn matches_a_file(_cwd: &Path, _pattern: &str) -> bool {
    false
}

pub fn fill_with_random(bytes: &mut [u8]) -> io::Result<()> {
    let count = bytes.len().try_into().map_err(io::Error::other)?;
    // SAFETY: the pointer and the count describe `bytes`, and with this flag the handle is null.
    match unsafe { BCryptGenRandom(ptr::null_mut(), bytes.as_mut_ptr(), count, BCRYPT_USE_SYSTEM_PREFERRED_RNG) } {
        0 => Ok(()),
        status => Err(io::Error::other(format!("status {status:#x}"))),
    }
}
