//! The examples of the README and the guide, run as they are written.

use std::path::Path;
use std::{env, fs};

use super::run;
use crate::support::{Project, assert_contains, command, require};

const GUIDE: &str = include_str!("../../../docs/guide.md");

/// In a copy of the demo, with the server on `PATH`.
fn output_of(line: &str) -> String {
    let project = Project::copy_of("demo");
    let folder = Path::new(env!("CARGO_BIN_EXE_mcp-debugger")).parent().unwrap();
    let mut shell = command("sh");
    shell.args(["-c", &format!("PATH=$0:$PATH; {line}")]).arg(folder).current_dir(project.root());
    crate::support::run(&mut shell)
}

#[test]
fn each_command_of_the_guide_gives_its_answer() {
    if !require("python") {
        return;
    }
    let answers = [
        "1. discount  cart.py:14",
        "discount(amount=25, percent=20)",
        "lookup(zone='us') → nan  call 2",
        "paid  30",
        "percent / 100  0.2",
        "2  20      nan",
        "transfer  stuck.py:10  audit.acquire()",
        r#""identical":false"#,
    ];
    let lines: Vec<&str> = GUIDE.lines().filter(|line| line.starts_with("mcp-debugger ")).collect();
    assert_eq!(lines.len(), answers.len());
    for (line, answer) in lines.into_iter().zip(answers) {
        assert_contains(output_of(line), answer);
    }
}

#[test]
fn the_readme_shows_true_output_and_the_next_command_works() {
    if !require("python") {
        return;
    }
    let example =
        include_str!("../../../README.md").split("```console\n$ ").nth(1).unwrap().split("```").next().unwrap();
    let (line, shown) = example.split_once('\n').unwrap();
    assert_eq!(output_of(line), shown);
    let next = shown.lines().find_map(|line| line.strip_prefix("Next: ")).unwrap();
    assert_contains(output_of(next), "discount(amount=25, percent=20)");
}

#[test]
fn the_skill_is_the_guide_in_the_agent_skills_format() {
    assert_eq!(run(&["skill"]).stdout, GUIDE);
    let lines: Vec<&str> = GUIDE.lines().collect();
    assert!(lines.len() < 100 && lines[0] == "---" && lines[3] == "---");
    assert!(lines[2].strip_prefix("description: ").is_some_and(|text| text.len() <= 1024 && !text.contains(": ")));
    let project = Project::new();
    let file = project.path(&format!("skills/{}/SKILL.md", lines[1].strip_prefix("name: ").unwrap()));
    assert_eq!(run(&["skill", "--install", &project.path("skills")]).stdout.trim_end(), file);
    assert_eq!(fs::read_to_string(file).unwrap(), GUIDE);
}
