//! Turns the words of the command line into a command and its options.

use std::ffi::OsString;
use std::path::PathBuf;

use log::LevelFilter;
use mcp_debugger::HttpOptions;

use super::questions::{About, QUESTIONS, Question};

const USAGE: &str = include_str!("usage.txt");

pub enum Command {
    Help(String),
    Ask(Question),
    Skill,
    Version,
    Stdio,
    Http,
    Call {
        tool: String,
        arguments: Option<String>,
    },
    Doctor,
    Install {
        language: String,
    },
    CheckRustBinary {
        path: PathBuf,
    },
    /// Started by the server itself, to clean up if the server is killed.
    Watchdog,
}

#[derive(Default)]
pub struct Options {
    pub log_level: Option<LevelFilter>,
    pub log_file: Option<PathBuf>,
    pub compact_tools: Option<bool>,
    pub config: Option<PathBuf>,
    pub json: bool,
    pub server: Option<String>,
    pub runs_samples: bool,
    pub skills_folder: Option<PathBuf>,
    pub http: HttpOptions,
}

/// What is wrong with the words, and the help that goes with them.
pub struct Mistake {
    pub cause: String,
    pub help: String,
}

const GENERAL_FLAGS: [&str; 5] = ["--help", "--log-level", "--log-file", "--config", "--json"];
const HTTP_FLAGS: [&str; 6] = ["-p", "--port", "--host", "--token", "--allow-origin", "--allow-host"];
const OTHER_FLAGS: [&str; 5] = ["--version", "--tools", "--server", "--run", "--install"];
const COMMANDS: [&str; 9] = ["stdio", "http", "sse", "call", "doctor", "skill", "install", "check-rust-binary", "help"];

pub fn parse(mut words: impl Iterator<Item = OsString>) -> Result<(Command, Options), Mistake> {
    let mut options = Options::default();
    let general = |cause| Mistake { cause, help: USAGE.trim_end().to_owned() };
    let command = match read(&mut words, &mut options).map_err(general)? {
        Read::Command(command) => command,
        Read::Question(about) => match about.read(words, &mut options) {
            Ok(question) => question.map_or_else(|| Command::Help(about.help()), Command::Ask),
            Err(cause) => return Err(Mistake { cause, help: about.help() }),
        },
    };
    Ok((command, options))
}

