//! Owns the port and each client's socket, so that tiny_http sees only complete, bounded and permitted requests.
//!
//! A connection's thread reads. It goes back to reading while the answer is under way, and so learns at once when
//! the client leaves.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use super::access::AccessRules;
use super::head::{Head, Refusal};
use super::relay::{Answer, Relay};
use super::respond;
use super::routes::Routes;
use crate::error::Error;
use crate::os::{Acceptor, Listener, Stream};
use crate::sync::{lock, spawn};

const MAX_CONNECTIONS: usize = 256;
/// For a whole request to arrive, and for a client to take any of a pending write.
const IO_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than clients keep an unused connection, so that they close first and lose no request.
const KEEP_ALIVE: Duration = Duration::from_secs(120);
/// How long input is still read after a refusal.
const LINGER: Duration = Duration::from_secs(1);
/// How long streams have to send their last messages when the server ends.
const CLOSING: Duration = Duration::from_millis(200);

pub struct Connections {
    access: AccessRules,
    relay: Relay,
    open: Mutex<HashMap<u64, Arc<TcpStream>>>,
    connection_ended: Condvar,
}

impl Connections {
    pub fn new(access: AccessRules, routes: Arc<Routes>) -> Result<Arc<Self>, Error> {
        let relay = Relay::start(routes)?;
        Ok(Arc::new(Self { access, relay, open: Mutex::default(), connection_ended: Condvar::new() }))
    }

    /// Accepts connections until the result is dropped.
    pub fn accept(self: Arc<Self>, listener: TcpListener) -> Result<Acceptor, Error> {
        let mut number = 0;
        Acceptor::start(Listener::Tcp(listener), move |stream| {
            if let Stream::Tcp(socket) = stream {
                number += 1;
                self.start_thread(number, Arc::new(socket));
            }
        })
    }

    /// Ends every connection, after a moment for streams to end properly.
    pub fn close(&self) {
        let shut = |how| lock(&self.open).values().for_each(|socket| drop(socket.shutdown(how)));
        shut(Shutdown::Read);
        drop(self.connection_ended.wait_timeout_while(lock(&self.open), CLOSING, |open| !open.is_empty()));
        shut(Shutdown::Both);
        self.relay.stop();
    }

    fn start_thread(self: &Arc<Self>, number: u64, socket: Arc<TcpStream>) {
        if lock(&self.open).len() >= MAX_CONNECTIONS {
            let reason = format!("{MAX_CONNECTIONS} connections are open, which is the limit. Close one and retry.");
            let _ = respond::refuse(&socket, &Refusal(503, reason));
            return;
        }
        lock(&self.open).insert(number, socket.clone());
        let registration = Registration { connections: self.clone(), number };
        if let Err(cause) = spawn("http-connection", move || registration.serve(&socket)) {
            log::warn!("{cause}");
        }
    }

    fn serve(&self, socket: &Arc<TcpStream>) {
        let mut reader = BufReader::new(DeadlineReader { socket, deadline: Instant::now() + IO_TIMEOUT });
        let mut answer = None;
        let outcome = self.relay_requests(socket, &mut reader, &mut answer);
        if let Some(answer) = answer {
            if outcome.is_ok() { answer.finish_after_disconnect() } else { answer.finish() }
        }
        if let Err(refusal) = outcome {
            log::info!("refused a request with status {}: {}", refusal.0, refusal.1);
            if respond::refuse(socket, &refusal).is_ok() {
                // Closing with input unread resets the connection, which can cost the client the refusal.
                reader.get_mut().deadline = Instant::now() + LINGER;
                let _ = io::copy(&mut reader, &mut io::sink());
            }
        }
    }

    /// Relays requests until the client leaves or one is refused. `answer` holds the latest.
    fn relay_requests(
        &self,
        socket: &Arc<TcpStream>,
        reader: &mut BufReader<DeadlineReader>,
        answer: &mut Option<Answer>,
    ) -> Result<(), Refusal> {
        socket.set_nodelay(true)?;
        socket.set_write_timeout(Some(IO_TIMEOUT))?;
        let local = socket.local_addr()?;
        self.access.check_peer(local, socket.peer_addr()?)?;
        while next_request(reader, answer.as_ref()) {
            if let Some(previous) = answer.take() {
                previous.finish();
            }
            reader.get_mut().deadline = Instant::now() + IO_TIMEOUT;
            let head = Head::read(reader)?;
            let origin = self.access.check(&head, local)?;
            let body = head.body()?;
            if head.header("expect").is_some_and(|value| value.eq_ignore_ascii_case("100-continue")) {
                (&**socket).write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
            }
            let body = body.read(reader)?;
            *answer = Some(self.relay.forward(&head, &body, origin, socket.clone()).map_err(|cause| {
                log::warn!("{cause}");
                Refusal(503, format!("{cause}. Close some connections or debug sessions, then retry."))
            })?);
            reader.get_mut().deadline = Instant::now() + KEEP_ALIVE;
        }
        Ok(())
    }
}

/// Waits for the first byte of a request. A client that awaits an answer may stay silent for any time.
fn next_request(reader: &mut BufReader<DeadlineReader>, answer: Option<&Answer>) -> bool {
    loop {
        let awaiting = answer.is_some_and(Answer::is_under_way);
        match reader.fill_buf().map(|bytes| !bytes.is_empty()).map_err(|cause| cause.kind()) {
            Ok(arrived) => return arrived,
            Err(ErrorKind::Interrupted) => {}
            Err(ErrorKind::TimedOut | ErrorKind::WouldBlock) if awaiting => {
                reader.get_mut().deadline = Instant::now() + KEEP_ALIVE;
            }
            Err(_) => return false,
        }
    }
}

/// Frees a connection's place, however its thread ends.
struct Registration {
    connections: Arc<Connections>,
    number: u64,
}

impl Registration {
    fn serve(self, socket: &Arc<TcpStream>) {
        self.connections.serve(socket);
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock(&self.connections.open).remove(&self.number);
        self.connections.connection_ended.notify_all();
    }
}

/// Reads against a deadline. A timeout for each read would let a client send single bytes for ever.
struct DeadlineReader<'a> {
    socket: &'a TcpStream,
    deadline: Instant,
}

impl Read for DeadlineReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(ErrorKind::TimedOut.into());
        }
        self.socket.set_read_timeout(Some(left))?;
        self.socket.read(buffer)
    }
}
