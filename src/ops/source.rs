//! Reading source files as people save them.

use std::io::{ErrorKind, Read};
use std::path::Path;

use crate::error::{Attempt, Result, bail};
use crate::{os, text};

const MAX_BYTES: u64 = 16 << 20;

pub struct Source {
    text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        match os::open_regular(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                bail!("File not found: {}. Check the path, or give an absolute one.", path.display())
            }
            other => other.attempt(format_args!("read {}", path.display()))?,
        };
        if bytes.len() as u64 > MAX_BYTES {
            bail!("{} is larger than the 16 MiB limit for source files.", path.display());
        }
        Ok(Self::new(&bytes))
    }

    pub fn new(bytes: &[u8]) -> Self {
        Self { text: text::decode(bytes) }
    }

    /// Each line with its number, from 1.
    pub fn lines(&self) -> impl Iterator<Item = (i64, &str)> {
        (1..).zip(self.text.lines())
    }

    pub fn line(&self, number: i64) -> Option<&str> {
        self.text.lines().nth(usize::try_from(number).ok()?.checked_sub(1)?)
    }

    pub fn require_line(&self, number: i64, file: &str) -> Result<&str> {
        match self.line(number) {
            Some(line) => Ok(line),
            None if number < 1 => bail!("`line` is {number}, but lines are counted from 1."),
            None => bail!("Line {number} is past the end of {file}, which has {} lines.", self.lines().count()),
        }
    }
}
