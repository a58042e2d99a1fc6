//! How one adapter differs from the DAP that the core expects. Hooks are quick, do not block and get no connection.

use serde_json::{Value, json};

use super::Exceptions;
use crate::dap::extension::{Fact, Rule};
use crate::dap::{Event, ExceptionInfo, Request, Scope, StackFrame, Stopped, Variable};

#[derive(Debug, Clone)]
pub struct Profile {
    /// The adapter's name, for `adapterID` and for messages.
    pub name: String,
    /// `variables` honours `start` and `count`. Otherwise the core fetches all children and cuts the page itself.
    pub pages_variables: bool,
    /// Steps stay out of library code unaided. Otherwise the core steps out of frames that are not the user's.
    pub steps_over_libraries: bool,
    /// The adapter answers [`crate::dap::extension::DUMP`].
    pub dumps: bool,
    /// A verified breakpoint is planted in loaded code, which some adapters claim before they can know.
    pub verified_means_loaded: bool,
    /// Give a program started by `runInTerminal` a terminal for stdout, so that its C library flushes each line.
    pub terminal_stdout: bool,
    /// The debugger keeps a TCP port open among our processes, which must not be reported as the program's.
    pub program_listens: bool,
}

impl Profile {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            pages_variables: false,
            steps_over_libraries: false,
            dumps: false,
            verified_means_loaded: true,
            terminal_stdout: false,
            program_listens: false,
        }
    }
}

/// What to do with a stop.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    /// Treat it by its reason.
    Usual,
    /// It is an exception, whatever its reason says.
    Exception { type_name: String, message: String },
    /// Nobody needs to see it: go on, and finish any step that it interrupted.
    Ignore,
}

/// What is known of a stop when the dialect judges it.
pub struct Evidence<'a> {
    pub stopped: &'a Stopped,
    /// Present for reason `exception`, if the adapter has `exceptionInfo`.
    pub info: Option<&'a ExceptionInfo>,
    /// The end of what the program has written to stderr. Empty for a step or a line breakpoint.
    pub stderr: &'a str,
}

pub trait Dialect: Send + Sync {
    fn profile(&self) -> &Profile;

    /// Rewrites any request on its way out. `None` sends nothing and counts as an empty success.
    fn request(&self, request: Request) -> Option<Request> {
        Some(request)
    }

    /// Rewrites the answer to `asked`, which is the request as it was before [`Self::request`].
    /// Capabilities are corrected here too, in the answer to `initialize`.
    fn response(&self, _asked: &Request, result: Result<Value, String>) -> Result<Value, String> {
        result
    }

    /// Rewrites an event into any number of others. `output` reaches the transcript only as `stdout` or `stderr`;
    /// as `important` it becomes a warning.
    fn event(&self, event: Event) -> Vec<Event> {
        vec![event]
    }

    /// Requests for each new target, sent after `initialized` and before any breakpoint. A failure drops the target.
    fn setup(&self) -> Vec<Request> {
        vec![]
    }

    /// The arguments of `setExceptionBreakpoints`.
    fn exception_breakpoints(&self, _mode: Exceptions) -> Value {
        json!({"filters": []})
    }

    /// Functions to break on for [`Self::judge`] alone, such as the one that starts a panic.
    fn trap_functions(&self, _mode: Exceptions) -> Vec<String> {
        vec![]
    }

    /// The adapter's names for the function that a user calls `name`. Each becomes a function breakpoint.
    fn function_names(&self, name: &str) -> Vec<String> {
        vec![name.to_owned()]
    }

    /// The fields with which the adapter applies all of `rule` exactly, merged into the breakpoint. With `None` the
    /// core judges each hit, leaving to the adapter only a plain `condition` and [`Self::skip_hits`].
    fn apply_rule(&self, _rule: &Rule) -> Option<Value> {
        None
    }

    /// The `hitCondition` that makes a breakpoint, hit `so_far` times, stop next at hit number `wanted` and at every
    /// hit after it. It must keep its count when it is sent again unchanged.
    fn skip_hits(&self, _so_far: u64, _wanted: u64) -> Option<String> {
        None
    }

    /// Whether the value of a condition counts as true.
    fn is_true(&self, value: &Variable) -> bool {
        let text = value.value.trim();
        let is_zero = text.parse() == Ok(0.0)
            || text.strip_prefix("0x").is_some_and(|hex| hex.bytes().all(|digit| digit == b'0'));
        !is_zero
            && !["false", "False", "nil", "null", "nullptr", "NULL", "None", "undefined", "NaN", "''", "\"\""]
                .contains(&text)
    }

    /// What the adapter's message on an unverified breakpoint proves.
    fn unbound(&self, _message: &str) -> Option<Fact> {
        None
    }

    fn judge(&self, _evidence: &Evidence<'_>) -> Verdict {
        Verdict::Usual
    }

    fn is_user_frame(&self, frame: &StackFrame) -> bool {
        is_plain_frame(frame)
    }

    /// Whether `frame` runs a block written inside the function of `owner`, so that a trace counts its lines as that
    /// function's own. A step over must stop in such blocks.
    fn is_block_of(&self, _frame: &StackFrame, _owner: &StackFrame) -> bool {
        false
    }

    /// Whether the scope holds arguments or locals. Scopes come innermost first, and an inner name hides an outer.
    fn is_local_scope(&self, scope: &Scope) -> bool {
        let name = scope.name.to_lowercase();
        !scope.expensive && !["global", "register", "static"].iter().any(|word| name.contains(word))
    }

    /// Whether the variable is noise, shown only with `includeSpecial`.
    fn is_special(&self, _variable: &Variable) -> bool {
        false
    }

    /// Whether the value says too little (an address, `size=3`), so that the core should build one from its children.
    fn is_opaque(&self, variable: &Variable) -> bool {
        variable.value.is_empty()
    }

    /// The preview of an opaque value from its first children, which are previews already. `more` counts the rest;
    /// it is `None` where there are more and the adapter does not say how many.
    fn preview(&self, _variable: &Variable, children: &[Variable], more: Option<u64>) -> String {
        list_children(children, more)
    }

    /// An expression for `count` items or characters of `expression` from `offset`, for adapters that cut long values.
    fn slice(&self, _expression: &str, _value: &Variable, _offset: u64, _count: u64) -> Option<String> {
        None
    }

    /// The expression that assigns, for adapters without a working `setVariable` and for names such as `a.b[0]`.
    fn assignment(&self, name: &str, value: &str) -> String {
        format!("{name} = {value}")
    }

    /// Whether a line of the program's output is the debugger's own chatter, to be dropped.
    fn is_banner(&self, _line: &str) -> bool {
        false
    }

    /// The adapter's words for a failed launch or attach, with the fix added where one is known.
    fn explain(&self, failure: String) -> String {
        failure
    }
}

/// Whether the frame has a source file, and the adapter does not play it down.
pub fn is_plain_frame(frame: &StackFrame) -> bool {
    let source_hint = frame.source.as_ref().and_then(|source| source.presentation_hint.as_deref());
    frame.path().is_some_and(|path| path.starts_with('/'))
        && !matches!(frame.presentation_hint.as_deref(), Some("subtle" | "label" | "deemphasize"))
        && source_hint != Some("deemphasize")
}

/// `[1, 2, …5 more]` for children named by index, else `{x: 1, y: 2}`.
pub fn list_children(children: &[Variable], more: Option<u64>) -> String {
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
