//! Debugs the JVMs that a shell, a script or a build tool starts.
//!
//! `JAVA_TOOL_OPTIONS` would reach them all, but it makes each print a line, and one with an agent of its own refuse to
//! start. So each `java` is met at the spawn gate, and one of its arguments is replaced by an `@file` that holds that
//! argument and ours. The adapter starts with the first JVM that is to be debugged.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Map, Value};

use super::build_tools::{self, Treatment};
use super::jvm_line::JvmLine;
use super::{jdk, sources};
use crate::adapters::jdi::{self, JdiDialect};
use crate::dap::RawRequest;
use crate::error::{Attempt, Result, bail};
use crate::json::json;
use crate::languages::{Common, Finished, Injector, Launch, Plan, Sighting, Step, Transport, native};
use crate::os::{self, Addition, HeldArguments};

const ATTACH: &str = "Start the JVM with -agentlib:jdwp=transport=dt_socket,server=y,suspend=y,address=127.0.0.1:5005 \
                      (`mvn test -Dmaven.surefire.debug`, `gradle test --debug-jvm`), then call attach_to_process.";
const MAX_FILE: u64 = 8 << 20;

struct Jvms {
    common: Common,
    env: Vec<(String, String)>,
    settings: Value,
    files_so_far: AtomicU32,
}

pub fn plan(launch: &Launch, sighting: &Sighting) -> Result<Plan> {
    if let Some(obstacle) = native::obstacle(launch) {
        bail!("{obstacle}. {ATTACH}");
    }
    let mut settings = sources::settings(&launch.common, std::slice::from_ref(&sighting.folder), &[])?;
    settings["stopOnEntry"] = json!(launch.common.stop_on_entry);
    let mut plan = Plan::new(Arc::new(JdiDialect::new()), Transport::None, RawRequest::new("attach", Value::Null));
    plan.variables.push(Addition::room());
    plan.injector = Some(injector(launch, settings));
    Ok(plan)
}

/// For the JVMs that a launched one starts through other programs. The gate would take the privileges from a
/// set-user-ID child, unless the server is root.
pub fn below_own_launch(launch: &Launch, settings: Value) -> Option<Arc<dyn Injector>> {
    (os::uid() == 0 && native::obstacle(launch).is_none()).then(|| injector(launch, settings))
}

fn injector(launch: &Launch, settings: Value) -> Arc<dyn Injector> {
    // Its launch has warned of the options already.
    let common = Common { options: Map::new(), ..launch.common.clone() };
    Arc::new(Jvms { common, env: launch.env.clone(), settings, files_so_far: AtomicU32::new(0) })
}

impl Injector for Jvms {
    fn inject(&self, pid: u32, adapter_port: &dyn Fn() -> Result<u16>) -> Result<()> {
        let Some(java) = os::executable_of(pid) else { return Ok(()) };
        if os::gains_privileges(&java) {
            let shown = java.display();
            bail!(
                "{shown} is set-user-ID or a snap, and runs without its privileges unless `env` has MCP_DEBUGGER_CHILDREN=0."
            );
        }
        if !java.ends_with("java") {
            return Ok(());
        }
        let held = HeldArguments::read(pid).attempt("read the arguments of a JVM")?;
        let line = JvmLine::read(&held);
        // A process comes to the gate more than once, and a JVM may hand its options on to its children.
        if line.mentions(&self.common.scratch.to_string_lossy()) {
            return Ok(());
        }
        match build_tools::treatment(&line)? {
            Treatment::Leave => Ok(()),
            Treatment::RerunTests { after } => {
                check_reachable(&held, &line, &java)?;
                let script = self.common.scratch.join("rerun-tests.gradle");
                if !script.exists() {
                    write(&script, build_tools::GRADLE_SCRIPT.as_bytes())?;
                }
                let options = ["--no-daemon", "--init-script", &script.to_string_lossy()];
                self.surround(&held, after, &[], &options)
            }
            Treatment::Debug => {
                if line.has_agent() {
                    if line.mentions(jdi::AGENT) {
                        return Ok(());
                    }
                    bail!("a JVM has a debug agent of its own. Use attach_to_process in another session.");
                }
                check_reachable(&held, &line, &java)?;
                let agent = format!("{}{}", jdi::AGENT, adapter_port()?);
                self.surround(&held, 1, &[&agent], &[])
            }
        }
    }

    fn adapter(&self, pid: u32, done: &[Finished]) -> Result<Step> {
        let jdk = jdk::find(os::executable_of(pid).as_deref(), &self.env)?;
        let mut step = super::start(&jdk, &self.common, done, RawRequest::new("attach", self.settings.clone()), &[])?;
        if let Step::Start(plan) = &mut step {
            plan.processes.iter_mut().for_each(|(_, command)| command.words.push(jdi::LISTEN.to_owned()));
        }
        Ok(step)
    }
}

impl Jvms {
    /// Puts more arguments before and after the one at `index`, which is no later than the main class.
    fn surround(&self, held: &HeldArguments, index: usize, before: &[&str], after: &[&str]) -> Result<()> {
        let Some(word) = held.words.get(index) else { return Ok(()) };
        let mut text = vec![];
        before.iter().for_each(|word| quote(word.as_bytes(), &mut text));
        match word.strip_prefix(b"@") {
            // One such file cannot name another.
            Some(name) if !name.is_empty() && !name.starts_with(b"@") => {
                let theirs = held.working_folder().join(&*String::from_utf8_lossy(name));
                os::open_regular(&theirs)
                    .and_then(|file| file.take(MAX_FILE).read_to_end(&mut text))
                    .attempt(format_args!("read a JVM's {}", String::from_utf8_lossy(word)))?;
                text.push(b'\n');
            }
            _ => quote(word, &mut text),
        }
        after.iter().for_each(|word| quote(word.as_bytes(), &mut text));
        let file = self.common.scratch.join(format!("jvm-{}", self.files_so_far.fetch_add(1, Ordering::Relaxed)));
        write(&file, &text)?;
        held.replace(index, &format!("@{}", file.display())).attempt("add to the arguments of a JVM")
    }
}

/// A JVM refuses to start if it cannot read the file, load the agent or call the adapter.
fn check_reachable(held: &HeldArguments, line: &JvmLine, java: &Path) -> Result<()> {
    if !held.shares_our_view() {
        bail!("a JVM runs as another user, or in a sandbox. Attach to it by port.");
    }
    // Java 8, which has no `@file`, keeps it in a folder further down.
    if !java.parent().is_some_and(|bin| bin.with_file_name("lib").join("libjdwp.so").exists()) {
        bail!("{} has no lib/libjdwp beside it: it is older than Java 9, or a reduced runtime.", java.display());
    }
    if line.mentions("--disable-@files") {
        bail!("a JVM was started with --disable-@files.");
    }
    Ok(())
}

fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    os::create_private(file).and_then(|mut it| it.write_all(bytes)).attempt(format_args!("write {}", file.display()))
}

/// Appends one argument as the launcher reads it from a file.
fn quote(word: &[u8], text: &mut Vec<u8>) {
    text.push(b'"');
    for byte in word {
        match byte {
            b'"' | b'\\' => text.extend([b'\\', *byte]),
            b'\n' => text.extend(b"\\n"),
            b'\r' => text.extend(b"\\r"),
            _ => text.push(*byte),
        }
    }
    text.extend(b"\"\n");
}
