//! Reads a typed command as a shell would: its words, and whether only a shell can run it.

mod cmd;

use std::path::Path;

use crate::error::{Result, bail};
use crate::os;

/// The Java launcher expands `lib/*` itself after these, and a shell would split it into several words.
const CLASS_PATH_OPTIONS: [&str; 3] = ["-cp", "-classpath", "--class-path"];

#[derive(Debug, Default, PartialEq)]
pub struct CommandLine {
    /// The leading `NAME=value` words.
    pub env: Vec<(String, String)>,
    /// The words of each simple command; there is at least one. Where the line needs a shell they are only a hint to
    /// what it starts, since nothing in them is expanded.
    pub commands: Vec<Vec<String>>,
    /// It has an operator, a redirection or an expansion.
    has_shell_syntax: bool,
    /// Its words with an unquoted wildcard, with their quoted characters escaped.
    patterns: Vec<String>,
    /// What joins the last command to the one before it.
    last_operator: String,
    redirects_output: bool,
}

#[derive(Default)]
struct Word {
    text: String,
    pattern: String,
    has_wildcard: bool,
    /// How much of the text came before any quoting.
    bare: Option<usize>,
}

impl Word {
    fn push(&mut self, letter: char, is_quoted: bool) {
        if is_quoted && "*?[\\".contains(letter) {
            self.pattern.push('\\');
        }
        self.has_wildcard |= !is_quoted && "*?[".contains(letter);
        self.pattern.push(letter);
        self.text.push(letter);
    }

    fn awaits_value(&self) -> bool {
        self.text.ends_with('=') && self.as_assignment().is_some_and(|(_, value)| value.is_empty())
    }

    fn as_assignment(&self) -> Option<(&str, &str)> {
        let (name, value) = self.text.split_once('=')?;
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        (is_name && self.bare.is_none_or(|bare| name.len() < bare)).then_some((name, value))
    }
}

/// How a shell line's result differs from its program's.
#[derive(Debug, Clone, Default)]
pub struct LineResult {
    /// Says whose exit code and output the run has, where they may not be the program's.
    pub whose: Option<String>,
    pub hides_exit_code: bool,
}

impl CommandLine {
    pub fn read(command: &str) -> Result<Self> {
        if os::IS_WINDOWS { Self::read_for_cmd(command) } else { Self::read_for_sh(command) }
    }

    pub fn read_for_sh(command: &str) -> Result<Self> {
        let mut line = Self::default();
        let (mut words, mut word) = (vec![], None::<Word>);
        let (mut quote, mut has_document) = (None, false);
        let mut chars = command.trim().chars().peekable();
        while let Some(next) = chars.next() {
            match (quote, next) {
                (_, '\0') => bail!("The command holds a NUL character. Remove it."),
                (Some(open), _) if next == open => quote = None,
                (None | Some('"'), '\\') => {
                    match chars.next_if(|after| quote.is_none() || "\"\\$`\n".contains(*after)) {
                        Some('\n') => {}
                        escaped => word.get_or_insert_default().push(escaped.unwrap_or('\\'), true),
                    }
                }
                (None, '\'' | '"') => {
                    quote = Some(next);
                    let word = word.get_or_insert_default();
                    word.bare = word.bare.or(Some(word.text.len()));
                }
                (None, '<' | '>') => {
                    line.has_shell_syntax = true;
                    has_document |= next == '<' && chars.next_if_eq(&'<').is_some() && chars.next_if_eq(&'<').is_none();
                    let joins_streams = chars.next_if_eq(&'&').is_some();
                    line.redirects_output |= next == '>' && !joins_streams;
                    line.end_word(&mut words, word.take());
                }
                // The lines that follow are a here-document's text.
                (None, '\n') if has_document => break,
                (None, '&') if chars.peek() == Some(&'>') => {}
                (None, '|' | '&' | ';' | '\n') => {
                    line.has_shell_syntax = true;
                    line.end_word(&mut words, word.take());
                    if !words.is_empty() && (next == '&' || chars.peek().is_some()) {
                        line.join_by([next].into_iter().chain(chars.next_if_eq(&next)).collect());
                    }
                    line.end_command(std::mem::take(&mut words));
                }
                (None, '(') if words.is_empty() && word.is_none() => line.has_shell_syntax = true,
                (None, ' ' | '\t' | '\r') => line.end_word(&mut words, word.take()),
                _ => {
                    let after = chars.peek().copied();
                    let starts_value = || word.as_ref().is_none_or(Word::awaits_value);
                    line.has_shell_syntax |= match (quote, next) {
                        (None | Some('"'), '`') => true,
                        (None | Some('"'), '$') => {
                            after.is_some_and(|it| it.is_ascii_alphabetic() || "_{(".contains(it))
                        }
                        (None, '~') => after == Some('/') && starts_value(),
                        _ => false,
                    };
                    word.get_or_insert_default().push(next, quote.is_some());
                }
            }
        }
        line.end_word(&mut words, word);
        line.end_command(words);
        line.checked(quote)
    }

    /// `quote` is the one that was still open at the end.
    fn checked(self, quote: Option<char>) -> Result<Self> {
        // In a shell's line a lone quote may be part of a comment, so the shell is the judge.
        if let Some(open) = quote.filter(|_| !self.has_shell_syntax) {
            bail!("The command has an unclosed {open} quote. Close it.");
        }
        if self.commands.first().is_none_or(|words| words[0].is_empty()) {
            bail!("The command names no program. Give it as you would type it, such as `python app.py`.");
        }
        Ok(self)
    }

