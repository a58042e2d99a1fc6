//! Finds a JDK that can compile and run the adapter, by its files alone.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::{Result, bail, error};
use crate::os;

const OLDEST: u32 = 17;
const FIX: &str = "Install a JDK, 17 or later (`apt install default-jdk-headless`, `brew install openjdk`), \
                   or set JAVA_HOME to one.";

pub struct Jdk {
    pub home: PathBuf,
    pub version: String,
}

impl Jdk {
    /// The JDK that `java` belongs to if it will do, else that of `JAVA_HOME`, else one on `PATH`.
    /// The program itself may so run on an older or smaller runtime than the adapter.
    pub fn find(java: Option<&Path>, env: &[(String, String)]) -> Result<Self> {
        if let Some(jdk) = java.and_then(Self::around) {
            return Ok(jdk);
        }
        let named = java_home(env)?;
        let on_path = os::search_path(env).into_iter().map(|folder| folder.join("javac"));
        let found = named.iter().cloned().chain(on_path).find_map(|program| Self::around(&program));
        found.ok_or_else(|| error!("No JDK of version {OLDEST} or later was found. {FIX}"))
    }

    fn around(program: &Path) -> Option<Self> {
        let home = program.canonicalize().ok()?.parent()?.parent()?.to_owned();
        let release = fs::read_to_string(home.join("release")).ok()?;
        let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?.trim_matches('"');
        let major: u32 = version.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        (major >= OLDEST && os::is_executable(&home.join("bin/javac")))
            .then(|| Self { home, version: version.to_owned() })
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.home.join("bin").join(name)
    }
}

/// The `java` of `JAVA_HOME`. A wrong value is an error, never a silent fallback.
fn java_home(env: &[(String, String)]) -> Result<Option<PathBuf>> {
    let given = env.iter().rev().find(|(name, _)| name == "JAVA_HOME").map(|(_, value)| value.clone());
    let Some(home) = given.or_else(|| env::var("JAVA_HOME").ok()).filter(|home| !home.is_empty()) else {
        return Ok(None);
    };
    let java = Path::new(&home).join("bin/java");
    if !os::is_executable(&java) {
        bail!("JAVA_HOME is {home}, which has no bin/java. Correct or unset it.");
    }
    Ok(Some(java))
}

/// The launcher that `name` means. `JAVA_HOME` decides what a bare `java` is.
pub fn program(name: &str, cwd: &Path, env: &[(String, String)]) -> Result<PathBuf> {
    let preferred = if name == "java" { java_home(env)? } else { None };
    preferred.or_else(|| os::find_program(name, cwd, env)).ok_or_else(|| error!("{name} was not found. {FIX}"))
}
