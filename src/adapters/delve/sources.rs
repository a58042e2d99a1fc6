//! Whose code a file is, and where it is on this machine. A Go binary writes its paths with `/` on every system.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::api::Frame;
use super::names::{declaration_end, first_defer, quote_pattern};
use super::rpc::Rpc;
use crate::error::Result;
use crate::json::json;
use crate::os;

const MAX_SOURCE_BYTES: u64 = 4 << 20;

pub struct Sources {
    /// The standard library's folder as the binary spells it. Empty for a build with `-trimpath`.
    standard: String,
    roots: Vec<PathBuf>,
    /// By a variable's file, line and name. Each step of a trace asks for the same ones.
    declaration_ends: RefCell<HashMap<(String, i64, String), Option<i64>>>,
    /// By a frame's address.
    first_defers: RefCell<HashMap<u64, Option<i64>>>,
}

impl Sources {
    pub fn new(rpc: &Rpc, roots: Vec<PathBuf>) -> Result<Self> {
        let file = rpc.locate("runtime.main")?.file;
        let standard = file.strip_suffix("runtime/proc.go");
        let (declaration_ends, first_defers) = Default::default();
        Ok(Self { standard: standard.unwrap_or_default().to_owned(), roots, declaration_ends, first_defers })
    }

    /// Whether the file is neither generated, nor in the standard library, the module cache or a vendor folder.
    pub fn is_users(&self, file: &str) -> bool {
        let standard = match file.split('/').next() {
            // Trimmed paths start with the module's name, and the standard library's have no dot.
            Some(first) if self.standard.is_empty() && !first.is_empty() => {
                !first.contains('.') && self.search(file, first).is_none()
            }
            _ => !self.standard.is_empty() && file.starts_with(&self.standard),
        };
        let is_vendor =
            |(at, folder): (usize, &str)| Path::new(&file[..at + folder.len()]).join("modules.txt").exists();
        let is_library = standard || file.contains("@v") || file.match_indices("/vendor/").any(is_vendor);
        !is_library && file.ends_with(".go") && !file.ends_with("_testmain.go")
    }

    /// The import paths of most packages that are not the user's, as their folders show them.
    pub fn library_packages(&self, rpc: &Rpc) -> Result<HashSet<String>> {
        let files: Vec<String> = rpc.get("ListSources", json!({"Filter": r"\.go$"}), "Sources")?;
        let package = |file: &String| {
            let (folder, _) = file.rsplit_once('/')?;
            let folder = folder.strip_prefix(&self.standard).unwrap_or(folder);
            let folder = folder.rsplit("/vendor/").next()?.rsplit("/pkg/mod/").next()?;
            let parts: Vec<&str> = folder.split('/').filter_map(|part| part.split('@').next()).collect();
            Some(parts.join("/"))
        };
        Ok(files.iter().filter(|file| !self.is_users(file)).filter_map(package).collect())
    }

    /// The file in a root that is the module called `module`.
    fn search(&self, file: &str, module: &str) -> Option<PathBuf> {
        let declares = |text: String| text.lines().any(|line| line.split_whitespace().eq(["module", module]));
        let root = self.roots.iter().find(|root| fs::read_to_string(root.join("go.mod")).is_ok_and(declares))?;
        Some(root.join(file.strip_prefix(module)?.trim_start_matches('/')))
    }

    /// A user's file that was built elsewhere is taken to be the one under a root that shares most of its path.
    pub fn local(&self, file: &str) -> PathBuf {
        if (Path::new(file).is_absolute() && Path::new(file).exists()) || !self.is_users(file) {
            return file.into();
        }
        let tails = file.match_indices('/').map(|(at, _)| &file[at + 1..]);
        let mut places = tails.flat_map(|tail| self.roots.iter().map(move |root| root.join(tail)));
        places.find(|place| place.is_file()).unwrap_or_else(|| file.into())
    }

    /// The same, with links resolved.
    pub fn real(&self, file: &str) -> PathBuf {
        let local = self.local(file);
        os::real_path(&local).unwrap_or(local)
    }

    pub fn text(&self, file: &str) -> Option<String> {
        let mut text = String::new();
        os::open_regular(&self.local(file)).ok()?.take(MAX_SOURCE_BYTES).read_to_string(&mut text).ok()?;
        Some(text)
    }

    pub fn declaration_end(&self, file: &str, line: i64, name: &str) -> Option<i64> {
        let find = || declaration_end(&self.text(file)?, line, name);
        *self.declaration_ends.borrow_mut().entry((file.to_owned(), line, name.to_owned())).or_insert_with(find)
    }

    /// The line of the function's first `defer`, if the frame is at its closing brace.
    pub fn first_defer(&self, rpc: &Rpc, frame: &Frame) -> Option<i64> {
        let find = || {
            let start = rpc.locate(&format!("*{:#x}", frame.function.entry)).ok()?.line;
            first_defer(&self.text(&frame.file)?, start, frame.line)
        };
        *self.first_defers.borrow_mut().entry(frame.pc).or_insert_with(find)
    }

    /// The binary's spelling of a file on this machine.
    pub fn as_built(&self, rpc: &Rpc, path: &str) -> Result<Option<String>> {
        let filter = format!("/{}$", quote_pattern(os::file_name(path)));
        let mut files: Vec<String> = rpc.get("ListSources", json!({"Filter": filter}), "Sources")?;
        let real = os::real_path(path).ok();
        files.retain(|file| file == path || (real.is_some() && os::real_path(self.local(file)).ok() == real));
        Ok(files.into_iter().min_by_key(|file| (file != path, file.len())))
    }
}
