//! Recognising panics, fatal errors and failed tests from a goroutine's stack.

use std::collections::HashSet;

use serde_json::Value;

use super::Session;
use super::api::{Frame, Scope};
use super::breakpoints::Group;
use super::panics::{MESSAGE, Panic, panic_message};
use super::running::Stop;
use crate::error::{Result, bail};
use crate::json::json;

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

/// The runtime turns the values of an unrecovered panic into text here, just before the crash.
const PRINT_PANICS: &str = "runtime.preprintpanics";
/// Where net/http logs a panic that it has recovered, and where a handler that has recovered one gives the status.
const SERVER_LOGS: [&str; 2] = ["net/http.(*Server).logf", "net/http.(*http2serverConn).logf"];
const WRITE_STATUS: [&str; 2] = ["net/http.(*response).WriteHeader", "net/http.(*http2responseWriter).WriteHeader"];
pub const RUNNER: &str = "testing.tRunner";
const MAX_FRAMES: usize = 400;
pub const MAX_ANCESTORS: usize = 16;

/// One run of one test.
#[derive(PartialEq, Eq, Hash)]
pub struct TestId {
    pub name: String,
    /// When it started, which tells the runs of `-count` apart.
    start: Option<String>,
}

#[derive(Default)]
pub struct Failures {
    pub stops: bool,
    /// A test stops at each of its failures, and not only at the first.
    stops_at_each: bool,
    stopped_tests: HashSet<TestId>,
    /// The goroutines that have stopped at the panic of their test, which is going to end the process.
    crashing: HashSet<i64>,
    /// The goroutine of the latest request that stopped, and the offset of the frame in which its panic began.
    failed_request: Option<(i64, i64)>,
    /// As it was at [`PRINT_PANICS`], with its goroutine.
    fatal_panic: Option<(i64, Panic)>,
}

