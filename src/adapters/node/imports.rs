//! Finds the module that `helper` stands for in a function breakpoint such as `helper.doWork`.

use std::path::{Path, PathBuf};

use super::encoding::normalize;
use super::protocol::{Location, Position};
use super::target::Target;

impl Target {
    /// Whether the script is a module that is called `name`, or that one of the user's scripts imports as `name`.
    pub fn is_module_named(&mut self, script_id: &str, name: &str) -> bool {
        let Some(module) = self.scripts.get(script_id).and_then(|script| script.path.as_deref()).map(stem) else {
            return false;
        };
        module.ends_with(name)
            || self.user_script_ids().iter().any(|id| self.imported_as(id, name).iter().any(|it| module.ends_with(it)))
    }

    /// What the script imports as `name`: the stems of files, or for a package, the end of one.
    pub fn imported_as(&mut self, script_id: &str, name: &str) -> Vec<PathBuf> {
        let Some((outline, _)) = self.outline(&Location::new(script_id, Position::default())) else { return vec![] };
        let folder = self.scripts.get(script_id).and_then(|script| script.path.as_deref()?.parent());
        let resolve = |specifier: &str| match folder {
            Some(folder) if specifier.starts_with('.') => stem(&normalize(&folder.join(specifier))),
            _ => stem(Path::new(specifier)),
        };
        outline.imports_of(name).into_iter().map(resolve).collect()
    }
}

/// The path without what an import may leave out or spell otherwise: its extension, and a last `index`.
pub fn stem(path: &Path) -> PathBuf {
    let is_script =
        path.extension().and_then(|it| it.to_str()).is_some_and(|it| it.contains("js") || it.contains("ts"));
    let mut stem = if is_script { path.with_extension("") } else { path.to_owned() };
    if stem.ends_with("index") {
        stem.pop();
    }
    stem
}
