//! What the server's own transports need from the system: a private socket for tiny_http, the user behind a
//! connection, and the signals that ask a process to end.

use std::error::Error;
use std::net::SocketAddr;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::Stream;
use crate::error::{Result, error};

/// A tiny_http server that only those who can enter its folder can reach.
pub struct LocalHttp {
    pub server: tiny_http::Server,
    path: PathBuf,
}

impl LocalHttp {
    pub fn start(folder: &Path) -> Result<Self> {
        let path = folder.join("http");
        match tiny_http::Server::http_unix(&path) {
            Ok(server) => Ok(Self { server, path }),
            Err(cause) => Err(error!("Cannot listen on {}: {cause}", path.display())),
        }
    }

    /// A cleaner of old temporary files may have removed the socket.
    pub fn is_reachable(&self) -> bool {
        self.path.exists()
    }

    pub fn connect(&self, write_timeout: Duration) -> io::Result<Stream> {
        let stream = UnixStream::connect(&self.path)?;
        stream.set_write_timeout(Some(write_timeout))?;
        Ok(stream.into())
    }
}

/// Whether a TCP connection comes from another user. An owner that cannot be found counts as one.
pub fn is_from_another_user(local: SocketAddr, peer: SocketAddr) -> bool {
    super::peer_uid(local, peer) != Some(super::uid())
}

/// From now on SIGINT, SIGTERM and SIGHUP call `handler` with their number, on another thread.
pub fn on_end_signal(handler: impl Fn(i32) + Send + 'static) -> std::result::Result<(), Box<dyn Error>> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    thread::Builder::new().name("signals".to_owned()).spawn(move || signals.forever().for_each(handler))?;
    Ok(())
}
