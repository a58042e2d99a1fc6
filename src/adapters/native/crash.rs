//! Words for a panic or a crash. The runtimes print the message just before they give up, so stderr has it.

use crate::dap::ExceptionInfo;

/// The exception's type and message.
pub fn describe(info: &ExceptionInfo, stderr: &str) -> (String, String) {
    let (name, described) = (info.exception_id.as_str(), info.description.clone().unwrap_or_default());
    let message = match name {
        _ if info.details["kind"] == "report" => described,
        // A runner may keep this panic's text from stderr, which then has an earlier one's.
        "panic" if !described.is_empty() => described.trim_end().to_owned(),
        "panic" => panic_message(stderr)
            .unwrap_or_else(|| "The message went to the program's own stderr or panic hook.".into()),
        "SIGABRT" => match uncaught_exception(stderr) {
            Some(exception) => return exception,
            None if !described.is_empty() => described,
            None => last_complaint(stderr).unwrap_or("the program aborted").to_owned(),
        },
        _ if !described.is_empty() || !name.starts_with("SIG") => described,
        "SIGFPE" => "arithmetic fault, such as an integer division by zero".into(),
        "SIGILL" => "illegal instruction".into(),
        _ => "the program got this signal".into(),
    };
    (name.to_owned(), message)
}

/// What follows the last `thread 'main' panicked at src/main.rs:2:5:`.
fn panic_message(stderr: &str) -> Option<String> {
    let (_, report) = stderr.rsplit_once(" panicked at ")?;
    let is_trailer = |line: &&str| line.starts_with("note: run with `RUST_BACKTRACE") || *line == "stack backtrace:";
    let lines: Vec<&str> = report.lines().skip(1).take_while(|line| !is_trailer(line)).collect();
    Some(lines.join("\n").trim_end().to_owned())
}

/// An exception that nothing catches aborts the program with the stack as it was at the `throw`.
fn uncaught_exception(stderr: &str) -> Option<(String, String)> {
    let (name, message) = match stderr.rsplit_once("terminate called after throwing an instance of '") {
        Some((_, report)) => {
            let (name, rest) = report.split_once("'\n")?;
            (name, rest.trim_start().strip_prefix("what():").unwrap_or_default())
        }
        None => {
            let (_, report) = stderr.rsplit_once("uncaught exception of type ")?;
            report.split_once(": ").unwrap_or((report, ""))
        }
    };
    let name = name.strip_prefix("std::_Nested_exception<").and_then(|inner| inner.strip_suffix('>')).unwrap_or(name);
    Some((name.trim().to_owned(), message.trim().to_owned()))
}

/// The last line, if it is one that the C library or Rust prints before it aborts.
fn last_complaint(stderr: &str) -> Option<&str> {
    let marks =
        ["ssertion", "(): ", "***", "corrupt", "double free", "fatal runtime error", "aborting", "allocation of"];
    stderr.lines().next_back().filter(|line| marks.iter().any(|mark| line.contains(mark)))
}
