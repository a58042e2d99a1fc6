//! What a script's text says and V8 does not: where its functions are, and whether a place catches or awaits.

mod bindings;
mod effects;
mod expressions;
mod first_use;
mod lines;
mod modules;
mod spot;
mod statements;
mod tokens;
mod waits;

use std::ops::Range;

pub use self::expressions::{
    Callee, for_eval, is_assignment, outermost_callee, root_variable, variables_of, without_await,
};
pub use self::lines::stays_in_block;
pub use self::modules::{Holder, Import};
pub use self::spot::Spot;
use self::tokens::Tokens;
use super::protocol::Position;
pub use first_use::Use;

const STATEMENTS: [&str; 7] = ["if", "for", "while", "switch", "catch", "with", "await"];
const ANONYMOUS: &str = "<anonymous>";

pub struct Outline {
    tokens: Tokens,
    /// In order of their starts.
    functions: Vec<Function>,
}

/// Every field is in token indices.
struct Function {
    /// From the parameters to the end of the body.
    extent: Range<usize>,
    body: usize,
    is_async: bool,
    is_generator: bool,
    /// Its own name, and the one that it is assigned to.
    names: [Option<usize>; 2],
}

/// Where calls of a function begin.
#[derive(Debug, PartialEq)]
pub struct Entrance {
    /// The first place to stop from here on runs first.
    pub start: Position,
    /// The function opens with a loop, so that place runs again on each pass.
    pub repeats: bool,
    /// The function's own places lie in here, up to and including the end.
    pub span: Range<Position>,
    pub is_async: bool,
    pub is_generator: bool,
}

impl Outline {
    pub fn new(source: String) -> Self {
        let tokens = Tokens::new(source);
        let mut functions: Vec<_> = (0..tokens.len()).filter_map(|at| function_at(&tokens, at)).collect();
        functions.sort_by_key(|function| function.extent.start);
        Self { tokens, functions }
    }

    /// The functions called `name`, which may be `owner.name` for a method or property.
    pub fn entrances(&self, name: &str) -> Vec<Entrance> {
        let mut parts = name.rsplit('.').filter(|part| *part != "prototype");
        let (name, owner) = (parts.next().unwrap_or_default(), parts.next());
        let fits = |at: &usize| {
            let text = self.tokens.text(*at).trim_matches(['"', '\'']);
            match owner {
                Some(owner) => text == name && self.is_owner(owner, *at),
                None => text == name || (text == "constructor" && self.is_owner(name, *at)),
            }
        };
        let named = self.functions.iter().filter(|function| match name {
            ANONYMOUS => self.name_token(function).is_none(),
            _ => function.names.iter().flatten().any(fits),
        });
        named
            .map(|function| self.entrance(function))
            .filter(|entrance| !self.is_export_getter(entrance.start))
            .collect()
    }

    /// Those of the named functions, and of the others that are in no named one.
    pub fn recorded_entrances(&self) -> Vec<Entrance> {
        let (mut entrances, mut named_until) = (Vec::new(), 0);
        for function in &self.functions {
            let entrance = self.entrance(function);
            if self.is_wrapper(entrance.span.start) || self.is_export_getter(entrance.start) {
                continue;
            }
            if self.name_token(function).is_some() {
                named_until = function.extent.end.max(named_until);
            } else if function.extent.start < named_until {
                continue;
            }
            entrances.push(entrance);
        }
        entrances
    }

    fn name_token(&self, function: &Function) -> Option<usize> {
        function.names.into_iter().flatten().find(|at| self.tokens.is_word(*at) && self.tokens.text(*at) != "function")
    }

