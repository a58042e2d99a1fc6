//! Turns values into reply entries: readable, masked, cut to size, and with ids of ours.

use std::cell::Cell;

use super::reply::{self, Redaction, Truncation};
use crate::dap::{self, Variable};
use crate::error::Result;
use crate::json::{ToJson, records};
use crate::ops::inspect::values::{Page, Reader};
use crate::session::{Context, Run, State, Target, ValueRef};
use crate::text;

const MAX_DEPTH: u64 = 5;
/// How many children are shown of each value that `depth` opens.
const NESTED_WIDTH: u64 = 25;

records! {
    pub struct Scopes {
        scopes: Vec<Scope>,
    }

    pub struct Scope {
        name: String,
        variables_reference: u64,
        expensive: bool,
    }

    pub struct Entry {
        name: String,
        value: String,
        facts: Facts as inline,
        expandable: bool,
        children: Option<Vec<Entry>>,
        more_children: bool as unless_empty,
    }

    #[derive(Default)]
    pub struct Facts {
        r#type: Option<String>,
        length: u64 as unless_empty,
        variables_reference: u64,
        truncated: bool as unless_empty,
        redacted: bool as unless_empty,
    }

    pub struct List {
        variables: Vec<Entry>,
        count: usize,
        not_found: Option<Vec<String>>,
        truncation: Option<Truncation>,
        redaction: Option<Redaction>,
    }
}

pub struct Presenter<'a> {
    pub reader: Reader<'a>,
    /// The target's epoch when reading began. Once it has resumed, what was read is void.
    epoch: Option<u64>,
    /// What is left of the reply for nested children.
    bytes: Cell<usize>,
}

/// A reader for the frame with this id of ours, or for the current stop's, together with that frame.
pub fn frame<'a>(run: &'a Run, context: &'a Context, id: Option<u64>) -> Result<(Reader<'a>, dap::StackFrame)> {
    let (stop, frame) = run.read(|state| {
        let current = state.current_stop()?;
        let Some(id) = id else {
            return Ok((current.clone(), crate::ops::inspect::stack::selected_frame(&current)?.clone()));
        };
        let found = state.handles().frame(id)?;
        Ok((state.stop_of_target(found.target)?, found.frame))
    })?;
    Ok((Reader::in_frame(run, context, &stop, &frame), frame))
}

/// A reader for the children of the value with this id of ours, together with that value.
pub fn parent<'a>(run: &'a Run, context: &'a Context, id: u64) -> Result<(Reader<'a>, ValueRef)> {
    run.read(|state| {
        let value = state.current_stop().and_then(|_| state.handles().value(id))?;
        Ok((Reader::new(run, context, &*state.stop_of_target(value.target)?, value.frame), value))
    })
}

impl<'a> Presenter<'a> {
    pub fn new(reader: Reader<'a>) -> Self {
        let epoch = reader.run.read(|state| state.target(reader.target).map(Target::epoch));
        Self { reader, epoch, bytes: reply::LIST_BYTES.into() }
    }

    fn id(&self, variable: Variable, is_scope: bool) -> Result<u64> {
        let Reader { run, target, frame, .. } = self.reader;
        run.update(|state: &mut State| {
            if !state.is_halted(target) || state.target(target).map(Target::epoch) != self.epoch {
                return Err(state.moved_on());
            }
            Ok(state.handles_mut().value_id(ValueRef { target, frame, variable, is_scope }))
        })
    }

    pub fn scopes(&self) -> Result<Scopes> {
        let describe = |dap::Scope { name, variables_reference, expensive }| {
            let parent = Variable { variables_reference, ..Variable::default() };
            Ok(Scope { name, variables_reference: self.id(parent, true)?, expensive })
        };
        Ok(Scopes { scopes: self.reader.scopes()?.into_iter().map(describe).collect::<Result<_>>()? })
    }

