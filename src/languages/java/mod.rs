//! Java, through our own adapter on the JDK's debug interface.

mod build_tools;
mod command;
mod jdk;
mod join;
mod jvm_line;
mod sources;

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use self::command::Invocation;
use super::{About, Attach, Attachee, Common, Finished, Install, Language, Launch, Plan, Probe, Program};
use super::{Role, Sighting, Step, Transport};
use crate::adapters::jdi::{self, JdiDialect, Jdk};
use crate::dap::RawRequest;
use crate::error::{Result, bail};
use crate::json::json;
use crate::os::{self, Listener};

pub struct Java;

impl Language for Java {
    fn about(&self) -> About<'_> {
        About {
            id: "java",
            display_name: "Java",
            description: "Java programs and JUnit tests, with nothing but a JDK",
            extensions: vec!["java", "jar"],
            adapters: &["jdi"],
            attaches: true,
        }
    }

    fn claims(&self, words: &[String], _cwd: &Path) -> bool {
        command::is_java(&words[0]) || self.is_build_tool(&words[0])
    }

    fn is_build_tool(&self, program: &str) -> bool {
        build_tools::is_build_tool(program)
    }

    fn is_class_name(&self, file: &str) -> bool {
        let is_source = self.about().extensions.iter().any(|extension| file.ends_with(&format!(".{extension}")));
        !os::has_folder(file) && !is_source
    }

    fn probe(&self) -> Probe {
        match jdk::find(None, &[]) {
            Ok(jdk) => Probe { found: vec![(format!("JDK {}", jdk.version), jdk.home)], ..Probe::default() },
            Err(missing) => Probe { missing: Some(missing.to_string()), ..Probe::default() },
        }
    }

    fn install(&self) -> Result<Install> {
        let jdk = jdk::find(None, &[])?;
        Ok(Install::Needless(format!("The Java adapter is built in, and uses the JDK in {}.", jdk.home.display())))
    }

    fn launch(&self, launch: &Launch, done: &[Finished]) -> Result<Step> {
        let common = &launch.common;
        let invocation = match &launch.program {
            Program::Command(words) => Invocation::typed(words, launch)?,
            Program::Script { path, args } => Invocation::script(path, args, launch)?,
        };
        let jdk = jdk::find(Some(&invocation.java), &launch.env)?;
        let mut body = sources::settings(common, &[], &invocation.class_path)?;
        let injector = join::below_own_launch(launch, body.clone());
        let room: Vec<_> = injector.iter().map(|_| os::Addition::room()).collect();
        body["hasGate"] = json!(injector.is_some());
        body["command"] = json!([vec![invocation.java.display().to_string()], invocation.options].concat());
        body["compile"] = invocation.compile.unwrap_or_default();
        body["args"] = json!(invocation.args);
        body["cwd"] = json!(common.cwd.to_string_lossy());
        body["env"] = json!(os::with_additions(&launch.env, &room));
        body["stopOnEntry"] = json!(common.stop_on_entry);
        body["limits"] = jdi::limits();

        let known: &[&str] = match launch.program {
            Program::Command(_) => &["vmArgs"],
            Program::Script { .. } => &["vmArgs", "mainClass", "classpath", "classPaths"],
        };
        let mut step = start(&jdk, common, done, RawRequest::new("launch", body), known)?;
        if let Step::Start(plan) = &mut step {
            plan.runtime = Some(invocation.java.display().to_string());
            plan.injector = injector;
            plan.warnings.extend(invocation.warnings);
        }
        Ok(step)
    }

    fn attach(&self, attach: &Attach, done: &[Finished]) -> Result<Step> {
        let common = &attach.common;
        let mapped = attach.path_mappings.iter().map(|(local, _)| local.clone());
        let folders: Vec<_> = mapped.chain(attach.source_paths.iter().cloned()).collect();
        let mut body = sources::settings(common, &folders, &[])?;
        body["stopsAtFailedTests"] = json!(!attach.chose_exceptions);
        body["timeout"] = json!(attach.timeout.as_millis().max(1) as u64);
        match &attach.to {
            Attachee::Port { host, port } => (body["host"], body["port"]) = (json!(host), json!(port)),
            Attachee::Process(pid) => body["processId"] = json!(pid),
            Attachee::Core { .. } => bail!("Java cannot open a core dump. Use `jhsdb jstack --core` for its stacks."),
        }
        let java = common.executable.as_deref().map(|name| jdk::program(name, &common.cwd, &[])).transpose()?;
        start(&jdk::find(java.as_deref(), &[])?, common, done, RawRequest::new("attach", body), &[])
    }

    fn join(&self, launch: &Launch, sighting: &Sighting, _done: &[Finished]) -> Result<Step> {
        join::plan(launch, sighting).map(Step::from)
    }

    fn can_join(&self) -> bool {
        true
    }
}

/// Compiles the adapter if it must be, and otherwise starts it. Options that are not `known` get a warning.
fn start(jdk: &Jdk, common: &Common, done: &[Finished], request: RawRequest, known: &[&str]) -> Result<Step> {
    let compiled = done.first().map(|step| if step.success { Ok(()) } else { Err(step.stderr.as_str()) });
    let command = match jdi::prepare(jdk, &common.scratch, compiled)? {
        jdi::Next::Compile(command) => return Ok(Step::Run(command)),
        jdi::Next::Start(command) => command,
    };
    let socket = common.scratch.join(format!("jdi-{}.sock", request.command));
    let transport = Transport::Accept(Listener::local(&socket)?);
    let mut plan = Plan::new(Arc::new(JdiDialect::new()), transport, request).with(Role::Adapter, command.arg(socket));
    plan.warnings = common.ignored_options(&[known, &sources::OPTIONS].concat(), "Java");
    Ok(plan.into())
}

/// An option that is a list of strings, or one string that `split` divides.
fn list_option(common: &Common, key: &str, split: fn(&str) -> Vec<String>) -> Result<Vec<String>> {
    match common.options.get(key) {
        None | Some(Value::Null) => Ok(vec![]),
        Some(Value::String(text)) => Ok(split(text)),
        Some(other) => match serde_json::from_value(other.clone()) {
            Ok(items) => Ok(items),
            Err(_) => bail!("{key} is {other}. Give a string or an array of strings."),
        },
    }
}

fn split_path(text: &str) -> Vec<String> {
    os::split_path_list(text).map(str::to_owned).collect()
}
