//! Makes a program from a seed. Every program ends: loops are counted, and a function calls only later ones or, with a
//! smaller argument, itself.

use super::program::*;
use crate::support::Random;

const FUNCTIONS: usize = 3;
const MAX_NESTING: usize = 3;
/// Some that a preview shows, and some that it does not. `main` plants its second argument in item 200 and link 5.
const CELLS: [Cell; 10] = [
    Cell::Item(0),
    Cell::Item(2),
    Cell::Item(120),
    Cell::Item(200),
    Cell::Item(LIST_LENGTH - 1),
    Cell::Link(0),
    Cell::Link(1),
    Cell::Link(3),
    Cell::Link(5),
    Cell::Link(TREE_DEPTH - 1),
];

pub fn generate(seed: u64, features: Features) -> Program {
    let mut generator = Generator { random: Random::new(seed), features, program: Program::default(), budget: 0 };
    generator.add_function("drive");
    for index in 1..=FUNCTIONS {
        generator.add_function(&format!("work{index}"));
    }
    generator.fill_drive();
    (1..=FUNCTIONS).for_each(|function| generator.fill_function(function));
    generator.program
}

struct Generator {
    random: Random,
    features: Features,
    program: Program,
    /// How many more statements the current function may have, apart from those that a block needs.
    budget: usize,
}

/// Where a statement is about to be put.
#[derive(Clone, Default)]
struct Place {
    routine: RoutineId,
    scope: Vec<VariableId>,
    closures: Vec<RoutineId>,
    nesting: usize,
    loops: usize,
    in_try: bool,
}

impl Place {
    fn inner(&self) -> Self {
        Self { nesting: self.nesting + 1, ..self.clone() }
    }

    fn statement(&self, action: Action) -> Statement {
        Statement { scope: self.scope.clone(), action }
    }
}

/// Whether the block copies one of the two variables to the other.
fn has_copy(block: &Block, pair: [VariableId; 2]) -> bool {
    block.iter().any(|statement| match &statement.action {
        Action::Declare(target, Expression::Term(Term::Variable(source)))
        | Action::Assign(target, Expression::Term(Term::Variable(source))) => {
            pair.contains(target) && pair.contains(source)
        }
        _ => false,
    })
}

impl Generator {
    fn one_in(&mut self, times: usize) -> bool {
        self.random.below(times) == 0
    }

    fn add_routine(&mut self, name: &str, kind: RoutineKind) -> RoutineId {
        self.program.routines.push(Routine { name: name.to_owned(), kind, parameters: vec![], body: vec![] });
        self.program.routines.len() - 1
    }

    fn add_function(&mut self, name: &str) {
        let mut place = Place { routine: self.add_routine(name, RoutineKind::Function), ..Place::default() };
        self.add_named(&mut place, "n".into(), Role::Reserved);
        self.add_named(&mut place, "m".into(), Role::Free);
        self.program.routines[place.routine].parameters = place.scope;
    }

    fn add_variable(&mut self, place: &mut Place, prefix: &str, role: Role) -> VariableId {
        self.add_named(place, format!("{prefix}{}", self.program.variables.len()), role)
    }

    fn add_named(&mut self, place: &mut Place, name: String, role: Role) -> VariableId {
        let variables = &mut self.program.variables;
        place.scope.retain(|other| variables[*other].name != name);
        place.scope.push(variables.len());
        variables.push(Variable { name, routine: place.routine, role, is_outermost: place.nesting == 0 });
        variables.len() - 1
    }

    fn start_of(&self, routine: RoutineId) -> Place {
        Place { routine, scope: self.program.routines[routine].parameters.clone(), ..Place::default() }
    }

    fn fill_drive(&mut self) {
        let place = self.start_of(0);
        let arguments = place.scope.iter().map(|variable| Expression::Term(Term::Variable(*variable))).collect();
        let target = place.scope[1];
        self.program.routines[0].body = vec![
            place.statement(Action::Call { target, routine: 1, arguments }),
            place.statement(Action::Result(Expression::Plus(target, 0))),
        ];
    }

