//! Finds the inspector of a running Node process, and opens a WebSocket to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};
use serde_json::Value;

use super::inspector::Answer;
use crate::os::{self, Address, Stream};
use crate::sync::spawn;

const RETRY_INTERVAL: Duration = Duration::from_millis(50);
/// How long a process that has been signalled gets to open a new port, before its old ones are asked.
const PORT_OPENING_LIMIT: Duration = Duration::from_millis(1500);
const MAX_HTTP_BYTES: u64 = 64 << 10;

pub enum Endpoint {
    Port {
        host: String,
        port: u16,
    },
    /// Known to be Node, which SIGUSR1 does not end.
    Process(u32),
}

pub struct Attachment {
    pub endpoint: Endpoint,
    pub timeout: Duration,
}

impl Attachment {
    /// Tries until the timeout, or until `abandoned` disconnects.
    pub fn connect(&self, abandoned: &Receiver<()>) -> Answer<BufReader<Stream>> {
        let started = Instant::now();
        let mut earlier_ports = Vec::new();
        if let Endpoint::Process(pid) = self.endpoint {
            earlier_ports = os::listening_ports(pid);
            os::signal_usr1(pid).map_err(|cause| cause.to_string())?;
        }
        loop {
            let left = self.timeout.saturating_sub(started.elapsed()).max(RETRY_INTERVAL);
            let failure = match &self.endpoint {
                Endpoint::Port { host, port } => match Address::Tcp(host.clone(), *port).connect(left) {
                    Ok(stream) => return open(stream, host, *port, left),
                    Err(cause) => {
                        format!("Cannot connect to {host}:{port}: {cause}. Start Node with --inspect={port}.")
                    }
                },
                Endpoint::Process(pid) => {
                    // The program's own servers get our request only if its inspector may have been open already.
                    let is_late = started.elapsed() > PORT_OPENING_LIMIT.min(self.timeout / 2);
                    for port in os::listening_ports(*pid) {
                        if (is_late || !earlier_ports.contains(&port))
                            && let Ok(stream) = Address::Tcp("127.0.0.1".into(), port).connect(PORT_OPENING_LIMIT)
                            && let Ok(reader) = open(stream, "127.0.0.1", port, PORT_OPENING_LIMIT)
                        {
                            return Ok(reader);
                        }
                    }
                    format!(
                        "Process {pid} opened no inspector. Its port, 9229 by default, may be taken: restart it with \
                         --inspect-port=0."
                    )
                }
            };
            if started.elapsed() >= self.timeout
                || abandoned.recv_timeout(RETRY_INTERVAL) != Err(RecvTimeoutError::Timeout)
            {
                return Err(failure);
            }
        }
    }
}

/// Asks for the inspector's address on `stream`, then upgrades a second connection.
fn open(stream: Stream, host: &str, port: u16, limit: Duration) -> Answer<BufReader<Stream>> {
    let not_node =
        |cause: String| format!("{host}:{port} is not a Node inspector ({cause}). Use the port of --inspect.");
    let (mut reader, length) = http_get(stream, "/json/list", "", "200", limit).map_err(not_node)?;
    let mut body = Vec::new();
    read_within(limit, &reader.get_ref().try_clone().map_err(|cause| cause.to_string())?, || {
        (&mut reader).take(length.min(MAX_HTTP_BYTES)).read_to_end(&mut body).ok();
    });
    let list: Value = serde_json::from_slice(&body).unwrap_or_default();
    let url = list[0]["webSocketDebuggerUrl"].as_str().ok_or_else(|| not_node("it lists no target".into()))?;
    let id = url.rsplit('/').next().unwrap_or_default().replace(|letter: char| !letter.is_ascii_graphic(), "");
    let stream = Address::Tcp(host.to_owned(), port).connect(limit).map_err(|cause| not_node(cause.to_string()))?;
    let upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n\
                   Sec-WebSocket-Key: bWNwLWRlYnVnZ2VyLWtleQ==\r\n";
    http_get(stream, &format!("/{id}"), upgrade, "101", limit).map(|(reader, _)| reader).map_err(not_node)
}

/// Sends a GET and reads the head of the response. Returns the reader and the length of the body.
fn http_get(
    mut stream: Stream,
    path: &str,
    headers: &str,
    status: &str,
    limit: Duration,
) -> Answer<(BufReader<Stream>, u64)> {
    // The inspector refuses host names but this one, to keep web pages out.
    let request = format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n");
    let reader = stream.write_all(request.as_bytes()).and_then(|()| stream.try_clone());
    let mut reader = BufReader::new(reader.map_err(|cause| cause.to_string())?);
    let head: Vec<String> = read_within(limit, &stream, || {
        (&mut reader).take(MAX_HTTP_BYTES).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect()
    });
    let first = head.first().ok_or("it did not answer")?;
    if first.split(' ').nth(1) != Some(status) {
        return Err(format!("it answered \"{first:.60}\""));
    }
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
    Ok((reader, length.unwrap_or(MAX_HTTP_BYTES)))
}

/// Runs `read`, and shuts the stream down if that takes longer than `limit`.
fn read_within<T>(limit: Duration, stream: &Stream, read: impl FnOnce() -> T) -> T {
    let (_reading, done) = bounded::<()>(0);
    let Ok(watched) = stream.try_clone() else {
        stream.shutdown();
        return read();
    };
    let timer = spawn("node attach", move || {
        if done.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            watched.shutdown();
        }
    });
    if timer.is_err() {
        stream.shutdown();
    }
    read()
}
