//! Test runners, Bundler, child processes, attaching and bad input.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::json;

use super::{SHOP, assert_stop, at, client, go, launch, typed};
use crate::go::beat::{Beating, free_port};
use crate::support::{Project, assert_contains, assert_has, command, eventually, line_of, program, require};

#[test]
fn a_failed_minitest_assertion_stops_once_in_the_test() {
    let Some(client) = client() else { return };
    let report = client.until_stop("debug_command", typed("ruby cart_test.rb", &[]));
    assert_stop(&report, "exception", "ruby/cart_test.rb", "@wrong");
    let exception = json!({"type": "Minitest::Assertion", "message": "Expected: 20\n  Actual: 25"});
    assert_has(&report, json!({"exception": exception, "locals": {"got": "25"}}));
    assert_has(&go(&client, "continue_execution"), json!({"state": "stopped", "exitCode": 1}));
}

#[test]
fn an_error_under_rake_and_test_unit_stops_in_the_test() {
    let Some(client) = client() else { return };
    let project = Project::copy_of("ruby");
    project.write("Rakefile", "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'unit_test.rb' }\n");
    let rake = r#"ruby -e 'load Gem.bin_path("rake", "rake")' test"#;
    let report = client.until_stop("debug_command", json!({"command": rake, "cwd": project.root()}));
    let place =
        json!({"file": project.path("unit_test.rb"), "line": line_of(project.path("unit_test.rb"), "@missing")});
    assert_has(
        &report,
        json!({"location": place, "exception": {"type": "KeyError"}, "locals": {"prices": "{pen: 3}"}}),
    );
    assert_has(&go(&client, "continue_execution"), json!({"state": "stopped", "exitCode": 1}));
}

#[test]
fn a_bundle_need_not_list_the_debug_gem() {
    let Some(client) = client() else { return };
    let (project, links) = (Project::new(), Project::new());
    project.write("Gemfile", "");
    project.write("app.rb", "require 'bundler/setup'\ngems = Bundler.locked_gems.specs.size\nputs gems\n");
    let link = links.path("my 店");
    std::os::unix::fs::symlink(project.root(), &link).unwrap();
    crate::support::run(command("bundle").args(["install", "--local"]).current_dir(project.root()));
    let place = json!({"file": format!("{link}/app.rb"), "line": 3});
    for typed in ["bundle exec ruby app.rb", "ruby app.rb"] {
        let report = client.until_stop("debug_command", json!({"command": typed, "cwd": link, "breakpoints": [place]}));
        assert_has(&report, json!({"location": place, "locals": {"gems": "0"}, "process": null, "output": null}));
        assert_has(&go(&client, "continue_execution"), json!({"exitCode": 0, "output": "0\n"}));
        client.call("close_debug_session", json!({}));
    }
}

#[test]
fn forked_and_spawned_children_stop_too() {
    let Some(client) = client() else { return };
    let mut report = launch(&client, "children", &[at(SHOP, "@child")]);
    for how in ["\"fork\"", "\"spawn\""] {
        assert_stop(&report, "breakpoint", SHOP, "@child");
        assert_has(&report["locals"], json!({"how": how}));
        assert!(report["process"]["pid"].is_u64(), "{report}");
        report = go(&client, "continue_execution");
    }
    assert_has(&report, json!({"exitCode": 0, "output": "in spawn\nparent done\n"}));
}

#[test]
fn the_gems_own_debugger_statement_stops() {
    let Some(client) = client() else { return };
    assert_stop(&launch(&client, "debugger", &[]), "breakpoint", SHOP, "@debugger");
    assert_has(&go(&client, "continue_execution"), json!({"exitCode": 0, "output": "after\n"}));
}

#[test]
fn a_syntax_error_or_a_missing_script_comes_back_in_rubys_words() {
    let Some(client) = client() else { return };
    let project = Project::new();
    project.write("broken.rb", "def oops(\n");
    for (typed, words) in [("ruby broken.rb", "broken.rb:1"), ("ruby absent.rb", "No such file")] {
        let outcome = client.try_call("debug_command", json!({"command": typed, "cwd": project.root()}));
        assert_contains(outcome.map_or_else(|failure| failure, |end| end["output"].to_string()), words);
    }
}

/// A relay forces the race in which rdbg takes its new client for a console.
#[test]
fn console_lines_before_the_first_message_are_passed_over() {
    let Some(client) = client() else { return };
    let (relay, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), free_port());
    let _beating = Beating::start(command("rdbg").args(["--open", &format!("--port={port}"), &program(SHOP), "beat"]));
    client.call("create_debug_session", json!({"language": "ruby"}));
    let mut rdbg = eventually("rdbg to listen", || TcpStream::connect(("127.0.0.1", port)).ok());
    let attach = json!({"port": relay.local_addr().unwrap().port(), "timeout": 100_000, "verifyTimeout": 100_000});
    let call = client.begin("attach_to_process", attach);
    let mut server = relay.accept().unwrap().0;
    server.write_all(b"out [1, 10] in shop.rb\nout \nout =>#0\t<main> at shop.rb:1\ninput 7\n").unwrap();
    let (mut from_rdbg, mut to_server) = (rdbg.try_clone().unwrap(), server.try_clone().unwrap());
    thread::spawn(move || io::copy(&mut from_rdbg, &mut to_server));
    thread::spawn(move || io::copy(&mut server, &mut rdbg));
    assert_has(&client.outcome(call).unwrap(), json!({"state": "paused", "location": {"file": program(SHOP)}}));
}

