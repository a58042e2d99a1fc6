//! A program apart from any language. Its values are whole numbers from 0 to 96, so every language computes them alike.
//!
//! Each function takes two numbers and two shared containers, and returns a number. `xs` is a list that is longer than a
//! preview, and `tree` is a chain of records that is deeper than one.

pub const MODULUS: usize = 97;
pub const LIST_LENGTH: usize = 300;
pub const TREE_DEPTH: usize = 7;
/// No loop makes more passes.
pub const MAX_PASSES: usize = 3;

/// An index into [`Program::variables`].
pub type VariableId = usize;
/// An index into [`Program::routines`].
pub type RoutineId = usize;

#[derive(Default)]
pub struct Program {
    /// The first is `drive`, which the fixed `main` calls twice.
    pub routines: Vec<Routine>,
    pub variables: Vec<Variable>,
}

pub struct Routine {
    pub name: String,
    pub kind: RoutineKind,
    pub parameters: Vec<VariableId>,
    pub body: Block,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RoutineKind {
    Function,
    /// Only the call that defines it calls it.
    Closure,
    /// It runs as the call that defines it ends.
    Deferred,
}

pub struct Variable {
    pub name: String,
    pub routine: RoutineId,
    pub role: Role,
    /// Its name means it, outside inner blocks, until its routine ends.
    pub is_outermost: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Any statement may assign to it or shadow it.
    Free,
    /// A loop, a retry or a recursion depends on it to end.
    Reserved,
    /// A loop's head counts it up from 0.
    Count,
    /// A loop's head gives it each item.
    Item,
}

pub type Block = Vec<Statement>;

pub struct Statement {
    /// The variables that can be named as it starts.
    pub scope: Vec<VariableId>,
    pub action: Action,
}

pub enum Action {
    Declare(VariableId, Expression),
    Assign(VariableId, Expression),
    Store(Cell, Expression),
    Call {
        target: VariableId,
        routine: RoutineId,
        arguments: Vec<Expression>,
    },
    Define(RoutineId),
    If {
        condition: Condition,
        then: Block,
        otherwise: Block,
    },
    Count {
        variable: VariableId,
        passes: usize,
        body: Block,
    },
    Each {
        variable: VariableId,
        items: Vec<Term>,
        body: Block,
    },
    While {
        counter: VariableId,
        passes: usize,
        body: Block,
    },
    Scope(Block),
    /// An empty `catch` or `finally` is left out.
    Try {
        body: Block,
        catch: Block,
        finally: Block,
    },
    Break,
    Continue,
    Retry,
    Throw,
    Return(Expression),
    /// A routine's last statement, which some languages write without `return`.
    Result(Expression),
    /// In a deferred routine: ends a panic.
    Recover,
    /// In a deferred routine: replaces what the call returns.
    SetResult(Expression),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    /// An index into `xs`.
    Item(usize),
    /// The `value` of the record that is this many links down `tree`.
    Link(usize),
}

impl Cell {
    pub fn container(self) -> &'static str {
        match self {
            Self::Item(_) => "xs",
            Self::Link(_) => "tree",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Term {
    Number(usize),
    Variable(VariableId),
    Cell(Cell),
}

#[derive(Clone, Copy)]
pub enum Expression {
    Term(Term),
    /// `(variable * factor + term) % 97`
    Mix(VariableId, usize, Term),
    Plus(VariableId, usize),
    Minus(VariableId, usize),
}

pub enum Condition {
    /// `(variable + term) % divisor == 0`
    Divisible(VariableId, Term, usize),
    Below(VariableId, usize),
    Above(VariableId, usize),
}

/// What a language can express. The generator uses nothing else.
#[derive(Clone, Copy)]
pub struct Features {
    pub shadowing: Shadowing,
    pub captures: Captures,
    pub each: bool,
    pub throw: bool,
    pub catch: bool,
    pub finally: bool,
    pub retry: bool,
    pub defer: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shadowing {
    Never,
    /// The inner name covers its whole block, so it is declared first and cannot be made from the outer one.
    InnerBlock,
    Anywhere,
}

/// What a closure can do with the numbers around it.
#[derive(Clone, Copy, PartialEq)]
pub enum Captures {
    NoClosures,
    Nothing,
    Read,
    Write,
}
