//! Python's -I, -E and -S turn off `PYTHONPATH` or `site`, through which the debugger usually gets in.

use std::path::Path;

use crate::error::{Result, bail};

/// The interpreter's command line, with `runner` as its script if it has one of those options.
pub fn with_runner(words: Vec<String>, runner: &Path) -> Result<Vec<String>> {
    let (options, program) = split(&words[1..]);
    let Some(flag) = flag_among(&options) else { return Ok(words) };
    if program.first().is_none_or(|word| word == "-") {
        bail!("With -{flag}, Python cannot be debugged while it reads its program from stdin. Put that in a file.");
    }
    Ok([&words[..1], &options, &[runner.to_string_lossy().into_owned()], &program].concat())
}

pub fn flag_among(options: &[String]) -> Option<char> {
    options.iter().find_map(|word| flags(word)?.0.chars().find(|flag| "IES".contains(*flag)))
}

/// The options, and what is left: a script, `-c` or `-m`, each with its arguments.
pub fn split(arguments: &[String]) -> (Vec<String>, Vec<String>) {
    let (mut options, mut rest) = (vec![], arguments.iter().cloned().peekable());
    while let Some(word) = rest.next_if(|word| flags(word).is_some()) {
        let (plain, valued) = flags(&word).unwrap_or_default();
        if valued.starts_with(['c', 'm']) {
            options.extend((!plain.is_empty()).then(|| format!("-{plain}")));
            let (mode, value) = valued.split_at(1);
            let value = (!value.is_empty()).then(|| value.to_owned());
            return (options, [format!("-{mode}")].into_iter().chain(value).chain(rest).collect());
        }
        if word == "--" {
            break;
        }
        let has_value = matches!(valued, "W" | "X" | "-check-hash-based-pycs");
        options.push(word);
        options.extend(rest.next_if(|_| has_value));
    }
    (options, rest.collect())
}

/// An option's letters that take no value, and the rest of it.
fn flags(word: &str) -> Option<(&str, &str)> {
    let letters = word.strip_prefix('-').filter(|letters| !letters.is_empty())?;
    Some(letters.split_at(letters.find(['c', 'm', 'W', 'X', '-']).unwrap_or(letters.len())))
}
