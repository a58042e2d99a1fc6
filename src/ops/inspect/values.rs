//! Reading and writing a paused program's values.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use crate::adapters::Dialect;
use crate::dap::extension::{RETURNED, RETURNING};
use crate::dap::requests::{Evaluate, EvaluateContext, GetScopes, GetVariables, SetVariable, VariableList};
use crate::dap::{Capability, Request, Scope, StackFrame, Variable};
use crate::error::{Result, bail};
use crate::session::{Context, LongText, Pending, Run, Stop, TargetId};
use crate::text::Masking;

pub struct Page {
    pub variables: Vec<Variable>,
    /// How many children follow the page; `None` if there are more and the adapter does not say how many.
    pub rest: Option<u64>,
}

/// One frame's values, read within one deadline.
#[derive(Clone)]
pub struct Reader<'a> {
    pub run: &'a Run,
    pub context: &'a Context,
    pub target: TargetId,
    pub dialect: Arc<dyn Dialect>,
    /// The adapter's id.
    pub frame: i64,
    pub deadline: Instant,
    pub masking: Masking,
    /// With a budget, locals and evaluations come with their contents.
    pub content_budget: Option<u64>,
}

impl<'a> Reader<'a> {
    /// `frame` is the adapter's id of one of the frames that `stop` holds, on any thread.
    pub fn new(run: &'a Run, context: &'a Context, stop: &Stop, frame: i64) -> Self {
        Self {
            run,
            context,
            target: stop.target,
            dialect: stop.dialect.clone(),
            frame,
            deadline: Run::usual_deadline(),
            masking: run.environment.config.masking(),
            content_budget: None,
        }
    }

    pub fn in_frame(run: &'a Run, context: &'a Context, stop: &Stop, frame: &StackFrame) -> Self {
        Self::new(run, context, stop, frame.id)
    }

    /// For the stop's selected frame.
    pub fn at(run: &'a Run, context: &'a Context, stop: &Stop) -> Result<Self> {
        Ok(Self::in_frame(run, context, stop, super::stack::selected_frame(stop)?))
    }

    fn ask<R: Request>(&self, request: &R) -> Result<R::Response> {
        self.run.answer(self.context, self.run.send(self.target, request), self.deadline)
    }

    pub fn scopes(&self) -> Result<Vec<Scope>> {
        Ok(self.ask(&GetScopes { frame_id: self.frame })?.scopes)
    }

    fn local_scopes(&self) -> Result<Vec<Scope>> {
        let mut scopes = self.scopes()?;
        scopes.retain(|scope| self.dialect.is_local_scope(scope));
        Ok(scopes)
    }

    /// The arguments and the locals of every block, inner names hiding outer ones, with the first scope's name.
    pub fn locals(&self, include_special: bool) -> Result<(Vec<Variable>, Option<String>)> {
        let scopes = self.local_scopes()?;
        let listed = scopes.iter().filter(|scope| scope.variables_reference > 0);
        let pendings: Vec<_> = listed.map(|scope| self.request_all(scope.variables_reference)).collect();
        let mut locals = vec![];
        let mut names = HashSet::new();
        for pending in pendings {
            for mut local in self.receive(pending)? {
                if !is_result(&local) {
                    local.evaluate_name.get_or_insert_with(|| local.name.clone());
                }
                let is_wanted = include_special || is_result(&local) || !self.dialect.is_special(&local);
                if is_wanted && names.insert(local.name.clone()) {
                    locals.push(local);
                }
            }
        }
        Ok((locals, scopes.into_iter().next().map(|scope| scope.name)))
    }

    /// The locals that reports show. Their values are not masked yet.
    pub fn readable_locals(&self) -> Result<Vec<Variable>> {
        let (mut locals, _) = self.locals(false)?;
        self.make_readable(&mut locals)?;
        Ok(locals)
    }

    fn request_all(&self, variables_reference: i64) -> Pending<VariableList> {
        let request = GetVariables { variables_reference, start: None, count: None, mcp_content: self.content_budget };
        self.run.send(self.target, &request)
    }

    pub(super) fn request_page(&self, parent: &Variable, offset: u64, count: u64) -> Pending<VariableList> {
        let pages = self.dialect.profile().pages_variables;
        let request = GetVariables {
            variables_reference: parent.variables_reference,
            start: pages.then_some(offset),
            // One more than is wanted tells whether there are more.
            count: pages.then_some(count + 1),
            mcp_content: None,
        };
        self.run.send(self.target, &request)
    }

    pub(super) fn receive(&self, pending: Pending<VariableList>) -> Result<Vec<Variable>> {
        Ok(self.run.answer(self.context, pending, self.deadline)?.variables)
    }

    /// All of a scope, or all that the adapter gives of a value at once.
    pub fn all_children(&self, parent: &Variable) -> Result<Vec<Variable>> {
        self.receive(self.request_all(parent.variables_reference))
    }

