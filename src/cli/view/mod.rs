//! A tool's reply as text for a person. It adds no facts to the reply, only the next command to try.

mod calls;
mod hang;
mod page;
mod reply;
mod stop;
mod trace;
mod values;
mod why;

use mcp_debugger::{Json, shell_word};

pub use self::page::harmless;
use self::page::{Page, Style};
pub use self::reply::At;
use super::questions::{Kind, Question};

/// What the tools' sentences call things, and the same here.
const NAMES: [(&str, &str); 12] = [
    ("debug_command, then diagnose_hang,", "`mcp-debugger hang`"),
    ("explain_failure", "`mcp-debugger why`"),
    ("trace_calls", "`mcp-debugger calls`"),
    ("trace_function", "`mcp-debugger trace`"),
    ("trace_values", "`mcp-debugger values`"),
    ("debug_command", "`mcp-debugger run`"),
    ("`waitMs`", "--wait"),
    ("`passingCommand`", "--passing"),
    ("`cwd`", "--cwd"),
    ("`command`", "command"),
    ("breakOnExceptions:", "--exceptions "),
    (" (restart_debugging, if the session is still open)", ""),
];

pub fn render(question: &Question, reply: &Json, has_colour: bool) -> String {
    let (mut page, reply) = (Page::new(has_colour), At(reply));
    let next = match question.kind {
        _ if reply.has("error") => None,
        Kind::Why => why::render(&mut page, reply),
        Kind::Run => stop::render(&mut page, reply, question),
        Kind::Values => values::render(&mut page, reply),
        Kind::Trace => trace::render(&mut page, reply, question),
        Kind::Calls => calls::render(&mut page, reply, question),
        Kind::Hang if reply.has("summary") => hang::render(&mut page, reply),
        Kind::Hang => stop::render(&mut page, reply, question),
    };
    if reply.has("output") {
        page.heading("Output");
        page.block(2, &reply.get("output").text(), Style::Plain);
    }
    page.gap();
    let labels =
        [("error", "Error", Style::Bad), ("note", "Note", Style::Faint), ("warning", "Warning", Style::Warning)];
    for (field, label, style) in labels.into_iter().filter(|(field, ..)| reply.has(field)) {
        let text = NAMES.iter().fold(reply.get(field).text(), |text, (theirs, ours)| text.replace(theirs, ours));
        page.block(0, &format!("{label}: {text}"), style);
    }
    if reply.has("complete") && !reply.get("complete").is_true() {
        page.block(0, "This answer is not complete.", Style::Warning);
    }
    if let Some(words) = next {
        let shared = question.flags.iter().filter(|(flag, _)| ["--cwd", "--language", "--adapter"].contains(flag));
        let shared = shared.flat_map(|(flag, value)| [(*flag).to_owned(), value.clone()]);
        let words = words.into_iter().chain(shared).chain(["--".to_owned()]).chain(question.command.iter().cloned());
        let line = words.map(|word| shell_word(&word)).collect::<Vec<_>>().join(" ");
        page.gap();
        page.line(0, &[("Next: ", Style::Strong), (&format!("mcp-debugger {line}"), Style::Plain)]);
    }
    page.finish()
}

/// The words of another question, before its command.
type Next = Option<Vec<String>>;

/// Flags with an empty value are left out.
fn next_question(start: &[&str], flags: &[(&str, String)]) -> Next {
    let flags = flags.iter().filter(|(_, value)| !value.is_empty()).flat_map(|(flag, value)| [*flag, value]);
    Some(start.iter().copied().chain(flags).map(str::to_owned).collect())
}

/// The same question from where this page of its answer ends.
fn next_page(name: &str, question: &Question, offset: String) -> Next {
    let start: Vec<&str> = [name].into_iter().chain(question.function.as_deref()).collect();
    let mut flags = question.flags.clone();
    flags.retain(|(flag, _)| !["--offset", "--cwd", "--language", "--adapter"].contains(flag));
    flags.push(("--offset", offset));
    next_question(&start, &flags)
}
