//! The reply of `trace_calls`.

use super::{At, Next, Page, Question, Style, next_page, next_question};

pub fn render(page: &mut Page, reply: At<'_>, question: &Question) -> Next {
    let (total, test) = (reply.get("total").count(), reply.get("test").text());
    let within = if test.is_empty() { String::new() } else { format!(" in {test}") };
    page.block(0, &format!("{total} call{}{within}", if total == 1 { "" } else { "s" }), Style::Strong);
    for call in reply.get("calls").items() {
        let mut remarks = String::new();
        if call.has("repeated") {
            let varied = if call.has("varied") { ", with differing values" } else { "" };
            remarks += &format!("  ×{}{varied}", call.get("repeated").text());
        }
        if call.has("callsInside") {
            remarks += &format!("  +{} inside", call.get("callsInside").text());
        }
        row(page, 2 + 2 * call.get("depth").count(), call, &remarks);
    }
    page.omitted(2, reply.get("omitted"), "are folded or left out");
    let origin = reply.get("origin");
    if reply.has("origin") {
        page.heading("The value came from");
        row(page, 2, origin, &format!("  call {}", origin.get("call").text()));
    }
    page.ending(reply);
    if reply.has("origin") {
        let flags = [("--file", origin.file()), ("--call", origin.get("call").text()), ("--test", test)];
        return next_question(&["trace", &origin.get("function").text()], &flags);
    }
    next_page("calls", question, reply.get("truncation").get("nextOffset").text()).filter(|_| reply.has("truncation"))
}

fn row(page: &mut Page, indent: usize, call: At<'_>, remarks: &str) {
    let style = if call.has("raised") { Style::Warning } else { Style::Plain };
    let (text, place) = (call.call(&call.get("function").text()), format!("  {}", call.place()));
    page.line(indent, &[(&text, style), (remarks, Style::Faint), (&place, Style::Place)]);
}
