//! Unix sockets, and accepting connections.

use std::io::{self, ErrorKind, PipeWriter};
use std::net::TcpStream;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
pub use std::os::unix::net::{UnixListener as LocalListener, UnixStream as LocalStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::poll::{readable, set_nonblocking};
pub use super::system::acknowledge_now;
use super::{Listener, Stream};
use crate::error::{Attempt, Result};
use crate::sync::spawn;

pub fn connect(path: &Path) -> io::Result<Stream> {
    LocalStream::connect(path).map(Stream::Local)
}

pub fn has_unix_sockets() -> bool {
    true
}

/// What to have Node listen on, for a socket in a private folder.
pub fn socket_for_node(path: PathBuf) -> PathBuf {
    path
}

/// `shutdown` has woken them already.
pub fn wake_readers(_: &TcpStream) {}

impl Listener {
    /// On some systems a new connection inherits the listener's non-blocking mode.
    fn accept(&self) -> io::Result<Stream> {
        match self {
            Self::Tcp(listener) => {
                listener.accept().and_then(|(new, _)| new.set_nonblocking(false).map(|()| new.into()))
            }
            Self::Local(listener) => {
                listener.accept().and_then(|(new, _)| new.set_nonblocking(false).map(|()| new.into()))
            }
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Tcp(listener) => listener.as_fd(),
            Self::Local(listener) => listener.as_fd(),
        }
    }
}

/// Accepts connections on a thread of its own, until it is dropped.
pub struct Acceptor {
    listener: Weak<Listener>,
    _stop_when_closed: PipeWriter,
}

impl Acceptor {
    pub fn start(listener: Listener, mut on: impl FnMut(Stream) + Send + 'static) -> Result<Self> {
        let (stopped, stop) = set_nonblocking(&listener).and_then(|()| io::pipe()).attempt("accept connections")?;
        let listener = Arc::new(listener);
        let acceptor = Self { listener: Arc::downgrade(&listener), _stop_when_closed: stop };
        spawn("accept", move || {
            while readable(&[stopped.as_fd(), listener.as_fd()], None).is_ok_and(|ready| !ready[0]) {
                match listener.accept() {
                    Ok(stream) => on(stream),
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    // Out of descriptors, most likely. The connection stays queued, so retrying at once would spin.
                    Err(_) => drop(readable(&[stopped.as_fd()], Some(Duration::from_millis(50)))),
                }
            }
        })?;
        Ok(acceptor)
    }
}

impl Drop for Acceptor {
    /// Refuses connections from now on, without waiting for a thread that may be busy in its callback.
    fn drop(&mut self) {
        if let Some(listener) = self.listener.upgrade() {
            // SAFETY: the descriptor is open, and `shutdown` takes no pointers.
            unsafe { libc::shutdown(listener.as_fd().as_raw_fd(), libc::SHUT_RDWR) };
        }
    }
}