    /// The name of the function that starts at `start`, with its class.
    pub fn name_of(&self, start: Position) -> Option<String> {
        let (tokens, at) = (&self.tokens, self.name_token(self.function(start)?)?);
        let class = tokens.parent(at).and_then(|brace| self.class_of(brace));
        let owner = class.and_then(|class| match tokens.text(class + 1) {
            "{" | "extends" => assigned_name(tokens, class),
            _ => Some(class + 1),
        });
        Some(owner.into_iter().chain([at]).map(|at| tokens.text(at)).collect::<Vec<_>>().join("."))
    }

    /// Those of the functions called `name` that a module may export. A class's method counts only if there is no other.
    pub fn exported_entrances(&self, name: &str) -> Vec<Entrance> {
        let mut entrances = self.entrances(name);
        let is_method = |entrance: &Entrance| {
            let brace = self.tokens.parent(self.tokens.at(entrance.span.start));
            brace.is_some_and(|brace| self.class_of(brace).is_some())
        };
        if !entrances.iter().all(is_method) {
            entrances.retain(|entrance| !is_method(entrance));
        }
        entrances
    }

    /// The keyword of the class whose body opens at `brace`.
    fn class_of(&self, brace: usize) -> Option<usize> {
        let tokens = &self.tokens;
        let head = (brace.saturating_sub(12)..brace).rev().take_while(|at| !matches!(tokens.text(*at), "{" | "}"));
        head.into_iter().find(|at| tokens.text(*at) == "class")
    }

    fn entrance(&self, function: &Function) -> Entrance {
        let tokens = &self.tokens;
        let has_block = tokens.text(function.body) == "{";
        let mut first = if has_block { self.past_declarations(function.body + 1) } else { function.body };
        let mut repeats = matches!(tokens.text(first), "while" | "do");
        if tokens.text(first) == "for" {
            let head = first + 1 + usize::from(tokens.text(first + 1) == "await");
            let mut inside = (head..tokens.partner(head)).filter(|at| tokens.parent(*at) == Some(head));
            repeats = tokens.text(head + 1) == ";";
            // The loop's variable is assigned on each pass, but what it walks is evaluated once.
            let divider = inside.find(|at| matches!(tokens.text(*at), "of" | "in" | ";"));
            first = divider.filter(|at| tokens.text(*at) != ";").unwrap_or(first);
        }
        // An arrow that returns an arrow is entered from its parameters, which lie outside the inner one.
        let start = if first == function.body { function.extent.start } else { first };
        let (is_async, is_generator) = (function.is_async, function.is_generator);
        let span = self.span(function);
        Entrance { start: tokens.position(start), repeats, span, is_async, is_generator }
    }

    fn span(&self, function: &Function) -> Range<Position> {
        self.tokens.position(function.extent.start)..self.tokens.position(function.extent.end)
    }

    /// Declarations of functions run nothing, and a search for a place that began in one would stay in it.
    fn past_declarations(&self, mut at: usize) -> usize {
        while let Some(declared) = self.declaration_at(at) {
            at = declared.extent.end;
        }
        at
    }

    fn declaration_at(&self, at: usize) -> Option<&Function> {
        let declares = self.tokens.text(at + usize::from(self.tokens.text(at) == "async")) == "function";
        self.functions.get(self.functions.partition_point(|function| function.extent.start <= at)).filter(|_| declares)
    }

    /// Whether `owner` is the class or object with the member at `member`, or a variable that holds an instance of it.
    fn is_owner(&self, owner: &str, member: usize) -> bool {
        let tokens = &self.tokens;
        let holders = if tokens.before(member, 1) == "." {
            vec![tokens.before(member, if tokens.before(member, 2) == "prototype" { 4 } else { 2 })]
        } else {
            let Some(brace) = tokens.parent(member) else { return false };
            if let Some(class) = compiled_class(tokens, brace) {
                return tokens.text(class) == owner;
            }
            let class = self.class_of(brace);
            let assigned = assigned_name(tokens, class.unwrap_or(brace));
            // In `Cart.prototype = {`, the owner is `Cart`.
            let assigned = assigned.map(|at| if tokens.text(at) == "prototype" { at.wrapping_sub(2) } else { at });
            [class.map(|at| at + 1), assigned].into_iter().flatten().map(|at| tokens.text(at)).collect()
        };
        let made_by =
            |at: usize| tokens.text(at) == owner && tokens.text(at + 1) == "=" && tokens.text(at + 2) == "new";
        holders.contains(&owner) || (0..tokens.len()).any(|at| made_by(at) && holders.contains(&tokens.text(at + 3)))
    }

