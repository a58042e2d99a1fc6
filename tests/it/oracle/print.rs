//! Writes a program in one language, twice: plainly, to be debugged, and as a twin that prints its own state before and
//! after every statement. The twin labels what it prints with the plain copy's line numbers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use super::languages::Language;
use super::program::*;
use crate::support::program;

pub struct Sources {
    pub plain: String,
    pub twin: String,
    /// By line. Every debugger must stop at these each time they run. Whether it also stops at the other lines, such as
    /// a loop's head or a closing brace, depends on the compiler.
    pub sites: BTreeMap<u64, Site>,
    /// The lines of deferred routines, each with the line that closes it.
    pub deferred_lines: BTreeSet<u64>,
}

/// A line that holds a simple statement or the condition of an `if`.
pub struct Site {
    pub routine: RoutineId,
    pub before: Vec<VariableId>,
    pub after: Vec<VariableId>,
    pub writes: Option<VariableId>,
    pub returns: Option<Expression>,
    pub kind: SiteKind,
    pub is_in_finally: bool,
    /// It is inside a loop or a scope of its routine.
    pub is_in_block: bool,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SiteKind {
    Declaration,
    /// Nothing follows it in its block, so a compiler may give the variable no lifetime at all.
    LastDeclaration,
    Call,
    Throw,
    /// Any other statement that goes on to the next.
    Simple,
    /// A condition, a jump or a return.
    Turn,
}

pub fn print(abstract_program: &Program, language: &Language) -> Sources {
    let frame = fs::read_to_string(program(&format!("oracle/{}", language.frame))).unwrap();
    let (head, tail) = frame.split_once("FUNCTIONS\n").unwrap();
    let mut printer = Printer {
        program: abstract_program,
        language,
        sources: Sources {
            plain: head.to_owned(),
            twin: head.to_owned(),
            sites: BTreeMap::new(),
            deferred_lines: BTreeSet::new(),
        },
        context: Context::default(),
    };
    // Callees come first, as C wants.
    for (id, routine) in abstract_program.routines.iter().enumerate().rev() {
        if routine.kind == RoutineKind::Function {
            printer.function(id);
        }
    }
    let mut sources = printer.sources;
    sources.plain += &tail.replace("LEVEL", "");
    sources.twin += &tail.replace("LEVEL", ", 0");
    sources
}

pub fn cell_text(cell: Cell, language: &Language) -> String {
    match cell {
        Cell::Item(index) => fill(language.item, &[&index.to_string()]),
        Cell::Link(depth) => {
            format!("tree{}{}value", language.links[0], format!("next{}", language.links[1]).repeat(depth))
        }
    }
}

/// The message of the exception that a line throws.
pub fn message_of(line: u64) -> String {
    format!("fault{line}x")
}

fn fill(template: &str, values: &[&str]) -> String {
    let mut text = template.to_owned();
    for (index, value) in values.iter().enumerate() {
        text = text.replace(&format!("${index}"), value);
    }
    text
}

struct Printer<'a> {
    program: &'a Program,
    language: &'a Language,
    sources: Sources,
    context: Context,
}

#[derive(Clone, Copy, Default)]
struct Context {
    routine: RoutineId,
    indent: usize,
    is_in_finally: bool,
    is_in_block: bool,
}

