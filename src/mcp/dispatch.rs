//! The one dispatcher behind every transport and revision.
//!
//! It runs on the thread that read the message, which fixes the order of calls. Only tool calls take long, and each
//! gets a thread of its own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;

use super::calls::{Calls, MAX_IN_FLIGHT, Slot, Slots};
use super::jsonrpc::{self, Failure, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, Request};
use super::outbox::{Kind, MAX_UNREAD_MIB, Outbox};
use super::resources::{self, Listener, Notifier};
use super::revision::{self, Era};
use super::workers::Workers;
use crate::debugger::Answer;
use crate::debugger::Debugger;
use crate::error::Error;
use crate::json::json;
use crate::session::Caller;
use crate::sync::{contain, lock, spawn};
use crate::tools::{INSTRUCTIONS, WORKFLOW, takes_session};

const PROMPT: &str = "debugging-workflow";
const PROMPT_DESCRIPTION: &str = "How to find the cause of a fault with this debugger, in few calls.";

pub struct Dispatcher {
    pub debugger: Debugger,
    slots: Slots,
    workers: Workers,
    notifier: Notifier,
}

/// What is remembered of one client. Debug sessions are not here: they belong to the server.
pub struct Client {
    pub calls: Calls,
    batches: AtomicBool,
    /// Legacy subscriptions. `None` where the client has no stream for them, or no longer.
    listener: Mutex<Option<Arc<Listener>>>,
}

impl Client {
    /// Cancels its calls and subscriptions, without a word to it.
    pub fn disconnect(&self) {
        *lock(&self.listener) = None;
        self.calls.cancel_all();
    }

    fn listener(&self) -> Result<Arc<Listener>, Failure> {
        let advice = "Subscriptions need a session. Send initialize, then its Mcp-Session-Id with each request.";
        lock(&self.listener).clone().ok_or_else(|| Failure::new(INVALID_REQUEST, advice))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.calls.cancel_all();
    }
}

/// A result, or `None` where the answer comes later.
type Outcome = Result<Option<Value>, Failure>;

impl Dispatcher {
    pub fn new(debugger: &Debugger) -> Result<Self, Error> {
        Ok(Self {
            debugger: debugger.clone(),
            slots: Slots::default(),
            workers: Workers::new(),
            notifier: Notifier::start(debugger)?,
        })
    }

    /// `stream` takes the notifications that belong to no request.
    pub fn client(&self, stream: Option<Outbox>) -> Client {
        let listener = stream.map(|stream| Listener::new(stream, None));
        listener.iter().for_each(|listener| self.notifier.add(listener));
        Client { calls: Calls::default(), batches: AtomicBool::new(true), listener: Mutex::new(listener) }
    }

    /// Tells every subscriber that the server is ending.
    pub fn close_subscriptions(&self) {
        self.notifier.close_all();
    }

    /// Takes a message or a batch. Clones of `outbox` live until everything in it is answered or cancelled.
    pub fn receive(&self, client: &Client, message: Value, outbox: &Outbox) {
        match message {
            Value::Array(batch) => {
                if let Err(failure) = self.batch(client, batch, outbox) {
                    outbox.reply(failure.reply(&Value::Null));
                }
            }
            message => match Request::read(message) {
                Ok(Some(request)) => self.request(client, request, outbox),
                Ok(None) => {}
                Err(refusal) => outbox.reply(refusal),
            },
        }
    }

    fn batch(&self, client: &Client, batch: Vec<Value>, outbox: &Outbox) -> Result<(), Failure> {
        let invalid = |text: String| Failure::new(INVALID_REQUEST, text);
        if !client.batches.load(Ordering::Relaxed) {
            let last = revision::LAST_WITH_BATCHES;
            return Err(invalid(format!("Revisions after {last} have no batches. Send one message at a time.")));
        }
        if batch.is_empty() || batch.len() > MAX_IN_FLIGHT {
            return Err(invalid(format!("A batch must hold 1 to {MAX_IN_FLIGHT} messages.")));
        }
        let slot = self.slot().map_err(internal)?;
        let (parts, collected) = outbox.branch();
        let outbox = outbox.clone();
        let collect = move || {
            let mut replies = Vec::new();
            for part in collected {
                match part.kind {
                    Kind::Notification => outbox.pass_on(part),
                    Kind::Reply | Kind::Error { .. } => replies.push(part),
                }
            }
            drop(slot);
            if !replies.is_empty() {
                outbox.reply_to_batch(replies);
            }
        };
        spawn("mcp-batch", collect).map_err(internal)?;
        for message in batch {
            match Request::read(message) {
                Ok(Some(request)) if request.method == "initialize" || Era::of(&request) == Era::Modern => {
                    if let Some(id) = request.id {
                        parts.reply(invalid("This request cannot be in a batch. Send it alone.".into()).reply(&id));
                    }
                }
                Ok(Some(Request { id: Some(id), .. })) if parts.backlog().is_full() => {
                    let advice = "Send this request again, in a smaller batch.";
                    parts.reply(
                        internal(format!("Replies are at their limit of {MAX_UNREAD_MIB} MiB. {advice}")).reply(&id),
                    );
                }
                Ok(Some(request)) => self.request(client, request, &parts),
                Ok(None) => {}
                Err(refusal) => parts.reply(refusal),
            }
        }
        Ok(())
    }

