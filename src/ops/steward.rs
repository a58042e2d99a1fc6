//! The thread that does the event loop's chores, one at a time and in order.

use std::path::PathBuf;
use std::sync::Arc;

use crossbeam_channel::Receiver;
use serde::Deserialize;
use serde_json::{Value, json};

use super::launch::Dialer;
use super::{handshake, triage};
use crate::dap::{RawRequest, RawResponse, extension};
use crate::error::{Attempt, Result, bail};
use crate::languages::{Attachee, Role};
use crate::os::Command;
use crate::session::{Chore, Context, Ending, Origin, Run, TargetId};
use crate::sync;

pub fn serve(run: &Arc<Run>, chores: &Receiver<Chore>, dialer: Option<&Dialer>) {
    let context = &Context::default();
    for chore in chores {
        let done = sync::contain(|| {
            match chore {
                Chore::Triage(target) => triage::judge_arrivals(run, context, target),
                Chore::Answer(target, seq, request) => answer(run, context, dialer, target, seq, request),
            }
            Ok(())
        });
        if let Err(fault) = done {
            run.end(Ending::Failed(fault.to_string()));
        }
    }
}

fn answer(run: &Arc<Run>, context: &Context, dialer: Option<&Dialer>, target: TargetId, seq: i64, request: RawRequest) {
    let is_remote = matches!(run.recipe.origin, Origin::Attach { to: Attachee::Port { .. }, .. });
    let result = match request.command.as_str() {
        // Whatever answers on a port must not be able to run commands on this machine.
        "runInTerminal" | extension::SPAWN if is_remote => {
            Err(crate::Error::new("An attach by port starts no process."))
        }
        "runInTerminal" => {
            spawn(run, Role::Program, request.arguments).inspect_err(|cause| run.end(Ending::Failed(cause.to_string())))
        }
        extension::SPAWN => spawn(run, Role::Adapter, request.arguments),
        extension::CALLER => name_caller(run, &request.arguments),
        "startDebugging" => adopt_child(run, context, dialer, &request.arguments).inspect_err(|cause| {
            run.update(|state| state.warn(format!("A child process is not being debugged: {cause}")))
        }),
        other => Err(crate::Error::new(format!("`{other}` is not supported."))),
    };
    let response =
        RawResponse { request_seq: seq, command: request.command, result: result.map_err(|cause| cause.to_string()) };
    run.update(|state| state.targets.get_mut(&target).map(|target| target.respond(response)));
}

/// There is no terminal: the program gets our pipes, which makes its output, stdin and exit status exact.
fn spawn(run: &Arc<Run>, role: Role, arguments: Value) -> Result<Value> {
    #[derive(Deserialize)]
    struct Arguments {
        args: Vec<String>,
        cwd: Option<PathBuf>,
        env: Option<std::collections::BTreeMap<String, Option<String>>>,
    }
    let Arguments { args, cwd, env } = serde_json::from_value(arguments).attempt("understand `runInTerminal`")?;
    let command = Command {
        words: args,
        cwd: Some(run.recipe.cwd.join(cwd.unwrap_or_default()).components().collect()),
        env: env.unwrap_or_default().into_iter().collect(),
        ..Command::default()
    };
    Ok(json!({"processId": run.spawn(role, &command)?}))
}

fn name_caller(run: &Run, arguments: &Value) -> Result<Value> {
    let address = |end: &str| arguments[end].as_str().unwrap_or_default().parse().attempt("read the address");
    Ok(json!({"processId": run.tree.caller(address("local")?, address("peer")?)?}))
}

fn adopt_child(run: &Arc<Run>, context: &Context, dialer: Option<&Dialer>, arguments: &Value) -> Result<Value> {
    let configuration = &arguments["configuration"];
    let own = Dialer::for_child(configuration);
    let Some(dialer) = own.as_ref().or(dialer) else { bail!("the adapter takes no second connection.") };
    let child = dialer.dial(run, context, Run::usual_deadline())?;
    let command = if arguments["request"] == "launch" { "launch" } else { "attach" };
    handshake::greet_child(run, child, RawRequest::new(command, configuration.clone()));
    Ok(json!({}))
}
