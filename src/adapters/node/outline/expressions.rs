//! What can be told of an expression that the user has typed.

use super::Outline;
use super::tokens::Tokens;
use crate::adapters::node::protocol::Position;
use crate::adapters::node::runtime::RUNTIME;

/// The words that may come before an expression's first variable.
const PREFIX_WORDS: [&str; 6] = ["typeof", "void", "new", "await", "in", "instanceof"];

/// The text as `eval` needs it, which would take an object for a block.
pub fn for_eval(text: &str) -> String {
    let tokens = Tokens::new(text.to_owned());
    if tokens.text(0) == "{" && tokens.after(0) == tokens.len() { format!("({text}\n)") } else { text.to_owned() }
}

/// The text with a call of `awaited` in `js/modules.cjs` for each `await` that is in none of its own functions.
pub fn without_await(text: &str) -> String {
    let outline = Outline::new(text.to_owned());
    let tokens = &outline.tokens;
    let mut edits = Vec::new();
    for at in (0..tokens.len()).filter(|at| tokens.text(*at) == "await" && tokens.is_variable(*at)) {
        if outline.index_around(at).is_some()
            || tokens.before(at, 1) == "for"
            || matches!(tokens.text(at + 1), "" | ":")
        {
            continue;
        }
        let last = unary_end(tokens, at + 1) - 1;
        let end = tokens.bytes(last).end;
        edits.push((tokens.bytes(at), format!("{RUNTIME}.modules.awaited({},", tokens.text(last) == ")")));
        edits.push((end..end, ")".to_owned()));
    }
    edits.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    let mut result = text.to_owned();
    for (bytes, replacement) in edits.into_iter().rev() {
        result.replace_range(bytes, &replacement);
    }
    result
}

/// The token after an operand with its prefixes, members, calls and templates.
fn unary_end(tokens: &Tokens, mut at: usize) -> usize {
    while matches!(tokens.text(at), "await" | "new" | "typeof" | "void" | "!" | "-" | "+" | "~") {
        at += 1;
    }
    at = tokens.after(at);
    loop {
        match tokens.text(at) {
            "." | "?." => at = tokens.after(at + 1),
            "(" | "[" | "${" => at = tokens.after(at),
            text if text.ends_with('`') => at += 1,
            _ => return at,
        }
    }
}

/// What a call calls.
pub struct Callee {
    /// The last word before its arguments, or else a bracket.
    pub name: String,
    /// V8 says that the call is at one of these.
    pub places: Vec<Position>,
}

/// That of the last call outside all brackets, or inside a last bracket that only groups or awaits.
pub fn outermost_callee(text: &str) -> Option<Callee> {
    let tokens = Tokens::new(text.to_owned());
    let mut range = 0..tokens.len();
    loop {
        let before: Vec<usize> = tokens.side_by_side(range).collect();
        let count = before.iter().rposition(|at| tokens.text(*at) == "(")?;
        let arguments = before[count];
        if !tokens.is_subscript(arguments) || PREFIX_WORDS.contains(&tokens.before(arguments, 1)) {
            range = arguments + 1..tokens.partner(arguments);
            continue;
        }
        let name = arguments.checked_sub(1 + usize::from(tokens.before(arguments, 1) == "?."))?;
        if tokens.text(name) == "awaited" && tokens.before(name, 4) == RUNTIME {
            range = arguments + 1..tokens.partner(arguments);
            continue;
        }
        let callee = before[..count].iter().rev().take_while(|at| tokens.is_word(**at) || tokens.text(**at) == ".");
        let places = callee.copied().filter(|at| tokens.text(*at) == "new").take(1).chain([name, arguments]);
        return Some(Callee {
            name: tokens.text(name).to_owned(),
            places: places.map(|at| tokens.position(at)).collect(),
        });
    }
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
    fn await_takes_its_operand_and_no_more() {
        let short = |text| without_await(text).replace(&format!("{RUNTIME}.modules.awaited"), "A");
        assert_eq!(short("(await a.b(1)).c + await await d[0]"), "(A(true, a.b(1))).c + A(false, A(false, d[0]))");
        assert_eq!(short("f(async () => await g(), 'await x')"), "f(async () => await g(), 'await x')");
    }

    #[test]
    fn the_outermost_call_is_found_past_arguments_groups_and_awaits() {
        let callee = |text| {
            let Callee { name, places } = outermost_callee(&without_await(text))?;
            Some((name, places.len()))
        };
        for text in ["a(1).b(c(2))", "(await x.b(c())).d", "typeof (b(1))", "a?.b?.()"] {
            assert_eq!(callee(text), Some(("b".into(), 2)), "{text}");
        }
        assert_eq!([callee("new shop.B(c())"), callee("(a + 1)")], [Some(("B".into(), 3)), None]);
    }

    #[test]
    fn the_root_variable_comes_after_operators_and_literals() {
        assert_eq!(["typeof $a.b", "'k' in cache", "2 * n"].map(root_variable), [Some("$a"), Some("cache"), Some("n")]);
    }
}
