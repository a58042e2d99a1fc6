//! What the server's own transports need from the system: a way to tiny_http that only we can use, the user behind a
//! connection, and Ctrl-C.

use std::cell::Cell;
use std::error::Error;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::time::{Duration, Instant};

use tiny_http::Request;

use super::{security, sockets, table};
use crate::error::{Attempt, Result, error};
use crate::os::Stream;

/// The number that Ctrl-C has in the C library, as on Unix.
const SIGINT: i32 = 2;

/// Here tiny_http can listen only on TCP, which every user can reach.
pub struct LocalHttp {
    pub server: OwnRequests,
    address: SocketAddr,
}

/// A tiny_http server that gives only the requests of our own latest connection.
pub struct OwnRequests {
    server: tiny_http::Server,
    ours: Cell<Option<SocketAddr>>,
}

impl OwnRequests {
    pub fn recv_timeout(&self, timeout: Duration) -> io::Result<Option<Request>> {
        let deadline = Instant::now() + timeout;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            match self.server.recv_timeout(left)? {
                // Dropping it would wait for the rest of its body.
                Some(foreign) if foreign.remote_addr().copied() != self.ours.get() => {
                    drop(crate::sync::spawn("http-refusal", move || drop(foreign)));
                }
                other => return Ok(other),
            }
        }
        Ok(None)
    }
}

impl LocalHttp {
    pub fn start(_folder: &Path) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).attempt("listen on 127.0.0.1")?;
        let address = listener.local_addr().attempt("listen on 127.0.0.1")?;
        match tiny_http::Server::from_listener(listener, None) {
            Ok(server) => Ok(Self { server: OwnRequests { server, ours: Cell::new(None) }, address }),
            Err(cause) => Err(error!("Cannot listen on {address}: {cause}")),
        }
    }

    pub fn is_reachable(&self) -> bool {
        true
    }

    pub fn connect(&self, write_timeout: Duration) -> io::Result<Stream> {
        let stream = TcpStream::connect_timeout(&self.address, write_timeout)?;
        stream.set_write_timeout(Some(write_timeout))?;
        self.server.ours.set(Some(stream.local_addr()?));
        Ok(stream.into())
    }
}

/// Whether a TCP connection comes from another user. An owner that cannot be found counts as another user.
pub fn is_from_another_user(local: SocketAddr, peer: SocketAddr) -> bool {
    !sockets::caller(local, peer).and_then(|pid| table::open(pid).ok()).is_some_and(|it| security::is_this_users(&it))
}

/// From now on Ctrl-C, Ctrl-Break and the closing of the console call `handler`, on another thread.
pub fn on_end_signal(handler: impl Fn(i32) + Send + 'static) -> std::result::Result<(), Box<dyn Error>> {
    Ok(ctrlc::set_handler(move || handler(SIGINT))?)
}
