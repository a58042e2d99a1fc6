//! Reads one HTTP request strictly, and within bounds of size.

use std::io::{self, BufRead, ErrorKind, Read};

use crate::mcp::jsonrpc::MAX_REQUEST;

const MAX_HEAD: u64 = 16 << 10;

/// A request that is turned away, with its status and the reason.
#[derive(Debug)]
pub struct Refusal(pub u16, pub String);

impl Refusal {
    pub fn new(status: u16, reason: &str) -> Self {
        Self(status, reason.to_owned())
    }
}

impl From<io::Error> for Refusal {
    fn from(cause: io::Error) -> Self {
        match cause.kind() {
            ErrorKind::TimedOut | ErrorKind::WouldBlock => Self::new(408, "The request took too long to arrive."),
            _ => Self::new(400, "The request ended before it was complete."),
        }
    }
}

/// Every part is printable ASCII.
pub struct Head {
    pub method: String,
    pub target: String,
    pub version: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
}

pub enum Body {
    Sized(usize),
    Chunked,
}

impl Head {
    pub fn read(reader: &mut impl BufRead) -> Result<Self, Refusal> {
        let mut reader = reader.take(MAX_HEAD);
        let mut first = String::new();
        while first.is_empty() {
            first = read_line(&mut reader)?;
        }
        let words: Vec<_> = first.split(' ').collect();
        let (method, target, version) = match words[..] {
            [method, target, version]
                if is_token(method)
                    && target.starts_with('/')
                    && is_visible(target)
                    && version.starts_with("HTTP/") =>
            {
                (method.to_owned(), target.to_owned(), version.to_owned())
            }
            _ => return Err(Refusal::new(400, "The request line must look like \"POST /mcp HTTP/1.1\".")),
        };
        if version != "HTTP/1.1" && version != "HTTP/1.0" {
            return Err(Refusal::new(505, "This server speaks HTTP/1.1."));
        }
        let mut head = Self { method, target, version, headers: Vec::new() };
        loop {
            let line = read_line(&mut reader)?;
            match line.split_once(':') {
                None if line.is_empty() => return Ok(head),
                Some((name, value)) if is_token(name) => head.add(name.to_ascii_lowercase(), value.trim())?,
                _ => return Err(Refusal::new(400, "A header must look like \"Name: value\".")),
            }
        }
    }

    fn add(&mut self, name: String, value: &str) -> Result<(), Refusal> {
        // Two of these could be read one way here and another way by a proxy.
        let single = ["host", "origin", "authorization", "content-length", "content-type", "transfer-encoding"];
        if (single.contains(&name.as_str()) || name.starts_with("mcp-")) && self.header(&name).is_some() {
            return Err(Refusal(400, format!("The {name} header appears twice.")));
        }
        self.headers.push((name, value.to_owned()));
        Ok(())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn keeps_alive(&self) -> bool {
        let closes = self.header("connection").is_some_and(|value| value.to_ascii_lowercase().contains("close"));
        self.version == "HTTP/1.1" && !closes
    }

    pub fn body(&self) -> Result<Body, Refusal> {
        match (self.header("content-length"), self.header("transfer-encoding")) {
            (None, None) => Ok(Body::Sized(0)),
            (Some(length), None) => size(length, 10, MAX_REQUEST).map(Body::Sized),
            (None, Some(coding)) if coding.eq_ignore_ascii_case("chunked") => Ok(Body::Chunked),
            _ => Err(Refusal::new(400, "Send either Content-Length or \"Transfer-Encoding: chunked\".")),
        }
    }
}

impl Body {
    pub fn read(self, reader: &mut impl BufRead) -> Result<Vec<u8>, Refusal> {
        let mut body = Vec::new();
        match self {
            Self::Sized(length) => append(reader, length, &mut body)?,
            Self::Chunked => loop {
                let line = read_line(&mut reader.take(MAX_HEAD))?;
                let length = size(line.split(';').next().unwrap_or_default(), 16, MAX_REQUEST - body.len())?;
                append(reader, length, &mut body)?;
                let mut rest = reader.take(MAX_HEAD);
                if length == 0 {
                    while !read_line(&mut rest)?.is_empty() {}
                    break;
                }
                if !read_line(&mut rest)?.is_empty() {
                    return Err(Refusal::new(400, "A chunk is longer than its stated size."));
                }
            },
        }
        Ok(body)
    }
}

/// Memory grows with what arrives, not with what was announced.
fn append(reader: &mut impl Read, length: usize, body: &mut Vec<u8>) -> io::Result<()> {
    if reader.take(length as u64).read_to_end(body)? < length { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
}

fn size(digits: &str, radix: u32, limit: usize) -> Result<usize, Refusal> {
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(Refusal::new(400, "The length of the body is not a number."));
    }
    let length = usize::from_str_radix(digits, radix).ok().filter(|length| *length <= limit);
    length.ok_or_else(|| Refusal::new(413, "The request is over the limit of 8 MiB. Send less at a time."))
}

fn read_line(reader: &mut io::Take<impl BufRead>) -> Result<String, Refusal> {
    let mut line = Vec::new();
    reader.read_until(b'\n', &mut line)?;
    match line.strip_suffix(b"\r\n") {
        Some(text) if text.iter().all(|byte| matches!(byte, b'\t' | b' '..=b'~')) => {
            Ok(String::from_utf8_lossy(text).into_owned())
        }
        _ if line.ends_with(b"\n") => Err(Refusal::new(400, "Header lines must be printable ASCII and end in CRLF.")),
        _ if reader.limit() == 0 => Err(Refusal::new(431, "The request's headers are over the limit of 16 KiB.")),
        _ => Err(io::Error::from(ErrorKind::UnexpectedEof).into()),
    }
}

fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

pub fn is_visible(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}
