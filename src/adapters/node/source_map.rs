//! Source maps, version 3: positions in generated code to and from lines of the original files.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::encoding::{base64_digit, decode_base64, decode_percent, normalize, url_to_path, without_query};
use super::protocol::Position;
use crate::os;

const MAX_MAP_BYTES: u64 = 128 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Origin {
    /// An index into [`SourceMap::sources`].
    pub source: usize,
    pub position: Position,
}

#[derive(Debug, Default)]
pub struct SourceMap {
    pub sources: Vec<PathBuf>,
    /// The indices of the sources that are not the user's.
    pub ignored: Vec<usize>,
    /// Sorted by generated position. Each one reaches to the next, or to the end of its line.
    segments: Vec<(Position, Option<Origin>)>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Document {
    source_root: Option<String>,
    sources: Vec<Option<String>>,
    mappings: Option<String>,
    sections: Vec<Section>,
    ignore_list: Option<Vec<usize>>,
    #[serde(rename = "x_google_ignoreList")]
    older_ignore_list: Option<Vec<usize>>,
}

#[derive(Deserialize)]
struct Section {
    offset: Offset,
    map: Document,
}

#[derive(Deserialize)]
struct Offset {
    line: u32,
    column: u32,
}

impl SourceMap {
    /// Reads the map that `script` names with `url`.
    pub fn load(url: &str, script: &Path) -> Result<Self, String> {
        let folder = script.parent().unwrap_or(script);
        if let Some(data) = url.strip_prefix("data:") {
            let (kind, body) = data.split_once(',').ok_or("its data URL has no comma")?;
            let bytes = if kind.ends_with(";base64") { decode_base64(body) } else { Some(decode_percent(body)) };
            return Self::parse(&bytes.ok_or("its data URL is not base64")?, folder);
        }
        let locate =
            |url| url_to_path(url).unwrap_or_else(|| folder.join(&*String::from_utf8_lossy(&decode_percent(url))));
        // Some compilers write a file's name unescaped, so what looks like a query may be part of it.
        let path = Some(locate(url)).filter(|path| path.exists()).unwrap_or_else(|| locate(without_query(url)));
        let mut bytes = Vec::new();
        os::open_regular(&path)
            .and_then(|file| file.take(MAX_MAP_BYTES).read_to_end(&mut bytes))
            .map_err(|cause| format!("{}: {cause}", path.display()))?;
        Self::parse(&bytes, path.parent().unwrap_or(folder))
    }

    /// `folder` is what relative sources start from.
    pub fn parse(json: &[u8], folder: &Path) -> Result<Self, String> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let document = serde_json::from_slice(json).map_err(|cause| format!("it is not a source map ({cause})"))?;
        let mut map = Self::default();
        map.add(&document, Position::default(), folder)?;
        map.segments.sort_by_key(|(generated, _)| *generated);
        Ok(map)
    }

    fn add(&mut self, document: &Document, offset: Position, folder: &Path) -> Result<(), String> {
        for Section { offset: Offset { line, column }, map } in &document.sections {
            self.add(map, Position { line: offset.line.saturating_add(*line), column: *column }, folder)?;
        }
        let Some(mappings) = &document.mappings else {
            return if document.sections.is_empty() { Err("it has no mappings".into()) } else { Ok(()) };
        };
        let first = self.sources.len();
        let root = document.source_root.as_deref().unwrap_or_default();
        self.sources.extend(document.sources.iter().map(|name| locate(name.as_deref().unwrap_or("?"), root, folder)));
        let ignored = document.ignore_list.iter().chain(&document.older_ignore_list).flatten();
        self.ignored.extend(ignored.filter(|index| **index < document.sources.len()).map(|index| first + index));

        let broken = || "its mappings are corrupt".to_owned();
        let advance = |total: &mut u32, delta: i64| {
            u32::try_from(i64::from(*total) + delta).map(|sum| *total = sum).map_err(|_| broken())
        };
        let (mut source, mut position) = (0, Position::default());
        for (line, text) in (offset.line..=u32::MAX).zip(mappings.split(';')) {
            let mut column = if line == offset.line { offset.column } else { 0 };
            for segment in text.split(',').filter(|segment| !segment.is_empty()) {
                let (fields, count) = decode_vlq(segment).ok_or_else(broken)?;
                advance(&mut column, fields[0])?;
                let origin = match count {
                    1 => None,
                    4 | 5 => {
                        advance(&mut source, fields[1])?;
                        advance(&mut position.line, fields[2])?;
                        advance(&mut position.column, fields[3])?;
                        Some(Origin { source: first + source as usize, position })
                    }
                    _ => return Err(broken()),
                };
                if origin.is_some_and(|origin| origin.source >= self.sources.len()) {
                    return Err(broken());
                }
                self.segments.push((Position { line, column }, origin));
            }
        }
        Ok(())
    }

