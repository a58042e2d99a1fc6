//! Holds each new process below a program, and each new image of one, before it runs any code of its own.
//!
//! The C library registers its thread with the kernel right after a `fork` and right after an `exec`. A seccomp filter,
//! which every descendant inherits, blocks that call until we release it. No signal is sent and no memory is changed.
//! Go's runtime makes neither call, but asks for its processors before it runs any package's code. Many programs ask
//! that often, so it is held only on request. A process that makes none of the calls runs undebugged.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::{fs, io, mem, thread};

use libc::{c_int, c_long, c_ulong};

use super::yama::Adoption;
use crate::os::HeldProcess;
use crate::os::unix::poll::check;
use crate::sync::lock;

/// glibc makes the first after a fork, and both after an exec. musl makes the second, and Go the third.
pub(super) const HELD_CALLS: [c_long; 3] =
    [libc::SYS_set_robust_list, libc::SYS_set_tid_address, libc::SYS_sched_getaffinity];

/// How often adopted orphans are collected.
const COLLECT_MILLISECONDS: c_int = 100;

pub struct SpawnGate {
    listener: OwnedFd,
    program: u32,
    /// Only the thread that calls [`Self::next`] collects, since it also traces processes and must get their stops.
    adoption: Option<Mutex<Adoption>>,
}

impl SpawnGate {
    /// It needs Linux 5.7, and that the server has not inherited such a filter. A filter belongs to one thread, so
    /// trying it on a new thread leaves nothing behind.
    pub fn is_possible() -> bool {
        static POSSIBLE: OnceLock<bool> = OnceLock::new();
        let try_on_new_thread = || thread::Builder::new().spawn(|| install_filter(false).is_ok()).ok()?.join().ok();
        *POSSIBLE.get_or_init(|| !super::as_on_macos() && try_on_new_thread() == Some(true))
    }

    /// Makes `builder` install the filter. Once it has been spawned, call the result with its id to get the gate.
    pub fn prepare(
        builder: &mut Command,
        without_libc: bool,
    ) -> io::Result<impl FnOnce(u32) -> io::Result<Self> + use<>> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        // SAFETY: it makes system calls only, and allocates nothing.
        unsafe {
            builder.pre_exec(move || {
                transfer_descriptor(&theirs, Some(install_filter(without_libc)?.as_raw_fd())).map(drop)
            })
        };
        let adoption = Adoption::begin().map(Mutex::new);
        Ok(move |program| {
            // SAFETY: the descriptor has just been received, so nothing else owns it.
            let listener = unsafe { OwnedFd::from_raw_fd(transfer_descriptor(&ours, None)?) };
            Ok(Self { listener, program, adoption })
        })
    }

    /// Blocks until a process waits. `None` once the program and all its descendants have gone.
    pub fn next(&self) -> Option<HeldProcess> {
        let timeout = if self.adoption.is_some() { COLLECT_MILLISECONDS } else { -1 };
        loop {
            if let Some(adoption) = &self.adoption {
                lock(adoption).collect();
            }
            let mut entry = libc::pollfd { fd: self.listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: the pointers are to one `pollfd` and to one `seccomp_notif`, which must be all zeroes.
            let call = unsafe {
                let mut call: libc::seccomp_notif = mem::zeroed();
                if libc::poll(&mut entry, 1, timeout) > 0 && entry.revents & libc::POLLIN == 0 {
                    return None;
                }
                if entry.revents == 0 || libc::ioctl(entry.fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) != 0 {
                    continue;
                }
                call
            };
            let status = fs::read(format!("/proc/{}/status", call.pid)).unwrap_or_default();
            let status = String::from_utf8_lossy(&status);
            let field = |name| status.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u32>().ok());
            // A new thread makes the same call, and is released at once.
            if super::table::ids_are_ours() && field("Tgid:") == Some(call.pid) {
                if let Some(adoption) = self.adoption.as_ref().filter(|_| call.pid != self.program) {
                    lock(adoption).note(call.pid);
                }
                return Some(HeldProcess { pid: call.pid, ticket: call.id, is_traced: field("TracerPid:") != Some(0) });
            }
            self.release(call.id);
        }
    }

    /// Lets the process go on. An invalid ticket is ignored.
    pub fn release(&self, ticket: u64) {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let mut answer = libc::seccomp_notif_resp { id: ticket, val: 0, error: 0, flags };
        // SAFETY: the pointer is to one `seccomp_notif_resp`.
        while check(unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) })
            .is_err_and(|error| error.kind() == io::ErrorKind::Interrupted)
        {}
    }
}

/// Filters the calling thread, and gives the descriptor on which its calls are announced.
fn install_filter(without_libc: bool) -> io::Result<OwnedFd> {
    let instruction = |code: u32, jt, k| libc::sock_filter { code: code as u16, jt, jf: 0, k };
    let mut instructions = [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JEQ, 3, HELD_CALLS[0] as u32),
        instruction(libc::BPF_JMP | libc::BPF_JEQ, 2, HELD_CALLS[1] as u32),
        instruction(libc::BPF_JMP | libc::BPF_JEQ, without_libc.into(), HELD_CALLS[2] as u32),
        instruction(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
        instruction(libc::BPF_RET, 0, libc::SECCOMP_RET_USER_NOTIF),
    ];
    let filter = libc::sock_fprog { len: instructions.len() as u16, filter: instructions.as_mut_ptr() };
    // SPEC_ALLOW keeps off the speculation defences that would slow the program. TSYNC_ESRCH has no effect here, but
    // makes a kernel before 5.7 refuse the filter.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
        | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW
        | libc::SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
    // SAFETY: `filter` describes `instructions`, and the result is a new descriptor that nothing else owns.
    unsafe {
        let install = || check(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &filter) as i32);
        // Only a privileged process may have a filter and still gain privileges by an exec.
        let (on, unused): (c_ulong, c_ulong) = (1, 0);
        let forbid_new_privileges = || check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused));
        Ok(OwnedFd::from_raw_fd(install().or_else(|_| forbid_new_privileges().and_then(|_| install()))?))
    }
}

/// Sends the descriptor, or without one receives it.
fn transfer_descriptor(socket: &UnixStream, sent: Option<RawFd>) -> io::Result<RawFd> {
    #[repr(C)]
    struct Rights(libc::cmsghdr, RawFd);
    let mut byte = 0u8;
    let mut part = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: all zeroes is valid for both headers, and the pointers are to locals that outlive the call.
    unsafe {
        let (mut message, mut rights): (libc::msghdr, _) = (mem::zeroed(), Rights(mem::zeroed(), sent.unwrap_or(-1)));
        (rights.0.cmsg_level, rights.0.cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
        rights.0.cmsg_len = libc::CMSG_LEN(size_of::<RawFd>() as u32) as _;
        (message.msg_iov, message.msg_iovlen) = (&raw mut part, 1);
        (message.msg_control, message.msg_controllen) = ((&raw mut rights).cast(), size_of::<Rights>() as _);
        check(match sent {
            Some(_) => libc::sendmsg(socket.as_raw_fd(), &message, 0),
            None => libc::recvmsg(socket.as_raw_fd(), &mut message, libc::MSG_CMSG_CLOEXEC),
        } as i32)?;
        if rights.1 < 0 { Err(io::Error::from_raw_os_error(libc::EMFILE)) } else { Ok(rights.1) }
    }
}
