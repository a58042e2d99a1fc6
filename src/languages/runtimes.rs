//! Runtimes that there is no debugger for. They are native programs, but advice on native code is no use to their users.

use crate::os;

/// The program's name without a version, the runtime's name, and what to do instead.
const UNSUPPORTED: [(&str, &str, &str); 12] = [
    ("bun", "Bun", ON_NODE),
    ("bunx", "Bun", ON_NODE),
    ("deno", "Deno", ON_NODE),
    ("pypy", "PyPy", "Run the code on CPython."),
    ("jruby", "JRuby", "Run the code on CRuby."),
    ("perl", "Perl", ADD_ADAPTER),
    ("php", "PHP", ADD_ADAPTER),
    ("lua", "Lua", ADD_ADAPTER),
    ("luajit", "Lua", ADD_ADAPTER),
    ("Rscript", "R", ADD_ADAPTER),
    ("julia", "Julia", ADD_ADAPTER),
    ("elixir", "Elixir", ADD_ADAPTER),
];
const ON_NODE: &str = "Run the code on Node, as with `node FILE` or `npx tsx FILE`.";
const ADD_ADAPTER: &str = "The server's --config can add a DAP adapter for it.";

fn find(program: &str) -> Option<(&'static str, &'static str)> {
    let name = os::program_name(program).trim_end_matches(".exe");
    let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    UNSUPPORTED.iter().find(|(known, ..)| *known == name).map(|(_, runtime, advice)| (*runtime, *advice))
}

/// What to tell the user, if the program is such a runtime.
pub fn why_unsupported(program: &str) -> Option<String> {
    let (runtime, advice) = find(program)?;
    Some(format!("{runtime} is a runtime that cannot be debugged here, so nothing stops in its code. {advice}"))
}

/// Whether the program runs JavaScript, whose breakpoints would then be passed.
pub fn replaces_node(program: &str) -> bool {
    find(program).is_some_and(|(_, advice)| advice == ON_NODE)
}
