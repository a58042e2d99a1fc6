//! Asks the languages of a run for their plans, and runs the builds that they want first.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossbeam_channel::bounded;
use serde_json::Map;

use crate::error::{Attempt, Result, bail};
use crate::languages::{self, Attach, Common, Finished, Guest, Language, Launch, Plan, Step};
use crate::os::{self, Addition, Command, Drain, SpawnGate};
use crate::session::{Origin, Recipe, Run, Seat, Session};
use crate::sync::{self, lock};

const MAX_STEPS: usize = 256;
const MAX_TIME: Duration = Duration::from_secs(3600);
const MAX_OUTPUT: usize = 32 << 20;

/// The plan of the launch's own language, and those of the guests.
pub struct Plans {
    pub host: (Plan, Seat),
    pub guests: Vec<(Plan, Seat)>,
    /// Those of their variables that the command may overwrite.
    pub endangered: Vec<Addition>,
    /// Whether the program may be put under the spawn gate for their sake.
    pub may_hold_children: bool,
}

pub fn plan(session: &Session, run: &Run) -> Result<Plans> {
    let (host, common) = (&*session.language, common(session, &run.recipe, &run.scratch));
    let mut launch = match run.recipe.origin.clone() {
        Origin::Launch { program, env, .. } => Launch { common, program, env },
        Origin::Attach { to, source_paths, path_mappings, timeout } => {
            let chose_exceptions = run.recipe.chose_exceptions;
            let attach = Attach { common, to, source_paths, path_mappings, chose_exceptions, timeout };
            let mut plan = take_steps(run, |done| host.attach(&attach, done))?;
            if !plan.dialect.profile().finds_sources {
                attach.path_mappings.iter().for_each(|(local, remote)| plan.path_map.add(local, remote));
            }
            let host = (plan, seat(host, false, &[]));
            return Ok(Plans { host, guests: vec![], endangered: vec![], may_hold_children: false });
        }
    };
    let all = &run.environment.languages;
    let invited = if run.recipe.no_debug { vec![] } else { languages::guests(all, host, &launch) };
    let mut joined = vec![];
    for Guest { language, sighting, is_needed } in invited {
        let about = language.about();
        let adapter = launch.common.adapter.clone().filter(|_| languages::share_debuggers(&*language, host));
        let common = Common { adapter, executable: None, options: Map::new(), ..launch.common.clone() };
        let common = Common { stop_on_entry: common.stop_on_entry && host.is_wrapper(), ..common };
        let as_guest = Launch { common, ..launch.clone() };
        match take_steps(run, |done| language.join(&as_guest, &sighting, done)) {
            Ok(plan) => {
                launch.env = os::with_additions(&launch.env, &plan.variables);
                joined.push((plan, language.clone()));
            }
            Err(cause) if is_needed => {
                run.update(|state| state.add_blind_spot(&format!("{} runs undebugged: {cause}", about.display_name)));
            }
            Err(cause) => log::debug!("{} does not join: {cause}", about.id),
        }
    }
    let others = if joined.is_empty() { &[] } else { &all[..] };
    let plan = take_steps(run, |done| host.launch(&launch, done))?;
    let instructions = languages::instructions(&launch);
    let variables = joined.iter().flat_map(|(plan, _)| &plan.variables).chain(&plan.variables);
    let is_endangered = |it: &&Addition| it.separator.is_some() && it.name != "PATH" && instructions.contains(it.name);
    Ok(Plans {
        may_hold_children: SpawnGate::is_possible() && !languages::starts_snap(&launch),
        endangered: variables.filter(is_endangered).cloned().collect(),
        host: (plan, seat(host, false, others)),
        guests: joined.into_iter().map(|(plan, language)| (plan, seat(&*language, true, others))).collect(),
    })
}

fn seat(language: &dyn Language, is_guest: bool, all: &[Arc<dyn Language>]) -> Seat {
    let about = language.about();
    let others = all.iter().filter(|other| !languages::share_debuggers(&***other, language));
    let extensions = others.flat_map(|other| other.about().extensions).filter(|it| !about.extensions.contains(it));
    Seat { language: about.id.to_owned(), is_guest, foreign_extensions: extensions.map(str::to_owned).collect() }
}

pub fn take_steps(run: &Run, next_step: impl Fn(&[Finished]) -> Result<Step>) -> Result<Plan> {
    let mut done = vec![];
    while done.len() < MAX_STEPS {
        match next_step(&done)? {
            Step::Run(command) => done.push(run_to_end(run, &command)?),
            Step::Start(plan) => return Ok(*plan),
        }
    }
    bail!("The build took more than {MAX_STEPS} steps. Name one target to debug.")
}

/// The commands that a launch would begin with. What follows a build cannot be known without running it.
pub fn dry_run(session: &Session, recipe: &Recipe) -> Result<Vec<Command>> {
    let Origin::Launch { program, env, .. } = recipe.origin.clone() else { return Ok(vec![]) };
    let scratch = os::PrivateDir::new()?;
    Ok(
        match session.language.launch(&Launch { common: common(session, recipe, scratch.path()), program, env }, &[])? {
            Step::Run(command) => vec![command],
            Step::Start(plan) => plan.processes.into_iter().map(|(_, command)| command).collect(),
        },
    )
}

fn common(session: &Session, recipe: &Recipe, scratch: &Path) -> Common {
    Common {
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
