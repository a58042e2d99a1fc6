//! The scripts that a thread has loaded: whose they are, and which source lines their positions stand for.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::Deserialize;

use super::encoding::url_to_path;
use super::outline::{Outline, Spot};
use super::protocol::{CallFrame, Location, Position, ScriptParsed, StackTrace};
use super::runners::Runner;
use super::source_map::SourceMap;
use super::target::Target;
use crate::json::json;
use crate::os;

/// What the URL of a module starts with that a webpack bundle gives to `eval`.
pub const WEBPACK_URL: &str = "webpack";

#[derive(Default)]
pub struct Script {
    pub url: String,
    pub hash: String,
    pub path: Option<PathBuf>,
    pub context: i64,
    pub map: Option<SourceMap>,
    /// What V8 adds to positions in the text: lines, and columns on the first line.
    pub offset: (i64, i64),
    pub end: Position,
    pub outline: Option<Rc<Outline>>,
    /// The test runner that it is part of.
    pub runner: Option<Runner>,
    /// Its tests have been given the breakpoints of `waits.rs`.
    pub has_waits: bool,
    /// It evaluates modules that have no source maps, and the user has been told so.
    pub has_unmapped_modules: bool,
}

impl Script {
    /// Whether these folders, in this order, are somewhere above its file.
    pub fn is_inside(&self, folders: &[&str]) -> bool {
        self.path.as_ref().is_some_and(|path| os::is_inside(&path.to_string_lossy(), folders))
    }

    /// The index of `path` among the sources of the map.
    pub fn source_index(&self, path: &Path) -> Option<usize> {
        self.map.as_ref()?.sources.iter().position(|source| source == path)
    }

    pub fn has_code_of(&self, path: &Path) -> bool {
        self.path.as_deref() == Some(path) || self.source_index(path).is_some()
    }

    /// The file and position that the user knows. `None` for code that a compiler added, or that has no file.
    pub fn origin(&self, position: Position) -> Option<(&Path, Position)> {
        let Some(map) = &self.map else { return Some((self.path.as_deref()?, position)) };
        map.origin(position).map(|origin| (map.sources[origin.source].as_path(), origin.position))
    }

    pub fn to_text(&self, position: Position) -> Position {
        let on_first_line = i64::from(position.line) == self.offset.0;
        shift(position, -self.offset.0, if on_first_line { -self.offset.1 } else { 0 })
    }

    pub fn to_v8(&self, position: Position) -> Position {
        shift(position, self.offset.0, if position.line == 0 { self.offset.1 } else { 0 })
    }
}

fn shift(position: Position, lines: i64, columns: i64) -> Position {
    let add = |number: u32, more: i64| u32::try_from(i64::from(number) + more).unwrap_or(0);
    Position { line: add(position.line, lines), column: add(position.column, columns) }
}

pub fn is_library(path: &Path) -> bool {
    path.components().any(|part| part.as_os_str() == "node_modules")
}

impl Target {
    pub fn on_script(&mut self, parsed: ScriptParsed) {
        let ScriptParsed { script_id, url, hash, source_map_url, is_module, .. } = parsed;
        // A `vm.Script` is announced each time that it is run.
        if url.is_empty() || (self.observing.rewrites && self.is_known(&script_id, parsed.execution_context_id)) {
            return;
        }
        let mut path = url_to_path(&url).filter(|path| !path.starts_with(&self.settings.options.scratch));
        let mut is_own = path.as_deref().is_some_and(|path| self.is_user_file(path));
        let mut map = None;
        if is_own && let Some(path) = &mut path {
            if let Some(real) = os::real_path(&path).ok().or_else(|| self.file_misspelled_as(path)) {
                *path = real;
            }
            if !source_map_url.is_empty() {
                map = self.read_map(&source_map_url, path);
            }
        }
        if url.starts_with(WEBPACK_URL) && path.is_none() && self.is_user_file(Path::new(&url)) {
            map = self.read_map_of_eval(&source_map_url, &parsed.stack_trace);
            path = map.as_ref().and_then(|map| map.sources.first().cloned());
            is_own = path.is_some();
        }
        let mut script = Script {
            url,
            hash,
            path,
            context: parsed.execution_context_id,
            map,
            offset: (parsed.start_line, parsed.start_column),
            end: shift(Position::default(), parsed.end_line, parsed.end_column),
            ..Script::default()
        };
        script.runner = Runner::of(&script);
        self.note_script_for_exceptions(&script, is_module, is_own);
        self.note_script_for_clocks(&script);
        if is_own {
            self.note_script_for_observing(&mut script, parsed.length);
        }
        self.scripts.insert(script_id.clone(), script);
        self.bind_in_new_script(&script_id);
        if is_own {
            self.plant_entry(&script_id);
        }
    }

    fn is_known(&self, script_id: &str, context: i64) -> bool {
        self.scripts.get(script_id).is_some_and(|script| script.context == context)
    }

