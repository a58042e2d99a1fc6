//! The js_debug policy.
