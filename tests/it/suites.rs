//! Test suites that we did not write, run plainly and under the debugger. Each test must have the same outcome.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Client, Project, command, require_that, run, tool};

const LOGPOINTS: usize = 50;
const PATIENCE: Duration = Duration::from_secs(1800);

/// Each test's name, with the outcome of every test of that name.
type Outcomes = BTreeMap<String, Vec<&'static str>>;

struct Suite {
    folder: String,
    /// The command, in which `{report}` stands for the JUnit file that it writes.
    words: Vec<String>,
    env: Vec<(&'static str, String)>,
}

impl Suite {
    fn words(&self, report: &str) -> Vec<String> {
        self.words.iter().map(|word| word.replace("{report}", report)).collect()
    }

    fn plain(&self, report: &str) -> Outcomes {
        let words = self.words(report);
        let mut run = command(&words[0]);
        let output = run.args(&words[1..]).current_dir(&self.folder).envs(self.env.clone()).output().unwrap();
        assert!(Path::new(report).exists(), "no report: {}", String::from_utf8_lossy(&output.stderr));
        outcomes(report)
    }

    /// The outcomes, and the last report.
    fn debugged(&self, report: &str, breakpoints: &[Value]) -> (Outcomes, Value) {
        let line = self.words(report).iter().map(|word| format!("'{word}'")).collect::<Vec<_>>().join(" ");
        let env: Vec<_> = self.env.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let launch = json!({"command": line, "cwd": self.folder, "env": env, "stdin": "", "breakpoints": breakpoints});
        let (client, start) = (Client::start(), Instant::now());
        let mut last = client.call("debug_command", launch);
        while last["state"] != "stopped" {
            assert!(last["state"] != "error" && start.elapsed() < PATIENCE, "{last}");
            let next = if last["state"] == "paused" { "continue_execution" } else { "wait_for_stop" };
            last = client.call(next, json!({}));
        }
        assert!(Path::new(report).exists(), "no report: {last}");
        (outcomes(report), last)
    }

