//! The Streamable HTTP transport, with sessions in the legacy era and without them in the modern one.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, after, never, select_biased};
use serde_json::Value;

use super::clients::InUse;
use super::respond::Exchange;
use super::routes::{Routes, not_allowed};
use crate::mcp::jsonrpc::{Failure, INTERNAL_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, Request};
use crate::mcp::outbox::{Kind, Outbox, Outgoing};
use crate::mcp::revision::{self, Era};

const HEADER_MISMATCH: i32 = -32020;
/// A reply that takes longer goes on a stream, since clients limit the wait for the first byte.
const QUICK: Duration = Duration::from_millis(500);
/// Tools such as netcat close their sending side right after the request, and still wait for a quick reply. A client
/// that closes it later than this has gone.
const HALF_CLOSE: Duration = Duration::from_millis(100);
const ENDED: &str = "This MCP session has ended. Send initialize again: debug sessions are still there.";

/// The body of a POST.
enum Posted {
    /// Or a notification.
    Request(Request),
    Batch(Value),
    /// Such as a response. It gets no answer.
    Other,
}

pub fn post(routes: &Routes, mut exchange: Exchange, message: Value) {
    let posted = match message {
        batch @ Value::Array(_) => Posted::Batch(batch),
        message => match Request::read(message) {
            Ok(Some(request)) => Posted::Request(request),
            Ok(None) => Posted::Other,
            Err(refusal) => return exchange.json(400, &refusal),
        },
    };
    let era = match check_revision(&exchange, &posted) {
        Ok(era) => era,
        Err(refusal) => return exchange.json(400, &refusal),
    };
    let method = match &posted {
        Posted::Request(Request { id: Some(_), method, .. }) => Some(method.as_str()),
        _ => None,
    };
    let dispatcher = &routes.dispatcher;
    let remote = match (era, exchange.header("mcp-session-id")) {
        (Era::Legacy, _) if method == Some("initialize") => match routes.clients.open(dispatcher, false) {
            Ok(remote) => {
                exchange.set("Mcp-Session-Id", &remote.id);
                Some(remote)
            }
            Err(cause) => return exchange.refuse(503, &cause.to_string()),
        },
        (Era::Legacy, Some(id)) => match routes.clients.get(id) {
            None => return exchange.refuse(404, ENDED),
            remote => remote,
        },
        _ => None,
    };
    // A client without a session lasts for this request, and dropping it cancels whatever it has begun.
    let without_session = dispatcher.client(None);
    let client = remote.as_ref().map_or(&without_session, |remote| &remote.client);
    let needs_answer = method.is_some() || matches!(posted, Posted::Batch(_));
    let accepts_events = exchange.header("accept").is_some_and(|types| types.contains("text/event-stream"));
    let may_stream = accepts_events || method == Some("subscriptions/listen");

    let (outbox, messages) = Outbox::new();
    match posted {
        Posted::Request(request) => dispatcher.request(client, request, &outbox),
        Posted::Batch(batch) => dispatcher.receive(client, batch, &outbox),
        Posted::Other => {}
    }
    if !needs_answer {
        return exchange.empty(202);
    }
    let backlog = outbox.backlog().clone();
    drop(outbox);
    deliver(exchange, &messages, era, may_stream);
    // Streams cannot be resumed, so a reply that has not gone out by now never will.
    client.calls.cancel_undeliverable(&backlog);
}

/// Sends a quick reply as JSON, and anything else as a stream if the client takes one.
fn deliver(exchange: Exchange, messages: &Receiver<Outgoing>, era: Era, may_stream: bool) {
    let began = Instant::now();
    let slow = if may_stream { after(QUICK) } else { never() };
    let mut gone = exchange.gone.clone();
    let mut given_up = never();
    let first = loop {
        select_biased! {
            recv(messages) -> outgoing => match outgoing {
                Ok(reply) if reply.kind != Kind::Notification => return exchange.json(status(reply.kind, era), &reply.json),
                Ok(notification) if may_stream => break Some(notification),
                Ok(_) => {}
                Err(_) => return exchange.empty(202),
            },
            recv(slow) -> _ => break None,
            recv(gone) -> _ => {
                gone = never();
                given_up = after(if began.elapsed() < HALF_CLOSE { QUICK } else { Duration::ZERO });
            }
            recv(given_up) -> _ => return exchange.refuse(408, "The connection was closed before the reply was ready."),
        }
    };
    // A failed write means that the client has gone, so there is nobody to tell.
    let Ok(mut events) = exchange.stream() else { return };
    if let Some(notification) = first
        && events.message(notification).is_err()
    {
        return;
    }
    let _ = events.forward(messages);
}