    fn fill_function(&mut self, function: RoutineId) {
        let (mut place, mut body) = (self.start_of(function), vec![]);
        self.budget = 7 + self.random.below(9);
        self.declare(&mut place, &mut body);
        if self.features.defer && self.one_in(2) {
            self.defer(&place, &mut body);
        }
        let mut may_recurse = self.one_in(3);
        while self.budget > 0 {
            self.any_statement(&mut place, &mut body);
            if may_recurse && self.one_in(2) {
                may_recurse = false;
                self.recursion(&place, &mut body);
            }
        }
        body.push(place.statement(Action::Result(self.expression(&place))));
        self.program.routines[function].body = body;
    }

    fn term(&mut self, place: &Place) -> Term {
        match self.random.below(4) {
            0 => Term::Number(self.random.below(MODULUS)),
            1 => Term::Cell(*self.random.pick(&CELLS)),
            _ => Term::Variable(*self.random.pick(&place.scope)),
        }
    }

    fn expression(&mut self, place: &Place) -> Expression {
        if self.one_in(6) {
            return Expression::Term(self.term(place));
        }
        Expression::Mix(*self.random.pick(&place.scope), 2 + self.random.below(7), self.term(place))
    }

    /// A compiler leaves `a = a` without code.
    fn value_for(&mut self, target: Term, place: &Place) -> Expression {
        match self.expression(place) {
            Expression::Term(term) if term == target => self.value_for(target, place),
            value => value,
        }
    }

    fn condition(&mut self, place: &Place) -> Condition {
        let variable = *self.random.pick(&place.scope);
        if self.one_in(4) {
            return Condition::Below(variable, 1 + self.random.below(MODULUS));
        }
        // A compiler knows that `a + a` is even, and would leave the line without code.
        let term = self.term(place);
        let divisor = if term == Term::Variable(variable) { 3 } else { 2 + self.random.below(2) };
        Condition::Divisible(variable, term, divisor)
    }

    fn assignable(&mut self, place: &Place) -> Option<VariableId> {
        let may_assign = |id: &&VariableId| {
            let variable = &self.program.variables[**id];
            variable.role == Role::Free
                && (variable.routine == place.routine || self.features.captures == Captures::Write)
        };
        let candidates: Vec<VariableId> = place.scope.iter().filter(may_assign).copied().collect();
        (!candidates.is_empty()).then(|| *self.random.pick(&candidates))
    }

    /// An inner block, which is never empty.
    fn block(&mut self, place: &mut Place) -> Block {
        let mut block = vec![];
        if self.features.shadowing == Shadowing::InnerBlock && self.one_in(3) {
            self.shadow(place, &mut block);
        }
        self.any_statement(place, &mut block);
        while self.budget > 0 && !self.one_in(3) && block.len() < 4 {
            self.any_statement(place, &mut block);
        }
        block
    }

    fn any_statement(&mut self, place: &mut Place, block: &mut Block) {
        self.budget = self.budget.saturating_sub(1);
        let may_nest = self.budget > 0 && place.nesting < MAX_NESTING;
        let in_function = self.program.routines[place.routine].kind == RoutineKind::Function;
        let length = block.len();
        while block.len() == length {
            match self.random.below(22) {
                0 | 1 => self.declare(place, block),
                2..=4 => self.assign(place, block),
                5 | 6 => self.store(place, block),
                7..=9 if in_function && place.loops < 2 => self.call(place, block),
                10 | 11 if may_nest => self.branch(place, block),
                12..=14 if may_nest && place.loops < 2 => self.any_loop(place, block),
                15 if may_nest => block.push(place.statement(Action::Scope(self.block(&mut place.inner())))),
                16 | 17 if may_nest && self.features.catch => self.attempt(place, block),
                18 if may_nest && in_function && self.features.captures != Captures::NoClosures => {
                    self.closure(place, block);
                }
                19 | 20 if place.nesting > 0 || length > 2 => self.early_exit(place, block),
                21 if self.features.shadowing == Shadowing::Anywhere => self.shadow(place, block),
                _ => {}
            }
        }
    }

