//! Microsoft's js-debug, which the JavaScript language uses when a session asks for it.
//!
//! Private to this adapter: the rules of a line become one condition, a call of `rules.js`. It keeps their counts on
//! `process`, and sends facts and records as console lines of the form `mcp-debugger:[EVENT, BODY]`.

mod dialect;
mod processes;
mod rules;
mod variables;

pub use dialect::JsDebug;
