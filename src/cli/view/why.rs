//! The reply of `explain_failure`.

use super::{At, Next, Page, Style, next_question};

pub fn render(page: &mut Page, reply: At<'_>) -> Next {
    let (failure, outcome) = (reply.get("failure"), reply.get("outcome").text());
    let counts = reply.get("tests").fields().map(|(state, count)| format!("{} {state}", count.text()));
    let counts = format!("  ({})", counts.collect::<Vec<_>>().join(", "));
    let title = format!("{} {}", outcome.replace('-', " ").to_uppercase(), failure.get("test").text());
    let style = if outcome == "passed" { Style::Value } else { Style::Bad };
    page.line(0, &[(title.trim_end(), style), (&counts, Style::Faint)]);
    if failure.has("exception") {
        page.exception(2, "", failure.get("exception"));
    }
    if failure.has("location") {
        page.location(2, failure.get("location"));
    }
    if failure.has("source") {
        page.source(2, failure.get("location").get("line").count(), &failure.get("source").text(), true);
    }
    page.variables(4, failure.get("locals").fields());
    page.omitted(4, failure.get("localsOmitted"), "more locals");

    for (index, suspect) in reply.get("suspects").items().enumerate() {
        let function = suspect.get("function").text();
        page.gap();
        page.line(0, &[(&format!("{}. {function}  ", index + 1), Style::Strong), (&suspect.place(), Style::Place)]);
        if suspect.has("source") {
            page.source(2, suspect.get("line").count(), &suspect.get("source").text(), true);
        }
        for call in suspect.get("calls").items() {
            let number = format!("call {} of {}: ", call.get("call").text(), suspect.get("callCount").text());
            let remark = if call.has("ranLine") { "  (ran this line)" } else { "" };
            page.line(4, &[(&number, Style::Faint), (&call.call(&function), Style::Value), (remark, Style::Faint)]);
        }
        page.block(4, &suspect.get("evidence").text(), Style::Faint);
    }
    if reply.has("otherFailures") {
        page.heading("Other failures, for --test");
        page.block(2, &reply.get("otherFailures").joined("\n"), Style::Plain);
    }
    if outcome == "hung" {
        return next_question(&["hang"], &[]);
    }
    let first = reply.get("suspects").items().next()?;
    // Of equals, the last is taken, which is the nearest to the failure.
    let call = first.get("calls").items().max_by_key(|call| call.has("ranLine"));
    let call = call.map(|call| call.get("call").text()).filter(|number| number != "1");
    let flags =
        [("--file", first.file()), ("--call", call.unwrap_or_default()), ("--test", failure.get("test").text())];
    next_question(&["trace", &first.get("function").text()], &flags)
}
