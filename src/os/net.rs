//! Sockets that carry DAP.

use std::io::{self, ErrorKind, PipeWriter, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::poll::{readable, set_nonblocking};
use super::system;
use crate::error::{Attempt, Result};
use crate::sync::spawn;

#[derive(Debug, Clone, PartialEq)]
pub enum Address {
    Tcp(String, u16),
    /// A socket that only processes on this machine, with access to its folder, can reach.
    Local(PathBuf),
}

impl std::fmt::Display for Address {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Tcp(host, port) => write!(formatter, "{host}:{port}"),
            Self::Local(path) => path.display().fmt(formatter),
        }
    }
}

impl Address {
    pub fn connect(&self, timeout: Duration) -> io::Result<Stream> {
        let (host, port) = match self {
            Self::Local(path) => return UnixStream::connect(path).map(Stream::Unix),
            Self::Tcp(host, port) => (host, *port),
        };
        let deadline = Instant::now() + timeout;
        let addresses = resolve(host, port, timeout)?;
        let mut failure = io::Error::new(ErrorKind::NotFound, format!("{host} has no address"));
        for (tried, address) in addresses.iter().enumerate() {
            let share = deadline.saturating_duration_since(Instant::now()) / (addresses.len() - tried) as u32;
            match TcpStream::connect_timeout(address, share.max(Duration::from_millis(1))) {
                // Retrying a closed local port can, by chance, connect a socket to itself.
                Ok(stream) if stream.local_addr().ok() == Some(*address) => {
                    failure = ErrorKind::ConnectionRefused.into()
                }
                Ok(stream) => return Ok(stream.into()),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}

fn resolve(host: &str, port: u16, timeout: Duration) -> io::Result<Vec<SocketAddr>> {
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Ok(vec![(address, port).into()]);
    }
    // The system's resolver takes no timeout.
    let (sender, answer) = crossbeam_channel::bounded(1);
    let name = (host.to_owned(), port);
    spawn("resolve", move || sender.send(name.to_socket_addrs()).is_ok()).map_err(io::Error::other)?;
    let late = |_| io::Error::new(ErrorKind::TimedOut, format!("looking up {host} took too long"));
    Ok(answer.recv_timeout(timeout).map_err(late)??.collect())
}

#[derive(Debug)]
pub enum Stream {
    Tcp(TcpStream),
    Unix(UnixStream),
}

impl Stream {
    /// The two ends of a connection inside this process.
    pub fn pair() -> io::Result<(Self, Self)> {
        UnixStream::pair().map(|(one, other)| (one.into(), other.into()))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        match self {
            Self::Tcp(stream) => stream.try_clone().map(Self::Tcp),
            Self::Unix(stream) => stream.try_clone().map(Self::Unix),
        }
    }

    /// Ends the connection, and with it any read or write that is blocked on a clone.
    pub fn shutdown(&self) {
        // It fails only if the connection has ended already.
        let _ = match self {
            Self::Tcp(stream) => stream.shutdown(Shutdown::Both),
            Self::Unix(stream) => stream.shutdown(Shutdown::Both),
        };
    }
}

impl From<TcpStream> for Stream {
    fn from(stream: TcpStream) -> Self {
        // Only speed depends on it.
        let _ = stream.set_nodelay(true);
        Self::Tcp(stream)
    }
}

impl From<UnixStream> for Stream {
    fn from(stream: UnixStream) -> Self {
        Self::Unix(stream)
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            // An adapter that writes a message in two parts holds the second until we acknowledge the first, which
            // the system delays by 40 ms unless told otherwise each time.
            Self::Tcp(stream) => {
                system::acknowledge_now(stream);
                stream.read(buffer).inspect(|_| system::acknowledge_now(stream))
            }
            Self::Unix(stream) => stream.read(buffer),
        }
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Stream::Tcp(stream) => (&*stream).write(bytes),
            Stream::Unix(stream) => (&*stream).write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener),
}

impl Listener {
    /// Listens on a free port of 127.0.0.1, and returns the port too.
    pub fn loopback() -> Result<(Self, u16)> {
        let listener = TcpListener::bind(("127.0.0.1", 0)).attempt("listen on 127.0.0.1")?;
        let port = listener.local_addr().attempt("listen on 127.0.0.1")?.port();
        Ok((Self::Tcp(listener), port))
    }

    pub fn local(path: &Path) -> Result<Self> {
        UnixListener::bind(path).map(Self::Unix).attempt(format_args!("listen on {}", path.display()))
    }

    /// On some systems a new connection inherits the listener's non-blocking mode.
    fn accept(&self) -> io::Result<Stream> {
        match self {
            Self::Tcp(listener) => {
                listener.accept().and_then(|(new, _)| new.set_nonblocking(false).map(|()| new.into()))
            }
            Self::Unix(listener) => {
                listener.accept().and_then(|(new, _)| new.set_nonblocking(false).map(|()| new.into()))
            }
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Tcp(listener) => listener.as_fd(),
            Self::Unix(listener) => listener.as_fd(),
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
