//! Scenarios: every kind of breakpoint.

use std::fs;

use serde_json::{Value, json};

use super::cell::Cell;
use super::stage::{Stage, names};
use crate::support::{Project, assert_contains, assert_has, command, line_of, program, run, spelled};

/// Through the tools of the TypeScript server only.
pub fn line_breakpoint(stage: &Stage) -> Cell {
    let (client, adapter) = (&stage.client, stage.adapter);
    client.call("create_debug_session", json!({"language": adapter.language, "adapter": adapter.choice}));
    let id = client.call("set_breakpoint", stage.at("@call", json!({})))["breakpointId"].clone();
    let start = json!({"scriptPath": adapter.expand(adapter.script_path), "args": ["squares", "5"]});
    let mut report = client.until_stop("start_debugging", start);
    for (i, total) in [("0", "0"), ("1", "0"), ("2", "1")] {
        if i != "0" {
            report = stage.go("continue_execution");
        }
        stage.assert_stop(&report, "breakpoint", "@call");
        assert_has(&report["locals"], json!({"i": i, "total": total, "passes": "5"}));
    }
    assert_contains(report["context"]["lineContent"].clone(), "total = add(total, square)");
    let frames = &client.call("get_stack_trace", json!({}))["stackFrames"];
    assert!(names(&frames[0]["name"], "squares"), "{frames}");
    assert!(names(&frames[1]["name"], "main") || names(&frames[1]["name"], "Main"), "{frames}");
    let listed = client.call("list_breakpoints", json!({}));
    assert_has(&listed["breakpoints"], json!([{"id": id, "line": stage.line("@call"), "verified": true, "hits": 3}]));
    client.call("remove_breakpoint", json!({"breakpointId": id}));
    stage.assert_ended(&stage.go("continue_execution"), "total=30\n");
    Cell::Yes
}

pub fn statement_breakpoint(stage: &Stage) -> Cell {
    let anchored = json!({"file": stage.adapter.file(), "statement": "total = add(total, square)"});
    stage.assert_stop(&stage.launch("squares 5", &[anchored]), "breakpoint", "@call");
    Cell::Yes
}

/// The source as a Windows editor saves it, in a folder with an odd name that is also reached through a link.
pub fn odd_source(stage: &Stage) -> Cell {
    let (adapter, project) = (stage.adapter, Project::new());
    let name = adapter.source.rsplit('/').next().unwrap();
    // javac refuses a byte order mark, and Java 17 an emoji on the class path.
    let is_java = adapter.language == "java";
    let (mark, folder) = if is_java { ("", "my 店") } else { ("\u{FEFF}", "my 店 🐛") };
    let text = mark.to_owned() + &fs::read_to_string(adapter.file()).unwrap().replace('\n', "\r\n");
    // On Windows a link needs a privilege, and other letter case takes its place.
    let link = project.path(&if cfg!(windows) { folder.to_uppercase() } else { "the link".to_owned() });
    let real = project.write(&format!("{folder}/{name}"), text);
    #[cfg(unix)]
    std::os::unix::fs::symlink(project.path(folder), &link).unwrap();
    if adapter.language == "dotnet" {
        for file in ["Scenario.csproj", "nuget.config"] {
            fs::copy(format!("{}/{file}", adapter.folder()), format!("{link}/{file}")).unwrap();
        }
    }
    let linked = spelled(format!("{link}/{name}"));
    let expand = |word: &&str| if *word == "SOURCE" { linked.clone() } else { word.replace("OUT", &link) };
    if let Some((compiler, words)) = adapter.build.split_first() {
        run(command(compiler).args(words.iter().map(expand)).current_dir(&link));
    }
    let start: String = adapter.start.iter().map(|word| format!("'{}' ", expand(word))).collect();
    let breakpoints = json!([{"file": real, "line": stage.line("@square")}, {"file": linked, "statement": "total = add(total, square)"}]);
    let launch = json!({"command": start + "squares 1", "cwd": link, "breakpoints": breakpoints});
    let mut report = stage.client.until_stop("debug_command", stage.launch_arguments("", launch));
    for marker in ["@square", "@call"] {
        assert_has(&report, json!({"reason": "breakpoint", "location": {"line": stage.line(marker)}}));
        assert!(report["location"]["file"] == real || report["location"]["file"] == linked, "{report}");
        assert!(report["context"]["lineContent"].as_str().unwrap().ends_with(marker), "{report}");
        report = stage.go("continue_execution");
    }
    stage.assert_ended(&report, "total=0\n");
    if is_java { Cell::Without("emoji or BOM") } else { Cell::Yes }
}

