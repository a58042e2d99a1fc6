//! Finds the places where V8 can stop, for a source line, a function's name or a script's start.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::Deserialize;

use super::conditions::Trigger;
use super::outline::{Entrance, Outline, stays_in_block};
use super::protocol::{CallFrame, Location, Position};
use super::target::Target;
use crate::dap::extension::Rule;
use crate::json::json;
use crate::os;

/// How many lines a breakpoint may move down to find code.
const MAX_LINES_MOVED: u32 = 40;

type Stretch = Range<Position>;

/// Where a breakpoint is in one script.
pub struct Binding {
    pub file: PathBuf,
    pub line: u32,
    /// Empty in a function that can never run.
    pub places: Vec<(Location, Trigger)>,
}

impl Binding {
    fn new(file: &Path, line: u32, places: Vec<(Location, Trigger)>) -> Self {
        Self { file: file.to_owned(), line, places }
    }
}

#[derive(Deserialize)]
pub struct PossiblePlace {
    #[serde(flatten)]
    pub location: Location,
    #[serde(rename = "type", default)]
    pub kind: String,
}

impl Target {
    /// With no `end`, the places in the function around `start`.
    pub fn possible_places(&mut self, script_id: &str, start: Position, end: Option<Position>) -> Vec<PossiblePlace> {
        let mut params = json!({"start": Location::new(script_id, start).to_json()});
        match end {
            Some(end) => params["end"] = Location::new(script_id, end).to_json(),
            None => params["restrictToFunction"] = true.into(),
        }
        let answer = self.inspector.call("Debugger.getPossibleBreakpoints", params).unwrap_or_default();
        Vec::deserialize(&answer["locations"]).unwrap_or_default()
    }

    /// V8 stops optimising each function whose places it is asked for, so it is asked about as few as can be.
    fn first_place(&mut self, script_id: &str, stretch: &Stretch) -> Option<Location> {
        let (outline, in_text) = self.outline_of_stretch(script_id, stretch)?;
        let end = (!outline.is_in_one_body(in_text)).then_some(stretch.end);
        let places = self.possible_places(script_id, stretch.start, end).into_iter();
        places.map(|place| place.location).find(|place| stretch.contains(&place.position))
    }

    /// Where a breakpoint on `line` of `path` goes: on that line, or soon after it in the same function.
    pub fn places_of_line(&mut self, script_id: &str, path: &Path, line: u32, rule: &Rule) -> Option<Binding> {
        let last_line = line.saturating_add(MAX_LINES_MOVED);
        let Some(source) = self.scripts.get(script_id)?.source_index(path) else {
            let stretch = Position::line_start(line)..Position::line_start(line).next_line();
            let mut rows = (line..last_line).map(Position::line_start);
            let place = rows.find_map(|row| self.first_place(script_id, &(row..row.next_line())));
            let place = place.filter(|place| place.position.line == line || self.may_move(&stretch, true, place));
            return match place {
                Some(place) => Some(self.bind_at(path, place.position.line, place, rule)),
                None => self.is_dropped(script_id, &stretch).then(|| Binding::new(path, line, vec![])),
            };
        };
        let (mut found, stretches) = self.scripts.get(script_id)?.map.as_ref()?.stretches(source, line)?;
        // A bundler drops the functions that nothing uses.
        let text = || os::read_text(path, os::MAX_SOURCE_MIB).unwrap_or_default();
        if found > line && !stays_in_block(text(), line, found) {
            return None;
        }
        let home = stretches.first().map(|(start, end)| *start..*end)?;
        let takes_header = found == line;
        while found < last_line {
            let (next, stretches) = self.scripts.get(script_id)?.map.as_ref()?.stretches(source, found)?;
            for (start, end) in stretches {
                let Some(location) = self.first_place(script_id, &(start..end)) else { continue };
                if next == line || self.may_move(&home, takes_header, &location) {
                    return Some(self.bind_at(path, next, location, rule));
                }
                return self.is_dropped(script_id, &home).then(|| Binding::new(path, line, vec![]));
            }
            found = next.checked_add(1)?;
        }
        None
    }

    fn bind_at(&mut self, path: &Path, line: u32, first: Location, rule: &Rule) -> Binding {
        let places = self.places_of_loop(&first, line, rule).unwrap_or_else(|| vec![first]);
        Binding::new(path, line, places.into_iter().map(|place| (place, Trigger::EachPass)).collect())
    }

    /// A loop that is all on `line` needs a place that it passes each time, which the line's first may not be.
    /// So does a condition on the head of any loop.
    fn places_of_loop(&mut self, first: &Location, line: u32, rule: &Rule) -> Option<Vec<Location>> {
        let row = Position::line_start(first.position.line)..first.position.next_line();
        let (outline, row) = self.outline_of_stretch(&first.script_id, &row)?;
        let found = outline.loop_places(row, rule.condition.is_some())?;
        let mut places = Vec::new();
        for start in found.arrival.into_iter().chain([found.each_pass]) {
            let start = self.scripts.get(&first.script_id)?.to_v8(start);
            let place = self.possible_places(&first.script_id, start, None).into_iter().next()?.location;
            self.origin(&place).filter(|(_, origin)| origin.line == line)?;
            places.push(place);
        }
        Some(places)
    }

