//! What macOS can tell and do beyond POSIX, with the items of `linux/`. No test reaches this code, so it only fetches
//! facts. What is made of them is in the files above, which also run on Linux.

mod absent;
mod descriptors;
mod table;

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;
use std::{mem, ptr};

pub use absent::*;
pub use descriptors::{awaits_pipe, holds_peer, tcp_sockets};
pub use table::{
    command_line, environment_holds, executable_of, has_variable, is_runnable, own_processes, process, processes,
};

use super::poll::check;
pub use super::socket_search::{holds_end, listening_ports, peer_uid};
use super::sweep::{Identity, is_live};

/// A kqueue that hears of one process's end. While the process is debugged, that is when the debugger collects it.
pub struct Handle(OwnedFd);

impl Handle {
    /// `None` if the process has ended.
    pub fn open(id: Identity) -> Option<Self> {
        let change = libc::kevent {
            ident: id.pid as usize,
            filter: libc::EVFILT_PROC,
            flags: libc::EV_ADD,
            fflags: libc::NOTE_EXIT | libc::NOTE_EXITSTATUS,
            data: 0,
            udata: ptr::null_mut(),
        };
        // SAFETY: nothing else owns the new descriptor, and the pointer is to one change.
        unsafe {
            let queue = OwnedFd::from_raw_fd(check(libc::kqueue()).ok()?);
            check(libc::kevent(queue.as_raw_fd(), &change, 1, ptr::null_mut(), 0, ptr::null())).ok()?;
            is_live(id).then_some(Self(queue))
        }
    }

    /// It cannot carry a signal.
    pub fn send(&self, _: libc::c_int) -> bool {
        false
    }

    pub fn await_end(&self, timeout: Duration) {
        self.next_status(timeout);
    }

    /// As `waitpid` gives it, once the process has been collected.
    pub fn wait_status(&self) -> Option<libc::c_int> {
        self.next_status(Duration::ZERO)
    }

    fn next_status(&self, timeout: Duration) -> Option<libc::c_int> {
        let timeout = libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos().into() };
        // SAFETY: all zeroes is a valid event, and the pointer is to one.
        unsafe {
            let mut event: libc::kevent = mem::zeroed();
            let count = libc::kevent(self.0.as_raw_fd(), ptr::null(), 0, &mut event, 1, &timeout);
            (count == 1).then_some(event.data as libc::c_int & 0xffff)
        }
    }
}
