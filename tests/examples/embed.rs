//! Embeds the debugger: calls a tool in-process, then serves MCP over a pair of pipes.
//!
//! Run it with `cargo run --example embed -- FILE`, where FILE is any text file of three lines or more.

use std::error::Error;
use std::io::{self, BufRead, BufReader, Write};
use std::{env, thread};

use mcp_debugger::{Config, Debugger};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let file = env::args().nth(1).ok_or("name a text file")?;
    let debugger = Debugger::new(Config::default());
    let outcome = tour(&debugger, &file);
    debugger.shutdown();
    outcome
}

fn tour(debugger: &Debugger, file: &str) -> Result<(), Box<dyn Error>> {
    // Tools are plain blocking calls. The `mock` language walks the lines of any file, and needs no toolchain.
    let call = |tool, arguments| {
        let reply = debugger.call(tool, arguments);
        if reply.success { Ok(reply.body) } else { Err(reply.to_string()) }
    };
    call("create_debug_session", json!({"language": "mock"}))?;
    call("set_breakpoint", json!({"file": file, "line": 2}))?;
    let report = call("start_debugging", json!({"scriptPath": file}))?;
    println!("in-process: paused on line {}", report["location"]["line"]);

    // MCP runs over any reader and writer, and sees the same debug sessions.
    let (requests, mut to_server) = io::pipe()?;
    let (from_server, replies) = io::pipe()?;
    let shared = debugger.clone();
    let server = thread::spawn(move || mcp_debugger::serve(&shared, requests, replies));

    writeln!(
        to_server,
        "{}",
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "step_over"}})
    )?;
    let line = BufReader::new(from_server).lines().next().ok_or("no reply")??;
    let response: Value = serde_json::from_str(&line)?;
    let report: Value = serde_json::from_str(response["result"]["content"][0]["text"].as_str().ok_or("no text")?)?;
    println!("over MCP: stepped to line {}", report["location"]["line"]);

    drop(to_server);
    Ok(server.join().map_err(|_| "the server panicked")??)
}
