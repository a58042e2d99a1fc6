//! Asks a quick program a question, outside any run.

use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use crossbeam_channel::bounded;

use super::Command;
use crate::sync;

const MAX_OUTPUT: u64 = 32 << 20;

/// Its stdout, if it closes that in time.
pub fn output_of(command: &Command, timeout: Duration) -> Option<String> {
    let (program, args) = command.words.split_first()?;
    let mut builder = std::process::Command::new(program);
    builder.args(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command.apply_env(&mut builder);
    if let Some(cwd) = &command.cwd {
        builder.current_dir(cwd);
    }
    let mut child = builder.spawn().ok()?;
    let (stdout, (done, printed)) = (child.stdout.take(), bounded(1));
    let read = move || {
        let mut bytes = vec![];
        stdout.is_some_and(|stdout| stdout.take(MAX_OUTPUT).read_to_end(&mut bytes).is_ok() && done.send(bytes).is_ok())
    };
    let bytes = sync::spawn("query", read).ok().and_then(|_| printed.recv_timeout(timeout).ok());
    let _ = child.kill();
    let _ = child.wait();
    Some(String::from_utf8_lossy(&bytes?).into_owned())
}
