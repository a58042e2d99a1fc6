//! Any other DAP adapter, as the `adapters` object of the config file describes it.
//!
//! It is taken to speak plain DAP, so its dialect is a bare [`Profile`] and it has no folder under `adapters`.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    About, Attach, Attachee, Common, Finished, Install, Language, Launch, Plan, Probe, Program, Role, Step, Transport,
};
use crate::adapters::Profile;
use crate::dap::RawRequest;
use crate::error::{Result, bail, error};
use crate::json::json;
use crate::os::{self, Address, Command, Listener};

/// In a command's words, stands for the port of a TCP transport.
const PORT: &str = "${port}";

pub struct Custom {
    id: String,
    description: String,
    /// The program and its arguments; empty for an adapter that is running already.
    words: Vec<String>,
    entry: Entry,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Entry {
    command: Option<Words>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    transport: TransportKind,
    host: Option<String>,
    port: Option<u16>,
    display_name: Option<String>,
    #[serde(default)]
    extensions: Vec<String>,
    #[serde(default)]
    launch: Map<String, Value>,
    attach: Option<Map<String, Value>>,
    #[serde(default)]
    exception_filters: Filters,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`command` must be a string or a list of strings")]
enum Words {
    One(String),
    Many(Vec<String>),
}

#[derive(Default, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum TransportKind {
    #[default]
    Stdio,
    /// The adapter listens.
    Tcp,
    /// The adapter connects to us.
    TcpClient,
}

#[derive(Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Filters {
    uncaught: Vec<String>,
    all: Vec<String>,
}

/// Reads the config file's `adapters` object.
pub fn parse(adapters: &Value) -> Result<Vec<Custom>> {
    match adapters {
        Value::Null => Ok(vec![]),
        Value::Object(entries) => entries.iter().map(|(id, entry)| Custom::new(id, entry)).collect(),
        _ => bail!("`adapters` must be an object that maps each language's name to its adapter."),
    }
}

impl Custom {
    fn new(id: &str, entry: &Value) -> Result<Self> {
        let wrong = |cause: &dyn std::fmt::Display| error!("adapters.{id} is wrong: {cause}.");
        let mut entry = Entry::deserialize(entry).map_err(|cause| wrong(&cause))?;
        let mut words = match entry.command.take() {
            Some(Words::One(program)) => vec![program],
            Some(Words::Many(words)) => words,
            None => vec![],
        };
        if words.is_empty() && (entry.transport != TransportKind::Tcp || entry.port.is_none()) {
            return Err(wrong(&"give it a `command`, or the `port` of a running adapter with transport \"tcp\""));
        }
        if !words.is_empty() {
            words.append(&mut entry.args);
        }
        let has_port_placeholder = words.iter().any(|word| word.contains(PORT));
        match entry.transport {
            TransportKind::Stdio if has_port_placeholder || entry.port.is_some() => {
                return Err(wrong(&"a port needs transport \"tcp\""));
            }
            TransportKind::Tcp if !has_port_placeholder && entry.port.is_none() => {
                return Err(wrong(&format_args!("put {PORT} in its command, or give its fixed `port`")));
            }
            TransportKind::TcpClient if !has_port_placeholder => {
                return Err(wrong(&format_args!("put {PORT} in its command")));
            }
            _ => {}
        }
        entry.extensions.iter_mut().for_each(|extension| *extension = extension.trim_start_matches('.').to_owned());
        let description = format!("The DAP adapter {}, from the config file", words.first().map_or(id, String::as_str));
        Ok(Self { id: id.to_owned(), description, words, entry })
    }

    fn program(&self, given: Option<&str>) -> Result<Option<PathBuf>> {
        let Some(name) = self.words.first().map(|word| given.unwrap_or(word)) else { return Ok(None) };
        let found = os::find_program(name, &env::current_dir().unwrap_or_default(), &[]);
        found
            .map(Some)
            .ok_or_else(|| error!("{name} was not found. Install it, or correct adapters.{}.command.", self.id))
    }

