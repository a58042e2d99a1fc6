//! Asks the language for its plan, and runs the builds that it wants first.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossbeam_channel::bounded;

use crate::error::{Attempt, Result, bail};
use crate::languages::{Attach, Common, Finished, Launch, Plan, Step};
use crate::os::{self, Command, Drain};
use crate::session::{Origin, Recipe, Run, Session};
use crate::sync::{self, lock};

const MAX_STEPS: usize = 256;
const MAX_TIME: Duration = Duration::from_secs(3600);
const MAX_OUTPUT: usize = 32 << 20;

pub fn plan(session: &Session, run: &Run) -> Result<Plan> {
    let mut done = vec![];
    while done.len() < MAX_STEPS {
        match next_step(session, &run.recipe, &run.scratch, &done)? {
            Step::Run(command) => done.push(run_to_end(run, &command)?),
            Step::Start(plan) => return Ok(*plan),
        }
    }
    bail!("The build took more than {MAX_STEPS} steps. Name one target to debug.")
}

/// The commands that a launch would begin with. What follows a build cannot be known without running it.
pub fn dry_run(session: &Session, recipe: &Recipe) -> Result<Vec<Command>> {
    Ok(match next_step(session, recipe, os::PrivateDir::new()?.path(), &[])? {
        Step::Run(command) => vec![command],
        Step::Start(plan) => plan.processes.into_iter().map(|(_, command)| command).collect(),
    })
}

fn next_step(session: &Session, recipe: &Recipe, scratch: &Path, done: &[Finished]) -> Result<Step> {
    let common = Common {
        cwd: recipe.cwd.clone(),
        executable: session.executable.clone(),
        adapter: session.adapter.clone(),
        stop_on_entry: recipe.stop_on_entry,
        just_my_code: recipe.just_my_code,
        exceptions: recipe.exceptions,
        options: recipe.options.clone(),
        breakpoint_files: session.breakpoints().iter().filter_map(|wanted| Some(wanted.line()?.real.clone())).collect(),
        scratch: scratch.to_owned(),
        stand_in: session.environment.config.stand_in.clone(),
        observe: recipe.observe.clone(),
    };
    match recipe.origin.clone() {
        Origin::Launch { program, env, .. } => session.language.launch(&Launch { common, program, env }, done),
        Origin::Attach { to, source_paths, timeout } => {
            session.language.attach(&Attach { common, to, source_paths, timeout }, done)
        }
    }
}

fn run_to_end(run: &Run, command: &Command) -> Result<Finished> {
    let os::Child { stdin, stdout, stderr, exit, .. } = run.tree.spawn(command)?;
    drop(stdin);
    let printed = Arc::new(Mutex::new([vec![], vec![]]));
    let sink = printed.clone();
    let drain = Drain::start(vec![stdout, stderr], move |index, bytes| {
        let kept = &mut lock(&sink)[index];
        kept.extend_from_slice(&bytes[..bytes.len().min(MAX_OUTPUT - kept.len())]);
    })?;
    let (ended, end) = bounded(1);
    sync::spawn("build", move || ended.send(exit.wait()).is_ok())?;
    let status = end.recv_timeout(MAX_TIME).attempt(format_args!("finish `{}`", command.words.join(" ")))?;
    drain.flush(Duration::from_secs(2));
    let [stdout, stderr] =
        std::mem::take(&mut *lock(&printed)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Finished { success: status == os::Status::Code(0), stdout, stderr })
}