    fn outline_of_stretch(&mut self, script_id: &str, stretch: &Stretch) -> Option<(Rc<Outline>, Stretch)> {
        let (outline, start) = self.outline(&Location::new(script_id, stretch.start))?;
        Some((outline, start..self.scripts.get(script_id)?.to_text(stretch.end)))
    }

    /// Whether a breakpoint that is meant for the stretch may go to a place after it.
    fn may_move(&mut self, stretch: &Stretch, takes_header: bool, place: &Location) -> bool {
        let Some((outline, stretch)) = self.outline_of_stretch(&place.script_id, stretch) else { return false };
        let Some((_, position)) = self.outline(place) else { return false };
        outline.may_move(stretch, takes_header, position)
    }

    /// Whether the stretch is in a function that V8 has not compiled, since nothing refers to it. It can never run.
    fn is_dropped(&mut self, script_id: &str, stretch: &Stretch) -> bool {
        let owner = self.outline_of_stretch(script_id, stretch).and_then(|(outline, it)| outline.owner_of(it, true));
        let Some((owner, script)) = owner.zip(self.scripts.get(script_id)) else { return false };
        self.possible_places(script_id, script.to_v8(owner.start), Some(script.to_v8(owner.end))).is_empty()
    }

    /// The places that mark the calls of each function that `[file:]name[@line]` selects.
    pub fn places_of_function(&mut self, script_id: &str, name: &str) -> Option<Binding> {
        let (outline, _) = self.outline(&Location::new(script_id, Position::default()))?;
        let (file, name) = name.rsplit_once(':').map_or((None, name), |(file, name)| (Some(file), name));
        let (name, line) = name.rsplit_once('@').map_or((name, None), |(name, line)| (name, Some(line)));
        let mut entrances = outline.entrances(name);
        if let Some(line) = line {
            let (script, line) = (self.scripts.get(script_id)?, line.parse::<u32>().ok()?.checked_sub(1)?);
            entrances.retain(|it| script.origin(script.to_v8(it.span.start)).is_some_and(|(_, at)| at.line == line));
        }
        if let Some((module, member)) = name.split_once('.')
            && entrances.is_empty()
            && let exported = outline.exported_entrances(member)
            && !exported.is_empty()
            && self.is_module_named(script_id, module)
        {
            entrances = exported;
        }
        self.places_of_entrances(script_id, entrances, file)
    }

    pub fn places_of_every_function(&mut self, script_id: &str) -> Option<Binding> {
        let (outline, _) = self.outline(&Location::new(script_id, Position::default()))?;
        self.places_of_entrances(script_id, outline.recorded_entrances(), None)
    }

    fn places_of_entrances(
        &mut self,
        script_id: &str,
        entrances: Vec<Entrance>,
        file: Option<&str>,
    ) -> Option<Binding> {
        let mut binding: Option<Binding> = None;
        for entrance in entrances {
            let script = self.scripts.get(script_id)?;
            let (start, end) = (script.to_v8(entrance.start), script.to_v8(entrance.span.end));
            let mut inside = self.possible_places(script_id, start, None);
            // For a function that it has not compiled, V8 gives the places of the one around it.
            let is_own = |place: &PossiblePlace| {
                place.location.position < end || (place.location.position == end && place.kind == "return")
            };
            inside.retain(is_own);
            // Compilers add getters that are named after each export; those map to no source.
            let is_meant = |path: &Path| self.is_user_file(path) && file.is_none_or(|file| path.ends_with(file));
            let written = |location: &Location| self.origin(location).filter(|(path, _)| is_meant(path));
            let first = inside.iter().map(|place| &place.location).find(|location| written(location).is_some());
            let dropped = Location::new(script_id, start);
            let Some((path, origin)) = first.or(inside.is_empty().then_some(&dropped)).and_then(written) else {
                continue;
            };
            let places = &mut binding.get_or_insert_with(|| Binding::new(path, origin.line, vec![])).places;
            let trigger = match entrance {
                Entrance { repeats: false, .. } => Trigger::EachPass,
                Entrance { is_generator: true, .. } => Trigger::FirstPassOfGenerator,
                Entrance { is_async: true, .. } => Trigger::FirstPassOfAsync,
                _ => Trigger::FirstPass,
            };
            places.extend(first.map(|first| (first.clone(), trigger)));
            let first = first.cloned();
            for place in inside.into_iter().filter(|_| trigger == Trigger::FirstPass) {
                if Some(&place.location) != first.as_ref() && (place.kind == "return" || self.leaves_unseen(&place)) {
                    places.push((place.location, Trigger::Exit));
                }
            }
            self.watch_calls(script_id, entrance.is_async, entrance.is_generator);
            if trigger == Trigger::FirstPassOfAsync {
                self.tell_runtime("calls.watchStarts", json!([]));
            }
        }
        binding
    }

    /// Whether the statement ends its function without passing a place where that returns.
    fn leaves_unseen(&mut self, place: &PossiblePlace) -> bool {
        let spot = self.spot(&CallFrame { location: place.location.clone(), ..CallFrame::default() });
        spot.is_some_and(|spot| spot.deferred_return().is_some() || (spot.word() == "throw" && !spot.catches()))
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