    fn declare(&mut self, place: &mut Place, block: &mut Block) {
        let (scope, value) = (place.scope.clone(), self.expression(place));
        block.push(Statement { scope, action: Action::Declare(self.add_variable(place, "v", Role::Free), value) });
    }

    fn shadow(&mut self, place: &mut Place, block: &mut Block) {
        let Some(outer) = self.assignable(place) else { return };
        if self.features.shadowing == Shadowing::InnerBlock {
            place.scope.retain(|variable| *variable != outer);
            // They could change the outer variable on a line where the twin cannot name it.
            place.closures.clear();
        }
        self.program.variables[outer].is_outermost &= place.nesting > 0;
        let (scope, value) = (place.scope.clone(), self.expression(place));
        let inner = self.add_named(place, self.program.variables[outer].name.clone(), Role::Free);
        block.push(Statement { scope, action: Action::Declare(inner, value) });
    }

    fn assign(&mut self, place: &Place, block: &mut Block) {
        let Some(variable) = self.assignable(place) else { return };
        let value = match self.value_for(Term::Variable(variable), place) {
            // V8 leaves a copy without code where it knows that the two are equal already.
            Expression::Term(Term::Variable(source)) if has_copy(block, [variable, source]) => {
                Expression::Plus(source, 0)
            }
            value => value,
        };
        block.push(place.statement(Action::Assign(variable, value)));
    }

    fn store(&mut self, place: &Place, block: &mut Block) {
        let cell = *self.random.pick(&CELLS);
        block.push(place.statement(Action::Store(cell, self.value_for(Term::Cell(cell), place))));
    }

    fn call(&mut self, place: &Place, block: &mut Block) {
        let callees: Vec<RoutineId> = (place.routine + 1..=FUNCTIONS).chain(place.closures.iter().copied()).collect();
        if !callees.is_empty() {
            let routine = *self.random.pick(&callees);
            self.call_of(routine, place, block);
        }
    }

    fn call_of(&mut self, routine: RoutineId, place: &Place, block: &mut Block) {
        let Some(target) = self.assignable(place) else { return };
        let arguments = (0..self.program.routines[routine].parameters.len()).map(|_| self.expression(place)).collect();
        block.push(place.statement(Action::Call { target, routine, arguments }));
    }

    fn recursion(&mut self, place: &Place, block: &mut Block) {
        const STEP: usize = 40;
        let Some(target) = self.assignable(place) else { return };
        let n = self.program.routines[place.routine].parameters[0];
        let arguments = vec![Expression::Minus(n, STEP), self.expression(place)];
        let then = vec![place.statement(Action::Call { target, routine: place.routine, arguments })];
        block.push(place.statement(Action::If { condition: Condition::Above(n, STEP), then, otherwise: vec![] }));
    }

    fn branch(&mut self, place: &Place, block: &mut Block) {
        let (condition, then) = (self.condition(place), self.block(&mut place.inner()));
        let otherwise = if self.one_in(2) { self.block(&mut place.inner()) } else { vec![] };
        block.push(place.statement(Action::If { condition, then, otherwise }));
    }

    /// It is always under a condition, since Java refuses code that cannot be reached.
    fn early_exit(&mut self, place: &Place, block: &mut Block) {
        let mut inner = place.inner();
        let mut then = if self.budget > 0 && self.one_in(3) { self.block(&mut inner) } else { vec![] };
        let action = match self.random.below(6) {
            0 if place.loops > 0 => Action::Break,
            1 if place.loops > 0 => Action::Continue,
            2 | 3 if self.features.throw => Action::Throw,
            4 if place.in_try => Action::Throw,
            _ => Action::Return(self.expression(&inner)),
        };
        then.push(inner.statement(action));
        block.push(place.statement(Action::If { condition: self.condition(place), then, otherwise: vec![] }));
    }

