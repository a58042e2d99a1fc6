//! Writes answers: whole ones, and event streams.

use std::fmt::Display;
use std::io::{self, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use crossbeam_channel::{Receiver, select_biased};
use serde_json::Value;
use tiny_http::{Header, Request, Response, StatusCode};

use super::head::Refusal;
use crate::mcp::jsonrpc::{Failure, INVALID_REQUEST};
use crate::mcp::outbox::Outgoing;

/// Keeps clients and proxies from giving up on a quiet stream.
const HEARTBEAT: Duration = Duration::from_secs(25);

/// One request, and the means to answer it.
pub struct Exchange {
    pub request: Request,
    /// Disconnects when the client does.
    pub gone: Receiver<()>,
    /// Never holds text from the request, which tiny_http would send unchecked.
    headers: Vec<(&'static str, String)>,
}

impl Exchange {
    pub fn new(request: Request, origin: Option<String>, gone: Receiver<()>) -> Self {
        let mut exchange = Self { request, gone, headers: Vec::new() };
        exchange.set("Cache-Control", "no-store");
        if let Some(origin) = origin {
            exchange.set("Access-Control-Allow-Origin", &origin);
            exchange.set("Access-Control-Expose-Headers", "Mcp-Session-Id");
            exchange.set("Vary", "Origin");
        }
        exchange
    }

    pub fn header(&self, name: &'static str) -> Option<&str> {
        self.request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        self.headers.push((name, value.to_owned()));
    }

    pub fn empty(self, status: u16) {
        self.send(status, Vec::new());
    }

    pub fn json(mut self, status: u16, body: impl Display) {
        self.set("Content-Type", "application/json");
        self.send(status, body.to_string().into_bytes());
    }

    pub fn refuse(self, status: u16, reason: &str) {
        self.json(status, refusal_body(reason));
    }

    fn send(self, status: u16, body: Vec<u8>) {
        let mut response = Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
        for header in self.headers.into_iter().filter_map(|(name, value)| Header::from_bytes(name, value).ok()) {
            response.add_header(header);
        }
        let _ = self.request.respond(response);
    }

    /// Starts an event stream. It is framed here because `Request::respond` holds events back in a buffer.
    pub fn stream(mut self) -> io::Result<Events> {
        let chunked = *self.request.http_version() >= (1, 1);
        self.set("Content-Type", "text/event-stream");
        self.set("X-Accel-Buffering", "no");
        if chunked {
            self.set("Transfer-Encoding", "chunked");
        }
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut writer = self.request.into_writer();
        write!(writer, "HTTP/1.1 200 OK\r\n{headers}\r\n")?;
        writer.flush()?;
        Ok(Events { writer, chunked, gone: self.gone })
    }
}

/// A server-sent event stream, which ends when it is dropped.
pub struct Events {
    writer: Box<dyn Write + Send>,
    chunked: bool,
    gone: Receiver<()>,
}

impl Events {
    pub fn event(&mut self, name: &str, data: &str) -> io::Result<()> {
        self.write(&format!("event: {name}\ndata: {data}\n\n"))
    }

    pub fn message(&mut self, mut outgoing: Outgoing) -> io::Result<()> {
        self.event("message", outgoing.start_writing())
    }

    /// Sends messages until no more can come, or the client has gone. Queued messages come first, because a server
    /// that is ending closes its reading side, which looks the same as a client that has gone.
    pub fn forward(mut self, messages: &Receiver<Outgoing>) -> io::Result<()> {
        loop {
            select_biased! {
                recv(messages) -> outgoing => match outgoing {
                    Ok(outgoing) => self.message(outgoing)?,
                    Err(_) => return Ok(()),
                },
                recv(self.gone) -> _ => return Ok(()),
                default(HEARTBEAT) => self.write(":\n\n")?,
            }
        }
    }

    fn write(&mut self, text: &str) -> io::Result<()> {
        let framed = if self.chunked { &format!("{:x}\r\n{text}\r\n", text.len()) } else { text };
        self.writer.write_all(framed.as_bytes())?;
        self.writer.flush()
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        // The empty chunk is the last.
        let _ = self.write("");
    }
}

/// Refuses a request that has not reached tiny_http, and ends the connection's output.
pub fn refuse(mut socket: &TcpStream, Refusal(status, reason): &Refusal) -> io::Result<()> {
    let body = refusal_body(reason).to_string();
    let challenge = if *status == 401 { "WWW-Authenticate: Bearer\r\n" } else { "" };
    let head = format!(
        "HTTP/1.1 {status} {}\r\n{challenge}Connection: close\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n",
        StatusCode(*status).default_reason_phrase(),
        body.len(),
    );
    socket.write_all((head + &body).as_bytes())?;
    socket.shutdown(Shutdown::Write)
}

fn refusal_body(reason: &str) -> Value {
    Failure::new(INVALID_REQUEST, reason).reply(&Value::Null)
}
