//! The tool that swaps classes in a running program.

use std::sync::Arc;

use serde_json::{Value, json};

use super::schema::arguments;
use super::{Call, Effect, Tool, report};
use crate::error::{Result, bail};
use crate::ops::paths;
use crate::session::{Session, TargetId};

/// Our addition to DAP, whose response is this tool's reply, and the capability that announces it.
const REQUEST: &str = "mcpRedefine";
const CAPABILITY: &str = "supportsMcpRedefine";
const DEFAULT_TIMEOUT_MS: u64 = 30_000;

pub fn tools() -> Vec<Tool> {
    vec![Tool::on_session("redefine_classes", Effect::Runs, "Java: hot-swap recompiled classes.", redefine)]
}

arguments! {
    struct Redefine {
        /// Root of the .class files
        classes_dir: String,
        /// Only files newer than this newestTimestamp
        since_timestamp: Option<u64>,
        /// ms
        timeout: Option<u64>,
    }
}

fn redefine(call: &Call<'_>, session: &Arc<Session>, arguments: Redefine) -> Result<Value> {
    let run = session.started()?;
    if !run.read(|state| state.targets.get(&TargetId::ROOT).is_none_or(|root| root.supports(CAPABILITY))) {
        bail!("Only Java can swap classes in a running program. Use restart_debugging.");
    }
    let folder = paths::absolute(&session.cwd(), &arguments.classes_dir);
    if !folder.is_dir() {
        bail!("{} is not a folder. Give the root of the class files, such as target/classes.", folder.display());
    }
    let body = json!({"classesDir": folder.to_string_lossy(), "sinceTimestamp": arguments.since_timestamp});
    let deadline = report::deadline(arguments.timeout.filter(|ms| *ms > 0), DEFAULT_TIMEOUT_MS);
    let mut reply: Value = run.answer(call.context, run.send(TargetId::ROOT, REQUEST, body), deadline)?;
    if reply["scannedFiles"] == 0 {
        bail!("{} holds no class files. Compile first, or give the compiler's output folder.", folder.display());
    }
    reply["message"] = format!("Redefined {} classes; {} failed", reply["redefinedCount"], reply["failedCount"]).into();
    Ok(reply)
}