fn status(reply: Kind, era: Era) -> u16 {
    let Kind::Error { code, has_id } = reply else { return 200 };
    match (code, era) {
        (INVALID_REQUEST, _) if !has_id => 400,
        (METHOD_NOT_FOUND, Era::Modern) => 404,
        (revision::UNSUPPORTED_VERSION, _) => 400,
        (INTERNAL_ERROR, Era::Modern) => 500,
        _ => 200,
    }
}

/// The era that the header and the body put the message in. The error is the reply to send.
fn check_revision(exchange: &Exchange, posted: &Posted) -> Result<Era, Value> {
    let version = exchange.header("mcp-protocol-version");
    let modern_header = version.is_some_and(|version| !revision::LEGACY.contains(&version));
    let is_modern = matches!(posted, Posted::Request(request) if modern_header || Era::of(request) == Era::Modern);
    match posted {
        Posted::Request(request @ Request { id: Some(id), .. }) if is_modern => {
            check_modern(exchange, request).map_err(|failure| failure.reply(id))?;
        }
        _ => check_version_header(exchange).map_err(|failure| failure.reply(&Value::Null))?,
    }
    if matches!(posted, Posted::Batch(_)) && version.is_some_and(|version| version > revision::LAST_WITH_BATCHES) {
        let failure = Failure::new(INVALID_REQUEST, "This revision has no batches. Send one message at a time.");
        return Err(failure.reply(&Value::Null));
    }
    Ok(if is_modern { Era::Modern } else { Era::Legacy })
}

fn check_version_header(exchange: &Exchange) -> Result<(), Failure> {
    match exchange.header("mcp-protocol-version") {
        Some(version) if !revision::supported().contains(&version) => Err(revision::unsupported(version)),
        _ => Ok(()),
    }
}

/// A modern request repeats its version, method and subject in headers, which proxies may have acted on.
fn check_modern(exchange: &Exchange, request: &Request) -> Result<(), Failure> {
    // A version in the body is checked later, after the headers have been compared with it.
    if Era::of(request) == Era::Legacy {
        check_version_header(exchange)?;
    }
    let subject = match request.method.as_str() {
        "tools/call" | "prompts/get" => request.params["name"].as_str(),
        "resources/read" => request.params["uri"].as_str(),
        _ => None,
    };
    let expected = [
        ("MCP-Protocol-Version", Some(revision::claimed(request)?)),
        ("Mcp-Method", Some(request.method.as_str())),
        ("Mcp-Name", subject),
    ];
    for (name, value) in expected.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        if exchange.header(name).and_then(decode_header).as_deref() != Some(value.as_bytes()) {
            let message = format!("The {name} header must be \"{value:.200}\", as in the body.");
            return Err(Failure::new(HEADER_MISMATCH, message));
        }
    }
    Ok(())
}

/// Undoes the `=?base64?…?=` form of a header value.
fn decode_header(value: &str) -> Option<Vec<u8>> {
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let Some(encoded) = value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) else {
        return Some(value.into());
    };
    let (mut bytes, mut bits, mut count) = (Vec::new(), 0, 0);
    for digit in encoded.trim_end_matches('=').bytes() {
        bits = (bits << 6 | ALPHABET.iter().position(|letter| *letter == digit)?) & 0xFFFF;
        count += 6;
        if count >= 8 {
            count -= 8;
            bytes.push((bits >> count).to_le_bytes()[0]);
        }
    }
    (encoded.len() % 4 == 0).then_some(bytes)
}

/// The standing stream of a legacy client, for resource notifications.
pub fn get(routes: &Routes, exchange: Exchange) {
    with_session(routes, exchange, |exchange, remote| {
        let _ = exchange.stream().and_then(|events| events.forward(&remote.stream));
    });
}

pub fn delete(routes: &Routes, exchange: Exchange) {
    with_session(routes, exchange, |exchange, remote| {
        routes.clients.close(&remote);
        exchange.empty(200);
    });
}

fn with_session(routes: &Routes, exchange: Exchange, handle: impl FnOnce(Exchange, InUse)) {
    if let Err(failure) = check_version_header(&exchange) {
        return exchange.json(400, failure.reply(&Value::Null));
    }
    let legacy = exchange.header("mcp-protocol-version").is_none_or(|version| revision::LEGACY.contains(&version));
    match exchange.header("mcp-session-id").filter(|_| legacy).map(|id| routes.clients.get(id)) {
        None => not_allowed(exchange, "POST", "It needs the Mcp-Session-Id that initialize returns."),
        Some(None) => exchange.refuse(404, ENDED),
        Some(Some(remote)) => handle(exchange, remote),
    }
}
