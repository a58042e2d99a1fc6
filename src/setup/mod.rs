//! `doctor` and `install`: the only code that may fetch anything, and never from a tool call.

mod trial;

use std::process::{self, Stdio};

use serde_json::Value;

use self::trial::Trial;
use crate::Debugger;
use crate::error::{Attempt, Result, bail};
use crate::json::{ToJson, records};
use crate::languages::{Install, Language};
use crate::os::{self, Command};

records! {
    struct Doctor {
        system: Option<String>,
        languages: Vec<Examined>,
    }

    struct Examined {
        language: String,
        display_name: String,
        available: bool,
        found: Vec<Found>,
        fix: Option<String>,
        note: Option<String>,
        run: Option<Trial>,
    }

    struct Found {
        name: String,
        path: String,
    }
}

pub fn doctor(debugger: &Debugger, runs_samples: bool) -> Value {
    let examine = |language: &dyn Language| {
        let (about, probe) = (language.about(), debugger.probe(language));
        let found = probe
            .found
            .iter()
            .map(|(name, path)| Found { name: name.to_string(), path: path.to_string_lossy().into() });
        Examined {
            language: about.id.to_owned(),
            display_name: about.display_name.to_owned(),
            available: probe.missing.is_none(),
            found: found.collect(),
            run: (runs_samples && probe.missing.is_none()).then(|| Trial::of(debugger, about.id)).flatten(),
            fix: probe.missing,
            note: probe.note,
        }
    };
    let system =
        runs_samples.then(|| format!("mcp-debugger {} on {}", env!("CARGO_PKG_VERSION"), os::describe_system()));
    Doctor { system, languages: debugger.languages().iter().map(|language| examine(&**language)).collect() }.to_value()
}

pub fn install(language: &dyn Language) -> Result<String> {
    let commands = match language.install()? {
        Install::Needless(reason) => return Ok(reason),
        Install::Commands(commands) => commands,
    };
    commands.iter().try_for_each(run)?;
    match language.probe().missing {
        None => Ok(format!("{} is ready to debug.", language.about().display_name)),
        Some(missing) => bail!("The install ran, but the language still does not work. {missing}"),
    }
}

/// The installer's own output goes to the user's terminal.
fn run(command: &Command) -> Result<()> {
    let (typed, mut words) = (command.words.join(" "), command.words.iter());
    let mut process = process::Command::new(words.next().map_or("", String::as_str));
    process.args(words).stdin(Stdio::null()).stdout(std::io::stderr());
    if let Some(cwd) = &command.cwd {
        process.current_dir(cwd);
    }
    command.apply_env(&mut process);
    let status = process.status().attempt(format_args!("run `{typed}`"))?;
    if !status.success() {
        bail!("`{typed}` failed ({status}). Its output above says why.");
    }
    Ok(())
}
