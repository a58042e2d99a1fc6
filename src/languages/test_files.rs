//! Which files hold tests and their helpers, by the conventions of each language's runners.

use std::path::Path;

const FOLDERS: [&str; 7] = ["test", "tests", "spec", "specs", "__tests__", "__mocks__", "testdata"];
const STEMS: [&str; 3] = ["test", "tests", "conftest"];
const STEM_ENDS: [&str; 9] = ["_test", "_tests", "_unittest", "_spec", ".test", "-test", ".spec", "Test", "Tests"];

/// The folders that `file` shares with `cwd` do not count, since a whole project may lie in one named `tests`.
pub fn is_test_file(file: &Path, cwd: &Path) -> bool {
    let shared = file.iter().zip(cwd).take_while(|(one, other)| one == other).count();
    let mut folders = file.parent().into_iter().flatten().skip(shared);
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    folders.any(|folder| FOLDERS.iter().any(|name| folder == *name))
        || STEMS.contains(&&*stem)
        || stem.starts_with("test_")
        || STEM_ENDS.iter().any(|end| stem.ends_with(end))
}
