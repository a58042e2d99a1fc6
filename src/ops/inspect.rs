//! Reading and writing a paused program's values.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapters::syntax::is_assignment;
use crate::dap::extension::TIMEOUT;
use crate::dap::extension::{RETURNED, RETURNING};
use crate::dap::{Scope, Variable};
use crate::error::{Result, bail};
use crate::session::{Context, FrameRef, LongText, Pending, Run, Stop, TargetId, ValueRef};
use crate::text;

/// How many children a built preview shows, at the first level and at each one below it.
const PREVIEW_WIDTHS: [u64; 3] = [8, 4, 3];
/// How many opaque values one level of previews may open.
const MAX_OPENED: usize = 96;

#[derive(Deserialize)]
struct Variables {
    variables: Option<Vec<Variable>>,
}

pub struct Page {
    pub variables: Vec<Variable>,
    /// How many children follow the page; `None` if there are more and the adapter does not say how many.
    pub rest: Option<u64>,
}

/// One frame's values, read within one deadline.
pub struct Reader<'a> {
    pub run: &'a Run,
    pub context: &'a Context,
    pub target: TargetId,
    /// The adapter's id.
    pub frame: i64,
    pub deadline: Instant,
}

pub fn evaluate(
    run: &Run,
    context: &Context,
    frame: &FrameRef,
    expression: &str,
    deadline: Instant,
) -> Result<Variable> {
    Reader { deadline, ..Reader::new(run, context, frame) }.evaluate(expression)
}

/// The value of an expression as readable text, not yet masked.
pub fn preview(run: &Run, context: &Context, frame: &FrameRef, expression: &str) -> Result<String> {
    let reader = Reader::new(run, context, frame);
    let mut value = [reader.evaluate(expression)?];
    reader.make_readable(&mut value)?;
    let [value] = value;
    Ok(value.value)
}

/// Names with readable values, not yet masked.
pub type Locals = Vec<(String, String)>;

/// The locals of the stop's selected frame.
pub fn snapshot(run: &Run, context: &Context, stop: &Stop, deadline: Instant) -> Result<Locals> {
    let reader = Reader { deadline, ..Reader::new(run, context, &super::stack::selected_frame(stop)?) };
    let (mut locals, _) = reader.locals(false)?;
    reader.make_readable(&mut locals)?;
    Ok(locals.into_iter().map(|local| (local.name, local.value)).collect())
}

/// The locals that are new or differ.
pub fn changes(before: &Locals, now: &Locals) -> Locals {
    let before: HashSet<_> = before.iter().collect();
    now.iter().filter(|local| !before.contains(local)).cloned().collect()
}

impl<'a> Reader<'a> {
    pub fn new(run: &'a Run, context: &'a Context, frame: &FrameRef) -> Self {
        Self { run, context, target: frame.target, frame: frame.frame.id, deadline: Run::usual_deadline() }
    }

    pub fn of_value(run: &'a Run, context: &'a Context, value: &ValueRef) -> Self {
        Self { run, context, target: value.target, frame: value.frame, deadline: Run::usual_deadline() }
    }

    fn ask<T: serde::de::DeserializeOwned>(&self, command: &str, arguments: Value) -> Result<T> {
        self.run.answer(self.context, self.run.send(self.target, command, arguments), self.deadline)
    }

    pub fn scopes(&self) -> Result<Vec<Scope>> {
        #[derive(Deserialize)]
        struct Body {
            scopes: Option<Vec<Scope>>,
        }
        Ok(self.ask::<Body>("scopes", json!({"frameId": self.frame}))?.scopes.unwrap_or_default())
    }

    /// The arguments and the locals of every block, inner names hiding outer ones, with the first scope's name.
    pub fn locals(&self, include_special: bool) -> Result<(Vec<Variable>, Option<String>)> {
        let dialect = self.run.dialect()?;
        let mut scopes = self.scopes()?;
        scopes.retain(|scope| dialect.is_local_scope(scope));
        let listed = scopes.iter().filter(|scope| scope.variables_reference > 0);
        let pendings: Vec<_> = listed.map(|scope| self.send_for(scope.variables_reference, None)).collect();
        let (mut locals, mut names) = (vec![], HashSet::new());
        for pending in pendings {
            let wanted = |variable: &Variable| include_special || is_result(variable) || !dialect.is_special(variable);
            locals.extend(
                self.receive(pending)?.into_iter().filter(wanted).filter(|local| names.insert(local.name.clone())),
            );
        }
        for local in locals.iter_mut().filter(|local| !is_result(local)) {
            local.evaluate_name.get_or_insert_with(|| local.name.clone());
        }
        Ok((locals, scopes.into_iter().next().map(|scope| scope.name)))
    }

