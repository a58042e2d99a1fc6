//! Cuts JavaScript into tokens and pairs their brackets. It trusts its input, which V8 has already compiled.

use std::ops::Range;

use crate::adapters::node::protocol::Position;

/// After these words a slash starts a regular expression.
const BEFORE_OPERAND: [&str; 12] =
    ["return", "typeof", "case", "in", "of", "void", "delete", "throw", "await", "yield", "else", "instanceof"];

/// The signs of more than one letter, longest first.
const LONG_SIGNS: [&str; 33] = [
    ">>>=", "===", "!==", "...", "**=", "<<=", ">>=", ">>>", "&&=", "||=", "??=", "=>", "==", "!=", "<=", ">=", "?.",
    "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "&&", "||", "??", "**", "<<", ">>",
];
const LINE_ENDS: [char; 4] = ['\n', '\r', '\u{2028}', '\u{2029}'];

pub struct Token {
    bytes: Range<usize>,
    /// A name, a keyword or a number. The end of a template may look like one, and is not.
    is_word: bool,
    pub position: Position,
    /// For a bracket, the index of its partner. Any other token is its own partner.
    pub partner: usize,
    /// The innermost bracket that is open around it.
    pub parent: Option<usize>,
}

pub struct Tokens {
    source: String,
    list: Vec<Token>,
}

impl Tokens {
    pub fn new(source: String) -> Self {
        let mut lexer = Lexer { source: &source, at: 0, position: Position::default(), list: vec![], open: vec![] };
        lexer.run();
        Self { list: lexer.list, source }
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// Empty outside the script, so that callers may look around freely with wrapping arithmetic.
    pub fn text(&self, at: usize) -> &str {
        self.list.get(at).map_or("", |token| &self.source[token.bytes.clone()])
    }

    /// The text `distance` tokens before `at`.
    pub fn before(&self, at: usize, distance: usize) -> &str {
        self.text(at.wrapping_sub(distance))
    }

    pub fn partner(&self, at: usize) -> usize {
        self.list.get(at).map_or(at, |token| token.partner)
    }

    pub fn parent(&self, at: usize) -> Option<usize> {
        self.list.get(at)?.parent
    }

    /// Past the last token it is the end of the script.
    pub fn position(&self, at: usize) -> Position {
        self.list.get(at).map_or(Position { line: i32::MAX as u32, column: 0 }, |token| token.position)
    }

    /// The token that starts at `position`, else the one before it.
    pub fn at(&self, position: Position) -> usize {
        self.list.partition_point(|token| token.position <= position).saturating_sub(1)
    }

    /// Just past a token that has no line end in it.
    pub fn end_position(&self, at: usize) -> Position {
        let start = self.position(at);
        Position { column: start.column.saturating_add(self.text(at).encode_utf16().count() as u32), ..start }
    }

    /// The tokens that start in a stretch of the text.
    pub fn between(&self, stretch: Range<Position>) -> Range<usize> {
        let index = |position: Position| self.list.partition_point(|token| token.position < position);
        index(stretch.start)..index(stretch.end)
    }

    pub fn bytes(&self, at: usize) -> Range<usize> {
        self.list.get(at).map_or(self.source.len()..self.source.len(), |token| token.bytes.clone())
    }

    pub fn is_word(&self, at: usize) -> bool {
        self.list.get(at).is_some_and(|token| token.is_word)
    }

    /// The brackets that are open around a token, innermost first.
    pub fn brackets_around(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parent(at), |bracket| self.parent(*bracket))
    }

    /// Whether the token may name a variable: it is a word, and not a property.
    pub fn is_variable(&self, at: usize) -> bool {
        self.is_word(at) && !matches!(self.before(at, 1), "." | "?.")
    }

    /// Whether the `[` at `at` indexes what comes before it.
    pub fn is_subscript(&self, at: usize) -> bool {
        let is_declared = matches!(self.before(at, 1), "let" | "const" | "var");
        (self.is_word(at.wrapping_sub(1)) && !is_declared) || matches!(self.before(at, 1), ")" | "]" | "?.")
    }

    /// The tokens of a range, without those inside its brackets.
    pub fn side_by_side(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |at| Some(self.after(*at))).take_while(move |at| *at < range.end)
    }

    /// The tokens that lie directly in a bracket.
    pub fn inside(&self, bracket: usize) -> impl Iterator<Item = usize> {
        self.side_by_side(bracket + 1..self.partner(bracket))
    }

    pub fn source_of(&self, range: Range<usize>) -> &str {
        let ends = self.list.get(range.start).zip(self.list.get(range.end.wrapping_sub(1)));
        ends.and_then(|(first, last)| self.source.get(first.bytes.start..last.bytes.end)).unwrap_or_default()
    }

    /// The token after this one, or after the whole of a bracket that opens here.
    pub fn after(&self, at: usize) -> usize {
        self.partner(at).max(at) + 1
    }
}

