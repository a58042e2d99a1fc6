//! The preview of a container that has a sensitive name. Its named parts are judged by their own names, so that
//! `auth` may show a role and hide a password.

use super::names::{self, Name};
use crate::literal;

/// This many bytes or characters in a row may spell a secret.
const SPELLING: usize = 6;

/// `None` if all of it must be masked: it is no container, or it has a secret and nothing else to show.
pub fn mask_parts(preview: &str) -> Option<String> {
    let mut masked = String::new();
    // For each open bracket, whether the items inside belong to a secret.
    let mut is_secret = vec![true];
    let mut key = None;
    let (mut has_brackets, mut has_keys, mut has_masks, mut bytes_in_a_row) = (false, false, false, 0);
    let mut rest = preview;
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        let inherited = is_secret.last() == Some(&true);
        let belongs =
            key.map_or(inherited, |key: &str| names::is_sensitive(key) || (inherited && names::says_nothing(key)));
        let follows = after.trim_start();
        let is_word = token.starts_with(|first: char| first.is_alphanumeric() || "_\"'".contains(first));
        let ends_item = follows.is_empty() || follows.starts_with([',', ')', ']', '}', '>']);
        let mut shown = token;
        if matches!(token, "(" | "[" | "{") {
            has_brackets = true;
            is_secret.push(belongs);
            key = None;
        } else if matches!(token, ")" | "]" | "}") {
            is_secret.truncate(is_secret.len().max(2) - 1);
            key = None;
        } else if token == "," {
            key = None;
        } else if is_word && follows.starts_with([':', '=']) && !follows.starts_with("::") {
            has_keys = true;
            key = Some(token);
        } else if is_word && belongs && (token.starts_with(['"', '\'']) || ends_item) {
            let content = literal::unquote(token);
            let is_byte = (content.chars().count() == 1 && content != token)
                || token.parse::<u8>().is_ok_and(|byte| byte >= b' ');
            bytes_in_a_row = if is_byte { bytes_in_a_row + 1 } else { 0 };
            if bytes_in_a_row >= SPELLING {
                return None;
            }
            if !names::is_small_number(token.as_bytes()) && Name::Sensitive.hides(content.as_bytes()) {
                has_masks = true;
                shown = if token.starts_with('"') {
                    "\"<redacted:sensitive-name>\""
                } else {
                    "'<redacted:sensitive-name>'"
                };
            }
        }
        masked.push_str(shown);
        rest = after;
    }
    (has_brackets && (has_keys || !has_masks)).then_some(masked)
}

/// A string literal, a word or number, or one other character.
fn token_length(text: &str) -> usize {
    let word = text.find(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter)).unwrap_or(text.len());
    let unclosed = text.starts_with(['"', '\'']).then_some(text.len());
    literal::length(text).or(unclosed).unwrap_or_else(|| word.max(text.chars().next().map_or(0, char::len_utf8)))
}
