//! How Go's compiler names functions, and the little of Go's syntax that the bridge reads.

use std::ops::Range;

/// `example.com/shop.(*Cart[int]).Total` becomes `example.com/shop.(*Cart).Total`.
pub fn without_type_arguments(function: &str) -> String {
    match (function.split_once('['), function.rsplit_once(']')) {
        (Some((before, _)), Some((_, after))) => format!("{before}{after}"),
        _ => function.to_owned(),
    }
}

/// Whether `name` is the end of the function's full name, with or without the receiver's punctuation.
pub fn is_called(function: &str, name: &str) -> bool {
    let plain = |text: &str| without_type_arguments(text).replace(['(', '*', ')'], "");
    match plain(function).strip_suffix(&plain(name)) {
        Some(start) => start.is_empty() || start.ends_with(['.', '/']),
        None => false,
    }
}

/// The body of a loop over a function is compiled as a function, such as `main.total-range1`. Gives the function that
/// the loop is written in, and any other function as it is.
pub fn loop_owner(mut function: &str) -> &str {
    while let Some((owner, number)) = function.rsplit_once("-range")
        && number.parse::<u32>().is_ok()
    {
        function = owner;
    }
    function
}

/// `example.com/shop.(*Cart).Total` becomes `example.com/shop` and `(*Cart).Total`. It must have no type arguments.
pub fn split_package(function: &str) -> (&str, &str) {
    let last_folder = function.rfind('/').unwrap_or(0);
    match function[last_folder..].find('.') {
        Some(dot) => (&function[..last_folder + dot], &function[last_folder + dot + 1..]),
        None => ("", function),
    }
}

/// Whether it is declared in the source, or is a literal outside all functions. The compiler makes up the others.
pub fn is_named_function(function: &str) -> bool {
    let is_numbered = |part: &str| {
        let word = part.trim_end_matches(|last: char| last.is_ascii_digit());
        word != part && matches!(word, "" | "func" | "gowrap" | "deferwrap")
    };
    let own = split_package(function).1;
    match own.split('.').collect::<Vec<_>>()[..] {
        _ if own.contains('-') => false,
        [name] => name != "init",
        ["init", _] | ["glob", "", _] => true,
        [_, method] => !is_numbered(method),
        _ => false,
    }
}

/// `TestTotal/empty` becomes `TestTotal`.
pub fn test_function(test: &str) -> &str {
    test.split_once('/').map_or(test, |(function, _)| function)
}

/// A regular expression that matches `text` literally.
pub fn quote_pattern(text: &str) -> String {
    let mut pattern = String::new();
    for character in text.chars() {
        if character.is_ascii_punctuation() {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}

/// The text with its comments and the insides of its literals blanked. Every byte and line keeps its place.
pub fn code_only(text: &str) -> String {
    let mut code = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            '"' | '\'' | '`' => literal_length(rest, first),
            _ => {
                code.push(first);
                rest = &rest[first.len_utf8()..];
                continue;
            }
        };
        let filler = if first == '/' { ' ' } else { '"' };
        code.extend(rest[..length].bytes().map(|byte| if byte == b'\n' { '\n' } else { filler }));
        rest = &rest[length..];
    }
    code
}

fn literal_length(text: &str, quote: char) -> usize {
    let mut escaped = false;
    for (at, character) in text.char_indices().skip(1) {
        if character == quote && !escaped {
            return at + 1;
        }
        escaped = character == '\\' && !escaped && quote != '`';
    }
    text.len()
}

/// The line of the first `defer` in the function that starts on `start`, if `line` has that function's closing brace.
pub fn first_defer(source: &str, start: i64, line: i64) -> Option<i64> {
    let rest = from_line(source, line);
    let body = from_line(source, start).strip_suffix(rest).filter(|_| rest.trim_start().starts_with('}'))?;
    let code = code_only(body);
    let is_last_brace = code.matches('{').count() <= code.matches('}').count() + 1;
    let defers = |text: &str| text.split(|it| !is_in_name(it)).any(|word| word == "defer");
    code.lines().zip(start..).find(|(text, _)| is_last_brace && defers(text)).map(|(_, number)| number)
}

fn from_line(source: &str, line: i64) -> &str {
    let before = source.split_inclusive('\n').take(usize::try_from(line - 1).unwrap_or(usize::MAX));
    &source[before.map(str::len).sum()..]
}

/// The results of the function that starts on `line`, as its header writes them.
pub fn declared_results(source: &str, line: i64) -> Option<Vec<String>> {
    let code = code_only(from_line(source, line));
    let (_, mut rest) = code.split_once("func")?;
    // A receiver has a space before it, which a literal's parameters have not.
    for _ in 0..if rest.starts_with(" (") { 2 } else { 1 } {
        rest = &rest[outermost(rest, ')').next()? + 1..];
    }
    let results = rest[..outermost(rest, '{').next()?].trim();
    let list = results.strip_prefix('(').and_then(|inside| inside.strip_suffix(')')).unwrap_or(results);
    let mut start = 0;
    let mut parts = vec![];
    for end in outermost(list, ',').chain([list.len()]) {
        parts.push(list[start..end].trim().to_owned());
        start = end + 1;
    }
    parts.retain(|part| !part.is_empty());
    Some(parts)
}

