//! Runs `ctest` undebugged, and debugs the tests that it starts. A debugger would take seconds to read its libraries.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::binary::{self, Binary};
use super::start::{self, Launched, value_of};
use crate::adapters::native::{Ctest, CtestTest};
use crate::error::{Result, bail};
use crate::languages::{Finished, Launch, Step};
use crate::os::{self, Command};

/// How the options begin with which ctest configures, builds or runs a script, even when asked for a listing.
const OTHER_MODES: [&str; 9] =
    ["-S", "--script", "-D", "--dashboard", "-M", "--test-model", "-T", "--test-action", "--build-and-test"];
/// The properties with which a test may pass though its exit code is not zero.
const OVER_EXIT_CODE: [&str; 3] = ["WILL_FAIL", "PASS_REGULAR_EXPRESSION", "SKIP_REGULAR_EXPRESSION"];
const LIST: &str = "--show-only=json-v1";
const LISTING_TIME: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct Listing {
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    name: String,
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

impl Test {
    fn property(&self, name: &str) -> Option<&Value> {
        self.properties.iter().find(|property| property.name == name).map(|property| &property.value)
    }

    fn skip_code(&self) -> Option<u8> {
        let overrules = |name: &&str| self.property(name).is_some_and(|value| *value != false);
        let code = self.property("SKIP_RETURN_CODE").and_then(Value::as_u64).unwrap_or(0);
        u8::try_from(code).ok().filter(|_| !OVER_EXIT_CODE.iter().any(overrules))
    }
}

pub fn is_ctest(program: &Path) -> bool {
    program.file_name().is_some_and(|name| name == "ctest")
}

/// The one step before the start lists the tests.
pub fn next(program: &Path, args: &[String], launch: &Launch, done: &[Finished]) -> Result<Step> {
    if !os::is_executable(program) {
        bail!("ctest was not found. Install CMake (`sudo apt install cmake`), or name a test's binary.");
    }
    let command = Command::new(program).args(args).cwd(&launch.common.cwd).envs(&launch.env);
    let can_list = can_list(args);
    if can_list && done.is_empty() {
        return Ok(Step::Run(command.arg(LIST)));
    }
    let listing = done.first().and_then(|listed| serde_json::from_str::<Listing>(&listed.stdout).ok());
    let folder = launch.common.cwd.join(value_of(args, "--test-dir").unwrap_or_default());
    let first = listing.as_ref().and_then(|listing| first_binary(&listing.tests, &folder));
    let observe = launch.common.observe.clone();
    if observe.is_some() && (!can_list || args.iter().any(|word| word == "-Q" || word == "--quiet")) {
        bail!(
            "ctest's tests cannot be told apart with these options. Build first, then give a plain `ctest`, without -Q."
        );
    }
    let ctest = Arc::new(Ctest::new(observe));
    let warning = adopt(&ctest, listing, args, &folder);
    let first = first.unwrap_or_default();
    let launched = Launched { first: &first, idle: &[program], suites: ctest.samplers(), ctest: Some(ctest) };
    let mut step = start::launch_through(launch, command, launched)?;
    if let Step::Start(plan) = &mut step {
        plan.warnings.extend(warning);
    }
    Ok(step)
}

/// Lists the tests of a ctest that a wrapper has just started, and that waits. Gives the warning on its timer.
pub fn list_running(ctest: &Ctest, program: &Path, pid: u32) -> Option<String> {
    let mut command = os::invocation_of(pid)?;
    *command.words.first_mut()? = program.to_string_lossy().into_owned();
    let args = command.words[1..].to_vec();
    let folder = command.cwd.clone()?.join(value_of(&args, "--test-dir").unwrap_or_default());
    let printed = can_list(&args).then(|| os::output_of(&command.arg(LIST), LISTING_TIME)).flatten();
    adopt(ctest, printed.and_then(|printed| serde_json::from_str(&printed).ok()), &args, &folder)
}

fn can_list(args: &[String]) -> bool {
    !args.iter().any(|word| OTHER_MODES.iter().any(|start| word.starts_with(start)))
}

/// Gives the warning on ctest's timer.
fn adopt(ctest: &Ctest, listing: Option<Listing>, args: &[String], folder: &Path) -> Option<String> {
    let Some(Listing { tests }) = listing else {
        return Some("ctest's timer cannot be held, so a test with a timeout may fail while it is paused.".into());
    };
    ctest.expect(described(&tests));
    timer_warning(&tests, default_timeout(args, folder))
}

fn described(tests: &[Test]) -> Vec<CtestTest> {
    let mut programs = HashMap::new();
    let describe = |test: &Test| {
        let program = test.command.first().cloned().unwrap_or_default();
        let has_cases = *programs.entry(program).or_insert_with_key(|path| binary::has_googletest(Path::new(path)));
        CtestTest { name: test.name.clone(), command: test.command.clone(), has_cases, skip_code: test.skip_code() }
    };
    tests.iter().map(describe).collect()
}

/// A test may also be a script, or an interpreter from anywhere.
fn first_binary(tests: &[Test], folder: &Path) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    let mut programs = tests.iter().filter_map(|test| Path::new(test.command.first()?).canonicalize().ok());
    programs.find(|path| path.starts_with(&folder) && Binary::read(path).is_ok_and(|binary| binary.is_native()))
}

/// In seconds, for a test without a `TIMEOUT`. A project that includes CMake's CTest module has one in a file.
fn default_timeout(args: &[String], folder: &Path) -> Option<f64> {
    if let Some(given) = value_of(args, "--timeout") {
        return given.parse().ok();
    }
    let settings = fs::read_to_string(folder.join("DartConfiguration.tcl")).ok()?;
    settings.lines().find_map(|line| line.strip_prefix("TimeOut:")?.trim().parse().ok())
}

/// The timer is in ctest's own process, and no option overrides a test's `TIMEOUT`.
fn timer_warning(tests: &[Test], default: Option<f64>) -> Option<String> {
    let timeout_of = |test: &Test| test.property("TIMEOUT").and_then(Value::as_f64).or(default);
    let timed = tests.iter().filter_map(|test| Some((test, timeout_of(test).filter(|seconds| *seconds > 0.0)?)));
    let (test, seconds) = timed.min_by(|one, other| one.1.total_cmp(&other.1))?;
    Some(format!(
        "ctest's timer cannot be held, so it ends a test at its timeout even while that is paused. The shortest is \
         {seconds} s, for `{}`. To pause for longer, debug the test's own command, which `ctest -N -V` shows.",
        test.name
    ))
}
