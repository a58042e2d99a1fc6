//! A terminal that passes bytes through unchanged. As a program's stdout, it makes the program flush each line.

use std::ffi::{CStr, OsStr};
use std::fs::OpenOptions;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::{io, mem};

use super::poll::check;

unsafe extern "C" {
    /// The libc crate declares it for Linux only.
    fn ptsname_r(descriptor: libc::c_int, buffer: *mut libc::c_char, size: usize) -> libc::c_int;
}

pub struct Terminal {
    pub ours: OwnedFd,
    pub theirs: OwnedFd,
    /// Of the program's end.
    pub path: PathBuf,
}

impl Terminal {
    /// Unlike those of `openpty`, the two ends cannot leak into a process that another thread starts.
    pub fn open() -> io::Result<Self> {
        let open = |path: &Path| OpenOptions::new().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path);
        let ours = open("/dev/ptmx".as_ref())?;
        let mut name = [0u8; 128];
        // SAFETY: the descriptor is open, and the pointer and the size describe `name`.
        unsafe {
            check(libc::grantpt(ours.as_raw_fd()))?;
            check(libc::unlockpt(ours.as_raw_fd()))?;
            if ptsname_r(ours.as_raw_fd(), name.as_mut_ptr().cast(), name.len()) != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        let name = CStr::from_bytes_until_nul(&name).map_err(io::Error::other)?;
        let path = PathBuf::from(OsStr::from_bytes(name.to_bytes()));
        let theirs = open(&path)?;
        // SAFETY: the descriptor is open, and all zeroes is a valid `termios`.
        unsafe {
            let mut settings: libc::termios = mem::zeroed();
            check(libc::tcgetattr(theirs.as_raw_fd(), &mut settings))?;
            libc::cfmakeraw(&mut settings);
            check(libc::tcsetattr(theirs.as_raw_fd(), libc::TCSANOW, &settings))?;
        }
        Ok(Self { ours: ours.into(), theirs: theirs.into(), path })
    }
}
