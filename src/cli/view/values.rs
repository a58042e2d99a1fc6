//! The reply of `trace_values`.

use super::{At, Next, Page, Style};

pub fn render(page: &mut Page, reply: At<'_>) -> Next {
    for probe in reply.get("probes").items() {
        let hits = match probe.get("hits").count() {
            0 => probe.why_missed(),
            1 => "1 hit".to_owned(),
            hits => format!("{hits} hits"),
        };
        page.gap();
        page.line(
            0,
            &[(&(probe.place() + &probe.get("function").text()), Style::Place), (&format!("  {hits}"), Style::Plain)],
        );
        let cells = |row: At<'_>| row.items().map(At::text).collect::<Vec<_>>();
        let rows: Vec<_> = [probe.get("columns")].into_iter().chain(probe.get("rows").items()).map(cells).collect();
        if rows.len() > 1 {
            let mut styles = vec![Style::Plain; rows[0].len()];
            styles.iter_mut().take(1).for_each(|number| *number = Style::Faint);
            page.table(2, &styles, &rows);
        }
        page.omitted(2, probe.get("omitted"), "rows between the first and the last are left out; --rows shows more");
        for (expression, summary) in probe.get("summary").fields() {
            page.block(2, &format!("{expression}, over all hits: {}", summary.pairs(" ")), Style::Faint);
        }
    }
    if reply.has("exception") {
        page.gap();
        page.exception(0, "", reply.get("exception"));
    }
    page.ending(reply);
    None
}
