//! Secrets that are known by the name that they are stored under.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::{Ahead, MASK_OPENING, Secret, Verdict, shapes};

const KIND: &str = "sensitive-name";

/// In lower case, without `_` and `-`.
const SENSITIVE: &str = "password passwd passphrase dbpassword pgpassword secret secretkey clientsecret apisecret \
    jwtsecret apikey xapikey apitoken accesskey secretaccesskey awssecretaccesskey privatekey accesstoken authtoken \
    refreshtoken sessiontoken awssessiontoken bearertoken githubtoken auth authorization credential credentials";
/// Names that parsers, maps and shells use for harmless things.
const COMMON: &str = "token key pwd pass";
/// The names of a wrapper's only field.
const WRAPPED: &str = "value inner data text bytes buf ptr raw plain content chars v";
/// Values that say how things stand, and are nobody's secret.
const TRIVIAL: &str = "none null nil nullptr undefined true false 0x0 ... yes off failed failure error success \
    succeeded passed denied granted rejected accepted missing required invalid valid expired enabled disabled \
    anonymous basic bearer digest oauth oauth2";
/// A number of up to this many characters is a count or a guess, not a credential.
const SMALL_NUMBER: usize = 5;

const LONGEST_NAME: usize = 32;
/// Under a common name, a shorter value is shown.
const SHORTEST_CREDENTIAL: usize = 20;
/// How much of a value is looked at to decide whether it is a secret.
const SAMPLE: usize = 64;

#[derive(Clone, Copy)]
pub enum Name {
    Sensitive,
    Common,
}

impl Name {
    /// Judges the name that `text` ends with, which may be a key in quotes and brackets.
    fn ending(text: &[u8]) -> Option<Self> {
        // Every value of a probe is looked up.
        static KNOWN: LazyLock<BTreeMap<&[u8], Name>> = LazyLock::new(|| {
            let all = |names: &'static str, kind| names.split(' ').map(move |name| (name.as_bytes(), kind));
            all(SENSITIVE, Name::Sensitive).chain(all(COMMON, Name::Common)).collect()
        });
        KNOWN.get(Self::letters_ending(text).as_slice()).copied()
    }

    fn letters_ending(text: &[u8]) -> Vec<u8> {
        let text = match text {
            [text @ .., b'"' | b'\'', b']' | b')'] | [text @ .., b'"' | b'\'' | b']'] => text,
            text => text,
        };
        let text = text.strip_suffix(b"\\").unwrap_or(text);
        let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        let word = &text[text.len() - text.iter().rev().take(LONGEST_NAME).take_while(in_name).count()..];
        let length = word.len() - word.windows(2).rposition(|pair| pair == b"--").unwrap_or(0);
        let (before, mut name) = text.split_at(text.len() - length);
        if let ([.., b'\\'], [b'n' | b'r' | b't', rest @ ..]) = (before, name) {
            name = rest;
        }
        name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect()
    }

    pub fn hides(self, value: &[u8]) -> bool {
        match self {
            Self::Sensitive => {
                let keyword = TRIVIAL.split(' ').any(|word| word.as_bytes().eq_ignore_ascii_case(value));
                value.len() > 2 && !keyword && !value.starts_with(MASK_OPENING.as_bytes())
            }
            Self::Common => {
                let is_run = |run: &[u8]| {
                    run.len() >= 12 && run.iter().any(u8::is_ascii_digit) && run.iter().any(u8::is_ascii_alphabetic)
                };
                value.len() >= SHORTEST_CREDENTIAL
                    && !value.starts_with(b"/")
                    && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-+/=.".contains(byte))
                    && value.split(|byte| b"_-.".contains(byte)).any(is_run)
            }
        }
    }
}

pub fn is_sensitive(name: &str) -> bool {
    matches!(Name::ending(name.trim().as_bytes()), Some(Name::Sensitive))
}

/// Whether a part's name is an index or the like, so that only its container's name tells what it holds.
pub fn says_nothing(name: &str) -> bool {
    let letters = Name::letters_ending(name.trim().as_bytes());
    letters.iter().all(u8::is_ascii_digit)
        || WRAPPED.split(' ').chain(COMMON.split(' ')).any(|name| name.as_bytes() == letters)
}

