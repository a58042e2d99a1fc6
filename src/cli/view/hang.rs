//! The reply of `diagnose_hang`.

use super::{At, Next, Page, Style};

pub fn render(page: &mut Page, reply: At<'_>) -> Next {
    page.block(0, &reply.get("summary").text(), Style::Strong);
    for (noun, list) in [("Thread", "threads"), ("Task", "tasks")] {
        for group in reply.get(list).items() {
            let is_undebugged = group.has("debugged") && !group.get("debugged").is_true();
            let names = group.get("names").joined(", ");
            let title = format!("{}: {names}", if is_undebugged { "Process" } else { noun });
            page.gap();
            page.line(0, &[(&title, Style::Strong), (&format!("  {}", facts(group, is_undebugged)), Style::Plain)]);
            let row = |frame: At<'_>| vec![frame.get("name").text(), frame.place(), frame.get("source").text()];
            let frames: Vec<_> = group.get("stack").items().map(row).collect();
            page.table(2, &[Style::Plain, Style::Place, Style::Plain], &frames);
        }
    }
    page.omitted(0, reply.get("omitted"), "more");
    None
}

fn facts(group: At<'_>, is_undebugged: bool) -> String {
    let told =
        |part: At<'_>, name: &str, label: &str| part.has(name).then(|| format!("{label}{}", part.get(name).text()));
    let motion = if group.get("moving").is_true() { "moving" } else { "not moving" };
    let facts = [
        told(group, "count", "in all "),
        group.has("moving").then(|| motion.to_owned()),
        told(group, "inside", "inside "),
        told(group, "waitsOn", "waits on ").filter(|_| group.get("waitsOn").text() != group.get("inside").text()),
        told(group.get("process"), "pid", "process "),
        told(group.get("process"), "command", ""),
        is_undebugged.then(|| "not debugged".to_owned()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
