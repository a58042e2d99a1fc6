//! Debugs a language's sample through the tools, as a client would.

use std::fs;
use std::time::Instant;

use serde_json::{Value, json};

use crate::Debugger;
use crate::error::{Attempt, Result, bail};
use crate::json::records;
use crate::languages::{self, Sample};
use crate::os::{self, PrivateDir};

/// A first run may have to compile an adapter, or Go's standard library.
const WAIT_MS: u64 = 180_000;

records! {
    #[derive(Default)]
    pub struct Trial {
        works: Option<bool>,
        ms: Option<u64>,
        error: Option<String>,
        skipped: Option<String>,
    }
}

impl Trial {
    /// `None` for a language that has no sample.
    pub fn of(debugger: &Debugger, language: &str) -> Option<Self> {
        let sample = languages::sample_of(language)?;
        if let Some(compiler) = sample.compiler.filter(|name| os::find_program(name, os::root_folder(), &[]).is_none())
        {
            return Some(Self {
                skipped: Some(format!("there is no {compiler} to build a program")),
                ..Self::default()
            });
        }
        let began = Instant::now();
        let error = debug(debugger, language, sample).err().map(|cause| cause.to_string());
        Some(Self { works: Some(error.is_none()), ms: Some(began.elapsed().as_millis() as u64), error, skipped: None })
    }
}

fn debug(debugger: &Debugger, language: &str, sample: &Sample) -> Result<()> {
    let folder = PrivateDir::new()?;
    let _guard = debugger.guard(&folder);
    fs::write(folder.path().join(sample.file), sample.source).attempt("write the sample")?;
    let line = sample.source.lines().position(|line| line.contains(Sample::MARK)).unwrap_or_default() + 1;
    let launch = json!({"command": sample.file, "language": language, "cwd": folder.path().to_string_lossy(),
        "breakpoints": [{"file": sample.file, "line": line}], "waitMs": WAIT_MS});
    let stop = debugger.call("debug_command", launch).body;
    let session = &stop["sessionId"];
    let outcome = expect("stop at a breakpoint", &stop, stop["location"]["line"] == line).and_then(|()| {
        let read = debugger.call("evaluate_expression", json!({"sessionId": session, "expression": "answer"})).body;
        expect("read a variable", &read, read["result"] == "42")?;
        let end = debugger.call("continue_execution", json!({"sessionId": session, "waitMs": WAIT_MS})).body;
        expect("run on to the end", &end, end["exitCode"] == 0 && end["output"].as_str().map(str::trim) == Some("42"))
    });
    if session.is_string() {
        debugger.call("close_debug_session", json!({"sessionId": session}));
    }
    outcome
}

fn expect(step: &str, reply: &Value, holds: bool) -> Result<()> {
    if !holds {
        bail!("It could not {step}: {}", reply["error"].as_str().map_or_else(|| reply.to_string(), str::to_owned));
    }
    Ok(())
}
