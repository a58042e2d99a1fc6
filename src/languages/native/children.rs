//! Decides which descendants of a launched program are the user's own, and plans a debugger for each.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::binary::{self, Binary, DebugInfo};
use super::debugger::Debugger;
use super::dialect::Origin;
use crate::error::{Result, bail};
use crate::languages::{Follower, Launch, Plan};
use crate::os::{self, SpawnGate};

/// Set to `0` in a launch's `env`, it leaves the children alone.
const SWITCH: &str = "MCP_DEBUGGER_CHILDREN";
const SYSTEM_FOLDERS: [&str; 9] =
    ["/bin", "/sbin", "/lib", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/nix/store", "/snap"];

pub struct Children {
    debugger: Debugger,
    /// The binaries here are the user's, wherever their debug information is.
    home: PathBuf,
    /// Binaries that are known to run nothing of interest.
    idle: Vec<PathBuf>,
    /// The next child stands for the program, in that `stopOnEntry` is meant for it.
    stops_on_entry: AtomicBool,
}

/// Why the children of this launch cannot be debugged, if they cannot.
pub fn obstacle(launch: &Launch) -> Option<&'static str> {
    if launch.env.iter().rfind(|(name, _)| name == SWITCH).is_some_and(|(_, value)| value == "0") {
        return Some("MCP_DEBUGGER_CHILDREN is 0");
    }
    (!SpawnGate::is_possible()).then_some("this system does not offer seccomp's notifications")
}

impl Children {
    pub fn new(debugger: Debugger, program: &Path, idle: &[&Path], stops_on_entry: bool) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_default();
        let home = real(program).parent().map(Path::to_owned).unwrap_or_default();
        let idle = idle.iter().map(|path| real(path)).collect();
        Self { debugger, home, idle, stops_on_entry: stops_on_entry.into() }
    }
}

impl Follower for Children {
    fn plan(&self, pid: u32) -> Result<Option<Plan>> {
        let Some(path) = os::executable_of(pid).filter(|path| !self.idle.contains(path)) else { return Ok(None) };
        let shown = path.display();
        if os::uid() != 0 && path.metadata().is_ok_and(|meta| meta.mode() & 0o4000 != 0 && meta.uid() != os::uid()) {
            bail!("{shown} is set-user-ID, and runs without its privileges unless `env` has {SWITCH}=0.");
        }
        if SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder)) {
            return Ok(None);
        }
        let (binary, is_home) = (Binary::read(&path)?, path.parent() == Some(&self.home));
        match binary.debug_info {
            _ if is_home => {}
            // Many an interpreter is shipped with its debug information.
            DebugInfo::Inside if binary.is_rust || binary::was_built_here(&path) => {}
            DebugInfo::Inside => bail!("the sources of {shown} are not where it was built."),
            _ => return Ok(None),
        }
        let stop_on_entry = self.stops_on_entry.swap(false, Ordering::SeqCst);
        self.debugger.plan(&path, binary, Origin::Child(pid), stop_on_entry).map(Some)
    }
}
