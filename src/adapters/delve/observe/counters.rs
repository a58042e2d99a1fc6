//! The counters that `go build -cover` gives each block of statements, read from the program's memory.
//!
//! The layouts are those of `internal/coverage` in the source of Go 1.26.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::adapters::delve::api::{PREVIEW, Scope};
use crate::adapters::delve::rpc::Rpc;
use crate::error::{Result, error};

const PACKAGES: &str = r#""internal/coverage/rtcov".Meta.List"#;
/// A function's counters follow three words: how many they are, its package's number and its own.
const HEADER_WORDS: usize = 3;
/// Where a package's description has the numbers of the strings with its name and its path, the number of its
/// functions, and the offset of each.
const NAME_AT: usize = 4;
const PATH_AT: usize = 8;
const FUNCTION_COUNT_AT: usize = 40;
const OFFSETS_AT: usize = 44;
const MAX_BYTES: u64 = 64 << 20;

/// A package's number, and a function's in it.
pub type Key = (u32, u32);

pub struct Counters {
    address: u64,
    last: Vec<u32>,
    descriptions: HashMap<u32, Vec<u8>>,
}

/// What one function has run since the counters were last read.
pub struct Change {
    pub key: Key,
    pub calls: u32,
    pub blocks: Vec<usize>,
}

pub struct Described {
    pub package: String,
    pub is_in_main: bool,
    pub file: String,
    /// The line and column of each block's start, and those of its end. The first block starts at the body's brace.
    pub blocks: Vec<[usize; 4]>,
}

impl Counters {
    /// `None` if the binary has none, or its version of Go keeps their descriptions elsewhere.
    pub fn find(rpc: &Rpc) -> Option<Self> {
        rpc.eval_as_is(Scope::top(-1), PACKAGES, PREVIEW).ok()?;
        let [start, end] = numbers(rpc, ["runtime.firstmoduledata.covctrs", "runtime.firstmoduledata.ecovctrs"])?;
        let bytes = end.checked_sub(start).filter(|bytes| (1..MAX_BYTES).contains(bytes))?;
        Some(Self { address: start, last: vec![0; bytes as usize / 4], descriptions: HashMap::new() })
    }

    pub fn read(&mut self, rpc: &Rpc) -> Result<Vec<Change>> {
        let bytes = rpc.memory(self.address, self.last.len() as u64 * 4)?;
        let now: Vec<u32> = bytes.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word)).collect();
        let mut changes = vec![];
        let mut at = 0;
        while let Some(&[count, package, function]) = now.get(at..at + HEADER_WORDS) {
            // A function writes its header when it is called. Until then all its words are zero.
            if count == 0 {
                at += 1;
                continue;
            }
            let range = at + HEADER_WORDS..at + HEADER_WORDS + count as usize;
            at = range.end;
            if let Some((new, old)) = now.get(range.clone()).zip(self.last.get(range)).filter(|(new, old)| new != old) {
                let blocks = (0..new.len()).filter(|block| new[*block] != old[*block]).collect();
                changes.push(Change { key: (package, function), calls: new[0].wrapping_sub(old[0]), blocks });
            }
        }
        self.last = now;
        Ok(changes)
    }

    pub fn describe(&mut self, rpc: &Rpc, (package, function): Key) -> Result<Described> {
        let unknown = || error!("This version of Go describes its coverage counters in a way that is not known.");
        let description = match self.descriptions.entry(package) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let entry = format!("{PACKAGES}[{package} - 1]");
                let [address, length] =
                    numbers(rpc, [&format!("uintptr({entry}.P)"), &format!("{entry}.Len")]).ok_or_else(unknown)?;
                place.insert(rpc.memory(address, length.min(MAX_BYTES))?)
            }
        };
        decode(description, function as usize).ok_or_else(unknown)
    }
}

fn numbers(rpc: &Rpc, expressions: [&str; 2]) -> Option<[u64; 2]> {
    let [first, second] = rpc.texts(Scope::top(-1), expressions);
    Some([first?.parse().ok()?, second?.parse().ok()?])
}

fn decode(description: &[u8], function: usize) -> Option<Described> {
    let word = |at: usize| Some(u32::from_le_bytes(*description.get(at..)?.first_chunk()?) as usize);
    let mut rest = description.get(OFFSETS_AT + 4 * word(FUNCTION_COUNT_AT)?..)?;
    let mut strings = vec![];
    for _ in 0..leb128(&mut rest)? {
        let length = leb128(&mut rest)?;
        strings.push(rest.split_off(..length)?);
    }
    let string = |index: usize| Some(String::from_utf8_lossy(strings.get(index)?).into_owned());
    rest = description.get(word(OFFSETS_AT + 4 * function)?..)?;
    let mut next = || leb128(&mut rest);
    let (count, _name, file) = (next()?, next()?, next()?);
    let mut blocks = vec![];
    for _ in 0..count {
        blocks.push([next()?, next()?, next()?, next()?]);
        let _statements = next()?;
    }
    let (package, name) = (string(word(PATH_AT)?)?, string(word(NAME_AT)?)?);
    Some(Described { package, is_in_main: name == "main", file: string(file)?, blocks })
}

fn leb128(bytes: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    for shift in (0..32).step_by(7) {
        let byte = bytes.split_off_first()?;
        number |= usize::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(number);
        }
    }
    None
}
