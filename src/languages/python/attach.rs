//! Plans an attach: to the port of a program started with `debugpy --listen`, or to any Python process by its id.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::interpreter::Interpreter;
use super::{follows_children, ignored_options};
use crate::adapters::python::{Boot, Python, Root, Settings};
use crate::dap::RawRequest;
use crate::error::{Result, bail, error};
use crate::json::json;
use crate::languages::{Attach, Attachee, Plan, Role, Step, Transport};
use crate::os::{self, Address};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mapping {
    local_root: String,
    remote_root: String,
}

pub fn plan(attach: &Attach) -> Result<Step> {
    let common = &attach.common;
    let settings = Settings { just_my_code: common.just_my_code, stop_on_entry: false, roots: roots(attach)? };
    let mut plan = match &attach.to {
        Attachee::Port { host, port } => {
            let transport = Transport::Connect { address: Address::Tcp(host.clone(), *port), ready: None };
            let body = json!({"connect": {"host": host, "port": port}, "subProcess": follows_children(common)});
            Plan::new(Arc::new(Python::on_debugpy(None, settings)), transport, RawRequest::new("attach", body))
        }
        Attachee::Process(_) if os::IS_WINDOWS => bail!(
            "On Windows, Python cannot be attached to by processId. Start it with `python -m debugpy --listen PORT …`, \
             and attach by port."
        ),
        Attachee::Process(pid) => {
            let python = Interpreter::find(common.executable.as_deref(), &common.cwd, &common.cwd, &[])?.path;
            let injector = Boot::write(&common.scratch, &settings, None, false)?.injector(&python, *pid);
            let dialect = Arc::new(Python::on_own_engine(None));
            Plan::new(dialect, Transport::Stdio, RawRequest::new("attach", json!({}))).with(Role::Adapter, injector)
        }
        Attachee::Core { .. } => {
            bail!("The Python debugger cannot read a core file. Open it in a cpp session to see the C frames.")
        }
    };
    let older: &[&str] =
        if attach.path_mappings.is_empty() { &["pathMappings", "localRoot", "remoteRoot"] } else { &[] };
    plan.warnings = ignored_options(common, &[older, &["subProcess"]].concat());
    Ok(plan.into())
}

fn roots(attach: &Attach) -> Result<Vec<Root>> {
    if !attach.path_mappings.is_empty() {
        // The core maps these. The agent only resolves the links in each remote folder, and puts them back.
        let remotes = attach.path_mappings.iter().map(|(_, remote)| remote.to_string_lossy().into_owned());
        return Ok(remotes.map(|remote| Root { local: remote.clone(), remote: Some(remote), names: vec![] }).collect());
    }
    let options = &attach.common.options;
    let listed = options.get("pathMappings").cloned().unwrap_or(json!([]));
    let mut mappings: Vec<Mapping> = serde_json::from_value(listed).map_err(|cause| {
        error!("pathMappings is malformed ({cause}). Give a list of objects with localRoot and remoteRoot.")
    })?;
    if let Some(remote) = options.get("remoteRoot").and_then(Value::as_str) {
        let first = attach.source_paths.first().and_then(|path| path.to_str());
        let local = options.get("localRoot").and_then(Value::as_str).or(first).unwrap_or(".");
        mappings.push(Mapping { local_root: local.to_owned(), remote_root: remote.to_owned() });
    }
    // The core resolves links in a breakpoint's path, so the folder that it is matched against must be resolved too.
    let root = |folder: &Path, remote, names| {
        let folder = attach.common.cwd.join(folder);
        Root { local: os::real_path(&folder).unwrap_or(folder).to_string_lossy().into_owned(), remote, names }
    };
    if mappings.is_empty() {
        return Ok(attach.source_paths.iter().map(|folder| root(folder, None, modules(folder))).collect());
    }
    Ok(mappings.into_iter().map(|it| root(Path::new(&it.local_root), Some(it.remote_root), vec![])).collect())
}

/// The modules and packages directly in a folder, by which the agent recognises its copy.
fn modules(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(1000);
    entries
        .filter(|entry| {
            entry.path().extension().is_some_and(|it| it == "py") || entry.path().join("__init__.py").is_file()
        })
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect()
}
