//! Debugging the Go programs that a process starts, each as a target with a Delve of its own.
//!
//! Delve's follow-exec mode loses the first process's exit code, stalls everything for each child that is not Go, and
//! hangs when a child calls `exec`. Instead, a breakpoint where Go starts any process swaps the path of a Go binary for
//! that of a [`ExecShim`], which leaves the child held at its first instruction. Other children are not touched.

use std::path::{Path, PathBuf};

use crossbeam_channel::{Receiver, bounded};
use serde_json::json;

use super::api::{Frame, PREVIEW, Scope};
use super::breakpoints::Group;
use super::{Origin, Session};
use crate::error::{Attempt, Result, bail};
use crate::languages::go::is_debuggable;
use crate::os::{self, Acceptor, ExecShim, Listener};

/// Only code can be written without running the program. This function is a self-test that has run once and for all.
const SPARE_CODE: &str = "runtime.check";

/// With any of these settings, the child may be unable to reach the stand-in or to be traced.
const IS_PLAIN: &str = r#"attr.Sys == nil || (attr.Sys.Chroot == "" && attr.Sys.Credential == nil &&
    !attr.Sys.Ptrace && attr.Sys.Cloneflags == 0 && attr.Sys.Unshareflags == 0)"#;

pub struct Children {
    /// The address in the process of a Go string with [`ExecShim::paths`].
    paths: u64,
    socket: PathBuf,
    pub held: Receiver<Held>,
    _acceptor: Acceptor,
}

/// A child at its first instruction. It runs on if nobody takes it.
pub struct Held(Option<u32>);

impl Drop for Held {
    fn drop(&mut self) {
        self.0.into_iter().for_each(os::release);
    }
}

impl Session<'_> {
    pub(super) fn watch_for_children(&mut self) -> Result<()> {
        if self.settings.stand_in.is_some() {
            self.plant_ours(Group::Forks, &["syscall.forkExec"])?;
        }
        if self.settings.origin == Origin::Held {
            self.plant_ours(Group::Execs, &["syscall.Exec"])?;
        }
        Ok(())
    }

    /// `goroutine` is at the start of `syscall.forkExec`.
    pub(super) fn divert_child(&mut self, goroutine: i64) {
        let scope = Scope::top(goroutine);
        let Some((stand_in, program)) = self.settings.stand_in.as_ref().zip(self.program_to_start(scope)) else {
            return;
        };
        if let Err(cause) = self.divert(scope, stand_in, &program) {
            self.client.warn(&format!("A child process, {}, is not being debugged: {cause}", program.display()));
        }
    }

    fn program_to_start(&self, scope: Scope) -> Option<PathBuf> {
        let path = Path::new(&self.text(scope, "attr.Dir").ok()?).join(self.text(scope, "argv0").ok()?);
        os::program_for(self.pid, &path).filter(|program| is_debuggable(program))
    }

    fn text(&self, scope: Scope, expression: &str) -> Result<String> {
        match self.rpc.eval(scope, expression, PREVIEW)? {
            text if text.unreadable.is_empty() && text.value.len() as i64 == text.len => Ok(text.value),
            _ => bail!("its {expression} cannot be read."),
        }
    }

    fn divert(&mut self, scope: Scope, stand_in: &ExecShim, program: &Path) -> Result<()> {
        if self.rpc.eval(scope, IS_PLAIN, PREVIEW)?.value != "true" {
            bail!("it gets a user, root, namespace or tracer of its own.");
        }
        if !stand_in.runs_in(self.pid) {
            bail!("the server's executable is gone, or TMPDIR does not allow programs.");
        }
        let name = self.text(scope, "argv[0]")?;
        let children = self.children.take().map_or_else(|| self.prepare(scope, stand_in), Ok)?;
        let Children { paths, socket, .. } = self.children.insert(children);
        let start = stand_in.order(socket, program, &name).attempt("hold it")?;
        let path = format!("(*(*string)({paths:#x}))[{start}:]");
        self.rpc.call("Set", json!({"Scope": scope, "Symbol": "argv0", "Value": path}))
    }

    fn prepare(&self, scope: Scope, stand_in: &ExecShim) -> Result<Children> {
        let find = |place: &str| -> Result<Frame> {
            let found: Vec<Frame> = self.rpc.get("FindLocation", json!({"Scope": scope, "Loc": place}), "Locations")?;
            Ok(found.into_iter().next().unwrap_or_default())
        };
        let (text, paths) = (stand_in.paths(), find(SPARE_CODE)?.pc.next_multiple_of(8));
        let start = paths + 16;
        if find(&format!("*{:#x}", start + text.len() as u64 + 8))?.function.name != SPARE_CODE {
            bail!("this version of Go has no room for the stand-in's path.");
        }
        let set = |target: String, value: u64| {
            self.rpc.call("Set", json!({"Scope": scope, "Symbol": target, "Value": value.to_string()}))
        };
        set(format!("(*[2]uintptr)({paths:#x})[0]"), start)?;
        set(format!("(*[2]uintptr)({paths:#x})[1]"), text.len() as u64)?;
        for (chunk, address) in text.as_bytes().chunks(8).zip((start..).step_by(8)) {
            let word = std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(0));
            set(format!("*(*uint64)({address:#x})"), u64::from_ne_bytes(word))?;
        }

        let socket = self.settings.scratch.join(format!("children-{}", self.pid));
        let (sender, held) = bounded(ExecShim::MAX_ORDERS);
        let hold = move |stream| drop(sender.send(Held(os::hold_peer(stream))));
        Ok(Children { paths, _acceptor: Acceptor::start(Listener::local(&socket)?, hold)?, socket, held })
    }

    pub(super) fn announce(&self, mut child: Held) {
        if let Some(pid) = child.0.take() {
            let configuration = json!({"processId": pid, "child": true});
            self.client.tell("startDebugging", json!({"request": "attach", "configuration": configuration}));
        }
    }
}
