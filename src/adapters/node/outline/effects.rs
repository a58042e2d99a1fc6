//! What the statement at a place declares, assigns and returns.

use std::ops::Range;

use super::expressions::is_assignment_sign;
use super::spot::Spot;
use crate::adapters::node::protocol::Position;

/// A `let`, a `const` or a `catch`'s variable that is in scope, in token indices.
pub(super) struct Declaration {
    pub name: usize,
    /// Where its scope starts.
    scope: usize,
    /// It has a value from here on.
    end: usize,
}

/// A statement with no other in it, which is about to run.
pub struct Statement<'a> {
    pub span: Range<Position>,
    /// No other statement of its block follows it.
    pub is_last: bool,
    pub mentioned: Vec<&'a str>,
    /// It may call a closure, which may assign to variables that it does not mention.
    pub may_call: bool,
    /// The variables that it assigns to or declares.
    pub changed: Vec<&'a str>,
    /// An expression that runs it on copies of those variables, and gives their new values in an object.
    pub rehearsal: String,
    /// Where V8 places the call, if all that it does is to assign that call's result to a variable.
    pub call: Option<Position>,
}

impl Statement<'_> {
    /// Whether it ends its block, and changes one of these variables.
    pub fn is_last_change_to(&self, names: &[&str]) -> bool {
        self.is_last && self.changed.iter().any(|name| names.contains(name))
    }
}

/// A `return` whose value V8 will not show.
pub struct DeferredReturn {
    /// An expression for the value, which assigns only to copies of variables.
    pub rehearsal: String,
    pub span: Range<Position>,
    /// Where V8 places the call whose result is the value, if there is one.
    pub call: Option<Position>,
}

impl Spot {
    /// Those of this function, innermost first, without any that another hides.
    pub(super) fn declarations(&self) -> Vec<Declaration> {
        let tokens = self.tokens();
        let mut found = Vec::new();
        for scope in self.blocks() {
            for statement in tokens.statements_from(scope) {
                let keyword = statement.start + usize::from(tokens.text(statement.start) == "export");
                found.extend(self.declared_by(keyword, scope));
            }
            let head = tokens.partner(scope.wrapping_sub(2));
            if tokens.before(head, 1) == "catch" {
                found.extend(tokens.bound_names(head).into_iter().map(|name| Declaration { name, scope, end: 0 }));
            }
        }
        for statement in self.statements().into_iter().filter(|statement| tokens.text(statement.start) == "for") {
            let head = tokens.head_of(statement.start);
            found.extend(self.declared_by(head + 1, head + 1));
        }
        found.sort_by_key(|declaration| (tokens.text(declaration.name), usize::MAX - declaration.scope));
        found.dedup_by_key(|declaration| tokens.text(declaration.name));
        found
    }

    fn declared_by(&self, keyword: usize, scope: usize) -> Vec<Declaration> {
        let tokens = self.tokens();
        let mut found = Vec::new();
        let mut divider = keyword;
        while matches!(tokens.text(keyword), "let" | "const") && (divider == keyword || tokens.text(divider) == ",") {
            let end = tokens.operand_end(divider + 1);
            found.extend(tokens.bound_names(divider + 1).into_iter().map(|name| Declaration { name, scope, end }));
            divider = end;
        }
        found
    }

    /// The variables whose declaration has yet to run. V8 shows them as `undefined`, or as the last pass left them.
    pub fn unset_names(&self) -> Vec<&str> {
        let unset = self.declarations().into_iter().filter(|declaration| self.at < declaration.end);
        unset.map(|declaration| self.tokens().text(declaration.name)).collect()
    }

    /// The variables that go out of scope before the function ends.
    pub fn block_names(&self) -> Vec<&str> {
        let outermost = self.function().map_or(0, |function| function.body + 1);
        let inner = self.declarations().into_iter().filter(|declaration| declaration.scope > outermost);
        inner.map(|declaration| self.tokens().text(declaration.name)).collect()
    }

    /// The expression, made to fail as the program would if it reads a variable that has no value yet.
    pub fn with_unset_names(&self, expression: String, text: &str) -> String {
        let mut names = self.unset_names();
        names.retain(|name| text.contains(name));
        if names.is_empty() { expression } else { format!("(()=>{{return {expression};let {}}})()", names.join(",")) }
    }

