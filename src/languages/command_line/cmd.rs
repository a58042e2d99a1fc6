//! Reads a command as it is typed on Windows: a backslash is part of a path, and the shell is cmd.exe.
//!
//! Single quotes around a word and a leading `NAME=value` are taken as in Bash, since agents type them everywhere and
//! they mean nothing useful to cmd.exe. A line that needs cmd.exe goes there whole, so it must do without them.

use std::iter::{self, Peekable};
use std::str::Chars;

use super::{CommandLine, Word};
use crate::error::{Result, bail};

impl CommandLine {
    pub(super) fn read_for_cmd(command: &str) -> Result<Self> {
        let command = command.trim();
        let mut line = Self { has_shell_syntax: names_a_variable(command), ..Self::default() };
        let (mut words, mut word) = (vec![], None::<Word>);
        let (mut quote, mut has_single_quotes, mut has_second_line) = (None, false, false);
        let mut chars = command.chars().peekable();
        while let Some(next) = chars.next() {
            let starts_value = word.as_ref().is_none_or(|word| word.text.ends_with('='));
            match (quote, next) {
                (_, '\0') => bail!("The command holds a NUL character. Remove it."),
                (Some(open), _) if next == open => quote = None,
                (None | Some('"'), '\\') => word.get_or_insert_default().text += &backslashes(&mut chars),
                (None, '"' | '\'') if next == '"' || starts_value => {
                    quote = Some(next);
                    has_single_quotes |= next == '\'';
                    let word = word.get_or_insert_default();
                    word.bare = word.bare.or(Some(word.text.len()));
                }
                (None, '<' | '>') => {
                    line.has_shell_syntax = true;
                    line.redirects_output |= chars.next_if_eq(&'&').is_none() && next == '>';
                    line.end_word(&mut words, word.take());
                }
                (None, '|' | '&') => {
                    line.has_shell_syntax = true;
                    line.end_word(&mut words, word.take());
                    let operator: String = [next].into_iter().chain(chars.next_if_eq(&next)).collect();
                    // A lone `&` runs one command after the other.
                    line.join_by(if operator == "&" { ";".into() } else { operator });
                    line.end_command(std::mem::take(&mut words));
                }
                (None, '(') if words.is_empty() && word.is_none() => line.has_shell_syntax = true,
                (None, ' ' | '\t' | '\r' | '\n') => {
                    has_second_line |= next == '\n';
                    line.end_word(&mut words, word.take());
                }
                _ => word.get_or_insert_default().text.push(next),
            }
        }
        if has_second_line || (line.has_shell_syntax && command.contains('\n')) {
            bail!(
                "cmd.exe would run only the command's first line. Join the lines with &&, or put them in a .cmd file."
            );
        }
        line.end_word(&mut words, word);
        line.end_command(words);
        if line.has_shell_syntax && (has_single_quotes || !line.env.is_empty()) {
            bail!(
                "This line needs cmd.exe, which knows neither single quotes nor a leading NAME=value. Use double quotes, \
                 and give variables in `env`."
            );
        }
        line.checked(quote)
    }
}

/// The rest of a run of backslashes. As in a program's own start-up code, they escape only before a double quote.
fn backslashes(chars: &mut Peekable<Chars<'_>>) -> String {
    let count = 1 + iter::from_fn(|| chars.next_if_eq(&'\\')).count();
    if chars.peek() != Some(&'"') {
        return "\\".repeat(count);
    }
    iter::repeat_n('\\', count / 2).chain(chars.next_if(|_| count % 2 == 1)).collect()
}

/// Whether it has a `%NAME%`. One letter between the signs is more likely a format, as in `%Y%m`.
fn names_a_variable(command: &str) -> bool {
    let is_name = |text: &&str| {
        text.len() > 1
            && text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_()".contains(letter))
    };
    let parts: Vec<&str> = command.split('%').collect();
    parts[..parts.len() - 1].iter().skip(1).any(is_name)
}

#[cfg(test)]
mod tests {
    use super::CommandLine;

    #[test]
    fn backslashes_stay_in_paths() {
        let typed =
            r#"V=1 .venv\Scripts\python "C:\my dir\\" \\host\a.py it's -k 'a | b' "say \"hi\"" ^A$ a;b *.py %Y%m"#;
        let line = CommandLine::read_for_cmd(typed).unwrap();
        let words = [r".venv\Scripts\python", r"C:\my dir\", r"\\host\a.py", "it's", "-k", "a | b", "say \"hi\""];
        assert_eq!(line.commands, [[&words[..], &["^A$", "a;b", "*.py", "%Y%m"]].concat()]);
        assert_eq!(line.env, [("V".to_owned(), "1".to_owned())]);
        assert!(!line.has_shell_syntax);
    }

    #[test]
    fn what_cmd_would_misread_is_refused() {
        for command in ["a | b", "a && b", "a & b", "a > f", "a 2>&1", "a \"%TEMP%\"", "(a)"] {
            assert!(CommandLine::read_for_cmd(command).unwrap().has_shell_syntax, "{command}");
        }
        assert!(CommandLine::read_for_cmd("a & b").unwrap().result().hides_exit_code);
        for command in ["a\nb", "a \"b\nc\" | d", "a 'b c' | d", "V=1 a | b", "a \"b", "", "&"] {
            assert!(CommandLine::read_for_cmd(command).is_err(), "{command}");
        }
    }
}
