//! A plain DAP client in the part of the IDE.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::DEADLINE;

pub struct Ide {
    reader: BufReader<TcpStream>,
    /// Those that have come and were not taken.
    pub events: Vec<Value>,
}

pub fn connect(exposure: &Value) -> std::io::Result<TcpStream> {
    TcpStream::connect(format!("{}:{}", exposure["host"].as_str().unwrap(), exposure["port"]))
}

impl Ide {
    pub fn connect(exposure: &Value) -> Self {
        let socket = connect(exposure).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        let mut ide = Self { reader: BufReader::new(socket), events: vec![] };
        ide.ask("initialize", json!({"adapterID": "test"})).unwrap();
        ide.event("initialized");
        ide
    }

    pub fn attach(exposure: &Value) -> Self {
        let mut ide = Self::connect(exposure);
        ide.ask("attach", json!({"mirrorToken": exposure["token"]})).unwrap();
        ide
    }

    /// The response's body, or its message if it failed.
    pub fn ask(&mut self, command: &str, arguments: Value) -> Result<Value, String> {
        let request = json!({"seq": 1, "type": "request", "command": command, "arguments": arguments}).to_string();
        self.reader
            .get_mut()
            .write_all(format!("Content-Length: {}\r\n\r\n{request}", request.len()).as_bytes())
            .unwrap();
        loop {
            let message = self.next().expect("a response");
            match message["success"].as_bool() {
                Some(true) => return Ok(message["body"].clone()),
                Some(false) => return Err(message["message"].as_str().unwrap().to_owned()),
                None => self.events.push(message),
            }
        }
    }

    /// Takes the body of the oldest event of this name.
    pub fn event(&mut self, name: &str) -> Value {
        loop {
            if let Some(index) = self.events.iter().position(|event| event["event"] == name) {
                return self.events.remove(index)["body"].clone();
            }
            let event = self.next().unwrap_or_else(|| panic!("no {name} event in {:?}", self.events));
            self.events.push(event);
        }
    }

    /// `None` once the mirror has closed the connection.
    pub fn next(&mut self) -> Option<Value> {
        let mut head = String::new();
        self.reader.read_line(&mut head).unwrap();
        let length: usize = head.strip_prefix("Content-Length: ")?.trim().parse().unwrap();
        let mut body = vec![0; length + 2];
        self.reader.read_exact(&mut body).unwrap();
        Some(serde_json::from_slice(&body).unwrap())
    }

    /// The innermost frame of the next stop.
    pub fn stop(&mut self) -> Value {
        let thread = self.event("stopped")["threadId"].clone();
        self.ask("stackTrace", json!({"threadId": thread, "levels": 1})).unwrap()["stackFrames"][0].clone()
    }
}
