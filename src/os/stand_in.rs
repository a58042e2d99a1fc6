//! A process that runs in a program's place, only to have itself held and then become that program.
//!
//! Whoever starts it passes the program's own arguments and environment, so its path alone must say which program it
//! stands in for. It is one script, and the number of slashes that its path starts with picks an order beside it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use super::system;

pub struct ExecShim {
    script: PathBuf,
    executable: PathBuf,
    orders: AtomicUsize,
}

impl ExecShim {
    pub const MAX_ORDERS: usize = 256;

    /// `executable` must call [`stand_in_main`] when its first argument is `stand-in`.
    pub fn new(executable: &Path, folder: &Path) -> Option<Self> {
        let (script, link) = (folder.join("stand-in"), folder.join("server"));
        let interpreter =
            link.to_str().filter(|link| !link.contains(char::is_whitespace) && !link.starts_with("//"))?;
        symlink(executable, &link).ok()?;
        fs::write(&script, format!("#!{interpreter} stand-in\n")).ok()?;
        fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).ok()?;
        Some(Self { script, executable: executable.to_owned(), orders: AtomicUsize::new(0) })
    }

    /// The path of each order is the end of this text.
    pub fn paths(&self) -> String {
        format!("{}{}", "/".repeat(Self::MAX_ORDERS - 1), self.script.display())
    }

    pub fn runs_in(&self, pid: u32) -> bool {
        [&self.script, &self.executable].iter().all(|file| system::program_for(pid, file).is_some())
    }

    /// Orders `program` to be run as `name`, and held by the listener on `socket`. Gives where in [`Self::paths`] the
    /// path to run starts.
    pub fn order(&self, socket: &Path, program: &Path, name: &str) -> io::Result<usize> {
        let slashes = self.orders.fetch_add(1, Ordering::Relaxed) + 1;
        let spent = || io::Error::other(format!("only a run's first {} can be", Self::MAX_ORDERS));
        let start = Self::MAX_ORDERS.checked_sub(slashes).ok_or_else(spent)?;
        let fields = [socket.as_os_str().as_bytes(), program.as_os_str().as_bytes(), name.as_bytes()];
        fs::write(self.script.with_extension(slashes.to_string()), fields.join(&0)).map(|()| start)
    }
}

/// `words` are the script's path, then the program's arguments. It returns only if the program cannot be started.
pub fn stand_in_main(mut words: impl Iterator<Item = OsString>) -> io::Error {
    let script = PathBuf::from(words.next().unwrap_or_default());
    let slashes = script.as_os_str().as_bytes().iter().take_while(|byte| **byte == b'/').count();
    let order = fs::read(script.with_extension(slashes.to_string())).unwrap_or_default();
    let fields: Vec<&OsStr> = order.split(|byte| *byte == 0).map(OsStr::from_bytes).collect();
    let [socket, program, name] = fields[..] else { return io::Error::other("its debugging session has ended") };
    // Whether or not it is held, the program must run.
    let _ = system::ask_to_be_held(Path::new(socket));
    Command::new(program).arg0(name).args(words).exec()
}
