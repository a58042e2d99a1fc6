//! Plans a debugger for each descendant of a launched program that is the user's own.

use std::mem;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::ownership::{Owner, Ownership};
use super::{ctest, debugger};
use crate::adapters::native::{Ctest, Debuggee, Debugger, Origin, Treatment};
use crate::error::{Result, bail};
use crate::languages::{Common, Follower, Launch, Plan, starts_snap};
use crate::os::{self, Addition, Command, SpawnGate};
use crate::sync::lock;

/// Set to `0` in a launch's `env`, it leaves the children alone.
const SWITCH: &str = "MCP_DEBUGGER_CHILDREN";
const LEAK_OPTIONS: &str = "LSAN_OPTIONS";
const NO_LEAK_CHECK: &str = "detect_leaks=0";
pub const LEAKS_UNCHECKED: &str = "LeakSanitizer cannot work under a debugger, and is turned off.";
/// The words with which runners ask a binary for the names of its tests.
const LISTINGS: [&[&str]; 3] = [&["--list", "--format", "terse"], &["--gtest_list_tests"], &["--list-test-names-only"]];
const NATIVE_SOURCES: [&str; 10] = ["rs", "c", "cc", "cpp", "cxx", "c++", "C", "h", "hh", "hpp"];

pub struct Children {
    debugger: Debugger,
    ownership: Ownership,
    /// Binaries that are known to run nothing of interest.
    idle: Vec<PathBuf>,
    /// `stopOnEntry` is meant for the next child, because the program itself is not debugged.
    stops_on_entry: AtomicBool,
    ctest: Option<Arc<Ctest>>,
    /// The processes of ctest's whose tests have been listed, and what is yet to be said of their timers.
    listed: Mutex<(Vec<u32>, Vec<String>)>,
    /// The one test that is being observed.
    focus: Option<String>,
}

/// Why the children of this launch cannot be debugged, if they cannot.
pub fn obstacle(launch: &Launch) -> Option<&'static str> {
    if os::given_variable(&launch.env, SWITCH) == Some("0") {
        return Some("MCP_DEBUGGER_CHILDREN is 0");
    }
    if os::IS_WINDOWS {
        return Some("Windows cannot hold a new process for a debugger");
    }
    if !SpawnGate::is_possible() || super::plain::is_used() {
        return Some("this system does not offer seccomp's notifications");
    }
    starts_snap(launch).then_some("the command runs a snap, which cannot start where new processes are held")
}

/// LeakSanitizer would fail the program, since it cannot trace a process that a debugger does. The last option counts.
pub fn without_leak_check(env: &[(String, String)]) -> Addition {
    let theirs = os::variable(env, LEAK_OPTIONS).map(|theirs| theirs + ":");
    Addition::set(LEAK_OPTIONS, theirs.unwrap_or_default() + NO_LEAK_CHECK)
}

impl Children {
    pub fn new(debugger: Debugger, common: &Common, program: &Path) -> Self {
        let is_native = |file: &PathBuf| file.extension().is_some_and(|it| NATIVE_SOURCES.iter().any(|own| it == *own));
        Self {
            debugger,
            ownership: Ownership::new(program, &common.cwd, common.breakpoint_files.iter().any(is_native)),
            idle: vec![],
            stops_on_entry: false.into(),
            ctest: None,
            listed: Mutex::default(),
            focus: common.observe.as_ref().and_then(|observe| observe.test.clone()),
        }
    }

    /// For a program that is not debugged itself.
    pub fn of_launcher(self, common: &Common, idle: &[&Path], ctest: Option<Arc<Ctest>>) -> Self {
        let idle = idle.iter().filter_map(|path| path.canonicalize().ok()).collect();
        Self { idle, ctest, stops_on_entry: common.stop_on_entry.into(), ..self }
    }

    /// A wrapper may build the tests first, so they are listed only as ctest starts. Its forks are no new runs.
    fn note_ctest(&self, ctest: &Ctest, pid: u32, path: &Path) {
        let mut listed = lock(&self.listed);
        let is_fork = os::parent_of(pid).and_then(os::executable_of).is_some_and(|parent| parent == path);
        if !is_fork && !listed.0.contains(&pid) {
            listed.0.push(pid);
            listed.1.extend(ctest::list_running(ctest, path, pid));
        }
    }

    /// nextest gives each test a process, with `--exact NAME`.
    fn is_of_interest(&self, started: &Command) -> bool {
        let words = &started.words;
        let is_listing = LISTINGS.iter().any(|listing| words.windows(listing.len()).any(|part| part == *listing));
        let is_other_test = variable(started, "NEXTEST_RUN_ID").is_some()
            && words.iter().any(|word| word == "--exact")
            && self.focus.as_ref().is_some_and(|focus| !words.contains(focus));
        !is_listing && !is_other_test
    }
}

fn variable<'a>(started: &'a Command, name: &str) -> Option<&'a str> {
    started.env.iter().find(|(set, _)| set == name)?.1.as_deref()
}

impl Follower for Children {
    fn plan(&self, pid: u32) -> Result<Option<Plan>> {
        let Some(path) = os::executable_of(pid).filter(|path| !self.idle.contains(path)) else { return Ok(None) };
        if let Some(ctest) = self.ctest.as_ref().filter(|_| ctest::is_ctest(&path)) {
            self.note_ctest(ctest, pid, &path);
            return Ok(None);
        }
        let (test, skip_code) = match self.ctest.as_ref().map(|ctest| ctest.treat(pid)) {
            Some(Treatment::LeaveAlone) => return Ok(None),
            Some(Treatment::Debug { test, skip_code }) => (test, skip_code),
            None => (None, None),
        };
        let shown = path.display();
        if os::gains_privileges(&path) {
            bail!("{shown} is set-user-ID or a snap, and runs without its privileges unless `env` has {SWITCH}=0.");
        }
        let binary = match self.ownership.of(&path) {
            Owner::User(binary) => binary,
            Owner::Other => return Ok(None),
            Owner::Lost(reason) => bail!("{reason}"),
        };
        let started = os::invocation_of(pid).unwrap_or_default();
        if !self.is_of_interest(&started) {
            return Ok(None);
        }
        let mut warnings = mem::take(&mut lock(&self.listed).1);
        if binary.checks_leaks {
            let options = [LEAK_OPTIONS, "ASAN_OPTIONS"].into_iter().filter_map(|name| variable(&started, name));
            let settings = options.flat_map(|options| options.rsplit([':', ',', ' ']));
            if settings.into_iter().find(|setting| setting.starts_with("detect_leaks=")) != Some(NO_LEAK_CHECK) {
                bail!(
                    "LeakSanitizer would fail {shown} under a debugger. Start it with {LEAK_OPTIONS}={NO_LEAK_CHECK}."
                );
            }
            warnings.push(LEAKS_UNCHECKED.into());
        }
        let debuggee = Debuggee {
            stop_on_entry: self.stops_on_entry.swap(false, Ordering::SeqCst),
            blind_spots: binary.lack_of_debug_info(&path).into_iter().collect(),
            test,
            skip_code,
            warnings,
            ..debugger::debuggee(&path, binary, Origin::Child(pid))
        };
        debugger::plan(&self.debugger, debuggee).map(Some)
    }
}
