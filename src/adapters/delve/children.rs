//! Debugging the Go programs that a process starts, each as a target with a Delve of its own.
//!
//! Delve's follow-exec mode loses the first process's exit code, stalls everything for each child that is not Go, and
//! hangs when a child calls `exec`. Instead, a breakpoint where Go starts any process swaps the path of a Go binary for
//! that of an [`ExecShim`], which leaves the child held at its first instruction. Other children are not touched.
//!
//! This leans on `syscall.forkExec` and the names of its parameters `argv0`, `argv` and `attr`. If Go renamed them,
//! children would run undebugged, as they do without this file; the tests of children would show it.

use std::path::{Path, PathBuf};

use crossbeam_channel::{Receiver, bounded};

use super::api::{PREVIEW, Scope};
use super::breakpoints::Group;
use super::{Origin, Session};
use crate::error::{Attempt, Result, bail};
use crate::json::json;
use crate::os::{self, Acceptor, ExecShim, Listener};

/// The function whose machine code is overwritten with the shim's path.
///
/// The new path must be a string in the parent's own memory. Delve makes one only by calling Go's allocator, which lets
/// every goroutine run past the user's breakpoints meanwhile, and which it refuses in some optimised code. No data of
/// the program's is known to be spare. This function is: it is the runtime's self-test, which every binary has, and
/// which runs once, before `main` and so before any child can be started. Only this process's copy is changed.
///
/// A Go that dropped the function or made it too short is noticed, and the child runs undebugged with a warning. A Go
/// that called it a second time would crash the program there.
const FINISHED_FUNCTION: &str = "runtime.check";

const STARTS_CHILD: &str = if os::IS_WINDOWS { "syscall.StartProcess" } else { "syscall.forkExec" };
const WORD_BYTES: u64 = 8;

/// With any of these settings, the child may be unable to reach the shim or to be traced.
const HAS_PLAIN_SETTINGS: &str = r#"attr.Sys == nil || (attr.Sys.Chroot == "" && attr.Sys.Credential == nil &&
    !attr.Sys.Ptrace && attr.Sys.Cloneflags == 0 && attr.Sys.Unshareflags == 0)"#;

/// Made when the process first starts a Go program.
pub struct Children {
    /// The address in the process of a Go string with [`ExecShim::padded_path`].
    padded_path: u64,
    /// Where the shims ask to be held.
    socket: PathBuf,
    pub arrivals: Receiver<HeldChild>,
    _acceptor: Acceptor,
}

/// A child at its first instruction. It runs on if it is dropped with its id still in it.
pub struct HeldChild(Option<u32>);

impl Drop for HeldChild {
    fn drop(&mut self) {
        if let Some(pid) = self.0 {
            os::release(pid);
        }
    }
}

