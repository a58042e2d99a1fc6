//! Finds the places where V8 can stop, for a source line, a function's name or a script's start.

use std::path::Path;

use serde::Deserialize;
use serde_json::json;

use super::conditions::Trigger;
use super::protocol::{Location, Position};
use super::target::Target;

/// How many lines a breakpoint may move down to find code.
const MAX_LINES_MOVED: u32 = 40;

#[derive(Deserialize)]
struct PossiblePlace {
    #[serde(flatten)]
    location: Location,
    #[serde(rename = "type", default)]
    kind: String,
}

impl Target {
    /// With no `end`, the places in the function around `start`.
    fn possible_places(&mut self, script_id: &str, start: Position, end: Option<Position>) -> Vec<PossiblePlace> {
        let mut params = json!({"start": Location::new(script_id, start).to_json()});
        match end {
            Some(end) => params["end"] = Location::new(script_id, end).to_json(),
            None => params["restrictToFunction"] = true.into(),
        }
        let answer = self.inspector.call("Debugger.getPossibleBreakpoints", params).unwrap_or_default();
        Vec::deserialize(&answer["locations"]).unwrap_or_default()
    }

    /// The first place on `line` of `path` or soon after it, with the line that it is on.
    pub fn place_of_line(&mut self, script_id: &str, path: &Path, line: u32) -> Option<(Location, u32)> {
        let script = self.scripts.get(script_id)?;
        let (last_line, end) = (line.saturating_add(MAX_LINES_MOVED), script.end);
        let Some(source) = script.source_index(path) else {
            let places =
                self.possible_places(script_id, Position::line_start(line), Some(Position::line_start(last_line)));
            // Every script has a place at its very end, which is no line of the user's.
            let place = places.into_iter().map(|place| place.location).find(|place| place.position.line >= line)?;
            let found = place.position.line;
            let is_end = found > line && (found + 1 >= end.line) && self.is_last_token(&place);
            return (!is_end).then_some((place, found));
        };
        let mut line = line;
        while line < last_line {
            let (found, stretches) = self.scripts.get(script_id)?.map.as_ref()?.stretches(source, line)?;
            for (start, end) in stretches {
                if let Some(place) = self.possible_places(script_id, start, Some(end)).into_iter().next() {
                    return Some((place.location, found));
                }
            }
            line = found.checked_add(1)?;
        }
        None
    }

    fn is_last_token(&mut self, place: &Location) -> bool {
        self.outline(place).is_some_and(|(outline, position)| outline.words_at(position)[0].is_empty())
    }

    /// The places that mark the calls of each function with that name.
    pub fn places_of_function(&mut self, script_id: &str, name: &str) -> Vec<(Location, Trigger)> {
        let Some((outline, _)) = self.outline(&Location::new(script_id, Position::default())) else { return vec![] };
        let mut places = Vec::new();
        for entrance in outline.entrances(name) {
            let Some(script) = self.scripts.get(script_id) else { break };
            let inside = self.possible_places(script_id, script.to_v8(entrance.start), None);
            // Compilers add getters that are named after each export; those map to no source.
            let is_written =
                |place: &&PossiblePlace| self.origin(&place.location).is_some_and(|(path, _)| self.is_user_file(path));
            let Some(first) = inside.iter().find(is_written) else { continue };
            places
                .push((first.location.clone(), if entrance.repeats { Trigger::FirstPass } else { Trigger::EachPass }));
            let exits = inside.into_iter().filter(|place| entrance.repeats && place.kind == "return");
            places.extend(exits.map(|place| (place.location, Trigger::Exit)));
        }
        places
    }

    /// The first place that runs when the script loads.
    pub fn place_of_entry(&mut self, script_id: &str) -> Option<Location> {
        let end = self.scripts.get(script_id)?.end.next_line();
        let places = self.possible_places(script_id, Position::default(), Some(end)).into_iter();
        let places = places.filter(|place| place.kind != "return").map(|place| place.location);
        let places: Vec<_> = places.filter(|place| self.origin(place).is_some()).collect();
        let at_top = |place: &&Location| self.outline(place).is_some_and(|(outline, at)| outline.is_top_level(at));
        places.iter().find(at_top).or(places.first()).cloned()
    }
}
