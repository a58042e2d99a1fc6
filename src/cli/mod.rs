//! The commands. They use only the library's public API.

mod args;
mod ask;
mod doctor;
mod input;
mod lifetime;
mod logging;
mod progress;
mod questions;
mod remote;
mod view;

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt, fs};

use mcp_debugger::{Config, Debugger, HttpOptions, HttpServer, SKILL, StreamServer};
use serde_json::Value;

use self::args::{Command, Mistake, Options};
use self::ask::{Answer, Asker};
use self::lifetime::{Ending, Interrupts};
use self::progress::Progress;
use self::questions::Question;

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

pub fn run() -> ExitCode {
    // The arguments that follow are another program's.
    if env::args_os().nth(1).is_some_and(|word| word == "stand-in") {
        print_to_stderr(format_args!("mcp-debugger: cannot start the program: {}", mcp_debugger::stand_in()));
        return ExitCode::from(127);
    }
    match args::parse(env::args_os().skip(1)) {
        Ok((command, options)) => execute(command, options).unwrap_or_else(|cause| {
            print_to_stderr(format_args!("mcp-debugger: {cause}"));
            ExitCode::FAILURE
        }),
        Err(Mistake { cause, help }) => {
            print_to_stderr(format_args!("mcp-debugger: {cause}\n\n{help}"));
            ExitCode::from(2)
        }
    }
}

fn execute(command: Command, options: Options) -> Fallible<ExitCode> {
    match command {
        Command::Help(text) => print(text, true),
        Command::Skill => skill(options.skills_folder.as_deref()),
        Command::Ask(question) => {
            with_debugger(&options, |debugger, interrupts| ask(debugger, interrupts, question, options.json))
        }
        Command::Version => print(concat!("mcp-debugger ", env!("CARGO_PKG_VERSION")), true),
        Command::Watchdog => {
            mcp_debugger::watchdog();
            Ok(ExitCode::SUCCESS)
        }
        Command::Stdio => with_debugger(&options, stdio),
        Command::Http => with_debugger(&options, |debugger, interrupts| http(debugger, interrupts, &options.http)),
        Command::Call { tool, arguments } => {
            let arguments = read_arguments(arguments)?;
            if let Some(url) = &options.server {
                let token = options.http.token.or_else(|| variable("MCP_DEBUGGER_TOKEN"));
                let (reply, success) = remote::call(url, token.as_deref(), &tool, &arguments)?;
                return print(harmless_json(&reply), success);
            }
            with_debugger(&options, |debugger, interrupts| {
                run_and_print(debugger, interrupts, move |debugger| {
                    let reply = debugger.call(&tool, arguments);
                    Ok((harmless_json(&reply.to_string()), reply.success))
                })
            })
        }
        Command::Install { language } => with_debugger(&options, |debugger, interrupts| {
            run_and_print(debugger, interrupts, move |debugger| Ok((debugger.install(&language)?, true)))
        }),
        Command::Doctor => with_debugger(&options, |debugger, interrupts| {
            let render = if options.json { Value::to_string } else { doctor::report_text };
            let examine = if options.runs_samples { Debugger::doctor_with_runs } else { Debugger::doctor };
            run_and_print(debugger, interrupts, move |debugger| {
                let report = examine(debugger);
                Ok((render(&report), !doctor::has_failed_run(&report)))
            })
        }),
        Command::CheckRustBinary { path } => {
            logging::start(&options)?;
            let report = mcp_debugger::check_rust_binary(&path)?;
            print(if options.json { report.to_string() } else { doctor::binary_text(&report) }, true)
        }
    }
}

/// However the command ends, the programs that it started end too.
fn with_debugger(
    options: &Options,
    command: impl FnOnce(&Debugger, &Interrupts) -> Fallible<ExitCode>,
) -> Fallible<ExitCode> {
    logging::start(options)?;
    let mut config = Config::from_env();
    config.watchdog = env::current_exe().ok();
    config.stand_in = config.watchdog.clone();
    if let Some(path) = &options.config {
        config.load(path)?;
    }
    config.compact_tools = options.compact_tools.unwrap_or(config.compact_tools);
    let interrupts = Interrupts::catch()?;
    let debugger = Debugger::new(config);
    let outcome = command(&debugger, &interrupts);
    debugger.shutdown();
    outcome
}

