//! Goroutines, stacks, variables and expressions of a halted program.

use std::collections::HashMap;

use serde_json::Value;

use super::Session;
use super::api::{Frame, Goroutine, Load, PREVIEW, Scope, Variable, WAITING, flag, kind};
use super::content::Content;
use super::names::split_assignment;
use super::preview::{inner, preview};
use crate::dap::extension::RETURNING;
use crate::error::{Result, bail, error};
use crate::json::json;

const MAX_GOROUTINES: usize = 10_000;
pub const MAX_FRAMES: usize = 10_000;
const MAX_CHILDREN: u64 = 1000;
const MAX_STRING: u64 = 16 << 20;
/// Delve's filter for the goroutines that are not the runtime's.
const USER_GOROUTINES: u8 = 7;

/// What the ids of frames and variables stand for, until the program runs again. An id is an index plus one.
#[derive(Default)]
pub struct Handles {
    frames: Vec<(Scope, Frame)>,
    parents: Vec<Parent>,
}

#[derive(Clone)]
enum Parent {
    Locals(Scope, Frame),
    /// A value, and an expression that reads more of it.
    Value(Scope, Box<Variable>, Option<String>),
}

fn by_id<'a, T>(items: &'a [T], id: &Value) -> Result<&'a T> {
    let found = id.as_u64().and_then(|id| items.get(usize::try_from(id).ok()?.checked_sub(1)?));
    found.ok_or_else(|| error!("The id {id} is from before the program last ran."))
}

impl Handles {
    pub fn scope(&self, frame_id: &Value) -> Result<Scope> {
        if frame_id.is_null() { Ok(Scope::top(-1)) } else { Ok(by_id(&self.frames, frame_id)?.0) }
    }

    fn add(&mut self, parent: Parent) -> usize {
        self.parents.push(parent);
        self.parents.len()
    }
}

