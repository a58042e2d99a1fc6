//! The part of our protocol that tells which tests ran, what they covered and which calls they made. docs/observing.md
//! describes it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::extension::Exception;

pub const OBSERVE: &str = "mcpObserve";
pub const FLUSH: &str = "mcpFlush";
pub const RECORD_CALL: &str = "mcpRecordCall";
pub const TEST: &str = "mcpTest";
pub const FAILING: &str = "mcpFailing";
pub const CODE: &str = "mcpCode";
pub const RAN: &str = "mcpRan";
pub const CALLS: &str = "mcpCalls";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Observe {
    /// The name of the one test that matters.
    pub test: Option<String>,
    /// That test's file, if [`TestEvent::is_file_alone`]. The runner's other files need not run.
    pub only_file: Option<PathBuf>,
    pub coverage: bool,
    pub calls: Option<WantedCalls>,
    pub budget_ms: u64,
    /// [`RECORD_CALL`] will follow.
    pub records_later: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WantedCalls {
    pub limit: usize,
    pub files: Vec<PathBuf>,
    pub wanted: Vec<WantedFunction>,
    pub until_tests: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WantedFunction {
    pub file: PathBuf,
    pub line: i64,
    pub mark: i64,
}

#[derive(Debug)]
pub enum Observation {
    Test(TestEvent),
    Failing(FailingEvent),
    Code(CodeEvent),
    Ran(RanEvent),
    Calls(CallsEvent),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TestEvent {
    pub name: String,
    pub state: TestState,
    pub file: Option<PathBuf>,
    pub line: Option<i64>,
    pub exception: Option<Exception>,
    /// The runner has started the process for `file` alone.
    #[serde(default)]
    pub is_file_alone: bool,
}

impl TestEvent {
    pub fn new(name: &str, state: TestState, exception: Option<Exception>) -> Self {
        Self { name: name.to_owned(), state, file: None, line: None, exception, is_file_alone: false }
    }
}

/// The test has failed and goes on, as after Go's `t.Error`. What follows is no cause of that failure.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FailingEvent {
    pub test: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TestState {
    Started,
    Passed,
    Failed,
    Skipped,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CodeEvent {
    pub functions: Vec<Function>,
    /// Each place's id, its function's id, its line, and perhaps a key among that line's places.
    pub places: Vec<Vec<u32>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Function {
    pub id: u32,
    pub name: String,
    pub qualified: Option<String>,
    pub file: PathBuf,
    pub line: i64,
    /// Given if only its start is recorded. Any of its lines may then have run.
    pub last_line: Option<i64>,
    pub is_test: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RanEvent {
    pub test: Option<String>,
    pub places: Vec<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CallsEvent {
    pub calls: Vec<CallEntry>,
    /// Functions' ids, each with the number of its calls so far.
    pub counts: Vec<(u32, u64)>,
    /// Why later calls are not even counted.
    pub cut: Option<String>,
    pub done: bool,
}

/// A call's start, its end, or both. It may come as a list, so the order of its fields is part of the protocol.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CallEntry {
    pub id: u32,
    pub parent: Option<u32>,
    pub function: Option<u32>,
    pub args: Vec<(String, String)>,
    pub returned: Option<String>,
    pub raised: Option<Exception>,
    pub yielded: Vec<String>,
    pub marked: bool,
}