    fn counter(&mut self, place: &mut Place, block: &mut Block) -> VariableId {
        let scope = place.scope.clone();
        let counter = self.add_variable(place, "k", Role::Reserved);
        block.push(Statement { scope, action: Action::Declare(counter, Expression::Term(Term::Number(0))) });
        counter
    }

    fn any_loop(&mut self, place: &mut Place, block: &mut Block) {
        let passes = 1 + self.random.below(MAX_PASSES);
        let mut inner = Place { loops: place.loops + 1, ..place.inner() };
        let action = match self.random.below(5) {
            0 => {
                let counter = self.counter(place, block);
                inner.scope.push(counter);
                let mut body = vec![inner.statement(Action::Assign(counter, Expression::Plus(counter, 1)))];
                self.any_statement(&mut inner, &mut body);
                self.any_statement(&mut inner, &mut body);
                Action::While { counter, passes, body }
            }
            1 | 2 if self.features.each => {
                let items = (0..passes).map(|_| self.term(place)).collect();
                let variable = self.add_variable(&mut inner, "e", Role::Item);
                Action::Each { variable, items, body: self.block(&mut inner) }
            }
            _ => {
                let variable = self.add_variable(&mut inner, "i", Role::Count);
                Action::Count { variable, passes, body: self.block(&mut inner) }
            }
        };
        block.push(place.statement(action));
    }

    fn attempt(&mut self, place: &mut Place, block: &mut Block) {
        let tries = (self.features.retry && self.one_in(3)).then(|| self.counter(place, block));
        let mut inner = Place { in_try: true, ..place.inner() };
        let mut body = self.block(&mut inner);
        if self.one_in(2) {
            let then = vec![inner.statement(Action::Throw)];
            body.push(inner.statement(Action::If { condition: self.condition(&inner), then, otherwise: vec![] }));
        }
        let has_finally = self.features.finally && self.one_in(2);
        let has_catch = tries.is_some() || !has_finally || self.one_in(2);
        let mut catch = if has_catch { self.block(&mut place.inner()) } else { vec![] };
        if let Some(tries) = tries {
            let (condition, then) = (Condition::Below(tries, 2), vec![place.statement(Action::Retry)]);
            catch.insert(0, place.statement(Action::Assign(tries, Expression::Plus(tries, 1))));
            catch.insert(1, place.statement(Action::If { condition, then, otherwise: vec![] }));
        }
        let finally = if has_finally { self.block(&mut place.inner()) } else { vec![] };
        block.push(place.statement(Action::Try { body, catch, finally }));
    }

    fn closure(&mut self, place: &mut Place, block: &mut Block) {
        let routine = self.add_routine(&format!("closure{}", self.program.routines.len()), RoutineKind::Closure);
        let scope = if self.features.captures == Captures::Nothing { vec![] } else { place.scope.clone() };
        let mut inner = Place { routine, scope, ..Place::default() };
        self.program.routines[routine].parameters = vec![self.add_variable(&mut inner, "d", Role::Reserved)];
        let mut body = vec![];
        for _ in 0..=self.random.below(2) {
            self.any_statement(&mut inner, &mut body);
        }
        body.push(inner.statement(Action::Result(self.expression(&inner))));
        self.program.routines[routine].body = body;
        block.push(place.statement(Action::Define(routine)));
        place.closures.push(routine);
        self.call_of(routine, place, block);
    }

    fn defer(&mut self, place: &Place, block: &mut Block) {
        let routine = self.add_routine("deferred", RoutineKind::Deferred);
        let inner = Place { routine, ..place.clone() };
        let mut body = vec![];
        if self.one_in(2) {
            body.push(inner.statement(Action::Recover));
        }
        match self.random.below(3) {
            0 => self.store(&inner, &mut body),
            _ => body.push(inner.statement(Action::SetResult(self.expression(&inner)))),
        }
        self.program.routines[routine].body = body;
        block.push(place.statement(Action::Define(routine)));
    }
}
