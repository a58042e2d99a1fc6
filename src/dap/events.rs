//! The events that the core acts on.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::extension::{self, FactEvent, Record, TraceEvent};
use super::observing::{self, Observation};
use super::{Breakpoint, Capabilities, RawEvent, Stopped, from_body};
use crate::os::Status;

#[derive(Debug)]
pub enum Event {
    Initialized,
    Capabilities(Capabilities),
    Process {
        pid: u32,
        name: String,
        is_main: bool,
    },
    Stopped(Box<Stopped>),
    ThreadExited(i64),
    BreakpointChanged(Breakpoint),
    Output {
        category: OutputCategory,
        text: String,
    },
    Exited(Option<Status>),
    /// With `dismiss`, the run may outlast the first connection.
    Terminated {
        dismiss: bool,
    },
    Record(Record),
    Fact(FactEvent),
    Trace(TraceEvent),
    Observed(Observation),
    /// Why some of the user's code may run unseen.
    Blind(String),
    /// Why a child process is not being debugged.
    Undebugged(String),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputCategory {
    Stdout,
    Stderr,
    Important,
    Telemetry,
    #[default]
    #[serde(other)]
    Console,
}

/// The fields of all the small events.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields {
    reason: String,
    name: String,
    system_process_id: Option<u32>,
    thread_id: Option<i64>,
    breakpoint: Option<Breakpoint>,
    capabilities: Capabilities,
    category: OutputCategory,
    output: String,
    exit_code: Option<i64>,
    mcp_main: bool,
    mcp_signal: Option<String>,
    mcp_dismiss: bool,
}

impl Event {
    /// `None` for an event that the core has no use for, or cannot read. A stop or an end counts however malformed.
    pub fn from_raw(RawEvent { name, body }: RawEvent) -> Option<Self> {
        Some(match name.as_str() {
            "initialized" => Self::Initialized,
            "capabilities" => Self::Capabilities(read::<Fields>(body)?.capabilities),
            "process" => {
                let fields: Fields = read(body)?;
                Self::Process { pid: fields.system_process_id?, name: fields.name, is_main: fields.mcp_main }
            }
            "stopped" => Self::Stopped(read(body).unwrap_or_default()),
            "thread" => Self::ThreadExited(read::<Fields>(body).filter(|fields| fields.reason == "exited")?.thread_id?),
            "breakpoint" => {
                Self::BreakpointChanged(read::<Fields>(body).filter(|fields| fields.reason != "removed")?.breakpoint?)
            }
            "output" => {
                let fields: Fields = read(body)?;
                Self::Output { category: fields.category, text: fields.output }
            }
            "exited" => {
                let fields: Fields = read(body)?;
                let code = fields.exit_code.map(|code| Status::Code(code as i32));
                Self::Exited(fields.mcp_signal.map(Status::Signal).or(code))
            }
            "terminated" => Self::Terminated { dismiss: read::<Fields>(body).is_some_and(|fields| fields.mcp_dismiss) },
            extension::RECORD => Self::Record(read(body)?),
            extension::FACT => Self::Fact(read(body)?),
            extension::TRACE => Self::Trace(read(body).unwrap_or_else(TraceEvent::malformed)),
            observing::TEST => Self::observed(body, Observation::Test),
            observing::FAILING => Self::observed(body, Observation::Failing),
            observing::CODE => Self::observed(body, Observation::Code),
            observing::RAN => Self::observed(body, Observation::Ran),
            observing::CALLS => Self::observed(body, Observation::Calls),
            extension::BLIND => Self::Blind(read::<Fields>(body)?.reason),
            extension::UNDEBUGGED => Self::Undebugged(read::<Fields>(body)?.reason),
            _ => return None,
        })
    }

    fn observed<T: DeserializeOwned>(body: serde_json::Value, kind: fn(T) -> Observation) -> Self {
        match from_body(body) {
            Ok(event) => Self::Observed(kind(event)),
            Err(cause) => Self::Blind(format!("Some of the adapter's account of the run could not be read: {cause}.")),
        }
    }
}

fn read<T: DeserializeOwned>(body: serde_json::Value) -> Option<T> {
    from_body(body).inspect_err(|cause| log::debug!("ignoring a malformed DAP event: {cause}")).ok()
}
