//! Tracing an expression: a call that the program is about to make goes as it then does.

use serde_json::{Value, json};

use super::claims::{self, Differences, unless};
use super::program::RoutineKind;
use super::truth::CallId;
use super::{Case, trace_function};

pub fn check(case: &mut Case) {
    // The manual names those that are refused.
    let tools = match case.debuggee.adapter.choice {
        Some("debugpy") => &[][..],
        Some("gdb") => &["trace_function"],
        _ => &["trace_function", "trace_calls"],
    };
    let is_plain = |call: &CallId| case.truth.calls[*call].kind == RoutineKind::Function;
    let made: Vec<_> = (0..case.truth.calls.len()).filter(is_plain).filter_map(|it| written_call(case, it)).collect();
    // The call changes the list and the record, so each tool gets a run of its own.
    for &tool in tools {
        let (call, expression) = case.random.pick(&made).clone();
        case.paused_at(case.truth.calls[call].caller.unwrap(), |case| {
            let is_followed = tool == "trace_function";
            let depth = if is_followed { 1 } else { 100 };
            let Some(reply) = case.call(tool, json!({"expression": expression, "depth": depth})) else { return };
            case.record(if is_followed {
                trace_function::judge(case, &reply, call, 1)
            } else {
                judge(case, &reply, call)
            });
        });
    }
}

fn written_call(case: &Case, call: CallId) -> Option<(CallId, String)> {
    let made = &case.truth.calls[call];
    let text = &case.sources.sites[&case.truth.visits[made.caller?].line].text;
    let start = text.find(&format!("{}(", case.program.routines[made.routine].name))?;
    Some((call, text[start..=text.rfind(')')?].to_owned()))
}

/// Each row must end as the call of its name and number does. Closures may be left out.
fn judge(case: &Case, reply: &Value, root: CallId) -> Differences {
    let calls = &case.truth.calls;
    let inside: Vec<_> =
        calls[root..].iter().enumerate().take_while(|(at, it)| *at == 0 || it.level > calls[root].level).collect();
    let mut differences = claims::completeness(reply);
    let rows = reply["calls"].as_array().unwrap();
    for row in rows {
        let name = row["function"].as_str().unwrap().rsplit(['.', ':', '#']).next().unwrap();
        let mut namesakes = inside.iter().filter(|(_, call)| case.program.routines[call.routine].name == name);
        match namesakes.nth(row["call"].as_u64().unwrap() as usize - 1) {
            Some((_, call)) => differences.extend(claims::ending(row, &call.outcome)),
            None => differences.push(format!("there is no such call as {row}")),
        }
    }
    let least = inside.iter().filter(|(_, call)| call.kind == RoutineKind::Function).count() as u64;
    let is_counted = (least..=inside.len() as u64).contains(&reply["total"].as_u64().unwrap());
    differences.extend(unless(is_counted, || format!("it makes {least} calls of functions, not {}", reply["total"])));
    differences
}
