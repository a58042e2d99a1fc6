//! Turns a typed command or a `scriptPath` into the JVM to start.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::build_tools::is_build_tool;
use super::{jdk, list_option, split_path};
use crate::error::{Result, bail};
use crate::json::json;
use crate::languages::{Launch, wrapper};
use crate::os::{join_path_list, program_name};

const CLASS_PATH: [&str; 3] = ["-cp", "-classpath", "--class-path"];
/// Launcher options that take the next word as their value, and that the compiler takes too.
const SHARED: [&str; 8] = [
    "-p",
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--limit-modules",
    "--add-exports",
    "--add-reads",
    "--patch-module",
];
/// Those that only the JVM takes.
const FOR_JVM: [&str; 2] = ["--add-opens", "--enable-native-access"];

#[derive(Default)]
pub struct Invocation {
    pub java: PathBuf,
    /// The words after `java`. With `compile`, the adapter puts the main class between these and `args`.
    pub options: Vec<String>,
    pub args: Vec<String>,
    /// The adapter's instructions for a program that is given as source.
    pub compile: Option<Value>,
    /// Folders and jars, as hints to where the sources are.
    pub class_path: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn is_java(word: &str) -> bool {
    program_name(word) == "java" || word.ends_with(".java") || word.ends_with(".jar")
}

/// Whether this option of the launcher takes the next word as its value.
pub fn takes_value(option: &str) -> bool {
    CLASS_PATH.contains(&option) || SHARED.contains(&option) || FOR_JVM.contains(&option) || option == "--source"
}

impl Invocation {
    pub fn typed(words: &[String], launch: &Launch) -> Result<Self> {
        let first = words[0].as_str();
        if is_build_tool(first) {
            return Err(wrapper::not_found(first, &launch.common.cwd));
        }
        match Path::new(first).extension().and_then(|extension| extension.to_str()) {
            Some("java") => Self::parse("java", words.to_vec(), None, launch),
            Some("jar") => Self::parse("java", [&["-jar".to_owned()], words].concat(), None, launch),
            _ if is_java(first) => Self::parse(first, words[1..].to_vec(), None, launch),
            _ => bail!("{first} is not the java launcher. Give the `java …` command that it runs, or attach to it."),
        }
    }

    pub fn script(path: &Path, args: &[String], launch: &Launch) -> Result<Self> {
        let common = &launch.common;
        let class_path =
            [list_option(common, "classpath", split_path)?, list_option(common, "classPaths", split_path)?];
        let class_path = join_path_list(class_path.concat());
        let main = list_option(common, "mainClass", |name| vec![name.to_owned()])?.pop();
        let file = path.display().to_string();
        let mut words = if class_path.is_empty() { vec![] } else { vec!["-cp".to_owned(), class_path] };
        match &main {
            // With a class path the classes are taken as built; without, the source is compiled.
            _ if file.ends_with(".java") && path.is_file() && words.is_empty() => words.push(file),
            Some(main) if file.ends_with(".jar") && words.is_empty() => {
                words.extend(["-cp".into(), file, main.clone()])
            }
            Some(main) => words.push(main.clone()),
            None if file.ends_with(".jar") => words.extend(["-jar".into(), file]),
            None if file.ends_with(".java") => words.push(class_of(path)),
            None => bail!("{file} is neither a .java nor a .jar file. Give one, or mainClass and classpath."),
        }
        words.extend_from_slice(args);
        Self::parse("java", words, main, launch)
    }

