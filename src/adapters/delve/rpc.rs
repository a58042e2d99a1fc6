//! A JSON-RPC connection to a headless Delve.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, unbounded};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::api::{Frame, Load, PREVIEW, Readings, STACK, Scope, Variable};
use super::reply::Reply;
use crate::error::{Attempt, Error, Result, bail, error};
use crate::json::json;
use crate::os::{Address, Stream};
use crate::sync;

/// For anything but running the program. Reading a large binary's debug information takes the longest.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY: u64 = 64 << 20;
const USUAL_FRAMES: usize = 20;
const MAX_WHOLE_TEXT: u64 = 1 << 20;

/// In the error of a request on which Delve has panicked. It goes on serving.
pub const PANICKED: &str = "Internal debugger error";

#[derive(Clone, Copy)]
pub struct List {
    method: &'static str,
    field: &'static str,
}

pub const ARGUMENTS: List = List { method: "ListFunctionArgs", field: "Args" };
const LOCALS: List = List { method: "ListLocalVars", field: "Variables" };

pub struct Rpc {
    stream: RefCell<Stream>,
    /// Disconnects when Delve does.
    pub replies: Receiver<Reply>,
    /// Replies that came while another was awaited.
    early: RefCell<HashMap<u64, Reply>>,
    last_id: Cell<u64>,
    /// The whole stacks read since the program last ran. One step needs the same one three times.
    stacks: RefCell<HashMap<i64, Vec<Frame>>>,
    /// The goroutine whose [`Self::stack_bounds`] were read last since then, and those.
    bounds: Cell<Option<(i64, [u64; 2])>>,
    /// The variables that came with the last halt, until they are asked for or may have changed.
    variables: Cell<Option<(Scope, Vec<Variable>)>>,
}

