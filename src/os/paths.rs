//! How this system writes paths and lists of them. No other module assumes `/` or `:`.

use std::io;
use std::path::{self, Path, PathBuf};

use super::IS_WINDOWS;

/// Between the entries of `PATH` and its like.
pub(super) const LIST_SEPARATOR: &str = if IS_WINDOWS { ";" } else { ":" };
/// What Windows can start as a process.
pub(super) const PROGRAM_EXTENSIONS: [&str; 4] = ["exe", "com", "bat", "cmd"];

/// The last part of a path or a command's word.
pub fn file_name(path: &str) -> &str {
    path.rsplit(path::is_separator).next().unwrap_or(path)
}

/// The name that a program is known by: its file's, without the extension that it has on Windows.
pub fn program_name(path: &str) -> &str {
    let name = file_name(path);
    match name.rsplit_once('.') {
        Some((stem, extension)) if IS_WINDOWS && PROGRAM_EXTENSIONS.contains(&&*extension.to_ascii_lowercase()) => stem,
        _ => name,
    }
}

/// The one spelling of a file: absolute, without links, and in the letter case that it has on disk.
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let real = path.as_ref().canonicalize()?;
    // Windows answers with `\\?\C:\…` or `\\?\UNC\host\…`, which no runtime reports and many do not accept.
    Ok(match real.to_str().and_then(|text| text.strip_prefix(r"\\?\")) {
        Some(rest) if rest.starts_with(r"UNC\") => format!(r"\{}", &rest[3..]).into(),
        Some(rest) if rest.get(1..2) == Some(":") => rest.into(),
        _ => real,
    })
}

/// Go and Ruby write `/` on every system. This gives the path as the system does. One without a drive is another system's, and stays as it is.
pub fn with_own_separators(path: &str) -> String {
    if Path::new(path).is_absolute() { path.replace('/', path::MAIN_SEPARATOR_STR) } else { path.to_owned() }
}

/// Whether a command's word names a file by its folder, so that it is not looked for on `PATH`.
pub fn has_folder(word: &str) -> bool {
    word.contains(path::is_separator)
}

/// The folder to resolve against where there is no project, so that nothing is found by the server's own folder.
pub fn root_folder() -> &'static Path {
    Path::new(path::MAIN_SEPARATOR_STR)
}

/// Whether these folders, in this order, are somewhere above the file.
pub fn is_inside(path: &str, folders: &[&str]) -> bool {
    let parts: Vec<&str> = path.split(path::is_separator).collect();
    parts[..parts.len() - 1].windows(folders.len()).any(|window| window == folders)
}

/// A list such as `PATH` or a class path. Empty entries are left out.
pub fn join_path_list<S: AsRef<str>>(entries: impl IntoIterator<Item = S>) -> String {
    let entries: Vec<S> = entries.into_iter().filter(|entry| !entry.as_ref().is_empty()).collect();
    entries.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(LIST_SEPARATOR)
}

pub fn split_path_list(list: &str) -> impl Iterator<Item = &str> {
    list.split(LIST_SEPARATOR).filter(|entry| !entry.is_empty())
}

/// Pairs of a folder on this machine and the same folder under another name, such as the one that a program in a
/// container knows. A path moves by the pair with the longest matching start, and stays as it is without one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PathMap(Vec<(PathBuf, PathBuf)>);

impl PathMap {
    pub fn add(&mut self, local: impl Into<PathBuf>, other: impl Into<PathBuf>) {
        self.0.push((local.into(), other.into()));
    }

    pub fn covers(&self, local: &Path) -> bool {
        self.0.iter().any(|(folder, _)| local.starts_with(folder))
    }

    pub fn to_other(&self, local: &Path) -> String {
        rebase(self.0.iter().map(|(local, other)| (local, other)), local)
    }

    pub fn to_local(&self, other: &Path) -> String {
        rebase(self.0.iter().map(|(local, other)| (other, local)), other)
    }
}

impl FromIterator<(PathBuf, PathBuf)> for PathMap {
    fn from_iter<I: IntoIterator<Item = (PathBuf, PathBuf)>>(pairs: I) -> Self {
        Self(pairs.into_iter().collect())
    }
}

fn rebase<'a>(pairs: impl Iterator<Item = (&'a PathBuf, &'a PathBuf)>, path: &Path) -> String {
    let matches = pairs.filter_map(|(from, to)| Some((path.strip_prefix(from).ok()?, to)));
    match matches.min_by_key(|(rest, _)| rest.as_os_str().len()) {
        Some((rest, to)) => {
            let moved = to.join(rest).components().collect::<PathBuf>().to_string_lossy().into_owned();
            // From Windows, the other side may well be Linux.
            if to.to_string_lossy().starts_with('/') { moved.replace(path::MAIN_SEPARATOR, "/") } else { moved }
        }
        None => path.to_string_lossy().into_owned(),
    }
}
