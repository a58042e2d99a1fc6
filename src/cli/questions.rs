//! The commands that ask one question of a program: their flags, their help, and reading them.

use std::ffi::OsString;

use super::args::{Options, read_general_option, split_flag, unknown_option, utf8};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Why,
    Run,
    Values,
    Trace,
    Calls,
    Hang,
}

pub struct About {
    pub kind: Kind,
    pub name: &'static str,
    summary: &'static str,
    /// What comes before the options.
    operand: &'static str,
    flags: &'static [Flag],
    example: &'static str,
}

struct Flag {
    long: &'static str,
    short: Option<&'static str>,
    value: Value,
    help: &'static str,
}

/// With its name in the help.
#[derive(Clone, Copy)]
enum Value {
    Text(&'static str),
    /// The flag may be repeated.
    Texts(&'static str),
    Count,
    Seconds,
}

const fn flag(long: &'static str, value: Value, help: &'static str) -> Flag {
    Flag { long, short: None, value, help }
}

const TEST: Flag = flag("--test", Value::Text("NAME"), "Only the test whose name holds this");
const CALL: Flag = flag("--call", Value::Count, "The function's Nth call");
const OFFSET: Flag = flag("--offset", Value::Count, "Start at this row of a long answer");
const CONDITION: Flag = flag("--if", Value::Text("EXPR"), "Only where this is true");
const LAUNCH_FLAGS: [Flag; 4] = [
    flag("--wait", Value::Seconds, "Give up after this long"),
    flag("--cwd", Value::Text("FOLDER"), "Run the command there"),
    flag("--language", Value::Text("ID"), "The command's language, where that cannot be told"),
    flag("--adapter", Value::Text("NAME"), "Another debugger of that language"),
];

pub const QUESTIONS: [About; 6] = [
    About {
        kind: Kind::Why,
        name: "why",
        summary: "Names the functions that are likely at fault when tests fail, with their calls.",
        operand: "",
        flags: &[
            flag("--test", Value::Text("NAME"), "Explain the failure whose name holds this, not the first"),
            flag("--passing", Value::Text("LINE"), "A command that passes, where COMMAND has no passing test"),
            flag("--suspects", Value::Count, "How many to show; 5 by default"),
        ],
        example: "why -- pytest -q",
    },
    About {
        kind: Kind::Run,
        name: "run",
        summary: "Runs to the first breakpoint, failed test or crash, and shows the source, locals and stack there.",
        operand: "",
        flags: &[
            Flag { short: Some("-b"), ..flag("--break", Value::Texts("PLACE"), "Stop at FILE:LINE, or in a FUNCTION") },
            Flag { short: Some("-e"), ..flag("--eval", Value::Texts("EXPR"), "Evaluate this at the stop") },
            CONDITION,
            flag(
                "--exceptions",
                Value::Text("MODE"),
                "Stop at those that are uncaught (the default), requests, all or none",
            ),
        ],
        example: "run -b cart.py:14 -e 'percent / 100' -- python shop.py",
    },
    About {
        kind: Kind::Values,
        name: "values",
        summary: "Shows a table of expressions, with a row for each time that a line is about to run.",
        operand: "",
        flags: &[
            Flag { short: Some("-p"), ..flag("--probe", Value::Texts("PLACE"), "FILE:LINE, or a FUNCTION") },
            Flag { short: Some("-e"), ..flag("--eval", Value::Texts("EXPR"), "A column of the -p before it") },
            CONDITION,
            TEST,
            flag("--rows", Value::Count, "How many rows to show; 40 by default"),
        ],
        example: "values -p cart.py:14 -e amount -e percent -- pytest -q",
    },
    About {
        kind: Kind::Trace,
        name: "trace",
        summary: "Shows each line of one call of a function, and what it changed.",
        operand: "FUNCTION ",
        flags: &[
            CALL,
            TEST,
            CONDITION,
            flag("--file", Value::Text("FILE"), "The function's file"),
            flag("--depth", Value::Count, "Follow this many levels of callees"),
            OFFSET,
        ],
        example: "trace discount --call 2 -- pytest -q",
    },
    About {
        kind: Kind::Calls,
        name: "calls",
        summary: "Shows the tree of calls, with arguments and results: of the first failing test, else of the program.",
        operand: "",
        flags: &[
            flag("--value", Value::Text("TEXT"), "Only calls whose result holds this, and where it came from"),
            flag("--file", Value::Texts("PATH"), "Only functions in this file or folder"),
            flag("--function", Value::Text("NAME"), "Start at a call of this function"),
            CALL,
            TEST,
            flag("--depth", Value::Count, "How many levels to show"),
            OFFSET,
        ],
        example: "calls --value nan -- python report.py",
    },
    About {
        kind: Kind::Hang,
        name: "hang",
        summary: "Lets a program run for a while, then shows where each thread is and whether it moves.",
        operand: "",
        flags: &[flag("--after", Value::Seconds, "How long to let it run; 3 by default")],
        example: "hang --after 10 -- npm test",
    },
];

const MAX_SECONDS: f64 = 86_400.0;

pub struct Question {
    pub kind: Kind,
    /// What `trace` is to trace.
    pub function: Option<String>,
    /// Each flag by its long name, in the order given. Numbers have been checked.
    pub flags: Vec<(&'static str, String)>,
    /// Never empty.
    pub command: Vec<String>,
}

impl Question {
    pub fn all(&self, long: &str) -> impl Iterator<Item = &str> {
        self.flags.iter().filter(move |(name, _)| *name == long).map(|(_, value)| value.as_str())
    }

    pub fn text(&self, long: &str) -> Option<&str> {
        self.all(long).last()
    }

    pub fn count(&self, long: &str) -> Option<u64> {
        self.text(long)?.parse().ok()
    }

    pub fn milliseconds(&self, long: &str) -> Option<u64> {
        Some((self.text(long)?.parse::<f64>().ok()? * 1000.0) as u64)
    }
}

impl About {
    fn all_flags(&self) -> impl Iterator<Item = &Flag> {
        self.flags.iter().chain(&LAUNCH_FLAGS)
    }

    pub fn help(&self) -> String {
        let About { name, summary, operand, example, .. } = self;
        let mut text =
            format!("{summary}\n\nUsage: mcp-debugger {name} {operand}[OPTIONS] -- COMMAND...\n\nOptions:\n");
        for Flag { long, short, value, help } in self.all_flags() {
            let (value, repeats) = match value {
                Value::Text(name) => (*name, ""),
                Value::Texts(name) => (*name, "; may be repeated"),
                Value::Count => ("N", ""),
                Value::Seconds => ("SECONDS", ""),
            };
            let short = short.map(|short| format!("{short},")).unwrap_or_default();
            text += &format!("  {short:3} {:18} {help}{repeats}\n", format!("{long} {value}"));
        }
        text += &format!("      {:18} Print the tool's reply instead of text\n\n", "--json");
        text + &format!(
            "Quote a COMMAND that needs a shell: -- 'cd api && pytest'\n\nExample:\n  mcp-debugger {example}"
        )
    }

    /// `None` if help is asked for. The command starts after `--`, or at the first word that is not ours.
    pub fn read(
        &self,
        mut words: impl Iterator<Item = OsString>,
        options: &mut Options,
    ) -> Result<Option<Question>, String> {
        let mut question = Question { kind: self.kind, function: None, flags: vec![], command: vec![] };
        while let Some(word) = words.next().map(utf8).transpose()? {
            if word == "--" {
                break;
            }
            if !word.starts_with('-') && self.kind == Kind::Trace && question.function.is_none() {
                question.function = Some(word);
                continue;
            }
            if !word.starts_with('-') {
                question.command.push(word);
                break;
            }
            let (name, mut attached) = split_flag(&word);
            let mut value =
                || attached.take().map(OsString::from).or_else(|| words.next()).ok_or(format!("{name} needs a value"));
            match self.all_flags().find(|flag| flag.long == name || flag.short == Some(name)) {
                Some(flag) => question.flags.push((flag.long, flag.check(utf8(value()?)?)?)),
                None if name == "-h" || name == "--help" => return Ok(None),
                None if read_general_option(options, name, &mut value)? => {}
                None => return Err(unknown_option(name, self.all_flags().map(|flag| flag.long))),
            }
            if attached.is_some() {
                return Err(format!("{name} takes no value"));
            }
        }
        question.command.extend(words.map(utf8).collect::<Result<Vec<_>, _>>()?);
        let lacking = match self.kind {
            Kind::Trace if question.function.is_none() => "the name of a function",
            Kind::Values if question.text("--probe").is_none() => "a place, as -p FILE:LINE",
            Kind::Values if question.text("--eval").is_none() => "an expression, as -e EXPR",
            Kind::Run if question.text("--if").is_some() && question.text("--break").is_none() => "a -b for --if",
            _ if question.command.is_empty() => "a command to run, after --",
            _ => return Ok(Some(question)),
        };
        Err(format!("{} needs {lacking}", self.name))
    }
}

impl Flag {
    fn check(&self, given: String) -> Result<String, String> {
        let wanted = match self.value {
            Value::Count if given.parse::<u64>().is_err() => "a whole number",
            Value::Seconds if !given.parse().is_ok_and(|it| (0.0..=MAX_SECONDS).contains(&it)) => {
                "a number of seconds, up to a day"
            }
            _ => return Ok(given),
        };
        Err(format!("{} is {wanted}, not \"{given}\"", self.long))
    }
}
