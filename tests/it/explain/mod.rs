//! `explain_failure`, `trace_calls` and `test` on the traces: the same questions, with the same answers, in every language.
//!
//! To add a language or a runner, port tests/programs/explain/python with its `@marker` comments, describe it as a
//! [`Shop`], and invoke [`table!`] in that language's tests.

mod tables;

use serde_json::{Value, json};

use crate::support::{Client, Project, assert_contains, assert_has, line_of, require};

/// Generous, so that a busy machine does not cut an answer short.
const WAIT_MS: u64 = 110_000;

pub struct Shop {
    pub toolchains: &'static [&'static str],
    /// Under tests/programs/explain. It is copied for each test.
    pub folder: &'static str,
    /// Gets the copy ready, and gives the command that runs its tests and the one that runs its plain program.
    pub prepare: fn(&Project) -> [String; 2],
    /// The file with `discount`, and the one with the failing assertion.
    pub files: [&'static str; 2],
    /// The failing test's whole name.
    pub test: &'static str,
    /// Whether coverage is by line.
    pub has_lines: bool,
}

pub static PYTEST: Shop = Shop {
    toolchains: &["python"],
    folder: "python",
    prepare: |_| ["pytest -q -p no:cacheprovider".into(), "python main.py".into()],
    files: ["shop.py", "test_shop.py"],
    test: "test_shop.py::test_big_discount",
    has_lines: true,
};

pub struct Stage {
    shop: &'static Shop,
    pub client: Client,
    pub project: Project,
    pub tests: String,
    pub program: String,
}

/// Whatever a language's own style of names.
fn is_named(call: &Value, name: &str) -> bool {
    call["function"].as_str().unwrap().to_lowercase().ends_with(name)
}

impl Stage {
    pub fn new(shop: &'static Shop) -> Option<Self> {
        shop.toolchains.iter().all(|name| require(name)).then(|| {
            let project = Project::copy_of(&format!("explain/{}", shop.folder));
            let [tests, program] = (shop.prepare)(&project);
            Self { shop, client: Client::start(), project, tests, program }
        })
    }

    #[track_caller]
    pub fn ask(&self, tool: &str, command: &str, mut more: Value) -> Value {
        (more["command"], more["cwd"], more["waitMs"]) = (json!(command), json!(self.project.root()), json!(WAIT_MS));
        self.client.call(tool, more)
    }

    fn place(&self, file: usize, marker: &str) -> Value {
        let file = self.project.path(self.shop.files[file]);
        json!({"line": line_of(&file, marker), "file": file})
    }

    #[track_caller]
    fn assert_blames_discount(&self, reply: &Value) {
        let (first, bug) = (&reply["suspects"][0], self.place(0, "@bug"));
        assert!(is_named(first, "discount") && first["file"] == bug["file"], "{reply}");
        assert_eq!(first["line"] == bug["line"], self.shop.has_lines, "{reply}");
        let last = first["calls"].as_array().and_then(|calls| calls.last()).unwrap_or_else(|| panic!("{reply}"));
        assert_has(last, json!({"args": {"price": "300", "percent": "25"}, "returned": "0"}));
    }

    pub fn explains_a_failing_test(&self) {
        let reply = self.ask("explain_failure", &self.tests, json!({}));
        let failure = json!({"test": self.shop.test, "location": self.place(1, "@assert"), "locals": {"got": "305"}});
        let tests = json!({"failed": 1, "passed": 3});
        assert_has(&reply, json!({"complete": true, "outcome": "failed", "tests": tests, "failure": failure}));
        assert!(reply.to_string().len() < 5000, "{reply}");
        self.assert_blames_discount(&reply);
        let suspects = reply["suspects"].as_array().unwrap();
        assert!(suspects.iter().all(|suspect| suspect["file"] == suspects[0]["file"]), "{reply}");
        assert!(!suspects.iter().any(|suspect| is_named(suspect, "big_discount")), "{reply}");
        assert_has(&suspects[0], json!({"callCount": 2, "calls": [{"call": 1, "returned": "10"}, {"call": 2}]}));
        assert_eq!(self.client.call("list_debug_sessions", json!({}))["count"], 0);

        let selection = json!({"function": suspects[0]["function"], "call": 2, "test": reply["failure"]["test"]});
        let trace = self.ask("trace_function", &self.tests, selection);
        assert_has(&trace, json!({"args": {"price": "300", "percent": "25"}, "returned": "0"}));
    }

