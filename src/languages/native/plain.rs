//! Plans a start under lldb-dap alone, as on Windows. `DEBUG_MCP_PLAIN_LLDB=1` asks for it elsewhere, for the tests.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::binary::Binary;
use super::start::Built;
use super::{debugger, find, sysroot};
use crate::adapters::native::{Kind, PlainLldb};
use crate::dap::RawRequest;
use crate::error::{Attempt, Result, bail};
use crate::json::json;
use crate::languages::{Common, Plan, Role, Transport};
use crate::os::{self, Command, NamedStreams};
use crate::text;

const VALUES: &str = "On this system values are as LLDB reads them, so a variable that is not yet set, or was moved or \
    freed, shows stale content. A returned struct is not read, and a failed test stops only by a crash or a panic.";
const RUST_AS_CPP: &str = "LLDB evaluates an expression by the rules of C++, not those of Rust.";
const BUFFERED: &str = "On Windows, C and C++ keep their stdout in a buffer until they flush it or exit.";
const RUSTC_TIMEOUT: Duration = Duration::from_secs(5);

pub fn is_used() -> bool {
    os::IS_WINDOWS || env::var("DEBUG_MCP_PLAIN_LLDB").is_ok_and(|it| it == "1")
}

pub fn launch(common: &Common, built: &Built, binary: Binary) -> Result<Plan> {
    let body = json!({
        "args": built.args, "cwd": built.cwd.to_string_lossy(), "env": text::object(built.env.clone()), "disableASLR": false,
    });
    let streams = NamedStreams::new(&common.scratch, !binary.is_rust).attempt("make the program's pipes")?;
    let mut plan = plan(common, &built.path, binary, RawRequest::new("launch", body))?;
    PlainLldb::redirect(&mut plan.request.arguments, &streams.paths)?;
    plan.warnings.extend((os::IS_WINDOWS && !binary.is_rust).then(|| BUFFERED.into()));
    Ok(Plan { streams: Some(streams), ..plan })
}

/// `request` has the fields that only its kind of start has.
pub fn plan(common: &Common, program: &Path, binary: Binary, mut request: RawRequest) -> Result<Plan> {
    let (kind, path) = find::debugger(common)?;
    if kind != Kind::LldbDap {
        bail!("On this system only lldb-dap is used, not {}. Install LLVM, and leave out `adapter`.", kind.name());
    }
    let body = &mut request.arguments;
    for (name, value) in debugger::passed_options(kind, common) {
        body[name] = value;
    }
    // LLDB's own stop on entry is in the system's loader.
    let stops_in_main = common.stop_on_entry && request.command == "launch";
    let dialect = Arc::new(PlainLldb::new(common.exceptions, binary.is_rust, stops_in_main));
    body["program"] = json!(program.to_string_lossy());
    body["stopOnEntry"] = (common.stop_on_entry && !stops_in_main).into();
    dialect.prepare(body, binary.is_rust.then(|| rust_scripts(common)).flatten().as_deref())?;
    let mut plan =
        Plan::new(dialect, Transport::Stdio, request).with(Role::Adapter, Command::new(path).cwd(&common.cwd));
    plan.warnings = debugger::ignored_options(kind, common);
    plan.warnings.push(VALUES.into());
    plan.warnings.extend(binary.is_rust.then(|| RUST_AS_CPP.into()));
    plan.blind_spots.extend(binary.lack_of_debug_info(program));
    if binary.may_spawn {
        plan.blind_spots.push("Any child process will run without stopping.".into());
    }
    plan.runtime = Some(program.display().to_string());
    Ok(plan)
}

fn rust_scripts(common: &Common) -> Option<PathBuf> {
    let answer = os::output_of(&sysroot::query(None, &[], &common.cwd), RUSTC_TIMEOUT)?;
    Some(sysroot::folder(&answer, "lib/rustlib/etc"))
}
