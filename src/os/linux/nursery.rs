//! Holds each new process below a program, and each new image of one, before it runs any code of its own.
//!
//! The C library registers its thread with the kernel right after a `fork` and right after an `exec`. A seccomp filter,
//! which every descendant inherits, makes that call wait for our word. No signal is sent and no memory is changed.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;
use std::{fs, io, mem, thread};

use libc::{c_long, c_ulong};

use crate::os::poll::check;

/// glibc makes the first after a fork, and both after an exec. musl makes the second.
const HELD_CALLS: [c_long; 2] = [libc::SYS_set_robust_list, libc::SYS_set_tid_address];

pub struct SpawnGate(OwnedFd);

/// A process that waits. A signal, or a debugger that attaches, voids the ticket; the process then comes again.
pub struct HeldProcess {
    pub pid: u32,
    pub ticket: u64,
    pub is_traced: bool,
}

impl SpawnGate {
    /// It takes Linux 5.7, and no such filter above us. A filter belongs to a thread, so the trial leaves nothing.
    pub fn is_possible() -> bool {
        static POSSIBLE: OnceLock<bool> = OnceLock::new();
        let trial = || thread::Builder::new().spawn(|| install_filter().is_ok()).ok()?.join().ok();
        *POSSIBLE.get_or_init(|| trial() == Some(true))
    }

    /// Call the result once `builder` has been spawned.
    pub fn prepare(builder: &mut Command) -> io::Result<impl FnOnce() -> io::Result<Self> + use<>> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        // SAFETY: it makes system calls only, and allocates nothing.
        unsafe { builder.pre_exec(move || pass(&theirs, Some(install_filter()?.as_raw_fd())).map(drop)) };
        // SAFETY: the descriptor has just been received, so nothing else owns it.
        Ok(move || pass(&ours, None).map(|fd| Self(unsafe { OwnedFd::from_raw_fd(fd) })))
    }

    /// Blocks until a process waits. `None` once the program and all its descendants have gone.
    pub fn next(&self) -> Option<HeldProcess> {
        loop {
            let mut entry = libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: the pointers are to one `pollfd` and to one `seccomp_notif`, which must be all zeroes.
            let call = unsafe {
                let mut call: libc::seccomp_notif = mem::zeroed();
                if libc::poll(&mut entry, 1, -1) > 0 && entry.revents & libc::POLLIN == 0 {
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
            // A new thread makes the same call.
            if super::table::ids_are_ours() && field("Tgid:") == Some(call.pid) {
                return Some(HeldProcess { pid: call.pid, ticket: call.id, is_traced: field("TracerPid:") != Some(0) });
            }
            self.release(call.id);
        }
    }

    /// Lets the process go on. A void ticket is ignored.
    pub fn release(&self, ticket: u64) {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let mut answer = libc::seccomp_notif_resp { id: ticket, val: 0, error: 0, flags };
        // SAFETY: the pointer is to one `seccomp_notif_resp`.
        while check(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) })
            .is_err_and(|error| error.kind() == io::ErrorKind::Interrupted)
        {}
    }
}

impl HeldProcess {
    /// Under Yama only an ancestor may trace a process, unless the process names another. We are its ancestor and its
    /// debugger is not, so we have it name us in place of the call that it waits in, and then make that call again.
    ///
    /// Not for a child of the server itself: the thread that awaits its exit would hear of these stops.
    pub fn allow_tracing(&self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the only pointers are to a status and to whole sets of registers. Each wait is for a process that is
        // at a system call that does not block, so it ends at once.
        unsafe {
            const AT_CALL: i32 = libc::SIGTRAP | 0x80;
            const RESTARTING: i64 = -512;
            let pid = self.pid as libc::pid_t;
            let ask = |request, data: usize| libc::ptrace(request, pid, 0usize, data) == 0;
            let set = |registers: &libc::user_regs_struct| ask(libc::PTRACE_SETREGS, &raw const *registers as usize);
            let mut status = 0;
            let mut run = |request| {
                let mut wait = || check(libc::waitpid(pid, &mut status, libc::__WALL));
                if ask(request, 0) {
                    while wait().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
                }
                status >> 8
            };
            if !ask(libc::PTRACE_SEIZE, libc::PTRACE_O_TRACESYSGOOD as usize) {
                return;
            }
            let mut held: libc::user_regs_struct = mem::zeroed();
            let mut stop = run(libc::PTRACE_INTERRUPT);
            ask(libc::PTRACE_GETREGS, &raw mut held as usize);
            let waits = HELD_CALLS.contains(&(held.orig_rax as c_long)) && held.rax as i64 == RESTARTING;
            if waits && stop == libc::PTRACE_EVENT_STOP << 8 | libc::SIGTRAP {
                stop = run(libc::PTRACE_SYSCALL);
            }
            if stop == AT_CALL {
                let (orig_rax, rdi) = (libc::SYS_prctl as u64, libc::PR_SET_PTRACER as u64);
                set(&libc::user_regs_struct { orig_rax, rdi, rsi: std::process::id().into(), ..held });
                run(libc::PTRACE_SYSCALL);
                set(&libc::user_regs_struct { rax: held.orig_rax, rip: held.rip - 2, ..held });
            }
            // Any other small number is a signal that came between, and is the process's own.
            ask(libc::PTRACE_DETACH, if stop < AT_CALL { stop as usize } else { 0 });
        }
    }
}

/// Filters the calling thread, and gives the descriptor on which its calls are announced.
fn install_filter() -> io::Result<OwnedFd> {
    let step = |code: u32, jt, k| libc::sock_filter { code: code as u16, jt, jf: 0, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 2, HELD_CALLS[0] as u32),
        step(libc::BPF_JMP | libc::BPF_JEQ, 1, HELD_CALLS[1] as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_USER_NOTIF),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // The second flag keeps the program at full speed. The third does nothing here but fail on too old a kernel.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
        | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW
        | libc::SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
    // SAFETY: `filter` describes `steps`, and the result is a new descriptor that nothing else owns.
    unsafe {
        let install = || check(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &filter) as i32);
        // Only a privileged process may have a filter and still gain privileges by an exec.
        let (on, unused): (c_ulong, c_ulong) = (1, 0);
        let renounce = || check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused));
        Ok(OwnedFd::from_raw_fd(install().or_else(|_| renounce().and_then(|_| install()))?))
    }
}

/// Sends the descriptor, or without one receives it.
fn pass(socket: &UnixStream, sent: Option<RawFd>) -> io::Result<RawFd> {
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