    pub fn explains_a_plain_program(&self) {
        let passing = json!({"passingCommand": format!("{} 10 1", self.program)});
        let reply = self.ask("explain_failure", &format!("{} 25 1", self.program), passing.clone());
        assert_has(&reply, json!({"complete": true, "tests": {"failed": 1, "passed": 1}}));
        if self.shop.has_lines {
            self.assert_blames_discount(&reply);
        }
        let reply = self.ask("explain_failure", &format!("{} 10 -1", self.program), passing);
        assert_has(&reply["failure"]["location"], self.place(0, "@raise"));
        assert!(is_named(&reply["suspects"][0], "shipping"), "{reply}");
        assert_eq!(reply["suspects"][0]["calls"][0]["args"], json!({"weight": "-1"}), "{reply}");
    }

    pub fn traces_the_calls_of_the_failing_test(&self) {
        let reply = self.ask("trace_calls", &self.tests, json!({"value": "305"}));
        assert_has(&reply, json!({"complete": true, "test": self.shop.test}));
        assert!(is_named(&reply["origin"], "checkout"), "{reply}");
        assert_has(&reply["origin"], json!({"call": 2, "args": {"percent": "25"}, "returned": "305"}));
    }

    pub fn traces_the_calls_of_a_program(&self) {
        let command = format!("{} 10 1", self.program);
        let reply = self.ask("trace_calls", &command, json!({}));
        assert_has(&reply, json!({"complete": true, "omitted": 0, "exitCode": 0}));
        let calls = reply["calls"].as_array().unwrap();
        let position = |name| calls.iter().position(|call| is_named(call, name)).unwrap_or_else(|| panic!("{reply}"));
        let order = ["checkout", "total", "discount", "rate", "shipping"].map(position);
        assert!(order.is_sorted(), "{reply}");
        let top = calls[order[0]]["depth"].as_u64().unwrap();
        let seen = order.map(|at| (calls[at]["depth"].as_u64().unwrap() - top, calls[at]["returned"].clone()));
        assert_eq!(json!(seen), json!([[0, "275"], [1, "270"], [2, "30"], [3, "10"], [1, "5"]]), "{reply}");

        let reply = self.ask("trace_calls", &command, json!({"function": calls[order[2]]["function"]}));
        let inside = json!([{"depth": 0, "returned": "30"}, {"depth": 1, "args": {"percent": "10"}}]);
        assert_has(&reply, json!({"complete": true, "total": 2, "calls": inside}));
    }

    pub fn keeps_to_one_test(&self) {
        let mut probe = self.place(0, "@rate");
        probe["expressions"] = json!(["percent"]);
        let reply = self.ask("trace_values", &self.tests, json!({"probes": [probe], "test": self.shop.test}));
        assert_eq!(reply["probes"][0]["rows"], json!([[1, "10"], [2, "25"]]), "{reply}");

        let stop = self.ask("debug_command", &self.tests, json!({}));
        assert_has(&stop, json!({"reason": "exception", "test": self.shop.test}));
        assert_contains(stop["hint"].clone(), "explain_failure");
    }
}

macro_rules! table {
    ($shop:expr) => {
        $crate::explain::table!($shop => explains_a_failing_test, explains_a_plain_program,
            traces_the_calls_of_the_failing_test, traces_the_calls_of_a_program, keeps_to_one_test);
    };
    ($shop:expr => $($row:ident),*) => {$(
        #[test]
        fn $row() {
            if let Some(stage) = $crate::explain::Stage::new(&$shop) {
                stage.$row();
            }
        }
    )*};
}

pub(crate) use table;
