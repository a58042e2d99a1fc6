//! What a trace learns from source text, since no adapter tells it: where a function begins, and where it suspends.

use super::source::Source;
use super::stack;
use crate::dap::StackFrame;

/// How far above a function's first statement its header is looked for.
const HEADER_LINES: i64 = 40;

pub fn has_word(text: &str, word: &str) -> bool {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_' && letter != '$').any(|found| found == word)
}

pub fn suspends(line: &str) -> bool {
    ["await", "yield", "async"].iter().any(|word| has_word(line, word))
}

/// The text from the line that names the function to the end of its parameter list.
pub fn header(source: &Source, frame: &StackFrame) -> Option<String> {
    let name = stack::bare_name(&frame.name);
    let near: Vec<_> = source.lines().take_while(|(n, _)| *n <= frame.line + HEADER_LINES).collect();
    // The first statement may itself call the function, so a line with a keyword or a brace of a definition wins.
    let names = |(number, line): &(i64, &str)| *number <= frame.line && has_word(line, name);
    // Neither a comment nor a call of a namesake on another object is a head.
    let is_code_for_itself = |line: &str| {
        let code = line.split("//").next().unwrap_or(line).trim_start();
        let own = code.replace(&format!(".{name}("), "(").replace(&format!("->{name}("), "(");
        !code.starts_with("/*") && !code.starts_with("* ") && has_word(&own, name)
    };
    let defines = |entry: &(i64, &str)| {
        names(entry)
            && entry.0 >= frame.line - HEADER_LINES
            && is_code_for_itself(entry.1)
            && (entry.0 < frame.line
                || ["def", "fn", "func", "function"].iter().any(|word| has_word(entry.1, word))
                || entry.1.contains("=>")
                || !entry.1.contains("return"))
    };
    // A docstring, of any length, may show calls of the function between its `def` and its first statement.
    let is_def = |entry: &(i64, &str)| {
        let def = entry.1.trim_start().trim_start_matches("async ").strip_prefix("def ");
        names(entry) && def.and_then(|rest| rest.split('(').next()).is_some_and(|head| has_word(head, name))
    };
    let mut header = String::new();
    for (_, line) in &near[near.iter().rposition(is_def).or_else(|| near.iter().rposition(defines))?..] {
        header += line;
        header.push(' ');
        if header.matches('(').count() <= header.matches(')').count() {
            return Some(header);
        }
    }
    None
}
