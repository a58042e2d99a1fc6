//! Variables that still point into a stack that their goroutine has left.
//!
//! When a stack grows, the runtime copies it and corrects the pointers into it, but only those that the program will
//! use again. A variable past its last use, even in unoptimised code, goes on pointing at freed memory. Such a pointer
//! is corrected here, in place: the program never reads it, and every expression then sees the true value.
//!
//! This leans on the runtime's table of spans, to tell the heap from old stacks. If its layout changed, the look-up
//! would fail, and every pointer would be believed as Delve believes it.

use super::Session;
use super::api::{Load, PREVIEW, Scope, Variable, flag, kind};
use super::names::code_only;
use crate::error::{Result, bail};

const ARENA_BYTES: u64 = 64 << 20;
const PAGE_BYTES: u64 = 8192;
/// What the runtime adds to an address before it looks up the arena.
const ARENA_OFFSET: u64 = if cfg!(target_arch = "x86_64") { 1 << 47 } else { 0 };
const SPAN_IN_HEAP: u8 = 1;
/// Every stack ends at a multiple of this.
const STACK_UNIT: u64 = 2048;
const MAX_STACK_UNITS: u64 = 64;
/// On x86-64, the return address of a goroutine's first function lies this far before its stack's end.
const LAST_RETURN: u64 = 40;
/// One correction may bring another pointer to light.
const MAX_ROUNDS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pointers {
    Sound,
    /// The value must be read again.
    Corrected,
    /// It points at freed memory, and where that has gone is not known.
    Lost,
}

impl Session<'_> {
    /// Corrects the variables that the expression names. Gives whether any of them can hold a pointer.
    pub(super) fn correct_names_in(&self, scope: Scope, expression: &str) -> Result<bool> {
        let code = code_only(expression);
        let paths = code.split(|character: char| !character.is_alphanumeric() && !matches!(character, '_' | '.'));
        let names =
            paths.filter_map(|path| path.split('.').next()).filter(|name| name.starts_with(char::is_alphabetic));
        let mut has_pointers = false;
        for name in names {
            let Ok(mut value) = self.rpc.eval_as_is(scope, name, Load { max_string_len: 0, ..PREVIEW }) else {
                continue;
            };
            has_pointers |= value.kind >= kind::ARRAY;
            if self.correct(scope, &mut value) == Pointers::Lost {
                bail!("{name} is past its last use, and the memory that it pointed to has been freed.");
            }
        }
        Ok(has_pointers)
    }

    /// Corrects a local variable, and reads it again if that changed it.
    pub(super) fn correct(&self, scope: Scope, local: &mut Variable) -> Pointers {
        if local.kind < kind::ARRAY || local.flags & flag::FAKE_ADDRESS != 0 {
            return Pointers::Sound;
        }
        // The runtime's own frames point into other stacks by right, and optimised variables share places.
        let frame = self
            .rpc
            .frames(scope.goroutine, scope.frame + 50)
            .ok()
            .and_then(|frames| frames.into_iter().nth(scope.frame));
        if frame.is_none_or(|frame| frame.function.optimized) {
            return Pointers::Sound;
        }
        let Ok(stack) = self.rpc.stack_bounds(scope) else { return Pointers::Sound };
        for _ in 0..MAX_ROUNDS {
            match self.correct_parts(scope, local, stack) {
                Pointers::Corrected => {}
                settled => return settled,
            }
            let Ok(again) = self.rpc.eval_as_is(scope, &local.by_address(), PREVIEW) else { break };
            let (name, flags, declared_at) = (std::mem::take(&mut local.name), local.flags, local.declared_at);
            *local = Variable { name, flags, declared_at, ..again };
        }
        Pointers::Lost
    }

    fn correct_parts(&self, scope: Scope, value: &Variable, stack: [u64; 2]) -> Pointers {
        // Only what is on a stack can point into one.
        let is_on_stack = |address: u64| (stack[0]..stack[1]).contains(&address);
        if !is_on_stack(value.addr) {
            return Pointers::Sound;
        }
        let target = match value.kind {
            kind::POINTER => value.children.first().map_or(0, |target| target.addr),
            kind::SLICE | kind::STRING if value.len > 0 => value.base,
            kind::MAP => value.base,
            _ => 0,
        };
        if target == 0 || is_on_stack(target) || !self.is_freed(scope, value.addr, target) {
            let parts = value.children.iter().map(|part| self.correct_parts(scope, part, stack));
            return parts.max().unwrap_or(Pointers::Sound);
        }
        // A map on the stack has pointers of its own that Delve does not show.
        let Some(old_end) = self.end_of_old_stack(target, stack).filter(|_| value.kind != kind::MAP) else {
            return Pointers::Lost;
        };
        let moved = stack[1].wrapping_sub(old_end - target);
        match self.rpc.set(scope, &format!("*(*uintptr)({:#x})", value.addr), &moved.to_string()) {
            Ok(()) => Pointers::Corrected,
            Err(_) => Pointers::Lost,
        }
    }

    /// Whether the address is the runtime's to hand out, and not in its heap. Any other has no arena.
    ///
    /// A pointer at `holder` that was seen to lead to the heap leads to no stack for as long as it stays the same.
    fn is_freed(&self, scope: Scope, holder: u64, address: u64) -> bool {
        let is_of_caller = self.calling_stacks.iter().any(|[low, high]| (*low..*high).contains(&address));
        if is_of_caller || self.heap_pointers.borrow().get(&holder) == Some(&address) {
            return false;
        }
        let (arena, page) = (address.wrapping_add(ARENA_OFFSET) / ARENA_BYTES, address % ARENA_BYTES / PAGE_BYTES);
        let span = format!("runtime.mheap_.arenas[0][{arena}].spans[{page}]");
        let test = format!("{span}.state.s.value != {SPAN_IN_HEAP} || {span}.startAddr > {address}");
        let is_freed = self.rpc.eval_as_is(scope, &test, PREVIEW).is_ok_and(|answer| answer.value == "true");
        if !is_freed && self.trace.is_some() {
            self.heap_pointers.borrow_mut().insert(holder, address);
        }
        is_freed
    }

    /// Every stack ends in the same return address, which freeing it leaves in place.
    fn end_of_old_stack(&self, address: u64, [low, high]: [u64; 2]) -> Option<u64> {
        if !cfg!(target_arch = "x86_64") {
            return None;
        }
        let last_return = |end: u64| self.rpc.memory(end.wrapping_sub(LAST_RETURN), 8).ok();
        let wanted = last_return(high).filter(|word| word.iter().any(|byte| *byte != 0))?;
        let first = address.checked_add(1)?.checked_next_multiple_of(STACK_UNIT)?;
        let units = ((high - low) / STACK_UNIT).min(MAX_STACK_UNITS);
        (0..units).map(|unit| first + unit * STACK_UNIT).find(|end| last_return(*end).as_ref() == Some(&wanted))
    }
}
