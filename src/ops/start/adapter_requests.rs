//! Answers what an adapter asks of the core.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{handshake, transport};
use crate::dap::requests::{NameCaller, ProcessId, RunInTerminal, StartDebugging};
use crate::dap::{self, RawRequest, RawResponse, extension};
use crate::error::{Attempt, Result, bail, error};
use crate::languages::Role;
use crate::os::{Address, Command};
use crate::session::{AdapterLink, Dialer, Ending, Run, TargetId};
use crate::sync::lock;

/// What an adapter calls the machine that it runs on.
const OWN_MACHINE: [&str; 5] = ["localhost", "127.0.0.1", "::1", "0.0.0.0", "::"];

pub fn answer(run: &Arc<Run>, target: TargetId, link: &Arc<AdapterLink>, seq: i64, request: RawRequest) {
    let RawRequest { command, arguments } = request;
    let result = match command.as_str() {
        // Whatever answers on a port must not be able to run commands on this machine.
        "runInTerminal" | extension::SPAWN if run.recipe.remote_host().is_some() => {
            Err(error!("An attach by port starts no process."))
        }
        "runInTerminal" => spawn(run, link, Role::Program, arguments).inspect_err(|cause| {
            run.end(Ending::Failed(cause.to_string()));
        }),
        extension::SPAWN => spawn(run, link, Role::Adapter, arguments),
        extension::CALLER => name_caller(run, arguments),
        "startDebugging" => adopt_child(run, link, arguments).inspect_err(|cause| {
            run.update(|state| state.child_is_undebugged(cause));
        }),
        other => Err(error!("`{other}` is not supported.")),
    };
    let response = RawResponse { request_seq: seq, command, result: result.map_err(|cause| cause.to_string()) };
    run.update(|state| state.target_mut(target).map(|target| target.respond(response)));
}

fn read<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_json::from_value(arguments).attempt("understand the adapter's request")
}

/// There is no terminal: the program gets our pipes, which makes its output, stdin and exit status exact.
fn spawn(run: &Arc<Run>, link: &AdapterLink, role: Role, arguments: Value) -> Result<Value> {
    let RunInTerminal { args, cwd, env } = read(arguments)?;
    let command = Command {
        words: args,
        cwd: Some(run.recipe.cwd.join(cwd.unwrap_or_default()).components().collect()),
        env: env.unwrap_or_default().into_iter().collect(),
        ..Command::default()
    };
    let gated_start = lock(&run.gated_start).take_if(|_| role == Role::Program);
    let pid = match gated_start {
        Some(start) => start(run, command)?,
        None => run.spawn(role, &command, std::slice::from_ref(&link.dialect))?,
    };
    Ok(dap::to_body(&ProcessId { process_id: Some(pid) }))
}

fn name_caller(run: &Run, arguments: Value) -> Result<Value> {
    let NameCaller { local, peer } = read(arguments)?;
    let address = |end: String| end.parse().attempt("read the address");
    Ok(dap::to_body(&ProcessId { process_id: run.tree.caller(address(local)?, address(peer)?)? }))
}

fn adopt_child(run: &Arc<Run>, link: &Arc<AdapterLink>, arguments: Value) -> Result<Value> {
    let request: StartDebugging = read(arguments)?;
    let dialer = match (request.address(), &link.dialer) {
        (Some((host, port)), _) => Dialer::Socket(Address::Tcp(host_of_child(host, run.recipe.remote_host())?, port)),
        (None, Some(parents)) => parents.clone(),
        (None, None) => bail!("the adapter takes no second connection."),
    };
    let child = transport::dial(run, link, &dialer, Run::usual_deadline())?;
    handshake::greet_child(run, child, request.opening_request());
    Ok(Map::new().into())
}

/// A peer that was reached by port is not trusted to choose whom this machine dials.
fn host_of_child(named: Option<&str>, users: Option<&str>) -> Result<String> {
    let Some(users) = users else { return Ok(named.unwrap_or("127.0.0.1").to_owned()) };
    match named.filter(|named| !OWN_MACHINE.contains(named) && !named.eq_ignore_ascii_case(users)) {
        Some(other) => bail!("the adapter named the host {other:.80}, and only {users} may be dialled."),
        None => Ok(users.to_owned()),
    }
}
