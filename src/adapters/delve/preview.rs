//! Delve's values as short text in Go's own notation.

use std::fmt::Write;

use super::api::{Variable, kind};
use crate::dap::preview::more;

/// Past this many bytes, a collection lists no further items.
const ROOM: usize = 600;

pub fn preview(value: &Variable) -> String {
    let mut text = String::new();
    write(&mut text, value);
    text
}

/// Several results of one call, as a value.
pub fn tuple(mut results: Vec<Variable>) -> Variable {
    if results.len() == 1 {
        return results.remove(0);
    }
    let value = format!("({})", results.iter().map(preview).collect::<Vec<_>>().join(", "));
    Variable { value, children: results, ..Variable::default() }
}

/// The bytes as text, if they are printable UTF-8. Where they are `cut`, the last character may be partial.
pub fn as_text(bytes: &[u8], cut: bool) -> Option<&str> {
    let text = match std::str::from_utf8(bytes) {
        Ok(text) => text,
        Err(fault) if cut && fault.error_len().is_none() => std::str::from_utf8(&bytes[..fault.valid_up_to()]).ok()?,
        Err(_) => return None,
    };
    let is_printable = |character: char| !character.is_control() || matches!(character, '\n' | '\r' | '\t');
    (!text.is_empty() && text.chars().all(is_printable)).then_some(text)
}

/// What a pointer or an interface holds, or else the value itself.
pub fn inner(value: &Variable) -> &Variable {
    match value.children.first() {
        Some(target) if matches!(value.kind, kind::POINTER | kind::INTERFACE) && !is_nil(value) => inner(target),
        _ => value,
    }
}

pub fn is_nil(value: &Variable) -> bool {
    let target = value.children.first();
    match value.kind {
        _ if value.only_addr => false,
        kind::POINTER | kind::UNSAFE_POINTER => target.is_none_or(|target| target.addr == 0),
        kind::INTERFACE => target.is_some_and(|target| target.kind == kind::INVALID && target.addr == 0),
        kind::SLICE | kind::MAP | kind::CHAN => value.base == 0 && value.len == 0 && target.is_none(),
        kind::FUNC => value.value.is_empty(),
        _ => value.type_name.is_empty() && value.value.is_empty(),
    }
}

/// `example.com/shop.Cart` becomes `Cart`.
pub fn short(type_name: &str) -> &str {
    let plain = type_name.split('[').next().unwrap_or(type_name);
    if plain.starts_with("struct") { "" } else { plain.rsplit('.').next().unwrap_or(plain) }
}

fn write(text: &mut String, value: &Variable) {
    if !value.unreadable.is_empty() {
        return text.push_str(&format!("(unreadable: {})", value.unreadable));
    }
    let (children, length) = (&value.children, value.len.max(0) as usize);
    match value.kind {
        _ if value.only_addr => text.push_str(&format!("{}{{…}}", short(&value.type_name))),
        _ if is_nil(value) => text.push_str("nil"),
        kind::STRING => write_text(text, value),
        kind::SLICE if value.bytes.is_some() => {
            text.push_str("[]byte(");
            write_text(text, value);
            text.push(')');
        }
        kind::POINTER => {
            text.push('&');
            children.iter().take(1).for_each(|target| write(text, target));
        }
        kind::INTERFACE => match children.first() {
            // An interface that holds a nil pointer is not nil, which is a well-known trap.
            Some(target) if is_nil(target) => text.push_str(&format!("({})(nil)", target.type_name)),
            Some(target) => write(text, target),
            None => text.push('…'),
        },
        kind::UNSAFE_POINTER => children.iter().for_each(|target| text.push_str(&format!("{:#x}", target.addr))),
        kind::ARRAY | kind::SLICE => list(text, ['[', ']'], children.iter(), length, write),
        kind::MAP => list(text, ['{', '}'], children.chunks_exact(2), length, |text, pair| {
            write(text, &pair[0]);
            text.push_str(": ");
            write(text, &pair[1]);
        }),
        kind::CHAN => {
            let field = |name| children.iter().find(|field| field.name == name).map_or("?", |field| &field.value);
            let closed = if matches!(field("closed"), "0" | "?") { "" } else { ", closed" };
            let _ = write!(text, "{} (len {}, cap {}{closed})", value.type_name, field("qcount"), field("dataqsiz"));
        }
        kind::STRUCT if !value.value.is_empty() => text.push_str(&time(value)),
        kind::STRUCT => {
            text.push_str(short(&value.type_name));
            list(text, ['{', '}'], children.iter(), length, |text, field| {
                let _ = write!(text, "{}: ", field.name);
                write(text, field);
            });
        }
        // Delve puts the name of a constant with that value first, as in `Minute (60000000000)`.
        _ if value.type_name == "time.Duration" => {
            match value.value.rsplit('(').next().map(|n| n.trim_end_matches(')').parse()) {
                Some(Ok(nanoseconds)) => text.push_str(&duration(nanoseconds)),
                _ => text.push_str(&value.value),
            }
        }
        _ => text.push_str(&value.value),
    }
}

