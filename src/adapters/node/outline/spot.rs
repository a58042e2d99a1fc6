//! A place in a running function: which statements lie around it, and where the function can go from there.

use std::ops::Range;
use std::rc::Rc;

use super::tokens::Tokens;
use super::{Function, Outline};
use crate::adapters::node::protocol::Position;

/// Each landing costs a breakpoint, so a very long statement gives only this many.
const MAX_LANDINGS: usize = 256;

pub struct Spot {
    pub(super) outline: Rc<Outline>,
    /// An index into the outline's functions; `None` at the top level.
    function: Option<usize>,
    pub(super) at: usize,
}

/// The innermost block whose exceptions go to a `catch` or `finally` of the same function.
pub struct Guard {
    pub block: Range<Position>,
    pub catch: Option<Range<Position>>,
}

impl Spot {
    /// `start` is where V8 says that the function starts. Without it, a function that starts at `position` is taken
    /// for the one that runs.
    pub fn new(outline: Rc<Outline>, start: Option<Position>, position: Position) -> Self {
        let at = outline.tokens.at(position);
        let function = match start {
            Some(start) => outline.function_index(start),
            None => outline.index_around(at),
        };
        Self { outline, function, at }
    }

    pub(super) fn tokens(&self) -> &Tokens {
        &self.outline.tokens
    }

    pub(super) fn function(&self) -> Option<&Function> {
        self.outline.functions.get(self.function?)
    }

    pub fn is_async(&self) -> bool {
        self.function().is_some_and(|function| function.is_async)
    }

    pub fn is_generator(&self) -> bool {
        self.function().is_some_and(|function| function.is_generator)
    }

    pub fn position(&self) -> Position {
        self.tokens().position(self.at)
    }

    pub fn word(&self) -> &str {
        self.tokens().text(self.at)
    }

    /// Whether what is thrown under this call becomes a promise's rejection.
    pub fn makes_promise(&self) -> bool {
        let tokens = self.tokens();
        tokens.text(self.at + 1) == "Promise" || (tokens.before(self.at, 2) == "Promise" && self.word() == "try")
    }

    /// Whether the promise of this call is awaited or returned as it is.
    pub fn passes_on(&self) -> bool {
        self.outline.passes_on(self.position())
    }

    /// The brackets that are open here within the function, innermost first.
    fn brackets(&self) -> impl Iterator<Item = usize> {
        let body = self.function().map_or(0, |function| function.body);
        self.tokens().brackets_around(self.at).take_while(move |bracket| *bracket >= body)
    }

    /// The first token in each block around the place, innermost first. An object literal passes for a block.
    pub(super) fn blocks(&self) -> Vec<usize> {
        let braces = self.brackets().filter(|bracket| self.tokens().text(*bracket) == "{");
        braces.map(|brace| brace + 1).chain(self.function.is_none().then_some(0)).collect()
    }

    /// The statements around the place, innermost first.
    pub(super) fn statements(&self) -> Vec<Range<usize>> {
        let tokens = self.tokens();
        let mut statements = Vec::new();
        for mut start in self.blocks().into_iter().rev() {
            while start <= self.at {
                let end = tokens.statement_end(start).max(start + 1);
                if end <= self.at {
                    start = end;
                    continue;
                }
                statements.push(start..end);
                start = match tokens.text(start) {
                    "if" | "for" | "while" | "with" => tokens.after(tokens.head_of(start)),
                    "do" => start + 1,
                    _ => break,
                };
            }
        }
        statements.reverse();
        statements
    }

    pub(super) fn span(&self, tokens: Range<usize>) -> Range<Position> {
        self.tokens().position(tokens.start)..self.tokens().position(tokens.end)
    }

    /// The block of the `catch` that follows the block of a `try`.
    fn catch_after(&self, brace: usize) -> Option<usize> {
        let tokens = self.tokens();
        let keyword = tokens.after(brace);
        let has_catch = tokens.before(brace, 1) == "try" && tokens.text(keyword) == "catch";
        has_catch.then(|| if tokens.text(keyword + 1) == "(" { tokens.after(keyword + 1) } else { keyword + 1 })
    }

