//! What ends any answer: the program's output, and the tool's own sentences in the command line's words.

use mcp_debugger::Json;
use serde_json::Value;

use super::{At, Page, Question, Style};

/// What the tools' sentences call things, and the same here.
const NAMES: [(&str, &str); 23] = [
    ("debug_command, then diagnose_hang,", "`mcp-debugger hang`"),
    ("explain_failure", "`mcp-debugger why`"),
    ("trace_calls", "`mcp-debugger calls`"),
    ("trace_function", "`mcp-debugger trace`"),
    ("trace_values", "`mcp-debugger values`"),
    ("debug_command", "`mcp-debugger run`"),
    ("`waitMs`", "--wait"),
    ("a `passingCommand`", "--passing with a command that passes"),
    ("`passingCommand`", "--passing"),
    ("`adapter`", "--adapter"),
    ("`call`", "--call"),
    ("`cwd`", "--cwd"),
    ("`depth`", "--depth"),
    ("`file`", "--file"),
    ("`files`", "--file"),
    ("`function`", "--function"),
    ("`language`", "--language"),
    ("`test`", "--test"),
    ("`command`", "command"),
    ("`env`", "the environment"),
    ("`breakOnExceptions`", "--exceptions"),
    ("breakOnExceptions:", "--exceptions "),
    (" (restart_debugging, if the session is still open)", ""),
];
/// In the error of a trace that never began, this comes before a JSON object that tells how the program ended.
const BEFORE_RUN: &str = " The run: ";

pub fn render(page: &mut Page, reply: At<'_>, question: &Question) {
    let error = reply.get("error").text();
    let split = error.split_once(BEFORE_RUN).and_then(|(error, run)| Some((error, read_run(run)?)));
    let (error, run) = split.as_ref().map_or((error.as_str(), reply), |(error, run)| (error, At(run)));
    if split.is_some() {
        page.ending(run);
    }
    if run.has("output") {
        page.heading("Output");
        page.block(2, &run.get("output").text(), Style::Plain);
    }
    page.gap();
    let (note, warning) = (run.get("note").text(), run.get("warning").text());
    for (label, text, style) in
        [("Error", error, Style::Bad), ("Note", &note, Style::Faint), ("Warning", &warning, Style::Warning)]
    {
        if !text.is_empty() {
            page.block(0, &format!("{label}: {}", reworded(text, question)), style);
        }
    }
}

fn read_run(text: &str) -> Option<Json> {
    let fields: serde_json::Map<String, Value> = serde_json::from_str(text).ok()?;
    let field = |(name, value): (String, Value)| (name, value.as_str().map_or(value.to_string(), str::to_owned));
    Some(Json::Object(fields.into_iter().map(field).collect()))
}

/// A name that the user has typed, such as that of a function `call`, is the user's.
fn reworded(text: &str, question: &Question) -> String {
    let typed = || question.function.iter().chain(question.flags.iter().map(|(_, value)| value));
    let names = NAMES.iter().filter(|(theirs, _)| !typed().any(|word| word == theirs.trim_matches('`')));
    names.fold(text.to_owned(), |text, (theirs, ours)| text.replace(theirs, ours))
}