    /// Follows the generated code when text of these lengths has been put in at these positions, which are sorted.
    pub fn shift(&mut self, insertions: &[(Position, u32)]) {
        let mut insertions = insertions.iter().peekable();
        let (mut line, mut added) = (0, 0_u32);
        for (start, _) in &mut self.segments {
            if std::mem::replace(&mut line, start.line) != start.line {
                added = 0;
            }
            while let Some((at, length)) = insertions.next_if(|(at, _)| at < start) {
                added = added.saturating_add(if at.line == line { *length } else { 0 });
            }
            start.column = start.column.saturating_add(added);
        }
    }

    pub fn origin(&self, generated: Position) -> Option<Origin> {
        let before = self.segments.partition_point(|(start, _)| *start <= generated);
        self.segments[..before].last().filter(|(start, _)| start.line == generated.line)?.1
    }

    /// The first original line from `line` on that has generated code, and the stretches of that code. The fullest
    /// comes first, since the others are scraps that the compiler moved, such as a hoisted export.
    pub fn stretches(&self, source: usize, line: u32) -> Option<(u32, Vec<(Position, Position)>)> {
        let line_of = |origin: &Option<Origin>| origin.filter(|at| at.source == source).map(|at| at.position.line);
        let found = self.segments.iter().filter_map(|(_, origin)| line_of(origin)).filter(|at| *at >= line).min()?;
        let mut stretches: Vec<(usize, Position, Position)> = Vec::new();
        let mut joined = false;
        for (at, (start, origin)) in self.segments.iter().enumerate() {
            if line_of(origin) != Some(found) {
                joined &= origin.is_none();
                continue;
            }
            let next = self.segments.get(at + 1).map(|(next, _)| *next).filter(|next| next.line == start.line);
            let end = next.unwrap_or(start.next_line());
            match stretches.last_mut().filter(|_| joined) {
                Some(last) => *last = (last.0 + 1, last.1, end),
                None => stretches.push((1, *start, end)),
            }
            joined = true;
        }
        stretches.sort_by_key(|(segments, ..)| std::cmp::Reverse(*segments));
        Some((found, stretches.into_iter().map(|(_, start, end)| (start, end)).collect()))
    }
}

fn locate(name: &str, root: &str, folder: &Path) -> PathBuf {
    let path = locate_exactly(name, root, folder);
    if without_query(name) == name || path.exists() { path } else { locate_exactly(without_query(name), root, folder) }
}

fn locate_exactly(name: &str, root: &str, folder: &Path) -> PathBuf {
    let joined = if root.is_empty() || name.contains("://") { name.to_owned() } else { format!("{root}/{name}") };
    if let Some(path) = url_to_path(&joined) {
        return normalize(&path);
    }
    // Bundlers write `webpack://package/./src/a.ts`, relative to a project folder that the map does not name.
    if let Some((_, inner)) = joined.split_once("://").and_then(|(_, rest)| rest.split_once('/')) {
        let found = folder.ancestors().map(|project| project.join(inner)).find(|path| path.is_file());
        return normalize(&found.unwrap_or_else(|| folder.join(inner)));
    }
    // The format says that sources are URLs, but most compilers write plain paths.
    let plain = normalize(&folder.join(&joined));
    if joined.contains('%') && !plain.exists() {
        return normalize(&folder.join(&*String::from_utf8_lossy(&decode_percent(&joined))));
    }
    plain
}

