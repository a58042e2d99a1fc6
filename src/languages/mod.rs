//! One policy for each language. Nothing outside this folder names a language.

mod command_line;
mod custom;
mod dotnet;
mod go;
mod guests;
mod java;
mod javascript;
mod js_debug;
mod mock;
mod native;
mod plan;
mod policy;
mod python;
mod ruby;
mod runtimes;
mod samples;
mod test_files;
mod typed;
mod wrapper;

use command_line::CommandLine;
pub use command_line::LineResult;
pub use guests::{Guest, Sighting, guests, share_debuggers};
pub use plan::*;
pub use policy::*;
pub use samples::{Sample, sample_of};
pub use test_files::is_test_file;
pub use typed::{Given, read_command};
pub use wrapper::{instructions, starts_snap};

use std::path::Path;
use std::sync::Arc;

pub use native::check_binary;

/// Every language, in the order in which they are asked to claim a command. The user's own come first, and replace a
/// built-in one of the same id. Go comes before the languages that claim any native binary.
pub fn all(added: &[Arc<dyn Language>]) -> Vec<Arc<dyn Language>> {
    let built_in: [Arc<dyn Language>; 9] = [
        Arc::new(python::Python),
        Arc::new(javascript::JavaScript),
        Arc::new(ruby::Ruby),
        Arc::new(java::Java),
        Arc::new(dotnet::DotNet),
        Arc::new(go::Go),
        Arc::new(native::Rust),
        Arc::new(native::Cpp),
        Arc::new(mock::Mock),
    ];
    let kept = built_in.into_iter().filter(|ours| added.iter().all(|theirs| theirs.about().id != ours.about().id));
    added.iter().cloned().chain(kept).collect()
}

/// What ends a line of this file, besides a line feed, for the language that its name says. Python, Java and the C
/// compilers take a bare carriage return for a line end; Go, Ruby and Rust do not.
pub fn other_line_ends(file: &Path) -> &'static [char] {
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("js" | "cjs" | "mjs" | "jsx" | "ts" | "cts" | "mts" | "tsx") => &['\r', '\u{2028}', '\u{2029}'],
        Some("cs") => &['\r', '\u{85}', '\u{2028}', '\u{2029}'],
        Some("go" | "rb" | "rake" | "rs") => &[],
        _ => &['\r'],
    }
}

/// The languages of a configuration file's `adapters` object.
pub fn configured(adapters: &serde_json::Value) -> crate::error::Result<Vec<Arc<dyn Language>>> {
    Ok(custom::parse(adapters)?.into_iter().map(|language| Arc::new(language) as Arc<dyn Language>).collect())
}
