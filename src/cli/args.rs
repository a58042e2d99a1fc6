//! Turns the words of the command line into a command and its options.

use std::ffi::OsString;
use std::path::PathBuf;

use log::LevelFilter;
use mcp_debugger::HttpOptions;

pub const USAGE: &str = include_str!("usage.txt");

pub enum Command {
    Help,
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
    pub http: HttpOptions,
}

/// The error says what is wrong with the words.
pub fn parse(mut words: impl Iterator<Item = OsString>) -> Result<(Command, Options), String> {
    let mut options = Options::default();
    let mut operands = Vec::new();
    let mut http_flag = None;
    while let Some(word) = words.next() {
        let Some(text) = word.to_str().filter(|text| text.starts_with('-') && *text != "-") else {
            operands.push(word);
            continue;
        };
        let (flag, mut attached) = split_flag(text);
        let mut value =
            || attached.take().map(OsString::from).or_else(|| words.next()).ok_or(format!("{flag} needs a value"));
        match flag {
            "--" => operands.extend(&mut words),
            "-h" | "--help" => return Ok((Command::Help, options)),
            "-V" | "--version" => return Ok((Command::Version, options)),
            "-l" | "--log-level" => options.log_level = Some(log_level(&utf8(value()?)?)?),
            "--log-file" => options.log_file = Some(value()?.into()),
            "--config" => options.config = Some(value()?.into()),
            "--json" => options.json = true,
            "--tools" => match utf8(value()?)?.as_str() {
                "all" => options.compact_tools = Some(false),
                "compact" => options.compact_tools = Some(true),
                other => return Err(format!("--tools is all or compact, not \"{other}\"")),
            },
            _ => {
                set_http_option(&mut options.http, flag, || utf8(value()?))?;
                http_flag = Some(flag.to_owned());
            }
        }
        if attached.is_some() {
            return Err(format!("{flag} takes no value"));
        }
    }
    if operands.first().is_some_and(|name| name == "sse") {
        options.http.mode = "sse".to_owned();
    }
    let command = command(operands)?;
    if let Some(flag) = http_flag.filter(|_| !matches!(command, Command::Http)) {
        return Err(format!("{flag} belongs to the http and sse commands"));
    }
    if options.json && !matches!(command, Command::Doctor | Command::CheckRustBinary { .. }) {
        return Err("--json belongs to the doctor and check-rust-binary commands".to_owned());
    }
    Ok((command, options))
}

/// Separates the value from `--port=80` and `-p80`.
fn split_flag(word: &str) -> (&str, Option<&str>) {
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
        _ => return Err(format!("unknown option {flag}")),
    }
    Ok(())
}

fn command(operands: Vec<OsString>) -> Result<Command, String> {
    let mut operands = operands.into_iter();
    let Some(name) = operands.next().map(utf8).transpose()? else { return Ok(Command::Stdio) };
    let mut required = |what: &str| operands.next().ok_or(format!("{name} needs {what}"));
    let command = match name.as_str() {
        "help" => return Ok(Command::Help),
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
        _ => return Err(format!("unknown command \"{name}\"")),
    };
    match operands.next() {
        Some(extra) => Err(format!("unexpected argument \"{}\"", extra.display())),
        None => Ok(command),
    }
}

pub fn log_level(name: &str) -> Result<LevelFilter, String> {
    name.parse().map_err(|_| format!("the log level is off, error, warn, info, debug or trace, not \"{name}\""))
}

fn utf8(word: OsString) -> Result<String, String> {
    word.into_string().map_err(|word| format!("\"{}\" is not valid UTF-8", word.display()))
}