fn stdio(debugger: &Debugger, interrupts: &Interrupts) -> Fallible<ExitCode> {
    if io::stdin().is_terminal() {
        print_to_stderr(
            "mcp-debugger: waiting for an MCP client on stdin. Press Ctrl-C to stop; --help lists the commands.",
        );
    }
    log::info!("serving MCP on stdio");
    let server = Arc::new(StreamServer::new(debugger)?);
    let serving = server.clone();
    match interrupts.run_until_signal(move || serving.serve(io::stdin(), io::stdout()))? {
        Ending::Finished(outcome) => outcome?,
        Ending::Signal(signal) => {
            log::info!("stopping on signal {signal}");
            server.close_subscriptions();
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn http(debugger: &Debugger, interrupts: &Interrupts, options: &HttpOptions) -> Fallible<ExitCode> {
    let mut options = options.clone();
    options.token = options.token.or_else(|| variable("MCP_DEBUGGER_TOKEN"));
    if let Some(text) = variable("MCP_HTTP_STALE_SESSION_MS") {
        let mistake = |_| format!("MCP_HTTP_STALE_SESSION_MS is a number of milliseconds, not \"{text}\".");
        options.idle_timeout = Some(Duration::from_millis(text.parse().map_err(mistake)?)).filter(|ms| !ms.is_zero());
    }
    let server = HttpServer::start(debugger, &options)?;
    let address = server.address();
    print_to_stderr(format_args!(
        "mcp-debugger: listening on http://{address}/mcp (Streamable HTTP) and http://{address}/sse"
    ));
    if variable("MCP_EXIT_ON_STDIN_CLOSE").is_some_and(|value| value == "1" || value == "true") {
        interrupts.run_until_signal(|| io::copy(&mut io::stdin(), &mut io::sink()))?;
    } else {
        interrupts.wait();
    }
    Ok(ExitCode::SUCCESS)
}

fn ask(debugger: &Debugger, interrupts: &Interrupts, question: Question, as_json: bool) -> Fallible<ExitCode> {
    let has_colour =
        io::stdout().is_terminal() && variable("NO_COLOR").is_none() && variable("TERM").is_none_or(|it| it != "dumb");
    let (stdin, progress) = (input::read()?, Progress::start());
    let shown = progress.clone();
    let outcome = run_and_print(debugger, interrupts, move |debugger| {
        let Answer { reply, is_answered } =
            Asker { debugger, question: &question, stdin, progress: progress.clone() }.ask();
        // The reader may take its time, as a pager does, and the program need not wait for it.
        debugger.shutdown();
        progress.end();
        let text =
            if as_json { harmless_json(&reply.to_string()) } else { view::render(&question, &reply, has_colour) };
        Ok((text, is_answered))
    });
    shown.end();
    outcome
}

fn skill(folder: Option<&Path>) -> Fallible<ExitCode> {
    let Some(folder) = folder else { return print(SKILL.trim_end(), true) };
    let name = SKILL.lines().find_map(|line| line.strip_prefix("name: ")).unwrap_or_default();
    let file = folder.join(name).join("SKILL.md");
    let written = fs::create_dir_all(folder.join(name)).and_then(|()| fs::write(&file, SKILL));
    written.map_err(|cause| format!("Cannot write {}: {cause}", file.display()))?;
    print(file.display(), true)
}

/// Runs a job that yields its output and whether it succeeded.
fn run_and_print(
    debugger: &Debugger,
    interrupts: &Interrupts,
    job: impl FnOnce(&Debugger) -> Result<(String, bool), mcp_debugger::Error> + Send + 'static,
) -> Fallible<ExitCode> {
    let debugger = debugger.clone();
    match interrupts.run_until_signal(move || job(&debugger))? {
        Ending::Finished(outcome) => outcome.map(|(text, success)| print(text, success))?,
        Ending::Signal(signal) => Ok(ExitCode::from(128 + u8::try_from(signal)?)),
    }
}

fn read_arguments(word: Option<String>) -> Fallible<Value> {
    let text = match word {
        Some(word) if word == "-" => io::read_to_string(io::stdin())?,
        word => word.unwrap_or_else(|| "{}".to_owned()),
    };
    let advice = r#"Give one JSON object, such as '{"command": "python app.py"}'."#;
    let object = serde_json::from_str(&text).map_err(|cause| format!("Bad tool arguments: {cause}. {advice}"))?;
    Ok(Value::Object(object))
}

/// JSON leaves the control codes above ASCII as they are, and some terminals act on them.
fn harmless_json(text: &str) -> String {
    let escape = |letter: char| if letter.is_control() { format!("\\u{:04x}", letter as u32) } else { letter.into() };
    text.chars().map(escape).collect()
}

/// An environment variable, unless it is unset or empty.
fn variable(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
}

/// Unlike `println!`, it does not panic when the reader has gone, as `head` does.
fn print(output: impl fmt::Display, success: bool) -> Fallible<ExitCode> {
    match writeln!(io::stdout(), "{output}") {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(format!("Cannot write output: {cause}").into()),
        _ => Ok(if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
    }
}

/// Writes a line for the person at the terminal, in one piece.
fn print_to_stderr(message: impl fmt::Display) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}
