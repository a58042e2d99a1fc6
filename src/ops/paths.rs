//! The spellings of a path: the caller's, the real one, and the one that a remote program knows.

use std::path::{Path, PathBuf};

use crate::languages::Program;
use crate::session::{Origin, Run};

/// Absolute, with links kept.
pub fn absolute(base: &Path, path: &str) -> PathBuf {
    base.join(path).components().collect()
}

pub fn real(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    path.canonicalize().ok().filter(|_| path.is_absolute()).unwrap_or_else(|| path.to_owned())
}

/// Moves `path` by the pair with the longest matching start.
fn rebase<'a>(pairs: impl Iterator<Item = (&'a Path, &'a Path)>, path: &Path) -> String {
    let matches = pairs.filter_map(|(from, to)| Some((path.strip_prefix(from).ok()?, to)));
    let moved =
        matches.min_by_key(|(rest, _)| rest.as_os_str().len()).map(|(rest, to)| to.join(rest).components().collect());
    moved.unwrap_or_else(|| path.to_owned()).to_string_lossy().into_owned()
}

/// Pairs of a real path and the caller's way of writing it.
pub struct Spelling(Vec<(PathBuf, PathBuf)>);

impl Spelling {
    pub fn of(run: &Run) -> Self {
        let mut pairs: Vec<_> = run.read(|state| {
            state
                .breakpoints()
                .filter_map(|wanted| wanted.line().map(|line| (line.real.clone(), line.path.clone())))
                .collect()
        });
        let mut given = vec![run.recipe.cwd.as_path()];
        if let Origin::Launch { program: Program::Script { path, .. }, .. } = &run.recipe.origin {
            given.extend(path.ancestors().take(2));
        }
        pairs.extend(given.into_iter().map(|path| (real(path), path.to_owned())));
        Self(pairs)
    }

    pub fn spell(&self, path: &str) -> String {
        let resolved = real(path);
        if !self.0.iter().any(|(real, _)| resolved.starts_with(real)) {
            return path.to_owned();
        }
        rebase(self.0.iter().map(|(real, given)| (real.as_path(), given.as_path())), &resolved)
    }
}
