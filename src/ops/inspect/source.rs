//! Reading source files as people save them, with lines counted as their language counts them.

use std::path::Path;

use crate::dap::StackFrame;
use crate::error::{Result, bail};
use crate::text::{self, Masking};
use crate::{languages, os};

const SHOWN_CHARS: usize = 240;

pub struct Source {
    /// Each line ends in a line feed.
    text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::new(&os::read_text(path, os::MAX_SOURCE_MIB)?, path))
    }

    pub fn of_frame(frame: &StackFrame) -> Option<Self> {
        Self::read(frame.path().map(Path::new).filter(|path| path.is_absolute())?).ok()
    }

    pub(super) fn new(text: &str, path: &Path) -> Self {
        Self { text: text.replace("\r\n", "\n").replace(languages::other_line_ends(path), "\n") }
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

/// One line of source as a reply shows it.
pub fn shown_line(masking: Masking, line: &str) -> String {
    text::clip(&masking.text(line), SHOWN_CHARS)
}

/// The statement that a frame is at, as a reply shows it.
pub fn shown_statement(masking: Masking, frame: &StackFrame) -> Option<String> {
    shown_at(masking, frame.path().map(Path::new).filter(|path| path.is_absolute())?, frame.line)
}

pub fn shown_at(masking: Masking, file: &Path, line: i64) -> Option<String> {
    Some(shown_line(masking, Source::read(file).ok()?.line(line)?.trim()))
}
