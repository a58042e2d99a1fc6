//! What the code at a place does first with a variable. V8 gives that the place of its whole statement.

use super::expressions::is_assignment_sign;
use super::spot::Spot;

const KEYWORDS: &str = "async await break case catch class const continue debugger default delete do else export extends \
    finally for function if import in instanceof let new of return static super switch throw try typeof using var void while \
    with yield";

/// Each makes a condition slower to compile.
const MAX_TELLING: usize = 8;

pub enum Use<'a> {
    Read,
    Call,
    /// It takes a part, or iterates.
    Open,
    CallMethod(&'a str),
}

impl Spot {
    pub fn first_use(&self) -> Option<(&str, Use<'_>)> {
        let (tokens, at) = (self.tokens(), self.at);
        let (word, next) = (self.word(), tokens.text(at + 1));
        let owner_of = |member: usize| match tokens.text(member) {
            "]" => tokens.partner(member).checked_sub(1),
            _ => member.checked_sub(2).filter(|_| tokens.before(member, 1) == "."),
        };
        let is_unpacked = tokens.before(at, 1) == "=" && matches!(tokens.before(at, 2), "}" | "]");
        let after_pattern = tokens.parent(at).map(|bracket| tokens.after(bracket)).filter(|it| tokens.text(*it) == "=");
        let (variable, how) = match owner_of(at) {
            Some(owner) if next == "(" => (owner, Use::CallMethod(word)),
            Some(owner) => (owner, Use::Open),
            None if let Some(sign) = after_pattern => (sign + 1, Use::Open),
            None if word == "[" => (at.checked_sub(1)?, Use::Open),
            None if is_assignment_sign(word) => (owner_of(at.checked_sub(1)?)?, Use::Open),
            None if word == "new" => (at + 1, if tokens.text(at + 2) == "(" { Use::Call } else { Use::Read }),
            None if matches!(next, "=" | "=>" | ":" | "of" | "in") => return None,
            None if next == "(" => (at, Use::Call),
            None if is_unpacked || tokens.before(at, 1) == "of" => (at, Use::Open),
            None => (at, Use::Read),
        };
        Some((self.variable_at(variable)?, how))
    }

    /// The operands at this place, then the nearest of the function's own variables. These tell most passes apart.
    pub fn telling_variables(&self) -> Vec<&str> {
        let (tokens, unset) = (self.tokens(), self.unset_names());
        let is_sign = !tokens.is_word(self.at);
        let nearby = self.at.saturating_sub(3)..=self.at + usize::from(is_sign);
        let start = self.statements().first().map_or(self.at, |statement| statement.start);
        let operands = nearby.filter(|at| *at >= start && !matches!(tokens.text(at + 1), "=" | "=>" | ":" | "of"));
        let mut own: Vec<usize> = self.declarations().iter().map(|declaration| declaration.name).collect();
        own.extend(self.function().into_iter().flat_map(|function| tokens.bound_names(function.extent.start)));
        own.sort_unstable();
        let mut names = vec![];
        for name in operands.chain(own.into_iter().rev()).filter_map(|at| self.variable_at(at)) {
            if names.len() < MAX_TELLING && !unset.contains(&name) && !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    fn variable_at(&self, at: usize) -> Option<&str> {
        let name = self.tokens().text(at);
        let is_name = self.tokens().is_variable(at)
            && !name.starts_with(|first: char| first.is_ascii_digit() || first == '#')
            && !KEYWORDS.split(' ').any(|keyword| keyword == name);
        is_name.then_some(name)
    }
}

#[cfg(test)]
mod tests {
    use crate::adapters::node::outline::spot::tests::spot;

    #[test]
    fn only_variables_that_can_be_read_tell_passes_apart() {
        for (body, expected) in [
            ("return a @+ b", "a b"),
            ("const y = a @* 2", "a"),
            ("for (let i = 0; ; i++) { const c = s[i]; if (c @== 1) { const d = 2 } let later }", "c i"),
            ("return (p, { q }) => { r @+ 1 }", "r q p"),
            ("box.n @= v", "box v"),
            ("first; @g(later)", "g"),
            ("return class extends @Base {}", "Base"),
            ("return { private: a @- 1 }", "a"),
        ] {
            assert_eq!(spot(&format!("function f() {{ {body} }}")).telling_variables().join(" "), expected, "{body}");
        }
    }
}
