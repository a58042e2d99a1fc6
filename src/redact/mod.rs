//! Masking secrets in values and in streams of output.
//!
//! Every rule answers one question: given the text before a position, does a secret start there? It looks a bounded
//! distance each way, which keeps masking linear and lets a stream be masked exactly as the whole text would be.

mod containers;
mod names;
mod shapes;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

/// The furthest that a rule looks back.
const CONTEXT: usize = 256;
/// The furthest that a rule looks ahead, and so the most that a stream holds back.
const LONGEST_SECRET: usize = 16 * 1024;
pub const MASK_OPENING: &str = "<redacted:";

/// A secret's length in bytes, and its kind.
type Secret = (usize, &'static str);

/// The answer depends on text that has yet to arrive.
struct Undecided;

type Verdict<T> = Result<T, Undecided>;

/// The text from some position on.
#[derive(Clone, Copy)]
struct Ahead<'a> {
    bytes: &'a [u8],
    /// More may follow.
    open: bool,
}

impl Ahead<'_> {
    fn get(self, at: usize) -> Verdict<Option<u8>> {
        match self.bytes.get(at) {
            None if self.open => Err(Undecided),
            byte => Ok(byte.copied()),
        }
    }

    fn has(self, at: usize, text: &str) -> Verdict<bool> {
        for (offset, byte) in text.bytes().enumerate() {
            if self.get(at + offset)? != Some(byte) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Where the bytes from `at` on stop passing `test`.
    fn run(self, mut at: usize, test: impl Fn(u8) -> bool) -> Verdict<usize> {
        while self.get(at)?.is_some_and(&test) {
            at += 1;
        }
        Ok(at)
    }

    fn within(self, limit: usize) -> Self {
        if self.bytes.len() < limit { self } else { Self { bytes: &self.bytes[..limit], open: false } }
    }
}

/// Replaces each secret in `text` with `<redacted:kind>`.
pub fn mask(text: &str) -> Cow<'_, str> {
    mask_from(text, 0, false).0
}

/// Masks the value of a variable or expression as [`mask`] does. Under a sensitive `name` it masks all of it, or the
/// parts of a container that may be secrets.
pub fn mask_named<'a>(name: &str, value: &'a str) -> Cow<'a, str> {
    let Some(kind) = names::whole_value(name, value) else { return mask(value) };
    match containers::mask_parts(value) {
        Some(by_parts) => mask(&by_parts).into_owned().into(),
        None => format!("{MASK_OPENING}{kind}>").into(),
    }
}

/// Whether a part of a value is to be masked by the name of the whole.
pub fn inherits(parent: &str, part: &str) -> bool {
    names::is_sensitive(parent) && names::says_nothing(part)
}

/// Masks `text[start..]` as far as can be decided, and says how far that is.
fn mask_from(text: &str, start: usize, open: bool) -> (Cow<'_, str>, usize) {
    let bytes = text.as_bytes();
    let (mut masked, mut copied, mut at) = (String::new(), start, start);
    while at < bytes.len() {
        if bytes[at] != b'-' && !follows_boundary(bytes, at) {
            at += 1;
            continue;
        }
        let ahead = Ahead { bytes: &bytes[at..], open }.within(LONGEST_SECRET);
        match secret(&bytes[at.saturating_sub(CONTEXT)..at], ahead) {
            Err(Undecided) => break,
            Ok(None) => at += 1,
            Ok(Some((length, kind))) => {
                masked.extend([&text[copied..at], MASK_OPENING, kind, ">"]);
                at = (at + length..bytes.len()).find(|end| text.is_char_boundary(*end)).unwrap_or(bytes.len());
                copied = at;
            }
        }
    }
    let rest = &text[copied..at];
    (if masked.is_empty() { rest.into() } else { (masked + rest).into() }, at)
}

/// Only a key's dashes can start a secret in the middle of a word. In a preview, the `n` of `\n` is not part of one.
fn follows_boundary(bytes: &[u8], at: usize) -> bool {
    at == 0 || !bytes[at - 1].is_ascii_alphanumeric() || matches!(bytes[..at], [.., b'\\', b'n' | b'r' | b't'])
}

fn secret(before: &[u8], ahead: Ahead<'_>) -> Verdict<Option<Secret>> {
    let placed = match before.last() {
        Some(b'"' | b'\'' | b'=') => names::paired_value(before, ahead)?,
        Some(b':') => shapes::url_password(before, ahead)?,
        Some(b' ') => shapes::bearer_token(before, ahead)?,
        _ => None,
    };
    Ok(match (shapes::shaped(ahead)?, placed) {
        (Some((length, kind)), Some((other_length, _))) => Some((length.max(other_length), kind)),
        (shaped, placed) => shaped.or(placed),
    })
}

/// Masks a stream, however it is cut into chunks.
#[derive(Debug, Default, Clone)]
pub struct Masker {
    /// Some text that has been passed on, for context, then the text that is held back.
    text: String,
    passed: usize,
}

impl Masker {
    /// The masked text so far, less a tail that may be the start of a secret.
    pub fn push(&mut self, chunk: &str) -> String {
        self.text.push_str(chunk);
        self.advance(true)
    }

    /// What [`Self::flush`] would return, or nothing if that would show the first part of a likely secret.
    pub fn peek(&self) -> String {
        let view = mask_from(&self.text, self.passed, false).0;
        let likely = || mask_from(&format!("{}...", self.text), self.passed, false).0.starts_with(MASK_OPENING);
        if view.is_empty() || (!view.starts_with(MASK_OPENING) && likely()) { String::new() } else { view.into_owned() }
    }

    /// The tail that was held back, masked as if the stream ended here.
    pub fn flush(&mut self) -> String {
        self.advance(false)
    }

    fn advance(&mut self, open: bool) -> String {
        let (masked, decided) = mask_from(&self.text, self.passed, open);
        let masked = masked.into_owned();
        let keep = (0..=decided.saturating_sub(CONTEXT)).rfind(|at| self.text.is_char_boundary(*at)).unwrap_or(0);
        self.text = self.text[keep..].to_owned();
        self.passed = decided - keep;
        masked
    }
}
