//! The program gets every variable, also one whose name a shell would not take.

use serde_json::json;

use super::{Bench, built};
use crate::support::{Project, assert_has};

#[test]
fn odd_names_reach_the_program() {
    let Some(bench) = Bench::new() else { return };
    let (project, program) = (Project::new(), built("cpp/surroundings.c"));
    let launch = json!({"cwd": project.root(), "env": ["a.b=1", "c-d=x y", "IFS=,"]});
    let report = bench.debug(&format!("'{program}' a.b c-d IFS PWD"), launch.clone());
    assert_has(
        &report,
        json!({"exitCode": 9, "output": format!("{0}\na.b: 1\nc-d: x y\nIFS: ,\nPWD: {0}\n", project.root())}),
    );
    let behind_shell = bench.debug(&format!("'{program}' a.b c-d | tail -n 2"), launch);
    assert_has(&behind_shell, json!({"output": "a.b: 1\nc-d: x y\n"}));
}
