//! The one error type: a sentence for the reader that gives the cause, then the next step.

use std::fmt;

/// A failure, worded for the agent or person who has to act on it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(String);

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] from format arguments.
macro_rules! error {
    ($($text:tt)*) => { $crate::error::Error::new(format!($($text)*)) };
}

/// Returns early with an [`Error`] built from format arguments.
macro_rules! bail {
    ($($text:tt)*) => { return Err($crate::error::Error::new(format!($($text)*))) };
}

pub(crate) use {bail, error};

/// Puts what was being attempted in front of a lower-level failure.
pub(crate) trait Attempt<T> {
    fn attempt(self, what: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Attempt<T> for std::result::Result<T, E> {
    fn attempt(self, what: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| error!("Cannot {what}: {cause}"))
    }
}
