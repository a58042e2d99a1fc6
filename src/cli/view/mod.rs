//! A tool's reply as text for a person. It adds no facts to the reply, only the next command to try.

mod calls;
mod hang;
mod page;
mod remarks;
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

/// These say how to start the program, so the next question needs them too.
const SHARED_FLAGS: [&str; 4] = ["--cwd", "--language", "--adapter", "--wait"];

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
    remarks::render(&mut page, reply, question);
    if reply.has("complete") && !reply.get("complete").is_true() {
        page.block(0, "This answer is not complete.", Style::Warning);
    }
    if let Some(words) = next {
        // A wait that was cut short for a hang may be too short for the build.
        let is_shared = |flag: &str| SHARED_FLAGS.contains(&flag) && (flag != "--wait" || words[0] != "hang");
        let shared = Vec::from_iter(question.flags.iter().filter(|(flag, _)| is_shared(flag)));
        let shared = shared.into_iter().flat_map(|(flag, value)| [(*flag).to_owned(), value.clone()]);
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
    flags.retain(|(flag, _)| *flag != "--offset" && !SHARED_FLAGS.contains(flag));
    flags.push(("--offset", offset));
    next_question(&start, &flags)
}
