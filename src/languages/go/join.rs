//! Debugging the Go programs below a command that is not debugged itself: a shell, `make`, or the go tool.
//!
//! Each is taken at the spawn gate, and gets a Delve of its own. `go.sh` sees to it that those which `go run` and
//! `go test` build can be debugged.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use super::binary::{self, Provenance};
use super::{OPTIONS, plan, settings};
use crate::adapters::delve::{Delve, DelveDialect, Origin, Settings};
use crate::dap::RawRequest;
use crate::error::{Attempt, Result, bail};
use crate::languages::{Common, Follower, Launch, Plan, Program, Role, Sighting, Transport, native};
use crate::os::{self, Addition, Command};

const SCRIPT: &str = include_str!("go.sh");
/// The script's variables, which it describes.
const REAL_GO: &str = "MCP_DEBUGGER_GO";
const OBSERVE: &str = "MCP_DEBUGGER_GO_OBSERVE";
const HAS_COUNTERS: &str = "MCP_DEBUGGER_GO_COUNTERS";
/// As much of the script's work as `GOFLAGS` can do.
const FLAGS: &str =
    "'-gcflags=all=-N -l' '-gcflags=-N -l -dwarf=true' '-ldflags=-s=false -w=false' -count=1 -timeout=0";

pub fn is_possible(launch: &Launch) -> bool {
    let go = os::find_program("go", &launch.common.cwd, &launch.env);
    native::obstacle(launch).is_none() && !go.is_some_and(|go| os::is_privileged_snap(&go))
}

pub fn as_guest(dlv: PathBuf, launch: &Launch, sighting: &Sighting) -> Result<Plan> {
    if let Some(obstacle) = native::obstacle(launch) {
        bail!("{obstacle}.");
    }
    let mut plan = following(dlv, &launch.common, &sighting.folder);
    if os::find_program("go", &sighting.folder, &launch.env).is_some() {
        plan.variables.push(Addition::folder("PATH", &write_script(&launch.common)?));
        plan.variables.extend(observe_variable(&launch.common));
    }
    if passes_script_by(launch, sighting) {
        plan.variables.push(Addition::options("GOFLAGS", FLAGS));
        plan.warnings.push(
            "The command chooses its own `go`, so the flags for debugging are in GOFLAGS, which hides any from \
             `go env -w`. A `go build` in it is unoptimised too."
                .into(),
        );
    }
    Ok(plan)
}

/// `go` is the go tool with the arguments that were typed.
pub fn under_go_tool(dlv: PathBuf, common: &Common, mut go: Command) -> Result<Plan> {
    let script = write_script(common)?.join("go").display().to_string();
    let real_go = std::mem::replace(&mut go.words[0], script);
    go.words.splice(0..0, shell());
    go = go.env(REAL_GO, &real_go);
    if let Some(Addition { name, value, .. }) = observe_variable(common) {
        go = go.env(name, value);
    }
    let plan = following(dlv, common, &common.cwd).with(Role::Program, Command { holds_children: true, ..go });
    Ok(Plan { runtime: Some(real_go), warnings: common.ignored_options(&OPTIONS, "Go"), ..plan })
}

fn following(dlv: PathBuf, common: &Common, folder: &Path) -> Plan {
    let stops_on_entry = common.stop_on_entry.into();
    let programs = Programs { dlv, common: common.clone(), folder: folder.to_owned(), stops_on_entry };
    let plan = Plan::new(Arc::new(DelveDialect::new()), Transport::None, RawRequest::new("launch", Value::Null));
    Plan { follower: Some(Arc::new(programs)), ..plan }
}

/// The words that run the script. Debian's `sh` drops variables such as `a.b`, and Bash passes them on. With `-p` it
/// takes no functions and no options from the environment.
fn shell() -> Vec<String> {
    // A `#!` line cannot quote.
    match os::find_program("bash", os::root_folder(), &[]).filter(|bash| !bash.to_string_lossy().contains(' ')) {
        Some(bash) => Command::new(bash).arg("-p").words,
        None => Command::new(os::standard_shell()).words,
    }
}

/// Gives its folder.
fn write_script(common: &Common) -> Result<PathBuf> {
    let folder = common.scratch.join("go-bin");
    let script = format!("#!{}\n{SCRIPT}", shell().join(" "));
    os::make_folder(&folder).and_then(|()| os::write_script(&folder.join("go"), &script)).attempt("write a script")?;
    Ok(folder)
}

fn observe_variable(common: &Common) -> Option<Addition> {
    let observe = common.observe.as_ref()?;
    Some(Addition::set(OBSERVE, if observe.coverage || observe.calls.is_some() { "counters" } else { "tests" }))
}

/// Whether the command shows a `go run` or `go test` that is named by its path, or that follows a change of `PATH`.
fn passes_script_by(launch: &Launch, sighting: &Sighting) -> bool {
    let (Some([go, arguments @ ..]), Program::Command(words)) = (sighting.command.as_deref(), &launch.program) else {
        return false;
    };
    let mut parts = words.iter().flat_map(|word| word.split([' ', ';', '&', '(', '\n']));
    let changes_path = parts.any(|part| part.starts_with("PATH="));
    os::file_name(go) == "go"
        && arguments.iter().any(|word| word == "run" || word == "test")
        && (os::has_folder(go) || changes_path)
}

struct Programs {
    dlv: PathBuf,
    common: Common,
    /// Where the command works.
    folder: PathBuf,
    /// `stopOnEntry` is meant for the next program.
    stops_on_entry: AtomicBool,
}

impl Programs {
    /// Whether a binary that cannot be debugged is known to hold the user's code.
    fn is_missed(&self, path: &Path, provenance: &Provenance) -> bool {
        let Provenance::Module(module) = provenance else {
            return path.starts_with(&self.folder) || path.to_string_lossy().contains("go-build");
        };
        let declares = |text: String| text.lines().any(|line| line.split_whitespace().eq(["module", module]));
        let starts = self.common.breakpoint_files.iter().map(PathBuf::as_path).chain([path, &self.folder]);
        starts.flat_map(Path::ancestors).any(|folder| os::read_text(&folder.join("go.mod"), 1).is_ok_and(declares))
    }
}

impl Follower for Programs {
    fn follows_without_libc(&self) -> bool {
        true
    }

    fn plan(&self, pid: u32) -> Result<Option<Plan>> {
        let Some(path) = os::executable_of(pid).filter(|path| !os::is_system_program(path)) else { return Ok(None) };
        let Some(provenance) = binary::provenance(&path).filter(|it| *it != Provenance::Tool) else { return Ok(None) };
        if !binary::is_debuggable(&path) {
            if self.is_missed(&path, &provenance) {
                bail!(
                    "{} has no debug information. Build it without -s and -w. `go run` and `go test` leave it out \
                     unless `go` is found on the PATH that the command was given, or GOFLAGS is \"{FLAGS}\".",
                    os::file_name(&path.to_string_lossy())
                );
            }
            return Ok(None);
        }
        let is_helper = os::parent_of(pid).and_then(os::executable_of).is_some_and(|parents| parents == path);
        let origin = Origin::Gated { pid, is_helper };
        let delve = Delve::new(Settings {
            binary_with_counters: os::has_variable(pid, HAS_COUNTERS).then_some(path),
            stop_on_entry: self.stops_on_entry.swap(false, Ordering::SeqCst),
            ..settings(self.dlv.clone(), origin, &self.common, &[self.folder.clone(), self.common.cwd.clone()])
        });
        plan(delve, &self.common, "attach", &OPTIONS).map(Some)
    }
}