    pub fn statement(&self) -> Option<Statement<'_>> {
        let tokens = self.tokens();
        let range = self.statements().into_iter().next()?;
        if matches!(tokens.text(range.start), "if" | "for" | "while" | "do" | "switch" | "try" | "{" | "with") {
            return None;
        }
        let mut changed: Vec<_> = self.declared_by(range.start, 0).iter().map(|new| tokens.text(new.name)).collect();
        let mut assigned = self.assigned(range.clone());
        assigned.retain(|name| !changed.contains(name));
        changed.extend(&assigned);
        let code = match tokens.text(range.start) {
            "return" | "throw" => format!("0,{}", tokens.source_of(range.start + 1..range.end)),
            _ => tokens.source_of(range.clone()).to_owned(),
        };
        let body = format!("{{{code}\n;return {{{}}}}}", changed.join(","));
        let variable = range.start + usize::from(matches!(tokens.text(range.start), "let" | "const"));
        let is_simple = changed == [tokens.text(variable)] && tokens.text(variable + 1) == "=";
        let value = variable + 2..tokens.expression_end(variable + 2);
        let ends_callee = |word: &str| {
            !matches!(word, "return" | "throw")
                && word.ends_with(|last: char| last.is_alphanumeric() || "_$)].`".contains(last))
        };
        Some(Statement {
            call: if is_simple { self.call(value) } else { None },
            span: self.span(range.clone()),
            is_last: tokens.text(range.end) == "}" || matches!(tokens.before(range.start, 1), ")" | "else"),
            may_call: range.clone().any(|at| tokens.text(at) == "(" && ends_callee(tokens.before(at, 1))),
            mentioned: range.filter(|at| tokens.is_variable(*at)).map(|at| tokens.text(at)).collect(),
            changed,
            rehearsal: on_copies(&assigned, &body),
        })
    }

    /// Whether the statement here may be the last of a call that ends with no further pause.
    pub fn may_be_last_unseen(&self) -> bool {
        self.deferred_return().is_some() || (self.is_in_finally() && self.statement().is_none_or(|it| it.is_last))
    }

    /// The tokens of the statement, of the head of a compound one, or of the expression that is an arrow's body.
    fn own_tokens(&self) -> Option<Range<usize>> {
        let tokens = self.tokens();
        if let Some(arrow) = self.function().filter(|function| tokens.text(function.body) != "{") {
            return Some(arrow.body..arrow.extent.end);
        }
        let statement = self.statements().into_iter().next()?;
        let head = || statement.start..tokens.after(tokens.head_of(statement.start));
        Some(if self.statement().is_some() { statement } else { head() })
    }

    /// The token before what V8 takes for one statement here: a declaration, an operand of a comma or a loop's clause too.
    pub fn clause(&self) -> Option<usize> {
        let (tokens, own) = (self.tokens(), self.own_tokens()?);
        let is_compound = self.statement().is_none() && tokens.text(tokens.head_of(own.start)) == "(";
        let first = if is_compound { tokens.head_of(own.start) + 1 } else { own.start };
        let dividers = tokens.side_by_side(first..self.at).filter(|at| matches!(tokens.text(*at), "," | ";"));
        dividers.last().or(Some(own.start))
    }

    /// The variables that those tokens assign to.
    pub fn assigned_names(&self) -> Vec<&str> {
        self.own_tokens().map(|own| self.assigned(own)).unwrap_or_default()
    }

    /// Whether they may write to an object without a call.
    pub fn may_set_member(&self) -> bool {
        let tokens = self.tokens();
        let sets_member = |at: usize| is_assignment_sign(tokens.text(at)) && !tokens.is_variable(at.wrapping_sub(1));
        self.own_tokens()
            .is_none_or(|mut own| own.any(|at| sets_member(at) || matches!(tokens.text(at), "++" | "--" | "delete")))
    }

    /// Whether they may write to an object once the call here has returned.
    pub fn may_change_objects_after_call(&self) -> bool {
        let tokens = self.tokens();
        let Some(statement) = self.own_tokens() else { return true };
        let arguments = self.at + usize::from(tokens.text(self.at) != "(");
        let is_head = |at: usize| matches!(tokens.before(at, 1), "if" | "for" | "while" | "switch");
        self.may_set_member()
            || (tokens.after(arguments)..statement.end).any(|at| tokens.text(at) == "(")
            || tokens.brackets_around(self.at).any(|at| at > statement.start && tokens.text(at) == "(" && !is_head(at))
    }

    /// V8's first place in a `return` may be anywhere in its expression.
    pub fn deferred_return(&self) -> Option<DeferredReturn> {
        let tokens = self.tokens();
        let statement = self.statements().into_iter().find(|statement| tokens.text(statement.start) == "return")?;
        if !self.defers_return() {
            return None;
        }
        let (keyword, span) = (statement.start, self.span(statement));
        let operand = keyword + 1..tokens.expression_end(keyword + 1);
        if operand.is_empty() || tokens.position(operand.start).line != tokens.position(keyword).line {
            return Some(DeferredReturn { rehearsal: "void 0".into(), span, call: None });
        }
        let rehearsal =
            on_copies(&self.assigned(operand.clone()), &format!("({}\n)", tokens.source_of(operand.clone())));
        Some(DeferredReturn { rehearsal, span, call: self.call(operand) })
    }

    /// Where V8 places the last call of an expression such as `a.b(c).d(e)`, which has no operator.
    fn call(&self, expression: Range<usize>) -> Option<Position> {
        let tokens = self.tokens();
        let is_link = |at: usize| {
            let is_name = tokens.is_word(at) && (at == expression.start || tokens.before(at, 1) == ".");
            (is_name && !matches!(tokens.text(at), "new" | "typeof" | "void" | "delete"))
                || matches!(tokens.text(at), "." | "(" | "[")
        };
        let arguments = tokens.partner(expression.end - 1);
        let is_call = arguments > expression.start && tokens.text(arguments) == "(";
        (is_call && tokens.side_by_side(expression.clone()).all(is_link))
            .then(|| tokens.position(arguments - usize::from(tokens.is_word(arguments - 1))))
    }

    /// The variables that these tokens assign to, outside the functions among them.
    fn assigned(&self, range: Range<usize>) -> Vec<&str> {
        let tokens = self.tokens();
        let function = self.outline.index_around(range.start);
        let mut targets = Vec::new();
        for at in range {
            let next = tokens.text(tokens.after(at));
            let is_counted = matches!(tokens.before(at, 1), "++" | "--") && !matches!(next, "." | "[");
            let is_pattern = tokens.text(at) == "{" || (tokens.text(at) == "[" && !tokens.is_subscript(at));
            let is_target = is_counted || is_assignment_sign(next) || matches!(next, "++" | "--");
            if is_target && (is_pattern || tokens.is_variable(at)) && self.outline.index_around(at) == function {
                targets.extend(tokens.bound_names(at));
            }
        }
        let mut names: Vec<_> = targets.into_iter().map(|at| tokens.text(at)).filter(|name| *name != "this").collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

fn on_copies(variables: &[&str], body: &str) -> String {
    format!("(({0})=>{body})({0})", variables.join(","))
}

#[cfg(test)]
mod tests {
    use super::super::spot::tests::spot;

    #[test]
    fn a_variable_is_unset_until_its_declaration_has_run() {
        let place =
            spot("function f(p) { let a = 1, z; for (const x of p) { let b = 2, {a} = @g(), c; } const d = 3 }");
        assert_eq!(place.unset_names(), ["a", "c", "d"]);
        assert_eq!(place.block_names(), ["a", "b", "c", "x"]);
    }

    #[test]
    fn a_statement_is_rehearsed_on_copies() {
        let place = spot("function f() { { g(); @[a, b] = [n++, o.k = xs[i] = 2] } }");
        let statement = place.statement().unwrap();
        assert!(statement.is_last);
        assert_eq!(statement.rehearsal, "((a,b,n)=>{[a, b] = [n++, o.k = xs[i] = 2]\n;return {a,b,n}})(a,b,n)");
    }
}