    /// The function that V8 says starts at `start`; `None` for the script's top level.
    fn function(&self, start: Position) -> Option<&Function> {
        self.functions.get(self.function_index(start)?)
    }

    fn function_index(&self, start: Position) -> Option<usize> {
        // V8 starts an async arrow at its `async`.
        let at = self.tokens.at(start);
        let at = at + usize::from(self.tokens.text(at) == "async" && self.tokens.text(at + 1) != "=>");
        self.functions.binary_search_by_key(&at, |function| function.extent.start).ok()
    }

    fn function_around(&self, position: Position) -> Option<&Function> {
        self.functions.get(self.index_around(self.tokens.at(position))?)
    }

    fn index_around(&self, at: usize) -> Option<usize> {
        let started = self.functions.partition_point(|function| function.extent.start <= at);
        self.functions[..started].iter().rposition(|function| function.extent.contains(&at))
    }

    /// Whether the place is in one of the getters with which esbuild exports, which it maps to the first line.
    pub fn is_export_getter(&self, position: Position) -> bool {
        let tokens = &self.tokens;
        tokens.brackets_around(tokens.at(position)).take(2).any(|call| tokens.before(call, 1) == "__export")
    }

    pub fn is_top_level(&self, position: Position) -> bool {
        self.function_around(position)
            .is_none_or(|function| self.is_wrapper(self.tokens.position(function.extent.start)))
    }

    pub fn is_async_function(&self, start: Position) -> bool {
        self.function(start).is_some_and(|function| function.is_async)
    }

    pub fn is_async(&self, position: Position) -> bool {
        self.function_around(position).is_some_and(|function| function.is_async)
    }

    /// Whether the promise from the call at `position` is awaited or returned as it is, so that its rejection goes on.
    pub fn passes_on(&self, position: Position) -> bool {
        let tokens = &self.tokens;
        let mut at = tokens.at(position);
        let arguments = if tokens.text(at) == "(" { at } else { at + 1 };
        if tokens.text(arguments) != "(" || matches!(tokens.text(tokens.partner(arguments) + 1), "." | "?.") {
            return false;
        }
        while !matches!(tokens.before(at, 1), "await" | "return" | "=>") {
            match tokens.before(at, 1) {
                ")" | "]" => at = tokens.partner(at - 1),
                "." | "?." => at -= 1,
                _ if tokens.is_word(at.wrapping_sub(1)) => at -= 1,
                _ => return false,
            }
        }
        true
    }

    /// The word at the place, or the two words of `new Thing`.
    pub fn words_at(&self, position: Position) -> [&str; 2] {
        let at = self.tokens.at(position);
        if self.tokens.position(at) == position { [self.tokens.text(at), self.tokens.text(at + 1)] } else { ["", ""] }
    }

    /// The variables that the function starting at `start` may mention.
    pub fn mentions(&self, start: Position) -> Vec<&str> {
        let extent = self.function(start).map_or(0..0, |function| function.extent.clone());
        let variables = extent.filter(|at| self.tokens.is_variable(*at));
        let mut words: Vec<_> = variables.map(|at| self.tokens.text(at)).collect();
        words.sort_unstable();
        words.dedup();
        words
    }

    /// Whether some function has both places in it.
    pub fn are_in_one_function(&self, first: Position, second: Position) -> bool {
        self.functions.iter().any(|Function { extent, .. }| {
            let span = self.tokens.position(extent.start)..=self.tokens.end_position(extent.end - 1);
            span.contains(&first) && span.contains(&second)
        })
    }

