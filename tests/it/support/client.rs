//! An MCP client of the real binary, over stdio.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{DEADLINE, eventually, toolchain};

/// How to start the server. It has the toolchains in its environment.
pub struct Server(Command);

impl Server {
    pub fn new() -> Self {
        Self(toolchain::command(env!("CARGO_BIN_EXE_mcp-debugger")))
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.0.current_dir(folder);
        self
    }

    /// Puts a toolchain with a folder of its own, `node20` or `node22`, first on `PATH`.
    pub fn prefer(self, name: &str) -> Self {
        self.env("PATH", toolchain::path_with(&[&format!("{name}/bin")]))
    }

    /// Gives a report's locals their usual deadline, which other tests lift.
    pub fn hasty(mut self) -> Self {
        self.0.env_remove("DEBUG_MCP_LOCALS_TIMEOUT_MS");
        self
    }

    /// The plain command, for subcommands and the HTTP modes.
    pub fn command(self) -> Command {
        self.0
    }

    /// Starts the server and completes the handshake.
    pub fn start(self) -> Client {
        #[cfg(windows)]
        if std::env::var_os("TESTS_OVER_SSE").is_some() {
            return crate::sse::connect(self.0).initialized();
        }
        Client::spawn(self.0).initialized()
    }

    /// Starts the server and sends nothing.
    pub fn spawn(self) -> Client {
        Client::spawn(self.0)
    }
}

/// Threads may share one. Dropping it closes the server's stdin and waits for the server to end.
pub struct Client {
    child: Mutex<Child>,
    stdin: Mutex<Option<Box<dyn Write + Send>>>,
    inbox: Arc<(Mutex<Inbox>, Condvar)>,
    next_id: AtomicU64,
}

#[derive(Default)]
struct Inbox {
    lines: Vec<Result<Value, String>>,
    closed: bool,
    stderr: String,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn read_messages(source: impl Read + Send + 'static, shared: Arc<(Mutex<Inbox>, Condvar)>) {
    thread::spawn(move || {
        for line in BufReader::new(source).split(b'\n').map_while(Result::ok) {
            let message = serde_json::from_slice(&line).map_err(|_| String::from_utf8_lossy(&line).into_owned());
            lock(&shared.0).lines.push(message);
            shared.1.notify_all();
        }
        lock(&shared.0).closed = true;
        shared.1.notify_all();
    });
}

impl Client {
    /// The server with its defaults, after the handshake.
    pub fn start() -> Self {
        Server::new().start()
    }

    /// Any build of the server, before the handshake.
    pub fn spawn(mut command: Command) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().expect("start the server");
        let inbox = Arc::new((Mutex::new(Inbox::default()), Condvar::new()));
        read_messages(child.stdout.take().unwrap(), inbox.clone());
        let (stderr, shared) = (BufReader::new(child.stderr.take().unwrap()), inbox.clone());
        thread::spawn(move || {
            for line in stderr.split(b'\n').map_while(Result::ok) {
                lock(&shared.0).stderr += &format!("{}\n", String::from_utf8_lossy(&line));
            }
        });
        let stdin: Box<dyn Write + Send> = Box::new(child.stdin.take().unwrap());
        Self { stdin: Mutex::new(Some(stdin)), child: Mutex::new(child), inbox, next_id: AtomicU64::new(1) }
    }

    /// From now on the messages go this way, not through the server's stdin and stdout.
    #[cfg(windows)]
    pub fn reroute(&mut self, from_server: impl Read + Send + 'static, to_server: impl Write + Send + 'static) {
        read_messages(from_server, self.inbox.clone());
        self.stdin = Mutex::new(Some(Box::new(to_server)));
    }

    /// Completes the handshake.
    pub fn initialized(self) -> Self {
        let client = json!({"name": "tests", "version": "0"});
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        assert_eq!(self.request("initialize", hello)["result"]["protocolVersion"], "2025-11-25");
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        self
    }

