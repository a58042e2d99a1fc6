//! The contract: docs/protocol.md, run against every adapter through the real binary.

mod contents;
pub mod debuggee;
mod grammar;
mod rules;
mod shapes;
mod values;
mod wire;

use serde_json::{Value, json};

use self::debuggee::Debuggee;
use self::wire::Wire;
use crate::scenarios::adapters::{self, Adapter};
use crate::support::{Client, Project, line_of, program};

/// An adapter, and what its language or its side of the protocol leaves open.
struct Subject {
    adapter: &'static Adapter,
    /// Under tests/programs/contract.
    source: &'static str,
    /// Its folder under src/adapters.
    home: &'static str,
    /// Whether the length of a string is its count of bytes.
    counts_bytes: bool,
    has_maps: bool,
    /// Whether a content may hold as many objects as the budget has nodes. JDI stops at 2,000, as each costs a round trip.
    reads_every_object: bool,
    answers_dump: bool,
}

const PYTHON: Subject = Subject {
    adapter: &adapters::PYTHON,
    source: "contract.py",
    home: "python",
    counts_bytes: false,
    has_maps: true,
    reads_every_object: true,
    answers_dump: true,
};
const DEBUGPY: Subject = Subject { adapter: &adapters::DEBUGPY, ..PYTHON };
const JAVASCRIPT: Subject =
    Subject { adapter: &adapters::JAVASCRIPT, source: "contract.js", home: "node", answers_dump: false, ..PYTHON };
const NODE20: Subject = Subject { adapter: &adapters::NODE20, ..JAVASCRIPT };
const JS_DEBUG: Subject = Subject { adapter: &adapters::JS_DEBUG, home: "js_debug", ..JAVASCRIPT };
const RUBY: Subject = Subject { adapter: &adapters::RUBY, source: "contract.rb", home: "rdbg", ..PYTHON };
const JAVA: Subject =
    Subject { adapter: &adapters::JAVA, source: "Contract.java", home: "jdi", reads_every_object: false, ..PYTHON };
const GO: Subject =
    Subject { adapter: &adapters::GO, source: "contract.go", home: "delve", counts_bytes: true, ..PYTHON };
const CPP: Subject =
    Subject { adapter: &adapters::CPP, source: "contract.cpp", home: "native", answers_dump: false, ..GO };
const RUST: Subject = Subject { adapter: &adapters::RUST, source: "contract.rs", ..CPP };
const C: Subject = Subject { adapter: &adapters::C, source: "contract.c", has_maps: false, ..CPP };
const GDB: Subject = Subject { adapter: &adapters::GDB, ..C };

/// A server that records its DAP traffic, and one subject's program.
struct Fixture {
    subject: &'static Subject,
    debuggee: Debuggee,
    client: Client,
    project: Project,
}

impl Fixture {
    fn line(&self, marker: &str) -> u64 {
        line_of(&self.debuggee.source, marker)
    }

    /// A breakpoint on a marked line, with its rule.
    fn at(&self, marker: &str, mut rule: Value) -> Value {
        rule["file"] = json!(self.debuggee.source);
        rule["line"] = json!(self.line(marker));
        rule
    }

    #[track_caller]
    fn launch(&self, args: &str, breakpoints: &[Value]) -> Value {
        let arguments = self.debuggee.launch_arguments(args, json!({"breakpoints": breakpoints}));
        self.client.until_stop("debug_command", arguments)
    }

    #[track_caller]
    fn go(&self, tool: &str) -> Value {
        self.client.until_stop(tool, json!({}))
    }

    fn wire(&self) -> Wire {
        Wire::read(&self.project.path("wire.ndjson"))
    }
}

/// Runs one check, then holds all that passed on the wire against the page.
fn run_check(subject: &'static Subject, check: fn(&Fixture)) {
    if !debuggee::is_installed(subject.adapter) {
        return;
    }
    let project = Project::new();
    let debuggee = Debuggee::build(subject.adapter, &program(&format!("contract/{}", subject.source)), project.root());
    let server = debuggee.server().env("DAP_TRACE_FILE", project.path("wire.ndjson"));
    // Replies then show a preview as the adapter gave it.
    let client = server.env("DEBUG_MCP_MAX_VARIABLE_VALUE_CHARS", "10000").start();
    let fixture = Fixture { subject, debuggee, client, project };
    check(&fixture);
    let wire = fixture.wire();
    wire.assert_documented(subject.home);
    shapes::assert_well_formed(&wire);
}

macro_rules! contract {
    ($($module:ident = $subject:ident),*) => {$(
        mod $module {
            #[test]
            fn rules_that_share_a_place_are_judged_alone() {
                super::run_check(&super::$subject, super::rules::on_lines_and_functions);
            }

            #[test]
            fn previews_pages_results_and_dumps() {
                super::run_check(&super::$subject, super::values::at_one_stop);
            }

            #[test]
            fn contents_are_whole() {
                super::run_check(&super::$subject, super::contents::of_locals);
            }

            #[test]
            fn a_traced_call_has_its_parameters_and_result() {
                super::run_check(&super::$subject, super::values::traced_call);
            }
        }
    )*};
}

contract!(
    python = PYTHON,
    debugpy = DEBUGPY,
    javascript = JAVASCRIPT,
    node20 = NODE20,
    ruby = RUBY,
    java = JAVA,
    go = GO,
    c = C,
    gdb = GDB,
    cpp = CPP,
    rust = RUST
);

/// js-debug is not ours. Its dialect translates rules on lines, and it has no function breakpoints and its own previews.
mod js_debug {
    #[test]
    fn rules_that_share_a_place_are_judged_alone() {
        super::run_check(&super::JS_DEBUG, super::rules::on_lines);
    }
}
