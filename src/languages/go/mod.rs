//! The go policy.
