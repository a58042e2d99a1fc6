//! MCP over HTTP: the Streamable HTTP and HTTP+SSE transports, on one port.
//!
//! [`connections`] reads a request within bounds, [`access`] checks it, [`relay`] passes it to tiny_http, and
//! [`routes`] answers it.

mod access;
mod clients;
mod connections;
mod head;
mod relay;
mod respond;
mod routes;
mod streamable;

use std::fmt;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{RecvTimeoutError, Sender, bounded};

use self::access::AccessRules;
use self::connections::Connections;
use self::routes::Routes;
use crate::debugger::Debugger;
use crate::error::{Attempt, Error, bail, error};
use crate::os::Acceptor;
use crate::sync::spawn;

/// Where an [`HttpServer`] listens and whom it lets in. Start from [`HttpOptions::default`].
#[derive(Clone)]
#[non_exhaustive]
pub struct HttpOptions {
    /// The address to listen on: `127.0.0.1` by default. Any but a loopback address needs a `token`.
    pub host: String,
    /// 3001 by default; 0 picks a free port.
    pub port: u16,
    /// The bearer token that every request must carry. Without one, on Linux, only this user's processes get in.
    pub token: Option<String>,
    /// Web origins, such as `http://localhost:6274`, whose pages may call the server.
    pub allowed_origins: Vec<String>,
    /// Names that clients may use for the server, besides loopback names and its own address.
    pub allowed_hosts: Vec<String>,
    /// How long clients and debug sessions are kept while nobody uses them: 30 minutes by default.
    pub idle_timeout: Option<Duration>,
    /// What `/health` reports as `mode`: `http` by default. It changes nothing else.
    pub mode: String,
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self {
            host: "127.0.0.1".to_owned(),
            port: 3001,
            token: None,
            allowed_origins: Vec::new(),
            allowed_hosts: Vec::new(),
            idle_timeout: Some(Duration::from_secs(30 * 60)),
            mode: "http".to_owned(),
        }
    }
}

/// Serves `/mcp`, `/sse` and `/health` from its own threads, until it is dropped.
///
/// Dropping it ends its streams and cancels its calls. Debug sessions stay open until [`Debugger::shutdown`].
pub struct HttpServer {
    address: SocketAddr,
    acceptor: Option<Acceptor>,
    connections: Arc<Connections>,
    routes: Arc<Routes>,
    _expiring: Sender<()>,
}

impl HttpServer {
    /// Starts listening.
    ///
    /// # Errors
    ///
    /// If the address cannot be used, or the options would let other machines in without a token.
    pub fn start(debugger: &Debugger, options: &HttpOptions) -> Result<Self, Error> {
        let access = AccessRules::new(options)?;
        let listener = listen(options)?;
        let address = listener.local_addr().attempt("listen")?;
        let routes = Arc::new(Routes::new(debugger, options.mode.clone())?);
        let (expiring, stopped) = bounded::<()>(0);
        if let Some(idle) = options.idle_timeout {
            let (debugger, routes) = (debugger.clone(), routes.clone());
            spawn("http-expiry", move || {
                let mut wait = idle;
                while stopped.recv_timeout(wait.max(Duration::from_millis(10))) == Err(RecvTimeoutError::Timeout) {
                    wait = debugger.expire(idle).min(routes.clients.expire(idle));
                }
            })?;
        }
        let connections = Connections::new(access, routes.clone())?;
        Ok(Self {
            address,
            acceptor: Some(connections.clone().accept(listener)?),
            connections,
            routes,
            _expiring: expiring,
        })
    }

    /// The address in use, with the port that was picked for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.acceptor = None;
        self.routes.dispatcher.close_subscriptions();
        self.routes.clients.close_all();
        self.connections.close();
    }
}

impl fmt::Debug for HttpServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("HttpServer").field("address", &self.address()).finish_non_exhaustive()
    }
}

fn listen(options: &HttpOptions) -> Result<TcpListener, Error> {
    let (host, port) = (options.host.trim_matches(['[', ']']), options.port);
    let found = (host, port).to_socket_addrs().attempt(format_args!("find the address of {host}"))?;
    let address = found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| error!("{host} has no address."))?;
    if !address.ip().is_loopback() && options.token.is_none() {
        bail!(
            "Listening on {host} would let other machines run programs here. \
             Set a token with --token or MCP_DEBUGGER_TOKEN, or listen on 127.0.0.1."
        );
    }
    TcpListener::bind(address)
        .map_err(|cause| error!("Cannot listen on {address}: {cause}. Choose another --port; 0 picks a free one."))
}