impl Session<'_> {
    pub(super) fn watch_for_children(&mut self) -> Result<()> {
        // The gate finds children by itself, but the core must know which test starts one.
        let names_tests = self.settings.is_gated() && self.observer.is_asked();
        if names_tests || matches!(self.settings.origin, Origin::Held | Origin::Hosted) {
            self.plant_ours(Group::Forks, &[STARTS_CHILD])?;
        }
        if self.settings.is_awaited() {
            self.plant_ours(Group::Execs, &["syscall.Exec"])?;
        }
        Ok(())
    }

    /// `goroutine` is at the start of [`STARTS_CHILD`].
    pub(super) fn divert_child(&mut self, goroutine: i64) {
        if self.settings.is_gated() {
            return;
        }
        let scope = Scope::top(goroutine);
        let program = self.program_to_start(scope).filter(|program| (self.settings.is_debuggable)(program));
        let (Some(shim), Some(program)) = (&self.delve.shim, program) else {
            let name = self.whole_string(scope, "argv0").unwrap_or_else(|_| "a child".into());
            return self.report_blind(&format!("The program started {name}, and any Go code behind that ran unseen."));
        };
        if let Err(cause) = self.start_through_shim(scope, shim, &program) {
            self.report_undebugged(&format!("{}: {cause}", program.display()));
        }
    }

    fn program_to_start(&self, scope: Scope) -> Option<PathBuf> {
        let folder = self.whole_string(scope, "attr.Dir").ok()?;
        let file = self.whole_string(scope, "argv0").ok()?;
        os::program_for(self.pid, &Path::new(&folder).join(file))
    }

    fn whole_string(&self, scope: Scope, expression: &str) -> Result<String> {
        let text = self.rpc.eval(scope, expression, PREVIEW)?;
        if !text.unreadable.is_empty() || text.value.len() as i64 != text.len {
            bail!("its {expression} cannot be read.");
        }
        Ok(text.value)
    }

    fn start_through_shim(&mut self, scope: Scope, shim: &ExecShim, program: &Path) -> Result<()> {
        if self.rpc.eval(scope, HAS_PLAIN_SETTINGS, PREVIEW)?.value != "true" {
            bail!("it gets a user, root, namespace or tracer of its own.");
        }
        if !shim.can_be_run_by(self.pid) {
            bail!("the server's executable is gone, or TMPDIR does not allow programs.");
        }
        let name = self.whole_string(scope, "argv[0]")?;
        let children = match self.children.take() {
            Some(children) => children,
            None => self.prepare_for_children(scope, shim)?,
        };
        let Children { padded_path, socket, .. } = self.children.insert(children);
        let start = shim.register_child(socket, program, &name).attempt("hold it")?;
        self.rpc.set(scope, "argv0", &format!("(*(*string)({padded_path:#x}))[{start}:]"))
    }

    fn prepare_for_children(&self, scope: Scope, shim: &ExecShim) -> Result<Children> {
        let padded_path = self.store_string(scope, &shim.padded_path())?;
        let socket = self.settings.scratch.join(format!("children-{}", self.pid));
        let (sender, arrivals) = bounded(os::MAX_CHILDREN_IN_ALL);
        let hold = move |stream| drop(sender.send(HeldChild(os::hold_peer(stream))));
        let acceptor = Acceptor::start(Listener::local(&socket)?, hold)?;
        Ok(Children { padded_path, socket, arrivals, _acceptor: acceptor })
    }

    /// Writes a Go string over [`FINISHED_FUNCTION`]: a pointer, a length and then the bytes. Gives its address.
    fn store_string(&self, scope: Scope, text: &str) -> Result<u64> {
        let header = self.rpc.locate(FINISHED_FUNCTION)?.pc.next_multiple_of(WORD_BYTES);
        let bytes = header + 2 * WORD_BYTES;
        let end = bytes + text.len() as u64 + WORD_BYTES;
        if self.rpc.locate(&format!("*{end:#x}"))?.function.name != FINISHED_FUNCTION {
            bail!("this version of Go has no room for the path that starts it under the debugger.");
        }
        self.rpc.set(scope, &format!("(*[2]uintptr)({header:#x})[0]"), &bytes.to_string())?;
        self.rpc.set(scope, &format!("(*[2]uintptr)({header:#x})[1]"), &text.len().to_string())?;
        // Delve has no request that writes a block of memory.
        let mut address = bytes;
        for chunk in text.as_bytes().chunks(WORD_BYTES as usize) {
            let mut word = [0; WORD_BYTES as usize];
            word[..chunk.len()].copy_from_slice(chunk);
            self.rpc.set(scope, &format!("*(*uint64)({address:#x})"), &u64::from_ne_bytes(word).to_string())?;
            address += WORD_BYTES;
        }
        Ok(header)
    }

    /// Asks the core for a target for the child. That target's session releases it.
    pub(super) fn announce(&self, mut child: HeldChild) {
        if let Some(pid) = child.0.take() {
            let configuration = json!({"processId": pid, "child": true});
            self.client.tell("startDebugging", json!({"request": "attach", "configuration": configuration}));
        }
    }
}
