//! Running a program to learn what its tests ran and which calls they made, and what follows from that.

pub mod both;
pub mod diverge;
mod evidence;
pub mod explain;
mod names;
pub mod rank;
pub mod recording;
pub mod survey;
pub mod tree;
pub mod values;
pub mod verdict;

pub use names::Names;