    /// The file whose name Node has turned into `path` on the way through a URL.
    fn file_misspelled_as(&mut self, path: &Path) -> Option<PathBuf> {
        // An attached program may be on another machine, and does not wait for us.
        if self.settings.attach.is_some() {
            return None;
        }
        let files = Vec::<String>::deserialize(self.ask_runtime("oddFiles", json!([])).ok()?).ok()?;
        let is_it = |file: &String| Path::new(&file.replace('\\', "/").replace(['\t', '\r', '\n'], "")) == path;
        files.into_iter().find(is_it).map(PathBuf::from)
    }

    /// For a module that a webpack bundle gives to `eval`. Its map is read as if it were the bundle's.
    fn read_map_of_eval(&mut self, url: &str, compiled_by: &StackTrace) -> Option<SourceMap> {
        let bundle = self.scripts.get_mut(&compiled_by.frames().first()?.location.script_id)?;
        let path = bundle.path.clone()?;
        if !url.is_empty() {
            return self.read_map(url, &path);
        }
        if !std::mem::replace(&mut bundle.has_unmapped_modules, true) {
            let path = path.display();
            self.client.warn(&format!(
                "The modules in {path} have no source maps. Build it with the devtool `eval-source-map` or `source-map` \
                 to debug their sources."
            ));
            self.report_blind(&format!("Breakpoints in the sources of {path} cannot be set."));
        }
        None
    }

    fn read_map(&mut self, url: &str, script: &Path) -> Option<SourceMap> {
        let path_map = &self.settings.options.path_map;
        let problem = match SourceMap::load(url, Path::new(&path_map.to_local(script))) {
            // A program on another machine has none of its files here.
            Ok(map) if script.exists() && !map.sources.iter().any(|source| source.exists()) => {
                format!("its source {} does not exist", map.sources.first()?.display())
            }
            Ok(mut map) => {
                for source in &mut map.sources {
                    *source = match path_map.covers(source) {
                        true => path_map.to_other(source).into(),
                        false => os::real_path(&source).unwrap_or_else(|_| source.clone()),
                    };
                }
                self.ignored_sources.extend(map.ignored.iter().map(|index| map.sources[*index].clone()));
                return Some(map);
            }
            Err(cause) => cause,
        };
        if !is_library(script) {
            let script = script.display();
            self.client.warn(&format!(
                "Cannot use the source map of {script}: {problem}. That file is debugged as generated; rebuild it to \
                 debug its source."
            ));
            self.report_blind(&format!("Breakpoints in the sources of {script} cannot be set."));
        }
        None
    }

    pub fn is_user_file(&self, path: &Path) -> bool {
        let is_foreign = is_library(path) || self.ignored_sources.contains(path);
        !self.settings.options.just_my_code || !is_foreign || self.breakpoints.files().any(|file| file == path)
    }

    pub fn user_script_ids(&self) -> Vec<String> {
        let is_own = |script: &Script| script.path.as_deref().is_some_and(|path| self.is_user_file(path));
        self.scripts.iter().filter(|(_, script)| is_own(script)).map(|(id, _)| id.clone()).collect()
    }

    /// Whether the code is the user's, even if a compiler added it.
    pub fn is_user_code(&self, location: &Location) -> bool {
        self.scripts.get(&location.script_id).is_some_and(|script| {
            let path = script.origin(location.position).map(|(path, _)| path).or(script.path.as_deref());
            path.is_some_and(|path| self.is_user_file(path))
        })
    }

    /// Whether the code's file is in an installed package.
    pub fn is_in_package(&self, location: &Location) -> bool {
        self.scripts.get(&location.script_id).and_then(|script| script.path.as_deref()).is_some_and(is_library)
    }

    pub fn origin(&self, location: &Location) -> Option<(&Path, Position)> {
        self.scripts.get(&location.script_id)?.origin(location.position)
    }

    pub fn url(&self, location: &Location) -> &str {
        self.scripts.get(&location.script_id).map_or("", |script| &script.url)
    }

    pub fn spot(&mut self, frame: &CallFrame) -> Option<Spot> {
        let (outline, position) = self.outline(&frame.location)?;
        let script = self.scripts.get(&frame.location.script_id)?;
        let start = frame.function_location.as_ref().map(|start| script.to_text(start.position));
        Some(Spot::new(outline, start, position))
    }

    /// The outline of the location's script, and the position in its text.
    pub fn outline(&mut self, location: &Location) -> Option<(Rc<Outline>, Position)> {
        let script = self.scripts.get_mut(&location.script_id)?;
        if script.outline.is_none() {
            let answer = self.inspector.call("Debugger.getScriptSource", json!({"scriptId": location.script_id}));
            script.outline = Some(Rc::new(Outline::new(answer.ok()?["scriptSource"].as_str()?.to_owned())));
        }
        Some((script.outline.clone()?, script.to_text(location.position)))
    }
}
