//! The Debug Adapter Protocol: framing, typed requests and events, and our additions. It knows no language.

pub mod content;
mod events;
pub mod extension;
mod framing;
mod message;
pub mod observing;
pub mod preview;
pub mod requests;
pub mod server;
mod types;

pub use events::{Event, OutputCategory};
pub use framing::{parse_body, read_message, read_message_past, read_records, write_message};
pub use message::{Message, RawEvent, RawRequest, RawResponse, from_body, to_body};
pub use requests::Request;
pub use types::*;
