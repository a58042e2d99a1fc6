//! Lines, tables and colour. All text passes through [`harmless`] here, since much of it is the program's.

use super::At;

/// A cell that is wider does not widen its column.
const MAX_COLUMN: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    Strong,
    Faint,
    Place,
    Value,
    Warning,
    Bad,
}

pub struct Page {
    text: String,
    has_colour: bool,
}

/// On one line, with each code that a terminal would act on written out.
pub fn harmless(text: &str) -> String {
    let is_reordering = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::new();
    for letter in text.chars() {
        match letter {
            '\t' => shown += "    ",
            _ if letter.is_control() || is_reordering(letter) => shown.extend(letter.escape_default()),
            _ => shown.push(letter),
        }
    }
    shown
}

/// Test runners colour their reports, and those codes say nothing once written out.
fn without_colour(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == ';').strip_prefix('m') {
            Some(rest) => plain += rest,
            None => plain.extend(["\x1b[", piece]),
        }
    }
    plain
}

impl Page {
    pub fn new(has_colour: bool) -> Self {
        Self { text: String::new(), has_colour }
    }

    pub fn finish(self) -> String {
        self.text.trim_end().to_owned()
    }

    pub fn line(&mut self, indent: usize, parts: &[(&str, Style)]) {
        self.text += &" ".repeat(indent);
        for (text, style) in parts {
            let code = match style {
                Style::Plain => "",
                Style::Strong => "1",
                Style::Faint => "2",
                Style::Place => "36",
                Style::Value => "32",
                Style::Warning => "33",
                Style::Bad => "1;31",
            };
            let is_plain = !self.has_colour || code.is_empty() || text.trim().is_empty();
            self.text += &if is_plain { harmless(text) } else { format!("\x1b[{code}m{}\x1b[0m", harmless(text)) };
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    /// Text of several lines.
    pub fn block(&mut self, indent: usize, text: &str, style: Style) {
        without_colour(text).trim_end().lines().for_each(|line| self.line(indent, &[(line, style)]));
    }

    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, title: &str) {
        self.gap();
        self.line(0, &[(title, Style::Strong)]);
    }

    /// `styles` has one for each column.
    pub fn table(&mut self, indent: usize, styles: &[Style], rows: &[Vec<String>]) {
        let width = |cell: &String| harmless(cell).chars().count();
        let column = |index| rows.iter().filter_map(move |row| row.get(index).filter(|_| index + 1 < row.len()));
        let widths: Vec<usize> = (0..styles.len())
            .map(|index| column(index).map(width).filter(|it| *it <= MAX_COLUMN).max().unwrap_or(0))
            .collect();
        for row in rows {
            let pad =
                |(cell, full): (&String, &usize)| cell.clone() + &" ".repeat(full.saturating_sub(width(cell)) + 2);
            let cells: Vec<String> = row.iter().zip(&widths).map(pad).collect();
            self.line(indent, &cells.iter().map(String::as_str).zip(styles.iter().copied()).collect::<Vec<_>>());
        }
    }

    /// Names with their values.
    pub fn variables<'a>(&mut self, indent: usize, variables: impl Iterator<Item = (&'a str, At<'a>)>) {
        let rows: Vec<_> = variables.map(|(name, value)| vec![name.to_owned(), value.text()]).collect();
        self.table(indent, &[Style::Plain, Style::Value], &rows);
    }

    pub fn source(&mut self, indent: usize, number: usize, text: &str, is_marked: bool) {
        let (mark, style) = if is_marked { (">", Style::Strong) } else { (" ", Style::Plain) };
        self.line(indent, &[(mark, Style::Bad), (&format!("{number:5} | "), Style::Faint), (text, style)]);
    }

    /// With its causes and members, each further in.
    pub fn exception(&mut self, indent: usize, label: &str, exception: At<'_>) {
        self.block(
            indent,
            &format!("{label}{}", exception.exception()),
            if label.is_empty() { Style::Bad } else { Style::Warning },
        );
        if exception.has("location") {
            self.location(indent + 2, exception.get("location"));
        }
        for member in exception.get("members").items() {
            self.exception(indent + 2, "holds ", member);
        }
        self.omitted(indent + 2, exception.get("membersOmitted"), "more in the group");
        if exception.has("cause") {
            self.exception(indent + 2, "caused by ", exception.get("cause"));
        }
    }

    pub fn location(&mut self, indent: usize, location: At<'_>) {
        let function =
            if location.has("function") { format!(" in {}", location.get("function").text()) } else { String::new() };
        self.line(indent, &[(&location.place(), Style::Place), (&function, Style::Plain)]);
    }

    pub fn omitted(&mut self, indent: usize, count: At<'_>, what: &str) {
        if count.count() > 0 {
            self.line(indent, &[(&format!("… {} {what}", count.count()), Style::Faint)]);
        }
    }

    pub fn ending(&mut self, reply: At<'_>) {
        if let Some(ending) = reply.ending() {
            self.gap();
            self.block(0, &ending, Style::Plain);
        }
    }
}