#[test]
fn attaching_maps_paths_and_detaching_leaves_it_running() {
    let Some(client) = client() else { return };
    let (remote, port) = (Project::copy_of("ruby"), free_port());
    let mut rdbg = command("rdbg");
    let beating = Beating::start(rdbg.args(["--open", &format!("--port={port}"), &remote.path("shop.rb"), "beat"]));
    let config = json!({"localfsMap": format!("{}:{}", remote.root(), program("ruby"))});
    // First it is waiting at its first line, then it is running.
    for _ in 0..2 {
        client.call("create_debug_session", json!({"language": "ruby"}));
        let attach = json!({"port": port, "timeout": 100_000, "adapterConfig": config});
        assert_has(&client.until_stop("attach_to_process", attach), json!({"location": {"file": program(SHOP)}}));
        let mut place = at(SHOP, "@beat");
        place["condition"] = "beat % 5 == 4".into();
        client.call("set_breakpoint", place);
        assert_stop(&go(&client, "continue_execution"), "breakpoint", SHOP, "@beat");
        assert_eq!(client.eval("beat % 5"), "4");
        client.call("close_debug_session", json!({}));
        beating.assert_running();
    }
    client.call("create_debug_session", json!({"language": "ruby"}));
    assert_contains(client.fail("attach_to_process", json!({"processId": beating.pid()})), "by port only");
}

#[test]
fn path_mappings_move_breakpoints_and_frames_through_a_remote_link() {
    let Some(client) = client() else { return };
    let (remote, port) = (Project::copy_of("ruby"), free_port());
    let mut rdbg = command("rdbg");
    let _beating = Beating::start(rdbg.args(["--open", &format!("--port={port}"), &remote.path("shop.rb"), "beat"]));
    client.call("create_debug_session", json!({"language": "ruby"}));
    std::os::unix::fs::symlink(remote.root(), remote.path("current")).unwrap();
    let mappings = json!([{"local": program("ruby"), "remote": remote.path("current")}]);
    let attach = json!({"port": port, "timeout": 100_000, "pathMappings": mappings});
    let report = client.until_stop("attach_to_process", attach);
    assert_has(&report, json!({"location": {"file": program(SHOP)}, "warning": null}));
    client.call("set_breakpoint", at(SHOP, "@beat"));
    assert_stop(&go(&client, "continue_execution"), "breakpoint", SHOP, "@beat");
}

#[test]
fn behind_a_wrapper_a_ruby_without_the_gem_runs_on_and_only_the_first_stops_on_entry() {
    let Some(client) = client() else { return };
    let project = Project::new();
    project.write("app.rb", "puts ARGV\n");
    project.write("no_gems.rb", "$VERBOSE = nil\ndef Gem.path = []\ndef Gem.default_path = []\n");
    project.script("run.sh", "#!/bin/sh\nruby -r./no_gems app.rb 1\nruby app.rb 2\nruby app.rb 3\n");
    let end = client.until_stop("debug_command", json!({"command": "./run.sh", "cwd": project.root()}));
    assert_has(&end, json!({"exitCode": 0, "output": "1\n2\n3\n"}));
    assert_contains(end["warning"].clone(), "The debug gem (rdbg) is not installed");
    let alone =
        client.until_stop("debug_command", json!({"command": "ruby -r./no_gems app.rb", "cwd": project.root()}));
    assert_eq!(alone["exitCode"], 1, "{alone}");
    assert_contains(alone["output"].clone(), "mcp-debugger install ruby");

    let launch = json!({"command": "ruby app.rb 1 && ruby app.rb 2", "cwd": project.root(), "stopOnEntry": true});
    let entry = client.until_stop("debug_command", launch);
    assert_has(&entry, json!({"reason": "entry", "location": {"file": project.path("app.rb")}}));
    let end = client.until_stop("continue_execution", json!({"sessionId": entry["sessionId"]}));
    assert_has(&end, json!({"exitCode": 0, "output": "1\n2\n"}));
}

/// Debian's Ruby, which comes with its RSpec, has a debug gem old enough to take requests before it has a session.
#[test]
fn a_launch_waits_for_a_session_that_is_slow_to_start() {
    let Some(client) = client().filter(|_| require("rspec")) else { return };
    let report = client.until_stop("debug_command", typed("/usr/bin/ruby -r./slow_start -e 'puts 7'", &[]));
    assert_has(&report, json!({"state": "stopped", "exitCode": 0, "output": "held\n7\n"}));
}