/// Where `wanted` leaves the text outside all round and square brackets.
fn outermost(code: &str, wanted: char) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    code.char_indices().filter_map(move |(at, character)| {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ => {}
        }
        (depth == 0 && character == wanted).then_some(at)
    })
}

/// The last line of the statement at `line`, if that is a plain declaration of `name` with a value.
pub fn declaration_end(source: &str, line: i64, name: &str) -> Option<i64> {
    let (names, value) = from_line(source, line).split_once('=')?;
    let mut words = names.split(|character: char| !character.is_alphanumeric() && character != '_');
    let opens_block = |word: &str| matches!(word, "if" | "for" | "switch" | "case");
    if names.contains('\n') || words.clone().any(opens_block) || !words.any(|word| word == name) {
        return None;
    }
    let mut depth = 0;
    for (code, number) in code_only(value).lines().zip(line..) {
        for character in code.chars() {
            match character {
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth -= 1,
                ';' if depth == 0 => return Some(number),
                _ => {}
            }
        }
        // Go's own rule for where a statement ends.
        let may_end = |last: char| last.is_alphanumeric() || matches!(last, '_' | '"' | ')' | ']' | '}');
        if depth <= 0 && code.trim_end().ends_with(may_end) {
            return Some(number);
        }
    }
    None
}

pub fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Where the expression has names that are no field or method of something else.
pub fn free_names(expression: &str) -> Vec<Range<usize>> {
    let code = code_only(expression);
    let mut names = vec![];
    let mut start = 0;
    for piece in code.split_inclusive(|character| !is_in_name(character)) {
        let word = piece.trim_end_matches(|character| !is_in_name(character));
        if word.starts_with(|first: char| !first.is_numeric()) && !code[..start].trim_end().ends_with('.') {
            names.push(start..start + word.len());
        }
        start += piece.len();
    }
    names
}

/// The last name before the brackets that end the expression: `Total` in `cart.Total(n)`.
pub fn outermost_callee(expression: &str) -> Option<&str> {
    let code = code_only(expression);
    let mut depth = 0;
    let is_opening = |character: char| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    };
    let opening = code.trim_end().rfind(is_opening).filter(|at| code[*at..].starts_with('('))?;
    expression[..opening].rsplit(|character| !is_in_name(character)).next().filter(|name| !name.is_empty())
}

/// Splits `a.b = c`. Go has no other use for a lone `=` in an expression.
pub fn split_assignment(expression: &str) -> Option<(&str, &str)> {
    let at = code_only(expression).find('=')?;
    let (target, value) = (&expression[..at], &expression[at + 1..]);
    if value.starts_with('=') || target.ends_with(['!', '<', '>']) {
        return None;
    }
    Some((target.trim(), value.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assignments_are_split_outside_literals() {
        assert_eq!(split_assignment(r#"m["a=\"é"] = '='"#), Some((r#"m["a=\"é"]"#, "'='")));
        for other in ["a == b", "a <= b", "f(`=`)", "a /* = */"] {
            assert_eq!(split_assignment(other), None, "{other}");
        }
    }

    #[test]
    fn fields_and_literals_are_not_free_names() {
        let expression = r#"größe.Add(n_1, "a b", 0x1f, p. q)"#;
        let names: Vec<_> = free_names(expression).into_iter().map(|range| &expression[range]).collect();
        assert_eq!(names, ["größe", "n_1", "p"]);
    }

    #[test]
    fn a_declaration_ends_where_its_statement_does() {
        let source = "m := T{ // }\n\"(\",\n}\nvar n = 1 +\n2\nfor i := range f(\n) {\nvar z int\nz = g(\n)\n";
        let ends =
            [(1, "m"), (1, "T"), (4, "n"), (6, "i"), (8, "z")].map(|(line, name)| declaration_end(source, line, name));
        assert_eq!(ends, [Some(3), None, Some(5), None, None]);
    }

    #[test]
    fn results_are_told_from_receivers_and_parameters() {
        let results = |header| declared_results(header, 1).map(|results| results.join("|"));
        assert_eq!(results("func f(g func() int) {").as_deref(), Some(""));
        assert_eq!(results("func (c *Cart[T]) Add(\nn int,\n) bool {").as_deref(), Some("bool"));
        assert_eq!(results("f := func() (Pair[int, int], error) {").as_deref(), Some("Pair[int, int]|error"));
        assert_eq!(results("x := 1"), None);
    }

    #[test]
    fn only_a_loop_body_has_an_owner() {
        assert_eq!(loop_owner("main.total-range1-range2"), "main.total");
        assert_eq!(loop_owner("example.com/date-range.Parse"), "example.com/date-range.Parse");
    }
}
