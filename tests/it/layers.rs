//! The shape of the source, as docs/architecture.md gives it.

use std::fs;
use std::path::Path;

/// Each may import those after it.
const LAYERS: &str = "main cli lib mcp debugger setup tools ops session config languages adapters dap os json text \
    token redact literal sync error";
/// The debugger is the registry that tools work on, and it calls them in turn.
const REGISTRY_USERS: [&str; 2] = ["tools", "setup"];

/// A source file without its tests and comments.
struct Code {
    path: String,
    layer: String,
    text: String,
}

fn collect(folder: &Path, root: &Path, files: &mut Vec<Code>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.file_stem().is_some_and(|stem| stem == "tests") {
            continue;
        }
        if path.is_dir() {
            collect(&path, root, files);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let whole = fs::read_to_string(&path).unwrap();
            let lines = whole.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let relative = path.strip_prefix(root).unwrap();
            files.push(Code {
                path: relative.display().to_string(),
                layer: Path::new(relative.iter().next().unwrap()).file_stem().unwrap().to_string_lossy().into(),
                text: lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"),
            });
        }
    }
}

fn source() -> Vec<Code> {
    let (root, mut files) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), vec![]);
    collect(&root, &root, &mut files);
    files
}

/// The first name of each path that starts at the crate's root, also inside `crate::{…}`.
fn imports(text: &str) -> Vec<String> {
    let first_name = |path: &str| path.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let mut names = vec![];
    for path in text.split("crate::").skip(1) {
        names.push(first_name(path));
        let mut depth = 0;
        for (at, letter) in path.char_indices().take_while(|_| path.starts_with('{')) {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (0, _) => break,
                (1, '{' | ',') => names.push(first_name(&path[at + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name: &String| !name.is_empty());
    names
}

fn lines_with(files: &[Code], test: impl Fn(&Code, &str) -> bool) -> Vec<String> {
    let lines = files.iter().flat_map(|file| file.text.lines().map(move |line| (file, line)));
    lines
        .filter(|(file, line)| test(file, line))
        .map(|(file, line)| format!("{}: {}", file.path, line.trim()))
        .collect()
}

#[test]
fn imports_point_down_the_layers() {
    assert_eq!(imports("use crate::{os::{a, b}, Config};\ncrate::ops::f()"), ["os", "Config", "ops"]);
    let rank = |name: &str| {
        let layer = match name {
            "Debugger" | "Reply" => "debugger",
            "Config" => "config",
            "Error" => "error",
            module => module,
        };
        LAYERS.split(' ').position(|known| known == layer).unwrap_or_else(|| panic!("`{name}` is in no layer"))
    };
    let mut upward = vec![];
    // The command line is a crate of its own, above the library.
    for file in source().iter().filter(|file| rank(&file.layer) >= rank("lib")) {
        for name in imports(&file.text) {
            let is_registry = name == "Debugger" && REGISTRY_USERS.contains(&file.layer.as_str());
            if rank(&name) < rank(&file.layer) && !is_registry {
                upward.push(format!("{} imports {name}", file.path));
            }
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn only_os_names_the_system_or_assumes_its_separators() {
    let marks = ["libc::", "std::os", "UnixStream", "UnixListener", "unsafe {", "cfg(unix)", "target_os", "\"/proc"];
    let splits = ["split('/')", "split(':')", "join(\":\")", "contains('/')", "starts_with('/')"];
    // HTTP, URLs, Go's subtests and Go's source paths have slashes of their own, on every system.
    let exempt = ["mcp", "adapters/node/attach.rs", "languages/go/build.rs", "adapters/delve/sources.rs"];
    let found = lines_with(&source(), |file, line| {
        let splits_a_path =
            !exempt.iter().any(|path| file.path.starts_with(path)) && splits.iter().any(|split| line.contains(split));
        file.layer != "os" && (splits_a_path || marks.iter().any(|mark| line.contains(mark)))
    });
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn the_core_is_typed() {
    let is_string_index = |line: &str| {
        line.match_indices("[\"")
            .any(|(at, _)| line[..at].ends_with(|c: char| c.is_alphanumeric() || "_)]?".contains(c)))
    };
    assert!(is_string_index("reply[\"a\"]") && !is_string_index("f([\"a\"])"));
    let found = lines_with(&source(), |file, line| {
        ["ops", "session", "tools"].contains(&file.layer.as_str()) && (line.contains("json!") || is_string_index(line))
    });
    assert!(found.len() <= 40, "{found:#?}");
}
