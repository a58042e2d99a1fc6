//! The adapter's embedded sources, compiled once for each JDK into the user's cache.

use std::env::consts::EXE_EXTENSION;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::adapters::embedded::JDI;
use crate::error::{Attempt, Result, bail};
use crate::os::{self, Command};

/// The adapter mostly waits, so it is tuned to start quickly.
const JVM_FLAGS: [&str; 4] =
    ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.awt.headless=true"];

/// For `Scopes.java`.
const OPEN_JDI: &str = "--add-opens=jdk.jdi/com.sun.tools.jdi=ALL-UNNAMED";

pub struct Jdk {
    pub home: PathBuf,
    pub version: String,
}

impl Jdk {
    pub fn tool(&self, name: &str) -> PathBuf {
        self.home.join("bin").join(name).with_added_extension(EXE_EXTENSION)
    }
}

pub enum Next {
    Compile(Command),
    Start(Command),
}

/// `compiled` is how the command of an earlier [`Next::Compile`] ended, with what it printed if it failed.
pub fn prepare(jdk: &Jdk, scratch: &Path, compiled: Option<std::result::Result<(), &str>>) -> Result<Next> {
    let cached = os::cache_dir().map(|cache| cache.join(format!("java-adapter-{:016x}", fingerprint(jdk))));
    let built = scratch.join("adapter");
    let classes = match (cached, compiled) {
        (Some(cached), _) if cached.join("Main.class").is_file() => cached,
        (_, None) => return compile(jdk, scratch, &built).map(Next::Compile),
        (_, Some(Err(errors))) => {
            let home = jdk.home.display();
            bail!("The JDK in {home} cannot compile the Java adapter. Set JAVA_HOME to a full JDK.\n{errors}")
        }
        (Some(cached), Some(Ok(()))) if publish(&built, &cached).is_ok() => cached,
        // A cache that cannot be written costs time, nothing more.
        (_, Some(Ok(()))) => built,
    };
    Ok(Next::Start(tool(jdk, "java").args(JVM_FLAGS).arg(OPEN_JDI).arg("-cp").arg(classes).arg("Main")))
}

fn fingerprint(jdk: &Jdk) -> u64 {
    let mut hasher = DefaultHasher::new();
    (JDI.all(), &jdk.home, &jdk.version).hash(&mut hasher);
    hasher.finish()
}

fn compile(jdk: &Jdk, scratch: &Path, built: &Path) -> Result<Command> {
    let mut files: Vec<PathBuf> = vec![];
    for (name, text) in JDI.all() {
        let file = scratch.join(name);
        fs::write(&file, text).attempt(format_args!("write {}", file.display()))?;
        files.push(file);
    }
    let flags = JVM_FLAGS.iter().map(|flag| format!("-J{flag}"));
    // Linking the usual kind of string concatenation would slow every start.
    let options = ["-encoding", "UTF-8", "-proc:none", "-XDstringConcat=inline", "-d"];
    Ok(tool(jdk, "javac").args(flags).args(options).arg(built).args(files).cwd(scratch))
}

/// Copies the classes beside their place and renames the copy, so that two servers that race both see a whole one.
fn publish(built: &Path, cached: &Path) -> Result<()> {
    let copy = cached.with_extension(os::random_hex(8)?);
    let outcome = fs::create_dir_all(&copy).and_then(|()| {
        for entry in fs::read_dir(built)? {
            let entry = entry?;
            fs::copy(entry.path(), copy.join(entry.file_name()))?;
        }
        fs::rename(&copy, cached)
    });
    if outcome.is_err() {
        let _ = fs::remove_dir_all(&copy);
    }
    outcome.attempt("fill the cache")
}

/// Options meant for the user's programs stay out, and file names are UTF-8 whatever the server's locale.
fn tool(jdk: &Jdk, name: &str) -> Command {
    let mut command = Command::new(jdk.tool(name)).env("LC_ALL", "C.UTF-8");
    let unset = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH"];
    command.env.extend(unset.map(|name| (name.to_owned(), None)));
    command
}
