//! Where C, C++ and Rust are written differently from most languages.

use crate::adapters::syntax::{self, words};

/// Rust's `.await`, and C++'s coroutines.
pub fn may_suspend(line: &str) -> bool {
    line.contains(".await") || words(line).any(|word| ["co_await", "co_yield"].contains(&word))
}

/// Besides `=` and `+=`, there are `<<=`, `>>=`, `++` and `--`.
pub fn is_assignment(expression: &str) -> bool {
    let mut plain = expression.to_owned();
    for mark in ["<<=", ">>=", "++", "--"] {
        plain = plain.replace(mark, " = ");
    }
    syntax::is_assignment(&plain.replace("..=", ".."))
}

/// `add` from `int calc::add<int>(int, int) const`, `<Calc as Add>::add` or `add::{{closure}}`, which is how the body
/// of an `async fn` is named.
pub fn bare_name(function: &str) -> String {
    let mut outside = String::new();
    let mut depth = 0_usize;
    for letter in function.chars() {
        match letter {
            '<' | '(' | '{' | '[' => depth += 1,
            '>' | ')' | '}' | ']' => depth = depth.saturating_sub(1),
            _ if depth == 0 => outside.push(letter),
            _ => {}
        }
    }
    let name = words(&outside).filter(|word| !["const", "volatile"].contains(word)).last();
    name.unwrap_or(function).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_types_and_owners() {
        for name in [
            "add",
            "int calc::add<std::pair<int, int> >(int, void (*)(int)) const",
            "<m::Calc as core::ops::Add>::add",
            "m::add::{{closure}}",
            "m::add::{async_fn#0}<u8>",
        ] {
            assert_eq!(bare_name(name), "add", "{name}");
        }
    }

    #[test]
    fn every_operator_that_writes_is_an_assignment() {
        for assignment in ["n = 1", "n <<= 1", "n++", "--n"] {
            assert!(is_assignment(assignment), "{assignment}");
        }
        for other in ["n <= 1", "text == \"a++\"", "p->n", "1..=n"] {
            assert!(!is_assignment(other), "{other}");
        }
    }
}
