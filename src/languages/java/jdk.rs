//! Finds a JDK that can compile and run the adapter, by its files alone.

use std::fs;
use std::path::{Path, PathBuf};

use crate::adapters::jdi::Jdk;
use crate::error::{Result, bail, error};
use crate::os;

const OLDEST: u32 = 17;
const FIX: &str = "Install a JDK, 17 or later (`apt install default-jdk-headless`, `brew install openjdk`), \
                   or set JAVA_HOME to one.";

/// The JDK that `java` belongs to if it will do, else that of `JAVA_HOME`, else one on `PATH`.
/// The program itself may so run on an older or smaller runtime than the adapter.
pub fn find(java: Option<&Path>, env: &[(String, String)]) -> Result<Jdk> {
    if let Some(jdk) = java.and_then(jdk_of) {
        return Ok(jdk);
    }
    let on_path = os::search_path(env).into_iter().filter_map(|folder| os::program_at(folder.join("javac")));
    for program in java_home(env)?.into_iter().chain(on_path) {
        if let Some(jdk) = jdk_of(&program) {
            return Ok(jdk);
        }
    }
    bail!("No JDK of version {OLDEST} or later was found. {FIX}")
}

fn jdk_of(program: &Path) -> Option<Jdk> {
    let home = os::real_path(program).ok()?.parent()?.parent()?.to_owned();
    let release = fs::read_to_string(home.join("release")).ok()?;
    let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?.trim_matches('"');
    let major: u32 = version.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    let jdk = Jdk { home, version: version.to_owned() };
    if major < OLDEST || !os::is_executable(&jdk.tool("javac")) {
        return None;
    }
    Some(jdk)
}

/// The `java` of `JAVA_HOME`. A wrong value is an error, never a silent fallback.
fn java_home(env: &[(String, String)]) -> Result<Option<PathBuf>> {
    let Some(home) = os::variable(env, "JAVA_HOME") else { return Ok(None) };
    let java = os::program_at(Path::new(&home).join("bin").join("java"));
    java.map(Some).ok_or_else(|| error!("JAVA_HOME is {home}, which has no bin/java. Correct or unset it."))
}

/// The launcher that `name` means. `JAVA_HOME` decides what a bare `java` is.
pub fn program(name: &str, cwd: &Path, env: &[(String, String)]) -> Result<PathBuf> {
    let preferred = if name == "java" { java_home(env)? } else { None };
    preferred.or_else(|| os::find_program(name, cwd, env)).ok_or_else(|| error!("{name} was not found. {FIX}"))
}