fn is_word_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '$' | '#')
}

struct Lexer<'a> {
    source: &'a str,
    at: usize,
    position: Position,
    list: Vec<Token>,
    open: Vec<usize>,
}

impl<'a> Lexer<'a> {
    fn run(&mut self) {
        while let Some(first) = self.rest().chars().next() {
            let rest = self.rest();
            match first {
                _ if first.is_whitespace() || first == '\u{feff}' => self.skip(first.len_utf8()),
                _ if rest.starts_with("//") || (self.at == 0 && rest.starts_with("#!")) => {
                    self.skip(rest.find(LINE_ENDS).unwrap_or(rest.len()));
                }
                _ if rest.starts_with("/*") => self.skip(rest[2..].find("*/").map_or(rest.len(), |end| end + 4)),
                '/' if self.expects_operand() => self.push(literal_length(rest, '/')),
                '"' | '\'' => self.push(literal_length(rest, first)),
                '`' => self.template(1),
                '(' | '[' | '{' => self.open_bracket(1),
                ')' | ']' | '}' => {
                    if self.close_bracket() == "${" {
                        self.template(0);
                    }
                }
                _ if is_word_letter(first) => self.push(rest.find(|next| !is_word_letter(next)).unwrap_or(rest.len())),
                _ => {
                    let long = LONG_SIGNS.iter().find(|sign| sign.starts_with(first) && rest.starts_with(*sign));
                    self.push(long.map_or(first.len_utf8(), |sign| sign.len()));
                }
            }
        }
    }

    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn text(&self, index: usize) -> &'a str {
        self.list.get(index).map_or("", |token| &self.source[token.bytes.clone()])
    }

    fn expects_operand(&self) -> bool {
        let Some(last) = self.list.last() else { return true };
        match self.text(self.list.len() - 1) {
            ")" => matches!(self.text(last.partner.wrapping_sub(1)), "if" | "while" | "for"),
            "]" | "++" | "--" => false,
            word if last.is_word => BEFORE_OPERAND.contains(&word),
            other => !other.ends_with(['"', '\'', '`']),
        }
    }

    /// Takes a template's text, from `skip` bytes on, up to its end or its next `${`.
    fn template(&mut self, skip: usize) {
        let rest = self.rest();
        let mut letters = rest.char_indices().skip(skip);
        while let Some((at, letter)) = letters.next() {
            match letter {
                '\\' => drop(letters.next()),
                '`' => return self.push(at + 1),
                '$' if rest[at..].starts_with("${") => {
                    self.skip(at);
                    return self.open_bracket(2);
                }
                _ => {}
            }
        }
        self.skip(rest.len());
    }

    fn open_bracket(&mut self, length: usize) {
        self.push(length);
        self.open.push(self.list.len() - 1);
    }

    /// Returns the text of the bracket that it closes.
    fn close_bracket(&mut self) -> &'a str {
        let (opener, closer) = (self.open.pop(), self.list.len());
        self.push(1);
        let Some(opener) = opener else { return "" };
        (self.list[opener].partner, self.list[closer].partner) = (closer, opener);
        self.text(opener)
    }

    fn push(&mut self, length: usize) {
        let (partner, parent) = (self.list.len(), self.open.last().copied());
        let text = &self.rest()[..length];
        let is_word = text.starts_with(is_word_letter) && !text.ends_with('`');
        self.list.push(Token { bytes: self.at..self.at + length, is_word, position: self.position, partner, parent });
        self.skip(length);
    }

    /// V8 counts columns in UTF-16 units.
    fn skip(&mut self, length: usize) {
        let rest = self.rest();
        for (at, letter) in rest[..length].char_indices() {
            match letter {
                '\r' if rest[at..].starts_with("\r\n") => {}
                _ if LINE_ENDS.contains(&letter) => self.position = self.position.next_line(),
                _ => self.position.column += letter.len_utf16() as u32,
            }
        }
        self.at += length;
    }
}

/// The length of the string or regular expression that `text` starts with. A line's end bounds the harm of a misread.
fn literal_length(text: &str, quote: char) -> usize {
    let mut letters = text.char_indices().skip(1);
    let mut in_class = false;
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' if text[at..].starts_with("\\\r\n") => drop(letters.nth(1)),
            '\\' => drop(letters.next()),
            '\n' | '\r' => return at,
            '[' | ']' if quote == '/' => in_class = letter == '[',
            _ if letter == quote && !in_class => return at + 1,
            _ => {}
        }
    }
    text.len()
}
