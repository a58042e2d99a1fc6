//! Writes a word for a person or a tool to read back as a command. Nothing that we start is quoted by this.

use std::path::is_separator;

use super::IS_WINDOWS;

/// The word as a shell takes it for itself. In `NAME=value` only the value is quoted, so that it stays an assignment.
pub fn shell_word(word: &str) -> String {
    let is_plain = |text: &str| {
        text.chars().all(|letter| letter.is_alphanumeric() || is_separator(letter) || "._-=:,+@%".contains(letter))
    };
    let start = word.find('=').filter(|at| is_plain(&word[..*at])).map_or(0, |at| at + 1);
    let (name, value) = word.split_at(start);
    if !word.is_empty() && is_plain(word) {
        word.to_owned()
    } else if IS_WINDOWS {
        format!("{name}{}", in_double_quotes(value))
    } else {
        format!("{name}'{}'", value.replace('\'', r"'\''"))
    }
}

/// On Windows, backslashes escape only before a double quote.
fn in_double_quotes(text: &str) -> String {
    let doubled = |part: &str| format!("{part}{}", &part[part.trim_end_matches('\\').len()..]);
    format!("\"{}\"", text.split('"').map(doubled).collect::<Vec<_>>().join("\\\""))
}
