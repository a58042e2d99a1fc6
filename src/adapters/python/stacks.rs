//! The stacks of a process in which C code holds the GIL, as Python's `faulthandler` writes them.

use std::fs;
use std::path::Path;

use crate::dap::extension::{Dump, ThreadDump};
use crate::dap::{Source, StackFrame};
use crate::os;

/// Has the process write its stacks. False if it does not offer them.
pub fn request(boot: &Path, pid: u32) -> bool {
    let file = fs::OpenOptions::new().write(true).truncate(true).open(boot.join(format!("stacks-{pid}")));
    file.is_ok() && os::signal_urgent(pid).is_ok()
}

pub fn read(boot: &Path, pid: u32) -> Option<Dump> {
    let text = os::read_text(&boot.join(format!("stacks-{pid}")), 16).ok()?;
    let threads: Vec<_> = text.split("\n\n").filter_map(thread).collect();
    (!threads.is_empty()).then_some(Dump { threads, tasks: vec![] })
}

/// From `Thread 0x7f… (most recent call first):` and a line for each frame. None for one of the debugger's threads.
fn thread(text: &str) -> Option<ThreadDump> {
    let id = text.split_whitespace().find(|word| word.starts_with("0x"))?;
    let mut frames: Vec<_> = text.lines().filter_map(frame).collect();
    if frames.last()?.name == "run_own_thread" {
        return None;
    }
    frames.retain(|frame| frame.path().is_some_and(|path| !is_debugger(path)));
    Some(ThreadDump { name: format!("Thread {id}"), frames, ..ThreadDump::default() })
}

fn is_debugger(path: &str) -> bool {
    path.starts_with("<mcp-debugger ") || os::is_inside(path, &["_mcp_debugger"])
}

/// From `  File "/app/a.py", line 2 in main`.
fn frame(text: &str) -> Option<StackFrame> {
    let (path, rest) = text.strip_prefix("  File \"")?.rsplit_once("\", line ")?;
    let (line, name) = rest.split_once(" in ")?;
    let path = unescaped(path);
    let is_library = Path::new(&path).iter().filter_map(|part| part.to_str()).any(|folder| {
        folder.ends_with("-packages") || folder.strip_prefix("python3.").is_some_and(|rest| !rest.contains('.'))
    });
    Some(StackFrame {
        id: 0,
        name: unescaped(name),
        source: Some(Source::at(path)),
        line: line.parse().ok()?,
        column: 1,
        presentation_hint: is_library.then(|| "subtle".to_owned()),
    })
}

/// What is not ASCII is written as `\xe9`, `\u9879` or `\U0001f40d`.
fn unescaped(text: &str) -> String {
    let letter = |part: &str| {
        let end = [('x', 3), ('u', 5), ('U', 9)].into_iter().find(|(mark, _)| part.starts_with(*mark))?.1;
        let letter = char::from_u32(u32::from_str_radix(part.get(1..end)?, 16).ok()?)?;
        Some(format!("{letter}{}", &part[end..]))
    };
    let mut parts = text.split('\\');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + &letter(part).unwrap_or_else(|| format!("\\{part}")))
}