    /// Calls a tool that must succeed, and gives its reply.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        match self.try_call(tool, arguments.clone()) {
            Ok(reply) => reply,
            Err(error) => panic!("{tool} {arguments} failed: {error}"),
        }
    }

    /// Calls a tool that must fail, and gives its error.
    #[track_caller]
    pub fn fail(&self, tool: &str, arguments: Value) -> String {
        match self.try_call(tool, arguments.clone()) {
            Ok(reply) => panic!("{tool} {arguments} should have failed: {reply}"),
            Err(error) => error,
        }
    }

    #[track_caller]
    pub fn try_call(&self, tool: &str, arguments: Value) -> Result<Value, String> {
        self.outcome(self.begin(tool, arguments))
    }

    /// Calls a tool that answers with a report, and waits on until the program is paused or has ended, however slow
    /// the machine. The `output` of every report on the way is joined in the last.
    #[track_caller]
    pub fn until_stop(&self, tool: &str, arguments: Value) -> Value {
        let (start, mut output) = (Instant::now(), String::new());
        let mut report = self.call(tool, arguments);
        while report["state"] == "running" || report["state"] == "initializing" {
            assert!(start.elapsed() < DEADLINE, "no stop after {tool}: {report}\n{output}");
            output += report["output"].as_str().unwrap_or_default();
            report = self.call("wait_for_stop", json!({"sessionId": report["sessionId"]}));
        }
        if !output.is_empty() {
            report["output"] = (output + report["output"].as_str().unwrap_or_default()).into();
        }
        report
    }

    /// The `result` of an expression in the only session's default frame.
    #[track_caller]
    pub fn eval(&self, expression: &str) -> String {
        let reply = self.call("evaluate_expression", json!({"expression": expression}));
        reply["result"].as_str().expect("a result").to_owned()
    }

    /// Sends a tool call without waiting, and gives the id for [`Client::outcome`].
    pub fn begin(&self, tool: &str, arguments: Value) -> u64 {
        self.send_request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The reply to a tool call, or its error.
    #[track_caller]
    pub fn outcome(&self, id: u64) -> Result<Value, String> {
        let response = self.response(id);
        let Some(text) = response["result"]["content"][0]["text"].as_str() else {
            panic!("not a tool result: {response}");
        };
        let reply: Value = serde_json::from_str(text).expect("a reply is JSON");
        let failed = response["result"]["isError"] == true;
        assert_eq!(reply["success"], !failed, "success and isError disagree: {response}");
        if failed { Err(reply["error"].as_str().expect("a failure has an error").to_owned()) } else { Ok(reply) }
    }

    pub fn cancel(&self, id: u64) {
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
    }

    /// Any request. Gives the whole response, with its `result` or `error`.
    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Value {
        self.response(self.send_request(method, params))
    }

    pub fn send_request(&self, method: &str, params: Value) -> u64 {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    #[track_caller]
    pub fn response(&self, id: u64) -> Value {
        self.receive_where(|message| message["id"] == id)
    }

    pub fn send(&self, message: &Value) {
        self.send_raw(format!("{message}\n").as_bytes());
    }

    /// Writes exactly these bytes: no newline is added.
    pub fn send_raw(&self, bytes: &[u8]) {
        lock(&self.stdin).as_mut().expect("stdin is open").write_all(bytes).expect("write to the server");
    }

    /// Takes the oldest message not yet taken.
    #[track_caller]
    pub fn receive(&self) -> Value {
        self.receive_where(|_| true)
    }

    /// Takes the oldest message that is `wanted`; the others stay.
    #[track_caller]
    pub fn receive_where(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        let find = |inbox: &Inbox| inbox.lines.iter().position(|line| line.as_ref().map_or(true, &wanted));
        let waiting = |inbox: &mut Inbox| !inbox.closed && find(inbox).is_none();
        let waited = self.inbox.1.wait_timeout_while(lock(&self.inbox.0), DEADLINE, waiting);
        let mut inbox = waited.unwrap_or_else(PoisonError::into_inner).0;
        match find(&inbox).map(|index| inbox.lines.remove(index)) {
            Some(Ok(message)) => message,
            Some(Err(line)) => panic!("the server wrote a line that is not JSON: {line}"),
            None if inbox.closed => panic!("the server closed its stdout"),
            None => panic!("the server did not answer; messages not taken: {:?}", inbox.lines),
        }
    }

    /// The messages that have come and were not taken.
    pub fn unread(&self) -> Vec<Value> {
        lock(&self.inbox.0).lines.iter().flatten().cloned().collect()
    }

    /// What the server has written to stderr so far.
    pub fn stderr(&self) -> String {
        lock(&self.inbox.0).stderr.clone()
    }

    pub fn pid(&self) -> u32 {
        lock(&self.child).id()
    }

    pub fn close_stdin(&self) {
        lock(&self.stdin).take();
    }

    #[track_caller]
    pub fn wait_for_exit(&self) -> ExitStatus {
        eventually("the server to exit", || lock(&self.child).try_wait().unwrap())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.close_stdin();
        let open = |inbox: &mut Inbox| !inbox.closed;
        drop(self.inbox.1.wait_timeout_while(lock(&self.inbox.0), Duration::from_secs(20), open));
        let mut child = lock(&self.child);
        let _ = child.kill();
        let _ = child.wait();
        if thread::panicking() && !self.stderr().is_empty() {
            eprintln!("the server's stderr:\n{}", self.stderr());
        }
    }
}
