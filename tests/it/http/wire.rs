//! The server in an HTTP mode, and a plain HTTP client that shows exactly what is on the wire.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::{Value, json};

use crate::mcp::{MODERN, hello, message, modern, reply_in};
use crate::support::{Client, DEADLINE, Server, eventually, signal};

pub const ACCEPT: &str = "Accept: application/json, text/event-stream";

pub struct Http {
    pub process: Client,
    pub address: String,
}

impl Http {
    pub fn start() -> Self {
        Self::with(Server::new().args(["http"]))
    }

    pub fn with(server: Server) -> Self {
        Self::spawn(server.command())
    }

    pub fn spawn(mut command: Command) -> Self {
        command.args(["--port", "0"]);
        let process = Client::spawn(command);
        let announced = || Some(process.stderr().split_once("on http://")?.1.split_once("/mcp")?.0.to_owned());
        Self { address: eventually("the server's URL", announced), process }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn connect(&self) -> Connection {
        let socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket.set_nodelay(true).unwrap();
        Connection { reader: BufReader::new(socket), host: self.address.clone(), events: String::new() }
    }

    /// One request on a connection of its own.
    pub fn request(&self, line: &str, headers: &[&str], body: &str) -> Response {
        self.connect().send(line, headers, body).response()
    }

    pub fn post(&self, headers: &[&str], body: &Value) -> Response {
        self.connect().post("/mcp", headers, body).response()
    }

    /// A tool call that must succeed, as a modern request on a new connection.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        let call = json!({"name": tool, "arguments": arguments});
        let reply = reply_in(&self.connect().post_modern("tools/call", call, &[]).response().json());
        assert_eq!(reply["success"], true, "{tool}: {reply}");
        reply
    }

    /// Begins a legacy session, and gives the header that names it.
    pub fn initialize(&self, revision: &str) -> String {
        let response = self.post(&[], &message(0, "initialize", hello(revision)));
        assert_eq!(response.json()["result"]["protocolVersion"], revision);
        format!("Mcp-Session-Id: {}", response.header("mcp-session-id").unwrap())
    }

    /// Opens an HTTP+SSE stream, and gives the path to post to.
    pub fn open_sse(&self) -> (Connection, String) {
        let mut stream = self.connect();
        assert_eq!(stream.send("GET /sse", &[], "").response().status, 200);
        let (name, endpoint) = stream.event().unwrap();
        assert_eq!(name, "endpoint");
        (stream, endpoint)
    }

    pub fn health(&self) -> Value {
        self.request("GET /health", &[], "").json()
    }
}

impl Drop for Http {
    fn drop(&mut self) {
        if crate::support::is_alive(self.process.pid()) {
            signal(self.process.pid(), "TERM");
        }
    }
}

pub struct Connection {
    reader: BufReader<TcpStream>,
    host: String,
    events: String,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    headers: Vec<(String, String)>,
    /// Empty for a stream.
    pub body: String,
}

impl Connection {
    pub fn socket(&self) -> &TcpStream {
        self.reader.get_ref()
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.reader.get_mut().write_all(bytes.as_ref()).unwrap();
        self
    }

    /// Adds `Content-Length`, and `Host` unless it is given.
    pub fn send(&mut self, line: &str, headers: &[&str], body: &str) -> &mut Self {
        let mut head: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        if !head.contains("Host:") {
            head += &format!("Host: {}\r\n", self.host);
        }
        self.write(format!("{line} HTTP/1.1\r\n{head}Content-Length: {}\r\n\r\n{body}", body.len()))
    }

    pub fn post(&mut self, path: &str, headers: &[&str], body: &Value) -> &mut Self {
        self.send(&format!("POST {path}"), &[headers, &["Content-Type: application/json"]].concat(), &body.to_string())
    }

    pub fn post_modern(&mut self, method: &str, params: Value, more: &[&str]) -> &mut Self {
        let mut headers = vec![format!("MCP-Protocol-Version: {MODERN}"), format!("Mcp-Method: {method}")];
        headers.extend(params["name"].as_str().or(params["uri"].as_str()).map(|name| format!("Mcp-Name: {name}")));
        let headers: Vec<_> = headers.iter().map(String::as_str).chain(more.iter().copied()).collect();
        self.post("/mcp", &headers, &message(1, method, modern(params)))
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.reader.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    fn text(&mut self, length: u64) -> String {
        io::read_to_string((&mut self.reader).take(length)).unwrap()
    }

    #[track_caller]
    pub fn response(&mut self) -> Response {
        let status = self.line().split(' ').nth(1).expect("a status line").parse().unwrap();
        let mut response = Response { status, headers: Vec::new(), body: String::new() };
        while let Some((name, value)) = self.line().split_once(": ") {
            response.headers.push((name.to_lowercase(), value.to_owned()));
        }
        response.body = self.text(response.header("content-length").map_or(0, |length| length.parse().unwrap()));
        response
    }

    /// The next event's name and data, or `None` at the stream's proper end.
    pub fn event(&mut self) -> Option<(String, String)> {
        loop {
            while let Some(end) = self.events.find("\n\n") {
                let event: String = self.events.drain(..end + 2).collect();
                if let Some((name, data)) = event.strip_prefix("event: ").and_then(|rest| rest.split_once("\ndata: ")) {
                    return Some((name.to_owned(), data.trim_end().to_owned()));
                }
            }
            let length = u64::from_str_radix(&self.line(), 16).expect("the stream ended without its last chunk");
            let chunk = self.text(length);
            assert_eq!(self.line(), "");
            if length == 0 {
                return None;
            }
            self.events += &chunk;
        }
    }

    /// Skips messages until one has this value under this key.
    pub fn message_with(&mut self, key: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        loop {
            let message: Value = serde_json::from_str(&self.event().expect("a message").1).unwrap();
            if message[key] == value {
                return message;
            }
        }
    }

    /// Everything up to the server's closing of the connection.
    pub fn rest(&mut self) -> String {
        io::read_to_string(&mut self.reader).unwrap()
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("no JSON in {self:?}"))
    }
}
