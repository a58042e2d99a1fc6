//! A program that is already running, for the tests of attaching. It writes a rising count to a file.

use std::fs;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use crate::support::{Project, descendants, eventually, is_alive, signal};

pub struct Beating {
    child: Child,
    file: String,
    _folder: Project,
}

impl Beating {
    /// The file's path is added as the last argument.
    pub fn start(command: &mut Command) -> Self {
        let folder = Project::new();
        let file = folder.path("beat");
        let child =
            command.arg(&file).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        Self { child, file, _folder: folder }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    #[track_caller]
    pub fn assert_running(&self) {
        let count = || fs::read_to_string(&self.file).ok()?.parse::<u32>().ok();
        let first = eventually("the first beat", count);
        eventually("more beats", || count().filter(|later| *later > first + 2));
    }
}

impl Drop for Beating {
    fn drop(&mut self) {
        descendants(self.pid()).into_iter().filter(|pid| is_alive(*pid)).for_each(|pid| signal(pid, "KILL"));
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
