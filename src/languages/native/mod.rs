//! The native policy.
