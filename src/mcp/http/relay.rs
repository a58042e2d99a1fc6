//! Passes each request from its connection to tiny_http, which listens on a private socket, and its answer back.

use std::io::{self, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use crossbeam_channel::{Sender, bounded};
use tiny_http::Request;

use super::head::Head;
use super::respond::Exchange;
use super::routes::Routes;
use crate::error::{Attempt, Error};
use crate::os::{LocalHttp, PrivateDir, Stream, Tree};
use crate::sync::{lock, spawn};

/// The headers that routes read. Those about framing are left behind: tiny_http mishandles several.
const FORWARDED: [&str; 6] =
    ["accept", "content-type", "mcp-session-id", "mcp-protocol-version", "mcp-method", "mcp-name"];
/// tiny_http reads a body up to this size before it hands a request over.
const EAGER_BODY: usize = 1024;
/// Our end of the inner connection, two for tiny_http's end, and one for its next `accept`.
const SPARE_DESCRIPTORS: usize = 4;
const SUBMIT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Relay {
    routes: Arc<Routes>,
    /// `None` after a failure, until the next request starts another.
    backend: Mutex<Option<Backend>>,
}

/// An answer on its way to the client.
pub struct Answer {
    copier: JoinHandle<()>,
    connected: Sender<()>,
}

impl Answer {
    pub fn is_under_way(&self) -> bool {
        !self.copier.is_finished()
    }

    pub fn finish(self) {
        let _ = self.copier.join();
    }

    /// Tells the route that the client has stopped sending, which nearly always means that it has gone.
    pub fn finish_after_disconnect(self) {
        drop(self.connected);
        let _ = self.copier.join();
    }
}

impl Relay {
    pub fn start(routes: Arc<Routes>) -> Result<Self, Error> {
        Ok(Self { backend: Mutex::new(Some(Backend::start(&routes)?)), routes })
    }

    pub fn stop(&self) {
        *lock(&self.backend) = None;
    }

    pub fn forward(
        &self,
        head: &Head,
        body: &[u8],
        origin: Option<String>,
        client: Arc<TcpStream>,
    ) -> Result<Answer, Error> {
        // With `Connection: close`, tiny_http's worker is free again as soon as it has parsed the head.
        let mut text = format!("{} {} {}\r\nConnection: close\r\n", head.method, head.target, head.version);
        for (name, value) in head.headers.iter().filter(|(name, _)| FORWARDED.contains(&name.as_str())) {
            text += &format!("{name}: {value}\r\n");
        }
        text += &format!("Content-Length: {}\r\n\r\n", body.len());
        let (early, late) = body.split_at(body.len().min(EAGER_BODY));
        let (mut inner, request) = self.submit(&[text.as_bytes(), early].concat(), &client)?;

        let (late, keep_alive) = (late.to_vec(), head.keeps_alive());
        let copier = spawn("http-answer", move || {
            let copied = inner.write_all(&late).and_then(|()| io::copy(&mut inner, &mut &*client));
            if copied.is_err() || !keep_alive {
                let _ = client.shutdown(Shutdown::Both);
            }
        })?;
        let (connected, gone) = bounded(0);
        let routes = self.routes.clone();
        // If the thread cannot start, the request is dropped, and tiny_http answers it with status 500.
        if let Err(cause) = spawn("http-request", move || routes.answer(Exchange::new(request, origin, gone))) {
            log::warn!("{cause}");
        }
        Ok(Answer { copier, connected })
    }

    /// One at a time: of connections that arrive together, tiny_http's thread pool leaves some unserved.
    fn submit(&self, bytes: &[u8], client: &TcpStream) -> Result<(Stream, Request), Error> {
        let mut slot = lock(&self.backend);
        // Short of descriptors, tiny_http panics, and we would learn of it only by a timeout.
        let spare: io::Result<Vec<_>> = (0..SPARE_DESCRIPTORS).map(|_| client.try_clone()).collect();
        drop(spare.attempt("pass on the request")?);
        // tiny_http stops accepting for good after one failure, so a backend that failed is not put back.
        let usable = slot.take().filter(|backend| backend.http.is_reachable());
        let backend = usable.map_or_else(|| Backend::start(&self.routes), Ok)?;
        let pair = backend.submit(bytes).attempt("pass on the request")?;
        *slot = Some(backend);
        Ok(pair)
    }
}

struct Backend {
    http: LocalHttp,
    _folder: PrivateDir,
    _removed_if_killed: Tree,
}

impl Backend {
    fn start(routes: &Routes) -> Result<Self, Error> {
        let folder = PrivateDir::new()?;
        Ok(Self {
            http: LocalHttp::start(folder.path())?,
            _removed_if_killed: routes.dispatcher.debugger.guard(&folder),
            _folder: folder,
        })
    }

    fn submit(&self, bytes: &[u8]) -> io::Result<(Stream, Request)> {
        let mut inner = self.http.connect(SUBMIT_TIMEOUT)?;
        inner.write_all(bytes)?;
        Ok((inner, self.http.server.recv_timeout(SUBMIT_TIMEOUT)?.ok_or(io::ErrorKind::TimedOut)?))
    }
}
