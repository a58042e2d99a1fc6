//! Sockets that carry DAP.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use crate::error::{Attempt, Result};

#[derive(Debug, Clone, PartialEq)]
pub enum Address {
    Tcp(String, u16),
    Unix(PathBuf),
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

    pub fn unix(path: &Path) -> Result<Self> {
        UnixListener::bind(path).map(Self::Unix).attempt(format_args!("listen on {}", path.display()))
    }
}