    /// Whether the scope that starts at `start` is the file's own.
    pub fn opens_file(&self, start: Position) -> bool {
        start == Position::default() || self.is_wrapper(start)
    }

    /// Vitest and tsx wrap each file in a function, which they open on a first line of their own. Jest 29 opens its
    /// function just before the file's text.
    fn is_wrapper(&self, start: Position) -> bool {
        let tokens = &self.tokens;
        let by_vitest = tokens.text(2) == "async" && tokens.text(4).starts_with("__vi");
        let by_tsx = tokens.text(0) == "__filename" && tokens.text(1) == "=";
        let by_jest = tokens.text(2) == "\"Object.<anonymous>\"" && start <= tokens.position(5);
        ((by_vitest || by_tsx) && start.line == 0) || by_jest
    }
}

/// The function whose arrow or opening brace is at `at`.
fn function_at(tokens: &Tokens, at: usize) -> Option<Function> {
    let parameters = tokens.partner(at.checked_sub(1)?);
    if tokens.text(at) == "=>" {
        let is_async = tokens.before(parameters, 1) == "async";
        let names = [None, assigned_name(tokens, parameters - usize::from(is_async))];
        let extent = parameters..arrow_end(tokens, at + 1);
        return Some(Function { extent, body: at + 1, is_async, is_generator: false, names });
    }
    if tokens.text(at) != "{" || tokens.before(at, 1) != ")" {
        return None;
    }
    let name = parameters.checked_sub(1)?;
    // A `catch` that follows no `try` block is a method, as a promise has.
    let is_method = tokens.text(name) == "catch" && tokens.before(tokens.partner(name.wrapping_sub(1)), 1) != "try";
    let is_keyword = STATEMENTS.contains(&tokens.text(name)) && !is_method;
    if (is_keyword && tokens.before(name, 1) != "function") || tokens.before(name, 1) == "extends" {
        return None;
    }
    let mut head = tokens.partner(name).min(name);
    let is_generator = tokens.text(name) == "*" || tokens.before(head, 1) == "*";
    for word in ["*", "function", "async"] {
        head -= usize::from(tokens.before(head, 1) == word);
    }
    let names = [Some(name), assigned_name(tokens, head)];
    let is_async = tokens.text(head) == "async" && head != name;
    Some(Function { extent: parameters..tokens.partner(at) + 1, body: at, is_async, is_generator, names })
}

fn arrow_end(tokens: &Tokens, body: usize) -> usize {
    if tokens.text(body) == "{" {
        return tokens.partner(body) + 1;
    }
    tokens.operand_end(body)
}

/// The name in `name = value` or `name: value`, where the value starts at `value` or is wrapped as `wrap(value)`.
fn assigned_name(tokens: &Tokens, value: usize) -> Option<usize> {
    if let Some(brace) = tokens.parent(value).filter(|brace| compiled_class(tokens, *brace).is_some()) {
        return Some(brace + 3);
    }
    // esbuild wraps every function as `__name(value, "name")`.
    let value = if tokens.before(value, 2) == "__name" { value - 2 } else { value };
    match tokens.before(value, 1) {
        "=" | ":" => value.checked_sub(2),
        "default" => value.checked_sub(1),
        _ => None,
    }
}

