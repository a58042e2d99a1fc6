//! The java policy.
