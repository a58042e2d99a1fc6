//! Reading from the program's memory what Delve's values lose: bytes that are not UTF-8, the sign of a zero, the text
//! in a `[]byte`, times below the depth that was loaded, and interfaces and functions in registers.

use super::api::{PREVIEW, Scope, Variable, flag, kind};
use super::preview::as_text;
use super::rpc::Rpc;
use crate::adapters::node::decode_base64;
use crate::dap::preview::MAX_TEXT;
use crate::error::{Result, error};
use crate::json::json;

/// The most that Delve reads for one request.
const MAX_READ: u64 = 1 << 16;
/// Zeros come in runs, so a block around each is read at once. An aligned block never crosses into another page.
const BLOCK: u64 = 512;

/// The block that was read last, with its address.
type Block = Option<(u64, Vec<u8>)>;

impl Rpc {
    pub fn memory(&self, address: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![];
        for start in (0..length).step_by(MAX_READ as usize) {
            let asked = json!({"Address": address.wrapping_add(start), "Length": MAX_READ.min(length - start)});
            let encoded: String = self.get("ExamineMemory", asked, "Mem")?;
            bytes.extend(decode_base64(&encoded).ok_or_else(|| error!("Delve's answer is not Base64."))?);
        }
        Ok(bytes)
    }

    pub fn complete(&self, value: &mut Variable) {
        self.complete_with(value, &mut None);
    }

    fn complete_with(&self, value: &mut Variable, block: &mut Block) {
        // Delve looks for the runtime's table of types in the memory of the first interface that it reads after a stop,
        // and fails if that one is in registers. Reading one of the runtime's own loads the table for the others.
        if value.unreadable.contains("error loading module data")
            && self.eval_as_is(Scope::top(-1), "runtime.divideError", PREVIEW).is_ok()
            && let Ok(again) = self.eval_as_is(Scope::top(-1), &value.by_address(), PREVIEW)
        {
            (value.unreadable, value.children, value.len) = (again.unreadable, again.children, again.len);
        }
        let length = value.len.max(0) as u64;
        match value.kind {
            kind::FUNC if !value.unreadable.is_empty() => {
                if let Some(name) = self.function_at(value.addr) {
                    (value.value, value.unreadable) = (name, String::new());
                }
            }
            _ if !value.unreadable.is_empty() => return,
            kind::FLOAT32 | kind::FLOAT64 if value.value == "0" && self.is_negative(value, block) => {
                value.value = "-0".into();
            }
            kind::STRING if value.value.contains(char::REPLACEMENT_CHARACTER) && value.base != 0 => {
                let loaded = if value.value.len() as u64 >= length { length } else { length.min(MAX_TEXT as u64) };
                value.bytes = self.memory(value.base, loaded).ok();
            }
            kind::SLICE if length > 0 && value.is_byte_slice() => {
                let bytes = self.memory(value.base, length.min(MAX_TEXT as u64)).unwrap_or_default();
                value.bytes = as_text(&bytes, length > bytes.len() as u64).map(|text| text.as_bytes().to_vec());
            }
            kind::STRUCT if value.type_name == "time.Time" && value.value.is_empty() && value.addr != 0 => {
                if let Ok(time) = self.eval_as_is(Scope::top(-1), &value.by_address(), PREVIEW) {
                    (value.value, value.children, value.only_addr) = (time.value, time.children, false);
                }
                return;
            }
            _ => {}
        }
        value.children.iter_mut().for_each(|child| self.complete_with(child, block));
    }

    fn is_negative(&self, zero: &Variable, block: &mut Block) -> bool {
        let size = if zero.kind == kind::FLOAT32 { 4 } else { 8 };
        if zero.addr == 0 {
            return false;
        }
        let start = zero.addr / BLOCK * BLOCK;
        if zero.flags & flag::FAKE_ADDRESS == 0 && block.as_ref().is_none_or(|(address, _)| *address != start) {
            *block = self.memory(start, BLOCK).ok().map(|bytes| (start, bytes));
        }
        let at = (zero.addr - start) as usize;
        match block.as_ref().filter(|(address, _)| *address == start).and_then(|(_, bytes)| bytes.get(at..at + size)) {
            Some(bytes) => bytes.iter().any(|byte| *byte != 0),
            None => self.number_at(zero.addr, size).is_some_and(|bits| bits != 0),
        }
    }

    /// A function value points to a closure, which starts with the address of the code.
    fn function_at(&self, address: u64) -> Option<String> {
        let code = self.number_at(self.number_at(address, 8)?, 8)?;
        Some(self.locate(&format!("*{code:#x}")).ok()?.function.name).filter(|name| !name.is_empty())
    }

    /// Only an expression can read the address that Delve makes up for a value in registers.
    fn number_at(&self, address: u64, bytes: usize) -> Option<u64> {
        let expression = format!("*(*uint{})({address:#x})", bytes * 8);
        self.eval_as_is(Scope::top(-1), &expression, PREVIEW).ok()?.value.parse().ok()
    }
}
