//! The Streamable HTTP transport, with sessions in the legacy era and without them in the modern one.

use std::time::Duration;

use crossbeam_channel::{Receiver, after, never, select_biased, unbounded};
use serde_json::Value;

use super::clients::InUse;
use super::respond::Exchange;
use super::routes::{Routes, not_allowed};
use crate::mcp::jsonrpc::{Failure, INTERNAL_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, Request};
use crate::mcp::outbox::Outgoing;
use crate::mcp::revision::{self, Era};

const HEADER_MISMATCH: i32 = -32020;
/// A reply that takes longer goes on a stream, since clients limit the wait for the first byte.
const QUICK: Duration = Duration::from_millis(500);
const ENDED: &str = "This MCP session has ended. Send initialize again: debug sessions are still there.";

pub fn post(routes: &Routes, mut exchange: Exchange, message: Value) {
    let version = exchange.header("mcp-protocol-version");
    let modern_header = version.is_some_and(|version| !revision::LEGACY.contains(&version));
    let (outbox, messages) = unbounded();
    let dispatcher = &routes.dispatcher;
    // A client without a session lasts for this request, so its disconnecting cancels the call.
    let passing = dispatcher.client(None);

    let (request, batch) = match message {
        Value::Array(_) if version.is_some_and(|version| version > revision::LAST_WITH_BATCHES) => {
            return exchange.refuse(400, "This revision has no batches. Send one message at a time.");
        }
        batch @ Value::Array(_) => (None, Some(batch)),
        message => match Request::read(message) {
            Ok(request) => (request, None),
            Err(refusal) => return exchange.json(400, &refusal),
        },
    };
    let modern = request.as_ref().filter(|request| modern_header || Era::of(request) == Era::Modern);
    let era = if modern.is_some() { Era::Modern } else { Era::Legacy };
    if let Some(request @ Request { id: Some(id), .. }) = modern
        && let Err(failure) = check_modern(&exchange, request)
    {
        return exchange.json(400, &failure.reply(id));
    }

    let initializes = request.as_ref().is_some_and(|request| request.method == "initialize" && request.id.is_some());
    let remote = match (era, exchange.header("mcp-session-id")) {
        (Era::Legacy, _) if initializes => match routes.clients.open(dispatcher, false) {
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
    let client = remote.as_ref().map_or(&passing, |remote| &remote.client);
    let answered = batch.is_some() || request.as_ref().is_some_and(|request| request.id.is_some());
    let listens = request.as_ref().is_some_and(|request| request.method == "subscriptions/listen");
    let streams = listens || exchange.header("accept").is_some_and(|types| types.contains("text/event-stream"));
    if let Some(request) = request {
        dispatcher.request(client, request, &outbox);
    } else if let Some(batch) = batch {
        dispatcher.receive(client, batch, &outbox);
    }
    drop(outbox);
    if answered { deliver(exchange, &messages, era, streams) } else { exchange.empty(202) }
}

/// Sends a quick reply as JSON, and anything else as a stream if the client takes one.
fn deliver(exchange: Exchange, messages: &Receiver<Outgoing>, era: Era, streams: bool) {
    let slow = if streams { after(QUICK) } else { never() };
    let mut gone = exchange.gone.clone();
    let mut given_up = never();
    let first = loop {
        select_biased! {
            recv(messages) -> outgoing => match outgoing {
                Ok(Outgoing::Reply(reply)) => return exchange.json(status(&reply, era), &reply),
                Ok(notification) if streams => break Some(notification),
                Ok(_) => {}
                Err(_) => return exchange.empty(202),
            },
            recv(slow) -> _ => break None,
            // Tools such as netcat close their sending side and still wait for a reply.
            recv(gone) -> _ => (gone, given_up) = (never(), after(QUICK)),
            recv(given_up) -> _ => return exchange.refuse(408, "The connection was closed before the reply was ready."),
        }
    };
    let _ = exchange.stream().and_then(|mut events| {
        first.map_or(Ok(()), |notification| events.message(notification))?;
        events.forward(messages)
    });
}

fn status(reply: &Value, era: Era) -> u16 {
    match (reply["error"]["code"].as_i64().and_then(|code| i32::try_from(code).ok()), era) {
        (Some(INVALID_REQUEST), _) if reply["id"].is_null() => 400,
        (Some(METHOD_NOT_FOUND), Era::Modern) => 404,
        (Some(revision::UNSUPPORTED_VERSION), _) => 400,
        (Some(INTERNAL_ERROR), Era::Modern) => 500,
        _ => 200,
    }
}

/// A modern request repeats its version, method and subject in headers, which proxies may have acted on.
fn check_modern(exchange: &Exchange, request: &Request) -> Result<(), Failure> {
    if let Some(version) = exchange.header("mcp-protocol-version")
        && Era::of(request) == Era::Legacy
        && version != revision::MODERN
    {
        return Err(revision::unsupported(version));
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
        if exchange.header(name).and_then(decode).as_deref() != Some(value.as_bytes()) {
            let message = format!("The {name} header must be \"{value:.200}\", as in the body.");
            return Err(Failure::new(HEADER_MISMATCH, message));
        }
    }
    Ok(())
}

/// Undoes the `=?base64?…?=` form of a header value.
fn decode(value: &str) -> Option<Vec<u8>> {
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
    let legacy = exchange.header("mcp-protocol-version").is_none_or(|version| revision::LEGACY.contains(&version));
    match exchange.header("mcp-session-id").filter(|_| legacy).map(|id| routes.clients.get(id)) {
        None => not_allowed(exchange, "POST", "It needs the Mcp-Session-Id that initialize returns."),
        Some(None) => exchange.refuse(404, ENDED),
        Some(Some(remote)) => handle(exchange, remote),
    }
}
