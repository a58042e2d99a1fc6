//! Has the program apply breakpoints' rules, since a stop costs js-debug many round trips.

use serde::Deserialize;
use serde_json::Value;

use crate::dap::extension::{FACT, Fact, RECORD, Rule};
use crate::dap::{RawEvent, RawRequest};
use crate::json::json;

const APPLY_RULES: &str = include_str!("rules.js");
/// How the lines that it logs begin.
const EVENT_MARK: &str = "mcp-debugger:";

/// One entry of the core's `setBreakpoints`.
#[derive(Deserialize)]
struct Entry {
    line: i64,
    #[serde(default)]
    mcp: Rule,
}

pub struct Rules {
    /// The name of the symbol under which `process` has the counts. It sets this session's apart from an earlier
    /// one's in the same attached program.
    symbol: Value,
}

impl Rules {
    pub fn new(session: &str) -> Self {
        Self { symbol: format!("mcp-debugger {session}").into() }
    }

    /// js-debug keeps one breakpoint for each line, so the entries of a line are sent as one.
    pub fn merge(&self, arguments: &mut Value) {
        let entries = entries(arguments);
        let mut merged = Vec::new();
        for line in distinct_lines(&entries) {
            let mut rules = Vec::new();
            for entry in entries.iter().filter(|entry| entry.line == line) {
                let mut rule = entry.mcp.clone();
                for expression in rule.record.iter_mut().flatten() {
                    *expression = as_expression(expression);
                }
                rules.push(rule);
            }
            let condition = format!("({APPLY_RULES})({}, {}, (__source) => eval(__source))", json!(rules), self.symbol);
            merged.push(json!({"line": line, "condition": condition}));
        }
        arguments["breakpoints"] = merged.into();
    }

    /// The evaluation that stands for `mcpFired`.
    pub fn fired_request(&self) -> RawRequest {
        let tallies = format!("Object.entries(process[Symbol.for({})] ?? {{}})", self.symbol);
        let expression = format!("{tallies}.filter(([, tally]) => tally.stopped).map(([key]) => key).join(' ')");
        RawRequest::new("evaluate", json!({"expression": expression, "context": "repl"}))
    }
}

/// Answers each of the core's entries with what js-debug said of its line.
pub fn split_answer(asked: &Value, body: &Value) -> Value {
    let entries = entries(asked);
    let mut answers = vec![json!({"verified": false}); entries.len()];
    for (index, line) in distinct_lines(&entries).into_iter().enumerate() {
        let mut answer = body["breakpoints"][index].clone();
        if !answer.is_object() {
            continue;
        }
        explain_unverified(&mut answer);
        for at in (0..entries.len()).filter(|at| entries[*at].line == line) {
            answers[at] = answer.clone();
        }
    }
    json!({"breakpoints": answers})
}

pub fn explain_unverified(breakpoint: &mut Value) {
    if breakpoint["verified"] == false {
        breakpoint["message"] = "Its file has not been loaded yet.".into();
        breakpoint["mcpFact"] = json!(Fact::NotLoaded);
    }
}

pub fn fired_answer(evaluated: &Value) -> Value {
    let text = evaluated["result"].as_str().unwrap_or_default().trim_matches(['\'', '"']);
    let keys: Vec<u64> = text.split(' ').filter_map(|key| key.parse().ok()).collect();
    json!({"keys": keys})
}

/// The event in a console line, if `rules.js` wrote it.
pub fn logged_event(line: &str) -> Option<RawEvent> {
    let (name, body): (String, Value) = serde_json::from_str(line.strip_prefix(EVENT_MARK)?).ok()?;
    if [FACT, RECORD].contains(&name.as_str()) { Some(RawEvent { name, body }) } else { None }
}

/// js-debug and `eval` would take an object for a block.
pub fn as_expression(text: &str) -> String {
    let text = text.trim();
    if text.starts_with('{') && text.ends_with('}') { format!("({text})") } else { text.to_owned() }
}

fn entries(arguments: &Value) -> Vec<Entry> {
    Vec::deserialize(&arguments["breakpoints"]).unwrap_or_default()
}

fn distinct_lines(entries: &[Entry]) -> Vec<i64> {
    let mut lines: Vec<i64> = entries.iter().map(|entry| entry.line).collect();
    lines.sort_unstable();
    lines.dedup();
    lines
}