    fn has_finally(&self, brace: usize) -> bool {
        self.tokens().text(self.tokens().after(self.catch_after(brace).unwrap_or(brace))) == "finally"
    }

    /// Whether a `catch` of this function covers the place.
    pub fn catches(&self) -> bool {
        self.brackets().any(|brace| self.catch_after(brace).is_some())
    }

    pub fn guard(&self) -> Option<Guard> {
        let brace = self.brackets().find(|brace| self.catch_after(*brace).is_some() || self.has_finally(*brace))?;
        let block = |brace: usize| self.span(brace..self.tokens().after(brace));
        Some(Guard { block: block(brace), catch: self.catch_after(brace).map(block) })
    }

    /// Whether a `return` from here has code to run first: a `finally`, or the closing of an iterator. V8 then has no
    /// place where the function returns, so it neither shows the value nor ends a step in the caller.
    pub(super) fn defers_return(&self) -> bool {
        let tokens = self.tokens();
        let is_for_of = |statement: &Range<usize>| {
            let head = tokens.head_of(statement.start);
            tokens.text(statement.start) == "for" && tokens.inside(head).any(|at| tokens.text(at) == "of")
        };
        self.brackets().any(|brace| self.has_finally(brace)) || self.statements().iter().any(is_for_of)
    }

    /// Whether the function can end from here without passing another of V8's places.
    pub fn may_end_unseen(&self) -> bool {
        self.deferred_return().is_some() || self.is_in_finally()
    }

    pub fn is_in_throw(&self) -> bool {
        self.statements().first().is_some_and(|it| self.tokens().text(it.start) == "throw")
    }

    /// Whether the statement returns one variable or literal, or nothing.
    pub fn is_bare_return(&self) -> bool {
        self.statements().first().is_some_and(|it| self.tokens().text(it.start) == "return" && it.len() <= 3)
    }

    pub fn is_in_finally(&self) -> bool {
        self.finally_braces().next().is_some()
    }

    fn finally_braces(&self) -> impl Iterator<Item = usize> {
        self.brackets().filter(|brace| self.tokens().before(*brace, 1) == "finally")
    }

    /// Where each `finally` around the place starts, outermost first.
    pub fn finally_blocks(&self) -> Vec<Position> {
        let mut starts: Vec<_> = self.finally_braces().map(|brace| self.tokens().position(brace)).collect();
        starts.reverse();
        starts
    }

    /// How many of those are still around the `catch` that covers the place, if one does.
    pub fn finally_blocks_around_catch(&self) -> Option<usize> {
        let catching = self.brackets().find(|brace| self.catch_after(*brace).is_some())?;
        Some(self.finally_braces().filter(|brace| *brace < catching).count())
    }

    /// How many are still around the target of the `break` or `continue` here, if it leaves any. That cancels the
    /// `return` or the exception for which they run.
    pub fn finally_blocks_around_target(&self) -> Option<usize> {
        let left = self.finally_braces().filter(|brace| self.jumps_out_of(*brace)).count();
        (left > 0 && self.word() != "return").then(|| self.finally_braces().count() - left)
    }

    /// Whether the statement that starts here is a jump out of the block, which is around it.
    fn jumps_out_of(&self, block: usize) -> bool {
        let (tokens, label) = (self.tokens(), self.at + 1);
        let targets: &[&str] = match self.word() {
            "return" => &[],
            "break" | "continue" if tokens.is_word(label) && tokens.position(label).line == self.position().line => {
                return !(block..self.at).any(|at| tokens.text(at) == tokens.text(label) && tokens.text(at + 1) == ":");
            }
            "break" => &["for", "while", "do", "switch"],
            "continue" => &["for", "while", "do"],
            _ => return false,
        };
        !self.statements().iter().any(|around| around.start > block && targets.contains(&tokens.text(around.start)))
    }

    /// The statements by which a `finally` of this function may cancel an exception that is thrown here.
    pub fn cancelling_jumps(&self) -> Vec<Range<Position>> {
        let tokens = self.tokens();
        let mut jumps = Vec::new();
        for brace in self.brackets().filter(|brace| self.has_finally(*brace)) {
            let block = tokens.after(self.catch_after(brace).unwrap_or(brace)) + 1;
            for at in (block..tokens.partner(block)).filter(|at| tokens.is_variable(*at)) {
                let spot = Self { outline: Rc::clone(&self.outline), function: self.function, at };
                if spot.jumps_out_of(block) && self.outline.index_around(at) == self.function {
                    jumps.push(self.span(at..tokens.statement_end(at)));
                }
            }
        }
        jumps
    }

