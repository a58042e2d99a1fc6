//! Reads what kind of executable a file is, and whether it has debug information.

use std::fs::File;
use std::path::Path;

use serde_json::Value;

use super::elf::{Elf, MAX_READ, Section, read_at};
use crate::error::{Attempt, Result};
use crate::json::json;
use crate::os;

/// Paths of Rust's standard library, which panics put in nearly every Rust program.
const RUST_MARK: &[u8] = b"/rustc/";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Elf,
    MachO,
    Windows,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DebugInfo {
    Inside,
    /// Named by the binary, and kept in another file.
    Apart,
    /// Only Rust's standard library has any, as it does whatever the program was built with.
    LibraryOnly,
    Absent,
}

#[derive(Debug, Clone, Copy)]
pub struct Binary {
    pub format: Format,
    pub debug_info: DebugInfo,
    pub is_rust: bool,
    pub is_go: bool,
    pub is_core: bool,
    /// It imports a function that starts a process, or does not say what it imports.
    pub may_spawn: bool,
    /// It was built with a sanitizer that looks for leaks at the exit.
    pub checks_leaks: bool,
    /// It loads Rust's standard library, as the tests of a procedural macro do.
    pub loads_std: bool,
}

impl Binary {
    pub fn read(path: &Path) -> Result<Self> {
        let mut file = os::open_regular(path).attempt(format_args!("read {}", path.display()))?;
        let head = read_at(&mut file, 0, 64);
        let format = match head.as_slice() {
            [0x7f, b'E', b'L', b'F', ..] => Format::Elf,
            [0xcf | 0xce, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 1..=8, ..] => Format::MachO,
            [b'M', b'Z', ..] => Format::Windows,
            _ => Format::Other,
        };
        let mut binary = Self {
            format,
            debug_info: DebugInfo::Absent,
            is_rust: false,
            is_go: false,
            is_core: false,
            may_spawn: true,
            checks_leaks: false,
            loads_std: false,
        };
        match format {
            Format::Elf => binary.read_elf(&mut file, &head),
            Format::MachO => {
                let content = read_at(&mut file, 0, 8 * MAX_READ);
                binary.is_rust = contains(&content, RUST_MARK);
                binary.is_go = contains(&content, b"__go_buildinfo\0");
                // The linker leaves DWARF in the object files and lists them, unless a bundle has gathered it.
                if contains(&content, b".o\0") || Path::new(&format!("{}.dSYM", path.display())).is_dir() {
                    binary.debug_info = DebugInfo::Apart;
                }
            }
            Format::Windows if os::IS_WINDOWS => binary.read_pe(&mut file, path),
            Format::Windows | Format::Other => {}
        }
        Ok(binary)
    }

    /// The executable that a typed command starts, if it is a native one.
    pub fn of_command(word: &str, cwd: &Path) -> Option<Self> {
        Self::read(&os::find_program(word, cwd, &[])?).ok().filter(Self::is_native)
    }

    pub fn runs_here(&self) -> bool {
        if os::IS_WINDOWS { self.format == Format::Windows } else { matches!(self.format, Format::Elf | Format::MachO) }
    }

    /// Windows' own programs, which have no debug information, are left to run as wrappers.
    pub fn is_native(&self) -> bool {
        self.runs_here() && (!os::IS_WINDOWS || self.has_debug_info())
    }

    pub fn has_debug_info(&self) -> bool {
        matches!(self.debug_info, DebugInfo::Inside | DebugInfo::Apart)
    }

    pub fn lack_of_debug_info(&self, path: &Path) -> Option<String> {
        let (shown, fix) = (path.display(), self.how_to_add_debug_info());
        (!self.has_debug_info())
            .then(|| format!("{shown} has no debug information, so its lines and variables cannot be found. {fix}"))
    }

