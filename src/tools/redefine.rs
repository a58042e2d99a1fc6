//! The tool that swaps classes in a running program.

use std::sync::Arc;

use super::schema::arguments;
use super::{Call, Effect, Tool, report};
use crate::dap::{Capability, requests};
use crate::error::{Result, bail};
use crate::json::records;
use crate::ops::paths;
use crate::session::{Session, State, TargetId};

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

records! {
    struct Redefined {
        message: String,
        redefined: Vec<String>,
        redefined_count: u64,
        failed: Vec<FailedClass>,
        failed_count: u64,
        replanted_breakpoints: u64,
        skipped_not_loaded: u64,
        scanned_files: u64,
        newest_timestamp: u64,
    }

    struct FailedClass {
        fqcn: String,
        error: String,
    }
}

fn redefine(call: &Call<'_>, session: &Arc<Session>, arguments: Redefine) -> Result<Redefined> {
    let run = session.started()?;
    let jvms: Vec<TargetId> = run.read(|state| {
        let able = state.debugged().filter(|target| target.supports(Capability::Redefine) && !target.is_terminated());
        able.map(|target| target.id()).collect()
    });
    if jvms.is_empty() {
        if run.read(State::is_over) {
            return Err(run.read(State::gone));
        }
        bail!("Only Java can swap classes in a running program, and no JVM is being debugged. Use restart_debugging.");
    }
    let folder = paths::absolute(&session.cwd(), &arguments.classes_dir);
    if !folder.is_dir() {
        bail!("{} is not a folder. Give the root of the class files, such as target/classes.", folder.display());
    }
    let request =
        requests::Redefine { classes_dir: folder.to_string_lossy().into(), since_timestamp: arguments.since_timestamp };
    let deadline = report::deadline(arguments.timeout.filter(|ms| *ms > 0), DEFAULT_TIMEOUT_MS);
    let mut answers = vec![];
    for jvm in jvms {
        answers.push(run.answer(call.context, run.send(jvm, &request), deadline)?);
    }
    let answer = answers.into_iter().reduce(combine).unwrap_or_default();
    if answer.scanned_files == 0 {
        bail!("{} holds no class files. Compile first, or give the compiler's output folder.", folder.display());
    }
    Ok(Redefined {
        message: format!("Redefined {} classes; {} failed", answer.redefined_count, answer.failed_count),
        redefined: answer.redefined,
        redefined_count: answer.redefined_count,
        failed: answer.failed.into_iter().map(|class| FailedClass { fqcn: class.fqcn, error: class.error }).collect(),
        failed_count: answer.failed_count,
        replanted_breakpoints: answer.replanted_breakpoints,
        skipped_not_loaded: answer.skipped_not_loaded,
        scanned_files: answer.scanned_files,
        newest_timestamp: answer.newest_timestamp,
    })
}

/// A class counts once, however many JVMs have it. It can be both swapped in one and refused by another.
fn combine(mut all: requests::Redefined, other: requests::Redefined) -> requests::Redefined {
    let changed = all.skipped_not_loaded + all.redefined.len() as u64 + only_failed(&all);
    all.redefined.extend(other.redefined);
    all.redefined.sort();
    all.redefined.dedup();
    all.failed.extend(other.failed);
    all.failed.sort_by(|one, other| one.fqcn.cmp(&other.fqcn));
    all.failed.dedup_by(|one, other| one.fqcn == other.fqcn);
    all.redefined_count = all.redefined.len() as u64;
    all.failed_count = all.failed.len() as u64;
    all.skipped_not_loaded = changed.saturating_sub(all.redefined_count + only_failed(&all));
    all.replanted_breakpoints = all.replanted_breakpoints.max(other.replanted_breakpoints);
    all
}

fn only_failed(answer: &requests::Redefined) -> u64 {
    answer.failed.iter().filter(|class| !answer.redefined.contains(&class.fqcn)).count() as u64
}
