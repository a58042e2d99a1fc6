//! `Content-Length` framing, bounded in both header and body.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use serde_json::Value;

use super::Message;

/// Large enough for the escaped form of a 10 MB string.
const MAX_BODY: u64 = 64 << 20;
const MAX_HEAD: u64 = 4096;

/// Reads one message. `None` is a clean end of stream; anything that is not DAP is `InvalidData`.
pub fn read_message(reader: &mut impl BufRead) -> io::Result<Option<Message>> {
    read_message_past(reader, &|_| false)
}

/// [`read_message`] for an adapter that may write lines of its own between messages.
pub fn read_message_past(reader: &mut impl BufRead, is_banner: &dyn Fn(&str) -> bool) -> io::Result<Option<Message>> {
    let Some(length) = read_head(reader, is_banner)? else { return Ok(None) };
    let mut body = Vec::new();
    if (reader.take(length).read_to_end(&mut body)? as u64) < length {
        return Err(io::Error::new(ErrorKind::UnexpectedEof, "the stream ended inside a message"));
    }
    let value = parse_body(&body).map_err(|cause| invalid(format!("a message is not JSON ({cause})")))?;
    Message::from_json(value).map(Some).ok_or_else(|| invalid("a message is no request, response or event".into()))
}

/// Writes one message in a single write, so that Nagle's algorithm never holds back a second half.
pub fn write_message(writer: &mut impl Write, seq: i64, message: Message) -> io::Result<()> {
    let body = message.into_json(seq).to_string();
    writer.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    writer.flush()
}

fn read_head(reader: &mut impl BufRead, is_banner: &dyn Fn(&str) -> bool) -> io::Result<Option<u64>> {
    let mut head = reader.take(MAX_HEAD);
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if head.read_until(b'\n', &mut line)? == 0 {
            return match (head.limit(), length) {
                (0, _) => Err(invalid(format!("a header is longer than {MAX_HEAD} bytes"))),
                (_, None) => Ok(None),
                _ => Err(io::Error::new(ErrorKind::UnexpectedEof, "the stream ended inside a header")),
            };
        }
        let line = String::from_utf8_lossy(&line);
        match line.trim().split_once(':') {
            _ if length.is_none() && line.ends_with('\n') && is_banner(line.trim_end()) => head.set_limit(MAX_HEAD),
            None if line.trim().is_empty() && length.is_some() => return Ok(length),
            None if line.trim().is_empty() => {}
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => match value.trim().parse() {
                Ok(bytes) if bytes <= MAX_BODY => length = Some(bytes),
                Ok(bytes) => return Err(invalid(format!("a message of {bytes} bytes is over the 64 MiB limit"))),
                Err(_) => return Err(invalid(format!("{:.80} is no length", line.trim()))),
            },
            Some((name, _)) if name.eq_ignore_ascii_case("content-type") => {}
            _ => return Err(invalid(format!("expected a header, got \"{:.80}\"", line.trim()))),
        }
    }
}

/// Programs hold invalid UTF-8 and lone surrogates, and adapters pass them on. Each becomes U+FFFD.
pub fn parse_body(body: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(body).or_else(|_| serde_json::from_str(&mend_surrogates(&String::from_utf8_lossy(body))))
}

fn mend_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (kept, length) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (&rest[..12], 12),
            (Some(0xD800..0xE000), _) => ("\u{FFFD}", 6),
            _ if rest.starts_with("\\\\") => ("\\\\", 2),
            _ => ("\\", 1),
        };
        mended.push_str(kept);
        rest = &rest[length..];
    }
    mended + rest
}

fn invalid(cause: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::dap::RawEvent;
    use crate::random::Random;

    fn read_all(bytes: &[u8], capacity: usize) -> (Vec<Message>, io::Result<()>) {
        let (mut reader, mut messages) = (io::BufReader::with_capacity(capacity, bytes), vec![]);
        loop {
            match read_message(&mut reader) {
                Ok(Some(message)) => messages.push(message),
                end => return (messages, end.map(drop)),
            }
        }
    }

    #[test]
    fn messages_survive_any_chunking_and_damage_spares_those_before_it() {
        let mut random = Random::new(1);
        for _ in 0..500 {
            let mut text = || {
                (0..random.below(20))
                    .map(|_| *random.pick(&["é", "\r\n", "\"", "\\", "🐛", "Content-Length: 1"]))
                    .collect::<String>()
            };
            let sent: Vec<_> =
                (0..3).map(|_| Message::Event(RawEvent::new("output", json!({"output": text()})))).collect();
            let (mut bytes, mut ends) = (vec![], vec![]);
            for message in &sent {
                write_message(&mut bytes, 1, message.clone()).unwrap();
                ends.push(bytes.len());
            }
            let (read, end) = read_all(&bytes, 1 + random.below(64));
            assert!(read == sent && end.is_ok());
            let at = random.below(bytes.len());
            let whole = ends.iter().filter(|end| **end <= at).count();
            assert_eq!(read_all(&bytes[..at], 16).0, sent[..whole]);
            bytes.splice(at..=at, random.bytes(3));
            assert_eq!(read_all(&bytes, 16).0[..whole], sent[..whole]);
        }
    }

    #[test]
    fn broken_text_is_replaced_not_refused() {
        let body = parse_body(b"[\"\\ud83d\\udc1b \\udc80 \\\\ud800 \xff\"]").unwrap();
        assert_eq!(body, json!(["🐛 \u{FFFD} \\ud800 \u{FFFD}"]));
    }
}
