//! The library's public API, through the example and directly.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use mcp_debugger::{Config, Debugger, HttpOptions, HttpServer};

use crate::support::{Project, command, eventually, run};

#[test]
fn the_example_calls_tools_in_process_and_over_pipes() {
    let project = Project::new();
    let file = project.write("lines.txt", "one\ntwo\nthree\nfour\n");
    let mut cargo = command(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR")).args([
        "run",
        "--quiet",
        "--offline",
        "--example",
        "embed",
        "--",
        &file,
    ]);
    assert_eq!(run(&mut cargo), "in-process: paused on line 2\nover MCP: stepped to line 3\n");
}

#[test]
fn dropping_an_http_server_ends_its_streams_and_frees_its_port() {
    let debugger = Debugger::new(Config::default());
    let mut options = HttpOptions::default();
    options.port = 0;
    let server = HttpServer::start(&debugger, &options).unwrap();
    options.port = server.address().port();
    let mut stream = TcpStream::connect(server.address()).unwrap();
    stream.write_all(b"GET /sse HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
    drop(server);
    assert!(io::read_to_string(stream).unwrap().contains("event: endpoint"));
    eventually("the port to be free", || HttpServer::start(&debugger, &options).ok());
}