enum Read {
    Command(Command),
    /// The rest of the words are this question's.
    Question(&'static About),
}

fn read(words: &mut impl Iterator<Item = OsString>, options: &mut Options) -> Result<Read, String> {
    let mut operands = Vec::new();
    let mut given = vec![];
    while let Some(word) = words.next() {
        let Some(text) = word.to_str().filter(|text| text.starts_with('-') && *text != "-") else {
            match QUESTIONS.iter().find(|about| operands.is_empty() && word == about.name) {
                Some(about) => return check_owners(&given, about.name).map(|()| Read::Question(about)),
                None => operands.push(word),
            }
            continue;
        };
        let (flag, mut attached) = split_flag(text);
        let mut value =
            || attached.take().map(OsString::from).or_else(|| words.next()).ok_or(format!("{flag} needs a value"));
        given.push(flag.to_owned());
        match flag {
            "--" => operands.extend(&mut *words),
            "-h" | "--help" => return Ok(Read::Command(Command::Help(USAGE.trim_end().to_owned()))),
            "-V" | "--version" => return Ok(Read::Command(Command::Version)),
            "--server" => options.server = Some(utf8(value()?)?),
            "--run" => options.runs_samples = true,
            "--install" => options.skills_folder = Some(value()?.into()),
            "--tools" => match utf8(value()?)?.as_str() {
                "all" => options.compact_tools = Some(false),
                "compact" => options.compact_tools = Some(true),
                other => return Err(format!("--tools is all or compact, not \"{other}\"")),
            },
            _ if read_general_option(options, flag, &mut value)? => {}
            _ => set_http_option(&mut options.http, flag, || utf8(value()?))?,
        }
        if attached.is_some() {
            return Err(format!("{flag} takes no value"));
        }
    }
    let name = operands.first().map_or("stdio".into(), |name| name.to_string_lossy().into_owned());
    if name == "sse" {
        options.http.mode = name.clone();
    }
    let command = command(operands)?;
    given.retain(|flag| flag != "--token" || options.server.is_none());
    check_owners(&given, &name).map(|()| Read::Command(command))
}

/// False if the flag is not one that every command takes.
pub fn read_general_option(
    options: &mut Options,
    flag: &str,
    value: &mut dyn FnMut() -> Result<OsString, String>,
) -> Result<bool, String> {
    match flag {
        "-l" | "--log-level" => options.log_level = Some(log_level(&utf8(value()?)?)?),
        "--log-file" => options.log_file = Some(value()?.into()),
        "--config" => options.config = Some(value()?.into()),
        "--json" => options.json = true,
        _ => return Ok(false),
    }
    Ok(true)
}

fn check_owners(flags: &[String], command: &str) -> Result<(), String> {
    for flag in flags {
        let owners: &[&str] = match flag.as_str() {
            "--json" if QUESTIONS.iter().any(|about| about.name == command) => continue,
            "--json" => &["doctor", "check-rust-binary"],
            "--server" => &["call"],
            "--run" => &["doctor"],
            "--install" => &["skill"],
            flag if HTTP_FLAGS.contains(&flag) => &["http", "sse"],
            _ => continue,
        };
        if !owners.contains(&command) {
            let noun = if owners.len() > 1 { "commands" } else { "command" };
            return Err(format!("{flag} belongs to the {} {noun}", owners.join(" and ")));
        }
    }
    Ok(())
}

pub fn unknown_option(flag: &str, own: impl Iterator<Item = &'static str>) -> String {
    let nearest = mcp_debugger::nearest(flag, own.chain(GENERAL_FLAGS)).unwrap_or_default();
    format!("unknown option {flag}. The nearest is {nearest}")
}

/// Separates the value from `--port=80` and `-p80`.
pub fn split_flag(word: &str) -> (&str, Option<&str>) {
    let parts = if word.starts_with("--") { word.split_once('=') } else { word.split_at_checked(2) };
    match parts {
        Some((flag, value)) if flag != word => (flag, Some(value)),
        _ => (word, None),
    }
}

fn set_http_option(
    http: &mut HttpOptions,
    flag: &str,
    value: impl FnOnce() -> Result<String, String>,
) -> Result<(), String> {
    match flag {
        "-p" | "--port" => {
            let port = value()?;
            http.port = port.parse().map_err(|_| format!("{flag} is a number from 0 to 65535, not \"{port}\""))?;
        }
        "--host" => http.host = value()?,
        "--token" => http.token = Some(value()?),
        "--allow-origin" => http.allowed_origins.push(value()?),
        "--allow-host" => http.allowed_hosts.push(value()?),
        _ => return Err(unknown_option(flag, HTTP_FLAGS.into_iter().skip(1).chain(OTHER_FLAGS))),
    }
    Ok(())
}

fn command(operands: Vec<OsString>) -> Result<Command, String> {
    let mut operands = operands.into_iter();
    let Some(name) = operands.next().map(utf8).transpose()? else { return Ok(Command::Stdio) };
    let mut required = |what: &str| operands.next().ok_or(format!("{name} needs {what}"));
    let command = match name.as_str() {
        "help" => {
            let about = operands.next().and_then(|name| QUESTIONS.iter().find(|about| name == about.name));
            return Ok(Command::Help(about.map_or(USAGE.trim_end().to_owned(), About::help)));
        }
        "skill" => Command::Skill,
        "stdio" => Command::Stdio,
        "http" | "sse" => Command::Http,
        "call" => {
            let tool = utf8(required("the name of a tool")?)?;
            Command::Call { tool, arguments: operands.next().map(utf8).transpose()? }
        }
        "doctor" => Command::Doctor,
        "install" => Command::Install { language: utf8(required("a language")?)? },
        "check-rust-binary" => Command::CheckRustBinary { path: required("the path of an executable")?.into() },
        "watchdog" => Command::Watchdog,
        _ => {
            let known = QUESTIONS.iter().map(|about| about.name).chain(COMMANDS);
            let nearest = mcp_debugger::nearest(&name, known).unwrap_or_default();
            return Err(format!("unknown command \"{name}\". The nearest is {nearest}"));
        }
    };
    match operands.next() {
        Some(extra) => Err(format!("unexpected argument \"{}\"", extra.display())),
        None => Ok(command),
    }
}

pub fn log_level(name: &str) -> Result<LevelFilter, String> {
    name.parse().map_err(|_| format!("the log level is off, error, warn, info, debug or trace, not \"{name}\""))
}

pub fn utf8(word: OsString) -> Result<String, String> {
    word.into_string().map_err(|word| format!("\"{}\" is not valid UTF-8", word.display()))
}
