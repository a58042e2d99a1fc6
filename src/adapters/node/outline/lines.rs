//! What a breakpoint on a line of the text stands for.

use std::ops::Range;

use super::tokens::Tokens;
use super::{Function, Outline};
use crate::adapters::node::protocol::Position;

/// The places that stand for a line with a whole loop on it.
pub struct LoopPlaces {
    /// Passed once when the line starts. Not needed if the other is passed even when the body never runs.
    pub arrival: Option<Position>,
    pub each_pass: Position,
}

impl Outline {
    /// The span of the function that a stretch of text belongs to; `None` for the top level. With `takes_header`, that
    /// is a function that starts in the stretch, if one does.
    pub fn owner_of(&self, stretch: Range<Position>, takes_header: bool) -> Option<Range<Position>> {
        let tokens = self.tokens.between(stretch);
        let starting = self.functions.iter().find(|function| takes_header && tokens.contains(&function.extent.start));
        let around = || self.functions.get(self.index_around(tokens.start)?);
        starting.or_else(around).map(|function| self.span(function))
    }

    /// Whether a stretch is inside a function's body, with no function or class starting or ending in it or beside it.
    pub fn is_in_one_body(&self, stretch: Range<Position>) -> bool {
        let tokens = self.tokens.between(stretch);
        let wider = tokens.start.saturating_sub(1)..tokens.end;
        let is_border =
            |function: &Function| tokens.contains(&function.extent.start) || wider.contains(&(function.extent.end - 1));
        let is_in_class =
            self.tokens.brackets_around(tokens.start).next().is_some_and(|at| self.class_of(at).is_some());
        self.index_around(tokens.start).is_some_and(|index| self.functions[index].body < tokens.start)
            && !is_in_class
            && !self.functions.iter().any(is_border)
            && !tokens.clone().any(|at| self.tokens.text(at) == "class")
    }

    /// Whether one of V8's places, after a stretch that has none, is in the function that the stretch belongs to.
    pub fn may_move(&self, stretch: Range<Position>, takes_header: bool, place: Position) -> bool {
        let at = self.tokens.at(place);
        // Every script has a place at its very end, which is no line of the user's.
        if at + 1 >= self.tokens.len() && self.tokens.position(at) != place {
            return false;
        }
        // V8 places `const f = () => …` at the start of the arrow, though it belongs to the function around that.
        let starts_function = self.function_index(place).is_some();
        let around = self.index_around(at.saturating_sub(usize::from(starts_function)));
        around.map(|index| self.span(&self.functions[index])) == self.owner_of(stretch, takes_header)
    }

    /// For the first loop of a line, if its body starts there too. With `takes_head`, its test is enough.
    pub fn loop_places(&self, line: Range<Position>, takes_head: bool) -> Option<LoopPlaces> {
        let tokens = &self.tokens;
        let line = tokens.between(line);
        let is_loop = |at: &usize| matches!(tokens.text(*at), "for" | "while") && tokens.is_variable(*at);
        let keyword = line.clone().find(is_loop)?;
        let head = tokens.head_of(keyword);
        let body = tokens.after(head) + usize::from(tokens.text(tokens.after(head)) == "{");
        let divider = tokens.inside(head).find(|at| matches!(tokens.text(*at), ";" | "of" | "in"));
        let (arrival, each_pass) = match divider {
            None => (None, head),
            Some(at) if tokens.text(at) == ";" && tokens.text(at + 1) != ";" => (None, at),
            Some(at) => (Some(at), body),
        };
        let has_body = line.contains(&body) && !matches!(tokens.text(body), ";" | "}");
        if !(has_body || (takes_head && each_pass != body)) {
            return None;
        }
        let arrival = if keyword == line.start { arrival } else { Some(line.start) };
        Some(LoopPlaces { arrival: arrival.map(|at| tokens.position(at)), each_pass: tokens.position(each_pass) })
    }
}

/// Whether the brackets that are open at the start of `line` are still open at that of `later`. It needs no more than
/// tokens, so it can be asked of TypeScript.
pub fn stays_in_block(source: String, line: u32, later: u32) -> bool {
    let tokens = Tokens::new(source);
    let first = |line: u32| tokens.between(Position::line_start(line)..Position::line_start(line)).start;
    tokens.parent(first(line)).is_none_or(|bracket| tokens.partner(bracket) >= first(later))
}
