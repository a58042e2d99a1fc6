//! Any one source file, built and started as an adapter's scenario program is.

use std::path::Path;

use serde_json::{Value, json};

use crate::scenarios::adapters::Adapter;
use crate::support::{Server, command, require, run};

pub struct Debuggee {
    pub adapter: &'static Adapter,
    pub source: String,
    folder: String,
}

/// Whether the adapter's toolchains are all there. A missing one is named, and fails the test in CI.
pub fn is_installed(adapter: &Adapter) -> bool {
    adapter.toolchains.iter().all(|name| require(name))
}

impl Debuggee {
    /// Builds `source` into `folder`, where it will also run.
    pub fn build(adapter: &'static Adapter, source: &str, folder: &str) -> Self {
        let debuggee = Self { adapter, source: source.to_owned(), folder: folder.to_owned() };
        if !adapter.build.is_empty() {
            debuggee.run_words(adapter.build, &[]);
        }
        debuggee
    }

    /// Runs it without a debugger, and gives what it printed.
    pub fn run(&self, args: &[&str]) -> String {
        self.run_words(self.adapter.start, args)
    }

    pub fn server(&self) -> Server {
        let node = if self.adapter.toolchains.contains(&"node20") { "node20" } else { "node22" };
        Server::new().prefer(node)
    }

    pub fn command_line(&self, args: &str) -> String {
        let words: Vec<_> = self.adapter.start.iter().map(|word| format!("'{}'", self.expand(word))).collect();
        format!("{} {args}", words.join(" "))
    }

    /// The arguments of a tool that launches it, with the tool's own.
    pub fn launch_arguments(&self, args: &str, mut own: Value) -> Value {
        own["command"] = json!(self.command_line(args));
        own["cwd"] = json!(self.folder);
        own["adapter"] = json!(self.adapter.choice);
        own["waitMs"] = json!(100_000);
        own
    }

    fn run_words(&self, words: &[&str], args: &[&str]) -> String {
        let words: Vec<_> = words.iter().map(|word| self.expand(word)).collect();
        run(command(&words[0]).args(&words[1..]).args(args).current_dir(&self.folder))
    }

    fn expand(&self, word: &str) -> String {
        match word {
            "SOURCE" => self.source.clone(),
            // Java's main class.
            "Scenario" => Path::new(&self.source).file_stem().unwrap().to_str().unwrap().to_owned(),
            _ => word.replace("OUT", &self.folder),
        }
    }
}