    pub fn how_to_add_debug_info(&self) -> &'static str {
        if self.is_rust {
            "Build it with `cargo build` in the dev profile, or set `debug = true` and `strip = false` in its profile."
        } else {
            "Compile it with `-g -O0`, and do not strip it."
        }
    }

    fn read_pe(&mut self, file: &mut File, path: &Path) {
        let content = read_at(file, 0, 8 * MAX_READ);
        self.is_rust = contains(&content, RUST_MARK);
        self.is_go = contains(&content, b"\xff Go buildinf:");
        // Cargo names the file after the crate, with underscores.
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let has_pdb = |name: &str| path.with_file_name(format!("{name}.pdb")).exists();
        if has_pdb(&name) || has_pdb(&name.replace('-', "_")) {
            self.debug_info = DebugInfo::Apart;
        } else if contains(&content, b".debug_info\0") {
            self.debug_info = DebugInfo::Inside;
        }
    }

    fn read_elf(&mut self, file: &mut File, head: &[u8]) {
        let elf = Elf::new(head);
        self.is_core = elf.number(head, 16, 2) == 4;
        let sections = elf.sections(file, head);
        let find = |name: &str| sections.iter().find(|section| section.name == name);
        let mut holds = |name: &str, mark: &[u8]| find(name).is_some_and(|section| contains(&section.read(file), mark));
        self.is_rust =
            holds(".comment", b"rustc version") || (find(".comment").is_none() && holds(".rodata", RUST_MARK));
        self.is_go = find(".go.buildinfo").is_some();
        let spawners: [&[u8]; 5] = [b"fork\0", b"posix_spawn", b"\0system\0", b"\0popen\0", b"\0daemon\0"];
        let imports = find(".dynstr").map(|names| names.read(file)).filter(|names| names.len() > 1);
        self.checks_leaks =
            imports.iter().any(|names| contains(names, b"__asan_init") || contains(names, b"__lsan_init"));
        self.loads_std = imports.iter().any(|names| contains(names, b"\0libstd-"));
        self.may_spawn = imports.is_none_or(|names| spawners.iter().any(|name| contains(&names, name)));
        self.debug_info = match find(".debug_info").or(find(".zdebug_info")) {
            // rustc adds this section for a crate that is compiled with debug information. The standard library comes
            // without it, and describes no variables.
            Some(_)
                if self.is_rust && find(".debug_gdb_scripts").is_none() && !describes_variables(file, &sections) =>
            {
                DebugInfo::LibraryOnly
            }
            Some(_) => DebugInfo::Inside,
            None if find(".gnu_debuglink").is_some() => DebugInfo::Apart,
            None => DebugInfo::Absent,
        };
    }
}

/// Whether a type that every Rust program uses is named. A compressed table gets the benefit of the doubt.
fn describes_variables(file: &mut File, sections: &[Section]) -> bool {
    let names = sections.iter().find(|section| section.name == ".debug_str");
    names.is_none_or(|names| names.is_compressed || contains(&names.read(file), b"\0usize\0"))
}

/// Whether the debug information names a path that exists in the folder, outside the system's. If in doubt, it does.
pub fn was_built_in(path: &Path, folder: &Path) -> bool {
    let Ok(mut file) = os::open_regular(path) else { return true };
    let head = read_at(&mut file, 0, 64);
    let is_here = |name: &[u8]| {
        let Ok(path) = str::from_utf8(name).map(Path::new) else { return false };
        path.starts_with(folder) && path != os::root_folder() && !os::is_system_source(path) && path.exists()
    };
    let mut tables = Elf::new(&head).sections(&mut file, &head);
    tables.retain(|section| [".debug_line_str", ".debug_str"].contains(&section.name.as_str()));
    tables.iter().any(|table| {
        table.is_compressed || table.size > MAX_READ || table.read(&mut file).split(|byte| *byte == 0).any(is_here)
    })
}

/// Whether it registers tests with googletest.
pub fn has_googletest(path: &Path) -> bool {
    let Ok(mut file) = os::open_regular(path) else { return false };
    let head = read_at(&mut file, 0, 64);
    let mut tables = Elf::new(&head).sections(&mut file, &head);
    tables.retain(|section| section.name == ".strtab");
    tables.iter().any(|table| contains(&table.read(&mut file), b"_ZN7testing8internal23MakeAndRegisterTestInfo"))
}

fn contains(bytes: &[u8], mark: &[u8]) -> bool {
    bytes.windows(mark.len()).any(|window| window == mark)
}

/// The answer of `mcp-debugger check-rust-binary`.
pub fn check_binary(path: &Path) -> Result<Value> {
    let binary = Binary::read(path)?;
    let format = match binary.format {
        Format::Elf => "ELF",
        Format::MachO => "Mach-O",
        Format::Windows => "PE",
        Format::Other => "unknown",
    };
    let fix = binary.how_to_add_debug_info();
    let message = match (binary.format, binary.debug_info) {
        (Format::Other, _) => "It is not an executable. Name a built binary, such as target/debug/NAME.".into(),
        (Format::Windows, _) if !os::IS_WINDOWS => {
            "It is a Windows program, which cannot be debugged here. Build it for this system.".into()
        }
        _ if binary.is_core => "It is a core file. Name the binary that left it.".into(),
        (_, DebugInfo::Inside) => "It has debug information and can be debugged.".into(),
        (_, DebugInfo::Apart) => {
            "Its debug information is in other files. It can be debugged while they are in place.".into()
        }
        (_, DebugInfo::LibraryOnly) => {
            format!("It has line tables at most, and no debug information on variables. {fix}")
        }
        (_, DebugInfo::Absent) => format!("It has no debug information. {fix}"),
    };
    let usable = binary.has_debug_info();
    Ok(
        json!({"path": path.to_string_lossy(), "format": format, "debugInfo": usable, "usable": usable, "message": message}),
    )
}