    pub fn request(&self, client: &Client, mut request: Request, outbox: &Outbox) {
        log::debug!("received {:.80}", request.method);
        let Some(id) = request.id.take() else {
            if request.method == "notifications/cancelled" {
                client.calls.cancel(&request.params["requestId"]);
            }
            return;
        };
        let era = Era::of(&request);
        let outcome = contain(|| Ok(self.answer(client, &id, request, era, outbox)));
        match outcome.unwrap_or_else(|fault| Err(internal(fault))) {
            Ok(Some(result)) => outbox.reply(jsonrpc::success(&id, era.complete(result))),
            Ok(None) => {}
            Err(failure) => outbox.reply(failure.reply(&id)),
        }
    }

    fn answer(&self, client: &Client, id: &Value, request: Request, era: Era, outbox: &Outbox) -> Outcome {
        if era == Era::Modern {
            let claimed = revision::claimed(&request)?;
            if claimed != revision::MODERN {
                return Err(revision::unsupported(claimed));
            }
        }
        let debugger = &self.debugger;
        Ok(Some(match (request.method.as_str(), era) {
            ("tools/call", _) => return self.call(client, id, request, era, outbox),
            ("tools/list" | "prompts/list" | "resources/list" | "resources/templates/list", _)
                if has_cursor(&request) =>
            {
                return Err(Failure::new(INVALID_PARAMS, "Unknown cursor. Every list is one page, so send none."));
            }
            ("tools/list", _) => era.cacheable(json!({"tools": debugger.tools()})),
            ("prompts/list", _) => {
                era.cacheable(json!({"prompts": [{"name": PROMPT, "description": PROMPT_DESCRIPTION}]}))
            }
            ("prompts/get", _) => prompt(request.text("name")?)?,
            ("resources/list", _) => era.cacheable(resources::list(debugger)),
            ("resources/templates/list", _) => era.cacheable(resources::templates()),
            ("resources/read", _) => era.cacheable(resources::read(debugger, request.text("uri")?, era)?),

            ("initialize", Era::Legacy) => initialize(client, &request),
            ("ping", Era::Legacy) => json!({}),
            ("resources/subscribe", Era::Legacy) => {
                let uri = request.text("uri")?;
                if client.listener()?.follow(debugger, [uri]).is_empty() {
                    return Err(resources::not_found(uri, era));
                }
                json!({})
            }
            ("resources/unsubscribe", Era::Legacy) => {
                client.listener()?.unfollow(request.text("uri")?);
                json!({})
            }

            ("server/discover", Era::Modern) => era.cacheable(json!({
                "supportedVersions": revision::supported(),
                "capabilities": capabilities(),
                "instructions": INSTRUCTIONS,
            })),
            ("subscriptions/listen", Era::Modern) => return self.listen(client, id, &request, outbox),

            (method, _) => return Err(Failure::new(METHOD_NOT_FOUND, format!("Method not found: {method:.80}"))),
        }))
    }

    fn slot(&self) -> Result<Slot, String> {
        self.slots.take().ok_or_else(|| {
            format!("{MAX_IN_FLIGHT} calls are in flight, which is the limit. Wait for one or cancel one, then retry.")
        })
    }

