//! The one grammar of previews, as docs/protocol.md gives it. Adapters write it, and the core reads it.

use crate::literal;

/// How much of a string's text a preview holds, in the units of the language's own length.
pub const MAX_TEXT: usize = 8192;

/// What follows a string's closing quote, or ends a container's items, when `omitted` of them are left out.
pub fn more(omitted: u64) -> String {
    format!("…{omitted} more")
}

/// Whether the preview is of a string that is longer than it shows.
pub fn is_cut_text(preview: &str) -> bool {
    let Some((_, mark)) = preview.rsplit_once('…') else {
        // Debuggers that are not ours mark a cut with dots, somewhere in a long text.
        return preview.len() > 60 && preview.contains("...");
    };
    mark.is_empty() || mark.strip_suffix(" more").is_some_and(|count| count.parse::<u64>().is_ok())
}

/// Whether the preview may leave out some part of its value. Debuggers that are not ours write `...`.
pub fn leaves_out(preview: &str) -> bool {
    literal::length(preview) != Some(preview.len()) && (preview.contains('…') || preview.contains("..."))
}

/// The number that a preview shows. An integer may end in `n`, and a character's code may be followed by the character.
pub fn number(preview: &str) -> Option<f64> {
    let digits = preview.split_once(' ').filter(|(_, rest)| rest.starts_with('\'')).map_or(preview, |(code, _)| code);
    digits.strip_suffix('n').unwrap_or(digits).parse().ok().filter(|number: &f64| !number.is_nan())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_is_told_from_a_string_that_holds_the_mark() {
        assert!(is_cut_text(&format!("\"abc\"{}", more(12))));
        assert!(is_cut_text("<Report 1, 2, 3…"));
        assert!(!is_cut_text("\"abc…12 more\""));
        assert!(!is_cut_text("'wait…'"));
    }
}
