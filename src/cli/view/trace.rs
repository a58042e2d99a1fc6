//! The reply of `trace_function`.

use super::{At, Next, Page, Question, Style, next_page};

pub fn render(page: &mut Page, reply: At<'_>, question: &Question) -> Next {
    let call = format!("{}({})  ", reply.get("function").text(), reply.get("args").pairs("="));
    let first_line = reply.get("steps").items().next().map(|step| format!(":{}", step.get("line").text()));
    page.line(0, &[(&call, Style::Strong), (&(reply.file() + &first_line.unwrap_or_default()), Style::Place)]);
    let mut rows = vec![];
    for step in reply.get("steps").items() {
        let indent = "  ".repeat(step.get("depth").count());
        let mut note = |text: String| rows.push(vec![format!("{:7}", ""), format!("{indent}{text}")]);
        if step.has("omittedBefore") {
            note(format!("… {} steps", step.get("omittedBefore").text()));
        }
        if step.has("args") {
            note(format!("{}({})", step.get("function").text(), step.get("args").pairs("=")));
        }
        let number = format!("{:5} |", step.get("line").count());
        rows.push(vec![number, indent.clone() + &step.get("source").text(), effects(step)]);
    }
    page.table(0, &[Style::Faint, Style::Plain, Style::Value], &rows);
    page.block(0, &reply.result(), if reply.has("raised") { Style::Bad } else { Style::Strong });
    if reply.has("notCompared") {
        page.block(0, &format!("Too large to compare: {}", reply.get("notCompared").joined(", ")), Style::Warning);
    }
    page.ending(reply);
    if reply.has("truncation") {
        return next_page("trace", question, reply.get("truncation").get("nextOffset").text());
    }
    next_page("trace", question, "0".into())
        .filter(|_| reply.get("omitted").count() > 0 && question.text("--offset").is_none())
}

fn effects(step: At<'_>) -> String {
    let told = |name: &str, words: &str| {
        if step.has(name) { words.replace("{}", &step.get(name).text()) } else { String::new() }
    };
    let changes = ["changed", "changedPaths"].map(|name| step.get(name).pairs(" = "));
    let others = [told("changedPathsOmitted", "{} more changes"), told("yielded", "yielded {}"), step.result()];
    changes.into_iter().chain(others).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}
