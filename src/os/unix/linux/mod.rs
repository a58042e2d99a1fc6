//! What Linux can tell and do beyond POSIX. `portable.rs` has the same items for other systems.

mod arguments;
mod hold;
mod sockets;
mod spawn_gate;
mod table;
mod threads;
mod yama;

use std::fs::OpenOptions;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;
use std::{io, ptr};

pub use arguments::HeldArguments;
pub use hold::{CAN_HOLD, ask_to_be_held, hold, hold_peer, program_for, trace_to_exec};
pub use sockets::{acknowledge_now, holds_end, holds_peer, listening_ports, peer_uid};
pub use spawn_gate::SpawnGate;
pub use table::{command_line, environment_holds, executable_of, has_variable, invocation_of, process, processes};
pub use threads::{awaits_pipe, is_runnable};
pub use yama::allow_tracing;

use super::poll::{check, readable};
use super::sweep::{Identity, is_live};

/// Whether a debugger that attaches to a program becomes its parent.
pub const ATTACHING_REPARENTS: bool = false;

/// A pidfd. Unlike a process id, it never comes to mean another process.
pub struct Handle(OwnedFd);

impl Handle {
    /// `None` if the process has ended, or the kernel is older than 5.3.
    pub fn open(id: Identity) -> Option<Self> {
        // SAFETY: `pidfd_open` takes no pointers, and returns a new descriptor that nothing else owns.
        let handle = unsafe {
            Self(OwnedFd::from_raw_fd(check(libc::syscall(libc::SYS_pidfd_open, id.pid, 0) as libc::c_int).ok()?))
        };
        is_live(id).then_some(handle)
    }

    pub fn send(&self, signal: libc::c_int) -> bool {
        let no_details = ptr::null::<libc::siginfo_t>();
        // SAFETY: the descriptor is open, and the pointer may be null.
        unsafe { libc::syscall(libc::SYS_pidfd_send_signal, self.0.as_raw_fd(), signal, no_details, 0) == 0 }
    }

    pub fn await_end(&self, timeout: Duration) {
        // The caller reads the process table again afterwards, so a failure here costs nothing.
        let _ = readable(&[self.0.as_fd()], Some(timeout));
    }
}

/// Makes all threads allocate from one heap. By default glibc keeps up to eight a core, each as large as it ever was,
/// so a server that starts threads for every call would grow for a long time.
pub fn share_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` takes no pointers.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Both ends of a new terminal. Unlike those of `openpty`, they cannot leak into a process that another thread starts.
pub fn open_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let open = |path: &str| OpenOptions::new().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path);
    let ours = open("/dev/ptmx")?;
    let mut number: libc::c_uint = 0;
    // SAFETY: the descriptor is open, and TIOCGPTN writes one unsigned int.
    unsafe {
        check(libc::unlockpt(ours.as_raw_fd()))?;
        check(libc::ioctl(ours.as_raw_fd(), libc::TIOCGPTN, &mut number))?;
    }
    Ok((ours.into(), open(&format!("/dev/pts/{number}"))?.into()))
}