pub fn function_breakpoint(stage: &Stage) -> Cell {
    let add = json!({"function": "add"});
    if !stage.adapter.function_breakpoints {
        stage.launch("squares 3", &[stage.at("@square", json!({}))]);
        assert_contains(stage.client.fail("set_breakpoint", add).to_lowercase(), "function breakpoint");
        return Cell::Refused;
    }
    let mut report = stage.launch("squares 3", &[add]);
    for (a, b) in [("0", "0"), ("0", "1"), ("1", "4")] {
        stage.assert_entered_add(&report, "function breakpoint");
        assert_has(&report["locals"], json!({"a": a, "b": b}));
        report = stage.go("continue_execution");
    }
    stage.assert_ended(&report, "total=5\n");
    Cell::Yes
}

fn total_after(passes: usize) -> usize {
    (0..passes).map(|i| i * i % 1000).sum()
}

pub fn condition(stage: &Stage) -> Cell {
    let report = stage.launch("squares 7400", &[stage.at("@call", json!({"condition": "i == 7312"}))]);
    stage.assert_stop(&report, "breakpoint", "@call");
    assert_has(&report["locals"], json!({"i": "7312", "total": total_after(7312).to_string()}));
    stage.assert_ended(&stage.go("continue_execution"), &format!("total={}\n", total_after(7400)));
    Cell::Yes
}

pub fn hit_counts(stage: &Stage) -> Cell {
    let breakpoints = [
        stage.at("@square", json!({"hitCondition": "3"})),
        stage.at("@call", json!({"hitCondition": "%4"})),
        stage.at("@after", json!({"hitCondition": ">=9"})),
        stage.at("@add", json!({"hitCondition": "2", "condition": "b > 10"})),
    ];
    let mut report = stage.launch("squares 10", &breakpoints);
    for (marker, locals) in [
        ("@square", json!({"i": "2"})),
        ("@call", json!({"i": "3"})),
        ("@add", json!({"b": "25"})),
        ("@call", json!({"i": "7"})),
        ("@after", json!({"i": "8"})),
        ("@after", json!({"i": "9"})),
    ] {
        stage.assert_stop(&report, "breakpoint", marker);
        assert_has(&report["locals"], locals);
        report = stage.go("continue_execution");
    }
    stage.assert_ended(&report, "total=285\n");
    Cell::Yes
}

pub fn logpoints(stage: &Stage) -> Cell {
    let passes = stage.adapter.flood;
    let logpoint = stage.at("@call", json!({"logMessage": "pass {i} gives {square + 1}"}));
    assert_has(&stage.launch(&format!("squares {passes}"), &[logpoint]), json!({"state": "stopped", "exitCode": 0}));
    let output = stage.output(None);
    let (logged, printed): (Vec<_>, Vec<_>) = output.lines().partition(|line| line.starts_with("pass "));
    assert_eq!(logged.len(), passes, "besides {:?}", printed.iter().take(5).collect::<Vec<_>>());
    for (i, line) in logged.iter().copied().enumerate() {
        assert_eq!(line, format!("pass {i} gives {}", i * i % 1000 + 1));
    }
    assert!(printed.contains(&format!("total={}", total_after(passes)).as_str()), "{printed:?}");
    Cell::Count(logged.len())
}

pub fn breakpoint_while_running(stage: &Stage) -> Cell {
    stage.spin();
    stage.client.call("set_breakpoint", stage.at("@tick", json!({})));
    stage.assert_stop(&stage.go("wait_for_stop"), "breakpoint", "@tick");
    let ticks: u32 = stage.client.eval("ticks").parse().unwrap();
    assert_has(&stage.go("continue_execution")["locals"], json!({"ticks": (ticks + 1).to_string()}));
    Cell::Yes
}

pub fn missed_breakpoints(stage: &Stage) -> Cell {
    let unused = program(&format!("scenario/{}", stage.adapter.unused));
    let cases = [
        (json!({"file": unused, "line": line_of(&unused, "@unused")}), "file-not-loaded"),
        (stage.at("@dead", json!({})), "not-reached"),
        (stage.at("@square", json!({"condition": "i > 100"})), "condition-never-true"),
        (stage.at("@call", json!({"condition": "totl > 1"})), "condition-error"),
    ];
    let breakpoints: Vec<Value> = cases.iter().map(|(breakpoint, _)| breakpoint.clone()).collect();
    let report = stage.launch("squares 5", &breakpoints);
    stage.assert_ended(&report, "total=30\n");
    let mut explained = 0;
    for (breakpoint, why) in cases {
        let same = |entry: &&Value| entry["file"] == breakpoint["file"] && entry["line"] == breakpoint["line"];
        let entry = report["breakpoints"].as_array().unwrap().iter().find(same).expect("every breakpoint is listed");
        let why = if stage.adapter.cannot_tell.contains(&why) { "unknown" } else { why };
        assert_has(entry, json!({"hits": 0, "why": why}));
        explained += usize::from(why != "unknown");
        if why == "condition-error" {
            assert_contains(entry["error"].clone(), "totl");
        }
    }
    if explained == 4 { Cell::Yes } else { Cell::Part { seen: explained, of: 4 } }
}
