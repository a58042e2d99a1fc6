//! Answers a question with the tools.

use std::time::{Duration, Instant};

use mcp_debugger::{Debugger, Json, shell_word};
use serde_json::{Value, json};

use super::progress::Progress;
use super::questions::{Kind, Question};
use super::view::At;

/// For `run`, and for the build that comes before a hang.
const DEFAULT_WAIT_MS: u64 = 120_000;
const DEFAULT_AFTER_MS: u64 = 3000;

pub struct Answer {
    pub reply: Json,
    pub is_answered: bool,
}

pub struct Asker<'a> {
    pub debugger: &'a Debugger,
    pub question: &'a Question,
    pub stdin: Option<String>,
    pub progress: Progress,
}

impl Asker<'_> {
    pub fn ask(&self) -> Answer {
        let question = self.question;
        let (test, call, depth) = (question.text("--test"), question.count("--call"), question.count("--depth"));
        let (condition, offset) = (question.text("--if"), question.count("--offset"));
        let (tool, own) = match question.kind {
            Kind::Run => return self.run(),
            Kind::Hang => return self.hang(),
            Kind::Why => {
                let (passing, most) = (question.text("--passing"), question.count("--suspects"));
                ("explain_failure", json!({"test": test, "passingCommand": passing, "maxSuspects": most}))
            }
            Kind::Values => {
                ("trace_values", json!({"probes": self.probes(), "test": test, "maxRows": question.count("--rows")}))
            }
            Kind::Trace => {
                let (function, file) = (&question.function, question.text("--file").map(|file| self.path(file)));
                let own = json!({"function": function, "file": file, "call": call, "test": test, "condition": condition,
                    "depth": depth, "offset": offset});
                ("trace_function", own)
            }
            Kind::Calls => {
                let files = Some(Vec::from_iter(question.all("--file").map(|file| self.path(file))))
                    .filter(|files| !files.is_empty());
                let own = json!({"function": question.text("--function"), "files": files, "call": call, "test": test,
                    "value": question.text("--value"), "depth": depth, "offset": offset});
                ("trace_calls", own)
            }
        };
        let reply = self.launch(tool, own, question.milliseconds("--wait"));
        let is_answered = At(&reply).get("success").is_true()
            && !["unfinished", "unknown"].contains(&&*At(&reply).get("outcome").text());
        Answer { reply, is_answered }
    }

    fn call(&self, tool: &str, arguments: Value) -> Json {
        let progress = self.progress.clone();
        self.debugger.call_with_progress(tool, arguments, Box::new(move |activity| progress.show(activity)))
    }

    fn launch(&self, tool: &str, mut arguments: Value, wait_ms: Option<u64>) -> Json {
        arguments["command"] = command_text(&self.question.command).into();
        arguments["stdin"] = json!(self.stdin);
        arguments["waitMs"] = json!(wait_ms);
        for name in ["cwd", "language", "adapter"] {
            arguments[name] = json!(self.question.text(&format!("--{name}")));
        }
        self.call(tool, arguments)
    }

    /// The tools look for a file from `--cwd`, but answers show paths from the current folder.
    fn path(&self, file: &str) -> String {
        let here = std::path::absolute(file).ok().filter(|path| self.question.text("--cwd").is_some() && path.exists());
        here.map_or(file.to_owned(), |path| path.display().to_string())
    }

    fn place(&self, text: &str) -> Value {
        let condition = self.question.text("--if");
        match text.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<u64>().ok()?))) {
            Some((file, line)) => json!({"file": self.path(file), "line": line, "condition": condition}),
            None => json!({"function": text, "condition": condition}),
        }
    }

    /// Places that follow each other share the expressions after them. Expressions before the first are its own.
    fn probes(&self) -> Vec<Value> {
        let mut groups: Vec<(Vec<&str>, Vec<&str>)> = vec![];
        for (flag, value) in self.question.flags.iter().filter(|(flag, _)| ["--probe", "--eval"].contains(flag)) {
            let is_whole = |(places, expressions): &(Vec<_>, Vec<_>)| !places.is_empty() && !expressions.is_empty();
            if groups.last().is_none_or(|group| *flag == "--probe" && is_whole(group)) {
                groups.push(Default::default());
            }
            let Some((places, expressions)) = groups.last_mut() else { continue };
            if *flag == "--probe" { places.push(value) } else { expressions.push(value) }
        }
        let mut probes = vec![];
        for (places, expressions) in groups {
            for place in places {
                let mut probe = self.place(place);
                probe["expressions"] = json!(expressions);
                probes.push(probe);
            }
        }
        probes
    }

    fn deadline(&self) -> Instant {
        Instant::now() + Duration::from_millis(self.question.milliseconds("--wait").unwrap_or(DEFAULT_WAIT_MS))
    }

    /// Waits on while the report is in one of these states. Output and warnings from the reports on the way are kept.
    fn wait_while(&self, mut report: Json, states: &[&str], deadline: Instant, slice: Duration) -> Json {
        loop {
            let (at, left) = (At(&report), deadline.saturating_duration_since(Instant::now()));
            if !states.contains(&&*at.get("state").text()) || at.has("waitingFor") || left.is_zero() {
                return report;
            }
            if at.has("listening") {
                self.progress.announce(&format!("The program listens on port {}.", at.get("listening").joined(", ")));
            }
            let next = self.call("wait_for_stop", json!({"waitMs": left.min(slice).as_millis() as u64}));
            report = with_news_of(&report, next);
        }
    }

    fn run(&self) -> Answer {
        let breakpoints: Vec<Value> = self.question.all("--break").map(|place| self.place(place)).collect();
        let own = json!({"breakpoints": breakpoints, "breakOnExceptions": self.question.text("--exceptions")});
        let (deadline, wait_ms) = (self.deadline(), self.question.milliseconds("--wait"));
        let report = self.launch("debug_command", own, wait_ms);
        let mut report = self.wait_while(report, &["initializing", "running"], deadline, Duration::MAX);
        let state = At(&report).get("state").text();
        let expressions: Vec<&str> = self.question.all("--eval").collect();
        let mut is_answered = state == "paused" || (state == "stopped" && expressions.is_empty());
        let mut evaluations = vec![];
        for expression in expressions.into_iter().filter(|_| state == "paused") {
            let mut reply = self.call("evaluate_expression", json!({"expression": expression}));
            is_answered &= At(&reply).get("success").is_true();
            set(&mut reply, "expression", Json::Text(expression.to_owned()));
            evaluations.push(reply);
        }
        if !evaluations.is_empty() {
            set(&mut report, "evaluations", Json::List(evaluations));
        }
        Answer { reply: report, is_answered }
    }

    fn hang(&self) -> Answer {
        let report = self.launch("debug_command", json!({"breakOnExceptions": "none"}), Some(0));
        let report = self.wait_while(report, &["initializing"], self.deadline(), Duration::from_millis(100));
        let after = Duration::from_millis(self.question.milliseconds("--after").unwrap_or(DEFAULT_AFTER_MS));
        let mut reply = self.wait_while(report, &["running"], Instant::now() + after, Duration::MAX);
        if ["running", "paused"].contains(&&*At(&reply).get("state").text()) {
            reply = with_news_of(&reply, self.call("diagnose_hang", json!({})));
        }
        let is_answered = At(&reply).get("success").is_true() && At(&reply).get("state").text() != "initializing";
        Answer { reply, is_answered }
    }
}

fn set(reply: &mut Json, name: &str, value: Json) {
    if let Json::Object(fields) = reply {
        fields.set(name.to_owned(), value);
    }
}

fn with_news_of(earlier: &Json, mut later: Json) -> Json {
    for (name, separator) in [("output", ""), ("warning", " ")] {
        let mut parts = vec![At(earlier).get(name).text(), At(&later).get(name).text()];
        parts.retain(|part| !part.is_empty());
        if !parts.is_empty() {
            set(&mut later, name, Json::Text(parts.join(separator)));
        }
    }
    later
}

/// One word that is no file is the user's own line. Several are quoted, so that the tools read back the same words.
fn command_text(words: &[String]) -> String {
    match words {
        [line] if !std::path::Path::new(line).is_file() => line.clone(),
        _ => words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" "),
    }
}