    pub fn children(&self, parent: &Variable, offset: u64, count: u64) -> Result<Page> {
        let fetched = self.receive(self.request_page(parent, offset, count))?;
        let page = self.cut_page(parent, fetched, offset, count);
        if page.variables.is_empty() && page.rest != Some(0) {
            bail!("The adapter gives no items from offset {offset}. Evaluate a slice instead.");
        }
        Ok(page)
    }

    pub(super) fn cut_page(&self, parent: &Variable, mut fetched: Vec<Variable>, offset: u64, count: u64) -> Page {
        let items = parent.indexed_variables.unwrap_or(0);
        let reach = offset + fetched.len() as u64;
        let total = if !self.dialect.profile().pages_variables {
            let total = items.max(fetched.len() as u64);
            fetched.drain(..fetched.len().min(offset as usize));
            Some(total)
        } else if fetched.len() as u64 > count {
            Some(items.saturating_add(parent.named_variables.unwrap_or(0))).filter(|declared| *declared >= reach)
        } else {
            Some(reach)
        };
        fetched.truncate(count as usize);
        Page { rest: total.map(|total| total.saturating_sub(offset + fetched.len() as u64)), variables: fetched }
    }

    pub fn evaluate(&self, expression: &str) -> Result<Variable> {
        let is_assignment = self.dialect.is_assignment(expression);
        self.evaluate_in(if is_assignment { EvaluateContext::Repl } else { EvaluateContext::Watch }, expression)
    }

    /// The value of an expression with a preview that says enough. It is not masked yet.
    pub fn readable(&self, expression: &str) -> Result<Variable> {
        let mut value = self.evaluate(expression)?;
        self.make_readable(std::slice::from_mut(&mut value))?;
        Ok(value)
    }

    fn evaluate_in(&self, context: EvaluateContext, expression: &str) -> Result<Variable> {
        let value = self.ask(&self.evaluation(context, expression))?;
        Ok(Variable { name: expression.to_owned(), evaluate_name: Some(expression.to_owned()), ..value })
    }

    pub fn evaluation(&self, context: EvaluateContext, expression: &str) -> Evaluate {
        Evaluate {
            expression: expression.to_owned(),
            frame_id: self.frame,
            context,
            mcp_timeout_ms: self.deadline.saturating_duration_since(Instant::now()).as_millis() as u64,
            mcp_content: self.content_budget,
            mcp_calls: None,
            mcp_follow: None,
        }
    }

    /// Fetches the whole of a value's text, and keeps it for [`Self::kept_text`].
    pub fn whole_text(&self, value: &Variable) -> Result<Arc<LongText>> {
        let expression = &value.name;
        let literal = self.evaluate_in(EvaluateContext::Clipboard, expression)?.value;
        let text = self.masking.value(expression, &literal).into_owned();
        let whole = Arc::new(LongText {
            source: (self.target, self.frame, expression.clone()),
            masking: self.masking,
            type_name: value.type_name.clone(),
            chars: text.chars().count(),
            text,
        });
        self.run.update(|state| state.handles_mut().keep_long_text(whole.clone()));
        Ok(whole)
    }

    pub fn kept_text(&self, expression: &str) -> Option<Arc<LongText>> {
        let source = (self.target, self.frame, expression.to_owned());
        let kept = self.run.read(|state| state.handles().long_text())?;
        (kept.source == source && kept.masking == self.masking).then_some(kept)
    }

    /// Assigns `value`, an expression, to a local or to anything else that can be assigned to.
    pub fn assign(&self, name: &str, value: &str) -> Result<()> {
        let mut refusal = None;
        if let Some(variables_reference) = self.settable_scope_of(name)? {
            match self.ask(&SetVariable { variables_reference, name: name.to_owned(), value: value.to_owned() }) {
                Ok(_) => return Ok(()),
                // Some adapters take only literals here, and expressions in an assignment.
                Err(cause) => refusal = Some(cause),
            }
        }
        // Many languages would make a new variable out of a misspelt name.
        self.evaluate(name)?;
        let assigned = self.evaluate_in(EvaluateContext::Repl, &self.dialect.assignment(name, value));
        assigned.map(drop).map_err(|cause| refusal.unwrap_or(cause))
    }

    /// The scope that holds this local, if the adapter has `setVariable`.
    fn settable_scope_of(&self, name: &str) -> Result<Option<i64>> {
        if !self
            .run
            .read(|state| state.target(self.target).is_some_and(|target| target.supports(Capability::SetVariable)))
        {
            return Ok(None);
        }
        for Scope { variables_reference, .. } in self.local_scopes()? {
            if variables_reference > 0
                && self.receive(self.request_all(variables_reference))?.iter().any(|local| local.name == name)
            {
                return Ok(Some(variables_reference));
            }
        }
        Ok(None)
    }
}

/// Whether it stands for a call's result rather than for a variable of the program.
pub fn is_result(variable: &Variable) -> bool {
    variable.name == RETURNED || variable.name == RETURNING
}