impl Session<'_> {
    /// Delve has breakpoints of its own at unrecovered panics and fatal errors.
    pub(super) fn set_exception_breakpoints(&mut self, arguments: &Value) -> Result<()> {
        let has = |name: &str| arguments["filters"].as_array().is_some_and(|filters| filters.contains(&name.into()));
        (self.failures.stops, self.failures.stops_at_each) = (has("uncaught"), has("all"));
        let mut functions = vec![];
        if has("uncaught") {
            functions.extend([LOG, FAIL, PRINT_PANICS]);
        }
        if has("all") {
            functions.push(PANIC);
        }
        if has("requests") {
            functions.extend(SERVER_LOGS.into_iter().chain(WRITE_STATUS));
        }
        self.plant_ours(Group::Failures, &functions)?;
        self.watch_for_races(has("uncaught"))
    }

    pub(super) fn exception_info(&self) -> Result<Value> {
        let Some((name, message)) = self.stop.as_ref().and_then(|stop| stop.exception.as_ref()) else {
            bail!("The program has not stopped at a panic.");
        };
        Ok(json!({"exceptionId": name, "description": message, "breakMode": "unhandled"}))
    }

    /// The goroutine is at one of our breakpoints for failures.
    pub(super) fn judge_failure(&mut self, goroutine: i64) -> Result<Option<Stop>> {
        let frames = self.rpc.frames(goroutine, MAX_FRAMES)?;
        let function = |depth: usize| frames.get(depth).map_or("", |frame| frame.function.name.as_str());
        match function(0) {
            PRINT_PANICS => {
                self.failures.fatal_panic = self.latest_panic(goroutine, &frames).map(|panic| (goroutine, panic));
                Ok(None)
            }
            PANIC => Ok(self.failure(goroutine)?.map(|stop| with_causes(stop, self.latest_panic(goroutine, &frames)))),
            FAIL if function(1).starts_with(RUNNER) => Ok(self.judge_test_panic(goroutine, &frames)),
            LOG | FAIL => {
                let Some(stop) = self.failure(goroutine)? else { return Ok(None) };
                let is_news = self.is_news(self.test_in(Scope::top(goroutine), "c"));
                // A library such as testify logs the failure, and then ends the test.
                let has_message = function(0) == LOG;
                let has_failed = || self.rpc.texts(Scope::top(goroutine), ["(c).failed"]) == [Some("true".into())];
                Ok((is_news && (has_message || !has_failed())).then_some(stop))
            }
            top if SERVER_LOGS.contains(&top) && function(2) != PANIC => Ok(None),
            _ => Ok(self.judge_request(goroutine, &frames)),
        }
    }

    /// The goroutine is at an unrecovered panic or a fatal error.
    pub(super) fn judge_crash(&mut self, goroutine: i64) -> Result<Option<Stop>> {
        if self.failures.crashing.remove(&goroutine) {
            return Ok(None);
        }
        let panic = self.failures.fatal_panic.take_if(|(own, _)| *own == goroutine).map(|(_, panic)| panic);
        Ok(self.failure(goroutine)?.map(|stop| with_causes(stop, panic)))
    }

    /// Whether a failure of this test is to stop the program.
    pub(super) fn is_news(&mut self, test: Option<TestId>) -> bool {
        self.failures.stops_at_each || test.is_none_or(|test| self.failures.stopped_tests.insert(test))
    }

    /// The runner has caught a test's panic, and is about to start it again. Functions can be called here, as they
    /// cannot at the crash. But only there does the runtime give the message of every value.
    fn judge_test_panic(&mut self, goroutine: i64, frames: &[Frame]) -> Option<Stop> {
        let panic = self.latest_panic(goroutine, frames).filter(|panic| panic.is_exact)?;
        let test = self.test_in(Scope::top(goroutine), "c");
        self.failures.crashing.insert(goroutine).then(|| stop_at_panic(goroutine, panic, test))
    }

    /// The frames of a panic stay on the stack until the deferred function that recovers it has returned.
    fn judge_request(&mut self, goroutine: i64, frames: &[Frame]) -> Option<Stop> {
        let mut starts = frames.iter().filter(|frame| frame.function.name == PANIC);
        let request = (goroutine, starts.clone().next_back()?.offset);
        let is_log = SERVER_LOGS.contains(&frames.first()?.function.name.as_str());
        if !is_log {
            let [status] = self.rpc.texts(Scope::top(goroutine), ["code"]);
            status?.parse::<u16>().ok().filter(|status| *status >= 500)?;
        }
        // A handler may give the status, and still let the panic go on to the server.
        let is_same = self.failures.failed_request.replace(request) == Some(request);
        if is_same && (is_log || starts.nth(1).is_some()) {
            return None;
        }
        let panic = self.latest_panic(goroutine, frames)?;
        Some(Stop { hidden_frames: panic.start, ..stop_at_panic(goroutine, panic, None) })
    }

    /// The stop for the failure that the goroutine is in, if it is in one.
    pub(super) fn failure(&self, goroutine: i64) -> Result<Option<Stop>> {
        let frames = self.rpc.frames(goroutine, 40)?;
        let text = |frame, expression| {
            let scope = Scope { goroutine: if goroutine == 0 { -1 } else { goroutine }, frame };
            match self.rpc.eval(scope, expression, MESSAGE) {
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
        let test = match frames.first().map(|frame| frame.function.name.as_str()) {
            Some(LOG | FAIL) => self.test_in(Scope::top(goroutine), "c"),
            Some(PANIC) => None,
            _ => self.test_around(goroutine),
        };
        Ok(Some(Stop::at_exception(goroutine, name, &message, test.as_ref())))
    }

    /// The test that a variable of the testing package points to.
    fn test_in(&self, scope: Scope, variable: &str) -> Option<TestId> {
        let [name, start] = ["name", "start.now.ext"].map(|field| format!("({variable}).{field}"));
        let [name, start] = self.rpc.texts(scope, [&name, &start]);
        Some(TestId { name: name.filter(|name| !name.is_empty())?, start })
    }

    /// The test that the goroutine runs, or that has started it.
    pub(super) fn test_around(&self, mut goroutine: i64) -> Option<TestId> {
        for _ in 0..MAX_ANCESTORS {
            let frames = self.rpc.frames(goroutine, MAX_FRAMES).ok()?;
            let mut runners = (0..frames.len()).filter(|depth| frames[*depth].function.name.starts_with(RUNNER));
            if let Some(test) = runners.find_map(|frame| self.test_in(Scope { goroutine, frame }, "t")) {
                return Some(test);
            }
            goroutine = self.starter_of(goroutine)?;
        }
        None
    }

    pub(super) fn starter_of(&self, goroutine: i64) -> Option<i64> {
        let [starter] = self.rpc.texts(Scope::top(goroutine), ["runtime.curg.parentGoid"]);
        starter?.parse().ok().filter(|id| *id > 0)
    }
}

fn stop_at_panic(goroutine: i64, panic: Panic, test: Option<TestId>) -> Stop {
    let stop = Stop::at_exception(goroutine, "panic", &panic.related.exception.message, test.as_ref());
    with_causes(stop, Some(panic))
}

fn with_causes(stop: Stop, panic: Option<Panic>) -> Stop {
    let related = panic.map(|panic| panic.related).unwrap_or_default();
    Stop { cause: related.cause, members: related.members, ..stop }
}

/// The method of `testing.T` through which the test reached the innermost frame.
fn called_by_test(frames: &[Frame]) -> Option<&str> {
    let methods: Vec<&str> =
        frames.iter().map_while(|frame| frame.function.name.strip_prefix("testing.(*common).")).collect();
    // A subtest's failure is passed up to its parents, and the runner fails a test that panics.
    let passed_up = methods.starts_with(&["Fail", "Fail"]);
    let by_runner = frames.get(methods.len())?.function.name.starts_with(RUNNER);
    methods.last().copied().filter(|_| !passed_up && !by_runner)
}
