//! How one adapter differs from the DAP that the core expects. Hooks are quick, do not block and get no connection.

use std::path::Path;

use serde_json::Value;

use super::syntax;
use crate::dap::extension::{Dump, Rule};
use crate::dap::observing::TestEvent;
use crate::dap::{ExceptionInfo, RawEvent, RawRequest, Scope, StackFrame, Stopped, Variable};
use crate::json::json;

/// When an exception stops the program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Exceptions {
    /// Includes whatever escapes a test under a test runner. An exit with a non-zero code is not an exception.
    Uncaught,
    /// As `Uncaught`, and also an exception that a web framework turns into a failed request.
    Requests,
    All,
    None,
}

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
    /// It may be unable to, while the program is busy. The core then soon turns to [`Dialect::signal_for_dump`].
    pub dumps_on_signal: bool,
    /// A verified breakpoint is planted in loaded code, which some adapters claim before they can know.
    pub verified_means_loaded: bool,
    /// The debugger keeps a TCP port open among our processes, which must not be reported as the program's.
    pub program_listens: bool,
    /// The adapter is ours, or has our code in it: it applies a [`Rule`], and its previews need no building.
    pub is_extended: bool,
    /// The program names no folders, and the adapter finds its sources on this machine. So no path is mapped.
    pub finds_sources: bool,
    /// The adapter sets [`Variable::is_parameter`]. Otherwise the function's header is read from its source.
    pub marks_parameters: bool,
    /// The adapter follows a call by itself, and tells of it with [`crate::dap::extension::TRACE`].
    pub traces_calls: bool,
    /// The adapter answers [`crate::dap::observing::OBSERVE`] and the requests that go with it.
    pub observes: bool,
    /// It also records the calls that an evaluation makes.
    pub observes_evaluations: bool,
    /// It follows a call that an evaluation makes, line by line.
    pub follows_evaluations: bool,
    /// Its steps take a [`crate::dap::extension::StepWatch`].
    pub watches_steps: bool,
    /// Its watchpoints are on addresses, so one on a local also trips when a later call uses that part of the stack.
    pub watches_addresses: bool,
    /// The exception filters for [`Exceptions::Uncaught`], then those for [`Exceptions::All`].
    pub filters: [Vec<String>; 2],
    /// It has the filter `requests`, which [`Exceptions::Requests`] adds to those for [`Exceptions::Uncaught`].
    pub sees_requests: bool,
    /// It starts the program with a stdin of its own, to which nobody can write.
    pub keeps_stdin: bool,
}

impl Profile {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            pages_variables: false,
            steps_over_libraries: false,
            dumps: false,
            dumps_on_signal: false,
            verified_means_loaded: true,
            program_listens: false,
            is_extended: false,
            finds_sources: false,
            marks_parameters: false,
            traces_calls: false,
            observes: false,
            observes_evaluations: false,
            follows_evaluations: false,
            watches_steps: false,
            watches_addresses: false,
            filters: Default::default(),
            sees_requests: false,
            keeps_stdin: false,
        }
    }

    /// An adapter with all of our extensions.
    pub fn extended(name: &str) -> Self {
        Self { pages_variables: true, steps_over_libraries: true, dumps: true, is_extended: true, ..Self::new(name) }
    }

    pub fn with_filters(self, uncaught: &[&str], all: &[&str]) -> Self {
        Self { filters: [uncaught, all].map(|names| names.iter().map(ToString::to_string).collect()), ..self }
    }
}

/// Plain DAP.
impl Dialect for Profile {
    fn profile(&self) -> &Profile {
        self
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
    /// The innermost frame.
    pub frame: Option<&'a StackFrame>,
    /// Present for reason `exception`, if the adapter has `exceptionInfo`.
    pub info: Option<&'a ExceptionInfo>,
    /// The end of what the program has written to stderr. Empty for a step or a line breakpoint.
    pub stderr: &'a str,
}

pub trait Dialect: Send + Sync {
    fn profile(&self) -> &Profile;

    /// A request to send just ahead of this one. Its answer goes only to [`Self::response`].
    fn ask_first(&self, _request: &RawRequest) -> Option<RawRequest> {
        None
    }

    /// Rewrites any request on its way out. `None` sends nothing and counts as an empty success.
    fn request(&self, request: RawRequest) -> Option<RawRequest> {
        Some(request)
    }

    /// Whether a request, as rewritten, makes the adapter drop those that it has not answered.
    fn cancels_others(&self, _request: &RawRequest) -> bool {
        false
    }

    /// Rewrites the answer to `asked`, which is the request as it was before [`Self::request`].
    /// Capabilities are corrected here too, in the answer to `initialize`.
    fn response(&self, _asked: &RawRequest, result: Result<Value, String>) -> Result<Value, String> {
        result
    }

