//! Tells the user's own binaries from the tools that build and run them. It is asked at every fork and exec.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use super::binary::{self, Binary, DebugInfo};
use crate::languages::runtimes;
use crate::os;
use crate::sync::lock;

/// Compilers, linkers, build tools, shells and interpreters, without a version or a target's prefix. Many are shipped with
/// their debug information.
const TOOLS: &str = "ar as bash c++ cargo cc cc1plus ccache clang clang++ cmake collect ctest dash dotnet g++ gcc git \
                     gmake java just ld ld.bfd ld.gold ld.lld lld lto lto-wrapper make mold ninja node nodejs python \
                     ranlib ruby rustc rustdoc rustup sccache sh uv zsh";
/// Whatever is below one of these was installed.
const TOOL_FOLDERS: [&str; 9] =
    [".cargo", ".rustup", ".pyenv", ".rbenv", ".nvm", ".asdf", ".sdkman", "node_modules", "site-packages"];
/// So are the programs of a prefix that has one of these: conda's environments, Python's, and Rust's toolchains.
const TOOL_MARKS: [&str; 3] = ["conda-meta", "pyvenv.cfg", "lib/rustlib"];
/// How far above a program such a mark is sought.
const MARK_LEVELS: usize = 6;
/// Where CMake and Meson try out the compiler.
const PROBE_FOLDERS: [&str; 2] = ["CMakeFiles", "meson-private"];
const MAX_REMEMBERED: usize = 4096;

#[derive(Clone)]
pub enum Owner {
    User(Binary),
    /// Nobody would expect it to be debugged.
    Other,
    /// It cannot be debugged, and the user is to know why.
    Lost(String),
}

pub struct Ownership {
    /// The binaries beside this one are the user's, wherever their debug information is. It may not be built yet.
    program: PathBuf,
    project: PathBuf,
    /// There are breakpoints that a binary without debug information would pass.
    has_breakpoints: bool,
    known: Mutex<HashMap<PathBuf, (Option<SystemTime>, Owner)>>,
}

impl Ownership {
    pub fn new(program: &Path, project: &Path, has_breakpoints: bool) -> Self {
        let project = project.canonicalize().unwrap_or_else(|_| project.to_owned());
        Self { program: program.to_owned(), project, has_breakpoints, known: Mutex::default() }
    }

    pub fn of(&self, path: &Path) -> Owner {
        if os::is_system_program(path) {
            return Owner::Other;
        }
        let built = path.metadata().and_then(|meta| meta.modified()).ok();
        if let Some((_, owner)) = lock(&self.known).get(path).filter(|(then, _)| *then == built) {
            return owner.clone();
        }
        let owner = self.judge(path);
        let mut known = lock(&self.known);
        if known.len() < MAX_REMEMBERED {
            known.insert(path.to_owned(), (built, owner.clone()));
        }
        owner
    }

    fn judge(&self, path: &Path) -> Owner {
        let (shown, program) = (path.to_string_lossy(), self.program.canonicalize().unwrap_or_default());
        let (is_named, is_in_project) = (path == program, path.starts_with(&self.project));
        let is_installed = is_installed(path);
        let runtime = runtimes::why_unsupported(&shown);
        // A project may well be an interpreter, or build a tool of that name.
        let is_namesake = runtime.is_some() || is_tool(path);
        let is_own = || is_in_project && !is_installed && binary::was_built_in(path, &self.project);
        if is_namesake && !is_named && !is_cargo_output(path) && !is_own() {
            return runtime.map_or(Owner::Other, Owner::Lost);
        }
        if !is_named && (is_installed || is_part_of_build(path)) {
            return Owner::Other;
        }
        let binary = match Binary::read(path) {
            Ok(binary) if binary.is_go => return Owner::Other,
            Ok(binary) => binary,
            Err(cause) => return Owner::Lost(cause.to_string()),
        };
        match binary.debug_info {
            _ if path.parent() == program.parent() || binary.checks_leaks => Owner::User(binary),
            DebugInfo::Apart if is_in_project => Owner::User(binary),
            DebugInfo::Inside if binary.is_rust || is_in_project => Owner::User(binary),
            DebugInfo::Inside if binary::was_built_in(path, os::root_folder()) => Owner::User(binary),
            DebugInfo::Inside if self.has_breakpoints => {
                Owner::Lost(format!("the sources of {shown} are not where it was built."))
            }
            _ if is_in_project && self.has_breakpoints => {
                Owner::Lost(format!("{shown} has no debug information. {}", binary.how_to_add_debug_info()))
            }
            _ => Owner::Other,
        }
    }
}

/// As `x86_64-linux-gnu-gcc-12`, `python3.13t` and `cargo-nextest` are.
pub fn is_tool(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let bare = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || ".-".contains(letter));
    let is_listed = |name: &str| TOOLS.split_whitespace().any(|tool| tool == name);
    let has_target = bare.contains("-linux-") && bare.rsplit('-').next().is_some_and(is_listed);
    is_listed(bare) || has_target || ["python3", "cargo-", "rust-"].iter().any(|start| name.starts_with(start))
}

/// Cargo leaves a program in its profile's folder, and a test or an example one level down.
fn is_cargo_output(path: &Path) -> bool {
    path.ancestors().skip(1).take(2).any(|folder| folder.join(".fingerprint").is_dir())
}

fn is_installed(path: &Path) -> bool {
    let has_mark = |folder: &Path| TOOL_MARKS.iter().any(|mark| folder.join(mark).exists());
    let is_in_prefix = |folder: &Path| {
        ["bin", "libexec", "lib"].iter().any(|name| folder.ends_with(name)) && folder.parent().is_some_and(has_mark)
    };
    TOOL_FOLDERS.iter().any(|name| os::is_inside(&path.to_string_lossy(), &[name]))
        || path.ancestors().take(MARK_LEVELS).any(is_in_prefix)
}

/// A probe of `configure`, CMake or Meson, or what is in Cargo's folder for build scripts.
fn is_part_of_build(path: &Path) -> bool {
    let is_cargos = |folder: &Path| folder.ends_with("build") && folder.with_file_name(".fingerprint").is_dir();
    path.ends_with("conftest")
        || PROBE_FOLDERS.iter().any(|name| os::is_inside(&path.to_string_lossy(), &[name]))
        || path.ancestors().any(is_cargos)
}
