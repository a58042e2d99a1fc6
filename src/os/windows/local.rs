//! Local connections, and accepting connections.
//!
//! Python and Node have no Unix sockets on Windows, and TCP there drops what a process wrote just before it exited. So
//! we listen on named pipes. The "socket" in the private folder is a file that holds a pipe's name.
//!
//! Most runtimes open a pipe as a file, on which a waiting read blocks every write. A client therefore opens two:
//! first `NAME-replies` to read from, and once it has read one byte there, `NAME` to write to. We pair them by the
//! client's process id, and that byte says that we have noted it.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::windows::io::AsRawSocket;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, mem, ptr};

use windows_sys::Win32::System::IO::CancelIoEx;

use super::handles::{Event, is_signalled};
use super::pipe::{self, PIPES, Pipe};
use super::sockets::connect_unix;
pub use super::sockets::has_unix_sockets;
use super::table::is_alive;
use crate::error::{Attempt, Result};
use crate::os::{Listener, Stream};
use crate::sync::{lock, spawn};

/// After a failure to accept, which retrying at once would only repeat.
const PAUSE: Duration = Duration::from_millis(50);

#[derive(Debug, Clone)]
pub struct LocalStream(Arc<Connection>);

#[derive(Debug)]
struct Connection {
    /// `None` once it has been shut down. A client that only reports something opens no pipe for replies.
    input: Mutex<Option<Arc<Pipe>>>,
    output: Mutex<Option<Arc<Pipe>>>,
    closed: Event,
    client: Option<u32>,
}

impl LocalStream {
    fn new(input: Arc<Pipe>, output: Option<Arc<Pipe>>) -> io::Result<Self> {
        let (client, closed) = (input.client(), Event::new()?);
        Ok(Self(Arc::new(Connection { input: Some(input).into(), output: output.into(), closed, client })))
    }

    fn both_ways(pipe: Pipe) -> io::Result<Self> {
        let pipe = Arc::new(pipe);
        Self::new(pipe.clone(), Some(pipe))
    }

    pub fn pair() -> io::Result<(Self, Self)> {
        let name = pipe::new_name()?;
        Ok((Self::both_ways(Pipe::create(&name, true)?)?, Self::both_ways(Pipe::connect(name.as_ref())?)?))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(self.clone())
    }

    /// Closes both ways. The other side can still read what has been written.
    pub fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        self.0.closed.set();
        *lock(&self.0.input) = None;
        *lock(&self.0.output) = None;
        Ok(())
    }

    pub(super) fn client(&self) -> Option<u32> {
        self.0.client
    }
}

impl Read for LocalStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(input) = lock(&self.0.input).clone() else { return Ok(0) };
        input
            .read_until(&self.0.closed, buffer)
            .or_else(|error| if self.0.closed.is_set() { Ok(0) } else { Err(error) })
    }
}

