//! Small operations on text: decoding, cutting, masking, near misses, times and JSON.

use std::borrow::Cow;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Map, Value};

use crate::redact;

/// Whether secrets are masked. Mask before cutting, so that a cut cannot hide a secret's shape.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Masking(pub bool);

impl Masking {
    pub fn text(self, text: &str) -> Cow<'_, str> {
        if self.0 { redact::mask(text) } else { text.into() }
    }

    pub fn value<'a>(self, name: &str, value: &'a str) -> Cow<'a, str> {
        if self.0 { redact::mask_named(name, value) } else { value.into() }
    }

    /// The name to mask a part of a value by: its own, or its parent's if its own says nothing.
    pub fn name_of_part<'a>(self, parent: &'a str, part: &'a str) -> &'a str {
        if self.0 && redact::inherits(parent, part) { parent } else { part }
    }
}

pub fn has_mask(text: &str) -> bool {
    text.contains(redact::MASK_OPENING)
}

/// Whether masking has left nothing of the value.
pub fn is_one_mask(text: &str) -> bool {
    text.strip_prefix(redact::MASK_OPENING).is_some_and(|rest| rest.find('>') == Some(rest.len().saturating_sub(1)))
}

/// Decodes a file as editors save it: UTF-8 or UTF-16 with a byte order mark, plain UTF-8, or else Latin-1.
/// Lines that end in a bare carriage return get a line feed instead.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => String::from_utf8_lossy(rest).into_owned(),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), str::to_owned),
    };
    if text.contains('\n') { text } else { text.replace('\r', "\n") }
}

/// At most `chars` characters, then `…` if there were more.
pub fn clip(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The longest start of `text` within `bytes`.
pub fn head(text: &str, bytes: usize) -> &str {
    (0..=bytes.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}

/// The longest end of `text` within `bytes`.
pub fn tail(text: &str, bytes: usize) -> &str {
    (text.len().saturating_sub(bytes)..=text.len()).find_map(|start| text.get(start..)).unwrap_or_default()
}

/// The candidate with the fewest edits from `word`, ignoring case.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = clip(word, 64).to_lowercase();
    candidates.into_iter().min_by_key(|candidate| {
        let candidate = candidate.to_lowercase();
        let related = candidate.contains(&word) || word.contains(&candidate);
        let distance = edits(&word, &candidate);
        if related { distance.min(2) } else { distance }
    })
}

fn edits(from: &str, to: &str) -> usize {
    let mut row: Vec<usize> = (0..=to.chars().count()).collect();
    for (done, letter) in from.chars().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], done + 1);
        for (index, other) in to.chars().enumerate() {
            let best = (diagonal + usize::from(letter != other)).min(row[index] + 1).min(row[index + 1] + 1);
            diagonal = std::mem::replace(&mut row[index + 1], best);
        }
    }
    row[row.len() - 1]
}

/// A JSON object of these fields. `collect` would put a copy of the sorting code in the binary for each caller.
pub fn object<V: Into<Value>>(fields: impl IntoIterator<Item = (String, V)>) -> Map<String, Value> {
    let mut object = Map::new();
    object.extend(fields.into_iter().map(|(name, value)| (name, value.into())));
    object
}

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

/// A time from [`now_ms`] as `2026-01-31T12:00:00.000Z`.
pub fn iso_time(ms: u64) -> String {
    let year_length =
        |year: u64| 365 + u64::from(year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400)));
    let (mut year, mut day) = (1970, ms / 86_400_000);
    while day >= year_length(year) {
        day -= year_length(year);
        year += 1;
    }
    let mut month = 1;
    for length in [31, year_length(year) - 337, 31, 30, 31, 30, 31, 31, 30, 31, 30] {
        if day < length {
            break;
        }
        day -= length;
        month += 1;
    }
    let (hour, minute, second) = (ms / 3_600_000 % 24, ms / 60_000 % 60, ms / 1000 % 60);
    format!("{year}-{month:02}-{:02}T{hour:02}:{minute:02}:{second:02}.{:03}Z", day + 1, ms % 1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_iso_8601() {
        assert_eq!(iso_time(0), "1970-01-01T00:00:00.000Z");
        assert_eq!(iso_time(1_709_251_199_999), "2024-02-29T23:59:59.999Z");
        assert_eq!(iso_time(1_798_203_441_990), "2026-12-25T12:57:21.990Z");
    }
}
