//! Secrets that are known by their form: tokens, private keys and passwords in URLs.

use super::{Ahead, Secret, Verdict};

/// Prefixes, the fewest characters that follow one, and the kind.
const TOKENS: &[(&[&str], usize, &str)] = &[
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], 20, "github-pat"),
    (&["glpat-"], 20, "gitlab-token"),
    (&["sk-"], 20, "openai-style-key"),
    (&["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"], 16, "stripe-key"),
    (&["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"], 10, "slack-token"),
    (&["AKIA", "ASIA"], 16, "aws-access-key-id"),
    (&["AIza"], 30, "google-api-key"),
    (&["ya29."], 20, "google-oauth-token"),
    (&["npm_"], 30, "npm-token"),
    (&["pypi-AgE"], 30, "pypi-token"),
    (&["hf_"], 30, "huggingface-token"),
    (&["SG."], 40, "sendgrid-key"),
    (&["eyJ"], 20, "jwt"),
];

/// Whether some shape starts with this byte, which spares most words the walk through [`TOKENS`].
const OPENS_SHAPE: [bool; 256] = {
    let (mut table, mut row) = ([false; 256], 0);
    table[b'-' as usize] = true;
    while row < TOKENS.len() {
        let mut prefix = 0;
        while prefix < TOKENS[row].0.len() {
            table[TOKENS[row].0[prefix].as_bytes()[0] as usize] = true;
            prefix += 1;
        }
        row += 1;
    }
    table
};

/// How much of a token is looked at to tell it from an ordinary word.
const SAMPLE: usize = 96;
/// The fewest characters after the prefix of a token that ends in an ellipsis.
const SHORTEST_CUT: usize = 4;
const LONGEST_URL_PASSWORD: usize = 256;

/// A token or private key that starts here.
pub fn shaped(ahead: Ahead<'_>) -> Verdict<Option<Secret>> {
    let Some(&first) = ahead.bytes.first().filter(|first| OPENS_SHAPE[usize::from(**first)]) else { return Ok(None) };
    if first == b'-' {
        return private_key(ahead);
    }
    for (prefixes, shortest, kind) in TOKENS {
        for prefix in *prefixes {
            if prefix.as_bytes()[0] == first && ahead.has(0, prefix)? {
                return Ok(token(ahead, prefix, *shortest)?.map(|length| (length, *kind)));
            }
        }
    }
    Ok(None)
}

/// The credential after `Bearer `.
pub fn bearer_token(before: &[u8], ahead: Ahead<'_>) -> Verdict<Option<Secret>> {
    Ok(if before.ends_with(b"Bearer ") { token(ahead, "", 20)?.map(|length| (length, "bearer-token")) } else { None })
}

fn token(ahead: Ahead<'_>, prefix: &str, shortest: usize) -> Verdict<Option<usize>> {
    let punctuation: &[u8] = match prefix {
        "" => b"_-.+/=~",
        "eyJ" | "SG." | "ya29." => b"_-.",
        _ => b"_-",
    };
    let end_in = |ahead: Ahead<'_>| {
        let end = ahead.run(prefix.len(), |byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))?;
        Ok(end - ahead.bytes[prefix.len()..end].iter().rev().take_while(|byte| **byte == b'.').count())
    };
    let sampled = end_in(ahead.within(SAMPLE))?;
    let body = &ahead.bytes[prefix.len()..sampled];
    let plausible = match prefix {
        "AKIA" | "ASIA" => {
            body.len() <= 16 && body.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
        }
        // Other JSON in base64 starts the same way. A token has a second part, or opens with "alg", "typ" or "kid".
        "eyJ" => body.contains(&b'.') || [b"hbGci", b"0eXAi", b"raWQi"].iter().any(|key| body.starts_with(*key)),
        _ => !is_phrase(body),
    };
    let cut = body.len() >= SHORTEST_CUT && ellipsis(ahead, sampled)?;
    if !plausible || (body.len() < shortest && !cut) {
        return Ok(None);
    }
    let end = end_in(ahead)?;
    // Python's previews drop the middle of a long string and keep its end.
    if ahead.has(end, "...")?
        && let tail = ahead.run(end + 3, is_word)?
        && tail > end + 3
    {
        return Ok(Some(tail));
    }
    Ok(Some(end))
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// Words joined by `_` or `-`, as in `npm_config_global_prefix_directory`.
fn is_phrase(body: &[u8]) -> bool {
    let is_plain = |word: &[u8]| {
        word.len() < 16 && word.iter().all(u8::is_ascii_lowercase)
            || word.len() < 4 && word.iter().all(u8::is_ascii_digit)
    };
    body.split(|byte| matches!(byte, b'_' | b'-' | b'.')).all(is_plain)
}

