//! Making a program stop where it should, judging its stops, and letting it run again.

pub mod breakpoints;
mod hits;
pub mod resume;
mod steer;
pub(super) mod triage;
pub mod wait;
pub mod why;
