//! Each weakness of tiny_http that the server makes up for, and the limits of the HTTP layer.

use std::fs;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use super::wire::{Connection, Http};
use crate::mcp::message;
use crate::support::{DEADLINE, Project, Random, Server, assert_contains, command, eventually, signal};

const POST: &str = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n";
const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

fn descriptors(http: &Http) -> usize {
    fs::read_dir(format!("/proc/{}/fd", http.process.pid())).unwrap().count()
}

#[test]
fn a_bad_or_oversized_head_is_refused_and_leaks_nothing() {
    let http = Http::start();
    let before = descriptors(&http);
    let cases = [
        (format!("{POST}Content-Length: 99999999999999\r\n\r\n"), 413),
        (format!("{POST}Content-Length: {}\r\n\r\n", "9".repeat(40)), 413),
        (format!("{POST}Content-Length: 8388609\r\n\r\n"), 413),
        (format!("{POST}Transfer-Encoding: chunked\r\n\r\n800001\r\n"), 413),
        (format!("{POST}Content-Length: -1\r\n\r\n"), 400),
        (format!("{POST}Content-Length: 1\r\nContent-Length: 2\r\n\r\n"), 400),
        (format!("{POST}Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"), 400),
        (format!("{POST}Transfer-Encoding: gzip\r\n\r\n"), 400),
        (format!("{POST}X: {}", "x".repeat(1 << 20)), 431),
        (format!("{POST}{}\r\n", "X: y\r\n".repeat(4000)), 431),
        (format!("{POST}X: é\r\n\r\n"), 400),
        (format!("{POST}X: a\nY: b\r\n\r\n"), 400),
        (format!("{POST} folded\r\n\r\n"), 400),
        ("GET /health HTTP/1.1\r\n\r\n".to_owned(), 400),
        ("GET /health HTTP/2.0\r\n\r\n".to_owned(), 505),
        ("hello\r\n".to_owned(), 400),
    ];
    for (request, status) in cases {
        assert_eq!(http.connect().write(&request).response().status, status, "{request:.200}");
    }
    assert_eq!(http.health()["status"], "ok");
    eventually("the descriptors to be closed", || (descriptors(&http) <= before).then_some(()));
}

#[test]
fn every_usual_way_of_framing_a_request_works() {
    let http = Http::start();
    let answered = |connection: &mut Connection| assert_eq!(connection.response().json()["result"], json!({}));
    let length = format!("Content-Length: {}\r\n\r\n", PING.len());
    let mut connection = http.connect();
    let (start, end) = PING.split_at(16);
    let chunks = format!("10;x=y\r\n{start}\r\n{:x}\r\n{end}\r\n0\r\nTrailer: x\r\n\r\n", end.len());
    answered(connection.write(format!("{POST}Transfer-Encoding: chunked\r\n\r\n{chunks}")));
    answered(connection.write(format!("{POST}Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\n{length}{PING}")));
    assert_eq!(connection.write(format!("{POST}Expect: 100-continue\r\n{length}")).response().status, 100);
    answered(connection.write(PING));
    answered(connection.write(format!("{POST}{length}{PING}").repeat(2)));
    answered(&mut connection);
    let largest = PING.to_owned() + &" ".repeat((8 << 20) - PING.len());
    answered(connection.write(format!("{POST}Content-Length: {}\r\n\r\n{largest}", largest.len())));
    connection.write(format!("{POST}{length}{PING}")).socket().shutdown(Shutdown::Write).unwrap();
    answered(&mut connection);
    assert_contains(http.connect().write("GET /health HTTP/1.0\r\nHost: localhost\r\n\r\n").rest(), "\"ok\"");
}

#[test]
fn sixty_four_streams_opened_at_once_each_get_their_events_while_open() {
    let (http, barrier) = (Http::start(), Barrier::new(64));
    thread::scope(|scope| {
        let open = || {
            barrier.wait();
            http.open_sse()
        };
        let opening: Vec<_> = (0..64).map(|_| scope.spawn(open)).collect();
        let mut streams: Vec<_> = opening.into_iter().map(|thread| thread.join().unwrap()).collect();
        for (id, (stream, endpoint)) in streams.iter_mut().enumerate() {
            http.connect().post(endpoint, &[], &message(id, "ping", json!({}))).response();
            assert_eq!(stream.message_with("id", id)["result"], json!({}));
        }
    });
}

/// The stall is a fixed 40 ms on every reply, so even on a slow machine some reply beats it unless it is there.
#[test]
fn replies_on_a_kept_connection_do_not_wait_for_a_delayed_acknowledgement() {
    let http = Http::start();
    let mut connection = http.connect();
    let mut round_trip = || {
        let start = Instant::now();
        let request = message("x".repeat(2000), "ping", json!({}));
        assert!(connection.post("/mcp", &[], &request).response().body.len() > 2000);
        start.elapsed()
    };
    // A new connection acknowledges at once for its first few segments.
    assert!((0..200).map(|_| round_trip()).skip(30).any(|time| time < Duration::from_millis(35)));
}

