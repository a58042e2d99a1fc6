//! Letting our debuggers attach under Yama, where only an ancestor may trace a process unless the process names another
//! with `prctl(PR_SET_PTRACER)`. The server is the program's ancestor; the debugger, its sibling, is not.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::os::HeldProcess;

/// Lets the server's descendants attach to the new process.
pub fn allow_tracing(builder: &mut Command) {
    let server = libc::c_ulong::from(std::process::id());
    // SAFETY: `prctl` is async-signal-safe. Without Yama it fails, and is not needed.
    unsafe {
        builder.pre_exec(move || {
            libc::prctl(libc::PR_SET_PTRACER, server, 0, 0, 0);
            Ok(())
        })
    };
}

impl HeldProcess {
    /// Lets the server's descendants attach to this process. It does nothing off x86-64.
    ///
    /// Not for a child of the server itself: the thread that waits for its exit would receive the ptrace stops.
    pub fn allow_tracing(&self) {
        #[cfg(target_arch = "x86_64")]
        injection::name_server_as_tracer(self.pid);
    }
}

/// A fork does not inherit the permission, and the forked process runs none of our code. So the server traces it for a
/// moment, turns the system call that it waits in into the `prctl`, and then has it repeat the original call.
///
/// This depends on the x86-64 registers for system calls, and on the kernel restarting an interrupted seccomp wait. If
/// the process is found in any other state it is left as it was, and the debugger's attach fails.
#[cfg(target_arch = "x86_64")]
mod injection {
    use std::{io, mem};

    use libc::{c_int, c_long, user_regs_struct};

    use super::super::spawn_gate::HELD_CALLS;
    use crate::os::poll::check;

    /// The stop at the entry or the exit of a system call, under `PTRACE_O_TRACESYSGOOD`.
    const SYSCALL_STOP: c_int = libc::SIGTRAP | 0x80;
    /// The stop that `PTRACE_INTERRUPT` causes.
    const INTERRUPT_STOP: c_int = libc::PTRACE_EVENT_STOP << 8 | libc::SIGTRAP;
    /// The kernel's `-ERESTARTSYS`: the call was interrupted and will be made again.
    const WILL_RESTART: i64 = -512;
    /// The length of the `syscall` instruction.
    const SYSCALL_BYTES: u64 = 2;

    pub fn name_server_as_tracer(pid: u32) {
        let tracee = Tracee(pid as libc::pid_t);
        if !tracee.request(libc::PTRACE_SEIZE as _, libc::PTRACE_O_TRACESYSGOOD as usize) {
            return;
        }
        let mut stop = tracee.run(libc::PTRACE_INTERRUPT as _);
        let original = tracee.registers();
        let is_in_held_call =
            HELD_CALLS.contains(&(original.orig_rax as c_long)) && original.rax as i64 == WILL_RESTART;
        if is_in_held_call && stop == INTERRUPT_STOP {
            stop = tracee.run(libc::PTRACE_SYSCALL as _);
        }
        if stop == SYSCALL_STOP {
            tracee.set_registers(&user_regs_struct {
                orig_rax: libc::SYS_prctl as u64,
                rdi: libc::PR_SET_PTRACER as u64,
                rsi: std::process::id().into(),
                ..original
            });
            tracee.run(libc::PTRACE_SYSCALL as _);
            tracee.set_registers(&user_regs_struct {
                rax: original.orig_rax,
                rip: original.rip - SYSCALL_BYTES,
                ..original
            });
        }
        // A smaller number is a signal that arrived meanwhile, which the process must still get.
        let pending_signal = if stop < SYSCALL_STOP { stop as usize } else { 0 };
        tracee.request(libc::PTRACE_DETACH as _, pending_signal);
    }

    struct Tracee(libc::pid_t);

    impl Tracee {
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
            // SAFETY: all zeroes is a valid set of registers, and the pointer is to one whole set.
            unsafe {
                let mut registers: user_regs_struct = mem::zeroed();
                libc::ptrace(libc::PTRACE_GETREGS, self.0, 0usize, &raw mut registers);
                registers
            }
        }

        fn set_registers(&self, registers: &user_regs_struct) {
            // SAFETY: the pointer is to one whole set of registers.
            unsafe { libc::ptrace(libc::PTRACE_SETREGS, self.0, 0usize, &raw const *registers) };
        }
    }
}