impl Session<'_> {
    pub(super) fn goroutines(&self) -> Result<Vec<Goroutine>> {
        let asked = json!({"Count": MAX_GOROUTINES, "Filters": [{"Kind": USER_GOROUTINES}]});
        self.rpc.get("ListGoroutines", asked, "Goroutines")
    }

    pub(super) fn threads(&self) -> Result<Value> {
        let thread = |goroutine: Goroutine| json!({"id": goroutine.id, "name": name_of(&goroutine)});
        Ok(json!({"threads": self.goroutines()?.into_iter().map(thread).collect::<Vec<_>>()}))
    }

    pub(super) fn dump(&self) -> Result<Value> {
        let mut reasons = HashMap::new();
        let mut threads = vec![];
        for goroutine in self.goroutines()? {
            let frames = self.rpc.frames(goroutine.id, 50).unwrap_or_default();
            let frames: Vec<Value> = frames.iter().map(|frame| self.describe_frame(0, frame)).collect();
            let reason = reasons.entry(goroutine.wait_reason).or_insert_with(|| {
                let words = format!("runtime.waitReasonStrings[{}]", goroutine.wait_reason);
                self.rpc.eval(Scope::top(-1), &words, PREVIEW).ok().map(|words| words.value)
            });
            let waits_on = reason.as_ref().filter(|_| goroutine.status == WAITING);
            threads.push(json!({"name": name_of(&goroutine), "frames": frames, "waitsOn": waits_on}));
        }
        Ok(json!({"threads": threads}))
    }

    pub(super) fn stack_trace(&mut self, goroutine: i64, arguments: &Value) -> Result<Value> {
        let number = |name| arguments[name].as_u64().filter(|number| *number > 0).map(|number| number as usize);
        let hidden = self.stop.as_ref().filter(|stop| stop.goroutine == goroutine).map_or(0, |stop| stop.hidden_frames);
        let start = hidden + number("startFrame").unwrap_or(0);
        let frames = self.rpc.frames(goroutine, start + number("levels").unwrap_or(MAX_FRAMES))?;
        let mut listed = vec![];
        for (depth, frame) in frames.iter().enumerate().skip(start) {
            self.handles.frames.push((Scope { goroutine, frame: depth }, frame.clone()));
            listed.push(self.describe_frame(self.handles.frames.len(), frame));
        }
        Ok(json!({"stackFrames": listed}))
    }

    pub(super) fn describe_frame(&self, id: usize, frame: &Frame) -> Value {
        json!({
            "id": id,
            "name": frame.function.name,
            "source": {"path": self.sources.local(&frame.file)},
            "line": frame.line,
            "column": 1,
            "presentationHint": if self.sources.is_users(&frame.file) { "normal" } else { "subtle" },
        })
    }

    pub(super) fn scopes(&mut self, arguments: &Value) -> Result<Value> {
        let (scope, frame) = by_id(&self.handles.frames, &arguments["frameId"])?.clone();
        let reference = self.handles.add(Parent::Locals(scope, frame));
        Ok(json!({"scopes": [{"name": "Locals", "variablesReference": reference, "expensive": false}]}))
    }

    pub(super) fn variables(&mut self, arguments: &Value) -> Result<Value> {
        let start = arguments["start"].as_u64().unwrap_or(0);
        let count = arguments["count"].as_u64().filter(|count| *count > 0).unwrap_or(MAX_CHILDREN);
        let (scope, children) = match by_id(&self.handles.parents, &arguments["variablesReference"])?.clone() {
            Parent::Locals(scope, frame) => {
                (scope, self.locals(scope, &frame)?.into_iter().skip(start as usize).take(count as usize).collect())
            }
            Parent::Value(scope, value, path) => (scope, self.children(scope, *value, path, start, count)?),
        };
        Ok(json!({"variables": self.describe_all(scope, children)}))
    }

    pub(super) fn describe_all(&mut self, scope: Scope, children: Vec<Variable>) -> Vec<Value> {
        let describe = |child: Variable| {
            let mut described = self.describe(scope, &child, None, "value");
            if let Some(number) = child.scope {
                described["mcpScope"] = number.into();
            }
            if child.flags & flag::ARGUMENT != 0 {
                described["mcpParameter"] = true.into();
            }
            described["name"] = child.name.into();
            described
        };
        children.into_iter().map(describe).collect()
    }

    /// A page of the items or fields, read afresh where the value has an address.
    fn children(
        &self,
        scope: Scope,
        mut value: Variable,
        path: Option<String>,
        start: u64,
        count: u64,
    ) -> Result<Vec<Variable>> {
        let paged = matches!(value.kind, kind::ARRAY | kind::SLICE | kind::MAP);
        if paged && start >= value.len as u64 {
            return Ok(vec![]);
        }
        let mut skip = start as usize;
        if let Some(path) = path {
            let path = if paged && start > 0 { format!("({path})[{start}:]") } else { path };
            let load = if paged {
                Load { max_array_values: count, ..PREVIEW }
            } else {
                Load { max_variable_recurse: 2, ..PREVIEW }
            };
            value = self.rpc.eval(scope, &path, load)?;
            skip = if paged { 0 } else { skip };
        }
        let mut children = inner(&value).children.clone();
        if value.kind == kind::MAP {
            let entry = |pair: &[Variable]| Variable { name: preview(&pair[0]), ..pair[1].clone() };
            children = children.chunks_exact(2).map(entry).collect();
        }
        let mut children: Vec<Variable> = children.into_iter().skip(skip).take(count as usize).collect();
        if matches!(value.kind, kind::ARRAY | kind::SLICE) {
            children.iter_mut().zip(start..).for_each(|(item, index)| item.name = format!("[{index}]"));
        }
        Ok(children)
    }

    pub(super) fn describe_result(&mut self, goroutine: i64, value: &Variable) -> Value {
        let mut described = self.describe(Scope::top(goroutine), value, None, "value");
        described["name"] = RETURNING.into();
        described
    }

    /// A DAP variable, with its preview in `field`. Pointers and interfaces expand straight to what they hold.
    fn describe(&mut self, scope: Scope, value: &Variable, expression: Option<&str>, field: &str) -> Value {
        let target = inner(value);
        let mut described = json!({field: preview(value), "type": value.type_name, "variablesReference": 0});
        if self.content_budget > 0 {
            described["mcpContent"] = Content::new(&self.rpc, scope, self.content_budget).of(value, expression);
        }
        let count = match target.kind {
            kind::ARRAY | kind::SLICE | kind::MAP if target.len > 0 => "indexedVariables",
            kind::STRUCT if target.len > 0 || target.only_addr => "namedVariables",
            _ => return described,
        };
        let has_address = target.addr != 0 && target.flags & flag::FAKE_ADDRESS == 0;
        let by_address = has_address.then(|| target.by_address());
        let path = expression.filter(|_| std::ptr::eq(target, value)).map(str::to_owned).or(by_address);
        described["variablesReference"] = self.handles.add(Parent::Value(scope, Box::new(target.clone()), path)).into();
        if !target.only_addr {
            described[count] = target.len.into();
        }
        described
    }

    pub(super) fn evaluate(&mut self, arguments: &Value) -> Result<Value> {
        let scope = self.handles.scope(&arguments["frameId"])?;
        let typed = arguments["expression"].as_str().unwrap_or_default();
        let bracketed = self.bracket_receivers(scope, typed.strip_prefix("call ").unwrap_or(typed));
        let mut expression = &*self.with_true_locals(scope, &bracketed)?;
        self.correct_names_in(scope, expression)?;
        if let Some((target, value)) = split_assignment(expression) {
            match self.rpc.set(scope, target, value) {
                Err(failure) if needs_call(&failure.to_string()) => drop(self.call_in(scope, expression)?),
                outcome => outcome?,
            }
            expression = target;
        }
        let whole = arguments["context"] == "clipboard";
        let load = if whole { Load { max_string_len: MAX_STRING, ..PREVIEW } } else { PREVIEW };
        match self.rpc.eval(scope, expression, load) {
            Ok(value) if !value.unreadable.is_empty() => bail!("{expression} cannot be read: {}", value.unreadable),
            // Taking an address reads nothing.
            Ok(mut value) if value.kind == kind::POINTER && inner(&value).only_addr => {
                value.children = vec![self.rpc.eval(scope, &format!("*({expression})"), load)?];
                Ok(self.describe(scope, &value, None, "result"))
            }
            Ok(value) => Ok(self.describe(scope, &value, Some(expression), "result")),
            Err(failure) if needs_call(&failure.to_string()) => {
                let value = self.call_in(scope, expression)?;
                Ok(self.describe(scope, &value, None, "result"))
            }
            Err(failure) if names_missing_method(&failure.to_string(), expression) => {
                bail!("{failure}. If it is a method, the linker has left it out because the program never calls it.")
            }
            Err(failure) => Err(failure),
        }
    }
}

fn needs_call(failure: &str) -> bool {
    failure.contains("without using 'call'")
}

fn names_missing_method(failure: &str, expression: &str) -> bool {
    failure.split_once(" has no member ").is_some_and(|(_, name)| expression.contains(&format!(".{name}(")))
}

fn name_of(goroutine: &Goroutine) -> String {
    let function = goroutine.start_loc.function.name.replace("runtime.main", "main.main");
    format!("goroutine {} ({function})", goroutine.id)
}
