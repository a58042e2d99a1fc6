//! The names that parameters and declarations bind.

use std::ops::Range;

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

    /// Whether a declaration or a parameter of this name is in scope at the place.
    pub fn declares(&self, position: Position, name: &str) -> bool {
        !self.bindings_at(position, |text| text == name).is_empty()
    }

    /// The variables in scope whose names have `name` in them, each with where it is declared. The innermost is last.
    pub fn lookalikes(&self, position: Position, name: &str) -> Vec<(&str, Position)> {
        let mut found = self.bindings_at(position, |text| text.contains(name));
        found.sort_by_key(|at| (self.tokens.brackets_around(*at).count(), *at));
        found.into_iter().map(|at| (self.tokens.text(at), self.tokens.position(at))).collect()
    }

    /// The variables in scope at a place in the function that starts at `start`: its own, and the outer ones that it
    /// mentions.
    pub fn variables_at(&self, position: Position, start: Position) -> (Vec<&str>, Vec<&str>) {
        let (mentioned, extent) = (self.mentions(start), self.function(start).map_or(0..0, |it| it.extent.clone()));
        let mut found = self.bindings_at(position, |text| mentioned.contains(&text));
        found.sort_unstable();
        let names = |is_own: bool| {
            found.iter().filter(|at| extent.contains(at) == is_own).map(|at| self.tokens.text(*at)).collect()
        };
        (names(true), names(false))
    }

    /// The tokens of the wanted names that are in scope at the place.
    fn bindings_at(&self, position: Position, is_wanted: impl Fn(&str) -> bool) -> Vec<usize> {
        let (tokens, at) = (&self.tokens, self.tokens.at(position));
        let around = self.functions.iter().filter(|function| function.extent.contains(&at));
        let mut found: Vec<usize> = around.flat_map(|function| tokens.bound_names(function.extent.start)).collect();
        found.retain(|name| is_wanted(tokens.text(*name)));
        for keyword in (0..tokens.len()).filter(|keyword| tokens.is_variable(*keyword)) {
            let mut names = tokens.declared_names(keyword);
            names.retain(|name| is_wanted(tokens.text(*name)));
            if !names.is_empty() && self.scope_of(keyword).contains(&at) {
                found.extend(names);
            }
        }
        found
    }

    fn scope_of(&self, keyword: usize) -> Range<usize> {
        let tokens = &self.tokens;
        let scope = match (tokens.text(keyword), tokens.parent(keyword)) {
            ("var", _) => self.index_around(keyword).map(|index| self.functions[index].extent.clone()),
            ("catch", _) => Some(keyword..tokens.after(tokens.after(keyword + 1))),
            (_, Some(head)) if tokens.text(head) == "(" => Some(head..tokens.statement_end(tokens.after(head))),
            (_, block) => block.map(|block| block..tokens.after(block)),
        };
        scope.unwrap_or(0..tokens.len())
    }
}

impl Tokens {
    /// The tokens of the names that a keyword declares, if it declares any.
    pub fn declared_names(&self, keyword: usize) -> Vec<usize> {
        let is_expression = matches!(self.before(keyword, 1), "=" | "(" | "," | ":" | "return");
        match self.text(keyword) {
            "function" | "class" if !is_expression => vec![keyword + 1 + usize::from(self.text(keyword + 1) == "*")],
            "catch" if self.text(keyword + 1) == "(" => self.bound_names(keyword + 1),
            "var" | "let" | "const" => {
                let next = |start: &usize| {
                    Some(self.operand_end(*start)).filter(|end| self.text(*end) == ",").map(|end| end + 1)
                };
                std::iter::successors(Some(keyword + 1), next).flat_map(|start| self.bound_names(start)).collect()
            }
            _ => vec![],
        }
    }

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
