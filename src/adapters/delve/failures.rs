//! Recognising panics, fatal errors and failed tests from a goroutine's stack.

use serde_json::{Value, json};

use super::Session;
use super::api::{Frame, Load, PREVIEW, Scope, Variable, kind};
use super::breakpoints::Group;
use super::preview::{inner, preview};
use super::running::Stop;
use crate::error::{Result, bail};

pub const LOG: &str = "testing.(*common).log";
pub const FAIL: &str = "testing.(*common).Fail";
pub const PANIC: &str = "runtime.gopanic";
/// Ends a goroutine, as `t.Fatal` and `t.Skip` do.
pub const GOEXIT: &str = "runtime.Goexit";
pub const GOEXIT_MESSAGE: &str = "the goroutine was ended, as by t.Fatal or t.Skip";
pub const TEST_FAILURE: &str = "test failure";

/// The runtime's functions for each kind of crash, and the expression that holds the message there.
const CRASHES: [(&str, &str, &str); 4] = [
    ("runtime.fatalpanic", "panic", "msgs.arg"),
    ("runtime.fatal", "fatal error", "s"),
    ("runtime.throw", "fatal error", "s"),
    (PANIC, "panic", "e"),
];

impl Session<'_> {
    /// Delve has breakpoints of its own at unrecovered panics and fatal errors.
    pub(super) fn set_exception_breakpoints(&mut self, arguments: &Value) -> Result<()> {
        let has = |name: &str| arguments["filters"].as_array().is_some_and(|filters| filters.contains(&name.into()));
        self.breakpoints.stop_on_failure = has("uncaught");
        let functions: &[&str] = match (has("uncaught"), has("all")) {
            (_, true) => &[LOG, FAIL, PANIC],
            (true, false) => &[LOG, FAIL],
            (false, false) => &[],
        };
        self.plant_ours(Group::Failures, functions)
    }

    pub(super) fn exception_info(&self) -> Result<Value> {
        let Some((name, message)) = self.stop.as_ref().and_then(|stop| stop.exception.as_ref()) else {
            bail!("The program has not stopped at a panic.");
        };
        Ok(json!({"exceptionId": name, "description": message, "breakMode": "unhandled"}))
    }

    /// The stop for the failure that the goroutine is in, if it is in one.
    pub(super) fn failure(&self, goroutine: i64) -> Result<Option<Stop>> {
        let frames = self.rpc.frames(goroutine, 40)?;
        let text = |frame, expression| {
            let scope = Scope { goroutine: if goroutine == 0 { -1 } else { goroutine }, frame };
            match self.rpc.eval(scope, expression, Load { max_string_len: 16 << 10, ..PREVIEW }) {
                Ok(value) => panic_message(&value),
                Err(failure) => format!("(the message cannot be read: {failure})"),
            }
        };
        let exception = match (frames.first().map(|frame| frame.function.name.as_str()), called_by_test(&frames)) {
            (Some(LOG), Some("Error" | "Errorf" | "Fatal" | "Fatalf")) => Some((TEST_FAILURE, text(0, "s"))),
            (Some(FAIL), Some(method @ ("Fail" | "FailNow"))) => {
                Some((TEST_FAILURE, format!("t.{method}() was called")))
            }
            (Some(LOG | FAIL), _) => None,
            _ => frames.iter().enumerate().find_map(|(depth, frame)| {
                let (_, name, expression) = CRASHES.iter().find(|(function, ..)| *function == frame.function.name)?;
                Some((*name, text(depth, expression)))
            }),
        };
        let Some((name, message)) = exception else { return Ok(None) };
        // The scheduler itself finds a deadlock, outside any goroutine.
        let goroutine = if goroutine == 0 { self.goroutine_in_user_code(0)? } else { goroutine };
        let test = self.failed_test(goroutine, &frames);
        Ok(Some(Stop { exception: Some((name.to_owned(), message)), test, ..Stop::new("exception", goroutine) }))
    }

    /// The runner catches a test's panic and starts it again, so its frames are near the top of a crashed test's stack.
    fn failed_test(&self, goroutine: i64, frames: &[Frame]) -> Option<String> {
        let name = |frame, expression| {
            let [name] = self.rpc.texts(Scope { goroutine, frame }, [expression]);
            name.filter(|name| !name.is_empty())
        };
        match frames.first()?.function.name.as_str() {
            LOG | FAIL => name(0, "(c).name"),
            PANIC => None,
            _ => {
                let is_runner = |depth: &usize| frames[*depth].function.name.starts_with("testing.tRunner");
                (0..frames.len()).filter(is_runner).find_map(|depth| name(depth, "(t).name"))
            }
        }
    }
}

/// The text of a string or of one of the standard library's plain errors. Calling `Error` would run the program.
pub fn panic_message(value: &Variable) -> String {
    let held = inner(value);
    let field = |name| held.children.iter().find(|field| field.name == name).map(|field| field.value.as_str());
    let text = match held.type_name.as_str() {
        _ if held.kind == kind::STRING => Some(held.value.trim_end().to_owned()),
        "errors.errorString" => field("s").map(str::to_owned),
        "fmt.wrapError" | "fmt.wrapErrors" => field("msg").map(str::to_owned),
        "runtime.boundsError" if field("code").is_some_and(|code| code == "0" || code.ends_with("(0)")) => {
            let (index, length) = (field("x").unwrap_or_default(), field("y").unwrap_or_default());
            Some(format!("runtime error: index out of range [{index}] with length {length}"))
        }
        _ => None,
    };
    text.unwrap_or_else(|| preview(value))
}

/// The method of `testing.T` through which the test reached the innermost frame.
fn called_by_test(frames: &[Frame]) -> Option<&str> {
    let methods: Vec<&str> =
        frames.iter().map_while(|frame| frame.function.name.strip_prefix("testing.(*common).")).collect();
    // A subtest's failure is passed up to its parents, and the runner fails a test that panics.
    let passed_up = methods.starts_with(&["Fail", "Fail"]);
    let by_runner = frames.get(methods.len())?.function.name.starts_with("testing.tRunner");
    methods.last().copied().filter(|_| !passed_up && !by_runner)
}
