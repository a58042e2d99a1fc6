//! The ruby policy.
