//! A process that is started in a program's place, has the server hold it, and then becomes that program by `exec`.
//!
//! A debugger swaps the shim's path for the program's at the moment when a parent starts a child. Only the path can be
//! swapped, so the path alone must tell the shim which program it is to become. Several children may be starting at
//! once, so each needs a path of its own, and the debugger has room in the parent's memory for only one short text.
//!
//! That text is the path of one script with many slashes before it. Linux reads `///tmp/shim` as `/tmp/shim`, and hands
//! a script's interpreter the path as it was spelt. Child N gets the end of the text that starts with N slashes, and
//! the shim counts them to find the file `shim.N`, which names the program. This would break on a system that tidied
//! the path on the way: the shim would then read another child's file. Only Linux can hold a process, so only it is used.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use super::{MAX_CHILDREN_IN_ALL, system};

pub struct ExecShim {
    script: PathBuf,
    executable: PathBuf,
    children_so_far: AtomicUsize,
}

impl ExecShim {
    /// `executable` must call [`exec_shim_main`] when its first argument is `stand-in`.
    pub fn new(executable: &Path, folder: &Path) -> Option<Self> {
        let script = folder.join("shim");
        // A `#!` line is short and cannot quote, so it names a link to the executable.
        let link = folder.join("server");
        let interpreter = link.to_str()?;
        if interpreter.contains(char::is_whitespace) || interpreter.starts_with("//") {
            return None;
        }
        symlink(executable, &link).ok()?;
        write_script(&script, &format!("#!{interpreter} stand-in\n")).ok()?;
        Some(Self { script, executable: executable.to_owned(), children_so_far: AtomicUsize::new(0) })
    }

    /// The text that ends with every child's path.
    pub fn padded_path(&self) -> String {
        format!("{}{}", "/".repeat(MAX_CHILDREN_IN_ALL - 1), self.script.display())
    }

    pub fn can_be_run_by(&self, pid: u32) -> bool {
        system::program_for(pid, &self.script).is_some() && system::program_for(pid, &self.executable).is_some()
    }

    /// Arranges for one child to become `program`, with `name` as its first word, once the listener on `socket` holds
    /// it. Gives the index in [`Self::padded_path`] at which that child's path starts.
    pub fn register_child(&self, socket: &Path, program: &Path, name: &str) -> io::Result<usize> {
        let number = self.children_so_far.fetch_add(1, Ordering::Relaxed) + 1;
        if number > MAX_CHILDREN_IN_ALL {
            return Err(io::Error::other(format!("only a run's first {MAX_CHILDREN_IN_ALL} children are debugged")));
        }
        let fields = [socket.as_os_str().as_bytes(), program.as_os_str().as_bytes(), name.as_bytes()];
        fs::write(file_of_child(&self.script, number), fields.join(&0))?;
        Ok(MAX_CHILDREN_IN_ALL - number)
    }
}

/// Writes a file that this user can run.
pub fn write_script(path: &Path, text: &str) -> io::Result<()> {
    fs::write(path, text)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o700))
}

fn file_of_child(script: &Path, number: usize) -> PathBuf {
    script.with_extension(number.to_string())
}

/// `words` are the script's path, then the program's arguments. It returns only if the program cannot be started.
pub fn exec_shim_main(mut words: impl Iterator<Item = OsString>) -> io::Error {
    let script = PathBuf::from(words.next().unwrap_or_default());
    let number = script.as_os_str().as_bytes().iter().take_while(|byte| **byte == b'/').count();
    let registered = fs::read(file_of_child(&script, number)).unwrap_or_default();
    let fields: Vec<&OsStr> = registered.split(|byte| *byte == 0).map(OsStr::from_bytes).collect();
    let [socket, program, name] = fields[..] else { return io::Error::other("its debugging session has ended") };
    // Whether or not it is held, the program must run.
    let _ = system::ask_to_be_held(Path::new(socket));
    Command::new(program).arg0(name).args(words).exec()
}
