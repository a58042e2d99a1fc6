//! Where expressions and statements end, and which statements lie around a place.

use std::ops::Range;

use super::tokens::Tokens;

/// The words after which an expression must go on, even on the next line.
const OPERATOR_WORDS: [&str; 15] = [
    "typeof",
    "void",
    "delete",
    "new",
    "await",
    "in",
    "of",
    "instanceof",
    "let",
    "const",
    "var",
    "function",
    "class",
    "extends",
    "export",
];

impl Tokens {
    /// The token after an expression, which a comma ends.
    pub fn operand_end(&self, start: usize) -> usize {
        let mut at = start;
        while !matches!(self.text(at), "" | "," | ";" | ")" | "]" | "}") {
            at = self.after(at);
            if self.has_implied_semicolon_before(at) {
                break;
            }
        }
        at
    }

    /// The token after an expression or a declaration, with all its commas.
    pub fn expression_end(&self, start: usize) -> usize {
        let mut end = self.operand_end(start);
        while self.text(end) == "," {
            end = self.operand_end(end + 1);
        }
        end
    }

    /// Without a semicolon, a statement ends at a line's end where one operand would follow another.
    fn has_implied_semicolon_before(&self, at: usize) -> bool {
        let last = at - 1;
        if self.position(at).line == self.position(last).line {
            return false;
        }
        let (before, next) = (self.text(last), self.text(at));
        let ends_operand = if self.is_word(last) {
            !OPERATOR_WORDS.contains(&before) || self.before(last, 1) == "."
        } else {
            let is_regex = before.len() > 2 && before.ends_with('/');
            is_regex || before.ends_with([')', ']', '}', '"', '\'', '`']) || matches!(before, "++" | "--")
        };
        let starts_operand = if self.is_word(at) {
            !matches!(next, "in" | "of" | "instanceof" | "extends")
        } else {
            next.starts_with(['"', '\'']) || matches!(next, "++" | "--" | "!") || (next == "{" && before != ")")
        };
        ends_operand && starts_operand
    }

    /// The opening parenthesis of the head of an `if`, a loop or the like.
    pub fn head_of(&self, keyword: usize) -> usize {
        keyword + 1 + usize::from(self.text(keyword + 1) == "await")
    }

    /// The token after the statement that starts at `start`.
    pub fn statement_end(&self, start: usize) -> usize {
        // The `if`s that may still have an `else`, and the `do`s that still need their `while`.
        let mut unfinished = Vec::new();
        let mut at = start;
        'statement: loop {
            let word = self.text(at);
            if matches!(word, "if" | "do") {
                unfinished.push(word);
            }
            match word {
                "if" | "for" | "while" | "with" => at = self.after(self.head_of(at)),
                "do" => at += 1,
                _ => {
                    at = self.unnested_statement_end(at);
                    while let Some(word) = unfinished.pop() {
                        if word == "do" {
                            at = self.past_semicolon(self.after(at + 1));
                        } else if self.text(at) == "else" {
                            at += 1;
                            continue 'statement;
                        }
                    }
                    return at;
                }
            }
        }
    }

    /// For a statement that has others only inside braces. A label or the head of a clause counts as a statement.
    fn unnested_statement_end(&self, start: usize) -> usize {
        let mut first = start;
        while matches!(self.text(first), "export" | "default" | "async") && self.is_word(first + 1) {
            first += 1;
        }
        match self.text(first) {
            "{" => self.after(first),
            "else" | "finally" => first + 1,
            "catch" if self.text(first + 1) == "(" => self.after(first + 1),
            "catch" => first + 1,
            "function" | "class" | "switch" => self.after(self.next_beside(first, "{")),
            "case" => self.next_beside(first, ":") + 1,
            "try" => {
                let mut at = self.after(first + 1);
                while matches!(self.text(at), "catch" | "finally") {
                    at = self.after(self.next_beside(at, "{"));
                }
                at
            }
            _ if self.is_word(first) && self.text(first + 1) == ":" => first + 2,
            _ => self.past_semicolon(self.expression_end(first)).max(start + 1),
        }
    }

    fn past_semicolon(&self, at: usize) -> usize {
        at + usize::from(self.text(at) == ";")
    }

    /// The next token with this text, outside any bracket that opens on the way.
    fn next_beside(&self, start: usize, text: &str) -> usize {
        let mut at = start;
        while at < self.len() && self.text(at) != text {
            at = self.after(at);
        }
        at
    }

    /// The statements that lie side by side from `first` to the end of their block.
    pub fn statements_from(&self, first: usize) -> Vec<Range<usize>> {
        let mut statements = Vec::new();
        let mut start = first;
        while !matches!(self.text(start), "" | "}") {
            let end = self.statement_end(start);
            statements.push(start..end);
            start = end;
        }
        statements
    }
}
