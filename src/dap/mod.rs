//! The Debug Adapter Protocol: framing, messages and the bodies that the core reads. It knows no language.

pub mod extension;
mod framing;
mod message;
pub mod preview;
pub mod server;
mod types;

pub use framing::{parse_body, read_message, read_message_past, write_message};
pub use message::{Message, RawEvent, RawRequest, RawResponse};
pub use types::*;