impl Write for &LocalStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let output = lock(&self.0.output).clone().filter(|_| !self.0.closed.is_set()).ok_or(ErrorKind::BrokenPipe)?;
        output.write_until(&self.0.closed, bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reaches an adapter that listens on a pipe, as Node does, or on a Unix socket, as Go does.
pub fn connect(path: &Path) -> io::Result<Stream> {
    if path.to_string_lossy().starts_with(PIPES) {
        return LocalStream::both_ways(Pipe::connect(path)?).map(Stream::Local);
    }
    connect_unix(path).map(Stream::Tcp)
}

/// What to have Node listen on, for a socket in a private folder. It takes only a pipe's name.
pub fn socket_for_node(path: PathBuf) -> PathBuf {
    format!("{PIPES}{}", path.to_string_lossy().replace(['\\', ':'], "-")).into()
}

pub fn acknowledge_now(_: &TcpStream) {}

/// Here `shutdown` does not end a read that is waiting already.
pub fn wake_readers(stream: &TcpStream) {
    // SAFETY: the socket is open, and the pointer may be null.
    unsafe { CancelIoEx(stream.as_raw_socket() as _, ptr::null()) };
}

/// A pipe's name, and the instance that the next client will get.
struct Entrance {
    name: String,
    next: Pipe,
}

impl Entrance {
    fn open(name: String) -> io::Result<Self> {
        Ok(Self { next: Pipe::create(&name, true)?, name })
    }

    /// Between one client and the next instance, others find the pipe busy and try again.
    fn serve(mut self, stop: &Event, mut on: impl FnMut(Pipe)) {
        while !stop.is_set() {
            let connected = self.next.await_client(stop);
            match Pipe::create(&self.name, false).map(|next| mem::replace(&mut self.next, next)) {
                Ok(pipe) if connected.is_ok() && !stop.is_set() => on(pipe),
                _ => drop(is_signalled(&stop.0, PAUSE)),
            }
        }
    }
}

pub struct LocalListener {
    input: Entrance,
    replies: Entrance,
}

impl LocalListener {
    pub fn bind(path: &Path) -> io::Result<Self> {
        let name = pipe::new_name()?;
        let listener = Self { replies: Entrance::open(format!("{name}-replies"))?, input: Entrance::open(name)? };
        fs::write(path, &listener.input.name)?;
        Ok(listener)
    }

    fn serve(self, stop: Arc<Event>, mut on: impl FnMut(Stream) + Send + 'static) -> Result<()> {
        let unpaired = Arc::new(Mutex::new(HashMap::<u32, Arc<Pipe>>::new()));
        let (noted, stop_noting) = (unpaired.clone(), stop.clone());
        spawn("accept", move || {
            self.replies.serve(&stop_noting, |pipe| {
                let (Some(client), pipe) = (pipe.client(), Arc::new(pipe)) else { return };
                lock(&noted).retain(|earlier, _| is_alive(*earlier));
                lock(&noted).insert(client, pipe.clone());
                // It fails if the client has gone.
                let _ = pipe.write_until(&stop_noting, b"\n");
            })
        })?;
        let pair = move |pipe: Pipe| {
            let replies = pipe.client().and_then(|client| lock(&unpaired).remove(&client));
            if let Ok(stream) = LocalStream::new(Arc::new(pipe), replies) {
                on(Stream::Local(stream));
            }
        };
        spawn("accept", move || self.input.serve(&stop, pair)).map(drop)
    }
}

/// Accepts connections on a thread of its own, until it is dropped.
pub struct Acceptor {
    stop: Arc<Event>,
    /// Where a connection of our own wakes a thread that waits for one over TCP.
    address: Option<SocketAddr>,
}

impl Acceptor {
    pub fn start(listener: Listener, mut on: impl FnMut(Stream) + Send + 'static) -> Result<Self> {
        let stop = Arc::new(Event::new().attempt("accept connections")?);
        let mut acceptor = Self { stop: stop.clone(), address: None };
        let listener = match listener {
            Listener::Local(listener) => return listener.serve(stop, on).map(|()| acceptor),
            Listener::Tcp(listener) => listener,
        };
        acceptor.address = Some(own_address(&listener).attempt("accept connections")?);
        spawn("accept", move || {
            for stream in listener.incoming().take_while(|_| !stop.is_set()) {
                match stream {
                    Ok(stream) => on(stream.into()),
                    Err(_) => drop(is_signalled(&stop.0, PAUSE)),
                }
            }
        })?;
        Ok(acceptor)
    }
}

fn own_address(listener: &TcpListener) -> io::Result<SocketAddr> {
    let mut address = listener.local_addr()?;
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    Ok(address)
}

impl Drop for Acceptor {
    fn drop(&mut self) {
        self.stop.set();
        if let Some(address) = &self.address {
            // If it fails, the thread ends at the next connection instead.
            let _ = TcpStream::connect_timeout(address, PAUSE);
        }
    }
}