pub fn is_small_number(value: &[u8]) -> bool {
    value.len() <= SMALL_NUMBER && value.iter().all(|byte| byte.is_ascii_digit() || b"-.".contains(byte))
}

/// The kind of secret that `value` is, if `name` makes all of it one.
pub fn whole_value(name: &str, value: &str) -> Option<&'static str> {
    let name = Name::ending(name.trim().as_bytes())?;
    let value = value.trim().as_bytes();
    let content = match value {
        [b'b', b'"' | b'\'', content @ .., b'"' | b'\''] | [b'"' | b'\'', content @ .., b'"' | b'\''] => content,
        // A debugger's remark, such as `<optimized out>`, or a function.
        [b'<', .., b'>'] if !value.iter().any(|byte| b"\"'=".contains(byte)) => return None,
        number if is_small_number(number) => return None,
        value => value,
    };
    let shape = || shapes::shaped(Ahead { bytes: content, open: false }).ok().flatten();
    name.hides(content).then(|| shape().map_or(KIND, |(_, kind)| kind))
}

/// The value of `name=value`, `name: "value"` or `'name' => 'value'`, when `before` ends just ahead of it.
pub fn paired_value(before: &[u8], ahead: Ahead<'_>) -> Verdict<Option<Secret>> {
    let length = match before {
        [key @ .., b'='] => Name::ending(key).map(|name| bare(name, ahead)),
        [opening @ .., b'\\', quote] => assigned(opening).map(|name| quoted(name, ahead, &[b'\\', *quote])),
        [opening @ .., quote] => assigned(opening).map(|name| quoted(name, ahead, &[*quote])),
        [] => None,
    };
    Ok(length.transpose()?.flatten().map(|length| (length, KIND)))
}

/// The name in text that ends like `name = `, up to a value's opening quote.
fn assigned(text: &[u8]) -> Option<Name> {
    fn trim(text: &[u8]) -> &[u8] {
        &text[..text.len() - text.iter().rev().take(4).take_while(|byte| **byte == b' ').count()]
    }
    let text = trim(text.strip_suffix(b"b").or_else(|| text.strip_suffix(b"Some(")).unwrap_or(text));
    let ([key @ .., b'=', b'>'] | [key @ .., b'=' | b':']) = text else { return None };
    Name::ending(trim(key))
}

fn quoted(name: Name, ahead: Ahead<'_>, closing: &[u8]) -> Verdict<Option<usize>> {
    // As in `input("Password: ")`, the quote closed a string instead of opening one.
    if matches!(ahead.get(0)?, Some(b')' | b',' | b' ')) {
        return Ok(None);
    }
    let end_in = |ahead: Ahead<'_>| {
        let mut at = 0;
        while let Some(byte) = ahead.get(at)? {
            let escaped = if byte == b'\\' { ahead.get(at + 1)?.filter(|next| *next != b'\n') } else { None };
            if byte == b'\n' || ahead.bytes[at..].starts_with(closing) {
                break;
            }
            at += 1 + usize::from(escaped.is_some());
        }
        Ok(at)
    };
    let sample = &ahead.bytes[..end_in(ahead.within(SAMPLE))?];
    name.hides(sample).then(|| end_in(ahead)).transpose()
}

fn bare(name: Name, ahead: Ahead<'_>) -> Verdict<Option<usize>> {
    let in_value = |byte: u8| byte > b' ' && !b",;&()[]{}<>\"'`\\".contains(&byte);
    let end = ahead.within(SAMPLE).run(0, in_value)?;
    let sample = &ahead.bytes[..end];
    // Source code, as in a traceback: `password=read()`, `password=self.password`, `password==other`, `password=b'…'`.
    let is_code = match (sample, ahead.get(end)?) {
        ([b'=' | b'$', ..] | [b'%', b's'], _) | (_, Some(b'(' | b'[' | b'<')) | ([_], Some(b'"' | b'\'' | b'\\')) => {
            true
        }
        (_, Some(b',' | b')')) => Name::ending(sample).is_some(),
        _ => false,
    };
    (!is_code && !is_small_number(sample) && name.hides(sample)).then(|| ahead.run(0, in_value)).transpose()
}
