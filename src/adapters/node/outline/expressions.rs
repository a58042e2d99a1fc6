//! What can be told of an expression that the user has typed.

use super::tokens::Tokens;

/// The words that may come before an expression's first variable.
const PREFIX_WORDS: [&str; 6] = ["typeof", "void", "new", "await", "in", "instanceof"];

/// The text as `eval` needs it, which would take an object for a block.
pub fn for_eval(text: &str) -> String {
    let tokens = Tokens::new(text.to_owned());
    if tokens.text(0) == "{" && tokens.after(0) == tokens.len() { format!("({text}\n)") } else { text.to_owned() }
}

/// Whether there is an assignment outside all brackets.
pub fn is_assignment(text: &str) -> bool {
    let tokens = Tokens::new(text.to_owned());
    (1..tokens.len()).any(|at| tokens.parent(at).is_none() && is_assignment_sign(tokens.text(at)))
}

pub fn is_assignment_sign(sign: &str) -> bool {
    sign.ends_with('=') && !matches!(sign, "==" | "===" | "!=" | "!==" | "<=" | ">=")
}

pub fn root_variable(text: &str) -> Option<&str> {
    text.matches(variables_of(text).first()?.as_str()).next()
}

/// The words that may name variables, in order.
pub fn variables_of(text: &str) -> Vec<String> {
    let tokens = Tokens::new(text.to_owned());
    let is_variable = |at: &usize| {
        let word = tokens.text(*at);
        tokens.is_variable(*at)
            && !PREFIX_WORDS.contains(&word)
            && !word.starts_with(|first: char| first.is_ascii_digit())
    };
    (0..tokens.len()).filter(is_variable).map(|at| tokens.text(at).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assignments_are_told_from_their_lookalikes() {
        for assignment in ["x = 1", "n >>= 1", "a.b ??= [1]", "x === 1 || (y = 2), z = 3"] {
            assert!(is_assignment(assignment), "{assignment}");
        }
        for other in ["x === 1", "a >= b", "/a=b/.test(s)", "`${a}=`", "x => x", "f(a = 1)"] {
            assert!(!is_assignment(other), "{other}");
        }
    }

    #[test]
    fn the_root_variable_comes_after_operators_and_literals() {
        assert_eq!(["typeof $a.b", "'k' in cache", "2 * n"].map(root_variable), [Some("$a"), Some("cache"), Some("n")]);
    }
}
