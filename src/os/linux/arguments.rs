//! Reads and replaces the arguments of a process that waits at the spawn gate after an `exec`.
//!
//! Only the dynamic loader has run by then, so `main` gets whatever the array of arguments on the stack points to. The
//! array cannot grow, and the stack has no free room. So the new text is written over the end of [`ROOM_VARIABLE`], and
//! one entry is pointed at it. `ps` still shows the arguments as typed.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use crate::os::{ROOM_VARIABLE, uid};

const WORD: usize = size_of::<usize>();
/// Above what Linux allows for the arguments and the environment together.
const MAX_BYTES: usize = 8 << 20;

pub struct HeldArguments {
    pid: u32,
    memory: File,
    /// The address of the array's first entry.
    array: usize,
    /// The text of the arguments and of the environment, and its address.
    texts: Vec<u8>,
    texts_start: usize,
    /// The program's name first.
    pub words: Vec<Vec<u8>>,
}

impl HeldArguments {
    pub fn read(pid: u32) -> io::Result<Self> {
        let unknown = || io::Error::other("its stack has an unknown layout.");
        let stat = fs::read(format!("/proc/{pid}/stat"))?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<&str> = stat.rsplit_once(") ").ok_or_else(unknown)?.1.split_whitespace().collect();
        // The numbers are those of proc_pid_stat(5): startstack, arg_start and env_end.
        let field = |number: usize| fields.get(number - 3).and_then(|it| it.parse::<usize>().ok()).ok_or_else(unknown);
        let (stack, texts_start, texts_end) = (field(28)?, field(48)?, field(51)?);
        let memory = OpenOptions::new().read(true).write(true).open(format!("/proc/{pid}/mem"))?;
        let bytes = |address: usize, length: usize| {
            if length > MAX_BYTES {
                return Err(unknown());
            }
            let mut bytes = vec![0; length];
            memory.read_exact_at(&mut bytes, address as u64).map(|()| bytes)
        };
        let numbers = |address: usize, count: usize| -> io::Result<Vec<usize>> {
            let bytes = bytes(address, count.saturating_mul(WORD))?;
            Ok(bytes.as_chunks().0.iter().map(|word| usize::from_ne_bytes(*word)).collect())
        };
        let texts = bytes(texts_start, texts_end.saturating_sub(texts_start))?;
        let array = stack + WORD;
        let mut words = vec![];
        for address in numbers(array, numbers(stack, 1)?[0])? {
            let text = address.checked_sub(texts_start).and_then(|offset| texts.get(offset..)).ok_or_else(unknown)?;
            words.push(text.iter().copied().take_while(|byte| *byte != 0).collect());
        }
        Ok(Self { pid, memory, array, texts, texts_start, words })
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

    /// The address of its value, and the value. The environment follows the arguments, so the search runs backwards.
    fn find_variable(&self, name: &str) -> Option<(usize, &[u8])> {
        let mut end = self.texts_start + self.texts.len() + 1;
        for text in self.texts.rsplit(|byte| *byte == 0) {
            end -= 1;
            if let Some(value) = text.strip_prefix(name.as_bytes()).and_then(|rest| rest.strip_prefix(b"=")) {
                return Some((end - value.len(), value));
            }
            end -= text.len();
        }
        None
    }

    /// Makes `text` the argument at `index`.
    pub fn replace(&self, index: usize, text: &str) -> io::Result<()> {
        let Some((start, spare)) = self.find_variable(ROOM_VARIABLE).filter(|(_, spare)| spare.len() > text.len())
        else {
            return Err(io::Error::other(format!("it has not inherited {ROOM_VARIABLE}. Pass that variable on.")));
        };
        let address = start + spare.len() - text.len();
        if index >= self.words.len() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        self.memory.write_all_at(&[&[0], text.as_bytes()].concat(), address as u64 - 1)?;
        self.memory.write_all_at(&address.to_ne_bytes(), (self.array + index * WORD) as u64)
    }
}
