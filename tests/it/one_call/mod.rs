//! one_call
