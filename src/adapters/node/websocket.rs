//! The client's half of WebSocket framing (RFC 6455), as far as Node's inspector uses it.

use std::io::{self, ErrorKind, Read};

const TEXT: u8 = 1;
const CLOSE: u8 = 8;
const FINAL: u8 = 0x80;
const MASKED: u8 = 0x80;

/// One text message in one frame. The mask is zero: masks protect proxies from browsers, and neither is here.
pub fn frame(text: &[u8]) -> Vec<u8> {
    let mut frame = vec![FINAL | TEXT];
    match text.len() {
        length @ 0..126 => frame.push(MASKED | length as u8),
        length @ 126..65536 => frame.extend([MASKED | 126].into_iter().chain((length as u16).to_be_bytes())),
        length => frame.extend([MASKED | 127].into_iter().chain((length as u64).to_be_bytes())),
    }
    frame.extend([0; 4]);
    frame.extend(text);
    frame
}

/// Reads one message of at most `limit` bytes. `None` means that the other side has said goodbye.
pub fn read_message(reader: &mut impl Read, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut message = Vec::new();
    loop {
        let [first, second] = read_array(reader)?;
        let length = match second & !MASKED {
            126 => u16::from_be_bytes(read_array(reader)?).into(),
            127 => u64::from_be_bytes(read_array(reader)?),
            short => short.into(),
        };
        if length > limit - message.len() as u64 {
            return Err(io::Error::new(ErrorKind::InvalidData, format!("a message is longer than {limit} bytes")));
        }
        let mask = if second & MASKED == 0 { [0; 4] } else { read_array(reader)? };
        let start = message.len();
        if (reader.take(length).read_to_end(&mut message)? as u64) < length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        message[start..].iter_mut().zip(mask.iter().cycle()).for_each(|(byte, key)| *byte ^= key);
        match first & 0x0F {
            CLOSE => return Ok(None),
            9.. => message.truncate(start),
            _ if first & FINAL != 0 => return Ok(Some(message)),
            _ => {}
        }
    }
}

fn read_array<const N: usize>(reader: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn messages_survive_fragments_and_pings() {
        for seed in 0..200 {
            let mut random = Random::new(seed);
            let (mut wire, mut expected) = (vec![], vec![]);
            let fragments = 1 + random.below(3);
            for at in 0..fragments {
                let length = [0, 125, 126, 65535, 65536, random.below(300)][random.below(6)];
                let text: Vec<u8> = (0..length).map(|_| random.below(256) as u8).collect();
                let mut piece = frame(&text);
                piece[0] = if at == 0 { TEXT } else { 0 } | if at + 1 == fragments { FINAL } else { 0 };
                if random.below(2) == 0 {
                    wire.extend([FINAL | 9, 2, b'h', b'i']);
                }
                wire.extend(piece);
                expected.extend(text);
            }
            wire.extend([FINAL | CLOSE, 0]);
            let mut reader = wire.as_slice();
            assert_eq!(read_message(&mut reader, 1 << 20).unwrap(), Some(expected), "seed {seed}");
            assert_eq!(read_message(&mut reader, 1 << 20).unwrap(), None, "seed {seed}");
        }
    }

    #[test]
    fn noise_never_yields_more_than_the_limit() {
        let mut accepted = 0;
        for seed in 0..5000 {
            let mut random = Random::new(seed);
            let noise: Vec<u8> = (0..random.below(200)).map(|_| random.below(256) as u8).collect();
            if let Ok(Some(message)) = read_message(&mut noise.as_slice(), 50) {
                assert!(message.len() <= 50, "seed {seed}");
                accepted += 1;
            }
        }
        assert!(accepted > 0);
    }

    #[test]
    fn the_masked_example_of_the_rfc_reads_as_hello() {
        let wire = [0x81, 0x85, 0x37, 0xfa, 0x21, 0x3d, 0x7f, 0x9f, 0x4d, 0x51, 0x58];
        assert_eq!(read_message(&mut wire.as_slice(), 100).unwrap().unwrap(), b"Hello");
    }
}
