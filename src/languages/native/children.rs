//! Decides which descendants of a launched program are the user's own, and plans a debugger for each.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::binary::{self, Binary, DebugInfo};
use super::debugger;
use crate::adapters::native::{Ctest, Debuggee, Debugger, Origin, Treatment};
use crate::error::{Result, bail};
use crate::languages::{Follower, Launch, Plan};
use crate::os::{self, SpawnGate};

/// Set to `0` in a launch's `env`, it leaves the children alone.
const SWITCH: &str = "MCP_DEBUGGER_CHILDREN";

pub struct Children {
    debugger: Debugger,
    /// The binaries here are the user's, wherever their debug information is.
    home: PathBuf,
    /// Binaries that are known to run nothing of interest.
    idle: Vec<PathBuf>,
    /// `stopOnEntry` is meant for the next child, because the program itself is not debugged.
    stops_on_entry: AtomicBool,
    ctest: Option<Arc<Ctest>>,
}

/// Why the children of this launch cannot be debugged, if they cannot.
pub fn obstacle(launch: &Launch) -> Option<&'static str> {
    if os::given_variable(&launch.env, SWITCH) == Some("0") {
        return Some("MCP_DEBUGGER_CHILDREN is 0");
    }
    (!SpawnGate::is_possible()).then_some("this system does not offer seccomp's notifications")
}

impl Children {
    pub fn new(
        debugger: Debugger,
        program: &Path,
        idle: &[&Path],
        stops_on_entry: bool,
        ctest: Option<Arc<Ctest>>,
    ) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_default();
        let home = real(program).parent().map(Path::to_owned).unwrap_or_default();
        let idle = idle.iter().map(|path| real(path)).collect();
        Self { debugger, home, idle, stops_on_entry: stops_on_entry.into(), ctest }
    }
}

impl Follower for Children {
    fn plan(&self, pid: u32) -> Result<Option<Plan>> {
        let Some(path) = os::executable_of(pid).filter(|path| !self.idle.contains(path)) else { return Ok(None) };
        let test = match self.ctest.as_ref().map(|ctest| ctest.treat(pid)) {
            Some(Treatment::LeaveAlone) => return Ok(None),
            Some(Treatment::Debug(test)) => test,
            None => None,
        };
        let shown = path.display();
        if os::gains_privileges(&path) {
            bail!("{shown} is set-user-ID, and runs without its privileges unless `env` has {SWITCH}=0.");
        }
        if os::is_system_program(&path) {
            return Ok(None);
        }
        let (binary, is_home) = (Binary::read(&path)?, path.parent() == Some(&self.home));
        match binary.debug_info {
            _ if binary.is_go => return Ok(None),
            _ if is_home => {}
            // Many an interpreter is shipped with its debug information.
            DebugInfo::Inside if binary.is_rust || binary::was_built_here(&path) => {}
            DebugInfo::Inside => bail!("the sources of {shown} are not where it was built."),
            _ => return Ok(None),
        }
        let stop_on_entry = self.stops_on_entry.swap(false, Ordering::SeqCst);
        let debuggee = Debuggee { stop_on_entry, test, ..debugger::debuggee(&path, binary, Origin::Child(pid)) };
        debugger::plan(&self.debugger, debuggee).map(Some)
    }
}
