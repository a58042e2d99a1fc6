//! What one run did, as its twin printed it.

use std::collections::BTreeMap;

use super::print::{SiteKind, Sources, message_of};
use super::program::*;

/// An index into [`Truth::visits`].
pub type VisitId = usize;
/// An index into [`Truth::calls`].
pub type CallId = usize;

#[derive(Default)]
pub struct Truth {
    /// In the order in which they began.
    pub visits: Vec<Visit>,
    pub calls: Vec<Call>,
    /// The statements that ran to their end, in that order, each with how many visits had begun by then.
    pub completed: Vec<(VisitId, usize)>,
    /// What the plain copy prints.
    pub output: String,
}

/// One execution of a [`super::print::Site`].
pub struct Visit {
    pub line: u64,
    pub call: CallId,
    pub before: State,
    pub after: State,
    /// The message of the exception that it threw, or that reached it from its callee.
    pub raised: Option<String>,
}

pub struct Call {
    pub routine: RoutineId,
    pub kind: RoutineKind,
    /// How many calls are beneath it.
    pub level: usize,
    pub caller: Option<VisitId>,
    pub visits: Vec<VisitId>,
    /// The number that it returned, or the message of the exception that left it.
    pub outcome: Result<i64, String>,
}

#[derive(Clone)]
pub struct State {
    pub numbers: BTreeMap<VariableId, i64>,
    items: Vec<i64>,
    links: Vec<i64>,
}

impl State {
    pub fn cell(&self, cell: Cell) -> Option<i64> {
        match cell {
            Cell::Item(index) => self.items.get(index).copied(),
            Cell::Link(depth) => self.links.get(depth).copied(),
        }
    }

    pub fn value_of(&self, expression: Expression) -> i64 {
        let term = |term| match term {
            Term::Number(number) => number as i64,
            Term::Variable(variable) => self.numbers[&variable],
            Term::Cell(cell) => self.cell(cell).unwrap(),
        };
        match expression {
            Expression::Term(only) => term(only),
            Expression::Mix(variable, factor, added) => {
                (self.numbers[&variable] * factor as i64 + term(added)) % MODULUS as i64
            }
            Expression::Plus(variable, number) => self.numbers[&variable] + number as i64,
            Expression::Minus(variable, number) => self.numbers[&variable] - number as i64,
        }
    }

    pub fn differing_cells(&self, other: &Self) -> Vec<Cell> {
        let cells = (0..LIST_LENGTH).map(Cell::Item).chain((0..TREE_DEPTH).map(Cell::Link));
        cells.filter(|cell| self.cell(*cell) != other.cell(*cell)).collect()
    }

    pub fn named(&self, name: &str, program: &Program) -> Option<(VariableId, i64)> {
        self.numbers.iter().map(|(id, value)| (*id, *value)).find(|(id, _)| program.variables[*id].name == name)
    }
}

impl Truth {
    pub fn read(printed: &str, program: &Program, sources: &Sources) -> Self {
        let mut reader = Reader { truth: Self::default(), program, sources, stack: vec![], in_flight: String::new() };
        for line in printed.lines() {
            match line.split_once(' ') {
                Some(("@raised", message)) => message.clone_into(&mut reader.in_flight),
                Some((moment @ ("@before" | "@after"), numbers)) => reader.state(moment == "@before", numbers),
                _ => {
                    reader.unwind(0);
                    reader.truth.output += &format!("{line}\n");
                }
            }
        }
        reader.truth
    }

    pub fn call_of(&self, visit: VisitId) -> &Call {
        &self.calls[self.visits[visit].call]
    }

    pub fn calls_of(&self, routine: RoutineId) -> impl Iterator<Item = CallId> {
        (0..self.calls.len()).filter(move |call| self.calls[*call].routine == routine)
    }

    /// The visit, then the one that called its routine, and so on.
    pub fn stack(&self, visit: VisitId) -> impl Iterator<Item = VisitId> {
        std::iter::successors(Some(visit), |visit| self.call_of(*visit).caller)
    }

    pub fn is_inside(&self, visit: VisitId, call: CallId) -> bool {
        self.stack(visit).any(|outer| self.visits[outer].call == call)
    }

