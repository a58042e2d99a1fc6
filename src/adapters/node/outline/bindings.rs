//! The names that parameters and declarations bind.

use super::Outline;
use super::tokens::Tokens;
use crate::adapters::node::protocol::Position;

impl Outline {
    /// The modules that the script imports as `name`, as it spells them.
    pub fn imports_of(&self, name: &str) -> Vec<&str> {
        let tokens = &self.tokens;
        let mut specifiers = Vec::new();
        for at in (0..tokens.len()).filter(|at| tokens.text(*at) == name && tokens.is_variable(*at)) {
            let is_import = matches!(tokens.before(at, 1), "import" | "as");
            if !is_import && tokens.text(at + 1) != "=" {
                continue;
            }
            // Compilers wrap the call, as in `__toESM(require("./helper"))`.
            let end = if is_import { tokens.after(at + 2) + 2 } else { tokens.operand_end(at) };
            let is_specifier = |at: &usize| {
                let is_argument = tokens.before(*at, 1) == "(" && matches!(tokens.before(*at, 2), "require" | "import");
                tokens.text(*at).starts_with(['"', '\'']) && (is_argument || tokens.before(*at, 1) == "from")
            };
            specifiers.extend((at..end).find(is_specifier).map(|at| tokens.text(at).trim_matches(['"', '\''])));
        }
        specifiers
    }

    /// The parameters of the function that starts at `start`, with `this` unless it is an arrow. V8 lists them among the
    /// function's other variables, so they are read from the text that it compiled.
    pub fn parameters(&self, start: Position) -> Vec<&str> {
        let Some(function) = self.function(start) else { return vec![] };
        let bound = self.tokens.bound_names(function.extent.start);
        let mut names: Vec<&str> = bound.into_iter().map(|at| self.tokens.text(at)).collect();
        if self.tokens.before(function.body, 1) != "=>" {
            names.push("this");
        }
        names
    }
}

impl Tokens {
    /// The tokens of the names in a parameter list, a destructuring pattern or a lone name.
    pub fn bound_names(&self, pattern: usize) -> Vec<usize> {
        let mut names = Vec::new();
        let mut patterns = vec![pattern];
        while let Some(pattern) = patterns.pop() {
            if self.is_word(pattern) {
                names.push(pattern);
            }
            if !matches!(self.text(pattern), "(" | "[" | "{") {
                continue;
            }
            let mut element = pattern + 1;
            while element < self.partner(pattern) {
                if self.text(element) == "..." {
                    patterns.push(element + 1);
                } else if self.text(pattern) == "{" && self.text(self.after(element)) == ":" {
                    patterns.push(self.after(element) + 1);
                } else {
                    patterns.push(element);
                }
                element = self.operand_end(element) + 1;
            }
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parameters(source: &str) -> String {
        let outline = Outline::new(source.into());
        let mut names = outline.parameters(outline.tokens.position(outline.functions[0].extent.start));
        names.sort_unstable();
        names.join(" ")
    }

    #[test]
    fn parameters_are_read_through_patterns_and_defaults() {
        let source = "function f(a = g(no, not), {b, key: c = 1, [k]: [, d], ...e}, ...rest) { let local; }";
        assert_eq!(parameters(source), "a b c d e rest this");
        assert_eq!(parameters("const f = x => x + y;"), "x");
    }
}
