//! The custom policy.
