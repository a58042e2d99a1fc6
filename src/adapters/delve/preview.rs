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

/// What a pointer or an interface holds, or else the value itself.
pub fn inner(value: &Variable) -> &Variable {
    match value.children.first() {
        Some(target) if matches!(value.kind, kind::POINTER | kind::INTERFACE) && !is_nil(value) => inner(target),
        _ => value,
    }
}

fn is_nil(value: &Variable) -> bool {
    let target = value.children.first();
    match value.kind {
        kind::POINTER | kind::UNSAFE_POINTER => target.is_none_or(|target| target.addr == 0),
        kind::INTERFACE => target.is_some_and(|target| target.kind == kind::INVALID && target.addr == 0),
        kind::SLICE | kind::MAP | kind::CHAN => value.base == 0 && value.len == 0 && target.is_none(),
        kind::FUNC => value.value.is_empty(),
        _ => value.type_name.is_empty() && value.value.is_empty(),
    }
}

/// `example.com/shop.Cart` becomes `Cart`.
fn short(type_name: &str) -> &str {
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
        kind::STRING => {
            quote(text, &value.value);
            if length > value.value.len() {
                text.push_str(&more((length - value.value.len()) as u64));
            }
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
        // Delve words a time itself, and puts the monotonic clock after a comma.
        kind::STRUCT if !value.value.is_empty() => text.push_str(value.value.split(',').next().unwrap_or_default()),
        kind::STRUCT => {
            text.push_str(short(&value.type_name));
            list(text, ['{', '}'], children.iter(), length, |text, field| {
                let _ = write!(text, "{}: ", field.name);
                write(text, field);
            });
        }
        _ => text.push_str(&value.value),
    }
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

fn quote(text: &mut String, content: &str) {
    text.push('"');
    for character in content.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => text.extend(character.escape_default()),
            _ if character.is_control() => text.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => text.push(character),
        }
    }
    text.push('"');
}