    fn send_for(&self, reference: i64, page: Option<(u64, u64)>) -> Pending {
        let mut arguments = json!({"variablesReference": reference});
        if let Some((start, count)) = page.filter(|_| self.pages()) {
            // One more than is wanted tells whether there are more.
            (arguments["start"], arguments["count"]) = (start.into(), (count + 1).into());
        }
        self.run.send(self.target, "variables", arguments)
    }

    fn pages(&self) -> bool {
        self.run.dialect().is_ok_and(|dialect| dialect.profile().pages_variables)
    }

    fn receive(&self, pending: Pending) -> Result<Vec<Variable>> {
        Ok(self.run.answer::<Variables>(self.context, pending, self.deadline)?.variables.unwrap_or_default())
    }

    /// All of a scope, or all that the adapter gives of a value at once.
    pub fn all_children(&self, parent: &Variable) -> Result<Vec<Variable>> {
        self.receive(self.send_for(parent.variables_reference, None))
    }

    pub fn children(&self, parent: &Variable, offset: u64, count: u64) -> Result<Page> {
        let page = self.cut(
            parent,
            self.receive(self.send_for(parent.variables_reference, Some((offset, count))))?,
            offset,
            count,
        );
        if page.variables.is_empty() && page.rest != Some(0) {
            bail!("The adapter gives no items from offset {offset}. Evaluate a slice instead.");
        }
        Ok(page)
    }

    fn cut(&self, parent: &Variable, mut fetched: Vec<Variable>, offset: u64, count: u64) -> Page {
        let declared = parent
            .indexed_variables
            .filter(|items| *items > 0)
            .map(|items| items + parent.named_variables.unwrap_or(0));
        let total = if self.pages() {
            let reach = offset + fetched.len() as u64;
            if fetched.len() as u64 > count {
                declared.or(parent.named_variables).filter(|total| *total >= reach)
            } else {
                Some(reach)
            }
        } else {
            let total = parent.indexed_variables.unwrap_or(0).max(fetched.len() as u64);
            fetched.drain(..fetched.len().min(offset as usize));
            Some(total)
        };
        fetched.truncate(count as usize);
        Page { rest: total.map(|total| total.saturating_sub(offset + fetched.len() as u64)), variables: fetched }
    }

    /// Replaces each value that says too little with a preview built from its children.
    pub fn make_readable(&self, variables: &mut [Variable]) -> Result<()> {
        self.open_up(variables.iter_mut().collect(), &PREVIEW_WIDTHS)
    }

    fn open_up(&self, mut variables: Vec<&mut Variable>, widths: &[u64]) -> Result<()> {
        let dialect = self.run.dialect()?;
        variables.retain(|variable| variable.variables_reference > 0 && dialect.is_opaque(variable));
        let opened = if widths.is_empty() { 0 } else { variables.len().min(MAX_OPENED) };
        variables.drain(opened..).filter(|closed| closed.value.is_empty()).for_each(|closed| closed.value = "…".into());
        let Some((&width, deeper)) = widths.split_first().filter(|_| opened > 0) else { return Ok(()) };
        let pendings: Vec<_> =
            variables.iter().map(|parent| self.send_for(parent.variables_reference, Some((0, width)))).collect();
        let mut pages = vec![];
        for (parent, pending) in variables.iter().zip(pendings) {
            match self.receive(pending) {
                Ok(children) => pages.push(Some(self.cut(parent, children, 0, width))),
                Err(cause) if Instant::now() >= self.deadline => return Err(cause),
                Err(_) => pages.push(None),
            }
        }
        let children = pages.iter_mut().flatten().flat_map(|page| {
            page.variables.retain(|child| !dialect.is_special(child));
            &mut page.variables
        });
        self.open_up(children.collect(), deeper)?;
        let masking = self.run.environment.config.masking();
        for (parent, mut page) in variables.into_iter().zip(pages).filter_map(|(parent, page)| Some((parent, page?))) {
            page.variables
                .iter_mut()
                .for_each(|child| child.value = text::clip(&masking.value(&child.name, &child.value), 120));
            parent.value = list_children(&page.variables, page.rest);
        }
        Ok(())
    }