    fn end_word(&mut self, words: &mut Vec<String>, word: Option<Word>) {
        let Some(word) = word else { return };
        if let Some((name, value)) = word.as_assignment().filter(|_| words.is_empty()) {
            return self.env.push((name.into(), value.into()));
        }
        if word.has_wildcard && !words.last().is_some_and(|option| CLASS_PATH_OPTIONS.contains(&option.as_str())) {
            self.patterns.push(word.pattern);
        }
        words.push(word.text);
    }

    /// An exit code that an earlier operator has hidden stays hidden after `&&`.
    fn join_by(&mut self, operator: String) {
        self.last_operator = if operator == "&&" && self.hides_exit_code() { ";".into() } else { operator };
    }

    fn hides_exit_code(&self) -> bool {
        !["", "&&"].contains(&self.last_operator.as_str())
    }

    fn end_command(&mut self, words: Vec<String>) {
        if !words.is_empty() {
            self.commands.push(words);
        }
    }

    /// A wildcard that matches no file stays as it is in a shell too, as in `-run Test.*` or `test_a[1]`.
    pub fn needs_shell(&self, cwd: &Path) -> bool {
        self.has_shell_syntax || self.patterns.iter().any(|pattern| os::matches_a_file(cwd, pattern))
    }

    /// Whether a shell is needed only for wildcards, of which one is `**`.
    pub fn only_searches_folders(&self) -> bool {
        !self.has_shell_syntax && self.patterns.iter().any(|pattern| pattern.contains("**"))
    }

    pub fn result(&self) -> LineResult {
        LineResult { whose: self.whose_result(), hides_exit_code: self.hides_exit_code() }
    }

    fn whose_result(&self) -> Option<String> {
        let last = self.commands.last()?.first()?;
        match self.last_operator.as_str() {
            "|" => Some(format!(
                "The exit code and standard output are those of `{last:.80}`, the end of the pipe, not the program's."
            )),
            "&" => Some("The run ends with the shell, and so does what `&` has left in the background.".into()),
            ";" | "||" | "\n" => {
                Some(format!("The exit code is that of the last command that ran, which may be `{last:.80}`."))
            }
            _ => self.redirects_output.then(|| "Output that the command redirects is not shown here.".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::CommandLine;
    use crate::random::Random;

    const PIECES: [&str; 14] = ["a", "é", " ", "'", "\"", "\\", "$x", "`", "|", ">", "=", "\n", "*", "#"];

    fn needs_shell(command: &str) -> bool {
        CommandLine::read(command).unwrap().needs_shell(Path::new(env!("CARGO_MANIFEST_DIR")))
    }

    #[test]
    fn any_quoted_words_come_back_unchanged() {
        let mut random = Random::new(2);
        for _ in 0..2000 {
            let mut word = || (0..random.below(6)).map(|_| *random.pick(&PIECES)).collect::<String>();
            let words = [word(), word(), word()];
            let single = format!("'{}'", words[0].replace('\'', r"'\''"));
            let escape =
                |word: &str| word.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$").replace('`', "\\`");
            let command = format!("V=\"{}\" run {single}  \"{}\"", escape(&words[2]), escape(&words[1]));
            let line = CommandLine::read(&command).unwrap();
            assert_eq!(line.commands, [["run", &words[0], &words[1]]]);
            assert_eq!(line.env, [("V".to_owned(), words[2].clone())]);
            assert!(!needs_shell(&command), "{command}");
            assert!(CommandLine::read(&words.concat()).map_or(true, |line| !line.commands[0][0].is_empty()));
        }
    }

    #[test]
    fn only_shell_syntax_needs_a_shell() {
        for command in
            ["a | b", "a && b", "a; b", "a > f", "a $HOME", "a \"$(b)\"", "(a)", "a ~/b", "V=~/b a", "a *.toml"]
        {
            assert!(needs_shell(command), "{command}");
        }
        for command in ["a -run ^A$", "a t[1] b*", "a '*'.toml", "a print(1) #b", "java -cp src/* A", "a b~/c"] {
            assert!(!needs_shell(command), "{command}");
        }
        for command in ["a 'b", "V=1", "", ";"] {
            assert!(CommandLine::read(command).is_err(), "{command}");
        }
        let line = CommandLine::read(r#"go test -run ^A$ "a\d" b\ c X=1"#).unwrap();
        assert_eq!(line.commands, [["go", "test", "-run", "^A$", r"a\d", "b c", "X=1"]]);
    }

    #[test]
    fn a_line_says_whose_result_it_has() {
        let whose = |command| CommandLine::read(command).unwrap().whose_result().unwrap_or_default();
        assert!(whose("cd api && pytest -q 2>&1 | tail -20").contains("those of `tail`"));
        assert!(whose("pytest |& head").contains("those of `head`"));
        assert!(whose("pytest || true").contains("may be `true`"));
        assert!(whose("./prog | tail && echo ok").contains("may be `echo`"));
        assert!(whose("pytest &> log").contains("redirects"));
        assert!(whose("python server.py &").contains("background"));
        assert_eq!(whose("python - <<E\nprint(1); a | b\nE"), "");
        assert_eq!(whose("cd api && ./prog < in.txt 2>&1;"), "");
    }
}