fn write_text(text: &mut String, value: &Variable) {
    let bytes = value.bytes.as_deref().unwrap_or(value.value.as_bytes());
    quote(text, bytes);
    if value.len > bytes.len() as i64 {
        text.push_str(&more(value.len as u64 - bytes.len() as u64));
    }
}

/// Delve words a time to the second, and puts the monotonic clock after a comma. The nanoseconds are in `wall`.
fn time(value: &Variable) -> String {
    const NANOSECONDS: u64 = (1 << 30) - 1;
    let words = value.value.split(',').next().unwrap_or_default();
    let wall =
        value.children.iter().find(|field| field.name == "wall").and_then(|field| field.value.parse::<u64>().ok());
    match (words.split_at_checked("2006-01-02T15:04:05".len()), wall) {
        (Some((seconds, zone)), Some(wall)) if value.type_name == "time.Time" && !zone.starts_with('.') => {
            format!("{seconds}{}{zone}", fraction(wall & NANOSECONDS, 9))
        }
        _ => words.to_owned(),
    }
}

/// As `Duration.String` gives it.
fn duration(nanoseconds: i64) -> String {
    let (sign, total) = (if nanoseconds < 0 { "-" } else { "" }, nanoseconds.unsigned_abs());
    let (digits, unit) = match total {
        1..1_000 => (0, "ns"),
        1_000..1_000_000 => (3, "µs"),
        1_000_000..1_000_000_000 => (6, "ms"),
        _ => (9, "s"),
    };
    let (whole, rest) = (total / 10_u64.pow(digits), fraction(total % 10_u64.pow(digits), digits as usize));
    match whole {
        3600.. if unit == "s" => format!("{sign}{}h{}m{}{rest}s", whole / 3600, whole / 60 % 60, whole % 60),
        60.. if unit == "s" => format!("{sign}{}m{}{rest}s", whole / 60, whole % 60),
        _ => format!("{sign}{whole}{rest}{unit}"),
    }
}

/// The point and the digits, without trailing zeros. Nothing for zero.
fn fraction(number: u64, digits: usize) -> String {
    format!(".{number:0digits$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn list<T>(
    text: &mut String,
    [open, close]: [char; 2],
    items: impl Iterator<Item = T>,
    length: usize,
    write_item: impl Fn(&mut String, T),
) {
    text.push(open);
    let mut shown = 0;
    for item in items {
        if shown > 0 && text.len() > ROOM {
            break;
        }
        text.push_str(if shown > 0 { ", " } else { "" });
        write_item(text, item);
        shown += 1;
    }
    if length > shown {
        let _ = write!(text, "{}{}", if shown > 0 { ", " } else { "" }, more((length - shown) as u64));
    }
    text.push(close);
}

pub fn quote(text: &mut String, bytes: &[u8]) {
    text.push('"');
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '"' | '\\' | '\n' | '\r' | '\t' => text.extend(character.escape_default()),
                _ if character.is_control() => text.push_str(&format!("\\u{:04x}", u32::from(character))),
                _ => text.push(character),
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text.push('"');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_go_prints_them() {
        let nanoseconds = [0, 999, 1_500, -20_000_000, 1_000_000_001, 60_000_000_000, 5_400_000_000_000, i64::MIN];
        let words = ["0s", "999ns", "1.5µs", "-20ms", "1.000000001s", "1m0s", "1h30m0s", "-2562047h47m16.854775808s"];
        assert_eq!(nanoseconds.map(duration), words);
    }
}
