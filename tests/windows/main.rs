//! The tests that run on Windows: the scenario and explanation tables of `tests/it`, and what differs there.
//! `make check-windows` builds them for Windows and runs them under Wine.

#![cfg(windows)]
// The shared modules also have what only the other tests use.
#![allow(dead_code, unused_imports)]

#[path = "../it/explain/mod.rs"]
mod explain;
#[path = "../../src/os/windows/handles.rs"]
mod handles;
#[path = "../it/scenarios/mod.rs"]
mod scenarios;
#[path = "../it/support/mod.rs"]
mod support;
#[path = "../../src/os/windows/table.rs"]
mod table;

mod commands;
mod languages;
mod lifetime;
mod sse;
