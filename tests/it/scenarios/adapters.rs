//! The table's columns: how each adapter's copy of the scenario program is built and started, and where it differs.

use std::collections::BTreeSet;
use std::fs;
use std::path::MAIN_SEPARATOR;
use std::sync::{Mutex, PoisonError};

use crate::support::{command, program, run, spelled};

pub struct Adapter {
    /// The column's heading in docs/languages.md.
    pub title: &'static str,
    pub toolchains: &'static [&'static str],
    pub language: &'static str,
    /// The session's `adapter`, where it is not the language's default.
    pub choice: Option<&'static str>,
    /// The program, and a file that it never loads, under tests/programs/scenario.
    pub source: &'static str,
    pub unused: &'static str,
    /// In these three, `SOURCE` is the source file and `OUT` the folder for what is built.
    pub build: &'static [&'static str],
    pub start: &'static [&'static str],
    pub script_path: &'static str,
    /// What the `exception` of the crash must say.
    pub crash: &'static str,
    /// How many lines the logpoint flood has. It is short where every line costs a stop.
    pub flood: usize,
    /// Explanations of a missed breakpoint that must be `unknown` here.
    pub cannot_tell: &'static [&'static str],
    pub function_breakpoints: bool,
}

pub const PYTHON: Adapter = Adapter {
    title: "Python",
    toolchains: &["python"],
    language: "python",
    choice: None,
    source: "python/scenario.py",
    unused: "python/unused.py",
    build: &[],
    start: &["python", "SOURCE"],
    script_path: "SOURCE",
    crash: "bad code 13",
    flood: 10_000,
    cannot_tell: &[],
    function_breakpoints: true,
};

pub const DEBUGPY: Adapter = Adapter { title: "debugpy", choice: Some("debugpy"), ..PYTHON };

pub const JAVASCRIPT: Adapter = Adapter {
    title: "Node 22",
    toolchains: &["node22"],
    language: "javascript",
    source: "javascript/scenario.js",
    unused: "javascript/unused.js",
    start: &["node", "SOURCE"],
    ..PYTHON
};

pub const NODE20: Adapter = Adapter { title: "Node 20", toolchains: &["node20"], ..JAVASCRIPT };

pub const JS_DEBUG: Adapter = Adapter {
    title: "js-debug",
    toolchains: &["node22", "js-debug"],
    choice: Some("js-debug"),
    flood: 1000,
    function_breakpoints: false,
    ..JAVASCRIPT
};

pub const RUBY: Adapter = Adapter {
    title: "Ruby",
    toolchains: &["ruby"],
    language: "ruby",
    source: "ruby/scenario.rb",
    unused: "ruby/unused.rb",
    start: &["ruby", "SOURCE"],
    ..PYTHON
};

pub const C: Adapter = Adapter {
    title: "C",
    toolchains: &["cc", "lldb"],
    language: "cpp",
    source: "c/scenario.c",
    unused: "c/unused.c",
    build: &["cc", "-g", "-O0", "-o", "OUT/scenario", "SOURCE"],
    start: &["OUT/scenario"],
    script_path: "OUT/scenario",
    crash: "SIGSEGV",
    flood: 200,
    ..PYTHON
};

pub const GDB: Adapter =
    Adapter { title: "C (gdb)", toolchains: &["cc", "gdb"], choice: Some("gdb"), flood: 10_000, ..C };

pub const CPP: Adapter = Adapter {
    title: "C++",
    source: "cpp/scenario.cpp",
    unused: "cpp/unused.cpp",
    build: &["c++", "-g", "-O0", "-o", "OUT/scenario", "SOURCE"],
    crash: "bad code 13",
    ..C
};

pub const RUST: Adapter = Adapter {
    title: "Rust",
    language: "rust",
    source: "rust/scenario.rs",
    unused: "rust/unused.rs",
    build: &["rustc", "--edition=2021", "-g", "-o", "OUT/scenario", "SOURCE"],
    ..CPP
};

pub const GO: Adapter = Adapter {
    title: "Go",
    toolchains: &["go"],
    language: "go",
    source: "go/scenario.go",
    unused: "go/unused/unused.go",
    build: &["go", "build", "-gcflags=all=-N -l", "-o", "OUT/scenario", "SOURCE"],
    ..CPP
};

pub const JAVA: Adapter = Adapter {
    title: "Java",
    toolchains: &["java"],
    language: "java",
    source: "java/Scenario.java",
    unused: "java/Unused.java",
    build: &["javac", "-g", "-encoding", "UTF-8", "-d", "OUT", "SOURCE"],
    start: &["java", "-cp", "OUT", "Scenario"],
    ..PYTHON
};

pub const DOTNET: Adapter = Adapter {
    title: ".NET",
    toolchains: &["netcoredbg", "dotnet"],
    language: "dotnet",
    source: "dotnet/Scenario.cs",
    unused: "dotnet/Unused.cs",
    build: &["dotnet", "build", "--artifacts-path", "OUT/artifacts", "--output", "OUT"],
    start: &["dotnet", "OUT/Scenario.dll"],
    script_path: "OUT/Scenario.dll",
    cannot_tell: &["file-not-loaded"],
    ..CPP
};

impl Adapter {
    pub fn file(&self) -> String {
        program(&format!("scenario/{}", self.source))
    }

    pub fn folder(&self) -> String {
        self.file().rsplit_once(MAIN_SEPARATOR).unwrap().0.to_owned()
    }

    pub fn expand(&self, word: &str) -> String {
        match word.strip_prefix("OUT") {
            Some(rest) => {
                spelled(format!("{}/scenario/{}{rest}", env!("CARGO_TARGET_TMPDIR"), self.source.replace('/', "-")))
            }
            None if word == "SOURCE" => self.file(),
            None => word.to_owned(),
        }
    }

    /// Builds the program, unless another test has.
    pub fn build_once(&self) {
        static BUILT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let Some((compiler, words)) = self.build.split_first() else { return };
        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        if !built.contains(self.source) {
            fs::create_dir_all(self.expand("OUT")).unwrap();
            run(command(compiler).args(words.iter().map(|word| self.expand(word))).current_dir(self.folder()));
            built.insert(self.source);
        }
    }
}
