//! Turns a launch's settings into those of a native debugger, and its start into a plan.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::binary::{Binary, DebugInfo};
use super::find;
use crate::adapters::Exceptions;
use crate::adapters::native::{self, Ctest, Debuggee, Debugger, Kind, LLDB_OPTIONS, Origin};
use crate::dap::RawRequest;
use crate::error::{Attempt, Result};
use crate::languages::{Common, Plan, Role, Transport};

/// Finds the debugger, and puts the inspector where it will load it from.
pub fn prepare(common: &Common, source_folders: &[PathBuf], follows_children: bool) -> Result<Debugger> {
    let (kind, path) = find::debugger(common)?;
    native::write_inspector(&common.scratch).attempt("write the inspector")?;
    Ok(Debugger {
        kind,
        path,
        scratch: common.scratch.clone(),
        options: passed_options(kind, common),
        source_folders: source_folders.iter().chain([&common.cwd]).cloned().collect(),
        stops_at_crashes: common.exceptions != Exceptions::None,
        just_my_code: common.just_my_code,
        follows_children,
        samplers: 1,
    })
}

fn known_options(kind: Kind) -> &'static [&'static str] {
    if kind == Kind::Gdb { &[] } else { LLDB_OPTIONS }
}

pub fn passed_options(kind: Kind, common: &Common) -> Map<String, Value> {
    let mut options = common.options.clone();
    options.retain(|name, _| known_options(kind).contains(&name.as_str()));
    options
}

pub fn ignored_options(kind: Kind, common: &Common) -> Vec<String> {
    common.ignored_options(&[known_options(kind), &["program"]].concat(), kind.name())
}

/// The plan of a run whose debugged processes all come as children.
pub fn plan_for_children_only(debugger: &Debugger, ctest: Option<Arc<Ctest>>) -> Plan {
    let request = RawRequest::new("launch", Value::Null);
    Plan::new(debugger.dialect(Debuggee { ctest, ..Debuggee::default() }), Transport::FirstChild, request)
}

pub fn debuggee(path: &Path, binary: Binary, origin: Origin) -> Debuggee {
    Debuggee {
        program: path.to_owned(),
        origin,
        is_rust: binary.is_rust,
        has_separate_debug_file: binary.debug_info == DebugInfo::Apart,
        ..Debuggee::default()
    }
}

pub fn plan(debugger: &Debugger, debuggee: Debuggee) -> Result<Plan> {
    let start = debugger.start(&debuggee)?;
    let transport = start.listener.map_or(Transport::Stdio, Transport::Accept);
    Ok(Plan::new(debugger.dialect(debuggee), transport, start.request).with(Role::Adapter, start.command))
}
