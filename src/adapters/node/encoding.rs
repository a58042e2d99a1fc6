//! Base64, and the spellings of a path as a URL or a regular expression.

use std::path::{self, Component, Path, PathBuf};

use crate::os::IS_WINDOWS;

/// A JavaScript regular expression for what parts folders in a script's name, which is a URL or a path.
pub const SEPARATOR: &str = if path::MAIN_SEPARATOR == '/' { "/" } else { r"[/\\]" };

pub fn base64_digit(byte: u8) -> Option<u8> {
    match byte {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'a'..=b'z' => Some(byte - b'a' + 26),
        b'0'..=b'9' => Some(byte - b'0' + 52),
        b'+' => Some(62),
        b'/' => Some(63),
        _ => None,
    }
}

pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len() / 4 * 3);
    let (mut bits, mut count) = (0_u32, 0);
    for byte in text.trim_end_matches('=').bytes() {
        bits = (bits << 6) | u32::from(base64_digit(byte)?);
        count += 6;
        if count >= 8 {
            count -= 8;
            bytes.push((bits >> count) as u8);
        }
    }
    Some(bytes)
}

pub fn decode_percent(text: &str) -> Vec<u8> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece[2..].bytes())),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    bytes
}

/// The file of a `file:` URL or an absolute path.
pub fn url_to_path(url: &str) -> Option<PathBuf> {
    let Some(rest) = url.strip_prefix("file://") else { return Path::new(url).has_root().then(|| url.into()) };
    let path = String::from_utf8_lossy(&decode_percent(without_query(rest))).into_owned();
    Some(if IS_WINDOWS { windows_path(&path) } else { path }.into())
}

/// From what follows `file://`: `/C:/a`, `host/share/a`, or the path of a program on another system.
fn windows_path(rest: &str) -> String {
    match rest.as_bytes() {
        [b'/', drive, b':', ..] => {
            format!("{}{}", char::from(*drive).to_ascii_uppercase(), &rest[2..]).replace('/', "\\")
        }
        [b'/', ..] => rest.to_owned(),
        _ => format!("//{rest}").replace('/', "\\"),
    }
}

pub fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or(url)
}

/// A JavaScript regular expression for the path in a script's URL, however much of it is percent-encoded.
pub fn url_pattern(path: &Path) -> String {
    let spell = |letter: char| {
        if path::is_separator(letter) {
            return SEPARATOR.to_owned();
        }
        if IS_WINDOWS && letter.is_ascii_alphabetic() {
            return format!("[{}{}]", letter.to_ascii_lowercase(), letter.to_ascii_uppercase());
        }
        if letter.is_ascii_alphanumeric() || "_-".contains(letter) {
            return letter.to_string();
        }
        let units: String = letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
        let escapes: String = letter.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02X}")).collect();
        format!("(?:{units}|{escapes})")
    };
    let scheme = if IS_WINDOWS { "(?:file:/*)?" } else { "(?:file://)?" };
    format!("{scheme}{}(?:\\?.*)?$", path.to_string_lossy().chars().map(spell).collect::<String>())
}

/// Removes `.` and `..` without asking the file system.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            Component::CurDir => {}
            other => normal.push(other),
        }
    }
    normal
}
