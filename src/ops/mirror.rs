//! The IDE mirror.
