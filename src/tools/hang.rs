//! `diagnose_hang`: every stack, grouped, and a sentence on what they add up to.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::reply::{self, merge, unless_empty};
use super::schema::Nothing;
use super::{Call, Effect, Tool, report};
use crate::dap::StackFrame;
use crate::dap::extension::ThreadDump;
use crate::error::{Result, bail};
use crate::ops::hang::{self, Diagnosis};
use crate::ops::paths::Spelling;
use crate::ops::source::Source;
use crate::session::{Run, Session};
use crate::text;

const USER_FRAMES: usize = 6;
const MAX_NAMES: usize = 8;
const SUMMARY_GROUPS: usize = 6;

pub fn tools() -> Vec<Tool> {
    let description = "Why is it stuck? Shows where every thread, task and child process is, and whether it moves.";
    vec![Tool::on_session("diagnose_hang", Effect::Reads, description, diagnose).main()]
}

/// Threads or tasks of one process that are in the same place.
struct Group {
    names: Vec<String>,
    /// What they share, as it goes into the reply.
    shared: Value,
    in_user_code: bool,
}

fn diagnose(call: &Call<'_>, session: &Arc<Session>, _: Nothing) -> Result<Value> {
    let run = session.started()?;
    let diagnosis = hang::diagnose(&run, call.context)?;
    if diagnosis.debugged.is_empty() {
        bail!("No stack could be read. {}", diagnosis.failures.join(" "));
    }
    let (mut threads, mut tasks) = (vec![], vec![]);
    for sampled in &diagnosis.debugged {
        let process = run.read(|state| report::process(state, sampled.target));
        group(&run, &sampled.threads, process.as_ref(), &mut threads)?;
        group(&run, &sampled.tasks, process.as_ref(), &mut tasks)?;
    }
    for (process, busy) in &diagnosis.others {
        let command = text::clip(&call.debugger.config().masking().text(&process.command), 200);
        let shared = json!({"process": {"pid": process.pid, "name": process.name, "command": command}, "stack": [], "moving": busy, "debugged": false});
        threads.push(Group { names: vec![process.name.clone()], shared, in_user_code: false });
    }
    for groups in [&mut threads, &mut tasks] {
        groups.sort_by_key(|group| (!group.in_user_code, group.shared["debugged"].is_null()));
    }
    let render = |groups: &[Group], bytes: usize| {
        let entry = |group: &Group| {
            let count = (group.names.len() > MAX_NAMES).then_some(group.names.len());
            merge(
                group.shared.clone(),
                json!({"names": group.names[..group.names.len().min(MAX_NAMES)], "count": count}),
            )
        };
        reply::take_within(groups.iter().map(entry), bytes)
    };
    let (shown_threads, shown_tasks) = (render(&threads, 11_000), render(&tasks, 5_000));
    let own = json!({
        "sessionId": session.id, "state": session.state_name(), "summary": summarize(&run, &diagnosis, &threads, &tasks),
        "omitted": unless_empty(threads.len() + tasks.len() - shown_threads.len() - shown_tasks.len()),
        "threads": shown_threads, "tasks": shown_tasks, "warning": unless_empty(diagnosis.failures.join(" ")),
    });
    Ok(merge(own, report::news(&run)))
}

fn group(
    run: &Run,
    strands: &[(ThreadDump, Option<bool>)],
    process: Option<&Value>,
    groups: &mut Vec<Group>,
) -> Result<()> {
    let (dialect, spelling, masking) = (run.dialect()?, Spelling::of(run), run.environment.config.masking());
    let render = |frame: &StackFrame| {
        let source =
            frame.path().filter(|_| dialect.is_user_frame(frame)).and_then(|path| Source::read(Path::new(path)).ok());
        json!({
            "name": report::name_of(frame), "file": frame.path().map(|path| spelling.spell(path)), "line": frame.line,
            "source": source.as_ref().and_then(|source| source.line(frame.line)).map(|line| report::source_line(masking, line.trim())),
        })
    };
    for (strand, moving) in strands {
        let first_user = strand.frames.iter().position(|frame| dialect.is_user_frame(frame));
        let user = strand.frames.iter().filter(|frame| dialect.is_user_frame(frame)).take(USER_FRAMES);
        let stack: Value = if first_user.is_some() {
            user.map(render).collect()
        } else {
            strand.frames.iter().take(2).map(render).collect()
        };
        // The library function that the user's code called says what kind of wait it is.
        let inside = first_user.and_then(|index| strand.frames.get(index.checked_sub(1)?)).map(report::name_of);
        let waits_on = strand.waits_on.as_ref().map(|words| text::clip(&masking.text(words), 200));
        let shared =
            json!({"process": process, "stack": stack, "moving": moving, "inside": inside, "waitsOn": waits_on});
        let name = text::clip(&masking.text(&strand.name), 80);
        match groups.iter_mut().find(|group| group.shared == shared) {
            Some(group) => group.names.push(name),
            None => groups.push(Group { names: vec![name], shared, in_user_code: first_user.is_some() }),
        }
    }
    Ok(())
}

fn summarize(run: &Run, diagnosis: &Diagnosis, threads: &[Group], tasks: &[Group]) -> String {
    let is_moving =
        |group: &Group| group.shared["moving"] == true && (group.in_user_code || group.shared["debugged"] == false);
    let opening = if run.read(|state| !state.stops.is_empty()) {
        "The debugger has the program paused; continue it to see whether it is stuck."
    } else if threads.iter().chain(tasks).any(is_moving) || diagnosis.debugged.iter().any(|sampled| sampled.is_busy) {
        "The program is running, not blocked: it is spinning in a loop, polling, or just slow."
    } else if run.tree.activity(run.stdin_inode()).reads_stdin {
        "The program is blocked, and waits for stdin: use write_stdin."
    } else {
        "Nothing moved between two samples: all is blocked, by a deadlock or by a wait for something outside."
    };
    let describe = |group: &Group| {
        let (shared, top) = (&group.shared, &group.shared["stack"][0]);
        let verb = shared["moving"].as_bool().map_or("is", |moving| if moving { "is moving" } else { "is blocked" });
        let who = match &group.names[..] {
            [first, rest @ ..] if !rest.is_empty() => format!("{first} (and {} more)", rest.len()),
            names => names.concat(),
        };
        let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        if shared["debugged"] == false {
            return Some(format!(
                "The child process {} (`{}`) {verb}.",
                shared["process"]["pid"],
                word(&shared["process"]["command"])
            ));
        }
        let on = shared["waitsOn"]
            .as_str()
            .or(shared["inside"].as_str())
            .map(|what| format!(" ({what})"))
            .unwrap_or_default();
        group.in_user_code.then(|| format!("{who} {verb} in {}, line {}{on}.", word(&top["name"]), top["line"]))
    };
    let details = tasks.iter().chain(threads).filter_map(describe).take(SUMMARY_GROUPS);
    [opening.to_owned()].into_iter().chain(details).collect::<Vec<_>>().join(" ")
}
