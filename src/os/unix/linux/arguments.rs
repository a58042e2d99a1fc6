//! Reads and replaces the arguments and variables of a process that waits at the spawn gate after an `exec`.
//!
//! Only the dynamic loader has run by then, so `main` gets whatever the two arrays on the stack point to. They cannot
//! grow, and the stack has no free room. So a new text is written over the end of [`ROOM_VARIABLE`], and one entry is
//! pointed at it. `ps` still shows the arguments as typed. A process without a C library never comes to the gate.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use crate::os::environment::ROOM_VARIABLE;
use crate::os::{Addition, HeldProcess, uid};

const WORD: usize = size_of::<usize>();
/// Above what Linux allows for the arguments and the environment together.
const MAX_BYTES: usize = 8 << 20;

pub struct HeldArguments {
    pid: u32,
    memory: File,
    /// The address of the first argument's entry. The variables' entries follow those, after a null pointer.
    array: usize,
    /// The program's name first.
    pub words: Vec<Vec<u8>>,
    /// Each `NAME=value`, with its address.
    variables: Vec<(usize, Vec<u8>)>,
}

impl HeldArguments {
    pub fn read(pid: u32) -> io::Result<Self> {
        let unknown = || io::Error::other("its stack has an unknown layout.");
        let stat = fs::read(format!("/proc/{pid}/stat"))?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<&str> = stat.rsplit_once(") ").ok_or_else(unknown)?.1.split_whitespace().collect();
        // The numbers are those of proc_pid_stat(5): startstack and env_end.
        let field = |number: usize| fields.get(number - 3).and_then(|it| it.parse::<usize>().ok()).ok_or_else(unknown);
        let (start, end) = (field(28)?, field(51)?);
        let memory = OpenOptions::new().read(true).write(true).open(format!("/proc/{pid}/mem"))?;
        let mut stack = vec![0; end.checked_sub(start).filter(|length| *length <= MAX_BYTES).ok_or_else(unknown)?];
        memory.read_exact_at(&mut stack, start as u64)?;

        // The count of arguments comes first.
        let mut pointers = stack.as_chunks().0.iter().skip(1).map(|word| usize::from_ne_bytes(*word));
        let text_at = |address: usize| -> Option<Vec<u8>> {
            Some(stack.get(address.checked_sub(start)?..)?.iter().copied().take_while(|byte| *byte != 0).collect())
        };
        let words = pointers.by_ref().take_while(|address| *address != 0).map(text_at).collect::<Option<_>>();
        // After a fork, the parent may have pointed a variable at its heap. That one reads as empty.
        let variables = pointers.take_while(|address| *address != 0).map(|at| (at, text_at(at).unwrap_or_default()));
        Ok(Self { pid, memory, array: start + WORD, words: words.ok_or_else(unknown)?, variables: variables.collect() })
    }

    /// Whether it can read the server's private files and call its ports.
    pub fn shares_our_view(&self) -> bool {
        let identity = |path: String| fs::metadata(path).ok().map(|meta| (meta.dev(), meta.ino()));
        let is_shared = |part| identity(format!("/proc/{}/{part}", self.pid)) == identity(format!("/proc/self/{part}"));
        let is_ours = fs::metadata(format!("/proc/{}", self.pid)).is_ok_and(|meta| meta.uid() == uid());
        is_ours && ["root", "ns/mnt", "ns/net"].into_iter().all(is_shared)
    }

    pub fn working_folder(&self) -> PathBuf {
        format!("/proc/{}/cwd", self.pid).into()
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.find_variable(name).map(|(_, value)| String::from_utf8_lossy(value).into_owned())
    }

    /// Its index, and its value.
    fn find_variable(&self, name: &str) -> Option<(usize, &[u8])> {
        let mut texts = self.variables.iter().map(|(_, text)| text).enumerate();
        texts.find_map(|(index, text)| Some((index, text.strip_prefix(name.as_bytes())?.strip_prefix(b"=")?)))
    }

    /// Makes `text` the argument at `index`.
    pub fn replace(&self, index: usize, text: &str) -> io::Result<()> {
        if index >= self.words.len() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        self.point(index, text.as_bytes())
    }

    /// `entry` counts through both arrays. This uses up room, so the stack must be read again before the next change.
    fn point(&self, entry: usize, text: &[u8]) -> io::Result<()> {
        let Some((index, _)) = self.find_variable(ROOM_VARIABLE).filter(|(_, spare)| spare.len() > text.len()) else {
            return Err(io::Error::other(format!("it has not inherited {ROOM_VARIABLE}. Pass that variable on.")));
        };
        let (start, room) = &self.variables[index];
        let address = start + room.len() - text.len();
        self.memory.write_all_at(&[&[0], text].concat(), address as u64 - 1)?;
        self.memory.write_all_at(&address.to_ne_bytes(), (self.array + entry * WORD) as u64)
    }
}

impl HeldProcess {
    /// Puts each entry back in its list, if that has been overwritten as by `PYTHONPATH=src pytest`.
    pub fn restore(&self, additions: &[Addition]) -> io::Result<()> {
        for Addition { name, value: ours, separator } in additions {
            // A process that cannot be read has ended, or is another user's.
            let Ok(held) = HeldArguments::read(self.pid) else { return Ok(()) };
            let is_lost = |(_, theirs): &(usize, &[u8])| !String::from_utf8_lossy(theirs).contains(ours);
            if let Some((index, theirs)) = held.find_variable(name).filter(is_lost) {
                let separator = separator.filter(|_| !theirs.is_empty()).unwrap_or_default();
                let start = format!("{name}={ours}{separator}");
                held.point(held.words.len() + 1 + index, &[start.as_bytes(), theirs].concat())?;
            }
        }
        Ok(())
    }
}
