//! The places in a function's machine code that stepping cannot find by lines.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::api::{Frame, Scope};
use super::failures::PANIC;
use super::rpc::Rpc;
use crate::error::Result;
use crate::json::json;

pub const RUN_DEFERS: &str = "runtime.deferreturn";

/// Delve's number for Go's assembly syntax, whose `CALL` and `RET` are the same on every processor.
const GO_SYNTAX: u8 = 2;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Instruction {
    pub loc: Frame,
    pub dest_loc: Frame,
    pub text: String,
}

#[derive(Default)]
pub struct Code {
    pub returns: Vec<u64>,
    /// The calls that run the deferred functions. A function that has recovered goes on at one of them.
    pub defer_runs: Vec<u64>,
    /// Where calls of function values come back to.
    pub after_indirect_calls: Vec<u64>,
    pub lines_with_go: Vec<i64>,
    pub last_line: i64,
    /// By address: each instruction's line, and where it may lead if that is known.
    flow: BTreeMap<u64, (i64, Option<Vec<u64>>)>,
}

impl Code {
    /// Of the function that holds `address`.
    pub fn read(rpc: &Rpc, address: u64) -> Result<Self> {
        let instructions = function_around(rpc, address)?;
        let mut code = Self::default();
        for (index, Instruction { loc, dest_loc, text }) in instructions.iter().enumerate() {
            code.last_line = code.last_line.max(loc.line);
            code.flow.insert(loc.pc, (loc.line, successors(&instructions[index], instructions.get(index + 1))));
            match (text.split(' ').next(), dest_loc.function.name.as_str()) {
                (Some("RET"), _) => code.returns.push(loc.pc),
                (Some("CALL"), RUN_DEFERS) => code.defer_runs.push(loc.pc),
                (Some("CALL"), "runtime.newproc") => code.lines_with_go.push(loc.line),
                (Some("CALL"), _) if !text.contains("(SB)") => {
                    code.after_indirect_calls.extend(instructions.get(index + 1).map(|next| next.loc.pc));
                }
                _ => {}
            }
        }
        Ok(code)
    }

    /// The instructions of other lines that the one at `start` may lead to first, unless it returns or panics. Each
    /// has its line.
    pub fn exits_of_line(&self, start: u64) -> Option<BTreeMap<u64, i64>> {
        let line = self.flow.get(&start)?.0;
        let (mut seen, mut exits, mut pending) = (BTreeSet::new(), BTreeMap::new(), vec![start]);
        while let Some(address) = pending.pop() {
            let (own_line, onward) = self.flow.get(&address)?;
            if *own_line != line {
                exits.insert(address, *own_line);
            } else if seen.insert(address) {
                pending.extend(onward.as_ref()?);
            }
        }
        Some(exits)
    }
}

/// Only x86-64's direct jumps are understood. Other processors' branches are written relative to `(PC)`.
fn successors(Instruction { dest_loc, text, .. }: &Instruction, next: Option<&Instruction>) -> Option<Vec<u64>> {
    let (name, operand) = text.split_once(' ').unwrap_or((text, ""));
    let (callee, next) = (dest_loc.function.name.as_str(), next.map(|next| next.loc.pc));
    let target = || u64::from_str_radix(operand.strip_prefix("$0x")?, 16).ok();
    match name {
        "RET" => Some(vec![]),
        "CALL" if callee == PANIC || callee.starts_with("runtime.panic") => Some(vec![]),
        "CALL" if callee == RUN_DEFERS => None,
        "JMP" => Some(vec![target()?]),
        _ if name.starts_with('J') => Some(vec![target()?, next?]),
        _ if operand.contains("(PC)") || !cfg!(target_arch = "x86_64") => None,
        _ => Some(vec![next?]),
    }
}

pub fn function_around(rpc: &Rpc, address: u64) -> Result<Vec<Instruction>> {
    rpc.get("Disassemble", json!({"Scope": Scope::top(-1), "StartPC": address, "Flavour": GO_SYNTAX}), "Disassemble")
}

/// Where a call comes back to, if the function that holds `address` has one on `line` that ends `offset` bytes into it.
pub fn after_call(rpc: &Rpc, address: u64, offset: u64, line: i64) -> Option<u64> {
    let instructions = function_around(rpc, address).ok()?;
    let end = instructions.first()?.loc.pc.checked_add(offset)?;
    let pair = instructions.windows(2).find(|pair| pair[1].loc.pc >= end)?;
    (pair[0].text.starts_with("CALL") && pair[0].loc.line == line).then_some(pair[1].loc.pc)
}

/// Where the line really starts. The compiler may give a statement's line to a jump that leads to it from one branch
/// above, and Delve then takes that jump for the statement, which misses every pass through another branch.
pub fn past_jumps(rpc: &Rpc, address: u64, line: i64) -> u64 {
    const MAX_JUMPS: usize = 32;
    const MAX_INSTRUCTION_BYTES: u64 = 16;
    let mut at = address;
    for _ in 0..MAX_JUMPS {
        let asked =
            json!({"Scope": Scope::top(-1), "StartPC": at, "EndPC": at + MAX_INSTRUCTION_BYTES, "Flavour": GO_SYNTAX});
        let instructions: Vec<Instruction> = rpc.get("Disassemble", asked, "Disassemble").unwrap_or_default();
        match instructions.first() {
            Some(jump) if jump.text.starts_with("JMP ") && jump.loc.line == line && jump.dest_loc.pc != 0 => {
                at = jump.dest_loc.pc
            }
            Some(start) if start.loc.line == line => return at,
            _ => break,
        }
    }
    address
}
