//! What a source imports and exports, and the variables in which its compiled script keeps other modules.

use super::Outline;
use super::tokens::Tokens;

#[derive(Debug, PartialEq)]
pub struct Import<'a> {
    pub local: &'a str,
    /// `None` for the whole module.
    pub key: Option<&'a str>,
    pub specifier: &'a str,
}

/// A variable that is given a module.
pub struct Holder<'a> {
    pub name: &'a str,
    pub specifier: &'a str,
    /// The loader is a bundler's or Vitest's own, which take a path from the project's root.
    pub is_resolved: bool,
}

fn string_at(tokens: &Tokens, at: usize) -> Option<&str> {
    tokens.text(at).starts_with(['"', '\'']).then(|| tokens.text(at).trim_matches(['"', '\'']))
}

impl Outline {
    pub fn imports(&self) -> Vec<Import<'_>> {
        let tokens = &self.tokens;
        let mut imports = Vec::new();
        for keyword in (0..tokens.len()).filter(|at| tokens.text(*at) == "import" && tokens.is_variable(*at)) {
            // The longest clause is `a, * as b from "c"`.
            let mut clause = tokens.side_by_side(keyword + 1..tokens.len()).take(7);
            let Some((end, specifier)) = clause.find_map(|at| Some((at, string_at(tokens, at)?))) else { continue };
            if tokens.before(end, 1) != "from" || (tokens.text(keyword + 1) == "type" && end > keyword + 3) {
                continue;
            }
            for at in (keyword + 1..end - 1).filter(|at| tokens.is_word(*at)) {
                if at + 2 != end && !matches!(tokens.text(at + 1), "," | "}") {
                    continue;
                }
                let key = match (tokens.before(at, 2), tokens.before(at, 1)) {
                    ("*", "as") => None,
                    (key, "as") => Some(key.trim_matches(['"', '\''])),
                    (_, "import") => Some("default"),
                    (_, "type") => continue,
                    _ => Some(tokens.text(at)),
                };
                imports.push(Import { local: tokens.text(at), key, specifier });
            }
        }
        imports
    }

    /// The variables that are exported under their own names.
    pub fn exports(&self) -> Vec<&str> {
        let tokens = &self.tokens;
        let mut names = Vec::new();
        for keyword in (0..tokens.len()).filter(|at| tokens.text(*at) == "export" && tokens.is_variable(*at)) {
            let first = keyword + 1 + usize::from(matches!(tokens.text(keyword + 1), "async" | "abstract"));
            match tokens.text(first) {
                "{" if tokens.text(tokens.after(first)) != "from" => {
                    let is_renamed =
                        |at: usize| [tokens.before(at, 1), tokens.text(at), tokens.text(at + 1)].contains(&"as");
                    names.extend(tokens.inside(first).filter(|at| tokens.is_word(*at) && !is_renamed(*at)));
                }
                "enum" | "namespace" => names.push(first + 1),
                _ => names.extend(tokens.declared_names(first)),
            }
        }
        names.into_iter().map(|at| tokens.text(at)).collect()
    }

    pub fn holders(&self) -> Vec<Holder<'_>> {
        let tokens = &self.tokens;
        let mut holders = Vec::new();
        for at in (0..tokens.len()).filter(|at| tokens.text(at + 1) == "=" && tokens.is_variable(*at)) {
            if !matches!(tokens.before(at, 1), "var" | "let" | "const") {
                continue;
            }
            let is_loaded = |at: &usize| {
                tokens.before(*at, 1) == "("
                    && ["require", "import"].iter().any(|it| tokens.before(*at, 2).contains(it))
            };
            let mut arguments = (at + 2..tokens.operand_end(at + 2)).filter(is_loaded);
            if let Some((argument, specifier)) = arguments.find_map(|at| Some((at, string_at(tokens, at)?))) {
                let is_resolved = tokens.before(argument, 2) != "require";
                holders.push(Holder { name: tokens.text(at), specifier, is_resolved });
            }
        }
        holders
    }

    /// Whether the script has `holder.key` or `holder["key"]`.
    pub fn reads(&self, holder: &str, key: &str) -> bool {
        let tokens = &self.tokens;
        let has_key = |at: usize| tokens.text(at + 2) == key || string_at(tokens, at + 2) == Some(key);
        (0..tokens.len()).any(|at| tokens.text(at) == holder && matches!(tokens.text(at + 1), "." | "[") && has_key(at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_and_exports_are_read_from_typescript() {
        let outline = Outline::new(
            "import a, { b, c as d, type E } from './x'; import * as f from 'y'; import type { G } from 'z';
             import 'h'; export const i: number = 1, j = 2; export async function k() {} export { l, m as n };"
                .into(),
        );
        let imports: Vec<_> = outline.imports().into_iter().map(|it| (it.local, it.key, it.specifier)).collect();
        let named = |local, key| (local, Some(key), "./x");
        assert_eq!(imports, [named("a", "default"), named("b", "b"), named("d", "c"), ("f", None, "y")]);
        assert_eq!(outline.exports(), ["i", "j", "k", "l"]);
    }
}
