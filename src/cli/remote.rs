//! One tool call on a running `http` server, whose debug sessions outlast this process.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use serde_json::{Value, json};

use super::Fallible;

const CONNECTING: Duration = Duration::from_secs(10);
/// On top of the call's own `waitMs`.
const ANSWERING: Duration = Duration::from_secs(300);
const MAX_RESPONSE_BYTES: u64 = 4 << 20;

/// Gives the reply's text, and whether the call succeeded.
pub fn call(url: &str, token: Option<&str>, tool: &str, arguments: &Value) -> Fallible<(String, bool)> {
    let rest = url.strip_prefix("http://").unwrap_or(url);
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    if rest.contains("://") || host.is_empty() || !rest.chars().all(|letter| letter.is_ascii_graphic()) {
        return Err(
            format!("--server is a URL such as http://127.0.0.1:3001, not \"{url}\". There is no https.").into()
        );
    }
    if token.is_some_and(|token| !token.chars().all(|letter| letter.is_ascii_graphic())) {
        return Err("The token must be printable ASCII without spaces.".into());
    }
    let path = if path.is_empty() || path == "sse" { "mcp" } else { path };
    let params = json!({"name": tool, "arguments": arguments});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    let authorization = token.map(|token| format!("Authorization: Bearer {token}\r\n")).unwrap_or_default();
    // Under HTTP/1.0 the response is not chunked, and ends with the connection.
    let request = format!(
        "POST /{path} HTTP/1.0\r\nHost: {host}\r\n{authorization}Accept: application/json\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let patience = ANSWERING.saturating_add(Duration::from_millis(arguments["waitMs"].as_u64().unwrap_or(0)));
    let response = exchange(host, &request, patience)
        .map_err(|cause| format!("No answer from {url}: {cause}. Start a server there with `mcp-debugger http`."))?;

    let (head, body) = response.split_once("\r\n\r\n").unwrap_or((&response, ""));
    let message: Value = serde_json::from_str(body).unwrap_or_default();
    if let Some(text) = message["result"]["content"][0]["text"].as_str() {
        return Ok((text.to_owned(), message["result"]["isError"] != true));
    }
    let cause = message["error"]["message"].as_str().or(head.lines().next()).unwrap_or("it closed the connection");
    Err(format!("{url} did not take the call: {}", super::view::harmless(cause)).into())
}

fn exchange(host: &str, request: &str, patience: Duration) -> io::Result<String> {
    let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let mut stream = Err(io::Error::other("the name has no address"));
    for address in if has_port { host.to_owned() } else { format!("{host}:80") }.to_socket_addrs()? {
        stream = stream.or_else(|_| TcpStream::connect_timeout(&address, CONNECTING));
    }
    let mut stream = stream?;
    stream.set_write_timeout(Some(CONNECTING))?;
    stream.set_read_timeout(Some(patience))?;
    stream.write_all(request.as_bytes())?;
    io::read_to_string(stream.take(MAX_RESPONSE_BYTES))
}