    /// `parent` is the name of the value that it is a part of, or empty.
    pub fn entry(&self, parent: &str, variable: &Variable, depth: u64) -> Result<Entry> {
        let masking = self.reader.masking;
        let masked_as = masking.name_of_part(parent, &variable.name);
        let masked = masking.value(masked_as, &variable.value);
        let value = text::clip(&masked, self.reader.run.environment.config.max_value_chars);
        // The children of a secret would spell it out.
        let is_hidden = masked != variable.value && masked.starts_with(crate::redact::MASK_OPENING);
        let id =
            if is_hidden { 0 } else { self.id(Variable { name: masked_as.to_owned(), ..variable.clone() }, false)? };
        let facts = Facts {
            r#type: Some(text::clip(variable.type_name.as_deref().unwrap_or_default(), 200)),
            length: variable.indexed_variables.unwrap_or(0),
            variables_reference: id,
            truncated: value != masked,
            redacted: text::has_mask(&value),
        };
        let name = masking.text(&variable.name).into_owned();
        let mut entry = Entry { name, value, facts, expandable: id > 0, children: None, more_children: false };
        self.bytes.set(self.bytes.get().saturating_sub(entry.size()));
        if depth > 0 && id > 0 && self.bytes.get() > 0 {
            let mut page = self.reader.children(variable, 0, NESTED_WIDTH)?;
            self.reader.make_readable(&mut page.variables)?;
            let children = page.variables.iter().map(|child| self.entry(masked_as, child, depth - 1));
            entry.children = Some(children.collect::<Result<_>>()?);
            entry.more_children = page.rest != Some(0);
        }
        Ok(entry)
    }

    /// One page of a value's children, in at most `bytes`.
    pub fn children(&self, parent: &Variable, offset: u64, depth: u64, bytes: usize) -> Result<List> {
        let page = self.reader.children(parent, offset, self.reader.run.environment.config.max_variables as u64)?;
        self.list(&parent.name, page, offset, depth, bytes)
    }

    /// Lists the variables that have the given names, or a page of them all.
    pub fn choose(
        &self,
        parent: &str,
        mut all: Vec<Variable>,
        names: Option<Vec<String>>,
        offset: u64,
        depth: u64,
    ) -> Result<List> {
        let is_missing = |name: &&String| !all.iter().any(|variable| variable.name == **name);
        let not_found = names.as_ref().map(|names| names.iter().filter(is_missing).cloned().collect());
        all.retain(|variable| names.as_ref().is_none_or(|names| names.contains(&variable.name)));
        all.drain(..all.len().min(offset as usize));
        let rest = all.split_off(all.len().min(self.reader.run.environment.config.max_variables)).len() as u64;
        let list = self.list(parent, Page { variables: all, rest: Some(rest) }, offset, depth, reply::LIST_BYTES)?;
        Ok(List { not_found, ..list })
    }

    fn list(&self, parent: &str, mut page: Page, offset: u64, depth: u64, bytes: usize) -> Result<List> {
        self.reader.make_readable(&mut page.variables)?;
        let mut entries = vec![];
        let mut chars = 0;
        for variable in &page.variables {
            let entry = self.entry(parent, variable, depth.min(MAX_DEPTH))?;
            chars += entry.value.chars().count();
            if chars > self.reader.run.environment.config.max_total_chars && !entries.is_empty() {
                break;
            }
            entries.push(entry);
        }
        let entries = reply::take_within(entries, bytes);
        let omitted = page.rest.map(|rest| rest + (page.variables.len() - entries.len()) as u64);
        let values_cut = entries.iter().filter(|entry| entry.facts.truncated).count();
        let masked = entries.iter().filter(|entry| entry.facts.redacted).count();
        let truncation = (omitted != Some(0) || values_cut > 0).then(|| Truncation {
            omitted,
            next_offset: (omitted != Some(0)).then_some(offset + entries.len() as u64),
            values_cut,
            notice: (values_cut > 0).then_some("For the whole of a cut value, use evaluate_expression with offset 0."),
        });
        let redaction = (masked > 0).then_some(Redaction { masked: Some(masked), notice: reply::MASK_NOTICE });
        Ok(List { count: entries.len(), variables: entries, not_found: None, truncation, redaction })
    }
}
