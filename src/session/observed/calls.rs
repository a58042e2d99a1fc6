//! The recorded calls of a run, in the order of their start, and the count of the rest.

use std::collections::HashMap;

use crate::dap::extension::Exception;
use crate::dap::observing::{CallEntry, CallsEvent};
use crate::session::TargetId;

/// How many calls an adapter is asked to send with their values.
pub const MAX_CALLS: usize = 100_000;
const MAX_BYTES: usize = 48 << 20;
/// What the allocator and the indexes take for each text and for each call.
const TEXT_OVERHEAD: usize = 48;
const CALL_OVERHEAD: usize = 160;

#[derive(Debug, Clone, Default)]
pub struct Call {
    /// Its function's number in the run's code.
    pub function: usize,
    /// The index of the call that made it, which is lower than its own.
    pub parent: Option<usize>,
    pub args: Vec<(String, String)>,
    pub returned: Option<String>,
    pub raised: Option<Box<Exception>>,
    pub yielded: Vec<String>,
    /// It ran the line that was marked in its function.
    pub marked: bool,
    /// It says nothing of the failure: its test had already failed, or it is a test's in a recording of the whole run.
    pub is_aside: bool,
}

impl Call {
    pub fn has_ended(&self) -> bool {
        self.returned.is_some() || self.raised.is_some()
    }

    /// The previews of what it yielded and returned.
    pub fn results(&self) -> impl Iterator<Item = &str> {
        self.yielded.iter().chain(&self.returned).map(String::as_str)
    }
}

#[derive(Default)]
pub struct CallLog {
    calls: Vec<Call>,
    indexes: HashMap<(TargetId, u32), usize>,
    /// By process and function, recorded or not.
    counts: HashMap<(TargetId, usize), u64>,
    total: u64,
    bytes: usize,
    cut: Option<String>,
    is_done: bool,
}

impl CallLog {
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn count_of(&self, function: usize) -> u64 {
        self.counts.iter().filter(|((_, counted), _)| *counted == function).map(|(_, count)| count).sum()
    }

    /// Why later calls were not even counted.
    pub fn cut(&self) -> Option<&str> {
        self.cut.as_deref()
    }

    pub fn is_whole(&self) -> bool {
        self.cut.is_none() && self.total == self.calls.len() as u64
    }

    /// The one call that was asked for has ended.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// `numbers` has each function's number in another run's code.
    pub(super) fn renumber(&mut self, numbers: &[usize]) {
        self.calls.iter_mut().for_each(|call| call.function = numbers[call.function]);
        self.counts =
            self.counts.drain().map(|((target, function), count)| ((target, numbers[function]), count)).collect();
    }

    pub(super) fn add(&mut self, target: TargetId, event: CallsEvent, functions: &HashMap<u32, usize>, is_aside: bool) {
        for mut entry in event.calls {
            if let Some(function) = entry.function.and_then(|id| functions.get(&id)) {
                self.start(target, *function, &mut entry, is_aside);
            }
            self.end(target, entry);
        }
        for (id, count) in event.counts {
            if let Some(function) = functions.get(&id) {
                let known = self.counts.entry((target, *function)).or_default();
                self.total = self.total.saturating_add(count.saturating_sub(*known));
                *known = count.max(*known);
            }
        }
        self.cut = self.cut.take().or(event.cut);
        self.is_done |= event.done;
    }

    fn start(&mut self, target: TargetId, function: usize, entry: &mut CallEntry, is_aside: bool) {
        let count = self.counts.entry((target, function)).or_default();
        (*count, self.total) = (count.saturating_add(1), self.total.saturating_add(1));
        if self.bytes > MAX_BYTES {
            return;
        }
        let mut args = std::mem::take(&mut entry.args);
        args.shrink_to_fit();
        self.bytes += CALL_OVERHEAD + size(args.iter().flat_map(|(name, value)| [name, value]));
        let parent = entry.parent.and_then(|id| self.indexes.get(&(target, id)).copied());
        self.indexes.insert((target, entry.id), self.calls.len());
        self.calls.push(Call { function, parent, args, is_aside, ..Call::default() });
    }

    fn end(&mut self, target: TargetId, CallEntry { id, returned, raised, yielded, marked, .. }: CallEntry) {
        let Some(call) = self.indexes.get(&(target, id)).map(|index| &mut self.calls[*index]) else { return };
        if call.has_ended() || self.bytes > 2 * MAX_BYTES {
            return;
        }
        self.bytes += size(returned.iter().chain(&yielded).chain(raised.iter().map(|raised| &raised.message)));
        (call.returned, call.raised) = (returned, raised.map(Box::new));
        call.marked |= marked;
        if !yielded.is_empty() {
            call.yielded = yielded;
        }
    }
}

fn size<'a>(texts: impl Iterator<Item = &'a String>) -> usize {
    texts.map(|text| text.len() + TEXT_OVERHEAD).sum()
}
