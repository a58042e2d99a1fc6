//! Puts a debugger's entry back into a list variable that a wrapper has overwritten, as `PYTHONPATH=src pytest` does.
//!
//! The process waits at the spawn gate, so has not read its environment yet. That is an array of pointers on its stack, to
//! strings above it, and nothing there can grow. So the launch has a variable of spare bytes: the longer entry is written
//! over the end of those, and its pointer is changed. A process without a C library, or of another word size, is left as
//! it is, and runs undebugged.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use crate::os::{Addition, HeldProcess, ROOM_VARIABLE};

const WORD: usize = size_of::<usize>();
/// Fields of /proc/PID/stat, counted from 1.
const START_OF_STACK: usize = 28;
const START_OF_ENVIRONMENT: usize = 50;

impl HeldProcess {
    /// A variable that is unset stays so.
    pub fn restore(&self, additions: &[Addition]) -> io::Result<()> {
        let block = fs::read(format!("/proc/{}/environ", self.pid)).unwrap_or_default();
        let mut replacements = vec![];
        for addition in additions {
            let entries = entries_named(&block, addition.name);
            let is_intact = |(_, value): &(usize, &[u8])| String::from_utf8_lossy(value).contains(&addition.value);
            if let Some((offset, theirs)) = entries.first().filter(|_| !entries.iter().any(is_intact)) {
                let separator = addition.separator.filter(|_| !theirs.is_empty()).unwrap_or_default();
                let ours = format!("{}={}{separator}", addition.name, addition.value);
                replacements.push((*offset, [ours.as_bytes(), theirs].concat()));
            }
        }
        if replacements.is_empty() { Ok(()) } else { self.replace(&block, replacements) }
    }

    /// Each replacement is the offset of an entry in `block`, and its new text.
    fn replace(&self, block: &[u8], replacements: Vec<(usize, Vec<u8>)>) -> io::Result<()> {
        let no_room = || io::Error::other("its environment has no room for the debugger's entry");
        let (offset, spare) = *entries_named(block, ROOM_VARIABLE).first().ok_or_else(no_room)?;
        let spare_start = offset + ROOM_VARIABLE.len() + 1;
        let mut spare_end = spare_start + spare.len();

        let memory = File::options().read(true).write(true).open(format!("/proc/{}/mem", self.pid))?;
        let [stack, environment] = self.addresses().ok_or_else(|| io::Error::other("its stack cannot be found"))?;
        let mut pointers = vec![0; environment.saturating_sub(stack)];
        memory.read_exact_at(&mut pointers, stack as u64)?;
        for (offset, text) in replacements {
            let old = (environment + offset).to_ne_bytes();
            let Some(index) = pointers.chunks_exact(WORD).position(|pointer| pointer == old) else { continue };
            spare_end = spare_end.checked_sub(text.len() + 1).filter(|end| *end >= spare_start).ok_or_else(no_room)?;
            memory.write_all_at(&[&[0], &text[..]].concat(), (environment + spare_end) as u64)?;
            memory.write_all_at(&(environment + spare_end + 1).to_ne_bytes(), (stack + index * WORD) as u64)?;
        }
        Ok(())
    }

    fn addresses(&self) -> Option<[usize; 2]> {
        let stat = fs::read(format!("/proc/{}/stat", self.pid)).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let from_third: Vec<&str> = stat.rsplit_once(") ")?.1.split_whitespace().collect();
        let field = |number: usize| from_third.get(number - 3)?.parse().ok().filter(|address| *address > 0);
        Some([field(START_OF_STACK)?, field(START_OF_ENVIRONMENT)?])
    }
}

/// The offset of each such entry, with its value.
fn entries_named<'a>(block: &'a [u8], name: &str) -> Vec<(usize, &'a [u8])> {
    let (mut found, mut offset) = (vec![], 0);
    for entry in block.split(|byte| *byte == 0) {
        let value = entry.strip_prefix(name.as_bytes()).and_then(|rest| rest.strip_prefix(b"="));
        found.extend(value.map(|value| (offset, value)));
        offset += entry.len() + 1;
    }
    found
}
