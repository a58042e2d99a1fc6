//! lldb-dap without the inspector, as on Windows.

use serde_json::json;

use super::{at, built};
use crate::scenarios::adapters::{Adapter, C, RUST};
use crate::support::{Client, Server, assert_contains, assert_has, line_of, require};

const RESULTS: &str = "rust/plain_results.rs";

fn start(adapter: &Adapter) -> Option<Client> {
    (require("lldb") && require("cc")).then(|| {
        adapter.build_once();
        Server::new().env("DEBUG_MCP_PLAIN_LLDB", "1").start()
    })
}

fn command(adapter: &Adapter, words: &str) -> String {
    format!("'{}' {words}", adapter.expand("OUT/scenario"))
}

#[test]
fn it_stops_steps_and_says_what_it_lacks() {
    let Some(client) = start(&C) else { return };
    let (file, line) = (C.file(), line_of(C.file(), "@call"));
    let breakpoints = json!([{"file": file, "line": line, "condition": "i == 3"}]);
    let report =
        client.until_stop("debug_command", json!({"command": command(&C, "squares 5"), "breakpoints": breakpoints}));
    assert_has(&report, json!({"location": {"line": line}, "locals": {"i": "3", "square": "9", "total": "5"}}));
    assert_contains(report["warning"].clone(), "values are as LLDB reads them");
    assert_has(&client.until_stop("step_over", json!({})), json!({"changed": {"total": "14"}}));
    let end = client.until_stop("continue_execution", json!({}));
    assert_has(&end, json!({"exitCode": 0}));
    assert_contains(end["output"].clone(), "total=30");
    assert_contains(client.fail("explain_failure", json!({"command": command(&C, "crash")})), "lldb-dap");
}

#[test]
fn the_entry_and_a_panic_stop_in_the_users_frame() {
    let Some(client) = start(&RUST) else { return };
    let report = client.until_stop("debug_command", json!({"command": command(&RUST, "crash"), "stopOnEntry": true}));
    assert_has(&report, json!({"reason": "entry", "location": {"file": RUST.file()}}));
    let report = client.until_stop("continue_execution", json!({}));
    let place = json!({"line": line_of(RUST.file(), "@crash")});
    assert_has(&report, json!({"exception": {"type": "panic"}, "location": place, "locals": {"code": "13"}}));
}

#[test]
fn a_result_is_shown_only_where_lldb_reads_it_rightly() {
    let Some(client) = start(&RUST) else { return };
    let command = format!("'{}'", built(RESULTS));
    for (function, returned) in
        [("halved", "2.5"), ("length", "4"), ("factorial", "24"), ("pair", "<not read>"), ("nothing", "<not read>")]
    {
        let call = json!({"command": command, "function": function, "waitMs": 100_000});
        assert_has(&client.call("trace_function", call), json!({"returned": returned}));
    }
}

#[test]
fn a_line_without_code_is_not_taken_for_a_file_that_is_not_loaded() {
    let Some(client) = start(&RUST) else { return };
    let breakpoints = json!([at(RESULTS, "@none"), {"file": RUST.file(), "line": line_of(RUST.file(), "@add")}]);
    let launch = json!({"command": format!("'{}'", built(RESULTS)), "breakpoints": breakpoints});
    let end = client.until_stop("debug_command", launch);
    assert_has(&end, json!({"exitCode": 0, "breakpoints": [{"why": "unknown"}, {"why": "file-not-loaded"}]}));
}
