//! Letting our debuggers attach under Yama, where only an ancestor may trace a process unless the process names another
//! with `prctl(PR_SET_PTRACER)`. The server is the program's ancestor; the debugger, its sibling, is not.

use std::collections::HashSet;
use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Mutex;

use crate::os::HeldProcess;
use crate::os::unix::process::{exists, reap};
use crate::sync::lock;

/// How many [`Adoption`]s there are. `None` if there has never been one.
static ADOPTIONS: Mutex<Option<usize>> = Mutex::new(None);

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
    /// Lets the server's descendants attach to this process. It does nothing off x86-64 and arm64.
    ///
    /// Not for a process that the server has started: the thread that waits for its exit would receive the ptrace stops.
    pub fn allow_tracing(&self) {
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        super::injection::name_server_as_tracer(self.pid);
    }
}

/// While there is one, a process whose parent has ended becomes the server's child, and so stays its descendant.
pub struct Adoption {
    /// The processes that may come to be ours to collect.
    descendants: HashSet<u32>,
}

impl Adoption {
    /// `None` unless Yama limits tracing to descendants.
    pub fn begin() -> Option<Self> {
        fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").ok().filter(|scope| scope.trim() == "1")?;
        count_adoptions(1);
        Some(Self { descendants: HashSet::new() })
    }

    pub fn note(&mut self, pid: u32) {
        self.descendants.insert(pid);
    }

    /// Collects the orphans that have ended, as process 1 would. Until then they look alive to the program.
    pub fn collect(&mut self) {
        self.descendants.retain(|pid| {
            reap(*pid);
            exists(*pid)
        });
    }
}

impl Drop for Adoption {
    fn drop(&mut self) {
        self.collect();
        count_adoptions(-1);
    }
}

fn count_adoptions(change: isize) {
    let mut adoptions = lock(&ADOPTIONS);
    let count = adoptions.unwrap_or(0).saturating_add_signed(change);
    *adoptions = Some(count);
    // SAFETY: `prctl` takes no pointers here.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, libc::c_ulong::from(count > 0), 0, 0, 0) };
}

pub fn has_adopted_orphans() -> bool {
    lock(&ADOPTIONS).is_some()
}