fn ellipsis(ahead: Ahead<'_>, at: usize) -> Verdict<bool> {
    Ok(ahead.has(at, "...")? || ahead.has(at, "…")?)
}

/// A PEM block to its last line, or as far as it goes if it was cut short.
fn private_key(ahead: Ahead<'_>) -> Verdict<Option<Secret>> {
    let Some(header) = armor(ahead, 0, "-----BEGIN ")? else { return Ok(None) };
    let (mut at, mut end) = (header, header);
    // An encrypted key has `Name: value` lines before its data.
    let mut in_field = false;
    while let Some(byte) = ahead.get(at)? {
        if let Some(footer) = armor(ahead, at, "-----END ")? {
            return Ok(Some((footer, "pem-private-key")));
        }
        let escape = byte == b'\\' && matches!(ahead.get(at + 1)?, Some(b'n' | b'r' | b'\\'));
        if escape || byte.is_ascii_whitespace() {
            in_field &= byte == b' ';
            at += 1 + usize::from(escape);
            continue;
        }
        in_field |= ahead.has(at, "Proc-Type:")? || ahead.has(at, "DEK-Info:")? || ahead.has(at, "Version:")?;
        let is_data = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=.".contains(&byte);
        let word = ahead.run(at, |byte| is_data(byte) || in_field && b":,-()".contains(&byte))?;
        // Only the last line of data is short. Short words after a short line are ordinary text again.
        let is_last = !in_field && word - at < 16;
        if word == at || is_last && !ends_data(ahead, word)? {
            break;
        }
        (at, end) = (word, word);
    }
    Ok((end > header).then_some((end, "pem-private-key")))
}

/// Whether what follows is the checksum, the footer, or the point where the key was cut.
fn ends_data(ahead: Ahead<'_>, at: usize) -> Verdict<bool> {
    let mut next = at;
    while let Some(byte) = ahead.get(next)? {
        match byte {
            b'\\' if matches!(ahead.get(next + 1)?, Some(b'n' | b'r')) => next += 2,
            b'\\' | b'\n' | b'\r' | b' ' | b'\t' => next += 1,
            _ => return Ok(next == at || byte == b'=' || ahead.has(next, "-----END ")?),
        }
    }
    Ok(next == at)
}

/// The end of the first or last line of a private key, if one is at `at`.
fn armor(ahead: Ahead<'_>, at: usize, opening: &str) -> Verdict<Option<usize>> {
    if !ahead.has(at, opening)? {
        return Ok(None);
    }
    let label = at + opening.len();
    let end = ahead
        .within(label + 40)
        .run(label, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ')?;
    let private = ahead.bytes[label..end].windows(11).any(|words| words == b"PRIVATE KEY");
    Ok((private && ahead.has(end, "-----")?).then_some(end + 5))
}

/// The password of `scheme://user:password@host`, when `before` ends with its colon.
pub fn url_password(before: &[u8], ahead: Ahead<'_>) -> Verdict<Option<Secret>> {
    let in_authority = |byte: u8| byte > b' ' && !b"/\"'<>\\`".contains(&byte);
    let user = before.iter().rev().skip(1).take_while(|byte| in_authority(**byte) && !b":[?".contains(byte)).count();
    if !before[..before.len() - 1 - user].ends_with(b"://") {
        return Ok(None);
    }
    let rest = &ahead.bytes[..ahead.within(LONGEST_URL_PASSWORD).run(0, in_authority)?];
    let is_port = rest.iter().find(|byte| !byte.is_ascii_digit()).is_none_or(|byte| b"?,.".contains(byte))
        && rest.first().is_some_and(u8::is_ascii_digit);
    let cut = || rest.strip_suffix(b"...").or_else(|| rest.strip_suffix("…".as_bytes())).map(<[u8]>::len);
    let length = rest.iter().rposition(|byte| *byte == b'@').or_else(cut).unwrap_or(0);
    let is_template = matches!(rest, [b'{', ..] | [b'$', b'{', ..] | [b'%', b's', b'@', ..]);
    Ok((length > 0 && !is_port && !is_template).then_some((length, "url-basic-auth")))
}
