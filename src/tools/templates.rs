//! The two small notations of a breakpoint: hit conditions and log messages.

use super::place::MAX_TEXT_BYTES;
use crate::dap::extension::HitCondition;
use crate::error::{Result, bail, error};
use crate::session::Action;
use crate::text;

pub fn parse_hit_condition(written: &str) -> Result<HitCondition> {
    let compact: String = written.split_whitespace().collect();
    let (operator, digits) = compact.split_at(compact.find(|letter: char| letter.is_ascii_digit()).unwrap_or(0));
    let parsed = digits.parse::<u32>().ok().map(u64::from).and_then(|count| match operator {
        ">" => Some(HitCondition::From(count + 1)),
        _ if count == 0 => None,
        "" | "=" | "==" => Some(HitCondition::Only(count)),
        ">=" => Some(HitCondition::From(count)),
        "%" => Some(HitCondition::Every(count)),
        _ => None,
    });
    parsed.ok_or_else(|| {
        error!("`hitCondition` cannot be \"{}\". Write N, >=N, >N or %N; hits count from 1.", text::clip(written, 80))
    })
}

/// Splits `a {x} b` into texts and expressions. `{{`, `}}` and a brace that is never closed stand for themselves.
pub fn log_action(message: &str) -> Result<Action> {
    if message.len() > MAX_TEXT_BYTES {
        bail!("`logMessage` is longer than {MAX_TEXT_BYTES} bytes. Shorten it.");
    }
    let (mut texts, mut expressions, mut text) = (vec![], vec![], String::new());
    let mut rest = message;
    while let Some(next) = rest.chars().next() {
        let doubled = rest.starts_with("{{") || rest.starts_with("}}");
        match closing_brace(rest).filter(|end| !doubled && !rest[1..*end].trim().is_empty()) {
            Some(end) => {
                texts.push(std::mem::take(&mut text));
                expressions.push(rest[1..end].trim().to_owned());
                rest = &rest[end + 1..];
            }
            None => {
                text.push(next);
                rest = &rest[next.len_utf8() + usize::from(doubled)..];
            }
        }
    }
    texts.push(text);
    Ok(if message.is_empty() { Action::Stop } else { Action::Log { message: message.to_owned(), texts, expressions } })
}

/// Where the brace that `text` starts with is closed.
fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 1;
    let closes = |letter: char| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        depth == 0
    };
    text.strip_prefix('{')?.find(closes).map(|end| end + 1)
}
