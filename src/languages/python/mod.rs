//! The python policy.
