//! The items of `linux/` for other Unix systems, from `ps` and POSIX. What those cannot tell is reported as unknown.

use std::net::{SocketAddr, TcpStream};
use std::os::fd::{FromRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{io, ptr};

use super::poll::check;
use super::sweep::{Entry, Identity};
use super::{HeldProcess, Stream};

/// Whether a debugger that attaches to a program becomes its parent.
pub const ATTACHING_REPARENTS: bool = true;

const COLUMNS: [&str; 12] =
    ["-o", "pid=", "-o", "ppid=", "-o", "state=", "-o", "time=", "-o", "lstart=", "-o", "ucomm="];
const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// There is no handle to a process here, so callers check its start time and then use its id.
pub enum Handle {}

impl Handle {
    pub fn open(_: Identity) -> Option<Self> {
        None
    }

    pub fn send(&self, _: libc::c_int) -> bool {
        match *self {}
    }

    pub fn await_end(&self, _: Duration) {
        match *self {}
    }
}

/// New processes cannot be held here.
pub enum SpawnGate {}

impl SpawnGate {
    pub fn is_possible() -> bool {
        false
    }

    pub fn prepare(_: &mut Command, _without_libc: bool) -> io::Result<fn() -> io::Result<Self>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn next(&self) -> Option<HeldProcess> {
        match *self {}
    }

    pub fn release(&self, _ticket: u64) {
        match *self {}
    }
}

/// No process is held here, so none is ever read.
pub struct HeldArguments {
    pub words: Vec<Vec<u8>>,
}

impl HeldArguments {
    pub fn read(_pid: u32) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn shares_our_view(&self) -> bool {
        false
    }

    pub fn working_folder(&self) -> PathBuf {
        PathBuf::new()
    }

    pub fn variable(&self, _name: &str) -> Option<String> {
        None
    }

    pub fn replace(&self, _index: usize, _text: &str) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl HeldProcess {
    pub fn allow_tracing(&self) {}

    pub fn restore(&self, _: &[super::Addition]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

fn ps(selection: &[&str], columns: &[&str]) -> String {
    let mut ps = Command::new("/bin/ps");
    ps.args(selection).args(columns).env("LC_ALL", "C").env("TZ", "UTC").stdin(Stdio::null());
    ps.output().map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned()).unwrap_or_default()
}

pub fn processes() -> Vec<Entry> {
    ps(&["-A"], &COLUMNS).lines().filter_map(parse_row).collect()
}

pub fn process(pid: u32) -> Option<Entry> {
    parse_row(&ps(&["-p", &pid.to_string()], &COLUMNS))
}

fn parse_row(row: &str) -> Option<Entry> {
    let fields: Vec<&str> = row.split_whitespace().collect();
    let [pid, parent, state, cpu, _weekday, month, day, time, year, name @ ..] = &fields[..] else { return None };
    let seconds =
        |clock: &str| clock.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?));
    // Start times are only compared, so every month may have 32 days.
    let months = year.parse::<u64>().ok()? * 12 + MONTHS.iter().position(|name| name == month)? as u64;
    let started = (months * 32 + day.parse::<u64>().ok()?) * 86_400 + seconds(time)? as u64;
    let state = state.chars().next()?;
    // SAFETY: `getsid` takes no pointers.
    let session = unsafe { libc::getsid(pid.parse().ok()?) };
    Some(Entry {
        id: Identity { pid: pid.parse().ok()?, started },
        parent: parent.parse().ok()?,
        session: session.try_into().unwrap_or(0),
        name: name.join(" "),
        state,
        live: state != 'Z',
        cpu_ticks: (seconds(cpu).unwrap_or(0.0) * 100.0) as u64,
    })
}

pub fn has_variable(pid: u32, name: &str) -> bool {
    environment_holds(pid, &format!(" {name}="))
}

pub fn environment_holds(pid: u32, text: &str) -> bool {
    let with_environment = if cfg!(target_os = "macos") { "-E" } else { "-e" };
    ps(&[with_environment, "-ww", "-p", &pid.to_string()], &["-o", "command="]).contains(text)
}

pub fn command_line(pid: u32) -> String {
    ps(&["-ww", "-p", &pid.to_string()], &["-o", "command="])
}

pub fn executable_of(pid: u32) -> Option<PathBuf> {
    Some(PathBuf::from(ps(&["-ww", "-p", &pid.to_string()], &["-o", "comm="]))).filter(|path| path.is_absolute())
}

pub fn invocation_of(_pid: u32) -> Option<super::Command> {
    None
}

pub fn share_heap() {}

pub fn allow_tracing(_: &mut Command) {}

pub const CAN_HOLD: bool = false;

pub fn trace_to_exec(_: &mut Command) {}

pub fn hold(_pid: u32) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn hold_peer(_: Stream) -> Option<u32> {
    None
}

pub fn ask_to_be_held(_socket: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn program_for(_pid: u32, _: &Path) -> Option<PathBuf> {
    None
}

pub fn is_runnable(pid: u32) -> bool {
    process(pid).is_some_and(|entry| matches!(entry.state, 'R' | 'D' | 'U'))
}

pub fn awaits_pipe(_pid: u32, _pipe: u64) -> bool {
    false
}

pub fn listening_ports(_pids: &[u32]) -> Vec<u16> {
    vec![]
}

pub fn holds_peer(_pids: &[u32], _: &Stream) -> Option<bool> {
    None
}

pub fn holds_end(_pids: &[u32], _local: SocketAddr, _peer: SocketAddr) -> Option<bool> {
    None
}

pub fn peer_uid(_local: SocketAddr, _peer: SocketAddr) -> Option<u32> {
    None
}

pub fn acknowledge_now(_: &TcpStream) {}

pub fn open_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: the last three pointers may be null, and the two new descriptors have no other owner.
    let (ours, theirs) = unsafe {
        check(libc::openpty(&mut ours, &mut theirs, ptr::null_mut(), ptr::null_mut(), ptr::null_mut()))?;
        (OwnedFd::from_raw_fd(ours), OwnedFd::from_raw_fd(theirs))
    };
    // The copies are closed on exec, which the originals are not.
    Ok((ours.try_clone()?, theirs.try_clone()?))
}
