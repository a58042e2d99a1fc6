//! One seed's program in one language: built, run as its twin, and questioned through the server.

use std::fs;

use serde_json::{Value, json};

use super::claims::Differences;
use super::generate::generate;
use super::languages::Language;
use super::print::{SiteKind, Sources, print};
use super::program::{MODULUS, Program, VariableId};
use super::stepping;
use super::truth::{Truth, VisitId};
use crate::contract::debuggee::Debuggee;
use crate::scenarios::adapters::Adapter;
use crate::support::{Client, Random};

pub struct Case {
    pub language: &'static Language,
    pub program: Program,
    pub sources: Sources,
    /// The arguments of `main`.
    pub inputs: [usize; 2],
    pub truth: Truth,
    pub debuggee: Debuggee,
    pub random: Random,
    /// The disagreements so far, each with the call that showed it.
    pub findings: Vec<String>,
    /// Each call and its reply.
    pub transcript: String,
    twin: Debuggee,
    client: Client,
    last_call: String,
}

impl Case {
    pub fn new(adapter: &'static Adapter, language: &'static Language, seed: u64, folder: &str) -> Self {
        let program = generate(seed, language.features);
        let sources = print(&program, language);
        let build = |folder: &str, text: &str| {
            let source = format!("{folder}/{}", language.frame);
            fs::create_dir_all(folder).unwrap();
            fs::write(&source, text).unwrap();
            Debuggee::build(adapter, &source, folder)
        };
        let (debuggee, twin) = (build(folder, &sources.plain), build(&format!("{folder}/twin"), &sources.twin));
        let mut random = Random::new(!seed);
        let inputs = [random.below(MODULUS), random.below(MODULUS)];
        let client = debuggee.server().start();
        let (truth, findings, transcript, last_call) = Default::default();
        let mut case = Self {
            language,
            program,
            sources,
            inputs,
            truth,
            debuggee,
            random,
            findings,
            transcript,
            twin,
            client,
            last_call,
        };
        case.truth = case.run_twin(inputs);
        case
    }

    pub fn run_twin(&self, inputs: [usize; 2]) -> Truth {
        Truth::read(&self.twin.run(&[&inputs[0].to_string(), &inputs[1].to_string()]), &self.program, &self.sources)
    }

    /// Calls a tool. A failure is a finding.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Option<Value> {
        let mut brief = arguments.clone();
        brief
            .as_object_mut()
            .unwrap()
            .retain(|name, _| !["command", "cwd", "adapter", "waitMs", "probes", "breakpoints"].contains(&&**name));
        // What the locals show is put down to the call that led there.
        if tool != "get_local_variables" {
            self.last_call = format!("{tool} {brief}");
        }
        self.transcript += &format!("> {tool} {arguments}\n");
        let mut outcome = self.client.try_call(tool, arguments);
        if outcome.as_ref().is_ok_and(|report| report["state"] == "running" && tool.starts_with("step_")) {
            outcome = Ok(self.client.until_stop("wait_for_stop", json!({})));
        }
        self.transcript += &format!("{}\n", outcome.as_ref().map_or_else(String::clone, Value::to_string));
        outcome.inspect_err(|error| self.record(vec![format!("failed: {error}")])).ok()
    }

    pub fn record(&mut self, differences: Differences) {
        for difference in differences {
            let finding = format!("{}: {difference}", self.last_call);
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        }
    }

    /// Calls a tool that launches the program, and judges its reply.
    pub fn ask(&mut self, tool: &str, arguments: Value, judge: impl FnOnce(&Self, &Value) -> Differences) {
        let arguments = self.debuggee.launch_arguments(&format!("{} {}", self.inputs[0], self.inputs[1]), arguments);
        if let Some(reply) = self.call(tool, arguments) {
            self.record(judge(self, &reply));
        }
    }

    /// Runs `then` with the program paused at the start of a visit, and no breakpoint set.
    pub fn paused_at(&mut self, visit: VisitId, then: impl FnOnce(&mut Self)) {
        let line = self.truth.visits[visit].line;
        let pass = self.truth.visits[..=visit].iter().filter(|earlier| earlier.line == line).count();
        let breakpoint = json!({"file": self.language.frame, "line": line, "hitCondition": pass.to_string()});
        let arguments = json!({"breakpoints": [breakpoint], "breakOnExceptions": "none"});
        let arguments = self.debuggee.launch_arguments(&format!("{} {}", self.inputs[0], self.inputs[1]), arguments);
        let Some(report) = self.call("debug_command", arguments) else { return };
        let differences = match report["location"]["line"] == line {
            true => stepping::judge_locals(self, visit).unwrap_or_default(),
            false => vec![format!("it stopped at {}", report["location"])],
        };
        if differences.is_empty() {
            self.call("clear_breakpoints", json!({}));
            then(self);
        }
        self.record(differences.iter().map(|it| format!("wrong stop at pass {pass} of line {line}: {it}")).collect());
        self.call("close_debug_session", json!({}));
    }

    /// The variables that an expression on this line can name. A closure holds only the outer ones that it uses.
    pub fn readable(&self, line: u64) -> impl Iterator<Item = VariableId> {
        let site = &self.sources.sites[&line];
        site.before.iter().copied().filter(|id| {
            let variable = &self.program.variables[*id];
            variable.routine == site.routine
                || site.text.split(|it: char| !it.is_alphanumeric()).any(|word| word == variable.name)
        })
    }

    /// Whether the program may come back to `line` after `visit` without running it again: to finish a call, an `if`, a
    /// jump that a `finally` interrupted, or to leave a routine from its last line.
    pub fn may_return_to(&self, line: u64, visit: VisitId) -> bool {
        let is_compound = matches!(self.sources.sites[&line].kind, SiteKind::Call | SiteKind::Throw | SiteKind::Turn);
        self.truth.stack(visit).any(|current| {
            let visits = &self.truth.call_of(current).visits;
            let mut earlier = visits.iter().filter(|id| **id <= current && self.truth.visits[**id].line == line);
            earlier.any(|id| is_compound || visits.last() == Some(id))
        })
    }
}
