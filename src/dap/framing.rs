//! `Content-Length` framing, bounded in both header and body.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};

use serde::de::DeserializeOwned;

use super::Message;
use super::extension::{Reading, Record};

/// Large enough for the escaped form of a 10 MB string.
const MAX_BODY: u64 = 64 << 20;
const MAX_HEAD: u64 = 4096;
/// What starts a record's short form, as it does a JSON text in RFC 7464.
const RECORD_SEPARATOR: u8 = 0x1e;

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

/// Waits for input, and reads the short records at its start, as far as they have come. A message may come first.
pub fn read_records(reader: &mut BufReader<impl Read>) -> io::Result<Vec<Record>> {
    // Any other failure is left to whoever reads the next message.
    while reader.fill_buf().is_err_and(|cause| cause.kind() == ErrorKind::Interrupted) {}
    let (mut records, mut line, mut room) = (vec![], vec![], reader.capacity());
    while reader.buffer().first() == Some(&RECORD_SEPARATOR) && room > 0 {
        line.clear();
        room = room.saturating_sub(reader.take(MAX_BODY).read_until(b'\n', &mut line).unwrap_or_default());
        // The program died in the middle of it.
        if !line.ends_with(b"\n") {
            break;
        }
        let (key, previews): (u64, Vec<String>) =
            parse_body(&line[1..]).map_err(|cause| invalid(format!("a record is malformed ({cause})")))?;
        records.push(Record { key, values: previews.into_iter().map(Reading::Value).collect() });
    }
    Ok(records)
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
pub fn parse_body<T: DeserializeOwned>(body: &[u8]) -> serde_json::Result<T> {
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
    use serde_json::{Value, json};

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
    fn short_records_are_read_between_messages_however_they_are_chunked() {
        let mut bytes = b"\x1e[7,[\"1\",\"'\\u00e9'\"]]\n\x1e[8,[]]\n".to_vec();
        write_message(&mut bytes, 1, Message::Event(RawEvent::new("stopped", json!({})))).unwrap();
        bytes.extend(b"\x1e[9,[]]\n\x1e[10,[\"cut");
        for capacity in 1..=bytes.len() {
            let (mut reader, mut read) = (BufReader::with_capacity(capacity, &bytes[..]), vec![]);
            loop {
                let records = read_records(&mut reader).unwrap();
                read.extend(records.iter().map(|record| format!("{} {:?}", record.key, record.values)));
                if records.is_empty() {
                    let Some(_) = read_message(&mut reader).unwrap() else { break };
                    read.push("message".into());
                }
            }
            assert_eq!(read, [r#"7 [Value("1"), Value("'é'")]"#, "8 []", "message", "9 []"]);
        }
    }

    #[test]
    fn broken_text_is_replaced_not_refused() {
        let body: Value = parse_body(b"[\"\\ud83d\\udc1b \\udc80 \\\\ud800 \xff\"]").unwrap();
        assert_eq!(body, json!(["🐛 \u{FFFD} \\ud800 \u{FFFD}"]));
    }
}
