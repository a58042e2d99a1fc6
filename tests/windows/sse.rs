//! Carries a client's lines over HTTP+SSE, so that the same tests run on that transport.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::thread;

use crate::support::{Client, eventually};

/// Starts the server on a free port of 127.0.0.1. Without a token, it must find that we are its own user.
pub fn connect(mut command: Command) -> Client {
    command.args(["sse", "--port", "0"]);
    let mut client = Client::spawn(command);
    let address = address_of(&client);
    // HTTP/1.0 gets the stream without chunks.
    let events = BufReader::new(request(&address, "GET /sse", b"")).lines().map_while(Result::ok);
    let mut data = events.filter_map(|line| line.strip_prefix("data: ").map(str::to_owned));
    let post = format!("POST {}", data.next().expect("the endpoint"));
    let ((replies, mut from_server), (messages, to_server)) = (io::pipe().unwrap(), io::pipe().unwrap());
    thread::spawn(move || data.try_for_each(|message| writeln!(from_server, "{message}")));
    let server = client.pid();
    thread::spawn(move || {
        for message in BufReader::new(messages).split(b'\n').map_while(Result::ok) {
            let mut status = [0; 12];
            request(&address, &post, &message).read_exact(&mut status).unwrap();
            assert!(status.ends_with(b"202"), "{}", String::from_utf8_lossy(&status));
        }
        // The client has been dropped, and this server does not end with its stdin.
        crate::table::kill(server);
    });
    client.reroute(replies, to_server);
    client
}

fn address_of(server: &Client) -> String {
    eventually("the server's URL", || Some(server.stderr().split_once("on http://")?.1.split_once('/')?.0.to_owned()))
}

fn request(address: &str, line: &str, body: &[u8]) -> TcpStream {
    let headers = format!("Host: {address}\r\nContent-Type: application/json");
    let head = format!("{line} HTTP/1.0\r\n{headers}\r\nContent-Length: {}\r\n\r\n", body.len());
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    stream
}