    /// The events that have come inside the answer to `asked`. They are taken in before it.
    fn events_in_answer(&self, _asked: &RawRequest, _body: &Value) -> Vec<RawEvent> {
        vec![]
    }

    /// Rewrites an event into any number of others. `output` reaches the transcript only as `stdout` or `stderr`;
    /// as `important` it becomes a warning.
    fn event(&self, event: RawEvent) -> Vec<RawEvent> {
        vec![event]
    }

    /// Requests for each new target, sent after `initialized` and before any breakpoint. A failure drops the target.
    fn setup(&self) -> Vec<RawRequest> {
        vec![]
    }

    /// Has a process that does not answer write down its stacks. False if it cannot be asked.
    fn signal_for_dump(&self, _pid: u32) -> bool {
        false
    }

    /// What the process has written since.
    fn signalled_dump(&self, _pid: u32) -> Option<Dump> {
        None
    }

    /// The arguments of `setExceptionBreakpoints`.
    fn exception_breakpoints(&self, mode: Exceptions) -> Value {
        let mut filters = match (mode, &self.profile().filters) {
            (Exceptions::Uncaught | Exceptions::Requests, [filters, _]) | (Exceptions::All, [_, filters]) => {
                filters.clone()
            }
            (Exceptions::None, _) => vec![],
        };
        if mode == Exceptions::Requests && self.profile().sees_requests {
            filters.push("requests".into());
        }
        json!({"filters": filters})
    }

    /// The fields with which the adapter applies all of `rule` exactly, merged into the breakpoint. With `None` the
    /// core judges each hit, leaving to the adapter only a plain `condition`.
    fn apply_rule(&self, rule: &Rule) -> Option<Value> {
        self.profile().is_extended.then(|| json!({"mcp": rule}))
    }

    /// The ids of the breakpoints behind a thread's stop, where they can become known only after its event.
    fn late_hits(&self, _thread: Option<i64>) -> Option<Vec<i64>> {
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
        !self.profile().is_extended && variable.value.is_empty()
    }

    /// Whether a local of `frame`, which has just been entered, is one of its arguments. `source` is its file's text.
    fn is_parameter(&self, variable: &Variable, frame: &StackFrame, source: Option<&str>) -> bool {
        if self.profile().marks_parameters {
            return variable.is_parameter;
        }
        syntax::is_in_header(&variable.name, frame, source)
    }

    /// Whether a call may be suspended on this line of source, and later go on at another depth of the stack.
    fn may_suspend(&self, line: &str) -> bool {
        syntax::may_suspend(line)
    }

    /// Whether `wanted`, as a user names a function, can mean the function of `frame`.
    fn names_function(&self, wanted: &str, frame: &StackFrame) -> bool {
        syntax::bare_name(wanted) == syntax::bare_name(&frame.name)
    }

    /// Whether evaluating the text assigns to something.
    fn is_assignment(&self, expression: &str) -> bool {
        syntax::is_assignment(expression)
    }

    /// The text that gives `place` the value of `expression`.
    fn assignment(&self, place: &str, expression: &str) -> String {
        format!("{place} = {expression}")
    }

    /// The variable that an expression such as `cart.items[0]` starts from.
    fn root_variable<'a>(&self, expression: &'a str) -> Option<&'a str> {
        syntax::words(expression).next()
    }

    /// Whether a condition with this value holds, where the core judges it. With `None` the program is asked.
    fn truth(&self, value: &str) -> Option<bool> {
        syntax::truth(value)
    }

    /// Ways to have the program turn a condition into a boolean. The first that it can evaluate counts.
    fn as_boolean(&self, condition: &str) -> Vec<String> {
        vec![format!("!!({condition})"), format!("not not ({condition})")]
    }

    /// The preview without the addresses in it, which differ from run to run.
    fn without_addresses(&self, preview: &str) -> String {
        syntax::without_addresses(preview)
    }

    /// Whether a line of the program's output is the debugger's own chatter, to be dropped.
    fn is_banner(&self, _line: &str) -> bool {
        false
    }

    /// What the next piece of the program's stdout tells of tests, where the runner has no adapter in it.
    fn tests_in_output(&self, _stdout: &str) -> Vec<TestEvent> {
        vec![]
    }

    /// The adapter's words for a failed launch or attach, with the fix added where one is known.
    fn explain(&self, failure: String) -> String {
        failure
    }
}

/// Whether the frame has a source file, and the adapter does not play it down.
pub fn is_plain_frame(frame: &StackFrame) -> bool {
    let source_hint = frame.source.as_ref().and_then(|source| source.presentation_hint.as_deref());
    frame.path().is_some_and(|path| Path::new(path).is_absolute())
        && !matches!(frame.presentation_hint.as_deref(), Some("subtle" | "label" | "deemphasize"))
        && source_hint != Some("deemphasize")
}
