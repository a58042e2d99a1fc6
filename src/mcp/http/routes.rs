//! Routes requests, and serves `/health` and the HTTP+SSE transport.

use serde_json::Value;

use super::clients::{Clients, NotTaken};
use super::respond::Exchange;
use super::streamable;
use crate::debugger::Debugger;
use crate::error::Error;
use crate::json::json;
use crate::mcp::dispatch::Dispatcher;
use crate::mcp::jsonrpc;
use crate::mcp::outbox::MAX_UNREAD_MIB;

const CLIENT_HEADERS: &str =
    "Authorization, Content-Type, Last-Event-ID, Mcp-Method, Mcp-Name, MCP-Protocol-Version, Mcp-Session-Id";

pub struct Routes {
    pub dispatcher: Dispatcher,
    pub clients: Clients,
    mode: String,
}

impl Routes {
    pub fn new(debugger: &Debugger, mode: String) -> Result<Self, Error> {
        Ok(Self { dispatcher: Dispatcher::new(debugger)?, clients: Clients::default(), mode })
    }

    pub fn answer(&self, mut exchange: Exchange) {
        let mut body = Vec::new();
        if exchange.request.as_reader().read_to_end(&mut body).is_err() {
            return exchange.refuse(400, "The request ended before it was complete.");
        }
        let (method, url) = (exchange.request.method().to_string(), exchange.request.url().to_owned());
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        let sse_client = query.split('&').find_map(|pair| pair.strip_prefix("sessionId="));
        match (method.as_str(), path.trim_end_matches('/'), sse_client) {
            ("GET" | "HEAD", "/health", _) => {
                let (version, clients) = (env!("CARGO_PKG_VERSION"), self.clients.count());
                exchange
                    .json(200, json!({"status": "ok", "mode": self.mode, "version": version, "connections": clients}));
            }
            ("POST", "/mcp", _) => with_message(exchange, &body, |exchange, message| {
                streamable::post(self, exchange, message);
            }),
            ("GET", "/mcp", _) => streamable::get(self, exchange),
            ("DELETE", "/mcp", _) => streamable::delete(self, exchange),
            ("GET", "/sse", _) => self.sse_stream(exchange),
            ("POST", "/sse", Some(id)) => with_message(exchange, &body, |exchange, message| {
                self.sse_post(exchange, id, message);
            }),
            ("OPTIONS", "/mcp" | "/sse" | "/health", _) => {
                exchange.set("Access-Control-Allow-Methods", "GET, POST, DELETE");
                exchange.set("Access-Control-Allow-Headers", CLIENT_HEADERS);
                exchange.empty(204);
            }
            (_, "/mcp", _) => not_allowed(exchange, "GET, POST, DELETE", "Send MCP messages with POST."),
            // This status makes a client that tried Streamable HTTP first fall back.
            (_, "/sse", _) => not_allowed(exchange, "GET", "GET this URL, then POST to the one in its first event."),
            (_, "/health", _) => not_allowed(exchange, "GET, HEAD", "Use GET."),
            _ => exchange.refuse(404, "Nothing is here. The routes are /mcp, /sse and /health."),
        }
    }

    fn sse_stream(&self, exchange: Exchange) {
        let remote = match self.clients.open(&self.dispatcher, true) {
            Ok(remote) => remote,
            Err(cause) => return exchange.refuse(503, &cause.to_string()),
        };
        let _ = exchange.stream().and_then(|mut events| {
            events.event("endpoint", &format!("/sse?sessionId={}", remote.id))?;
            events.forward(&remote.stream)
        });
        self.clients.close(&remote);
    }

    fn sse_post(&self, exchange: Exchange, id: &str, message: Value) {
        let advice = "GET /sse again: debug sessions are still there.";
        let Some(remote) = self.clients.get(id) else {
            return exchange.refuse(404, &format!("This stream has ended. {advice}"));
        };
        match remote.receive(&self.dispatcher, message) {
            Ok(()) => exchange.empty(202),
            Err(NotTaken::NoStream) => exchange.refuse(404, &format!("This client has no open stream. {advice}")),
            Err(NotTaken::NotReading) => {
                self.clients.close(&remote);
                exchange.refuse(
                    429,
                    &format!("{MAX_UNREAD_MIB} MiB of replies were unread, so the stream was ended. {advice}"),
                );
            }
        }
    }
}

/// A web page can post other types without asking first, so only JSON is taken.
fn with_message(exchange: Exchange, body: &[u8], handle: impl FnOnce(Exchange, Value)) {
    let media_type = exchange.header("content-type").and_then(|value| value.split(';').next());
    if !media_type.is_some_and(|name| name.trim().eq_ignore_ascii_case("application/json")) {
        return exchange.refuse(415, "Send \"Content-Type: application/json\".");
    }
    match jsonrpc::parse(body) {
        Ok(message) => handle(exchange, message),
        Err(refusal) => exchange.json(400, &refusal),
    }
}

pub fn not_allowed(mut exchange: Exchange, methods: &str, advice: &str) {
    exchange.set("Allow", methods);
    exchange.refuse(405, &format!("This method is not allowed here. {advice}"));
}
