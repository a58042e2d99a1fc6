//! Sockets that carry DAP.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::platform::local::{self, LocalListener, LocalStream};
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
            Self::Local(path) => return local::connect(path),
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
    Local(LocalStream),
}

impl Stream {
    /// The two ends of a connection inside this process.
    pub fn pair() -> io::Result<(Self, Self)> {
        LocalStream::pair().map(|(one, other)| (one.into(), other.into()))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        match self {
            Self::Tcp(stream) => stream.try_clone().map(Self::Tcp),
            Self::Local(stream) => stream.try_clone().map(Self::Local),
        }
    }

    /// Ends the connection, and with it any read or write that is blocked on a clone.
    pub fn shutdown(&self) {
        // It fails only if the connection has ended already.
        let _ = match self {
            Self::Tcp(stream) => stream.shutdown(Shutdown::Both).map(|()| local::wake_readers(stream)),
            Self::Local(stream) => stream.shutdown(Shutdown::Both),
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

impl From<LocalStream> for Stream {
    fn from(stream: LocalStream) -> Self {
        Self::Local(stream)
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            // An adapter that writes a message in two parts holds the second until we acknowledge the first, which
            // the system delays by 40 ms unless told otherwise each time.
            Self::Tcp(stream) => {
                local::acknowledge_now(stream);
                stream.read(buffer).inspect(|_| local::acknowledge_now(stream))
            }
            Self::Local(stream) => stream.read(buffer),
        }
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Stream::Tcp(stream) => (&*stream).write(bytes),
            Stream::Local(stream) => (&*stream).write(bytes),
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
    Local(LocalListener),
}

impl Listener {
    /// Listens on a free port of 127.0.0.1, and returns the port too.
    pub fn loopback() -> Result<(Self, u16)> {
        let listener = TcpListener::bind(("127.0.0.1", 0)).attempt("listen on 127.0.0.1")?;
        let port = listener.local_addr().attempt("listen on 127.0.0.1")?.port();
        Ok((Self::Tcp(listener), port))
    }

    /// Only this user can connect. On Windows `path` becomes a file that names a pipe: see `windows/local.rs`.
    pub fn local(path: &Path) -> Result<Self> {
        LocalListener::bind(path).map(Self::Local).attempt(format_args!("listen on {}", path.display()))
    }
}
