//! Commands as agents type them: shell lines, wrappers, and runs that hold several languages.

mod advice;
mod shell;
mod wrappers;

use serde_json::{Value, json};

use crate::support::{Client, Project, command, run};

/// In `api`, a Python test that fails by a bug in `src/cart.py`; and a small program in each other scripting language.
fn project() -> Project {
    let project = Project::new();
    project.write(
        "api/src/cart.py",
        "def total(prices):\n    if len(prices) > 1:\n        return prices[0]\n    return sum(prices)\n",
    );
    project.write("api/pytest.ini", "[pytest]\naddopts = -p no:cacheprovider\n");
    let tests = "from src.cart import total\ndef test_one():\n    assert total([1]) == 1\n\
        def test_two():\n    got = total([1, 2])\n    assert got == 3\n";
    project.write("api/test_cart.py", tests);
    project.write("show.py", "import sys\nwords = sys.argv[1:]\nprint(words)\n");
    project.write("show.js", "const word = 'js';\nconsole.log(word);\n");
    project.write("show.rb", "word = 'rb'\nputs word\n");
    project
}

fn debug(client: &Client, project: &Project, command: &str, places: &[(&str, u64)]) -> Value {
    let breakpoints: Vec<Value> = places.iter().map(|(file, line)| json!({"file": file, "line": line})).collect();
    client.until_stop("debug_command", json!({"command": command, "cwd": project.root(), "breakpoints": breakpoints}))
}

fn go_on(client: &Client, report: &Value) -> Value {
    client.until_stop("continue_execution", json!({"sessionId": report["sessionId"]}))
}

#[test]
fn each_row_of_the_manuals_table_names_a_test() {
    let listed = run(command(std::env::current_exe().unwrap()).arg("--list"));
    let table = include_str!("../../../docs/languages.md").split("| What is checked | Test |").nth(1).unwrap();
    let names: Vec<&str> = table.lines().filter_map(|row| row.strip_suffix("` |")?.rsplit('`').next()).collect();
    assert!(names.len() > 30, "{names:?}");
    for name in names {
        assert!(listed.lines().any(|line| line.strip_suffix(": test") == Some(name)), "there is no test {name}");
    }
}
