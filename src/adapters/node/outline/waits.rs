//! The functions that a script gives to a test runner, and the statements at which they wait.

use std::ops::Range;
use std::rc::Rc;

use super::{Function, Outline, Spot};
use crate::adapters::node::protocol::Position;

const TESTS: [&str; 4] = ["test", "it", "fit", "specify"];
const HOOKS: [&str; 6] = ["before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll"];
/// With these, TypeScript, esbuild and Babel run a generator as an async function.
const DRIVERS: [&str; 3] = ["__awaiter", "__async", "_asyncToGenerator"];

pub struct TestBody {
    /// Where its parameters start.
    pub start: Position,
    /// Where its body does.
    pub inside: Position,
    pub is_hook: bool,
    pub waits: Vec<Position>,
}

impl Outline {
    /// Those that may fail after they have been suspended or have returned.
    pub fn test_bodies(self: &Rc<Self>) -> Vec<TestBody> {
        let tokens = &self.tokens;
        let mut bodies = Vec::new();
        for (index, function) in self.functions.iter().enumerate() {
            let Some(is_hook) = self.role(function) else { continue };
            let own = |words: &[&str]| -> Vec<usize> {
                let is_word = |at: &usize| words.contains(&tokens.text(*at)) && tokens.is_variable(*at);
                function.extent.clone().filter(is_word).filter(|at| self.index_around(*at) == Some(index)).collect()
            };
            let waits = own(&["await", "yield"]);
            // V8 does not optimise a function that has a breakpoint, so one that may compute for long gets none.
            let computes = own(&["for", "while", "do"]).into_iter().any(|keyword| {
                let statement = keyword..tokens.statement_end(keyword);
                self.is_open_loop(&statement) && !waits.iter().any(|at| statement.contains(at))
            });
            let may_end_later = !waits.is_empty()
                || tokens.text(function.body) != "{"
                || !own(&["return"]).is_empty()
                || !tokens.bound_names(function.extent.start).is_empty();
            let only_drives = own(&DRIVERS).iter().any(|at| *at <= function.body + 2);
            if computes || only_drives || !may_end_later {
                continue;
            }
            let start = tokens.position(function.extent.start);
            let statement_of = |at: usize| {
                let statements = Spot::new(Rc::clone(self), Some(start), tokens.position(at)).statements();
                // An object literal passes for a block, but its members are no statements.
                let is_member = |it: &&Range<usize>| tokens.parent(it.start).is_some_and(|it| self.opens_object(it));
                tokens.position(statements.iter().find(|it| !is_member(it)).map_or(function.body, |it| it.start))
            };
            let mut waits: Vec<Position> = waits.into_iter().map(statement_of).collect();
            waits.dedup();
            bodies.push(TestBody { start, inside: tokens.position(function.body), is_hook, waits });
        }
        bodies
    }

    /// Whether the place is in the statement that starts at `start`, and in no function of that.
    pub fn is_in_statement(&self, start: Position, position: Position) -> bool {
        let (start, at) = (self.tokens.at(start), self.tokens.at(position));
        (start..self.tokens.statement_end(start)).contains(&at) && self.index_around(start) == self.index_around(at)
    }

    fn opens_object(&self, brace: usize) -> bool {
        ["(", "[", ",", "=", "?", "return", "..."].contains(&self.tokens.before(brace, 1))
    }

    /// Whether the loop does something else than walk a collection.
    fn is_open_loop(&self, statement: &Range<usize>) -> bool {
        let tokens = &self.tokens;
        tokens.text(statement.start) != "for"
            || tokens.inside(tokens.head_of(statement.start)).any(|at| tokens.text(at) == ";")
    }

    /// Whether the function is a hook's, if it is that or a test's.
    fn role(&self, function: &Function) -> Option<bool> {
        let tokens = &self.tokens;
        let mut call = tokens.parent(function.extent.start)?;
        if DRIVERS.contains(&tokens.before(call, 1)) {
            let driver = self.index_around(call).map(|index| &self.functions[index]).filter(|it| call <= it.body + 3);
            call = tokens.parent(driver.map_or(call, |driver| driver.extent.start))?;
        }
        let words = self.callee_words(call);
        let has = |names: &[&str]| words.iter().any(|word| names.contains(word));
        (tokens.text(call) == "(" && (has(&TESTS) || has(&HOOKS))).then(|| has(&HOOKS))
    }

    /// The names in what a parenthesis calls, as in `test.each(rows)(` or `(0, runner.test)(`.
    fn callee_words(&self, call: usize) -> Vec<&str> {
        let tokens = &self.tokens;
        let mut words = Vec::new();
        let mut at = call.wrapping_sub(1);
        loop {
            if tokens.text(at) == ")" && tokens.text(tokens.partner(at) + 1) == "0" {
                at -= 1;
            } else if tokens.text(at) == ")" {
                at = tokens.partner(at).wrapping_sub(1);
            } else if tokens.is_word(at) && tokens.before(at, 1) == "." {
                words.push(tokens.text(at));
                at = at.wrapping_sub(2);
            } else {
                words.push(tokens.text(at));
                return words;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first word of each statement that waits, for each body.
    fn waits(source: &str) -> Vec<String> {
        let outline = Rc::new(Outline::new(source.into()));
        let words = |body: TestBody| body.waits.iter().map(|at| outline.words_at(*at)[0]).collect::<Vec<_>>().join(" ");
        outline.test_bodies().into_iter().map(words).collect()
    }

    #[test]
    fn tests_are_found_as_compilers_write_them() {
        assert_eq!(
            waits("it('a', async () => { f(); const a = {b: await g()}; if (a) await h(async () => await 1) })"),
            ["const await"]
        );
        assert_eq!(waits("(0, v.test).each([1])('a', async () => { await f() })"), ["await"]);
        assert_eq!(waits("test('a', () => __awaiter(void 0, function* () { yield f() }))"), ["yield"]);
        assert_eq!(waits("test('a', _asyncToGenerator(function* () { yield f() }))"), ["yield"]);
        assert_eq!(waits("it('a', function (done) { f(done) })"), [""]);
    }

    #[test]
    fn functions_that_cannot_wait_or_may_compute_are_left_alone() {
        assert!(waits("it('a', () => { f() }); describe('b', async () => { await f() })").is_empty());
        assert!(waits("it('a', async () => { for (let i = 0; i < 1e9; i++) f(); await g() })").is_empty());
    }
}
