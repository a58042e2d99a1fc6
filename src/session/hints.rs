//! The hints that a session has given, so that none is repeated, also after a restart.

use std::sync::Mutex;

use crate::sync::lock;

#[derive(Default)]
pub struct Hints(Mutex<Vec<&'static str>>);

impl Hints {
    /// `None` after the first time.
    pub fn once(&self, hint: &'static str) -> Option<&'static str> {
        let mut given = lock(&self.0);
        let new = (!given.contains(&hint)).then_some(hint);
        given.extend(new);
        new
    }
}
