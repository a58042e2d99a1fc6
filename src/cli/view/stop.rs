//! A stop report, with the expressions that were evaluated at it.

use super::{At, Kind, Next, Page, Question, Style, next_question};

pub fn render(page: &mut Page, reply: At<'_>, question: &Question) -> Next {
    match &*reply.get("state").text() {
        "paused" => return paused(page, reply),
        "stopped" => ended(page, reply, question),
        "initializing" => page.block(0, "Time ran out before the program had started. Raise --wait.", Style::Warning),
        _ if reply.has("waitingFor") => {
            let advice = "The program waits for input. Give it inside the command, as in -- 'echo 1 | ./prog'.";
            page.block(0, advice, Style::Warning);
        }
        _ => {
            page.block(0, "Time ran out before the program stopped. Raise --wait.", Style::Warning);
            return next_question(&["hang"], &[]);
        }
    }
    None
}

fn ended(page: &mut Page, reply: At<'_>, question: &Question) {
    page.ending(reply);
    if question.kind == Kind::Hang {
        page.block(0, "It did not hang.", Style::Plain);
    } else if question.text("--eval").is_some() {
        page.block(0, "It never stopped, so nothing was evaluated.", Style::Warning);
    }
    for missed in reply.get("breakpoints").items().filter(|breakpoint| breakpoint.has("why")) {
        let place = missed.place() + &missed.get("function").text();
        page.line(2, &[(&place, Style::Place), (&format!(" had {}", missed.why_missed()), Style::Plain)]);
    }
}

fn paused(page: &mut Page, reply: At<'_>) -> Next {
    let location = reply.get("location");
    if reply.has("test") {
        page.block(0, &format!("FAILED {}", reply.get("test").text()), Style::Bad);
    } else {
        page.block(0, &format!("Stopped: {}", reply.get("reason").text()), Style::Strong);
    }
    if reply.has("exception") {
        page.exception(2, "", reply.get("exception"));
    }
    page.gap();
    page.location(0, location);
    for line in reply.get("context").get("surrounding").items() {
        let number = line.get("line").count();
        page.source(2, number, &line.get("content").text(), number == location.get("line").count());
    }
    if reply.has("evaluations") {
        page.heading("Expressions");
        let result = |it: At<'_>| {
            if it.has("error") { format!("failed: {}", it.get("error").text()) } else { it.get("result").text() }
        };
        let rows: Vec<_> =
            reply.get("evaluations").items().map(|it| vec![it.get("expression").text(), result(it)]).collect();
        page.table(2, &[Style::Plain, Style::Value], &rows);
    }
    if reply.get("locals").fields().next().is_some() {
        page.heading("Locals");
        page.variables(2, reply.get("locals").fields());
        page.omitted(2, reply.get("localsOmitted"), "more");
    }
    page.heading("Stack");
    let frames: Vec<_> =
        reply.get("stack").items().map(|frame| vec![frame.get("name").text(), frame.place()]).collect();
    page.table(2, &[Style::Plain, Style::Place], &frames);
    page.omitted(2, reply.get("hiddenFrames"), "more frames");
    if reply.has("exception") {
        return next_question(&["why"], &[("--test", reply.get("test").text())]);
    }
    let function = location.get("function").text();
    next_question(&["trace", &function], &[("--file", location.file())]).filter(|_| !function.starts_with('<'))
}
