//! Reads what a reply claims about variables, and holds it against a state of the twin.

use serde_json::Value;

use super::program::{Cell, Program, VariableId};
use super::truth::State;

/// Each way in which a reply differs from the truth, in words.
pub type Differences = Vec<String>;

pub const CONTAINERS: [&str; 2] = ["xs", "tree"];

/// The texts in a reply's object, by name.
pub fn entries(object: &Value) -> impl Iterator<Item = (&str, &str)> {
    let fields = object.as_object().into_iter().flatten();
    fields.map(|(name, value)| (name.as_str(), value.as_str().unwrap_or_default()))
}

/// The entries of `changed`, then those of `changedPaths`.
pub fn changes(step: &Value) -> impl Iterator<Item = (&str, &str)> {
    entries(&step["changed"]).chain(entries(&step["changedPaths"]))
}

pub fn container_of(path: &str) -> Option<&'static str> {
    let root = path.split(|letter: char| !letter.is_alphanumeric()).find(|word| !word.is_empty())?;
    CONTAINERS.into_iter().find(|name| *name == root)
}

/// The cells that `text` shows, as the value of a container or of a path into one.
pub fn cells(path: &str, text: &str) -> Vec<(Cell, i64)> {
    let number = |text: &str| {
        let digits = text.trim_start_matches([' ', ':', '=']);
        // A number that the cut has gone through is no number.
        digits.split(|letter: char| !letter.is_alphanumeric() && !"-…".contains(letter)).next()?.parse::<i64>().ok()
    };
    if container_of(path) == Some("tree") {
        let values: Vec<i64> = match text.parse() {
            Ok(value) => vec![value],
            Err(_) => text.split("value").skip(1).map_while(number).collect(),
        };
        return (path.matches("next").count()..).map(Cell::Link).zip(values).collect();
    }
    let index = path.rsplit_once('[').and_then(|(_, rest)| number(rest));
    if let (Some(index), Ok(value)) = (index, text.parse()) {
        return vec![(Cell::Item(index as usize), value)];
    }
    let first = text.split(',').next().unwrap_or_default().rfind(['[', '{']).map_or(0, |bracket| bracket + 1);
    (0..).map(Cell::Item).zip(text[first..].split(',').map_while(number)).collect()
}

/// Whether `text` is what `path` holds. `None` if the state has nothing of that name.
pub fn is_true(path: &str, text: &str, state: &State, program: &Program) -> Option<bool> {
    if container_of(path).is_some() {
        let cells = cells(path, text);
        return Some(!cells.is_empty() && cells.iter().all(|(cell, value)| state.cell(*cell) == Some(*value)));
    }
    state.named(path, program).map(|(_, value)| text == value.to_string())
}

pub fn untrue<'a>(claims: impl Iterator<Item = (&'a str, &'a str)>, state: &State, program: &Program) -> Differences {
    let wrong = claims.filter(|(path, text)| is_true(path, text, state, program) == Some(false));
    let describe = |(path, text)| match state.named(path, program) {
        Some((_, value)) => format!("wrong value: {path} is {value}, not {text}"),
        None => format!("wrong value: {path} is not {text}"),
    };
    wrong.map(describe).collect()
}

/// What one or more statements did.
pub struct Change<'a> {
    pub before: &'a State,
    pub after: &'a State,
    pub program: &'a Program,
}

impl Change<'_> {
    pub fn numbers(&self) -> impl Iterator<Item = (VariableId, i64)> {
        let after = self.after.numbers.iter().map(|(id, value)| (*id, *value));
        after.filter(|(id, value)| self.before.numbers.get(id) != Some(value))
    }

    /// The claims of `step` that are false. Names that the abstract program does not have, such as a closure's or an
    /// exception's, are not judged.
    pub fn invented(&self, step: &Value) -> Differences {
        let mut differences = untrue(changes(step), self.after, self.program);
        for (path, text) in changes(step) {
            let has_changed = match container_of(path) {
                Some(name) => self.before.differing_cells(self.after).iter().any(|cell| cell.container() == name),
                None if self.program.variables.iter().all(|variable| variable.name != path) => true,
                None => self.numbers().any(|(id, _)| self.program.variables[id].name == path),
            };
            if !has_changed {
                differences.push(format!("false change: {path} did not change, but is said to become {text}"));
            }
        }
        differences
    }

    pub fn missed_numbers(&self, step: &Value, is_required: impl Fn(VariableId, i64) -> bool) -> Differences {
        let name = |id: VariableId| &self.program.variables[id].name;
        let missed =
            self.numbers().filter(|(id, value)| is_required(*id, *value) && step["changed"][name(*id)].is_null());
        missed.map(|(id, value)| format!("missed change: {} became {value}", name(id))).collect()
    }

    pub fn missed_cells(&self, step: &Value) -> Differences {
        let claims = changes(step).filter(|(path, _)| container_of(path).is_some());
        let shown: Vec<Cell> = claims.flat_map(|(path, text)| cells(path, text)).map(|(cell, _)| cell).collect();
        let missed = self.before.differing_cells(self.after).into_iter().filter(|cell| !shown.contains(cell));
        missed.map(|cell| format!("missed change in a container: {cell:?} of {}", cell.container())).collect()
    }
}

/// Holds a reply's `returned` and `raised` against how a call ended.
pub fn ending(reply: &Value, outcome: &Result<i64, String>) -> Differences {
    let agrees = match outcome {
        Ok(value) => reply["returned"].as_str() == Some(&value.to_string()) && reply["raised"].is_null(),
        Err(message) => is_exception(&reply["raised"], message) && reply["returned"].is_null(),
    };
    let (returned, raised) = (&reply["returned"], &reply["raised"]);
    unless(agrees, || format!("wrong ending: it is {outcome:?}, not returned {returned} and raised {raised}"))
}

pub fn is_exception(exception: &Value, message: &str) -> bool {
    exception["message"].as_str().is_some_and(|said| said.contains(message))
}

/// Everything in these programs is small enough to be read whole, and every run ends.
pub fn completeness(reply: &Value) -> Differences {
    let (complete, unread) = (&reply["complete"], &reply["notCompared"]);
    unless(*complete == true && unread.is_null(), || format!("incomplete: notCompared {unread}, {}", reply["warning"]))
}

pub fn unless(holds: bool, difference: impl FnOnce() -> String) -> Differences {
    if holds { vec![] } else { vec![difference()] }
}

pub fn on_line(line: u64, differences: Differences) -> Differences {
    differences.into_iter().map(|difference| format!("line {line}: {difference}")).collect()
}

#[test]
fn cells_are_read_from_previews_and_paths() {
    let items = [(Cell::Item(0), 5), (Cell::Item(1), -6)];
    assert_eq!(cells("xs", "int[300] {5, -6, …298 more}"), items);
    assert_eq!(cells("xs", "[5, -6, 1…"), items);
    assert_eq!(cells("(*xs)[200]", "9"), [(Cell::Item(200), 9)]);
    let links = [(Cell::Link(1), 4), (Cell::Link(2), 8)];
    assert_eq!(cells("tree.next", "Node(value=4, next={value: 8, next: Node(…)})"), links);
    assert_eq!(cells("tree->next->value", "4"), links[..1]);
}
