//! A small LZ77 compressor, shared by the build script and the server. It takes source code to under a third.
//!
//! The packed form is a stream of bits. A 0 and eight bits are one byte. A 1, a length and a distance repeat earlier
//! bytes. Numbers are exponential Golomb codes, in which small values are short.

const MIN_REPEAT: usize = 4;
/// How many low bits of each kind of number are written plainly.
const LENGTH_BITS: u32 = 2;
const DISTANCE_BITS: u32 = 10;
const HASH_BITS: u32 = 16;
/// How many earlier places are compared. More would slow each build for little gain.
const MAX_CANDIDATES: usize = 24;

pub fn pack(text: &[u8]) -> Vec<u8> {
    let (earlier, mut output, mut at) = (earlier_places(text), Writer::default(), 0);
    output.number(text.len(), 0);
    let mut repeat = longest_repeat(text, &earlier, 0);
    while at < text.len() {
        let next = longest_repeat(text, &earlier, at + 1);
        if repeat.length < MIN_REPEAT || next.length > repeat.length + 1 {
            output.bits(text[at].into(), 9);
            (at, repeat) = (at + 1, next);
        } else {
            output.bits(1, 1);
            output.number(repeat.length - MIN_REPEAT, LENGTH_BITS);
            output.number(repeat.distance, DISTANCE_BITS);
            at += repeat.length;
            repeat = longest_repeat(text, &earlier, at);
        }
    }
    output.finish()
}

/// Only for what [`pack`] has made.
pub fn unpack(packed: &[u8]) -> Vec<u8> {
    let mut input = Reader { bytes: packed, at: 0 };
    let size = input.number(0);
    let mut text = Vec::with_capacity(size);
    while text.len() < size {
        if input.bits(1) == 0 {
            text.push(input.bits(8) as u8);
        } else {
            let length = input.number(LENGTH_BITS) + MIN_REPEAT;
            let start = text.len() - input.number(DISTANCE_BITS);
            text.extend_from_within(start..start + length);
        }
    }
    text
}

/// For each place, the last one before it whose first bytes have the same hash.
fn earlier_places(text: &[u8]) -> Vec<Option<usize>> {
    let mut last = vec![None; 1 << HASH_BITS];
    let hash = |start: &[u8; MIN_REPEAT]| u32::from_le_bytes(*start).wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS);
    text.array_windows().enumerate().map(|(at, start)| last[hash(start) as usize].replace(at)).collect()
}

#[derive(Default)]
struct Repeat {
    length: usize,
    distance: usize,
}

/// It never overlaps what it repeats.
fn longest_repeat(text: &[u8], earlier: &[Option<usize>], at: usize) -> Repeat {
    let (mut best, mut start) = (Repeat::default(), at);
    for _ in 0..MAX_CANDIDATES {
        let Some(&Some(candidate)) = earlier.get(start) else { break };
        start = candidate;
        let mut length = 0;
        while start + length < at && at + length < text.len() && text[start + length] == text[at + length] {
            length += 1;
        }
        if length > best.length {
            best = Repeat { length, distance: at - start };
        }
    }
    best
}

#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    /// Its lowest `count` bits are not in `bytes` yet.
    pending: u64,
    count: u32,
}

impl Writer {
    fn bits(&mut self, value: usize, count: u32) {
        self.pending = self.pending << count | value as u64;
        self.count += count;
        while self.count >= 8 {
            self.count -= 8;
            self.bytes.push((self.pending >> self.count) as u8);
        }
    }

    fn number(&mut self, value: usize, plain_bits: u32) {
        let raised = value + (1 << plain_bits);
        self.bits(0, raised.ilog2() - plain_bits);
        self.bits(raised, raised.ilog2() + 1);
    }

    fn finish(mut self) -> Vec<u8> {
        self.bits(0, 7);
        // The reader takes eight bytes at a time.
        self.bytes.extend([0; 8]);
        self.bytes
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    /// In bits.
    at: usize,
}

impl Reader<'_> {
    /// At least 57 bits, from the top down.
    fn ahead(&self) -> u64 {
        self.bytes[self.at / 8..].first_chunk().map_or(0, |word| u64::from_be_bytes(*word)) << (self.at % 8)
    }

    fn bits(&mut self, count: u32) -> usize {
        let value = self.ahead() >> (64 - count);
        self.at += count as usize;
        value as usize
    }

    fn number(&mut self, plain_bits: u32) -> usize {
        let zeros = self.ahead().leading_zeros();
        self.at += zeros as usize;
        self.bits(zeros + plain_bits + 1) - (1 << plain_bits)
    }
}
