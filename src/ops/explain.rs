//! Why a breakpoint never fired. It never guesses: without the facts, the answer is `unknown`.

use crate::dap::extension::Fact;
use crate::session::{Breakpoint, State};

pub fn why(state: &State, breakpoint: &Breakpoint) -> Option<&'static str> {
    let tally = state.tallies.get(&breakpoint.key);
    if tally.is_some_and(|tally| tally.hits > 0) {
        return None;
    }
    let conditional = breakpoint.condition.is_some() || breakpoint.hit_condition.is_some();
    Some(match tally.and_then(|tally| tally.fact).or_else(|| fact_of_neighbour(state, breakpoint)) {
        Some(Fact::NotLoaded) => "file-not-loaded",
        Some(Fact::NoCode) => "no-code-on-line",
        Some(Fact::Loaded) => "not-reached",
        Some(Fact::Reached) if conditional => "condition-never-true",
        Some(Fact::ConditionError) => "condition-error",
        Some(Fact::Reached) | None => "unknown",
    })
}

/// Breakpoints on one line are sent as one, so the adapter tells only of the first.
fn fact_of_neighbour(state: &State, breakpoint: &Breakpoint) -> Option<Fact> {
    let line = breakpoint.line()?;
    let shares = |other: &&std::sync::Arc<Breakpoint>| {
        other.line().is_some_and(|o| o.real == line.real && o.number == line.number)
    };
    state
        .breakpoints()
        .filter(shares)
        .find_map(|other| state.tallies.get(&other.key)?.fact)
        .filter(|fact| *fact <= Fact::Loaded)
}
