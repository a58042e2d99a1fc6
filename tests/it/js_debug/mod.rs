//! js_debug
