//! The scripts that `js/rewrite.cjs` has rewritten: which of the user's functions and lines their numbers stand for.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::protocol::Position;
use super::scripts::Script;
use crate::dap::observing::{Function, WantedCalls};
use crate::json::json;

/// A script's text before it was rewritten. Each position is a line and a column.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Unit {
    first_function: u32,
    first_place: u32,
    functions: Vec<Outlined>,
    /// Each with the index of its function.
    places: Vec<(u32, u32, usize)>,
    /// Each with its length.
    insertions: Vec<(u32, u32, u32)>,
    /// By index, once the script has been compiled. What a compiler added is `None`.
    #[serde(skip)]
    written: Option<Vec<Option<Written>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outlined {
    name: String,
    needs_line: bool,
    is_test: bool,
    may_be_helper: bool,
    at: (u32, u32),
}

/// A function in the user's source.
struct Written {
    function: Function,
    /// Each place's index and original position.
    places: Vec<(u32, Position)>,
    /// The core has been told of it.
    is_told: bool,
}

#[derive(Default)]
pub struct Units(pub HashMap<u64, Unit>);

impl Unit {
    pub fn is_resolved(&self) -> bool {
        self.written.is_some()
    }

    /// `script` must still have the map of the text as it was.
    pub fn resolve(&mut self, script: &Script, is_user_file: &dyn Fn(&Path) -> bool) {
        let origin = |line, column| script.origin(script.to_v8(Position { line, column }));
        let mut written = Vec::new();
        for (Outlined { name, needs_line, is_test, at, .. }, id) in self.functions.iter().zip(self.first_function..) {
            written.push(origin(at.0, at.1).filter(|(file, _)| is_user_file(file)).map(|(file, start)| {
                let line = i64::from(start.line) + 1;
                let name = if *needs_line { format!("{name}@{line}") } else { name.clone() };
                let short = file.ancestors().nth(2).and_then(|above| file.strip_prefix(above).ok()).unwrap_or(file);
                let qualified = Some(format!("{}:{name}", short.display()));
                let (file, is_test) = (file.to_owned(), *is_test);
                let function = Function { id, name, qualified, file, line, last_line: None, is_test };
                Written { function, places: vec![], is_told: false }
            }));
        }
        for ((line, column, owner), index) in self.places.iter().zip(0..) {
            if let Some(Some(owner)) = written.get_mut(*owner)
                && let Some((file, position)) = origin(*line, *column)
                && file == owner.function.file
            {
                owner.places.push((index, position));
            }
        }
        // Babel maps the whole of each helper that it adds to one place of the user's.
        for (Outlined { may_be_helper, at, .. }, written) in self.functions.iter().zip(&mut written) {
            let start = origin(at.0, at.1).map(|(_, start)| start);
            written.take_if(|it| *may_be_helper && it.places.iter().all(|(_, place)| Some(*place) == start));
        }
        self.written = Some(written);
    }

    /// Makes the script's source map fit its rewritten text.
    pub fn shift(&self, script: &mut Script) {
        let in_v8 = |&(line, column, length): &(u32, u32, u32)| (script.to_v8(Position { line, column }), length);
        let insertions: Vec<_> = self.insertions.iter().map(in_v8).collect();
        if let Some(map) = &mut script.map {
            map.shift(&insertions);
        }
    }

    /// What `choose` in `js/recorder.cjs` takes.
    pub fn choice(&self, calls: &WantedCalls) -> Value {
        let (mut recorded, mut wanted, mut marks) = (vec![], vec![], Vec::<u32>::new());
        for Written { function, places, .. } in self.written.iter().flatten().flatten() {
            if !calls.files.is_empty() && !calls.files.iter().any(|file| function.file.starts_with(file)) {
                continue;
            }
            let index = function.id - self.first_function;
            recorded.push(index);
            for it in calls.wanted.iter().filter(|it| it.line == function.line && it.file == function.file) {
                wanted.push(index);
                marks.extend(places.iter().filter(|(_, at)| i64::from(at.line) + 1 == it.mark).map(|(index, _)| index));
            }
        }
        let room = calls.limit / 2 / calls.wanted.len().max(1);
        json!({"recorded": recorded, "wanted": wanted, "marks": marks, "room": room})
    }
}

impl Units {
    /// The body of an `mcpCode` for those of these functions, and of these places' functions, that are new to the core.
    pub fn untold(&mut self, functions: &[u32], places: &[u32]) -> Option<Value> {
        let (mut new_functions, mut new_places) = (vec![], vec![]);
        for Unit { first_function, first_place, places: all, written, .. } in self.0.values_mut() {
            let Some(written) = written else { continue };
            let owners = places.iter().filter_map(|id| Some(all.get(id.checked_sub(*first_place)? as usize)?.2));
            let named = functions.iter().filter_map(|id| Some(id.checked_sub(*first_function)? as usize));
            for index in owners.chain(named) {
                let Some(Some(it @ Written { is_told: false, .. })) = written.get_mut(index) else { continue };
                it.is_told = true;
                let id = it.function.id;
                new_places
                    .extend(it.places.iter().map(|(index, at)| [*first_place + index, id, at.line.saturating_add(1)]));
                new_functions.push(it.function.clone());
            }
        }
        (!new_functions.is_empty()).then(|| json!({"functions": new_functions, "places": new_places}))
    }
}