    fn parse(java: &str, words: Vec<String>, main: Option<String>, launch: &Launch) -> Result<Self> {
        let common = &launch.common;
        let java = jdk::program(common.executable.as_deref().unwrap_or(java), &common.cwd, &launch.env)?;
        let mut this = Self { java, ..Self::default() };
        let mut for_compiler = vec![];
        let mut release = None;
        let mut words = list_option(common, "vmArgs", split_words)?.into_iter().chain(words);
        while let Some(word) = words.next() {
            let (name, value) = match word.split_once('=') {
                Some((name, value)) if word.starts_with("--") => (name, Some(value.to_owned())),
                _ => (word.as_str(), None),
            };
            let mut value = || value.clone().or_else(|| words.next()).unwrap_or_default();
            match name {
                _ if name.starts_with("-agentlib:jdwp") || name.starts_with("-Xrunjdwp") => {
                    this.warnings.push(format!("{word} was left out, since a JVM takes only one debugger."));
                }
                _ if CLASS_PATH.contains(&name) => {
                    let path = value();
                    this.class_path = split_path(&path);
                    this.options.extend(["-cp".to_owned(), path]);
                }
                _ if SHARED.contains(&name) => {
                    let pair = [name.to_owned(), value()];
                    for_compiler.extend(pair.clone());
                    this.options.extend(pair);
                }
                _ if FOR_JVM.contains(&name) => this.options.extend([name.to_owned(), value()]),
                "--source" => release = Some(value()),
                "--enable-preview" => {
                    for_compiler.push(word.clone());
                    this.options.push(word);
                }
                "-jar" | "-m" | "--module" => {
                    let program = value();
                    this.class_path.push(program.clone());
                    this.options.extend([name.to_owned(), program]);
                    break;
                }
                _ if word.starts_with(['-', '@']) => this.options.push(word),
                _ if word.ends_with(".java") || release.is_some() => {
                    for_compiler.extend(release.into_iter().flat_map(|release| ["--release".to_owned(), release]));
                    this.compile_first(&common.cwd.join(word), for_compiler, main, launch)?;
                    break;
                }
                _ => {
                    this.options.push(word);
                    break;
                }
            }
        }
        this.args = words.collect();
        Ok(this)
    }

    fn compile_first(
        &mut self,
        file: &Path,
        mut options: Vec<String>,
        main: Option<String>,
        launch: &Launch,
    ) -> Result<()> {
        let common = &launch.common;
        if !file.is_file() {
            bail!("{} does not exist. Check the path and cwd.", file.display());
        }
        let out = common.scratch.join("classes").display().to_string();
        let libraries: Vec<String> = self.class_path.iter().flat_map(|entry| expand(&common.cwd.join(entry))).collect();
        let class_path = join_path_list([vec![out.clone()], libraries].concat());
        options.extend(["-d", &out, "-cp", &class_path, "-encoding", "UTF-8"].map(str::to_owned));
        // The last class path on the line is the one that counts.
        self.options.extend(["-cp".to_owned(), class_path]);
        let file: PathBuf = file.components().collect();
        self.class_path.extend(file.parent().map(|folder| folder.display().to_string()));
        self.compile = Some(json!({"file": file.to_string_lossy(), "options": options, "mainClass": main}));
        Ok(())
    }
}

/// `lib/*` stands for the jars in `lib`. The launcher knows that; the compiler's API does not.
fn expand(entry: &Path) -> Vec<String> {
    let Some(folder) = entry.parent().filter(|_| entry.ends_with("*")) else {
        return vec![entry.display().to_string()];
    };
    let files = folder.read_dir().into_iter().flatten().flatten().map(|file| file.path().display().to_string());
    files.filter(|file| file.to_lowercase().ends_with(".jar")).collect()
}

/// The full name of the class that a source file is named after.
fn class_of(file: &Path) -> String {
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    let text = std::fs::read(file).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    match lines.find_map(|line| line.trim().strip_prefix("package ")?.split_once(';')) {
        Some((package, _)) => format!("{}.{name}", package.trim()),
        None => name.into_owned(),
    }
}

/// Splits at white space outside quotes.
fn split_words(text: &str) -> Vec<String> {
    let mut words = vec![];
    let mut word = String::new();
    let mut quote = None;
    for c in text.chars() {
        match quote {
            Some(open) if c == open => quote = None,
            None if c == '"' || c == '\'' => quote = Some(c),
            None if c.is_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(c),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}
