//! The spellings of a path on this machine: the caller's, and the real one.

use std::path::{Path, PathBuf};

use crate::dap::StackFrame;
use crate::languages::Program;
use crate::os::{self, PathMap};
use crate::session::{Origin, Run};

/// Absolute, with links kept.
pub fn absolute(base: &Path, path: &str) -> PathBuf {
    base.join(path).components().collect()
}

pub fn real(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    os::real_path(path).ok().filter(|_| path.is_absolute()).unwrap_or_else(|| path.to_owned())
}

/// Maps real paths to the caller's way of writing them.
pub struct Spelling(PathMap);

impl Spelling {
    pub fn of(run: &Run) -> Self {
        let mut map = PathMap::default();
        run.read(|state| {
            for line in state.breakpoints().all().filter_map(|breakpoint| breakpoint.line()) {
                map.add(&line.real, &line.path);
            }
        });
        map.add(real(&run.recipe.cwd), &run.recipe.cwd);
        if let Origin::Launch { program: Program::Script { path, .. }, .. } = &run.recipe.origin {
            for given in path.ancestors().take(2) {
                map.add(real(given), given);
            }
        }
        Self(map)
    }

    pub fn file_of(&self, frame: &StackFrame) -> Option<String> {
        frame.path().map(|path| self.of_file(path))
    }

    pub fn of_file(&self, path: &str) -> String {
        let resolved = real(path);
        if self.0.covers(&resolved) { self.0.to_other(&resolved) } else { os::with_own_separators(path) }
    }
}
