//! Splits a command as a shell would, without running one.

use crate::error::{Result, bail};

#[derive(Debug, Default, PartialEq)]
pub struct CommandLine {
    /// The leading `NAME=value` words.
    pub env: Vec<(String, String)>,
    /// Never empty.
    pub words: Vec<String>,
}

pub fn split(command: &str) -> Result<CommandLine> {
    let mut line = CommandLine::default();
    // The word so far, and how much of it came before any quoting.
    let (mut word, mut bare) = (None::<String>, None);
    let mut quote = None;
    let mut chars = command.trim().chars().peekable();
    while let Some(next) = chars.next() {
        match (quote, next) {
            (_, '\0') => bail!("The command holds a NUL character. Remove it."),
            (Some(open), _) if next == open => quote = None,
            (None | Some('"'), '\\') => match chars.next_if(|after| quote.is_none() || "\"\\$`\n".contains(*after)) {
                Some('\n') => {}
                escaped => word.get_or_insert_default().push(escaped.unwrap_or('\\')),
            },
            (None | Some('"'), '`') => return refuse("A substitution", "Write the value out"),
            (None | Some('"'), '$')
                if chars.peek().is_some_and(|after| after.is_ascii_alphabetic() || "_{(".contains(*after)) =>
            {
                return refuse("A `$` expansion", "Write the value out, or put a literal `$` in single quotes");
            }
            (None, '\'' | '"') => {
                quote = Some(next);
                bare = bare.or(Some(word.get_or_insert_default().len()));
            }
            (None, '|' | '&' | ';' | '\n') => {
                return refuse(
                    &format!("{next:?}"),
                    "Give the one command to debug: use `cwd` instead of `cd`, and `stdin` instead of a pipe",
                );
            }
            (None, '<' | '>') => return refuse("A redirection", "Pass input as `stdin`; output comes in the reply"),
            (None, ' ' | '\t' | '\r') => line.push(word.take(), bare.take()),
            _ => word.get_or_insert_default().push(next),
        }
    }
    if let Some(open) = quote {
        bail!("The command has an unclosed {open} quote. Close it.");
    }
    line.push(word, bare);
    if line.words.first().is_none_or(String::is_empty) {
        bail!("The command names no program. Give it as you would type it, such as `python app.py`.");
    }
    Ok(line)
}

fn refuse(what: &str, advice: &str) -> Result<CommandLine> {
    bail!("{what} needs a shell, and no shell runs the command. {advice}.")
}

impl CommandLine {
    fn push(&mut self, word: Option<String>, bare: Option<usize>) {
        let Some(word) = word else { return };
        let is_name = |name: &str| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
                && bare.is_none_or(|bare| name.len() < bare)
        };
        match word.split_once('=') {
            Some((name, value)) if self.words.is_empty() && is_name(name) => self.env.push((name.into(), value.into())),
            _ => self.words.push(word),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::split;
    use crate::random::Random;

    const PIECES: [&str; 14] = ["a", "é", " ", "'", "\"", "\\", "$x", "`", "|", ">", "=", "\n", "*", "#"];

    #[test]
    fn any_quoted_words_come_back_unchanged() {
        let mut random = Random::new(2);
        for _ in 0..2000 {
            let mut word = || (0..random.below(6)).map(|_| *random.pick(&PIECES)).collect::<String>();
            let words = [word(), word(), word()];
            let single = format!("'{}'", words[0].replace('\'', r"'\''"));
            let escape =
                |word: &str| word.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$").replace('`', "\\`");
            let line = split(&format!("V=\"{}\" run {single}  \"{}\"", escape(&words[2]), escape(&words[1]))).unwrap();
            assert_eq!(line.words, ["run", &words[0], &words[1]]);
            assert_eq!(line.env, [("V".to_owned(), words[2].clone())]);
            assert!(split(&words.concat()).map_or(true, |line| !line.words[0].is_empty()));
        }
    }

    #[test]
    fn what_needs_a_shell_is_refused() {
        for command in ["a | b", "a && b", "a; b", "a > f", "a $HOME", "a \"$(b)\"", "a 'b", "V=1", ""] {
            assert!(split(command).is_err(), "{command}");
        }
        assert_eq!(
            split(r#"go test -run ^A$ "a\d" b\ c X=1"#).unwrap().words,
            ["go", "test", "-run", "^A$", r"a\d", "b c", "X=1"]
        );
    }
}