impl Printer<'_> {
    fn name(&self, variable: VariableId) -> &str {
        &self.program.variables[variable].name
    }

    fn next_line(&self) -> u64 {
        self.sources.plain.lines().count() as u64 + 1
    }

    fn indented(&self, text: &str) -> String {
        if text.is_empty() { String::new() } else { format!("{}{text}\n", "    ".repeat(self.context.indent)) }
    }

    fn in_plain(&mut self, text: &str) {
        self.sources.plain += &self.indented(text);
    }

    fn in_twin(&mut self, text: &str) {
        self.sources.twin += &self.indented(text);
    }

    fn in_both(&mut self, text: &str) {
        self.in_plain(text);
        self.in_twin(text);
    }

    fn function(&mut self, routine: RoutineId) {
        let (language, function) = (self.language, &self.program.routines[routine]);
        self.in_plain(&fill(language.function, &[&function.name, ""]));
        self.in_twin(&fill(language.function, &[&function.name, language.level_parameter]));
        self.block(&function.body, Context { routine, ..Context::default() });
        self.in_both(language.end);
    }

    /// Writes it one level further in than the current line.
    fn block(&mut self, block: &Block, context: Context) {
        let outer = self.context;
        self.context = Context { indent: outer.indent + 1, ..context };
        for (index, statement) in block.iter().enumerate() {
            self.statement(statement, index + 1 == block.len());
        }
        self.context = outer;
    }

    fn enclosed(&mut self, head: &str, body: &Block) {
        self.in_both(head);
        self.block(body, Context { is_in_block: true, ..self.context });
        self.in_both(self.language.end);
    }

    fn statement(&mut self, statement: &Statement, is_last: bool) {
        let (language, scope) = (self.language, &statement.scope);
        let ended = |text: &str| format!("{text}{}", language.semicolon);
        match &statement.action {
            Action::Declare(variable, value) => {
                let kind = if is_last { SiteKind::LastDeclaration } else { SiteKind::Declaration };
                let text = fill(language.declare, &[self.name(*variable), &self.expression(value)]);
                self.site(scope, kind, Some(*variable), &text);
            }
            Action::Assign(variable, value) => {
                let text = ended(&format!("{} = {}", self.name(*variable), self.expression(value)));
                self.site(scope, SiteKind::Simple, Some(*variable), &text);
            }
            Action::Store(cell, value) => {
                let text = ended(&format!("{} = {}", cell_text(*cell, language), self.expression(value)));
                self.site(scope, SiteKind::Simple, None, &text);
            }
            Action::Call { target, routine, arguments } => self.call(scope, *target, *routine, arguments),
            Action::Define(routine) => self.define(*routine),
            Action::If { condition, then, otherwise } => {
                self.site(scope, SiteKind::Turn, None, &fill(language.branch[0], &[&self.condition(condition)]));
                self.block(then, self.context);
                self.clause(language.branch[1], otherwise, self.context);
                self.in_both(language.end);
            }
            Action::Count { variable, passes, body } => {
                self.enclosed(&fill(language.count, &[self.name(*variable), &passes.to_string()]), body);
            }
            Action::Each { variable, items, body } => {
                let items: Vec<String> = items.iter().map(|item| self.term(*item)).collect();
                self.enclosed(&fill(language.each, &[self.name(*variable), &items.join(", ")]), body);
            }
            Action::While { counter, passes, body } => {
                self.enclosed(&fill(language.repeat, &[&self.condition(&Condition::Below(*counter, *passes))]), body);
            }
            Action::Scope(body) => self.enclosed(language.scope, body),
            Action::Try { body, catch, finally } => {
                self.clause(language.attempt[0], body, self.context);
                self.clause(&fill(language.attempt[1], &[&self.next_line().to_string()]), catch, self.context);
                self.clause(language.attempt[2], finally, Context { is_in_finally: true, ..self.context });
                self.in_both(language.end);
            }
            Action::Break => self.site(scope, SiteKind::Turn, None, &ended(&fill(language.jump, &["break"]))),
            Action::Continue => {
                self.site(scope, SiteKind::Turn, None, &ended(&fill(language.jump, &[language.next_pass])))
            }
            Action::Retry => self.site(scope, SiteKind::Turn, None, "retry"),
            Action::Throw => {
                self.site(scope, SiteKind::Throw, None, &fill(language.throw, &[&message_of(self.next_line())]));
            }
            Action::Return(value) => {
                self.return_site(scope, *value, &ended(&format!("return {}", self.expression(value))))
            }
            Action::Result(value) => {
                self.return_site(scope, *value, &fill(language.result, &[&self.expression(value)]))
            }
            Action::Recover => self.site(scope, SiteKind::Simple, None, "recover()"),
            Action::SetResult(value) => {
                self.site(scope, SiteKind::Simple, None, &format!("result = {}", self.expression(value)));
            }
        }
    }

    fn clause(&mut self, head: &str, body: &Block, context: Context) {
        if !body.is_empty() {
            self.in_both(head);
            self.block(body, context);
        }
    }

    fn define(&mut self, routine: RoutineId) {
        let (language, defined) = (self.language, &self.program.routines[routine]);
        let context = Context { routine, ..Context::default() };
        if defined.kind == RoutineKind::Deferred {
            self.in_both("defer func() {");
            let first = self.next_line();
            self.block(&defined.body, context);
            self.sources.deferred_lines.extend(first..=self.next_line());
            return self.in_both("}()");
        }
        self.in_both(&fill(language.closure[0], &[&defined.name, self.name(defined.parameters[0])]));
        let outer = defined.body[0].scope.iter().map(|id| &self.program.variables[*id]);
        let names: Vec<&str> = outer.filter(|it| it.role == Role::Free).map(|it| it.name.as_str()).collect();
        self.context.indent += 1;
        self.in_both(&fill(language.outer_variables, &[&names.join(", ")]));
        self.context.indent -= 1;
        self.block(&defined.body, context);
        self.in_both(&fill(language.closure[1], &[&defined.name]));
    }

    fn call(&mut self, scope: &[VariableId], target: VariableId, routine: RoutineId, arguments: &[Expression]) {
        let (language, callee) = (self.language, &self.program.routines[routine]);
        let arguments: Vec<String> = arguments.iter().map(|argument| self.expression(argument)).collect();
        let [plain, twin] = ["", ", level + 1"].map(|level| {
            let call = match callee.kind {
                RoutineKind::Function => format!("{}({}, xs, tree{level})", callee.name, arguments.join(", ")),
                _ => fill(language.closure[2], &[&callee.name, &arguments[0]]),
            };
            format!("{} = {call}{}", self.name(target), language.semicolon)
        });
        let line = self.begin_site(scope, SiteKind::Call, Some(target), &plain);
        if language.rethrow.is_empty() {
            self.in_twin(&twin);
        } else {
            let number = line.to_string();
            self.in_twin(language.attempt[0]);
            self.in_twin(&format!("    {twin}"));
            self.in_twin(&fill(language.attempt[1], &[&number]));
            language.rethrow.iter().for_each(|text| self.in_twin(&format!("    {}", fill(text, &[&number]))));
            self.in_twin(language.end);
        }
        self.show("after", line, scope);
    }

    fn site(&mut self, scope: &[VariableId], kind: SiteKind, writes: Option<VariableId>, text: &str) {
        let line = self.begin_site(scope, kind, writes, text);
        self.in_twin(text);
        if !matches!(kind, SiteKind::Throw | SiteKind::Turn) {
            self.show("after", line, &self.sources.sites[&line].after.clone());
        }
    }

    fn return_site(&mut self, scope: &[VariableId], value: Expression, text: &str) {
        let line = self.next_line();
        self.site(scope, SiteKind::Turn, None, text);
        self.sources.sites.get_mut(&line).unwrap().returns = Some(value);
    }

    /// Writes the plain copy's line, and what the twin does before its own. Gives the line's number.
    fn begin_site(&mut self, scope: &[VariableId], kind: SiteKind, writes: Option<VariableId>, text: &str) -> u64 {
        let (line, Context { routine, is_in_finally, is_in_block, .. }) = (self.next_line(), self.context);
        let mut after = scope.to_vec();
        if let Some(declared) = writes.filter(|variable| !scope.contains(variable)) {
            after.retain(|other| self.name(*other) != self.name(declared));
            after.push(declared);
        }
        let (before, text) = (scope.to_vec(), text.to_owned());
        self.in_plain(&text);
        self.show("before", line, scope);
        self.sources.sites.insert(
            line,
            Site { routine, before, after, writes, returns: None, kind, is_in_finally, is_in_block, text },
        );
        line
    }

    fn show(&mut self, moment: &str, line: u64, scope: &[VariableId]) {
        let names: Vec<&str> = scope.iter().map(|variable| self.name(*variable)).collect();
        let in_function = self.program.routines[self.context.routine].kind == RoutineKind::Function;
        let level = if in_function { "level" } else { "level + 1" };
        let label = format!("@{moment} {line}");
        self.in_twin(&fill(self.language.show, &[&label, level, &names.join(", "), &names.len().to_string()]));
    }

    fn term(&self, term: Term) -> String {
        match term {
            Term::Number(number) => number.to_string(),
            Term::Variable(variable) => self.name(variable).to_owned(),
            Term::Cell(cell) => cell_text(cell, self.language),
        }
    }

    fn expression(&self, expression: &Expression) -> String {
        match *expression {
            Expression::Term(term) => self.term(term),
            Expression::Mix(variable, factor, term) => {
                format!("({} * {factor} + {}) % {MODULUS}", self.name(variable), self.term(term))
            }
            Expression::Plus(variable, number) => format!("{} + {number}", self.name(variable)),
            Expression::Minus(variable, number) => format!("{} - {number}", self.name(variable)),
        }
    }

    fn condition(&self, condition: &Condition) -> String {
        match *condition {
            Condition::Divisible(variable, term, divisor) => {
                format!("({} + {}) % {divisor} == 0", self.name(variable), self.term(term))
            }
            Condition::Below(variable, bound) => format!("{} < {bound}", self.name(variable)),
            Condition::Above(variable, bound) => format!("{} > {bound}", self.name(variable)),
        }
    }
}
