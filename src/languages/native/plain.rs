//! Plans a start under lldb-dap alone, as on Windows. `DEBUG_MCP_PLAIN_LLDB=1` asks for it elsewhere, for the tests.

use std::env;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::binary::Binary;
use super::find;
use super::start::Built;
use crate::adapters::native::{Kind, LLDB_OPTIONS, PlainLldb};
use crate::dap::RawRequest;
use crate::error::{Result, bail};
use crate::json::json;
use crate::languages::{Common, Plan, Role, Transport};
use crate::os::{self, Command};
use crate::text;

const VALUES: &str = "On this system values are as LLDB reads them, so a variable that is not yet set, or was moved or \
    freed, shows stale content. A trace lacks the returned value, and a failed test stops only by a crash or a panic.";
const STREAMS: &str =
    "The program gets no stdin, its stderr may come as stdout, and on Windows its output needs LLDB 23.";

pub fn is_used() -> bool {
    os::IS_WINDOWS || env::var("DEBUG_MCP_PLAIN_LLDB").is_ok_and(|it| it == "1")
}

pub fn launch(common: &Common, built: &Built, binary: Binary) -> Result<Plan> {
    let body = json!({
        "args": built.args, "cwd": built.cwd.to_string_lossy(), "env": text::object(built.env.clone()), "disableASLR": false,
    });
    let mut plan = plan(common, &built.path, binary, RawRequest::new("launch", body))?;
    plan.warnings.push(STREAMS.into());
    Ok(plan)
}

/// `request` has the fields that only its kind of start has.
pub fn plan(common: &Common, program: &Path, binary: Binary, mut request: RawRequest) -> Result<Plan> {
    let (kind, path) = find::debugger(common)?;
    if kind != Kind::LldbDap {
        bail!("On this system only lldb-dap is used, not {}. Install LLVM, and leave out `adapter`.", kind.name());
    }
    let body = &mut request.arguments;
    for (name, value) in common.options.iter().filter(|(name, _)| LLDB_OPTIONS.contains(&name.as_str())) {
        body[name] = value.clone();
    }
    // LLDB's own stop on entry is in the system's loader.
    let stops_in_main = common.stop_on_entry && request.command == "launch";
    let dialect = Arc::new(PlainLldb::new(common.exceptions, binary.is_rust, stops_in_main));
    body["program"] = json!(program.to_string_lossy());
    body["stopOnEntry"] = (common.stop_on_entry && !stops_in_main).into();
    let theirs: Vec<Value> = serde_json::from_value(body["initCommands"].take()).unwrap_or_default();
    body["initCommands"] = dialect.commands().map(Value::from).chain(theirs).collect();
    let mut plan =
        Plan::new(dialect, Transport::Stdio, request).with(Role::Adapter, Command::new(path).cwd(&common.cwd));
    plan.warnings = common.ignored_options(&[LLDB_OPTIONS, &["program"]].concat(), kind.name());
    plan.warnings.push(VALUES.into());
    plan.blind_spots.extend(binary.lack_of_debug_info(program));
    if binary.may_spawn {
        plan.blind_spots.push("Any child process will run without stopping.".into());
    }
    plan.runtime = Some(program.display().to_string());
    Ok(plan)
}
