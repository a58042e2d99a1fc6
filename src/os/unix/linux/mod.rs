//! What Linux can tell and do beyond POSIX. `macos/` has the same items.

mod arguments;
mod hold;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod injection;
mod sockets;
mod spawn_gate;
mod table;
mod threads;
mod yama;

use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;
use std::{mem, ptr};

pub use arguments::HeldArguments;
pub use hold::{ask_to_be_held, can_hold, hold, hold_peer, program_for, trace_to_exec};
pub use sockets::{acknowledge_now, holds_end, holds_peer, listening_ports, peer_uid, tcp_sockets};
pub use spawn_gate::SpawnGate;
pub use table::{
    command_line, environment_holds, executable_of, has_variable, invocation_of, own_processes, process, processes,
};
pub use threads::{awaits_pipe, is_runnable};
pub use yama::{allow_tracing, has_adopted_orphans};

use super::as_on_macos;
use super::poll::{check, readable};
use super::sweep::{Identity, is_live};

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
        if as_on_macos() {
            return false;
        }
        let no_details = ptr::null::<libc::siginfo_t>();
        // SAFETY: the descriptor is open, and the pointer may be null.
        unsafe { libc::syscall(libc::SYS_pidfd_send_signal, self.0.as_raw_fd(), signal, no_details, 0) == 0 }
    }

    pub fn await_end(&self, timeout: Duration) {
        // The caller reads the process table again afterwards, so a failure here costs nothing.
        let _ = readable(&[self.0.as_fd()], Some(timeout));
    }

    /// As `waitpid` gives it, once the process has been collected. It needs Linux 6.15.
    pub fn wait_status(&self) -> Option<libc::c_int> {
        let wanted = u64::from(libc::PIDFD_INFO_EXIT);
        // SAFETY: all zeroes is a valid `pidfd_info`, and the pointer is to one.
        unsafe {
            let mut info: libc::pidfd_info = mem::zeroed();
            info.mask = wanted;
            check(libc::ioctl(self.0.as_raw_fd(), libc::PIDFD_GET_INFO, &mut info)).ok()?;
            (info.mask & wanted != 0).then_some(info.exit_code)
        }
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
