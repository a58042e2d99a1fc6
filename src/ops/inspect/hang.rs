//! Samples every thread of every process twice, to tell the blocked from the busy. The program is left as it was.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::bounded;

use super::stack;
use crate::adapters::Dialect;
use crate::dap::extension::{Dump, ThreadDump};
use crate::dap::requests::GetDump;
use crate::error::{Result, error};
use crate::os::Process;
use crate::session::{Context, Run, Target, TargetId};

const GAP: Duration = Duration::from_millis(300);
const PAUSE: Duration = Duration::from_secs(3);
/// How long a process gets to write down its stacks, once it has begun.
const WRITING: Duration = Duration::from_millis(100);
const FRAMES: usize = 64;
const MAX_THREADS: usize = 512;
/// Clock ticks, of about 10 ms, that count as work during the gap. A debugger's own threads use fewer.
const BUSY_TICKS: u64 = 3;

pub struct Sampled {
    pub target: TargetId,
    pub dialect: Arc<dyn Dialect>,
    /// Each with whether it is moving, where that can be told.
    pub threads: Vec<(ThreadDump, Option<bool>)>,
    pub tasks: Vec<(ThreadDump, Option<bool>)>,
    pub is_busy: bool,
}

pub struct Diagnosis {
    pub debugged: Vec<Sampled>,
    /// The program's processes that no adapter is attached to, each with whether it is using the CPU.
    pub others: Vec<(Process, bool)>,
    pub failures: Vec<String>,
}

pub fn diagnose(run: &Run, context: &Context) -> Result<Diagnosis> {
    let targets: Vec<_> = run.read(|state| {
        let describe =
            |target: &Target| (target.id(), target.dialect().clone(), target.process().map(|process| process.pid));
        state.debugged().map(describe).collect()
    });
    if targets.is_empty() {
        return Err(run.read(|state| state.not_paused()));
    }
    let round = || targets.iter().map(|(target, ..)| sample(run, context, *target)).collect::<Vec<_>>();
    let (first, before) = (round(), run.tree.members());
    run.sleep(context, GAP)?;
    let (after, second) = (run.tree.members(), round());
    context.check()?;

    let busy =
        |now: &Process| before.iter().any(|then| then.pid == now.pid && now.cpu_ticks >= then.cpu_ticks + BUSY_TICKS);
    let program = run.read(|state| state.lifecycle().program_pid());
    let mut diagnosis = Diagnosis { debugged: vec![], others: vec![], failures: vec![] };
    for (((target, dialect, pid), first), second) in targets.iter().zip(first).zip(second) {
        let process = after.iter().find(|process| Some(process.pid) == pid.or(program.filter(|_| targets.len() == 1)));
        let is_busy = process.map(busy);
        match first.and_then(|first| Ok((first, second?))) {
            Ok((first, second)) => diagnosis.debugged.push(Sampled {
                target: *target,
                dialect: dialect.clone(),
                threads: compare(&first.threads, second.threads, is_busy),
                tasks: compare(&first.tasks, second.tasks, Some(false)),
                is_busy: is_busy == Some(true),
            }),
            Err(cause) => diagnosis.failures.push(cause.to_string()),
        }
    }
    let debugged: Vec<u32> = targets.iter().filter_map(|(.., pid)| *pid).collect();
    let belongs = |process: &Process| {
        let parent = |pid: &u32| after.iter().find(|other| other.pid == *pid).map(|found| found.parent);
        std::iter::successors(Some(process.pid), parent)
            .take(after.len())
            .any(|pid| Some(pid) == program || debugged.contains(&pid))
    };
    let is_debugged = |pid: u32| debugged.contains(&pid) || (debugged.is_empty() && Some(pid) == program);
    let others = after.iter().filter(|process| !is_debugged(process.pid) && belongs(process));
    diagnosis.others = others.map(|process| (process.clone(), busy(process))).collect();
    Ok(diagnosis)
}

fn compare(
    first: &[ThreadDump],
    second: Vec<ThreadDump>,
    process_is_busy: Option<bool>,
) -> Vec<(ThreadDump, Option<bool>)> {
    let place =
        |thread: &ThreadDump| thread.frames.iter().map(|frame| (frame.name.clone(), frame.line)).collect::<Vec<_>>();
    let evidence = |now: &ThreadDump| {
        let Some(then) = first.iter().find(|then| then.name == now.name && place(then) == place(now)) else {
            return Some(true);
        };
        match (then.cpu_ms.zip(now.cpu_ms), &now.waits_on) {
            (Some((then, now)), _) => Some(now >= then + 10 * BUSY_TICKS),
            (None, Some(_)) => Some(false),
            (None, None) => process_is_busy.filter(|busy| !busy),
        }
    };
    let mut moving: Vec<_> = second.iter().map(evidence).collect();
    // A loop on one line looks the same each time. If nothing else can be using the CPU, that thread is.
    let mut unexplained = moving.iter_mut().filter(|moving| **moving != Some(false));
    if let (Some(only @ None), None, Some(true)) = (unexplained.next(), unexplained.next(), process_is_busy) {
        *only = Some(true);
    }
    second.into_iter().zip(moving).collect()
}

fn sample(run: &Run, context: &Context, target: TargetId) -> Result<Dump> {
    let link = run.link_of(target)?;
    if link.dialect.profile().dumps {
        let mut dump = ask_for_dump(run, context, target, &*link.dialect)?;
        for thread in dump.threads.iter_mut().chain(&mut dump.tasks) {
            stack::localize(&link.path_map, &mut thread.frames);
        }
        return Ok(dump);
    }
    let Some(thread) = stack::any_thread(run, context, target) else {
        return Ok(Dump::default());
    };
    let (sampler, sampled) = bounded(1);
    if !run.update(|state| state.sample(target, thread, sampler)) {
        return read_stacks(run, context, target);
    }
    match context.receive(&sampled, Instant::now() + PAUSE)? {
        Some(dump) => dump,
        None => {
            Err(error!("A process could not be interrupted, so its stacks are missing: it is blocked in native code."))
        }
    }
}

fn ask_for_dump(run: &Run, context: &Context, target: TargetId, dialect: &dyn Dialect) -> Result<Dump> {
    let pid = run.read(|state| Some(state.target(target)?.process()?.pid));
    let Some(pid) = pid.filter(|_| dialect.profile().dumps_on_signal) else {
        return run.ask(context, target, &GetDump {});
    };
    let answer = run.answer(context, run.send(target, &GetDump {}), Instant::now() + PAUSE);
    if answer.is_ok() || !dialect.signal_for_dump(pid) {
        return answer;
    }
    let deadline = Instant::now() + PAUSE;
    while dialect.signalled_dump(pid).is_none() && Instant::now() < deadline {
        run.sleep(context, WRITING)?;
    }
    run.sleep(context, WRITING)?;
    dialect.signalled_dump(pid).map_or(answer, Ok)
}

/// Every stack of a target that is halted.
pub fn read_stacks(run: &Run, context: &Context, target: TargetId) -> Result<Dump> {
    let read = |thread: crate::dap::Thread| {
        let frames = stack::frames(run, context, target, thread.id, FRAMES).unwrap_or_default();
        ThreadDump { name: thread.name, frames, ..ThreadDump::default() }
    };
    Ok(Dump {
        threads: stack::threads(run, context, target)?.into_iter().take(MAX_THREADS).map(read).collect(),
        tasks: vec![],
    })
}
