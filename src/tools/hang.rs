//! `diagnose_hang`: every stack, grouped, and a sentence on what they add up to.

use std::sync::Arc;

use super::reply::{self, Warnings};
use super::report::News;
use super::schema::Nothing;
use super::show::{self, Process};
use super::{Call, Effect, Tool};
use crate::dap::StackFrame;
use crate::dap::extension::ThreadDump;
use crate::error::{Result, bail};
use crate::json::records;
use crate::ops::inspect::hang::{self, Diagnosis, Sampled};
use crate::ops::inspect::source;
use crate::ops::paths::Spelling;
use crate::session::{Activity, Run, Session};
use crate::text;

const USER_FRAMES: usize = 6;
const MAX_NAMES: usize = 8;
const SUMMARY_GROUPS: usize = 6;

pub fn tools() -> Vec<Tool> {
    let description = "Why is it stuck? Shows where every thread, task and child process is, and whether it moves.";
    vec![Tool::on_session("diagnose_hang", Effect::Reads, description, diagnose).main()]
}

records! {
    struct Diagnosed {
        summary: String,
        state: Activity,
        threads: Vec<Group>,
        tasks: Vec<Group>,
        omitted: usize as unless_empty,
        warning: Warnings,
        news: News as inline,
        session_id: String,
    }

    /// Threads or tasks of one process that are in the same place.
    struct Group {
        names: Vec<String>,
        /// Present where there are more than `names` lists.
        count: Option<usize>,
        place: Place as inline,
    }

    #[derive(Clone, Default, PartialEq)]
    struct Place {
        moving: Option<bool>,
        waits_on: Option<String>,
        /// The library function that the user's code called, which says what kind of wait it is.
        inside: Option<String>,
        stack: Vec<Frame>,
        process: Option<Process>,
        debugged: Option<bool>,
    }

    #[derive(Clone, PartialEq)]
    struct Frame {
        name: String,
        file: Option<String>,
        line: i64,
        source: Option<String>,
    }
}

/// A [`Group`] in the making.
struct Gathering {
    names: Vec<String>,
    place: Place,
    is_in_user_code: bool,
}

impl Gathering {
    fn is_undebugged_process(&self) -> bool {
        self.place.debugged == Some(false)
    }

    fn to_group(&self) -> Group {
        let names = self.names.iter().take(MAX_NAMES).cloned().collect();
        Group { names, count: Some(self.names.len()).filter(|count| *count > MAX_NAMES), place: self.place.clone() }
    }
}

fn diagnose(call: &Call<'_>, session: &Arc<Session>, _: Nothing) -> Result<Diagnosed> {
    let run = session.started()?;
    let diagnosis = hang::diagnose(&run, call.context)?;
    if diagnosis.debugged.is_empty() {
        bail!("No stack could be read. {}", diagnosis.failures.join(" "));
    }
    let (mut threads, mut tasks) = (vec![], vec![]);
    for sampled in &diagnosis.debugged {
        gather(&run, sampled, &sampled.threads, &mut threads);
        gather(&run, sampled, &sampled.tasks, &mut tasks);
    }
    for (other, is_busy) in &diagnosis.others {
        let command = Some(text::clip(&call.debugger.config().masking().text(&other.command), 200));
        let process = Some(Process { pid: other.pid, name: other.name.clone(), command });
        let place = Place { moving: Some(*is_busy), process, debugged: Some(false), ..Place::default() };
        threads.push(Gathering { names: vec![other.name.clone()], place, is_in_user_code: false });
    }
    for groups in [&mut threads, &mut tasks] {
        groups.sort_by_key(|group| (!group.is_in_user_code, !group.is_undebugged_process()));
    }
    let shown_threads = reply::take_within(threads.iter().map(Gathering::to_group), 11_000);
    let shown_tasks = reply::take_within(tasks.iter().map(Gathering::to_group), 5_000);
    let mut warning = Warnings::default();
    warning.add_all(diagnosis.failures.iter().cloned());
    Ok(Diagnosed {
        summary: summarize(&run, &diagnosis, &threads, &tasks),
        state: session.activity(),
        omitted: threads.len() + tasks.len() - shown_threads.len() - shown_tasks.len(),
        threads: shown_threads,
        tasks: shown_tasks,
        news: News::take(&run, &mut warning),
        warning,
        session_id: session.id.clone(),
    })
}

