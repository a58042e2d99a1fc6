//! Finds one of the three native debuggers.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Result, bail, error};
use crate::languages::{Common, Install, Probe};
use crate::os;

/// In order of preference.
pub const NAMES: &[&str] = &["lldb-dap", "codelldb", "gdb"];
const KINDS: [Kind; 3] = [Kind::LldbDap, Kind::CodeLldb, Kind::Gdb];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    LldbDap,
    CodeLldb,
    Gdb,
}

pub struct Adapter {
    pub kind: Kind,
    pub path: PathBuf,
}

impl Kind {
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    fn fix(self) -> &'static str {
        match self {
            Self::LldbDap => {
                "Install LLDB 19 or later (`sudo apt install lldb-22`, `sudo dnf install lldb` or `brew install llvm`), \
                 or set LLDB_DAP_PATH."
            }
            Self::CodeLldb => "Run `code --install-extension vadimcn.vscode-lldb`, or set CODELLDB_PATH.",
            Self::Gdb => "Put gdb 14 or later on PATH (`sudo apt install gdb`, or `conda install -c conda-forge gdb`).",
        }
    }

    fn locate(self) -> Result<Option<PathBuf>> {
        Ok(match self {
            Self::LldbDap => os::program_from_env("LLDB_DAP_PATH")?.or_else(lldb_dap),
            Self::CodeLldb => os::program_from_env("CODELLDB_PATH")?.or_else(codelldb),
            Self::Gdb => os::search_path(&[]).iter().map(|folder| folder.join("gdb")).find(|gdb| speaks_dap(gdb)),
        })
    }
}

pub fn find(common: &Common) -> Result<Adapter> {
    let chosen = KINDS.into_iter().find(|kind| Some(kind.name()) == common.adapter.as_deref());
    if let Some(given) = &common.executable {
        let path = os::find_program(given, &common.cwd, &[])
            .ok_or_else(|| error!("executablePath {given} is not an executable file. Correct it or leave it out."))?;
        let name = file_name(&path);
        // A path to the compiler or to Cargo says nothing about the debugger.
        if let Some(kind) = KINDS.into_iter().find(|kind| name.contains(kind.name())).or(chosen) {
            return Ok(Adapter { kind, path });
        }
    }
    for kind in KINDS.into_iter().filter(|kind| chosen.is_none_or(|chosen| chosen == *kind)) {
        if let Some(path) = kind.locate()? {
            return Ok(Adapter { kind, path });
        }
    }
    Err(missing(chosen))
}

fn missing(chosen: Option<Kind>) -> crate::error::Error {
    match chosen {
        Some(kind) => error!("{} was not found. {}", kind.name(), kind.fix()),
        None => error!("None of lldb-dap, CodeLLDB and gdb 14 or later was found. {}", Kind::LldbDap.fix()),
    }
}

/// Reports the debuggers, and the tool that builds from source with `without` as the note on its absence.
pub fn probe(builder: &str, without: &str) -> Probe {
    let mut probe = Probe::default();
    for kind in KINDS {
        match kind.locate() {
            Ok(found) => probe.found.extend(found.map(|path| (kind.name().to_owned(), path))),
            Err(wrong) if probe.found.is_empty() => probe.missing = Some(wrong.to_string()),
            Err(_) => {}
        }
    }
    if probe.found.is_empty() && probe.missing.is_none() {
        probe.missing = Some(missing(None).to_string());
    }
    match os::find_program(builder, &env::current_dir().unwrap_or_default(), &[]) {
        Some(path) => probe.found.push((builder.to_owned(), path)),
        None => probe.note = Some(without.to_owned()),
    }
    probe
}

pub fn install() -> Result<Install> {
    match Kind::LldbDap.locate()? {
        Some(path) => Ok(Install::Needless(format!("lldb-dap is at {}.", path.display()))),
        None => bail!("lldb-dap comes from the system's package manager. {}", Kind::LldbDap.fix()),
    }
}

/// The plain name, else the highest of Debian's versioned ones, else where Homebrew and Xcode keep it off PATH.
fn lldb_dap() -> Option<PathBuf> {
    let folders = os::search_path(&[]);
    let names = std::iter::once("lldb-dap".to_owned()).chain((19..=40).rev().map(|major| format!("lldb-dap-{major}")));
    let aside =
        ["/opt/homebrew/opt/llvm/bin", "/usr/local/opt/llvm/bin", "/Library/Developer/CommandLineTools/usr/bin"];
    names
        .flat_map(|name| folders.iter().map(move |folder| folder.join(&name)))
        .chain(aside.iter().map(|folder| Path::new(folder).join("lldb-dap")))
        .find(|path| path.is_absolute() && os::is_executable(path))
}

fn codelldb() -> Option<PathBuf> {
    os::find_program("codelldb", Path::new("/"), &[]).or_else(|| {
        let home = env::home_dir()?;
        let editors = [".vscode", ".vscode-server", ".vscode-oss", ".cursor"];
        let extensions = editors.iter().filter_map(|editor| fs::read_dir(home.join(editor).join("extensions")).ok());
        extensions
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(|folder| file_name(folder).starts_with("vadimcn.vscode-lldb"))
            .map(|folder| folder.join("adapter/codelldb"))
            .filter(|path| os::is_executable(path))
            .max_by_key(|path| path.metadata().and_then(|meta| meta.modified()).ok())
    })
}

/// gdb's DAP server is a Python package, which came with version 14 and needs a gdb that was built with Python.
fn speaks_dap(gdb: &Path) -> bool {
    let has_package =
        |real: PathBuf| real.ancestors().nth(2).is_some_and(|prefix| prefix.join("share/gdb/python/gdb/dap").is_dir());
    gdb.is_absolute() && os::is_executable(gdb) && gdb.canonicalize().is_ok_and(has_package)
}

pub fn file_name(path: impl AsRef<Path>) -> String {
    path.as_ref().file_name().unwrap_or_default().to_string_lossy().into_owned()
}
