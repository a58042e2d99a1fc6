//! Gets a call's result out of lldb-dap alone.
//!
//! LLDB reads a result only at the end of a step out, and not when another step leaves the function. So where the rest of
//! a line can only lead out of its function, a step is sent as a step out. The line's machine code tells whether it does.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use crate::dap::RawRequest;
use crate::dap::extension::RETURNED;
use crate::json::json;

/// lldb-dap's name for the result, among the locals.
const THEIR_NAME: &str = "(Return Value)";
const NOT_READ: &str = "<not read>";
const MAX_INSTRUCTIONS: usize = 128;

/// Where each thread is, until the program runs again.
#[derive(Default)]
pub struct Places(HashMap<i64, Place>);

/// A thread's innermost frame.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Place {
    id: i64,
    line: i64,
    instruction_pointer_reference: String,
    #[serde(skip)]
    rest: Option<RestOfLine>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum RestOfLine {
    Returns,
    CallsAndReturns,
    MayGoOn,
}

#[derive(Deserialize)]
struct Instruction {
    address: String,
    /// In AT&T's syntax, such as `je 0x11b3 ; <+72> at app.c:5:1`. A jump's comment has the place of its target.
    instruction: String,
    /// Given only at the start of a line's code, and not for code that has no line.
    line: Option<i64>,
}

impl Places {
    pub fn note_stack(&mut self, asked: &Value, answer: &Value) {
        if let (Some(thread), Ok(place)) = (asked["threadId"].as_i64(), Place::deserialize(&answer["stackFrames"][0]))
            && asked["startFrame"].as_i64().unwrap_or(0) == 0
        {
            self.0.entry(thread).or_insert(place);
        }
    }

    /// The request for the code ahead of a frame, if that is an innermost one whose code is not known yet.
    pub fn ask_for_code(&self, frame: &Value) -> Option<RawRequest> {
        let place = self.0.values().find(|place| *frame == place.id && place.rest.is_none())?;
        let from = &place.instruction_pointer_reference;
        Some(RawRequest::new("disassemble", json!({"memoryReference": from, "instructionCount": MAX_INSTRUCTIONS})))
    }

    pub fn note_code(&mut self, asked: &Value, answer: &Value) {
        let code = Vec::<Instruction>::deserialize(&answer["instructions"]).unwrap_or_default();
        for place in self.0.values_mut() {
            if asked["memoryReference"] == place.instruction_pointer_reference {
                place.rest = Some(rest_of_line(&code, place.line));
            }
        }
    }

    /// Makes a step out of a step that would end in the same place.
    pub fn resume(&mut self, request: &mut RawRequest) {
        let rest = request.arguments["threadId"].as_i64().and_then(|thread| self.0.get(&thread)?.rest);
        if let ("next", Some(RestOfLine::Returns | RestOfLine::CallsAndReturns))
        | ("stepIn", Some(RestOfLine::Returns)) = (request.command.as_str(), rest)
        {
            request.command = "stepOut".into();
        }
        self.0.clear();
    }
}

/// Follows every branch from the first instruction. It knows x86-64 only, and finds no return in other code.
fn rest_of_line(code: &[Instruction], line: i64) -> RestOfLine {
    let is_elsewhere = |found: Option<i64>| found.is_some_and(|found| found != line && found > 0);
    let (mut returns, mut calls) = (false, false);
    let mut is_seen = vec![false; code.len()];
    let mut ahead = vec![0];
    while let Some(index) = ahead.pop() {
        let Some(next) = code.get(index).filter(|next| !is_elsewhere(next.line)) else { return RestOfLine::MayGoOn };
        if std::mem::replace(&mut is_seen[index], true) {
            continue;
        }
        let is_prefix = |word: &&str| ["rep", "bnd", "notrack"].contains(word);
        let mut words = next.instruction.split_whitespace().skip_while(is_prefix);
        match words.next().unwrap_or_default() {
            "retq" => returns = true,
            "ud2" | "int3" => {}
            jump if jump.starts_with('j') => {
                let target = words.next().and_then(address);
                let found = code.iter().position(|other| target.is_some() && address(&other.address) == target);
                let target_line = words.last().and_then(line_in);
                let Some(found) = found.filter(|_| !is_elsewhere(target_line)) else { return RestOfLine::MayGoOn };
                ahead.push(found);
                if !jump.starts_with("jmp") {
                    ahead.push(index + 1);
                }
            }
            other => {
                calls |= other.starts_with("call");
                ahead.push(index + 1);
            }
        }
    }
    match (returns, calls) {
        (true, false) => RestOfLine::Returns,
        (true, true) => RestOfLine::CallsAndReturns,
        (false, _) => RestOfLine::MayGoOn,
    }
}