    /// All visits but those of deferred routines, which a debugger may show as a callee, as the call's own, or not at all.
    pub fn undeferred(&self) -> impl Iterator<Item = VisitId> {
        (0..self.visits.len()).filter(|visit| self.call_of(*visit).kind != RoutineKind::Deferred)
    }

    pub fn runs_deferred(&self, visit: VisitId) -> bool {
        self.calls.iter().any(|call| call.kind == RoutineKind::Deferred && call.caller == Some(visit))
    }
}

struct Reader<'a> {
    truth: Truth,
    program: &'a Program,
    sources: &'a Sources,
    stack: Vec<CallId>,
    /// The message of the last exception that was seen.
    in_flight: String,
}

impl Reader<'_> {
    fn state(&mut self, is_before: bool, text: &str) {
        let numbers: Vec<i64> = text.split(' ').map(|word| word.parse().unwrap()).collect();
        let (line, level) = (numbers[0] as u64, numbers[1] as usize);
        let site = &self.sources.sites[&line];
        let scope = if is_before { &site.before } else { &site.after };
        let (own, cells) = numbers[2..].split_at(scope.len());
        assert_eq!(cells.len(), LIST_LENGTH + TREE_DEPTH, "the twin printed {text}");
        let state = State {
            numbers: scope.iter().copied().zip(own.iter().copied()).collect(),
            items: cells[..LIST_LENGTH].to_vec(),
            links: cells[LIST_LENGTH..].to_vec(),
        };
        if is_before { self.begin(line, level, state) } else { self.complete(line, level, state) }
    }

    fn begin(&mut self, line: u64, level: usize, state: State) {
        let site = &self.sources.sites[&line];
        // A deferred routine may follow a callee that panicked, at the same level.
        let goes_on = self.stack.get(level).is_some_and(|call| self.truth.calls[*call].routine == site.routine);
        self.unwind(level + usize::from(goes_on));
        if !goes_on {
            let caller = self.stack.last().map(|call| self.last_visit(*call));
            let (routine, kind) = (site.routine, self.program.routines[site.routine].kind);
            self.stack.push(self.truth.calls.len());
            self.truth.calls.push(Call { routine, kind, level, caller, visits: vec![], outcome: Ok(0) });
        }
        let raised = (site.kind == SiteKind::Throw).then(|| message_of(line));
        if let Some(message) = &raised {
            self.in_flight.clone_from(message);
        }
        let call = self.stack[level];
        self.truth.calls[call].visits.push(self.truth.visits.len());
        self.truth.visits.push(Visit { line, call, before: state.clone(), after: state, raised });
    }

    fn complete(&mut self, line: u64, level: usize, state: State) {
        let written = self.sources.sites[&line].writes.map(|variable| (variable, state.numbers[&variable]));
        if let (Some(callee), Some((_, result))) = (self.stack.get(level + 1), written) {
            self.truth.calls[*callee].outcome = Ok(result);
        }
        self.stack.truncate(level + 1);
        let visit = self.last_visit(self.stack[level]);
        // A caller's statement may never reach its end, so it learns now of what has changed beneath it.
        for outer in self.truth.stack(visit).skip(1).collect::<Vec<_>>() {
            let after = &mut self.truth.visits[outer].after;
            (after.items, after.links) = (state.items.clone(), state.links.clone());
        }
        let call = self.truth.call_of(visit);
        if let (Some((variable, value)), Some(caller)) = (written, call.caller)
            && self.program.variables[variable].routine != call.routine
        {
            self.truth.visits[caller].after.numbers.insert(variable, value);
        }
        self.truth.visits[visit].after = state;
        self.truth.completed.push((visit, self.truth.visits.len()));
    }

    /// Ends the calls above this many. Their callers printed no result, so an exception ended them.
    fn unwind(&mut self, kept: usize) {
        for id in self.stack.split_off(kept.min(self.stack.len())) {
            let call = &mut self.truth.calls[id];
            if let Some(caller) = call.caller.filter(|_| call.kind != RoutineKind::Deferred) {
                call.outcome = Err(self.in_flight.clone());
                self.truth.visits[caller].raised = Some(self.in_flight.clone());
            }
        }
    }

    fn last_visit(&self, call: CallId) -> VisitId {
        *self.truth.calls[call].visits.last().unwrap()
    }
}
