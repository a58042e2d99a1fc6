//! What most languages write alike. These are the defaults of a [`super::Dialect`], and all that is known of an adapter
//! from a configuration file. A dialect that knows better overrides them.

use crate::dap::StackFrame;

/// How far above a function's first statement its header is looked for.
const HEADER_LINES: i64 = 40;

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_' && letter != '$')
        .filter(|word| !word.is_empty())
}

fn has_word(text: &str, word: &str) -> bool {
    words(text).any(|found| found == word)
}

pub fn may_suspend(line: &str) -> bool {
    words(line).any(|word| ["await", "yield", "async"].contains(&word))
}

/// `add` from `main.add`, `Calc#add`, `calc::add` or `add(int, int)`.
pub fn bare_name(function: &str) -> &str {
    let end = function.rfind('(').filter(|_| function.ends_with(')')).unwrap_or(function.len());
    function[..end].rsplit(['.', ':', '#', ' ']).next().unwrap_or(function)
}

/// Whether the header of the frame's function lists the name. Without a header to read, every name counts.
pub fn is_in_header(name: &str, frame: &StackFrame, source: Option<&str>) -> bool {
    let Some(header) = source.and_then(|source| header(source, frame)) else { return true };
    // A closure may see itself, and the header names it too.
    let is_itself = name == bare_name(&frame.name) && header.matches(name).count() == 1;
    ["self", "this"].contains(&name) || (has_word(&header, name) && !is_itself)
}

/// The text from the line that names the function to the end of its parameter list.
fn header(source: &str, frame: &StackFrame) -> Option<String> {
    let name = bare_name(&frame.name);
    let lines: Vec<(i64, &str)> = (1..=frame.line + HEADER_LINES).zip(source.lines()).collect();
    let names_it = |number: i64, line: &str| number <= frame.line && has_word(line, name);
    // A docstring, of any length, may show calls of the function between its `def` and its first statement.
    let by_def = lines.iter().rposition(|(number, line)| names_it(*number, line) && is_def_of(line, name));
    let by_shape = || {
        lines.iter().rposition(|(number, line)| {
            names_it(*number, line)
                && *number >= frame.line - HEADER_LINES
                && names_in_own_right(line, name)
                && (*number < frame.line || may_define(line))
        })
    };
    let mut header = String::new();
    for (_, line) in &lines[by_def.or_else(by_shape)?..] {
        header += line;
        header.push(' ');
        if header.matches('(').count() <= header.matches(')').count() {
            return Some(header);
        }
    }
    None
}

fn is_def_of(line: &str, name: &str) -> bool {
    let rest = line.trim_start().trim_start_matches("async ").strip_prefix("def ");
    rest.and_then(|rest| rest.split('(').next()).is_some_and(|head| has_word(head, name))
}

/// The line has the name outside comments, and not only in a call of a namesake on another object.
fn names_in_own_right(line: &str, name: &str) -> bool {
    let code = line.split("//").next().unwrap_or(line).trim_start();
    let own = code.replace(&format!(".{name}("), "(").replace(&format!("->{name}("), "(");
    !code.starts_with("/*") && !code.starts_with("* ") && has_word(&own, name)
}

/// Tells a function on one line from a first statement that calls the function again.
fn may_define(line: &str) -> bool {
    ["def", "fn", "func", "function"].iter().any(|word| has_word(line, word))
        || line.contains("=>")
        || !line.contains("return")
}

/// Whether a value, as a debugger prints it, is true in every language. Zero counts as false, as it must in C. Whether
/// an empty container, say, is true depends on the language, so anything else is `None`.
pub fn truth(value: &str) -> Option<bool> {
    match value {
        "true" | "True" => Some(true),
        "false" | "False" | "nil" | "null" | "nullptr" | "NULL" | "None" | "undefined" | "NaN" | "''" | "\"\"" => {
            Some(false)
        }
        _ => match value.strip_prefix("0x") {
            Some(digits) => Some(digits.bytes().any(|digit| digit != b'0')),
            None => value.parse::<f64>().ok().map(|number| number != 0.0),
        },
    }
}

/// Whether there is a lone `=` outside all quotes and brackets.
pub fn is_assignment(expression: &str) -> bool {
    assignment_sign(expression).is_some()
}

/// The index of its `=`.
pub fn assignment_sign(expression: &str) -> Option<usize> {
    let bytes = expression.as_bytes();
    let (mut depth, mut quote, mut escaped) = (0_i64, None, false);
    bytes.iter().enumerate().position(|(at, &byte)| {
        match (quote, byte) {
            _ if escaped => escaped = false,
            (Some(_), b'\\') => escaped = true,
            (Some(open), _) => quote = (open != byte).then_some(open),
            (None, b'"' | b'\'' | b'`') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth -= 1,
            (None, b'=') if depth == 0 && at > 0 => {
                return !b"=!<>".contains(&bytes[at - 1]) && !matches!(bytes.get(at + 1), Some(b'=' | b'>' | b'~'));
            }
            _ => {}
        }
        false
    })
}

/// Blanks `0x7ffd5c1a` and Java's `@1b6d3586`. A short hexadecimal number is a value, and so is all in a string.
pub fn without_addresses(value: &str) -> String {
    let (mut plain, mut rest) = (String::new(), value);
    while let Some(next) = rest.chars().next() {
        if let Some(length) = crate::literal::length(rest) {
            plain.push_str(&rest[..length]);
            rest = &rest[length..];
            continue;
        }
        let digits = |after: &str| after.find(|letter: char| !letter.is_ascii_alphanumeric()).unwrap_or(after.len());
        let address = [("0x", 6), ("@", 1)].into_iter().find_map(|(mark, least)| {
            let after = rest.strip_prefix(mark)?;
            let (word, following) = after.split_at(digits(after));
            let is_address = word.len() >= least
                && word.bytes().all(|digit| digit.is_ascii_hexdigit())
                && !following.starts_with('.');
            (is_address && word.bytes().any(|digit| digit != b'0')).then_some(following)
        });
        plain.push(if address.is_some() { '@' } else { next });
        rest = address.unwrap_or(&rest[next.len_utf8()..]);
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assignments_are_told_from_comparisons() {
        for assignment in ["x = 1", "a.b[0]=f(k=2)", "n += 1"] {
            assert!(is_assignment(assignment), "{assignment}");
        }
        for other in ["x == 1", "x != 1", "a <= b", "f(k=2)", "'a=b'", r#""\"=""#, "x => x", "s =~ /a/"] {
            assert!(!is_assignment(other), "{other}");
        }
    }

    #[test]
    fn only_addresses_are_ignored() {
        assert_eq!(without_addresses("<A at 0x7f3a9c1e2d10> Cart@1b6d"), "<A at @> Cart@");
        for kept in ["0xff", "0x0000000000000000", "ann@abc.de", "é@", "['pkg@1', \"0xabcdef01\"]"] {
            assert_eq!(without_addresses(kept), kept);
        }
    }
}
