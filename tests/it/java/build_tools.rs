//! Maven and Gradle, offline.

use std::fs;

use serde_json::{Value, json};

use super::{line, resume};
use crate::support::{Client, Project, assert_has, command, require, run, tool};

const CART: &str = "src/main/java/shop/Cart.java";
const TEST: &str = "src/test/java/shop/CartTest.java";
/// A build tool runs briefly here, so its JVM is tuned to start quickly.
const QUICK: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

struct Build {
    project: Project,
    /// Gradle's own folder, which would otherwise be the developer's.
    home: Project,
}

impl Build {
    fn new(toolchain: &str) -> Option<Self> {
        require(toolchain).then(|| Self { project: Project::copy_of("java/built"), home: Project::new() })
    }

    fn at(&self, file: &str, marker: &str) -> Value {
        json!({"file": self.project.path(file), "line": line(&format!("built/{file}"), marker)})
    }

    fn env(&self) -> [(&str, String); 3] {
        [("MAVEN_OPTS", QUICK.into()), ("GRADLE_USER_HOME", self.home.root().into()), ("JUNIT_JARS", tool("junit"))]
    }

    fn launch(&self, command: &str, breakpoints: &[Value]) -> Value {
        let env = self.env().map(|(name, value)| format!("{name}={value}"));
        let mut launch = json!({"command": command, "cwd": self.project.root(), "env": env, "waitMs": 110_000});
        if !breakpoints.is_empty() {
            launch["breakpoints"] = json!(breakpoints);
        }
        launch
    }

    /// `is_forked` if the tests have a JVM of their own.
    fn stops_at_the_breakpoint_and_each_failure(&self, command: &str, is_forked: bool) {
        let client = Client::start();
        let mut breakpoint = self.at(CART, "bug");
        breakpoint["condition"] = json!("percent == 20");
        let first = client.until_stop("debug_command", self.launch(command, &[breakpoint]));
        assert_has(&first, json!({"language": "java", "location": self.at(CART, "bug"), "warning": null}));
        let main = client.eval(r#"System.getProperty("sun.java.command")"#);
        assert_eq!(main.contains("surefirebooter") || main.contains("Test Executor"), is_forked, "{main}");
        for (test, marker) in [("shop.CartTest#discount", "discount"), ("shop.CartTest#several", "several")] {
            let expected = json!({"reason": "exception", "test": test, "location": self.at(TEST, marker)});
            assert_has(&resume(&client, "continue_execution"), expected);
        }
        assert_has(&resume(&client, "continue_execution"), json!({"state": "stopped", "exitCode": 1}));
    }

    fn explains(&self, command: &str) {
        let reply = Client::start().call("explain_failure", self.launch(command, &[]));
        let failure = json!({"test": "shop.CartTest#discount", "location": self.at(TEST, "discount")});
        assert_has(&reply, json!({"complete": true, "tests": {"failed": 2, "passed": 1}, "failure": failure}));
        assert_has(&reply["suspects"][0], self.at(CART, "bug"));
        assert_has(&reply["suspects"][0], json!({"calls": [{"args": {"percent": "20"}, "returned": "30"}]}));
    }
}

fn maven(goals: &str) -> String {
    format!("mvn --batch-mode --offline '-Dmaven.repo.local={}' {goals}", tool("maven"))
}

#[test]
fn mavens_forked_jvm_stops() {
    let Some(build) = Build::new("maven") else { return };
    build.stops_at_the_breakpoint_and_each_failure(&maven("test"), true);
}

#[test]
#[ignore = "make soak"]
fn soak_maven_is_explained() {
    let Some(build) = Build::new("maven") else { return };
    build.explains(&maven("test"));
}

#[test]
#[ignore = "make soak"]
fn soak_mavens_own_jvm_stops_where_it_runs_the_users_code() {
    let Some(build) = Build::new("maven") else { return };
    let pom = fs::read_to_string(build.project.path("pom.xml")).unwrap();
    build.project.write("pom.xml", pom.replace("<properties>", "<properties><forkCount>0</forkCount>"));
    build.stops_at_the_breakpoint_and_each_failure(&maven("test"), false);
    build.project.write("pom.xml", pom);
    let launch = build.launch(&maven("exec:java -Dexec.mainClass=shop.Cart"), &[build.at(CART, "total")]);
    assert_has(&Client::start().until_stop("debug_command", launch), json!({"locals": {"percent": "0"}}));
}

#[test]
#[ignore = "make soak"]
fn soak_gradles_tests_stop_and_are_explained() {
    let Some(build) = Build::new("gradle") else { return };
    build.stops_at_the_breakpoint_and_each_failure("gradle --offline test", true);
    build.explains("gradle --offline test");
}

/// Stops the daemon that a test has started.
struct Daemon<'a>(&'a Build);

impl Daemon<'_> {
    fn gradle(&self, words: &[&str]) -> String {
        run(command("gradle").arg("--offline").args(words).current_dir(self.0.project.root()).envs(self.0.env()))
    }
}

impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        let _ = command("gradle").arg("--stop").envs(self.0.env()).output();
    }
}

#[test]
#[ignore = "make soak"]
fn soak_gradles_wrapper_runs_tests_that_are_up_to_date_and_leaves_the_users_daemon_alone() {
    let Some(build) = Build::new("gradle") else { return };
    // The wrapper gets its distribution from an archive of the installed one.
    let installed = fs::canonicalize(tool("bin/gradle")).unwrap().ancestors().nth(2).unwrap().to_owned();
    let archive = build.home.path("gradle.zip");
    let (parent, name) = (installed.parent().unwrap(), installed.file_name().unwrap());
    run(command("jar")
        .args(["--create", "--no-manifest", "--no-compress", "--file", &archive, "-C"])
        .arg(parent)
        .arg(name));
    let daemon = Daemon(&build);
    daemon.gradle(&["test", "--tests", "*.full", "wrapper", "--gradle-distribution-url", &format!("file://{archive}")]);
    let before = daemon.gradle(&["--status"]);
    assert_eq!(before.matches("IDLE").count(), 1, "{before}");

    let client = Client::start();
    let launch = build.launch("./gradlew --offline test --tests '*.full'", &[build.at(CART, "total")]);
    assert_has(&client.until_stop("debug_command", launch), json!({"locals": {"percent": "0"}}));
    assert_has(&resume(&client, "continue_execution"), json!({"state": "stopped", "exitCode": 0}));
    client.call("close_debug_session", json!({}));
    let idle = |status: &str| status.lines().filter(|it| it.contains("IDLE")).map(str::to_owned).collect::<Vec<_>>();
    assert_eq!(idle(&daemon.gradle(&["--status"])), idle(&before));
}
