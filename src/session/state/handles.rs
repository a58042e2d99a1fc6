//! Our own ids for threads, frames and values. None is ever reused in a session, so a stale one is recognised.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::TargetId;
use crate::dap::{StackFrame, Variable};
use crate::error::{Result, error};
use crate::text::Masking;

/// Past this many in one stop, the oldest ids go stale.
const MAX_HANDLES: usize = 100_000;

#[derive(Default)]
pub struct Ids {
    threads: Counter,
    frames: Counter,
    values: Counter,
    pub breakpoints: Counter,
}

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn next(&self) -> u64 {
        self.0.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn refuse(&self, kind: &str, id: u64, source: &str) -> crate::Error {
        if (1..=self.0.load(Ordering::Relaxed)).contains(&id) {
            error!("The {kind} {id} is stale: the program has moved on since. Get a current one from {source}.")
        } else {
            error!("There is no {kind} {id}. Get one from {source}.")
        }
    }
}

#[derive(Debug, Clone)]
pub struct FrameRef {
    pub target: TargetId,
    pub frame: StackFrame,
}

/// Something with children: a scope or a variable.
#[derive(Debug, Clone)]
pub struct ValueRef {
    pub target: TargetId,
    /// The adapter's id of the frame that it was reached from.
    pub frame: i64,
    pub variable: Variable,
    pub is_scope: bool,
}

/// The last value that was fetched whole. Its later pages come from here, and run none of the program's code.
pub struct LongText {
    /// The adapter's id of the frame, and the expression.
    pub source: (TargetId, i64, String),
    pub masking: Masking,
    pub type_name: Option<String>,
    pub text: String,
    pub chars: usize,
}

pub struct Handles {
    ids: Arc<Ids>,
    threads: HashMap<(TargetId, i64), u64>,
    frame_ids: HashMap<(TargetId, i64), u64>,
    frames: BTreeMap<u64, FrameRef>,
    values: BTreeMap<u64, ValueRef>,
    long_text: Option<Arc<LongText>>,
}

impl Handles {
    pub fn new(ids: Arc<Ids>) -> Self {
        let (frames, values) = Default::default();
        Self { ids, threads: HashMap::new(), frame_ids: HashMap::new(), frames, values, long_text: None }
    }

    pub fn thread_id(&mut self, target: TargetId, thread: i64) -> u64 {
        *self.threads.entry((target, thread)).or_insert_with(|| self.ids.threads.next())
    }

    pub fn thread(&self, id: u64) -> Result<(TargetId, i64)> {
        let found = self.threads.iter().find(|(_, ours)| **ours == id);
        found.map(|(theirs, _)| *theirs).ok_or_else(|| self.ids.threads.refuse("threadId", id, "list_threads"))
    }

    pub(super) fn forget_thread(&mut self, target: TargetId, thread: i64) {
        self.threads.remove(&(target, thread));
    }

    pub fn frame_id(&mut self, target: TargetId, frame: &StackFrame) -> u64 {
        let id = *self.frame_ids.entry((target, frame.id)).or_insert_with(|| self.ids.frames.next());
        insert(&mut self.frames, id, FrameRef { target, frame: frame.clone() })
    }

    pub fn frame(&self, id: u64) -> Result<FrameRef> {
        self.frames.get(&id).cloned().ok_or_else(|| self.ids.frames.refuse("frameId", id, "get_stack_trace"))
    }

    /// 0 for a value without children.
    pub fn value_id(&mut self, mut value: ValueRef) -> u64 {
        if value.variable.variables_reference <= 0 {
            return 0;
        }
        value.variable.content = None;
        value.variable.value = crate::text::clip(&value.variable.value, 64);
        insert(&mut self.values, self.ids.values.next(), value)
    }

    pub fn value(&self, id: u64) -> Result<ValueRef> {
        let refuse = || self.ids.values.refuse("variablesReference", id, "get_scopes or get_local_variables");
        self.values.get(&id).cloned().ok_or_else(refuse)
    }

    pub fn keep_long_text(&mut self, text: Arc<LongText>) {
        self.long_text = Some(text);
    }

    pub fn long_text(&self) -> Option<Arc<LongText>> {
        self.long_text.clone()
    }

    /// The target is about to run, which ends the life of its frames and values.
    pub(super) fn invalidate(&mut self, target: TargetId) {
        self.frame_ids.retain(|(owner, _), _| *owner != target);
        self.frames.retain(|_, frame| frame.target != target);
        self.values.retain(|_, value| value.target != target);
        self.long_text = None;
    }

    pub(super) fn forget(&mut self, target: TargetId) {
        self.invalidate(target);
        self.threads.retain(|(owner, _), _| *owner != target);
    }
}

fn insert<T>(table: &mut BTreeMap<u64, T>, id: u64, item: T) -> u64 {
    if table.len() >= MAX_HANDLES {
        table.pop_first();
    }
    table.insert(id, item);
    id
}
