//! Passes what is piped or redirected into a question on to the program.

use std::io::{self, BufRead, IsTerminal, Read};
use std::thread;
use std::time::Duration;

use crossbeam_channel::bounded;

use super::Fallible;

const MAX_MIB: u64 = 16;
/// An agent's shell may leave stdin open with nothing ever to come.
const FIRST_BYTE: Duration = Duration::from_millis(200);
const LAST_BYTE: Duration = Duration::from_secs(60);

/// With `None` the program's stdin stays open, and the answer says so if it waits there.
pub fn read() -> Fallible<Option<String>> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let ((began, beginning), (ended, end)) = (bounded(1), bounded(1));
    thread::Builder::new().name("stdin".to_owned()).spawn(move || {
        let mut input = io::stdin().lock().take((MAX_MIB << 20) + 1);
        let _ = began.send(input.fill_buf().is_ok());
        let _ = ended.send(io::read_to_string(input));
    })?;
    if beginning.recv_timeout(FIRST_BYTE) != Ok(true) {
        return Ok(None);
    }
    let cause = match end.recv_timeout(LAST_BYTE) {
        Ok(Ok(text)) if text.len() as u64 <= MAX_MIB << 20 => return Ok(Some(text)),
        Ok(Ok(_)) => format!("it is over {MAX_MIB} MiB"),
        Ok(Err(cause)) => cause.to_string(),
        Err(_) => format!("it did not end within {} s", LAST_BYTE.as_secs()),
    };
    Err(format!("Cannot pass stdin on: {cause}. Redirect it inside the command, as in -- './prog < FILE'.").into())
}
