//! What a Go binary says of itself.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::languages::native::elf::{Elf, Section, read_at};
use crate::languages::native::{Binary, DebugInfo};
use crate::os;

pub fn is_debuggable(path: &Path) -> bool {
    Binary::read(path).is_ok_and(|binary| binary.is_go && binary.debug_info == DebugInfo::Inside)
}

/// A PE file has no section of Go's own. Its code starts with the build ID, unless that was left empty.
pub fn is_go_binary(path: &Path) -> bool {
    const BUILD_ID: &[u8] = b"\xff Go build ID: \"";
    let Ok(binary) = Binary::read(path) else { return false };
    if binary.is_native() {
        return binary.is_go;
    }
    let mut head = vec![];
    let read = os::open_regular(path).and_then(|file| file.take(32 << 10).read_to_end(&mut head));
    read.is_ok() && head.windows(BUILD_ID.len()).any(|window| window == BUILD_ID)
}

/// Where the source of a binary's main package came from.
#[derive(Debug, PartialEq)]
pub enum Provenance {
    /// Go's own distribution, or a downloaded module.
    Tool,
    Module(String),
    /// Files that were named one by one.
    Unknown,
}

/// `None` unless it is a Go binary in ELF.
pub fn provenance(path: &Path) -> Option<Provenance> {
    let (mut file, _, sections) = open(path)?;
    let info = sections.iter().find(|section| section.name == ".go.buildinfo")?.read(&mut file);
    let info = String::from_utf8_lossy(&info);
    // The lines that `go version -m` prints. A module has a checksum only if it was downloaded.
    let package = info.split_once("path\t").map_or("", |(_, rest)| rest);
    let module = info.lines().find_map(|line| line.strip_prefix("mod\t"));
    Some(match module {
        Some(module) if module.contains("\th1:") => Provenance::Tool,
        Some(module) => Provenance::Module(module.split('\t').next()?.to_owned()),
        None if package.starts_with("cmd/") => Provenance::Tool,
        None => Provenance::Unknown,
    })
}

/// How far the symbol lies past the symbol `base`. Delve knows only those that have debug information.
pub fn symbol_offset(path: &Path, symbol: &str, base: &str) -> Option<u64> {
    const ENTRY_BYTES: usize = 24;
    let (mut file, elf, sections) = open(path)?;
    let mut read = |name: &str| Some(sections.iter().find(|section| section.name == name)?.read(&mut file));
    let (symbols, names) = (read(".symtab")?, read(".strtab")?);
    let address = |wanted: &str| {
        let is_it = |entry: &&[u8]| {
            let name = names.get(elf.number(entry, 0, 4) as usize..).unwrap_or_default();
            name.strip_prefix(wanted.as_bytes()).is_some_and(|rest| rest.first() == Some(&0))
        };
        symbols.chunks(ENTRY_BYTES).find(is_it).map(|entry| elf.number(entry, 8, 8))
    };
    Some(address(symbol)?.wrapping_sub(address(base)?))
}

fn open(path: &Path) -> Option<(File, Elf, Vec<Section>)> {
    let mut file = os::open_regular(path).ok()?;
    let head = read_at(&mut file, 0, 64);
    let elf = Elf::new(&head);
    let sections = head.starts_with(b"\x7fELF").then(|| elf.sections(&mut file, &head))?;
    Some((file, elf, sections))
}
