//! Finds one of the three native debuggers.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::adapters::native::Kind;
use crate::error::{Error, Result, bail, error};
use crate::languages::{Common, Install, Probe};
use crate::os::{self, Command};

const XCODE_TIMEOUT: Duration = Duration::from_secs(5);

fn how_to_get(kind: Kind) -> &'static str {
    match kind {
        Kind::LldbDap => {
            "Install LLDB 19 or later (`sudo apt install lldb-22`, `sudo dnf install lldb`, `brew install llvm` or \
             `winget install LLVM.LLVM`), or set LLDB_DAP_PATH."
        }
        Kind::CodeLldb => "Run `code --install-extension vadimcn.vscode-lldb`, or set CODELLDB_PATH.",
        Kind::Gdb => "Put gdb 14 or later on PATH (`sudo apt install gdb`, or `conda install -c conda-forge gdb`).",
    }
}

fn locate(kind: Kind) -> Result<Option<PathBuf>> {
    Ok(match kind {
        Kind::LldbDap => os::program_from_env("LLDB_DAP_PATH")?.or_else(lldb_dap),
        Kind::CodeLldb => os::program_from_env("CODELLDB_PATH")?.or_else(codelldb),
        Kind::Gdb => every_gdb().find(|gdb| has_python_package(gdb, "gdb/dap")),
    })
}

pub fn debugger(common: &Common) -> Result<(Kind, PathBuf)> {
    let chosen = Kind::ALL.into_iter().find(|kind| Some(kind.name()) == common.adapter.as_deref());
    if let Some(given) = &common.executable {
        let path = os::find_program(given, &common.cwd, &[])
            .ok_or_else(|| error!("executablePath {given} is not an executable file. Correct it or leave it out."))?;
        // A path to the compiler or to Cargo says nothing about the debugger.
        let named = Kind::ALL.into_iter().find(|kind| os::file_name(given).contains(kind.name()));
        match named.or(chosen) {
            Some(Kind::Gdb) if is_old_gdb(&path) => bail!("{} {}", why_unusable(&path), how_to_get(Kind::Gdb)),
            Some(kind) => return Ok((kind, path)),
            None => {}
        }
    }
    for kind in Kind::ALL.into_iter().filter(|kind| chosen.is_none_or(|chosen| chosen == *kind)) {
        if let Some(path) = locate(kind)? {
            return Ok((kind, path));
        }
    }
    Err(missing(chosen))
}

fn missing(chosen: Option<Kind>) -> Error {
    let unusable_gdb = every_gdb().next().map(|gdb| why_unusable(&gdb));
    let cause = match (chosen, unusable_gdb) {
        (Some(Kind::Gdb), Some(why)) => why,
        (Some(kind), _) => format!("{} was not found.", kind.name()),
        (None, Some(why)) => format!("Neither lldb-dap nor CodeLLDB was found, and {why}"),
        (None, None) => "None of lldb-dap, CodeLLDB and gdb 14 or later was found.".to_owned(),
    };
    error!("{cause} {}", how_to_get(chosen.unwrap_or(Kind::LldbDap)))
}

/// Reports the debuggers, and the tool that builds from source with `without` as the note on its absence.
pub fn probe(builder: &str, without: &str) -> Probe {
    let mut probe = Probe::default();
    for kind in Kind::ALL {
        match locate(kind) {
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
    match locate(Kind::LldbDap)? {
        Some(path) => Ok(Install::Needless(format!("lldb-dap is at {}.", path.display()))),
        None => bail!("lldb-dap comes from the system's package manager. {}", how_to_get(Kind::LldbDap)),
    }
}

/// The plain name, else the highest of Debian's versioned ones, else where Homebrew, LLVM's installer and Xcode keep it off PATH.
fn lldb_dap() -> Option<PathBuf> {
    let folders = os::search_path(&[]);
    let names = std::iter::once("lldb-dap".to_owned()).chain((19..=40).rev().map(|major| format!("lldb-dap-{major}")));
    names
        .flat_map(|name| folders.iter().map(move |folder| folder.join(&name)))
        .chain(["/opt/homebrew", "/usr/local"].map(|prefix| Path::new(prefix).join("opt/llvm/bin/lldb-dap")))
        .chain(env::var_os("ProgramFiles").map(|folder| Path::new(&folder).join("LLVM/bin/lldb-dap")))
        .chain(std::iter::once_with(xcodes_lldb_dap).flatten())
        .filter(|path| path.is_absolute())
        .find_map(os::program_at)
}

/// That of the selected Xcode, or of the Command Line Tools. Without either, `xcrun` would open a dialog that offers them.
fn xcodes_lldb_dap() -> Option<PathBuf> {
    let select = os::find_program("xcode-select", os::root_folder(), &[])?;
    let developer = os::output_of(&Command::new(select).arg("--print-path"), XCODE_TIMEOUT)?;
    Some(Path::new(developer.trim_end()).join("usr/bin/lldb-dap"))
}

fn codelldb() -> Option<PathBuf> {
    os::find_program("codelldb", os::root_folder(), &[]).or_else(|| {
        let home = env::home_dir()?;
        let editors = [".vscode", ".vscode-server", ".vscode-oss", ".cursor"];
        let extensions = editors.iter().filter_map(|editor| fs::read_dir(home.join(editor).join("extensions")).ok());
        extensions
            .flatten()
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("vadimcn.vscode-lldb"))
            .map(|entry| entry.path().join("adapter").join("codelldb"))
            .filter(|path| os::is_executable(path))
            .max_by_key(|path| path.metadata().and_then(|meta| meta.modified()).ok())
    })
}

fn every_gdb() -> impl Iterator<Item = PathBuf> {
    let candidates = os::search_path(&[]).into_iter().map(|folder| folder.join("gdb"));
    candidates.filter(|gdb| gdb.is_absolute() && os::is_executable(gdb))
}

/// gdb's DAP server is a Python package, which came with version 14. Looking for it is quicker than running gdb.
fn has_python_package(gdb: &Path, package: &str) -> bool {
    let Ok(real) = gdb.canonicalize() else { return false };
    real.ancestors().nth(2).is_some_and(|prefix| prefix.join("share/gdb/python").join(package).is_dir())
}

fn is_old_gdb(gdb: &Path) -> bool {
    has_python_package(gdb, "gdb") && !has_python_package(gdb, "gdb/dap")
}

fn why_unusable(gdb: &Path) -> String {
    let fault = if is_old_gdb(gdb) { "is too old" } else { "is too old, or was built without Python" };
    format!("{} {fault}: it lacks the DAP server that came with gdb 14.", gdb.display())
}
