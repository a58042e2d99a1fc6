//! Reads previews by the grammar of docs/protocol.md. It shares no code with the product.

const OPENERS: [char; 4] = ['(', '[', '{', '<'];
const CLOSERS: [char; 4] = [')', ']', '}', '>'];

/// Says what is wrong with the way in which a preview marks what it leaves out.
pub fn check(preview: &str) -> Result<(), &'static str> {
    if preview.contains('\n') {
        return Err("is not on one line");
    }
    let mut outside = String::new();
    let mut rest = preview;
    while let Some((before, _, after)) = next_string(rest) {
        outside += before;
        outside += "\"";
        rest = after;
    }
    outside += rest;
    if outside.contains("...") {
        return Err("has three dots where the mark is …");
    }
    for (index, mark) in outside.match_indices('…') {
        let (before, after) = (outside[..index].trim_end(), &outside[index + mark.len()..]);
        let is_allowed = match count(after) {
            Some((_, after)) if before.ends_with('"') => !after.trim_start().starts_with(char::is_alphabetic),
            Some((_, after)) => after.trim_start().starts_with(CLOSERS),
            None => after.is_empty() || (before.ends_with(OPENERS) && after.trim_start().starts_with(CLOSERS)),
        };
        if !is_allowed {
            return Err("has a … that the grammar does not allow");
        }
    }
    Ok(())
}

/// The text that the first string shows, and how many units it leaves out.
pub fn cut_string(preview: &str) -> Option<(String, usize)> {
    let (_, text, after) = next_string(preview)?;
    Some((text, count(after.strip_prefix('…')?)?.0))
}

/// The text of a preview that is one whole string.
pub fn whole_string(preview: &str) -> Option<String> {
    next_string(preview).filter(|(before, _, after)| before.is_empty() && after.is_empty()).map(|(_, text, _)| text)
}

/// What comes before a container's `…N more`, and `N`.
pub fn cut_items(preview: &str) -> Option<(&str, usize)> {
    let (items, mark) = preview.rsplit_once('…')?;
    Some((items, count(mark)?.0))
}

/// Whether some mark stands just before a closing bracket.
pub fn has_closed_cut(preview: &str) -> bool {
    preview
        .split('…')
        .skip(1)
        .any(|rest| count(rest).map_or(rest, |(_, after)| after).trim_start().starts_with(CLOSERS))
}

/// The decimal numbers that are words of their own.
pub fn numbers(text: &str) -> impl Iterator<Item = usize> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter_map(|word| word.parse().ok())
}

/// Reads `N more`, and gives what follows too.
fn count(text: &str) -> Option<(usize, &str)> {
    let (number, after) = text.split_once(" more")?;
    Some((number.parse().ok()?, after))
}

/// What comes before the first string literal, its text, and what comes after it.
fn next_string(preview: &str) -> Option<(&str, String, &str)> {
    let start = preview.find(['"', '\''])?;
    let mut letters = preview[start..].chars();
    let quote = letters.next()?;
    let mut text = String::new();
    loop {
        match letters.next()? {
            '\\' => text.push(letters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped })?),
            letter if letter == quote => return Some((&preview[..start], text, letters.as_str())),
            letter => text.push(letter),
        }
    }
}

#[test]
fn the_pages_examples_pass_and_other_marks_fail() {
    for good in [r#""abc"…12 more"#, "[1, 2, …98 more]", "Node(…)", "[[…]]", "<Report 1, 2, 3…", "['a…b...']"]
    {
        assert_eq!(check(good), Ok(()), "{good}");
    }
    for bad in [r#""abc"…12 more bytes"#, "[1, 2, …]", "[1, …98 more items]", "[[...]]", "{next: …}", "a\nb"] {
        assert!(check(bad).is_err(), "{bad}");
    }
}