fn gather(run: &Run, sampled: &Sampled, threads: &[(ThreadDump, Option<bool>)], groups: &mut Vec<Gathering>) {
    let (spelling, masking) = (Spelling::of(run), run.environment.config.masking());
    let is_users = |frame: &StackFrame| sampled.dialect.is_user_frame(frame);
    let show = |frame: &StackFrame| Frame {
        name: show::name_of(frame),
        file: spelling.file_of(frame),
        line: frame.line,
        source: is_users(frame).then(|| source::shown_statement(masking, frame)).flatten(),
    };
    for (thread, moving) in threads {
        let first_user = thread.frames.iter().position(is_users);
        let stack = match first_user {
            Some(_) => thread.frames.iter().filter(|frame| is_users(frame)).take(USER_FRAMES).map(show).collect(),
            None => thread.frames.iter().take(2).map(show).collect(),
        };
        let place = Place {
            moving: *moving,
            waits_on: thread.waits_on.as_ref().map(|words| text::clip(&masking.text(words), 200)),
            inside: first_user.and_then(|index| thread.frames.get(index.checked_sub(1)?)).map(show::name_of),
            stack,
            process: Process::of(run, sampled.target),
            debugged: None,
        };
        let name = text::clip(&masking.text(&thread.name), 80);
        match groups.iter_mut().find(|group| group.place == place) {
            Some(group) => group.names.push(name),
            None => groups.push(Gathering { names: vec![name], place, is_in_user_code: first_user.is_some() }),
        }
    }
}

fn summarize(run: &Run, diagnosis: &Diagnosis, threads: &[Gathering], tasks: &[Gathering]) -> String {
    let is_moving = |group: &Gathering| {
        group.place.moving == Some(true) && (group.is_in_user_code || group.is_undebugged_process())
    };
    let opening = if run.read(|state| state.stops().current().is_some()) {
        "The debugger has the program paused; continue it to see whether it is stuck."
    } else if threads.iter().chain(tasks).any(is_moving) || diagnosis.debugged.iter().any(|sampled| sampled.is_busy) {
        "The program is running, not blocked: it is spinning in a loop, polling, or just slow."
    } else if run.tree.activity(run.stdin_id()).reads_stdin {
        "The program is blocked, and waits for stdin: use write_stdin."
    } else {
        "Nothing moved between two samples: all is blocked, by a deadlock or by a wait for something outside."
    };
    let details = tasks.iter().chain(threads).filter_map(describe).take(SUMMARY_GROUPS);
    [opening.to_owned()].into_iter().chain(details).collect::<Vec<_>>().join(" ")
}

fn describe(group: &Gathering) -> Option<String> {
    let place = &group.place;
    let verb = place.moving.map_or("is", |moving| if moving { "is moving" } else { "is blocked" });
    if let Some(Process { pid, command: Some(command), .. }) = &place.process {
        return Some(format!("The child process {pid} (`{command}`) {verb}."));
    }
    let top = place.stack.first().filter(|_| group.is_in_user_code)?;
    let who = match &group.names[..] {
        [first, rest @ ..] if !rest.is_empty() => format!("{first} (and {} more)", rest.len()),
        names => names.concat(),
    };
    let on = place.waits_on.as_ref().or(place.inside.as_ref()).map(|what| format!(" ({what})")).unwrap_or_default();
    Some(format!("{who} {verb} in {}, line {}{on}.", top.name, top.line))
}
