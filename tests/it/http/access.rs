//! Who gets in: Host, Origin, the token and the user.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::wire::Http;
use crate::support::{Server, assert_contains, require_that, run};

const ROUTES: [&str; 4] = ["GET /health", "GET /sse", "POST /mcp", "OPTIONS /mcp"];

#[test]
fn a_foreign_host_or_origin_is_refused_on_every_route() {
    let http = Http::start();
    let foreign = [
        "Host: evil.example",
        "Host: localhost.evil.example",
        "Host: 127.0.0.1.evil.example:80",
        "Origin: http://evil.example",
        "Origin: http://localhost:1",
        "Origin: null",
    ];
    for (route, header) in ROUTES.iter().flat_map(|route| foreign.map(|header| (route, header))) {
        let response = http.request(route, &[header], "");
        assert_eq!((response.status, response.header("access-control-allow-origin")), (403, None), "{route} {header}");
    }
    for own in ["Host: localhost", "Host: LOCALHOST:8080", "Host: [::1]:3001", &format!("Origin: {}", http.url(""))] {
        let response = http.request("GET /health", &[own], "");
        assert_eq!((response.status, response.header("access-control-allow-origin")), (200, None), "{own}");
    }
}

#[test]
fn allowed_hosts_and_origins_get_in_and_a_preflight_needs_no_token() {
    let flags = ["http", "--allow-host", "box.test", "--allow-origin", "http://localhost:6274/", "--token", "t"];
    let http = Http::with(Server::new().args(flags));
    let origin = "Origin: http://localhost:6274";
    let preflight = http.request("OPTIONS /mcp", &[origin], "");
    assert_eq!(preflight.status, 204);
    assert_contains(preflight.header("access-control-allow-headers"), "Mcp-Session-Id");
    assert_eq!(http.request("GET /sse", &[origin], "").status, 401);
    let stream = http.request("GET /sse", &[origin, "Host: box.test:9", "Authorization: Bearer t"], "");
    assert_eq!((stream.status, stream.header("access-control-allow-origin")), (200, Some("http://localhost:6274")));
}

#[test]
fn a_token_is_required_everywhere_and_never_logged() {
    let token = "sesame-0123456789";
    for server in [Server::new().args(["--token", token]), Server::new().env("MCP_DEBUGGER_TOKEN", token)] {
        let http = Http::with(server.args(["http", "-l", "trace"]));
        let wrong = ["X: y", "Authorization: Bearer sesame", &format!("Authorization: Bearer {token}{token}")];
        for (route, header) in ROUTES.iter().flat_map(|route| wrong.map(|header| (route, header))) {
            let response = http.request(route, &[header], "");
            assert_eq!((response.status, response.header("www-authenticate")), (401, Some("Bearer")), "{route}");
        }
        assert_eq!(http.request("GET /health", &[&format!("Authorization: bearer {token}")], "").status, 200);
        assert!(!http.process.stderr().contains("sesame"));
    }
}

#[test]
fn unsafe_or_unusable_options_stop_the_start() {
    let http = Http::start();
    let taken = http.address.rsplit_once(':').unwrap().1;
    let cases: [(&[&str], &str); 4] = [
        // An address reserved for documentation, which no machine could listen on if the check failed.
        (&["--host", "192.0.2.1"], "--token"),
        (&["--token", ""], "not empty"),
        (&["--allow-origin", "*"], "not an origin"),
        (&["--port", taken], "Choose another --port"),
    ];
    for (flags, cause) in cases {
        let process = Server::new().args(["http", "--port", "0"]).args(flags).spawn();
        assert_eq!(process.wait_for_exit().code(), Some(1));
        crate::support::eventually(cause, || process.stderr().contains(cause).then_some(()));
    }
}

#[test]
fn another_user_gets_in_only_with_a_token() {
    let is_root = std::fs::metadata("/proc/self").unwrap().uid() == 0;
    if !require_that(is_root, "only root can run a client as another user") {
        return;
    }
    let as_nobody = |http: &Http| {
        let request = r"GET /health HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer t\r\n\r\n";
        let script = format!("exec 3<>/dev/tcp/{}; printf '{request}' >&3; cat <&3", http.address.replace(':', "/"));
        run(Command::new("bash").args(["-c", &script]).current_dir("/").uid(65534))
    };
    assert_contains(as_nobody(&Http::start()), "403 Forbidden");
    assert_contains(as_nobody(&Http::with(Server::new().args(["http", "--token", "t"]))), "200 OK");
}