#[test]
fn silent_and_dripping_clients_are_dropped_and_hold_up_nobody() {
    let http = Http::start();
    let (mut stream, endpoint) = http.open_sse();
    let [mut silent, mut short, mut dripping] = [(); 3].map(|()| http.connect());
    short.write(format!("{POST}Content-Length: 5000\r\n\r\n{{"));
    let mut drip = dripping.write(format!("{POST}X: ")).socket().try_clone().unwrap();
    thread::spawn(move || {
        while drip.write_all(b"x").is_ok() {
            thread::sleep(Duration::from_millis(200));
        }
    });
    assert_eq!(http.health()["status"], "ok");
    assert_eq!((short.response().status, dripping.response().status), (408, 408));
    assert_eq!(silent.rest(), "");
    http.connect().post(&endpoint, &[], &message(1, "ping", json!({}))).response();
    stream.message_with("id", 1);
}

#[test]
fn a_client_that_never_reads_its_stream_is_cut_off_and_holds_up_nobody() {
    let http = Http::start();
    let (_unread, endpoint) = http.open_sse();
    let (mut posting, start) = (http.connect(), Instant::now());
    // A reply repeats the id, so a long one fills the socket's buffers quickly.
    let request = message("x".repeat(20_000), "ping", json!({}));
    while posting.post(&endpoint, &[], &request).response().status == 202 {
        assert!(start.elapsed() < DEADLINE, "the backlog has no bound");
    }
    assert_eq!(http.call("list_debug_sessions", json!({}))["count"], 0);
    eventually("the stream to be dropped", || (http.health()["connections"] == 0).then_some(()));
}

#[test]
fn connection_257_is_refused_until_one_closes() {
    let http = Http::start();
    let used = |_| {
        let mut connection = http.connect();
        assert_eq!(connection.send("GET /health", &[], "").response().status, 200);
        connection
    };
    let mut open: Vec<_> = (0..256).map(used).collect();
    let refusal = http.connect().response();
    assert_eq!(refusal.status, 503);
    assert_contains(refusal.body, "256 connections");
    open.pop();
    eventually("a free place", || (http.request("GET /health", &[], "").status == 200).then_some(()));
}

#[test]
fn the_server_recovers_from_running_out_of_descriptors() {
    // A stream takes three, so these limits leave it short by each possible number.
    for limit in 48..51 {
        let script = format!(r#"ulimit -n {limit}; exec "$0" "$@""#);
        let mut limited = command("sh");
        limited.args(["-c", &script, env!("CARGO_BIN_EXE_mcp-debugger"), "http"]);
        let http = Http::spawn(limited);
        let mut open: Vec<_> = (0..20).map(|_| http.connect()).collect();
        let status = |stream: &mut Connection| stream.send("GET /sse", &[], "").response().status;
        let statuses: Vec<_> = open.iter_mut().map(status).collect();
        assert!(statuses.contains(&200) && statuses.contains(&503), "{statuses:?}");
        drop(open);
        eventually("recovery", || (http.request("GET /health", &[], "").status == 200).then_some(()));
    }
}

#[test]
fn the_server_survives_the_cleaning_of_its_temporary_folder() {
    let temporary = Project::new();
    let http = Http::with(Server::new().args(["http"]).env("TMPDIR", temporary.root()));
    let folder = fs::read_dir(temporary.root()).unwrap().next().expect("the socket's folder").unwrap();
    fs::remove_dir_all(folder.path()).unwrap();
    assert_eq!(http.health()["status"], "ok");
}

#[test]
fn the_temporary_folder_goes_even_after_sigkill() {
    let temporary = Project::new();
    let http = Http::with(Server::new().args(["http"]).env("TMPDIR", temporary.root()));
    let entries = || fs::read_dir(temporary.root()).unwrap().count();
    assert_eq!(entries(), 1);
    signal(http.process.pid(), "KILL");
    eventually("the folder to go", || (entries() == 0).then_some(()));
}

#[test]
fn any_mangled_request_gets_a_status_that_blames_the_client() {
    let http = Http::start();
    let mut random = Random::new(2);
    let seeds = [
        format!("{POST}Content-Length: {}\r\n\r\n{PING}", PING.len()),
        format!("{POST}Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{PING}\r\n0\r\n\r\n", PING.len()),
        "GET /health?a=b HTTP/1.1\r\nHost: [::1]:1\r\nAccept: */*\r\nMcp-Name:\r\nConnection: close\r\n\r\n".to_owned(),
    ];
    for _ in 0..1500 {
        let mut request = random.pick(&seeds).clone().into_bytes();
        for _ in 0..=random.below(3) {
            let at = random.below(request.len());
            match random.below(3) {
                0 => drop(request.remove(at)),
                1 => request.insert(at, *random.pick(b" \t\r\n:;,/?09-")),
                _ => request[at] = random.bytes(1)[0],
            }
        }
        let mut connection = http.connect();
        let mut socket = connection.write(&request).socket();
        let _ = socket.shutdown(Shutdown::Write);
        let mut status = [0; 12];
        let outcome = socket.read_exact(&mut status);
        let blamed = outcome.is_ok() && (matches!(status[9], b'2' | b'4') || status.ends_with(b"505"));
        assert!(blamed, "{} got {}", request.escape_ascii(), status.escape_ascii());
    }
    assert!(!http.process.stderr().contains("panicked"));
}
