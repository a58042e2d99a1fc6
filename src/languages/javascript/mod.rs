//! The javascript policy.
