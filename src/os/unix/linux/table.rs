//! The process table, from /proc.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::os::unix::sweep::{Entry, Identity};
use crate::os::{Command, uid};

const LONGEST_COMMAND: u64 = 4096;

pub fn processes() -> Vec<Entry> {
    if !ids_are_ours() {
        return vec![];
    }
    numbers_in("/proc").filter_map(entry).collect()
}

pub fn own_processes() -> Vec<u32> {
    numbers_in("/proc")
        .filter(|pid| fs::metadata(format!("/proc/{pid}")).is_ok_and(|meta| meta.uid() == uid()))
        .collect()
}

pub fn process(pid: u32) -> Option<Entry> {
    ids_are_ours().then(|| entry(pid))?
}

fn entry(pid: u32) -> Option<Entry> {
    stat(&format!("/proc/{pid}/stat")).map(|(entry, _)| entry)
}

/// A /proc mounted for another PID namespace gives numbers that mean other processes in ours.
pub fn ids_are_ours() -> bool {
    fs::read_link("/proc/self").is_ok_and(|link| link.to_str() == Some(&std::process::id().to_string()))
}

/// The entries of a folder whose names are numbers.
pub fn numbers_in(folder: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// Reads the `stat` file of a process or thread, with the letter of its state; see proc_pid_stat(5).
pub fn stat(path: &str) -> Option<(Entry, char)> {
    let mut buffer = [0; 1024];
    let length = File::open(path).ok()?.read(&mut buffer).ok()?;
    let text = String::from_utf8_lossy(&buffer[..length]);
    // The name may hold spaces and brackets of its own.
    let (pid, rest) = text.split_once(" (")?;
    let (name, rest) = rest.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').take(20).collect();
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    let state = rest.chars().next()?;
    let entry = Entry {
        id: Identity { pid: pid.parse().ok()?, started: field(22)? },
        parent: field(4)?.try_into().ok()?,
        session: field(6)?.try_into().ok()?,
        name: name.to_owned(),
        // A process whose first thread has ended shows as a zombie while the others run on.
        live: !matches!(state, 'Z' | 'X') || field(20)? > 1,
        cpu_ticks: field(14)? + field(15)?,
    };
    Some((entry, state))
}

/// Whether the process was started with this variable in its environment.
pub fn has_variable(pid: u32, name: &str) -> bool {
    let is_it = |pair: &[u8]| pair.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.starts_with(b"="));
    fs::read(format!("/proc/{pid}/environ")).is_ok_and(|pairs| pairs.split(|byte| *byte == 0).any(is_it))
}

/// Whether the environment that the process was started with has this text.
pub fn environment_holds(pid: u32, text: &str) -> bool {
    fs::read(format!("/proc/{pid}/environ")).is_ok_and(|pairs| String::from_utf8_lossy(&pairs).contains(text))
}

pub fn command_line(pid: u32) -> String {
    let mut words = vec![];
    // A process that has just ended has none.
    let _ =
        File::open(format!("/proc/{pid}/cmdline")).and_then(|file| file.take(LONGEST_COMMAND).read_to_end(&mut words));
    String::from_utf8_lossy(&words).trim_end_matches('\0').replace('\0', " ")
}

/// The words, folder and variables that a process has.
pub fn invocation_of(pid: u32) -> Option<Command> {
    let texts = |name: &str| {
        let bytes = fs::read(format!("/proc/{pid}/{name}")).ok()?;
        Some(String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect::<Vec<_>>())
    };
    let command = Command::default().args(texts("cmdline")?).cwd(&fs::read_link(format!("/proc/{pid}/cwd")).ok()?);
    let pairs = texts("environ")?;
    Some(pairs.iter().filter_map(|pair| pair.split_once('=')).fold(command, |all, (name, value)| all.env(name, value)))
}

/// The file that a process runs: by its usual path, unless that now leads to another file or to none.
pub fn executable_of(pid: u32) -> Option<PathBuf> {
    let link = PathBuf::from(format!("/proc/{pid}/exe"));
    let usual = fs::read_link(&link).ok()?;
    let identity = |path: &Path| path.metadata().ok().map(|meta| (meta.dev(), meta.ino()));
    Some(if identity(&usual) == identity(&link) { usual } else { link })
}

/// The inode number behind a descriptor, if it is of this kind (`pipe` or `socket`). Reading the link, unlike
/// following it, cannot block on a slow file system.
pub fn inode(pid: u32, descriptor: u64, kind: &str) -> Option<u64> {
    let link = fs::read_link(format!("/proc/{pid}/fd/{descriptor}")).ok()?;
    link.to_str()?.strip_prefix(kind)?.strip_prefix(":[")?.strip_suffix(']')?.parse().ok()
}
