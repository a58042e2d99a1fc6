//! Has a process at the spawn gate call `prctl(PR_SET_PTRACER)`.
//!
//! A fork does not inherit that permission, and the forked process runs none of our code. So the server traces it for a
//! moment, turns the system call that it waits in into the `prctl`, and then has it repeat the original call.
//!
//! This depends on each processor's registers for system calls, and on the kernel restarting an interrupted seccomp
//! wait. If the process is found in any other state it is left as it was, and the debugger's attach fails.

use std::{io, mem};

use libc::{c_int, c_long, user_regs_struct};

use super::spawn_gate::HELD_CALLS;
use crate::os::unix::poll::check;

/// The stop at the entry or the exit of a system call, under `PTRACE_O_TRACESYSGOOD`.
const SYSCALL_STOP: c_int = libc::SIGTRAP | 0x80;
/// The stop that `PTRACE_INTERRUPT` causes.
const INTERRUPT_STOP: c_int = libc::PTRACE_EVENT_STOP << 8 | libc::SIGTRAP;

pub fn name_server_as_tracer(pid: u32) {
    let tracee = Tracee(pid as libc::pid_t);
    if !tracee.request(libc::PTRACE_SEIZE as _, libc::PTRACE_O_TRACESYSGOOD as usize) {
        return;
    }
    let mut stop = tracee.run(libc::PTRACE_INTERRUPT as _);
    if stop == INTERRUPT_STOP {
        stop = tracee.call_prctl().unwrap_or(stop);
    }
    // A smaller number is a signal that arrived meanwhile, which the process must still get.
    let pending_signal = if stop < SYSCALL_STOP { stop as usize } else { 0 };
    tracee.request(libc::PTRACE_DETACH as _, pending_signal);
}

struct Tracee(libc::pid_t);

impl Tracee {
    /// Gives the last stop, or `None` if the process was not waiting in a held call. Here the kernel steps back to the
    /// `syscall` instruction only as the process goes on, so the call is swapped at its second entry.
    #[cfg(target_arch = "x86_64")]
    fn call_prctl(&self) -> Option<c_int> {
        /// The kernel's `-ERESTARTSYS`: the call was interrupted and will be made again.
        const WILL_RESTART: i64 = -512;
        const SYSCALL_BYTES: u64 = 2;
        let original = self.registers();
        if !HELD_CALLS.contains(&(original.orig_rax as c_long)) || original.rax as i64 != WILL_RESTART {
            return None;
        }
        let stop = self.run(libc::PTRACE_SYSCALL as _);
        if stop == SYSCALL_STOP {
            self.set_registers(user_regs_struct {
                orig_rax: libc::SYS_prctl as u64,
                rdi: libc::PR_SET_PTRACER as u64,
                rsi: std::process::id().into(),
                ..original
            });
            self.run(libc::PTRACE_SYSCALL as _);
            self.set_registers(user_regs_struct {
                rax: original.orig_rax,
                rip: original.rip - SYSCALL_BYTES,
                ..original
            });
        }
        Some(stop)
    }

    /// Gives the last stop, or `None` if the process was not waiting in a held call. Here the kernel has stepped back to
    /// the `svc` instruction already, with the call's number in x8 and its arguments from x0 on.
    #[cfg(target_arch = "aarch64")]
    fn call_prctl(&self) -> Option<c_int> {
        const SVC: u32 = 0xd400_0001;
        let original = self.registers();
        // SAFETY: the address is the other process's, and nothing is written.
        let instruction = unsafe { libc::ptrace(libc::PTRACE_PEEKTEXT, self.0, original.pc, 0usize) } as u32;
        if !HELD_CALLS.contains(&(original.regs[8] as c_long)) || instruction != SVC {
            return None;
        }
        let mut call = original;
        call.regs[8] = libc::SYS_prctl as u64;
        call.regs[0] = libc::PR_SET_PTRACER as u64;
        call.regs[1] = std::process::id().into();
        self.set_registers(call);
        let mut stop = self.run(libc::PTRACE_SYSCALL as _);
        if stop == SYSCALL_STOP {
            stop = self.run(libc::PTRACE_SYSCALL as _);
        }
        self.set_registers(original);
        Some(stop)
    }

    /// For a request whose `data` is a number.
    fn request(&self, request: c_int, data: usize) -> bool {
        // SAFETY: no pointer is passed.
        unsafe { libc::ptrace(request as _, self.0, 0usize, data) == 0 }
    }

    /// Makes a request that leads to a stop, and gives the stop's signal and event, or 0 if there was none. The
    /// process is at a system call that does not block, so the wait ends at once.
    fn run(&self, request: c_int) -> c_int {
        let mut status = 0;
        if self.request(request, 0) {
            // SAFETY: the pointer is to one int.
            while check(unsafe { libc::waitpid(self.0, &mut status, libc::__WALL) })
                .is_err_and(|error| error.kind() == io::ErrorKind::Interrupted)
            {}
        }
        status >> 8
    }

    /// All zeroes if the process has gone.
    fn registers(&self) -> user_regs_struct {
        // SAFETY: all zeroes is a valid set of registers.
        let mut registers = unsafe { mem::zeroed() };
        self.transfer(libc::PTRACE_GETREGSET as _, &mut registers);
        registers
    }

    fn set_registers(&self, mut registers: user_regs_struct) {
        self.transfer(libc::PTRACE_SETREGSET as _, &mut registers);
    }

    fn transfer(&self, request: c_int, registers: &mut user_regs_struct) {
        let mut span = libc::iovec { iov_base: (&raw mut *registers).cast(), iov_len: size_of::<user_regs_struct>() };
        // SAFETY: `span` describes one whole set of registers.
        unsafe { libc::ptrace(request as _, self.0, libc::NT_PRSTATUS as usize, &raw mut span) };
    }
}
