//! Reading source files as people save them.

use std::path::Path;

use crate::error::{Result, bail};
use crate::os;

pub struct Source {
    text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { text: os::read_text(path, os::MAX_SOURCE_MIB)? })
    }

    #[cfg(test)]
    pub fn new(bytes: &[u8]) -> Self {
        Self { text: crate::text::decode(bytes) }
    }

    pub fn text(&self) -> &str {
        &self.text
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
