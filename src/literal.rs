//! String literals as previews write them: in `"` or `'`, with backslash escapes.

use std::borrow::Cow;

/// The length in bytes of the string literal that `text` starts with, if it starts with one.
pub fn length(text: &str) -> Option<usize> {
    let quote = text.bytes().next().filter(|first| b"\"'".contains(first))?;
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        if byte == quote {
            return Some(at + 1);
        }
        if byte == b'\\' {
            bytes.next();
        }
    }
    None
}

/// The text of a preview that is one whole string literal. Any other preview comes back unchanged.
pub fn unquote(preview: &str) -> Cow<'_, str> {
    let Some(quote @ ('"' | '\'')) = preview.chars().next() else { return preview.into() };
    let Some(inside) = preview[1..].strip_suffix(quote) else { return preview.into() };
    let mut text = String::new();
    let mut chars = inside.chars();
    while let Some(next) = chars.next() {
        match next {
            '\\' => match chars.next() {
                Some('n') => text.push('\n'),
                Some('t') => text.push('\t'),
                Some(plain @ ('\\' | '"' | '\'')) => text.push(plain),
                other => text.extend(['\\'].into_iter().chain(other)),
            },
            _ if next == quote => return preview.into(),
            _ => text.push(next),
        }
    }
    text.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_literals_are_unquoted() {
        assert_eq!(unquote(r#""a\"b\n""#), "a\"b\n");
        assert_eq!(unquote("'a', 'b'"), "'a', 'b'");
        assert_eq!(unquote("\""), "\"");
    }
}
