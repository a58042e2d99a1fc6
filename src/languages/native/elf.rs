//! The sections of an ELF file, which may be cut short or damaged.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

/// The most that is read of any one table or section.
pub const MAX_READ: u64 = 16 << 20;

pub struct Elf {
    wide: bool,
    big_endian: bool,
}

pub struct Section {
    pub name: String,
    offset: u64,
    pub size: u64,
    pub is_compressed: bool,
}

impl Section {
    pub fn read(&self, file: &mut File) -> Vec<u8> {
        read_at(file, self.offset, self.size.min(MAX_READ))
    }
}

impl Elf {
    pub fn new(head: &[u8]) -> Self {
        Self { wide: head.get(4) == Some(&2), big_endian: head.get(5) == Some(&2) }
    }

    /// Zero past the end of `bytes`.
    pub fn number(&self, bytes: &[u8], at: usize, size: usize) -> u64 {
        let bytes = bytes.get(at..at + size).unwrap_or_default().iter();
        let push = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        if self.big_endian { bytes.fold(0, push) } else { bytes.rev().fold(0, push) }
    }

    pub fn sections(&self, file: &mut File, head: &[u8]) -> Vec<Section> {
        let word = if self.wide { 8 } else { 4 };
        let half = |index: usize| self.number(head, 34 + 3 * word + 2 * index, 2);
        let (entry_size, count, names_index) = (half(0).max(1), half(1), half(2));
        let table = read_at(file, self.number(head, 24 + 2 * word, word), (entry_size * count).min(MAX_READ));
        let entries: Vec<&[u8]> = table.chunks(entry_size as usize).collect();
        let span = |entry: &[u8]| (self.number(entry, 8 + 2 * word, word), self.number(entry, 8 + 3 * word, word));
        let Some((offset, size)) = entries.get(names_index as usize).map(|entry| span(entry)) else { return vec![] };
        let names = read_at(file, offset, size.min(MAX_READ));
        let section = |entry: &&[u8]| {
            let name = names.get(self.number(entry, 0, 4) as usize..).unwrap_or_default();
            let name: Vec<u8> = name.iter().take(32).take_while(|byte| **byte != 0).copied().collect();
            let (offset, size) = span(entry);
            let is_compressed = self.number(entry, 8, word) & 0x800 != 0;
            Section { name: String::from_utf8_lossy(&name).into_owned(), offset, size, is_compressed }
        };
        entries.iter().map(section).collect()
    }
}

/// As much of the span as the file has.
pub fn read_at(file: &mut File, offset: u64, size: u64) -> Vec<u8> {
    let mut bytes = vec![];
    let _ = file.seek(SeekFrom::Start(offset)).and_then(|_| file.take(size).read_to_end(&mut bytes));
    bytes
}
