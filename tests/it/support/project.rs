//! Programs to debug: those under tests/programs, and temporary folders.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs, process};

/// The absolute path of a file or folder under tests/programs.
#[track_caller]
pub fn program(relative: &str) -> String {
    let path = format!("{}/tests/programs/{relative}", env!("CARGO_MANIFEST_DIR"));
    assert!(Path::new(&path).exists(), "{path} does not exist");
    spelled(path)
}

/// An absolute path as the system writes it: on Windows, with a drive and backslashes.
pub fn spelled(path: String) -> String {
    if cfg!(windows) { std::path::absolute(path).unwrap().to_str().unwrap().to_owned() } else { path }
}

/// The number of the only line of `file` that holds `marker`.
#[track_caller]
pub fn line_of(file: impl AsRef<Path>, marker: &str) -> u64 {
    let text = String::from_utf8_lossy(&fs::read(&file).expect("read the program")).into_owned();
    let found: Vec<u64> = (1..).zip(text.lines()).filter(|(_, line)| line.contains(marker)).map(|(n, _)| n).collect();
    assert_eq!(found.len(), 1, "{marker:?} is on lines {found:?} of {}", file.as_ref().display());
    found[0]
}

/// A temporary folder outside the checkout, removed when dropped. Paths are strings, ready for `json!`.
pub struct Project(PathBuf);

impl Project {
    pub fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("debugged-{}-{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let root = env::temp_dir().canonicalize().unwrap().join(name);
        let root = PathBuf::from(root.to_str().unwrap().trim_start_matches(r"\\?\"));
        let _ = fs::remove_dir_all(&root);
        fs::create_dir(&root).unwrap();
        Self(root)
    }

    /// A copy of a folder under tests/programs.
    pub fn copy_of(relative: &str) -> Self {
        let project = Self::new();
        copy(Path::new(&program(relative)), &project.0);
        project
    }

    pub fn root(&self) -> &str {
        self.0.to_str().unwrap()
    }

    pub fn path(&self, relative: &str) -> String {
        spelled(format!("{}/{relative}", self.root()))
    }

    /// Writes a file, with any folders above it, and gives its path.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(relative);
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes a file that can be run.
    #[cfg(unix)]
    pub fn script(&self, relative: &str, content: &str) -> String {
        let path = self.write(relative, content);
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        path
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy(&entry.path(), &to.join(entry.file_name()));
        } else {
            // `cargo install --git` would take any Cargo.toml in the repository for a package to choose from.
            let name = entry.file_name().into_string().unwrap().replace("Cargo.toml.in", "Cargo.toml");
            fs::copy(entry.path(), to.join(name)).unwrap();
        }
    }
}
