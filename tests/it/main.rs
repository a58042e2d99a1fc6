//! The integration tests. Most drive the real binary over MCP.

mod cli;
mod contract;
mod custom;
mod dotnet;
mod faults;
mod go;
mod honesty;
mod http;
mod java;
mod javascript;
mod js_debug;
mod layers;
mod mcp;
mod mirror;
mod native;
mod one_call;
mod oracle;
mod packaging;
mod python;
mod released;
mod ruby;
mod scenarios;
mod scripted;
mod suites;
mod support;
mod tools;
