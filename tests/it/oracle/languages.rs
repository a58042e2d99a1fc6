//! How each language writes the abstract program. In a template `$0`, `$1` and so on are filled in, and an empty
//! template writes no line.

use super::program::{Captures, Features, Shadowing};

pub struct Language {
    /// Under tests/programs/oracle. It has `main` and `show`, and the functions go where it says `FUNCTIONS`.
    pub frame: &'static str,
    pub features: Features,
    /// Name, and the twin's extra parameter.
    pub function: &'static str,
    pub level_parameter: &'static str,
    pub end: &'static str,
    /// Name and parameter; then its last line; then name and argument.
    pub closure: [&'static str; 3],
    /// Lists the outer variables that a closure assigns to.
    pub outer_variables: &'static str,
    pub declare: &'static str,
    /// Ends a simple statement.
    pub semicolon: &'static str,
    pub item: &'static str,
    /// From the `tree` parameter to a field; from a `next` to a field.
    pub links: [&'static str; 2],
    pub branch: [&'static str; 2],
    pub count: &'static str,
    pub each: &'static str,
    pub repeat: &'static str,
    pub scope: &'static str,
    /// `try`, `catch` and `finally`.
    pub attempt: [&'static str; 3],
    pub throw: &'static str,
    pub next_pass: &'static str,
    /// Wraps a `break` or a `continue`, which a compiler may give no code where the loop would do the same anyway.
    pub jump: &'static str,
    pub result: &'static str,
    /// The twin prints its state: a label, the call's level, the numbers, and how many there are.
    pub show: &'static str,
    /// In a `catch`, the twin prints the exception and throws it on. Without `finally`, the last one thrown is known to
    /// be the one in flight, and this is not needed.
    pub rethrow: &'static [&'static str],
    /// The bodies of loops and scopes are frames of their own.
    pub blocks_are_frames: bool,
}

const EVERYTHING: Features = Features {
    shadowing: Shadowing::InnerBlock,
    captures: Captures::Write,
    each: true,
    throw: true,
    catch: true,
    finally: true,
    retry: false,
    defer: false,
};

pub const JAVASCRIPT: Language = Language {
    frame: "oracle.js",
    features: EVERYTHING,
    function: "function $0(n, m, xs, tree$1) {",
    level_parameter: ", level",
    end: "}",
    closure: ["const $0 = ($1) => {", "};", "$0($1)"],
    outer_variables: "",
    declare: "let $0 = $1;",
    semicolon: ";",
    item: "xs[$0]",
    links: [".", "."],
    branch: ["if ($0) {", "} else {"],
    count: "for (let $0 = 0; $0 < $1; $0++) {",
    each: "for (const $0 of [$1]) {",
    repeat: "while ($0) {",
    scope: "{",
    attempt: ["try {", "} catch (error$0) {", "} finally {"],
    throw: "throw new Error('$0');",
    next_pass: "continue",
    jump: "$0",
    result: "return $0;",
    show: "show('$0', $1, [$2], xs, tree);",
    rethrow: &["console.log('@raised', error$0.message);", "throw error$0;"],
    blocks_are_frames: false,
};

pub const PYTHON: Language = Language {
    frame: "oracle.py",
    features: Features { shadowing: Shadowing::Never, ..EVERYTHING },
    function: "def $0(n, m, xs, tree$1):",
    end: "",
    closure: ["def $0($1):", "", "$0($1)"],
    outer_variables: "nonlocal $0",
    declare: "$0 = $1",
    semicolon: "",
    branch: ["if $0:", "else:"],
    count: "for $0 in range($1):",
    each: "for $0 in [$1]:",
    repeat: "while $0:",
    scope: "with contextlib.nullcontext():",
    attempt: ["try:", "except ValueError as error$0:", "finally:"],
    throw: "raise ValueError('$0')",
    result: "return $0",
    show: "show('$0', $1, [$2], xs, tree)",
    rethrow: &["print('@raised', error$0)", "raise"],
    ..JAVASCRIPT
};

pub const RUBY: Language = Language {
    frame: "oracle.rb",
    features: Features { retry: true, ..PYTHON.features },
    function: "def $0(n, m, xs, tree$1)",
    end: "end",
    closure: ["$0 = lambda do |$1|", "end", "$0.call($1)"],
    outer_variables: "",
    branch: ["if $0", "else"],
    count: "$1.times do |$0|",
    each: "[$1].each do |$0|",
    repeat: "while $0",
    scope: "tap do",
    attempt: ["begin", "rescue ArgumentError => error$0", "ensure"],
    throw: "raise ArgumentError, '$0'",
    next_pass: "next",
    result: "$0",
    rethrow: &["puts \"@raised #{error$0.message}\"", "raise"],
    blocks_are_frames: true,
    ..PYTHON
};

pub const JAVA: Language = Language {
    frame: "Oracle.java",
    features: Features { shadowing: Shadowing::Never, captures: Captures::Nothing, ..EVERYTHING },
    function: "static int $0(int n, int m, int[] xs, Node tree$1) {",
    level_parameter: ", int level",
    closure: ["IntUnaryOperator $0 = $1 -> {", "};", "$0.applyAsInt($1)"],
    declare: "int $0 = $1;",
    count: "for (int $0 = 0; $0 < $1; $0++) {",
    each: "for (int $0 : new int[] {$1}) {",
    attempt: ["try {", "} catch (IllegalStateException error$0) {", "} finally {"],
    throw: "throw new IllegalStateException(\"$0\");",
    show: "show(\"$0\", $1, new int[] {$2}, xs, tree);",
    jump: "Thread.onSpinWait(); $0",
    rethrow: &["System.out.println(\"@raised \" + error$0.getMessage());", "throw error$0;"],
    ..JAVASCRIPT
};

pub const CPP: Language = Language {
    frame: "oracle.cpp",
    features: Features { finally: false, ..EVERYTHING },
    function: "int $0(int n, int m, std::vector<int> &xs, Node &tree$1) {",
    closure: ["auto $0 = [&](int $1) -> int {", "};", "$0($1)"],
    links: [".", "->"],
    each: "for (int $0 : {$1}) {",
    attempt: ["try {", "} catch (const std::runtime_error &error$0) {", ""],
    throw: "throw std::runtime_error(\"$0\");",
    show: "show(\"$0\", $1, {$2}, xs, tree);",
    rethrow: &[],
    jump: "asm(\"nop\"); $0",
    ..JAVA
};

pub const C: Language = Language {
    frame: "oracle.c",
    features: Features { captures: Captures::NoClosures, each: false, throw: false, catch: false, ..CPP.features },
    function: "int $0(int n, int m, int (*xs)[300], struct Node *tree$1) {",
    item: "(*xs)[$0]",
    links: ["->", "->"],
    show: "show(\"$0\", $1, (int[]){$2}, $3, xs, tree);",
    ..CPP
};

pub const GO: Language = Language {
    frame: "oracle.go",
    features: Features { catch: false, finally: false, defer: true, ..EVERYTHING },
    function: "func $0(n int, m int, xs []int, tree *Node$1) (result int) {",
    level_parameter: ", level int",
    closure: ["$0 := func($1 int) int {", "}; _ = $0", "$0($1)"],
    // Go refuses a variable that is never used.
    declare: "$0 := $1; _ = $0",
    semicolon: "",
    branch: ["if $0 {", "} else {"],
    count: "for $0 := 0; $0 < $1; $0++ {",
    each: "for _, $0 := range []int{$1} { _ = $0",
    repeat: "for $0 {",
    throw: "panic(\"$0\")",
    result: "return $0",
    show: "show(\"$0\", $1, []int{$2}, xs, tree)",
    rethrow: &[],
    ..JAVASCRIPT
};

pub const RUST: Language = Language {
    frame: "oracle.rs",
    features: Features { shadowing: Shadowing::Anywhere, captures: Captures::Read, defer: false, ..GO.features },
    function: "fn $0(n: i32, mut m: i32, xs: &mut Vec<i32>, tree: &mut Tree$1) -> i32 {",
    level_parameter: ", level: i32",
    closure: ["let $0 = move |$1: i32, xs: &mut Vec<i32>, tree: &mut Tree| -> i32 {", "};", "$0($1, xs, tree)"],
    // Without `black_box`, rustc gives a constant or a plain variable no code, and so nowhere to stop.
    declare: "let mut $0: i32 = black_box($1);",
    semicolon: ";",
    count: "for $0 in 0..$1 {",
    each: "for $0 in [$1] {",
    repeat: "while $0 {",
    throw: "panic!(\"$0\");",
    jump: "black_box(0); $0",
    result: "black_box($0)",
    show: "show(\"$0\", $1, &[$2], xs, tree);",
    ..GO
};
