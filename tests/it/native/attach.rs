//! Running programs and core files.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::{Bench, assert_stop, at, built};
use crate::support::{Project, Server, assert_contains, assert_has, command, line_of, program, require, run};

const C: &str = "cpp/flow.c";

under_each_adapter!(a_process_runs_on_after_a_detach, a_core_file_opens_at_the_crash, a_denied_ptrace_names_its_fix);

/// The C program, answering each line that it is sent.
struct Served(Child, BufReader<ChildStdout>);

impl Served {
    fn start(binary: &str) -> Self {
        let mut child = command(binary).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut served = Self(child, output);
        assert_eq!(served.answer(), "ready\n");
        served
    }

    fn ask(&mut self) {
        writeln!(self.0.stdin.as_mut().unwrap()).unwrap();
    }

    fn answer(&mut self) -> String {
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        line
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn create(bench: &Bench) -> Value {
    bench.client.call("create_debug_session", json!({"language": "cpp", "adapter": bench.adapter}))["sessionId"].take()
}

fn a_process_runs_on_after_a_detach(bench: &Bench) {
    let (client, mut served) = (&bench.client, Served::start(&built(C)));
    create(bench);
    let report = client.until_stop("attach_to_process", json!({"processId": served.0.id(), "timeout": 100_000}));
    assert_has(&report, json!({"state": "paused", "location": {"function": "serve"}, "locals": {"served": "1"}}));
    assert_has(&report, json!({"warning": null}));
    client.call("set_breakpoint", at(C, "@serve"));
    served.ask();
    assert_stop(&bench.go("continue_execution"), "breakpoint", at(C, "@serve"));
    client.call("detach_from_process", json!({}));
    served.ask();
    assert_eq!([served.answer(), served.answer()], ["served 1\n", "served 2\n"]);

    let running = json!({"processId": served.0.id(), "stopOnEntry": false, "timeout": 100_000});
    assert_has(&client.call("attach_to_process", running), json!({"state": "running"}));
    client.call("close_debug_session", json!({}));
    served.ask();
    assert_eq!(served.answer(), "served 3\n");
}

fn a_core_file_opens_at_the_crash(bench: &Bench) {
    if !require("gdb") {
        return;
    }
    // The kernel may send its own core files anywhere.
    let project = Project::new();
    let dump = ["-nx", "-batch", "-ex", "run crash", "-ex", "generate-core-file core"];
    run(command("gdb").args(dump).arg(built(C)).current_dir(project.root()));
    let core = project.path("a crash.core");
    fs::rename(project.path("core"), &core).unwrap();

    create(bench);
    let not_core = json!({"coreFile": built(C), "program": built(C)});
    assert_contains(bench.client.fail("attach_to_process", not_core), "not a core file");
    let report = bench
        .client
        .until_stop("attach_to_process", json!({"coreFile": core, "program": built(C), "timeout": 100_000}));
    assert_stop(&report, "exception", at(C, "@store"));
    assert_has(&report, json!({"exception": {"type": "SIGSEGV"}, "locals": {"where": "NULL", "what": "42"}}));
    assert_eq!(bench.client.eval("balance"), "100");
    assert_contains(bench.client.fail("continue_execution", json!({})), "core file");
}

fn a_denied_ptrace_names_its_fix(bench: &Bench) {
    let served = Served::start(&built(C));
    let attach = |session: Value| json!({"sessionId": session, "processId": served.0.id(), "timeout": 100_000});
    let holder = create(bench);
    bench.client.until_stop("attach_to_process", attach(holder.clone()));
    let refusal = bench.client.try_call("attach_to_process", attach(create(bench)));
    // A traced process cannot be reaped.
    bench.client.call("close_debug_session", json!({"sessionId": holder}));
    assert_contains(refusal.unwrap_err(), "other debugger");
}

#[test]
fn sources_that_have_moved_are_found_in_source_paths() {
    let Some(bench) = Bench::new() else { return };
    let project = Project::new();
    project.write("then/src/flow.c", fs::read(program(C)).unwrap());
    run(command("cc").args(["-g", "-o", "../binary", "src/flow.c"]).current_dir(project.path("then")));
    fs::rename(project.path("then"), project.path("now")).unwrap();
    let (mut served, file) = (Served::start(&project.path("binary")), project.path("now/src/flow.c"));

    create(&bench);
    let attach = json!({"processId": served.0.id(), "sourcePaths": [project.path("now")], "timeout": 100_000});
    bench.client.until_stop("attach_to_process", attach);
    let place = json!({"file": file, "line": line_of(&file, "@serve")});
    assert_has(&bench.client.call("set_breakpoint", place.clone()), json!({"verified": true}));
    served.ask();
    assert_stop(&bench.go("continue_execution"), "breakpoint", place);
}

#[test]
fn path_mappings_lead_to_the_local_copy_of_the_sources() {
    let Some(bench) = Bench::new() else { return };
    let (project, mut served) = (Project::new(), Served::start(&built(C)));
    let file = project.write("copy/flow.c", fs::read(program(C)).unwrap());
    let mappings = json!([{"local": project.path("copy"), "remote": program("cpp")}]);

    create(&bench);
    let attach = json!({"processId": served.0.id(), "pathMappings": mappings, "timeout": 100_000});
    assert_has(&bench.client.until_stop("attach_to_process", attach), json!({"location": {"file": file}}));
    let place = json!({"file": file, "line": line_of(&file, "@serve")});
    assert_has(&bench.client.call("set_breakpoint", place.clone()), json!({"verified": true}));
    served.ask();
    assert_stop(&bench.go("continue_execution"), "breakpoint", place);
}

#[test]
fn a_port_is_refused_with_what_to_give() {
    let Some(bench) = Bench::new() else { return };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    create(&bench);
    assert_contains(
        bench.client.fail("attach_to_process", json!({"port": listener.local_addr().unwrap().port()})),
        "processId",
    );
}

/// To describe a module, lldb-dap interrupts the running program, and LLDB may then lose a breakpoint.
#[test]
fn lldb_dap_hears_of_no_module() {
    if !require("lldb") || !require("cc") {
        return;
    }
    let project = Project::new();
    let client = Server::new().env("DAP_TRACE_FILE", project.path("trace")).start();
    let bench = Bench { client, adapter: "lldb-dap" };
    let stop = bench.start("cpp/family.c", "exec", json!({"breakpoints": [at("cpp/family.c", "@work")]}));
    assert_eq!(stop["reason"], "breakpoint");
    let trace = fs::read_to_string(project.path("trace")).unwrap();
    assert!(trace.contains(r#""event":"process""#) && !trace.contains(r#""event":"module""#));
}