impl Rpc {
    /// Tries until `timeout` runs out, or `retry`, which is told of each failure, declines.
    pub fn connect(address: &Address, timeout: Duration, mut retry: impl FnMut(&Error) -> bool) -> Result<Self> {
        let start = Instant::now();
        loop {
            let failure = match (Self::open(address, timeout), address) {
                (Ok(rpc), _) => return Ok(rpc),
                (Err(_), Address::Local(_)) => error!("Delve did not start."),
                (Err(cause), Address::Tcp(host, port)) => error!(
                    "Cannot connect to {host}:{port}: {cause}. Start the program there with \
                     `dlv exec --headless --accept-multiclient --continue --listen={host}:{port} BINARY`."
                ),
            };
            if start.elapsed() >= timeout || !retry(&failure) {
                return Err(failure);
            }
            // Nothing announces that a socket has begun to listen.
            std::thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(100)));
        }
    }

    fn open(address: &Address, timeout: Duration) -> io::Result<Self> {
        let stream = address.connect(timeout)?;
        let reader = stream.try_clone()?;
        let (sender, replies) = unbounded();
        let read = move || {
            let (mut reader, mut line) = (BufReader::with_capacity(1 << 16, reader), String::new());
            while (&mut reader).take(MAX_REPLY).read_line(&mut line).is_ok()
                && let Some(reply) = Reply::parse(&line)
                && sender.send(reply).is_ok()
            {
                line.clear();
            }
        };
        sync::spawn("delve-reader", read).map_err(io::Error::other)?;
        Ok(Self {
            stream: RefCell::new(stream),
            replies,
            early: RefCell::default(),
            last_id: Cell::new(0),
            stacks: RefCell::default(),
            bounds: Cell::default(),
            variables: Cell::default(),
        })
    }

    /// Sends a request without waiting, and gives its id.
    pub fn send(&self, method: &str, arguments: Value) -> Result<u64> {
        let id = self.last_id.get() + 1;
        self.last_id.set(id);
        if method == "Command" {
            self.stacks.borrow_mut().clear();
            self.bounds.set(None);
        }
        if matches!(method, "Command" | "Set") {
            self.variables.take();
        }
        let request = json!({"method": format!("RPCServer.{method}"), "params": [arguments], "id": id});
        self.stream.borrow_mut().write_all(request.to_string().as_bytes()).attempt("reach Delve")?;
        Ok(id)
    }

    /// Waits for the reply to `id`. `None` means that the time ran out.
    pub fn reply(&self, id: u64, timeout: Duration) -> Result<Option<Reply>> {
        let deadline = Instant::now() + timeout;
        loop {
            if let Some(reply) = self.early.borrow_mut().remove(&id) {
                return Ok(Some(reply));
            }
            match self.replies.recv_deadline(deadline) {
                Ok(reply) => drop(self.early.borrow_mut().insert(reply.id, reply)),
                Err(RecvTimeoutError::Timeout) => return Ok(None),
                Err(RecvTimeoutError::Disconnected) => bail!("Delve closed the connection."),
            }
        }
    }

    pub fn wait(&self, id: u64) -> Result<Reply> {
        self.reply(id, REQUEST_TIMEOUT)?.ok_or_else(|| error!("Delve did not answer within {REQUEST_TIMEOUT:?}."))
    }

    /// Calls `method`, and reads one field of its result.
    pub fn get<T: DeserializeOwned + Default>(&self, method: &str, arguments: Value, field: &str) -> Result<T> {
        self.wait(self.send(method, arguments)?)?.read(field)
    }

    pub fn call(&self, method: &str, arguments: Value) -> Result<()> {
        self.get(method, arguments, "")
    }

    pub fn eval(&self, scope: Scope, expression: &str, load: Load) -> Result<Variable> {
        let mut value = self.eval_as_is(scope, expression, load)?;
        self.complete(&mut value);
        Ok(value)
    }

    pub fn eval_as_is(&self, scope: Scope, expression: &str, load: Load) -> Result<Variable> {
        self.get("Eval", json!({"Scope": scope, "Expr": expression, "Cfg": load}), "Variable")
    }

    /// The values of strings, numbers and booleans, asked for all at once. Delve reads `(t).name` four times as
    /// fast as `t.name`, which it first looks for among the variables of all packages.
    pub fn texts<const N: usize>(&self, scope: Scope, expressions: [&str; N]) -> [Option<String>; N] {
        let load = Load { max_string_len: MAX_WHOLE_TEXT, ..PREVIEW };
        let asked = expressions.map(|text| self.send("Eval", json!({"Scope": scope, "Expr": text, "Cfg": load})));
        asked.map(|id| {
            let value: Variable = self.wait(id.ok()?).ok()?.read("Variable").ok()?;
            value.unreadable.is_empty().then_some(value.value)
        })
    }

    pub fn set(&self, scope: Scope, target: &str, value: &str) -> Result<()> {
        self.call("Set", json!({"Scope": scope, "Symbol": target, "Value": value}))
    }

    /// Where a function, or an address written as `*0x4f20`, is in the source.
    pub fn locate(&self, place: &str) -> Result<Frame> {
        let found: Vec<Frame> =
            self.get("FindLocation", json!({"Scope": Scope::top(-1), "Loc": place}), "Locations")?;
        Ok(found.into_iter().next().unwrap_or_default())
    }

    /// Up to `count` frames, innermost first. Goroutine 0 is the runtime's own stack on the current thread.
    pub fn frames(&self, goroutine: i64, count: usize) -> Result<Vec<Frame>> {
        let id = if goroutine == 0 { -1 } else { goroutine };
        if let Some(whole) = self.stacks.borrow().get(&id) {
            return Ok(whole.iter().take(count).cloned().collect());
        }
        // Delve makes room for as many frames as are asked for, which for thousands takes longer than a step.
        let mut asked = count.min(USUAL_FRAMES);
        loop {
            let frames: Vec<Frame> =
                self.get("Stacktrace", json!({"Id": id, "Depth": asked.saturating_sub(1)}), "Locations")?;
            if frames.len() < asked {
                self.stacks.borrow_mut().insert(id, frames.clone());
            }
            if frames.len() < asked || asked == count {
                return Ok(frames);
            }
            asked = count.min(asked * USUAL_FRAMES);
        }
    }

    /// The lowest address of the goroutine's stack, and the first beyond it.
    pub fn stack_bounds(&self, scope: Scope) -> Result<[u64; 2]> {
        if let Some((_, bounds)) = self.bounds.get().filter(|(goroutine, _)| *goroutine == scope.goroutine) {
            return Ok(bounds);
        }
        Ok(self.keep_bounds(scope.goroutine, &self.eval(scope, STACK, PREVIEW)?))
    }

    fn keep_bounds(&self, goroutine: i64, stack: &Variable) -> [u64; 2] {
        let bound = |index: usize| stack.children.get(index).and_then(|bound| bound.value.parse().ok()).unwrap_or(0);
        let bounds = [bound(0), bound(1)];
        self.bounds.set(Some((goroutine, bounds)));
        bounds
    }

    /// A frame's arguments and then its locals, as Delve reads them.
    pub fn variables(&self, scope: Scope) -> Result<Vec<Variable>> {
        if let Some((_, variables)) = self.variables.take().filter(|(kept, _)| *kept == scope) {
            return Ok(variables);
        }
        let (arguments, locals) = (self.list(ARGUMENTS, scope, PREVIEW)?, self.list(LOCALS, scope, PREVIEW)?);
        let (arguments, locals) = (arguments(), locals());
        Ok([arguments?, locals?].into_iter().flatten().collect())
    }

    /// Asks for a frame's arguments or locals, and gives the function that waits for them.
    ///
    /// Delve panics on the items of a map that holds garbage, as a result may at first. All are then listed without
    /// their items, and each is read again by itself.
    pub fn list(&self, list: List, scope: Scope, load: Load) -> Result<impl FnOnce() -> Result<Vec<Variable>>> {
        let asked = self.send(list.method, json!({"Scope": scope, "Cfg": load}))?;
        let with_items = move |bare: Variable| match self.eval_as_is(scope, &bare.by_address(), load) {
            Ok(whole) => Variable { children: whole.children, ..bare },
            Err(_) => bare,
        };
        Ok(move || match self.wait(asked)?.read(list.field) {
            Err(failure) if failure.to_string().contains(PANICKED) => {
                let bare = json!({"Scope": scope, "Cfg": Load { max_array_values: 0, ..load }});
                Ok(self.get::<Vec<Variable>>(list.method, bare, list.field)?.into_iter().map(with_items).collect())
            }
            outcome => outcome,
        })
    }

    /// Keeps what has come with a halt of the goroutine, whose whole stack is `frames`, in place of asking for it.
    pub fn keep(&self, goroutine: i64, frames: Vec<Frame>, mut readings: Readings) {
        self.stacks.borrow_mut().insert(goroutine, frames);
        if let Some(stack) = readings.variables.first().filter(|stack| stack.unreadable.is_empty()) {
            self.keep_bounds(goroutine, stack);
        }
        readings.arguments.append(&mut readings.locals);
        self.variables.set(Some((Scope::top(goroutine), readings.arguments)));
    }

    pub fn frames_with_defers(&self, goroutine: i64, count: usize) -> Result<Vec<Frame>> {
        self.get("Stacktrace", json!({"Id": goroutine, "Depth": count - 1, "Defers": true}), "Locations")
    }

    /// A Delve without `--accept-multiclient` then exits.
    pub fn hang_up(&self) {
        self.stream.borrow().shutdown();
    }
}

impl Drop for Rpc {
    fn drop(&mut self) {
        self.hang_up();
    }
}
