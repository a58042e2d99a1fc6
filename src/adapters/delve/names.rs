//! How Go's compiler names functions, and the little of Go's syntax that the bridge reads.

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
    fn only_a_loop_body_has_an_owner() {
        assert_eq!(loop_owner("main.total-range1-range2"), "main.total");
        assert_eq!(loop_owner("example.com/date-range.Parse"), "example.com/date-range.Parse");
    }
}