/// The class in Babel's `_createClass(Cart, [{key: "total", value: function}])`, for the brace of a member.
fn compiled_class(tokens: &Tokens, brace: usize) -> Option<usize> {
    let call = tokens.brackets_around(brace).nth(1)?;
    (tokens.before(call, 1) == "_createClass" && tokens.text(brace + 1) == "key").then_some(call + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    const SOURCE: &str = r#"const note = "function plain() {", pattern = /[/{]function plain(/; // function plain() {
function plain(a) { return `${a / 2} } ${`{`}`; }
const arrow = async (x) => x + 1
class Cart extends mix(Base) { constructor() { a(); } async total() { try { await b.c(1); } catch { d().e(); } } }
const tools = { total: function () { f(); }, twice(x) { while (x) g(); } };
Old.prototype.total = function () { try { h(); } finally { try { list.map(() => i()); } catch {} } };
const cart = new Cart();"#;

    fn place(text: &str) -> Position {
        let (line, column) = SOURCE.lines().enumerate().find_map(|(line, all)| Some((line, all.find(text)?))).unwrap();
        Position { line: line as u32, column: column as u32 }
    }

    #[test]
    fn functions_are_found_by_name_and_owner() {
        let outline = Outline::new(SOURCE.into());
        let lines = |name| outline.entrances(name).iter().map(|entrance| entrance.start.line).collect::<Vec<_>>();
        assert_eq!(lines("plain"), [1]);
        assert_eq!(lines("arrow"), [2]);
        assert_eq!(lines("total"), [3, 4, 5]);
        assert_eq!([lines("Cart.total"), lines("cart.total"), lines("Cart")], [[3], [3], [3]]);
        assert_eq!([lines("tools.total"), lines("Old.prototype.total")], [[4], [5]]);
        assert_eq!([lines("mix"), lines("while"), lines("Cart.twice")], [[0; 0]; 3]);
        let twice: Vec<_> = outline.entrances("twice").iter().map(|it| (it.start, it.repeats)).collect();
        assert_eq!(twice, [(place("while"), true)]);
    }

    #[test]
    fn functions_are_found_in_a_class_that_babel_has_compiled() {
        let outline = Outline::new(r#"_createClass(Cart, [{key: "size", get: function get() { a(); }}]);"#.into());
        assert_eq!(["Cart.size", "size", "Box.size"].map(|name| outline.entrances(name).len()), [1, 1, 0]);
    }

    #[test]
    fn places_know_what_surrounds_them() {
        let outline = std::rc::Rc::new(Outline::new(SOURCE.into()));
        assert_eq!(
            ["c(1)", "d()", "h()", "map(", "i()"].map(|at| Spot::new(outline.clone(), None, place(at)).catches()),
            [true, false, false, true, false]
        );
        assert_eq!(["c(1)", "d()", "h()"].map(|at| outline.passes_on(place(at))), [true, false, false]);
        assert_eq!(["x + 1", "d()", "f()"].map(|at| outline.is_async(place(at))), [true, true, false]);
        assert_eq!(["class", "x + 1", "new Cart"].map(|at| outline.is_top_level(place(at))), [true, false, true]);
    }

    #[test]
    fn shuffled_text_gives_places_inside_the_script() {
        let pieces: Vec<_> = SOURCE.split_inclusive([' ', '(', '`', '/']).chain(["é😀", "\\", "\r\n"]).collect();
        for seed in 0..2000 {
            let mut random = Random::new(seed);
            let text: String = (0..random.below(40)).map(|_| pieces[random.below(pieces.len())]).collect();
            let outline = std::rc::Rc::new(Outline::new(text));
            let position = Position { line: 0, column: random.below(80) as u32 };
            outline.passes_on(position);
            outline.entrances("Cart.total");
            outline.entrances("plain");
            outline.imports_of("note");
            outline.is_in_one_body(position..position.next_line());
            outline.loop_places(position..position.next_line(), true);
            outline.owner_of(position..position.next_line(), true);
            let spot = Spot::new(outline.clone(), None, position);
            let _ = (
                spot.catches(),
                spot.landings(),
                spot.guard(),
                spot.statement(),
                spot.deferred_return(),
                spot.unset_names(),
                spot.cancelling_jumps(),
                spot.may_change_objects_after_call(),
            );
            assert!(
                outline.functions.iter().all(|function| function.extent.end <= outline.tokens.len()),
                "seed {seed}"
            );
        }
    }
}