    fn call(&self, client: &Client, id: &Value, mut request: Request, era: Era, outbox: &Outbox) -> Outcome {
        let tool = request.text("name")?.to_owned();
        if !self.debugger.has_tool(&tool) {
            return Err(Failure::new(INVALID_PARAMS, format!("Unknown tool: {tool:.80}. tools/list has the names.")));
        }
        let arguments = match request.params["arguments"].take() {
            Value::Null => json!({}),
            arguments @ Value::Object(_) => arguments,
            _ => return Err(Failure::new(INVALID_PARAMS, "params.arguments must be an object.")),
        };
        let slot = match self.slot() {
            Ok(slot) => slot,
            Err(busy) => return Ok(Some(tool_result(failure_text(busy), false))),
        };
        // Cancelling a call that makes a session would end its program. A client that has lost that reply finds the
        // session, and its stop, with list_debug_sessions.
        let destination = takes_session(&tool, &arguments).then(|| outbox.backlog().clone());
        let (handle, cancelled) = client.calls.begin(id, destination)?;
        let token = request.params["_meta"].get("progressToken").filter(|token| jsonrpc::is_id(token));
        let progress = token.map(|token| handle.progress(token.clone(), outbox.clone()));
        let call = self.debugger.admit(&tool, arguments, Caller { cancelled, progress });

        let (reply_id, outbox, started) = (id.clone(), outbox.clone(), Instant::now());
        let run = move || {
            let answer = contain(|| Ok(call.run()));
            drop(slot);
            let success = answer.as_ref().is_ok_and(Answer::is_success);
            log::info!("{tool} {} in {:.1?}", if success { "succeeded" } else { "failed" }, started.elapsed());
            if handle.finish() {
                let text = answer.map_or_else(failure_text, |answer| answer.deliver().to_string());
                outbox.reply(jsonrpc::success(&reply_id, era.complete(tool_result(text, success))));
            }
        };
        self.workers.run(Box::new(run)).inspect_err(|_| client.calls.cancel(id)).map_err(internal)?;
        Ok(None)
    }

    fn listen(&self, client: &Client, id: &Value, request: &Request, outbox: &Outbox) -> Outcome {
        let filter = &request.params["notifications"];
        if !filter.is_object() {
            return Err(Failure::new(INVALID_PARAMS, "subscriptions/listen needs params.notifications, as an object."));
        }
        let listener = Listener::new(outbox.clone(), Some(id.clone()));
        client.calls.keep_subscription(id, listener.clone(), self.slot().map_err(internal)?)?;
        let mut honoured = json!({});
        if filter["resourcesListChanged"] == true {
            listener.follow_list();
            honoured["resourcesListChanged"] = true.into();
        }
        if let Some(uris) = filter["resourceSubscriptions"].as_array() {
            let followed = listener.follow(&self.debugger, uris.iter().filter_map(Value::as_str));
            honoured["resourceSubscriptions"] = followed.into();
        }
        // The acknowledgement must come first. Changes are announced after a delay, which covers this gap.
        listener.acknowledge(honoured);
        self.notifier.add(&listener);
        Ok(None)
    }
}

/// Some clients ask for the first page with an empty cursor.
fn has_cursor(request: &Request) -> bool {
    let cursor = &request.params["cursor"];
    !cursor.is_null() && cursor != ""
}

fn initialize(client: &Client, request: &Request) -> Value {
    let revision = revision::negotiate(request.params["protocolVersion"].as_str().unwrap_or_default());
    client.batches.store(revision <= revision::LAST_WITH_BATCHES, Ordering::Relaxed);
    if let Ok(listener) = client.listener() {
        listener.follow_list();
    }
    json!({
        "protocolVersion": revision,
        "capabilities": capabilities(),
        "serverInfo": revision::server_info(),
        "instructions": INSTRUCTIONS,
    })
}

fn capabilities() -> Value {
    json!({"tools": {}, "prompts": {}, "resources": {"subscribe": true, "listChanged": true}})
}

fn prompt(name: &str) -> Result<Value, Failure> {
    if name != PROMPT {
        return Err(Failure::new(INVALID_PARAMS, format!("Unknown prompt: {name:.80}. The only one is {PROMPT}.")));
    }
    let message = json!({"role": "user", "content": {"type": "text", "text": WORKFLOW}});
    Ok(json!({"description": PROMPT_DESCRIPTION, "messages": [message]}))
}

fn tool_result(text: String, success: bool) -> Value {
    let mut result = json!({"content": [{"type": "text", "text": text}]});
    if !success {
        result["isError"] = true.into();
    }
    result
}

/// A tool's reply for a call that never ran, with its fields in the usual order.
fn failure_text(cause: impl ToString) -> String {
    format!(r#"{{"success":false,"error":{}}}"#, Value::from(cause.to_string()))
}

fn internal(cause: impl ToString) -> Failure {
    Failure::new(INTERNAL_ERROR, cause.to_string())
}
