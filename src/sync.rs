//! Small helpers for threads and locks.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use crate::error::{Attempt, Result};

/// Locks a mutex even if a panicking call held it, so that one fault does not spread to later calls.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a named thread. Running out of threads is an error, not a panic.
pub fn spawn<T>(name: &str, body: impl FnOnce() -> T + Send + 'static) -> Result<JoinHandle<()>> {
    // Boxed, so that the binary holds one copy of the code that starts a thread.
    let body: Box<dyn FnOnce() + Send> = Box::new(|| drop(body()));
    thread::Builder::new().name(name.to_owned()).spawn(body).attempt(format_args!("start the {name} thread"))
}

/// Runs `body`, and turns a panic in it into an error.
pub fn contain<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    let fault = |_| Err(crate::Error::new("The debugger hit an internal fault; its log has the details. Try again."));
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).unwrap_or_else(fault)
}