/// The numbers of one segment, and how many there are.
fn decode_vlq(segment: &str) -> Option<([i64; 5], usize)> {
    let (mut fields, mut count) = ([0; 5], 0);
    let (mut value, mut shift) = (0_i64, 0);
    for digit in segment.bytes().map(base64_digit) {
        let digit = i64::from(digit.filter(|_| shift <= 30)?);
        value |= (digit & 31) << shift;
        shift += 5;
        if digit & 32 == 0 {
            *fields.get_mut(count)? = if value & 1 == 1 { -(value >> 1) } else { value >> 1 };
            (value, shift, count) = (0, 0, count + 1);
        }
    }
    (shift == 0).then_some((fields, count))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::random::Random;

    const BASE64: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    fn encode_vlq(number: i64) -> String {
        let mut rest = (number.abs() << 1) | i64::from(number < 0);
        let mut text = String::new();
        loop {
            text.push(BASE64[(rest & 31) as usize | if rest > 31 { 32 } else { 0 }] as char);
            rest >>= 5;
            if rest == 0 {
                return text;
            }
        }
    }

    fn random_map(random: &mut Random) -> (String, Vec<(Position, Origin)>) {
        let (mut lines, mut expected, mut last) = (vec![], vec![], [0_i64; 3]);
        for line in 0..random.below(20) as u32 {
            let (mut segments, mut column) = (vec![], 0);
            for _ in 0..random.below(6) {
                let step = 1 + random.below(3000);
                column += step as u32;
                let now = [random.below(2), random.below(40), random.below(100_000)].map(|number| number as i64);
                let deltas = [step as i64, now[0] - last[0], now[1] - last[1], now[2] - last[2]];
                segments.push(deltas.map(encode_vlq).concat());
                let position = Position { line: now[1] as u32, column: now[2] as u32 };
                expected.push((Position { line, column }, Origin { source: now[0] as usize, position }));
                last = now;
            }
            lines.push(segments.join(","));
        }
        (json!({"version": 3, "sources": ["a.ts", "../b.ts"], "mappings": lines.join(";")}).to_string(), expected)
    }

    #[test]
    fn random_maps_read_back_both_ways() {
        for seed in 0..300 {
            let (json, expected) = random_map(&mut Random::new(seed));
            let map = SourceMap::parse(json.as_bytes(), Path::new("/p/out")).unwrap();
            assert_eq!(map.sources, [Path::new("/p/out/a.ts"), Path::new("/p/b.ts")]);
            for (generated, origin) in expected {
                assert_eq!(map.origin(generated), Some(origin), "seed {seed}");
                let (line, stretches) = map.stretches(origin.source, origin.position.line).unwrap();
                assert_eq!(line, origin.position.line, "seed {seed}");
                assert!(stretches.iter().any(|(start, end)| (*start..*end).contains(&generated)), "seed {seed}");
            }
        }
    }

    #[test]
    fn damaged_maps_are_refused_or_stay_within_their_sources() {
        let mut refused = 0;
        for seed in 0..2000 {
            let mut random = Random::new(seed);
            let mut bytes = random_map(&mut random).0.into_bytes();
            for _ in 0..=random.below(3) {
                let at = random.below(bytes.len());
                bytes[at] = b"gD/+,;\"A9"[random.below(9)];
            }
            match SourceMap::parse(&bytes, Path::new("/p")) {
                Ok(map) => {
                    let mut origins = map.segments.iter().filter_map(|(_, origin)| *origin);
                    assert!(origins.all(|origin| origin.source < map.sources.len()), "seed {seed}");
                }
                Err(_) => refused += 1,
            }
        }
        assert!((1..2000).contains(&refused));
    }

    #[test]
    fn sections_are_shifted_by_their_offsets() {
        let part = |name| json!({"sources": [name], "mappings": "AAEA"});
        let json = json!({"sections": [
            {"offset": {"line": 0, "column": 0}, "map": part("a.ts")},
            {"offset": {"line": 5, "column": 7}, "map": part("file:///q/b%20c.ts")},
        ]});
        let map = SourceMap::parse(json.to_string().as_bytes(), Path::new("/p")).unwrap();
        let origin = map.origin(Position { line: 5, column: 9 }).unwrap();
        assert_eq!((map.sources[origin.source].as_path(), origin.position.line), (Path::new("/q/b c.ts"), 2));
        assert_eq!(map.origin(Position { line: 5, column: 6 }), None);
    }
}
