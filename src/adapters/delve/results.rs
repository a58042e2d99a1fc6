//! The results of a call that stands at its return instruction.
//!
//! They lie beyond the stack's end by then, where the runtime may overwrite them as soon as the goroutine moves. So the
//! values that Delve gives after a step from there are not to be trusted.

use super::Session;
use super::api::{Frame, PREVIEW, Scope, Variable, flag, kind};
use super::names::declared_results;
use super::rpc::ARGUMENTS;
use crate::dap::preview::MAX_TEXT;
use crate::error::Result;

/// Where Go's calling convention puts the words of results on x86-64. No other processor has these names.
const RESULT_REGISTERS: [&str; 9] = ["RAX", "RBX", "RCX", "RDI", "RSI", "R8", "R9", "R10", "R11"];

impl Session<'_> {
    /// `start` is where the function begins.
    pub(super) fn results(&self, scope: Scope, start: &Frame, has_loop_bodies: bool) -> Result<Vec<Variable>> {
        let mut results = self.rpc.list(ARGUMENTS, scope, PREVIEW)?()?;
        results.retain(|variable| variable.flags & flag::RESULT != 0);
        if !results.is_empty() || !has_loop_bodies {
            return Ok(results);
        }
        // The debug information leaves out the unnamed results of a function that loops over a function.
        let unknown = || Variable {
            unreadable: "the compiler does not describe it; name the result".into(),
            ..Variable::default()
        };
        let types = self.sources.text(&start.file).and_then(|source| declared_results(&source, start.line));
        let Some(types) = types else { return Ok(vec![unknown()]) };
        let read = |register| self.rpc.eval(scope, register, PREVIEW).ok()?.value.parse().ok();
        let mut words = RESULT_REGISTERS.into_iter().map_while(read);
        // After a type that is not known here, neither are the registers of the rest.
        results.extend(types.iter().map_while(|name| self.result_in(name, &mut words)));
        results.resize_with(types.len(), unknown);
        Ok(results)
    }

    fn result_in(&self, type_name: &str, words: &mut impl Iterator<Item = u64>) -> Option<Variable> {
        let word = words.next()?;
        let mut result = Variable { type_name: type_name.into(), ..Variable::default() };
        result.value = match type_name {
            "int" | "int64" => (word as i64).to_string(),
            "uint" | "uint64" => word.to_string(),
            "int32" | "rune" => (word as i32).to_string(),
            "uint8" | "byte" => (word as u8).to_string(),
            "bool" => (word as u8 != 0).to_string(),
            "error" | "any" if word == 0 => words.next().map(|_| "nil".to_owned())?,
            "string" => {
                let length = words.next()?;
                let bytes = self.rpc.memory(word, length.min(MAX_TEXT as u64)).ok()?;
                return Some(Variable {
                    kind: kind::STRING,
                    base: word,
                    len: length as i64,
                    bytes: Some(bytes),
                    ..result
                });
            }
            _ => return None,
        };
        Some(result)
    }
}
