//! Turns values into reply entries: readable, masked, cut to size, and with ids of ours.

use serde_json::{Value, json};

use super::reply::{self, merge, unless_empty};
use crate::dap::{Scope, Variable};
use crate::error::{Result, bail};
use crate::ops::inspect::{Page, Reader};
use crate::session::ValueRef;
use crate::text;

const MAX_DEPTH: u64 = 5;
/// How many children are shown of each value that `depth` opens.
const NESTED_WIDTH: u64 = 25;

pub struct Presenter<'a> {
    pub reader: Reader<'a>,
    /// The target's epoch when reading began. Once it has resumed, what was read is void.
    epoch: Option<u64>,
    /// What is left of the reply for nested children.
    bytes: std::cell::Cell<usize>,
}

impl<'a> Presenter<'a> {
    pub fn new(reader: Reader<'a>) -> Self {
        let epoch = reader.run.read(|state| state.targets.get(&reader.target).map(|target| target.epoch));
        Self { reader, epoch, bytes: reply::LIST_BYTES.into() }
    }

    fn id(&self, variable: &Variable, is_scope: bool) -> Result<u64> {
        let Reader { run, target, frame, .. } = self.reader;
        run.update(|state| {
            if !state.is_halted(target) || state.targets.get(&target).map(|target| target.epoch) != self.epoch {
                bail!("Another call has resumed the program meanwhile. Use wait_for_stop.");
            }
            Ok(state.handles.value_id(ValueRef { target, frame, variable: variable.clone(), is_scope }))
        })
    }

    pub fn scopes(&self) -> Result<Value> {
        let describe = |scope: Scope| {
            let parent = Variable { variables_reference: scope.variables_reference, ..Variable::default() };
            Ok(json!({"name": scope.name, "variablesReference": self.id(&parent, true)?, "expensive": scope.expensive}))
        };
        Ok(json!({"scopes": self.reader.scopes()?.into_iter().map(describe).collect::<Result<Value>>()?}))
    }

    pub fn entry(&self, variable: &Variable, depth: u64) -> Result<Value> {
        let config = &self.reader.run.environment.config;
        let masked = config.masking().value(&variable.name, &variable.value);
        let value = text::clip(&masked, config.max_value_chars);
        // The children of a secret would spell it out.
        let hidden = masked != variable.value && masked.starts_with("<redacted:");
        let id = if hidden { 0 } else { self.id(variable, false)? };
        let mut entry = json!({
            "name": config.masking().text(&variable.name), "value": value, "type": text::clip(variable.type_name.as_deref().unwrap_or_default(), 200),
            "variablesReference": id, "expandable": id > 0, "length": variable.indexed_variables.filter(|length| *length > 0),
            "truncated": unless_empty(value != masked), "redacted": unless_empty(value.contains("<redacted:")),
        });
        self.bytes.set(self.bytes.get().saturating_sub(reply::size(&entry)));
        if depth > 0 && id > 0 && self.bytes.get() > 0 {
            let mut page = self.reader.children(variable, 0, NESTED_WIDTH)?;
            self.reader.make_readable(&mut page.variables)?;
            entry["children"] =
                page.variables.iter().map(|child| self.entry(child, depth - 1)).collect::<Result<Value>>()?;
            entry["moreChildren"] = json!(unless_empty(page.rest != Some(0)));
        }
        Ok(entry)
    }

    /// The list under `field`, with its count and what was cut or masked.
    pub fn list(&self, field: &str, mut page: Page, offset: u64, depth: u64, bytes: usize) -> Result<Value> {
        self.reader.make_readable(&mut page.variables)?;
        let mut chars_left = self.reader.run.environment.config.max_total_chars;
        let mut entries = vec![];
        for variable in &page.variables {
            let entry = self.entry(variable, depth.min(MAX_DEPTH))?;
            match chars_left.checked_sub(entry["value"].as_str().map_or(0, |value| value.chars().count())) {
                None if !entries.is_empty() => break,
                left => chars_left = left.unwrap_or(0),
            }
            entries.push(entry);
        }
        let entries = reply::take_within(entries, bytes);
        let omitted = page.rest.map(|rest| rest + (page.variables.len() - entries.len()) as u64);
        let flagged = |flag: &str| entries.iter().filter(|entry| entry[flag] == true).count();
        let (cut, masked) = (flagged("truncated"), flagged("redacted"));
        let truncation = (omitted != Some(0) || cut > 0).then(|| {
            json!({
                "omitted": omitted, "nextOffset": (omitted != Some(0)).then_some(offset + entries.len() as u64), "valuesCut": unless_empty(cut),
                "notice": (cut > 0).then_some("For the whole of a cut value, use evaluate_expression with offset 0."),
            })
        });
        let redaction = (masked > 0)
            .then(|| json!({"masked": masked, "notice": "Secrets are masked; DEBUG_MCP_NO_REDACT=1 shows them."}));
        Ok(json!({"count": entries.len(), field: entries, "truncation": truncation, "redaction": redaction}))
    }

    /// Lists the variables that have the given names, or a page of them all.
    pub fn choose(&self, mut all: Vec<Variable>, names: Option<Vec<String>>, offset: u64, depth: u64) -> Result<Value> {
        let missing = |name: &&String| !all.iter().any(|variable| variable.name == **name);
        let not_found = names.as_ref().map(|names| names.iter().filter(missing).cloned().collect::<Vec<_>>());
        all.retain(|variable| names.as_ref().is_none_or(|names| names.contains(&variable.name)));
        all.drain(..all.len().min(offset as usize));
        let rest = all.split_off(all.len().min(self.reader.run.environment.config.max_variables)).len() as u64;
        let list =
            self.list("variables", Page { variables: all, rest: Some(rest) }, offset, depth, reply::LIST_BYTES)?;
        Ok(merge(list, json!({"notFound": not_found})))
    }
}
