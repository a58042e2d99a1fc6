//! Looking at a program: its threads, stacks, values and source.

pub mod anchor;
pub mod changes;
pub mod hang;
pub mod locals;
mod previews;
pub mod source;
pub mod stack;
pub mod values;
