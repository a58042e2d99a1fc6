//! Turns one stream of a program's bytes into text: valid UTF-8, no terminal codes, no secrets.

use crate::redact::Masker;
use crate::text::Masking;

/// A terminal code longer than this is taken to be broken, so that it cannot swallow the output.
const MAX_CODE: usize = 512;

pub struct Cleaner {
    partial: Vec<u8>,
    escape: Escape,
    code_length: usize,
    masker: Option<Masker>,
}

#[derive(Clone, Copy, PartialEq)]
enum Escape {
    Outside,
    Begun,
    Control,
    Command,
}

/// A piece of a stream, after masking.
pub struct Cleaned {
    pub text: String,
    /// What follows `text` so far, but may yet turn out to be the start of a secret.
    pub withheld: String,
}

impl Cleaner {
    pub fn new(masking: Masking) -> Self {
        Self { partial: vec![], escape: Escape::Outside, code_length: 0, masker: masking.0.then(Masker::default) }
    }

    /// No bytes means the end of the stream.
    pub fn decode(&mut self, bytes: &[u8]) -> String {
        self.partial.extend_from_slice(bytes);
        let unfinished = match self.partial.utf8_chunks().last().map(|chunk| chunk.invalid()) {
            Some(rest) if !bytes.is_empty() && str::from_utf8(rest).is_err_and(|e| e.error_len().is_none()) => {
                rest.len()
            }
            _ => 0,
        };
        let rest = self.partial.split_off(self.partial.len() - unfinished);
        let text = String::from_utf8_lossy(&std::mem::replace(&mut self.partial, rest)).into_owned();
        if self.escape == Escape::Outside && !text.contains('\x1b') {
            return text;
        }
        text.chars().filter(|next| self.shows(*next)).collect()
    }

    fn shows(&mut self, next: char) -> bool {
        self.code_length = if self.escape == Escape::Outside { 0 } else { self.code_length + 1 };
        if next == '\n' || self.code_length > MAX_CODE {
            self.escape = Escape::Outside;
        }
        self.escape = match (self.escape, next) {
            (_, '\x1b') => Escape::Begun,
            (Escape::Outside, _) => return true,
            (Escape::Begun, '[') => Escape::Control,
            (Escape::Begun, ']') => Escape::Command,
            (Escape::Begun, ' '..='/') => Escape::Begun,
            (Escape::Begun, _) | (Escape::Control, '@'..='~') | (Escape::Command, '\x07') => Escape::Outside,
            (inside, _) => inside,
        };
        false
    }

    pub fn mask(&mut self, text: String, last: bool) -> Cleaned {
        let Some(masker) = &mut self.masker else { return Cleaned { text, withheld: String::new() } };
        let mut text = masker.push(&text);
        if last {
            text += &masker.flush();
        }
        Cleaned { text, withheld: masker.peek() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_split_gives_the_same_text() {
        let bytes = b"\x1b[1;31mr\xc3\xa9d\x1b[0m \xf0\x9f\x90\x9b \xff\x1b]0;title\x07\x1b(Bend\xe2\x82";
        for size in 1..=bytes.len() {
            let mut cleaner = Cleaner::new(Masking(false));
            let text: String = bytes.chunks(size).chain([&[][..]]).map(|chunk| cleaner.decode(chunk)).collect();
            assert_eq!(text, "réd 🐛 \u{FFFD}end\u{FFFD}", "chunks of {size}");
        }
    }
}
