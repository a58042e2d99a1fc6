//! `breakOnExceptions: "requests"`, against real frameworks and servers.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::{at, client};
use crate::support::{Client, DEADLINE, assert_has, eventually, program};

/// A web server under the debugger.
pub struct Site<'a> {
    client: &'a Client,
    port: u16,
}

impl<'a> Site<'a> {
    pub fn start(client: &'a Client, mut launch: Value) -> Self {
        launch["waitMs"] = 0.into();
        client.call("debug_command", launch);
        let port = eventually("the server to listen", || {
            let report = client.call("wait_for_stop", json!({"waitMs": 500}));
            assert!(report["state"] == "running" || report["state"] == "initializing", "{report}");
            report["listening"][0].as_u64()
        });
        Self { client, port: port as u16 }
    }

    fn get(&self, path: &str) -> TcpStream {
        let mut browser = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        browser.set_read_timeout(Some(DEADLINE)).unwrap();
        browser.write_all(format!("GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n").as_bytes()).unwrap();
        browser
    }

    /// A stop would keep the answer back.
    #[track_caller]
    pub fn assert_passes(&self, path: &str, status: &str) {
        assert_eq!(status_of(self.get(path)), status, "{path}");
    }

    #[track_caller]
    pub fn assert_stops_once(&self, path: &str, stop: Value) {
        let browser = self.get(path);
        assert_has(&self.client.until_stop("wait_for_stop", json!({})), stop);
        self.client.call("continue_execution", json!({"waitMs": 0}));
        assert_eq!(status_of(browser), "500", "{path}");
    }
}

fn status_of(mut browser: TcpStream) -> String {
    let mut page = String::new();
    browser.read_to_string(&mut page).unwrap();
    page.split(' ').nth(1).unwrap_or_default().to_owned()
}

fn fails_requests(command: &str, adapter: &str) {
    let Some(client) = client() else { return };
    let cwd = program("python/sites");
    let site = Site::start(
        &client,
        json!({"command": command, "cwd": cwd, "adapter": adapter, "breakOnExceptions": "requests"}),
    );
    for kind in ["sync", "async"] {
        for (how, raised) in [("unhandled", "KeyError"), ("handled", "Broken")] {
            let (location, locals) = (at("sites/stock.py", "@raise"), json!({"how": format!("'{how}'")}));
            let stop = json!({"location": location, "exception": {"type": raised}, "locals": locals});
            site.assert_stops_once(&format!("/{kind}/{how}"), stop);
        }
        for path in [&format!("/{kind}/missing"), "/gone", "/nowhere"] {
            site.assert_passes(path, "404");
        }
    }
    let output = client.call("get_output", json!({})).to_string();
    assert!(!output.contains("<mcp-debugger"), "{output}");
}

const FLASK: &str = "flask --app on_flask run --host 127.0.0.1 --port 0";

#[test]
fn flask() {
    fails_requests(FLASK, "builtin");
}

#[test]
fn flask_on_debugpy() {
    fails_requests(&format!("{FLASK} --debug --no-reload"), "debugpy");
}

#[test]
fn django() {
    fails_requests("python on_django.py runserver --noreload 127.0.0.1:0", "builtin");
}

#[test]
fn fastapi() {
    fails_requests("uvicorn on_fastapi:app --host 127.0.0.1 --port 0", "builtin");
}

#[test]
fn by_default_a_failed_request_does_not_stop() {
    let Some(client) = client() else { return };
    let site = Site::start(&client, json!({"command": FLASK, "cwd": program("python/sites")}));
    site.assert_passes("/sync/unhandled", "500");
}
