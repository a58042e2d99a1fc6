//! One IDE's connection: its admission, and the answers to its requests.

use std::io::{self, BufReader, Read};
use std::net::{Shutdown, TcpStream};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crossbeam_channel::bounded;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::{Mirror, events};
use crate::dap::requests::BreakpointList;
use crate::dap::{self, Breakpoint, Message, RawEvent, RawRequest, RawResponse, read_message, write_message};
use crate::error::{Result, bail, error};
use crate::session::{Caller, Context, Run};
use crate::sync::{self, lock};
use crate::token::same_token;

/// What a stranger may send before the token, and what an IDE may send in one message.
const MAX_UNADMITTED_BYTES: u64 = 256 << 10;
const MAX_MESSAGE_BYTES: u64 = 8 << 20;
const MAX_BREAKPOINTS: usize = 10_000;
const WRITE_PATIENCE: Duration = Duration::from_secs(10);
const READ_ONLY: &str = "The mirror is read-only: the agent's session controls the program and its breakpoints";

/// What the mirror itself reads of any request.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Arguments {
    mirror_token: String,
    breakpoints: Vec<IgnoredAny>,
    lines: Vec<IgnoredAny>,
}

pub struct Guest<'a> {
    pub mirror: &'a Mirror,
    pub run: &'a Run,
    socket: TcpStream,
    /// The last sequence number sent. Its lock keeps the two threads' messages apart.
    sent: Mutex<i64>,
    admitted: AtomicBool,
}

pub fn serve(mirror: &Mirror, socket: TcpStream) {
    let (Some(run), Ok(())) = (mirror.run.upgrade(), socket.set_write_timeout(Some(WRITE_PATIENCE))) else { return };
    let guest = Guest { mirror, run: &run, socket, sent: Mutex::new(0), admitted: AtomicBool::new(false) };
    let (present, left) = bounded(0);
    // Whichever thread ends first ends the other.
    thread::scope(|scope| {
        let follow = || {
            events::follow(&guest, &Context::new(Caller { cancelled: left, progress: None }));
            guest.hang_up();
        };
        if thread::Builder::new().name("mirror-events".to_owned()).spawn_scoped(scope, follow).is_ok()
            && let Err(cause) = guest.converse()
        {
            log::debug!("an IDE's connection to the mirror failed: {cause}");
        }
        drop(present);
        guest.hang_up();
    });
}

impl Guest<'_> {
    pub fn is_admitted(&self) -> bool {
        self.admitted.load(Ordering::SeqCst)
    }

    pub fn event(&self, name: &str, body: Value) -> io::Result<()> {
        self.send(Message::Event(RawEvent::new(name, body)))
    }

    fn send(&self, message: Message) -> io::Result<()> {
        let mut sent = lock(&self.sent);
        *sent += 1;
        write_message(&mut &self.socket, *sent, message)
    }

    fn hang_up(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    fn converse(&self) -> io::Result<()> {
        let mut reader = BufReader::new(&self.socket).take(MAX_UNADMITTED_BYTES);
        let masking = self.run.environment.config.masking();
        while let Some(message) = read_message(&mut reader)? {
            let Message::Request(request_seq, request) = message else { continue };
            let result = sync::contain(|| self.answer(&request));
            let (succeeded, command) = (result.is_ok(), request.command.clone());
            let result = result.map_err(|cause| masking.text(&cause.to_string()).into_owned());
            self.send(Message::Response(RawResponse { request_seq, command, result }))?;
            match request.command.as_str() {
                "initialize" => self.event("initialized", Map::new().into())?,
                "attach" | "launch" if succeeded => self.run.update(|_| self.admitted.store(true, Ordering::SeqCst)),
                "attach" | "launch" | "disconnect" => break,
                _ => {}
            }
            if self.is_admitted() {
                reader.set_limit(MAX_MESSAGE_BYTES);
            }
        }
        Ok(())
    }

    fn answer(&self, request: &RawRequest) -> Result<Value> {
        let arguments: Arguments = dap::from_body(request.arguments.clone()).unwrap_or_default();
        Ok(match request.command.as_str() {
            "initialize" => json!({
                "supportsConfigurationDoneRequest": true,
                "supportsEvaluateForHovers": true,
                "supportsExceptionInfoRequest": true,
                "supportsDelayedStackTraceLoading": true,
            }),
            "attach" | "launch" => {
                if !same_token(&arguments.mirror_token, &self.mirror.token) {
                    bail!("The mirrorToken is missing or wrong. Use the token that expose_session returned.");
                }
                Map::new().into()
            }
            // An IDE sends these unasked, some before it has attached. Failing them would end its start-up.
            "configurationDone" | "setExceptionBreakpoints" | "cancel" | "disconnect" => Map::new().into(),
            "setBreakpoints" | "setFunctionBreakpoints" | "setDataBreakpoints" | "setInstructionBreakpoints" => {
                let wanted = arguments.breakpoints.len().max(arguments.lines.len()).min(MAX_BREAKPOINTS);
                let refusal = Breakpoint { message: Some(READ_ONLY.into()), ..Breakpoint::default() };
                dap::to_body(&BreakpointList { breakpoints: vec![refusal; wanted] })
            }
            _ if !self.is_admitted() => bail!("Attach first, with the mirrorToken that expose_session returned."),
            command => {
                // A person who is looking at the session keeps it from expiring.
                self.mirror.session.upgrade().inspect(|session| session.touch());
                let inspected = (self.mirror.inspector)(self.run, &Context::default(), request);
                inspected.unwrap_or_else(|| Err(error!("{READ_ONLY}, so `{command:.80}` is refused.")))?
            }
        })
    }
}
