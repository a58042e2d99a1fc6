//! What the arguments of a starting JVM say: its options, what it runs, and the arguments of that.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::command::takes_value;
use crate::os::{self, HeldArguments};

const MAX_FILE: u64 = 1 << 20;
const OPTION_VARIABLES: [&str; 3] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
/// With one of these the launcher prints something, and runs no program.
const QUERIES: [&str; 8] = ["-version", "--version", "-fullversion", "-help", "--help", "-h", "-?", "--list-modules"];

#[derive(Default)]
pub struct JvmLine {
    /// Those on the line, and the whole text of each file and variable that holds more.
    options: Vec<String>,
    has_options_file: bool,
    /// The index and the text of the main class, module, jar or source file, unless a file of options names it.
    pub main: Option<(usize, String)>,
    pub args: Vec<String>,
    pub folder: PathBuf,
}

impl JvmLine {
    pub fn read(held: &HeldArguments) -> Self {
        let mut line = Self { folder: held.working_folder(), ..Self::default() };
        line.options.extend(OPTION_VARIABLES.iter().filter_map(|name| held.variable(name)));
        let mut words = held.words.iter().map(|word| String::from_utf8_lossy(word).into_owned()).enumerate().skip(1);
        while let Some((index, word)) = words.next() {
            if let Some(name) = word.strip_prefix('@').or(word.strip_prefix("-XX:VMOptionsFile=")) {
                line.has_options_file = true;
                line.options.push(head_of(&line.folder.join(name)));
            } else if takes_value(&word) {
                words.next();
            } else if !word.starts_with('-') {
                line.main = Some((index, word));
                break;
            }
            line.options.push(word);
        }
        line.args = words.map(|(_, word)| word).collect();
        line
    }

    pub fn runs_nothing(&self) -> bool {
        let names_program = self.has_options_file || self.options.iter().any(|it| it.starts_with("--module="));
        (self.main.is_none() && !names_program) || self.options.iter().any(|it| QUERIES.contains(&it.as_str()))
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.options.iter().chain(&self.args).any(|word| word.contains(text))
    }

    pub fn has_agent(&self) -> bool {
        let agents = ["-agentlib:jdwp", "-Xrunjdwp", "libjdwp"];
        self.options.iter().any(|option| agents.iter().any(|agent| option.contains(agent)))
    }
}

/// The start of a text file; nothing if it cannot be read.
pub fn head_of(file: &Path) -> String {
    let mut bytes = vec![];
    let _ = os::open_regular(file).and_then(|file| file.take(MAX_FILE).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}