    /// The body is the config file's, then what the call says, then the caller's own options.
    fn plan(&self, common: &Common, verb: &str, defaults: &Map<String, Value>, from_call: Value) -> Result<Step> {
        let mut body = defaults.clone();
        for (name, value) in from_call.as_object().into_iter().flatten() {
            let is_empty = [json!(false), json!([]), json!({})].contains(value);
            match (body.get_mut(name), value) {
                (Some(Value::Object(configured)), Value::Object(given)) => configured.extend(given.clone()),
                (Some(_), _) if is_empty => {}
                _ => {
                    body.insert(name.clone(), value.clone());
                }
            }
        }
        body.values_mut().for_each(|value| fill_placeholders(value, &from_call));
        body.extend(common.options.clone());

        let (transport, port) = match (self.entry.transport, self.entry.port) {
            (TransportKind::Stdio, _) => (Transport::Stdio, 0),
            (TransportKind::TcpClient, _) => {
                Listener::loopback().map(|(listener, port)| (Transport::Accept(listener), port))?
            }
            (TransportKind::Tcp, fixed) => {
                let port = fixed.map_or_else(|| Listener::loopback().map(|(_, free)| free), Ok)?;
                let address = Address::Tcp(self.entry.host.clone().unwrap_or("127.0.0.1".into()), port);
                (Transport::Connect { address, ready: None }, port)
            }
        };
        let Filters { uncaught, all } = self.entry.exception_filters.clone();
        let all = if all.is_empty() { uncaught.clone() } else { all };
        let dialect = Profile { filters: [uncaught, all], ..Profile::new(&self.id) };
        let mut plan = Plan::new(Arc::new(dialect), transport, RawRequest::new(verb, body.into()));
        if let Some(program) = self.program(common.executable.as_deref())? {
            let args = self.words[1..].iter().map(|word| word.replace(PORT, &port.to_string()));
            let env: Vec<_> = self.entry.env.clone().into_iter().collect();
            plan = plan.with(Role::Adapter, Command::new(program).args(args).cwd(&common.cwd).envs(&env));
        }
        Ok(plan.into())
    }
}

/// Replaces a value such as `"${processId}"`, for an adapter that has another name for it.
fn fill_placeholders(value: &mut Value, from_call: &Value) {
    let name = value.as_str().and_then(|text| text.strip_prefix("${")?.strip_suffix('}'));
    match (name.and_then(|name| from_call.get(name)), value) {
        (Some(known), value) => *value = known.clone(),
        (None, Value::Object(fields)) => fields.values_mut().for_each(|field| fill_placeholders(field, from_call)),
        (None, Value::Array(items)) => items.iter_mut().for_each(|item| fill_placeholders(item, from_call)),
        _ => {}
    }
}

impl Language for Custom {
    fn about(&self) -> About<'_> {
        About {
            id: &self.id,
            display_name: self.entry.display_name.as_deref().unwrap_or(&self.id),
            description: &self.description,
            extensions: self.entry.extensions.iter().map(String::as_str).collect(),
            adapters: &[],
            attaches: self.entry.attach.is_some(),
        }
    }

    fn claims(&self, words: &[String], _cwd: &Path) -> bool {
        Path::new(&words[0])
            .extension()
            .is_some_and(|found| self.entry.extensions.iter().any(|known| found == &**known))
    }

    fn probe(&self) -> Probe {
        match self.program(None) {
            Ok(found) => {
                Probe { found: found.map(|path| (self.id.clone(), path)).into_iter().collect(), ..Probe::default() }
            }
            Err(missing) => Probe { missing: Some(missing.to_string()), ..Probe::default() },
        }
    }

    fn install(&self) -> Result<Install> {
        self.program(None)?;
        Ok(Install::Needless("It comes from the config file.".into()))
    }

    fn launch(&self, launch: &Launch, _done: &[Finished]) -> Result<Step> {
        let common = &launch.common;
        let (program, args) = match &launch.program {
            Program::Script { path, args } => (path.clone(), args.as_slice()),
            Program::Command(words) => {
                let found = os::find_program(&words[0], &common.cwd, &launch.env);
                (found.unwrap_or_else(|| common.cwd.join(&words[0]).components().collect()), &words[1..])
            }
        };
        let (program, cwd) = (program.to_string_lossy(), common.cwd.to_string_lossy());
        let mut from_call = json!({"program": program, "args": args, "cwd": cwd, "stopOnEntry": common.stop_on_entry});
        // Some adapters take `env` for the whole environment, even when it is empty.
        if !launch.env.is_empty() {
            from_call["env"] = crate::text::object(launch.env.clone()).into();
        }
        self.plan(common, "launch", &self.entry.launch, from_call)
    }

    fn attach(&self, attach: &Attach, _done: &[Finished]) -> Result<Step> {
        let Some(defaults) = &self.entry.attach else {
            bail!("{0} has no attach settings. Add adapters.{0}.attach to the config file; it may be {{}}.", self.id)
        };
        let mut from_call = match &attach.to {
            Attachee::Port { host, port } => json!({"host": host, "port": port}),
            Attachee::Process(pid) => json!({"processId": pid, "pid": pid}),
            Attachee::Core { core, program } => {
                json!({"coreFile": core.to_string_lossy(), "program": program.to_string_lossy()})
            }
        };
        from_call["stopOnEntry"] = attach.common.stop_on_entry.into();
        self.plan(&attach.common, "attach", defaults, from_call)
    }
}
