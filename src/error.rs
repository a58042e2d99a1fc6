//! The one error type: a kind for code to act on, and a sentence for the reader that gives the cause, then the next step.

use std::fmt;

/// A failure, worded for the agent or person who has to act on it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

/// Boxed, so that each `?` moves one word.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// The adapter answered, and said no.
    Refused,
    /// No answer came in time.
    Timeout,
    /// The caller has cancelled the call, or has gone.
    Cancelled,
    /// The process or the run has ended.
    Ended,
    /// The program is not at the stop that the call needs: it is running, or another call has moved it.
    NotPaused,
    /// Anything that code does not tell apart, such as a bad argument or a missing file.
    Other,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Other, message)
    }

    pub(crate) fn of_kind(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into() }))
    }

    #[inline(never)]
    pub(crate) fn formatted(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self::of_kind(kind, fmt::format(message))
    }

    pub(crate) fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] from format arguments, which may follow an [`ErrorKind`] and a colon.
macro_rules! error {
    ($kind:ident: $($text:tt)*) => {
        $crate::error::Error::formatted($crate::error::ErrorKind::$kind, format_args!($($text)*))
    };
    ($($text:tt)*) => { $crate::error::error!(Other: $($text)*) };
}

/// Returns early with an [`error!`].
macro_rules! bail {
    ($($text:tt)*) => { return Err($crate::error::error!($($text)*)) };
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