    /// The tests whose outcome differs, and the debugger's last report.
    fn differences(&self, breakpoints: &[Value]) -> (Vec<String>, Value) {
        let reports = Project::new();
        let plain = self.plain(&reports.path("plain.xml"));
        let passed = plain.values().flatten().filter(|outcome| **outcome == "passed").count();
        assert!(passed >= 10, "only {passed} tests pass without the debugger");
        let (debugged, last) = self.debugged(&reports.path("debugged.xml"), breakpoints);
        let added = debugged.keys().filter(|name| !plain.contains_key(*name));
        let differing = plain.keys().filter(|name| plain.get(*name) != debugged.get(*name)).chain(added);
        println!("{passed} of {} tests pass plainly", plain.values().flatten().count());
        (differing.map(|name| format!("{name}: {:?}, then {:?}", plain.get(name), debugged.get(name))).collect(), last)
    }
}

fn outcomes(report: &str) -> Outcomes {
    let mut outcomes = Outcomes::new();
    for case in fs::read_to_string(report).unwrap().split("<testcase ").skip(1) {
        let case = format!(" {}", case.split("</testcase>").next().unwrap());
        let attribute = |name: &str| Some(case.split_once(&format!(" {name}=\""))?.1.split_once('"')?.0.to_owned());
        let name = format!("{} {}", attribute("classname").unwrap_or_default(), attribute("name").unwrap());
        let outcome = ["failure", "error", "skipped"].into_iter().find(|tag| case.contains(&format!("<{tag}")));
        let same_name = outcomes.entry(name.trim().to_owned()).or_default();
        same_name.push(outcome.unwrap_or("passed"));
        same_name.sort_unstable();
    }
    outcomes
}

fn files_in(folder: &str, ending: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.filter(|path| path.to_str().unwrap().ends_with(ending)).collect();
    files.sort();
    files
}

/// Logpoints spread evenly over the lines that start a statement of a common kind.
fn logpoints(files: &[PathBuf], message: &str) -> Vec<Value> {
    let mut lines = Vec::new();
    for file in files {
        for (number, line) in (1..).zip(fs::read_to_string(file).unwrap().lines()) {
            if line.starts_with(' ') && ["return ", "if "].iter().any(|word| line.trim_start().starts_with(word)) {
                lines.push(json!({"file": file, "line": number, "logMessage": message}));
            }
        }
    }
    assert!(lines.len() >= LOGPOINTS, "only {} lines", lines.len());
    (0..LOGPOINTS).map(|index| lines[index * lines.len() / LOGPOINTS].clone()).collect()
}

fn is_fetched(name: &str) -> bool {
    require_that(Path::new(&tool(&format!("ready/{name}"))).exists(), &format!("{name} is missing; run `make soak`"))
}

fn assert_undisturbed(suite: &Suite, logpoints: &[Value]) {
    let (differences, last) = suite.differences(logpoints);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    let reached = last["breakpoints"].as_array().unwrap().iter().filter(|logpoint| logpoint["hits"] != 0).count();
    assert!(reached >= LOGPOINTS / 2, "only {reached} logpoints were reached: {last}");
}

fn pypi(package: &str, sources: &str, tests: &[&str]) {
    if !is_fetched("suites") {
        return;
    }
    let folder = tool(&format!("suites/{package}"));
    // By its name alone, the server would take the toolchains' `venv`, which lies above the folder.
    let python = run(command("python").args(["-c", "import sys; print(sys.executable)"]));
    let runner = [
        python.trim(),
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--junitxml={report}",
        "-oasyncio_default_fixture_loop_scope=function",
    ];
    let suite = Suite {
        words: runner.iter().chain(tests).map(|word| word.to_string()).collect(),
        env: vec![("PYTHONPATH", format!("{folder}/{sources}:{}", tool("suites/site")))],
        folder,
    };
    let files = files_in(&format!("{}/{sources}/{package}", suite.folder), ".py");
    assert_undisturbed(&suite, &logpoints(&files, "{locals()}"));
}

fn npm(package: &str) {
    if !is_fetched("suites") {
        return;
    }
    let folder = tool(&format!("suites/{package}"));
    let words =
        ["node", "--test", "--test-reporter=junit", "--test-reporter-destination={report}", "test/**/*.test.js"];
    let files = [files_in(&folder, "index.js"), files_in(&format!("{folder}/lib"), ".js")].concat();
    let suite = Suite { folder, words: words.map(str::to_owned).to_vec(), env: Vec::new() };
    assert_undisturbed(&suite, &logpoints(&files, "{this} {arguments}"));
}

fn cpython(module: &str) {
    if !is_fetched("cpython-tests") {
        return;
    }
    let folder = Project::new();
    let words = ["python", "-m", "test", "--junit-xml={report}", module].map(str::to_owned).to_vec();
    let (differences, _) = Suite { folder: folder.root().to_owned(), words, env: Vec::new() }.differences(&[]);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

macro_rules! soak {
    ($($name:ident: $body:expr;)*) => {$(
        #[test]
        #[ignore = "run by `make soak`"]
        fn $name() {
            $body
        }
    )*};
}

soak! {
    soak_pypi_click: pypi("click", "src", &["tests"]);
    soak_pypi_toolz: pypi("toolz", ".", &["toolz"]);
    soak_pypi_janus: pypi("janus", ".", &["-o", "addopts=", "--ignore=tests/test_benchmarks.py", "tests"]);
    soak_fast_json_stringify: npm("fast-json-stringify");
    soak_find_my_way: npm("find-my-way");
    soak_cpython_frames: cpython("test_frame");
    soak_cpython_tracebacks: cpython("test_traceback");
    soak_cpython_generators: cpython("test_generators");
    soak_cpython_sys: cpython("test_sys");
    soak_cpython_signals: cpython("test_signal");
    soak_cpython_threads: cpython("test_threading");
    soak_cpython_imports: cpython("test_import");
    soak_cpython_finalisers: cpython("test_finalization");
    soak_cpython_collector: cpython("test_gc");
    soak_cpython_weak_references: cpython("test_weakref");
}
