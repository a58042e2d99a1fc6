//! Gives a function literal its captured variables at its first stop.
//!
//! That stop comes before the instructions that copy them from the closure into the frame, where Delve reads them. So
//! the same copies are made here, and the program then repeats them.

use std::collections::HashMap;

use super::api::{Frame, PREVIEW, Scope, Thread, Variable};
use super::code::{Instruction, function_around};
use super::rpc::Rpc;

const CAN_COPY: bool = cfg!(target_arch = "x86_64");
const CLOSURE_REGISTER: &str = "DX";

/// A part of the closure, or its address, that goes to an offset from the stack pointer.
struct Transfer {
    from: Held,
    to: i64,
    bytes: i64,
}

/// What a register holds, with its offset.
#[derive(Clone, Copy)]
enum Held {
    ClosureAddress(i64),
    StackAddress(i64),
    Captured(i64),
}

/// The copies that are still to be made at each address where a literal has halted.
#[derive(Default)]
pub struct Captures(HashMap<u64, Vec<Transfer>>);

impl Captures {
    pub fn fill(&mut self, rpc: &Rpc, thread: &Thread) {
        if !CAN_COPY || !is_literal(&thread.function.name) || thread.function.optimized || thread.goroutine == 0 {
            return;
        }
        let read = || transfers(&function_around(rpc, thread.pc).unwrap_or_default(), thread.pc);
        for Transfer { from, to, bytes } in self.0.entry(thread.pc).or_insert_with(read) {
            let (Held::Captured(from), width) = (*from, (*bytes).min(8)) else { continue };
            for at in (0..*bytes).step_by(8) {
                let word = |register, offset: i64| format!("*(*uint{})({register}{:+})", width * 8, offset + at);
                // It fails only if the process has gone, which the next request finds.
                let _ = rpc.set(Scope::top(thread.goroutine), &word("RSP", *to), &word("RDX", from));
            }
        }
    }

    /// Delve reads some captures from the closure by itself. It gives them no line, and takes the first word of one
    /// that lies in the closure for its address.
    pub fn correct(&self, rpc: &Rpc, scope: Scope, frame: &Frame, local: &mut Variable) {
        let Some(transfers) = self.0.get(&frame.pc).filter(|all| !all.is_empty() && local.declared_at == 0) else {
            return;
        };
        let read = |expression: String| rpc.eval_as_is(scope, &expression, PREVIEW).ok();
        let in_closure = |transfer: &Transfer| {
            let Held::ClosureAddress(offset) = transfer.from else { return None };
            read(format!("*(*uint64)(RDX+{offset})")).filter(|word| word.value == local.addr.to_string())?;
            read(format!("*(*{:?})(RDX+{offset})", local.type_name))
        };
        if let Some(value) = transfers.iter().find_map(in_closure) {
            *local = Variable { name: std::mem::take(&mut local.name), flags: local.flags, ..value };
        }
        local.declared_at = frame.line;
    }

    /// Whether Delve, left to itself, would read garbage at one of these addresses.
    pub fn are_missing_at(&self, addresses: &[u64]) -> bool {
        addresses.iter().any(|address| self.0.get(address).is_some_and(|transfers| !transfers.is_empty()))
    }
}

fn is_literal(function: &str) -> bool {
    [".func", "-range"].iter().any(|part| function.contains(part))
}

/// Whether the frame is a literal's, on its first line, on a processor whose instructions are not read here.
pub fn are_out_of_reach(rpc: &Rpc, frame: &Frame) -> bool {
    !CAN_COPY
        && is_literal(&frame.function.name)
        && rpc.locate(&format!("*{:#x}", frame.function.entry)).is_ok_and(|start| start.line == frame.line)
}

/// Follows the moves from the function's start, and gives those of captured values from `pc` on.
fn transfers(instructions: &[Instruction], pc: u64) -> Vec<Transfer> {
    let mut registers = HashMap::from([(CLOSURE_REGISTER, Held::ClosureAddress(0)), ("SP", Held::StackAddress(0))]);
    let mut found = vec![];
    for Instruction { loc, text, .. } in instructions {
        let (verb, operands) = text.split_once(' ').unwrap_or((text, ""));
        let (source, target) = operands.split_once(", ").unwrap_or(("", operands));
        let is_move = verb.starts_with("MOV");
        // A function that needs no check of its stack stops before it has made its frame.
        if let Some(size) = source.strip_prefix('$').and_then(number).filter(|_| target == "SP" && loc.pc >= pc) {
            registers.insert("SP", Held::StackAddress(-size.abs()));
            continue;
        }
        if verb == "CALL" || (loc.pc >= pc && !is_move && verb != "LEAQ" && !verb.starts_with("NOP")) {
            break;
        }
        let value = match address(source, &registers) {
            Some(Held::ClosureAddress(offset)) if is_move => Some(Held::Captured(offset)),
            Some(place) => Some(place).filter(|_| verb == "LEAQ"),
            None => registers.get(whole_register(source)).copied().filter(|_| is_move),
        };
        match (value, address(target, &registers)) {
            (Some(from @ (Held::Captured(_) | Held::ClosureAddress(_))), Some(Held::StackAddress(to)))
                if loc.pc >= pc =>
            {
                found.push(Transfer { from, to, bytes: bytes_moved(verb) });
            }
            _ if target == "SP" || target.contains('(') => {}
            (Some(value), _) => drop(registers.insert(target, value)),
            (None, _) => drop(registers.remove(target)),
        }
    }
    // Once the closure's address has left its register, nothing can be read through that.
    let is_lost = |it: &Instruction| it.loc.pc < pc && it.text.ends_with(CLOSURE_REGISTER);
    if instructions.iter().any(is_lost) { vec![] } else { found }
}

/// Where an operand such as `0x18(DX)` points.
fn address(operand: &str, registers: &HashMap<&str, Held>) -> Option<Held> {
    let (offset, register) = operand.strip_suffix(')')?.split_once('(')?;
    let offset = number(offset)?;
    match registers.get(register)? {
        Held::ClosureAddress(base) => Some(Held::ClosureAddress(base + offset)),
        Held::StackAddress(base) => Some(Held::StackAddress(base + offset)),
        Held::Captured(_) => None,
    }
}

/// A byte is stored from a register's lowest part, which has a name of its own.
fn whole_register(name: &str) -> &str {
    match name {
        "AL" => "AX",
        "BL" => "BX",
        "CL" => "CX",
        _ => name.strip_suffix('B').unwrap_or(name),
    }
}

fn number(hexadecimal: &str) -> Option<i64> {
    i64::from_str_radix(&hexadecimal.replace("0x", ""), 16).ok()
}

fn bytes_moved(verb: &str) -> i64 {
    match verb {
        "MOVB" => 1,
        "MOVW" => 2,
        "MOVL" | "MOVSS" => 4,
        "MOVUPS" => 16,
        _ => 8,
    }
}
