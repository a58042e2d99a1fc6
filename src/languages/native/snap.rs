//! Runs tests with a toolchain's own Cargo where the typed one is a snap, which cannot start under the spawn gate.

use std::path::Path;

use super::sysroot;
use crate::error::{Result, bail};
use crate::languages::{Finished, Launch, Program};
use crate::os::{self, Addition, Command};

/// Whether this Cargo is a snap, and may have to run under the gate.
pub fn is_in_the_way(cargo: &Path, args: &[String]) -> bool {
    args.iter().any(|word| ["test", "t", "nextest"].contains(&word.as_str())) && os::is_privileged_snap(cargo)
}

/// Asks the snap for the folder of the toolchain that it would use.
pub fn find_toolchain(cargo: &Path, args: &[String], launch: &Launch) -> Command {
    sysroot::query(Some(cargo), args, &launch.common.cwd).envs(&launch.env)
}

/// The same launch with that toolchain's Cargo, and with its compiler first on `PATH`.
pub fn with_toolchain(found: &Finished, args: &[String], launch: &Launch) -> Result<Launch> {
    let folder = sysroot::folder(&found.stdout, "bin");
    let cargo = folder.join("cargo");
    if !found.success || !os::is_executable(&cargo) {
        bail!(
            "Cargo is a snap, which cannot start under the debugger, and its toolchain's own Cargo was not found. Name \
             that by its path. {}",
            found.stderr.trim()
        );
    }
    let words = Command::new(cargo).args(args.iter().skip_while(|word| word.starts_with('+'))).words;
    let env = os::with_additions(&launch.env, &[Addition::folder("PATH", &folder)]);
    Ok(Launch { program: Program::Command(words), env, common: launch.common.clone() })
}