    /// Where breakpoints catch the function, wherever it goes next. V8 moves each on to its next place, so it is enough
    /// to mark the brackets and dividers of every statement around here.
    pub fn landings(&self) -> Vec<Position> {
        let tokens = self.tokens();
        let mut marks = Vec::new();
        let mut ranges = self.statements();
        if let Some(function) = self.function() {
            marks.push(function.extent.end - 1);
            if self.at <= function.body {
                marks.push(function.body);
            }
            if tokens.text(function.body) != "{" {
                ranges.push(function.body..function.extent.end);
            }
        }
        // V8 places a return just past its last token, which an inner function may end with too.
        let returns = ranges.iter().filter(|range| {
            tokens.text(range.start) == "return" || self.function().is_some_and(|it| it.body == range.start)
        });
        let returns: Vec<_> = returns.map(|range| tokens.end_position(range.end - 1)).collect();
        let expressions = self.brackets().filter(|bracket| tokens.text(*bracket) != "{");
        ranges.extend(expressions.map(|bracket| bracket + 1..tokens.partner(bracket)));
        for range in ranges {
            marks.extend([range.end.saturating_sub(1), range.end]);
            for at in tokens.side_by_side(range) {
                self.mark_token(at, &mut marks);
            }
        }
        for mark in &mut marks {
            *mark = self.outline.past_declarations(*mark);
        }
        marks.sort_by_key(|mark| (mark.abs_diff(self.at), *mark));
        marks.dedup();
        marks.truncate(MAX_LANDINGS);
        marks.retain(|mark| *mark < tokens.len() && self.outline.index_around(*mark) == self.function);
        marks.into_iter().map(|mark| tokens.position(mark)).chain(returns).collect()
    }

    fn mark_token(&self, at: usize, marks: &mut Vec<usize>) {
        let tokens = self.tokens();
        match tokens.text(at) {
            "(" => {
                marks.extend([at.saturating_sub(1), at + 1, tokens.partner(at)]);
                marks.extend(tokens.inside(at).filter(|at| matches!(tokens.text(*at), ";" | "of" | "in")));
                // A loop's next pass starts at its variable or its update. V8 moves a breakpoint on in the order of its
                // own code, in which those come late, so they must be marked exactly.
                if tokens.before(at, 1) == "for" || tokens.before(at, 2) == "for" {
                    match tokens.inside(at).filter(|at| tokens.text(*at) == ";").last() {
                        Some(divider) => marks.extend(divider + 1..tokens.partner(at)),
                        None => marks.push(at + 2),
                    }
                }
            }
            "{" => {
                marks.extend([at + 1, tokens.partner(at)]);
                marks.extend(tokens.inside(at).filter(|at| matches!(tokens.text(*at), "case" | "default")));
            }
            "else" | "do" | "," => marks.push(at),
            _ => {}
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// The spot at the `@` in a source of one line.
    pub fn spot(source: &str) -> Spot {
        let position = Position { line: 0, column: source.find('@').unwrap() as u32 };
        Spot::new(Rc::new(Outline::new(source.replace('@', ""))), None, position)
    }

    #[test]
    fn returns_that_v8_does_not_show_are_known() {
        for (body, expected) in [
            ("for (const x of xs) if (x) @return x; return 0", true),
            ("for (const x of xs) if (x) return x; @return 0", false),
            ("for (const x in xs) { @return x }", false),
            ("for (const x of xs) { g(() => { @return x }) }", false),
            ("try { return { a: @g() } } catch {} finally {}", true),
            ("try { g() } catch (e) { @return e } finally {}", true),
            ("try { @return 1 } catch {}", false),
            ("try { g() } finally { @h() }", true),
        ] {
            assert_eq!(spot(&format!("function f() {{ {body} }}")).may_end_unseen(), expected, "{body}");
        }
    }
}