    pub fn evaluate(&self, expression: &str) -> Result<Variable> {
        self.evaluate_in(if is_assignment(expression) { "repl" } else { "watch" }, expression)
    }

    fn evaluate_in(&self, context: &str, expression: &str) -> Result<Variable> {
        let mut arguments = json!({"expression": expression, "frameId": self.frame, "context": context});
        arguments[TIMEOUT] = (self.deadline.saturating_duration_since(Instant::now()).as_millis() as u64).into();
        let value: Variable = self.ask("evaluate", arguments)?;
        Ok(Variable { name: expression.to_owned(), evaluate_name: Some(expression.to_owned()), ..value })
    }

    /// Fetches the whole of a value's text, and keeps it for [`Self::kept_text`].
    pub fn whole_text(&self, value: &Variable) -> Result<Arc<LongText>> {
        let (expression, masking) = (&value.name, self.run.environment.config.masking());
        let text = masking.value(expression, &self.evaluate_in("clipboard", expression)?.value).into_owned();
        let whole = Arc::new(LongText {
            source: (self.target, self.frame, expression.clone()),
            type_name: value.type_name.clone(),
            chars: text.chars().count(),
            text,
        });
        self.run.update(|state| state.handles.long_text = Some(whole.clone()));
        Ok(whole)
    }

    pub fn kept_text(&self, expression: &str) -> Option<Arc<LongText>> {
        let source = (self.target, self.frame, expression.to_owned());
        self.run.read(|state| state.handles.long_text.clone()).filter(|kept| kept.source == source)
    }

    /// Assigns `value`, an expression, to a local or to anything else that can be assigned to.
    pub fn assign(&self, name: &str, value: &str) -> Result<()> {
        let dialect = self.run.dialect()?;
        let by_request =
            self.run.read(|state| state.targets.get(&self.target).is_some_and(|t| t.supports("supportsSetVariable")));
        let mut refusal = None;
        for scope in self.scopes()?.iter().filter(|scope| by_request && dialect.is_local_scope(scope)) {
            let reference = scope.variables_reference;
            if reference > 0 && self.receive(self.send_for(reference, None))?.iter().any(|local| local.name == name) {
                match self
                    .ask::<Value>("setVariable", json!({"variablesReference": reference, "name": name, "value": value}))
                {
                    Ok(_) => return Ok(()),
                    // Some adapters take only literals here, and expressions in an assignment.
                    Err(cause) => refusal = Some(cause),
                }
                break;
            }
        }
        // Many languages would make a new variable out of a misspelt name.
        self.evaluate(name)?;
        self.evaluate_in("repl", &format!("{name} = {value}")).map(drop).map_err(|cause| refusal.unwrap_or(cause))
    }
}

/// `[1, 2, …5 more]` for children named by index, else `{x: 1, y: 2}`.
fn list_children(children: &[Variable], more: Option<u64>) -> String {
    let indexed = children.iter().all(|child| child.name.trim_matches(['[', ']']).parse::<u64>().is_ok());
    let item =
        |child: &Variable| if indexed { child.value.clone() } else { format!("{}: {}", child.name, child.value) };
    let mut items: Vec<String> = children.iter().map(item).collect();
    match more {
        Some(0) => {}
        Some(count) => items.push(format!("…{count} more")),
        None => items.push("…more".into()),
    }
    if indexed { format!("[{}]", items.join(", ")) } else { format!("{{{}}}", items.join(", ")) }
}

/// Whether it stands for a call's result rather than for a variable of the program.
pub fn is_result(variable: &Variable) -> bool {
    variable.name == RETURNED || variable.name == RETURNING
}