/// Of `app.c:5` or `app.c:5:1`.
fn line_in(place: &str) -> Option<i64> {
    let (_, numbers) = place.split_once(':')?;
    numbers.split_once(':').map_or(numbers, |(line, _column)| line).parse().ok()
}

fn address(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}

/// Gives the result our name for it. LLDB reads it by C's calling convention, which Rust, and the methods of Microsoft's
/// C++, follow only for a single number or pointer. Any other value could be wrong, and is not shown.
pub fn name_result(variable: &mut Value, is_rust: bool) {
    if variable["name"] != THEIR_NAME {
        return;
    }
    let (value, type_name) = (variable["value"].as_str().unwrap_or_default(), variable["type"].as_str());
    let is_single = type_name.is_some_and(|name| name.ends_with('*'))
        || if is_rust { is_rust_primitive(value) } else { variable["variablesReference"] == 0 };
    let mut named = if is_single { variable.take() } else { json!({"value": NOT_READ, "type": type_name}) };
    (named["name"], named["evaluateName"]) = (RETURNED.into(), Value::Null);
    *variable = named;
}

/// The formatters show an empty `Vec` or a `None` without parts too, so only the text tells.
fn is_rust_primitive(value: &str) -> bool {
    value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok() || value.starts_with('\'') || value.starts_with("U+")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each instruction is one byte long, and the first is at 0x0 on line 1.
    fn rest(code: &[(&str, Option<i64>)]) -> RestOfLine {
        let instruction = |(index, (text, line)): (usize, &(&str, Option<i64>))| Instruction {
            address: format!("0x{index:X}"),
            instruction: (*text).into(),
            line: *line,
        };
        rest_of_line(&code.iter().enumerate().map(instruction).collect::<Vec<_>>(), 1)
    }

    #[test]
    fn a_line_returns_only_if_every_branch_does() {
        assert_eq!(rest(&[("popq %rbp", None), ("retq", None), ("pushq %rbp", Some(2))]), RestOfLine::Returns);
        let drops = [("jne 0x2 ; drop", None), ("retq", None), ("callq 0x99", Some(1)), ("jmp 0x1", None)];
        assert_eq!(rest(&drops), RestOfLine::CallsAndReturns);
        assert_eq!(rest(&[("je 0x2", None), ("retq", None), ("nop", Some(2)), ("retq", None)]), RestOfLine::MayGoOn);
        assert_eq!(rest(&[("jmp 0x2 ; at a.c:2:1", None), ("nop", Some(2)), ("retq", None)]), RestOfLine::MayGoOn);
        assert_eq!(rest(&[("jmp 0x2 ; at a.rs", None), ("nop", Some(2)), ("retq", None)]), RestOfLine::Returns);
        assert_eq!(rest(&[("je 0x99", None), ("retq", None)]), RestOfLine::MayGoOn);
        assert_eq!(rest(&[("notrack jmpq *%rax", None), ("retq", None)]), RestOfLine::MayGoOn);
        assert_eq!(rest(&[("jmp 0x0", None)]), RestOfLine::MayGoOn);
        assert_eq!(rest(&[]), RestOfLine::MayGoOn);
    }
}
