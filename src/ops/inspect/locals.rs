//! Follows one frame's variables from stop to stop.

use std::collections::{BTreeSet, HashMap};

use super::changes::{Change, Comparison, MAX_PATHS, Observed};
use crate::dap::Variable;
use crate::dap::extension::UNSET;

/// For each name, the variables that have it, outermost first.
#[derive(Default)]
pub struct KnownLocals(HashMap<String, Vec<Known>>);

struct Known {
    /// [`Variable::scope`].
    scope: Option<i64>,
    value: Observed,
}

/// The first few paths that could not be compared.
#[derive(Debug, Clone, Default)]
pub struct NotCompared(BTreeSet<String>);

impl NotCompared {
    pub fn add<'a>(&mut self, paths: impl IntoIterator<Item = &'a String>) {
        for path in paths {
            if self.0.len() < MAX_PATHS {
                self.0.insert(path.clone());
            }
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl KnownLocals {
    /// Takes in the frame's locals, read with contents under `budget`, and gives those that are new or differ. It also
    /// still has those that are named in `unchanged`.
    pub fn update(
        &mut self,
        locals: Vec<Variable>,
        unchanged: &[String],
        budget: Option<u64>,
        not_compared: &mut NotCompared,
    ) -> Vec<Change> {
        // A variable whose block has ended is new when it comes back. One that an inner variable hides lives on. Where
        // the adapter does not tell scopes apart, it may list a variable early with its last value, which is no change.
        self.0.retain(|name, namesakes| {
            let is_listed = unchanged.contains(name) || locals.iter().any(|local| local.name == *name);
            is_listed || namesakes.iter().any(|known| known.scope.is_none())
        });
        let mut changes = vec![];
        for local in locals {
            let (name, scope) = (local.name.clone(), local.scope);
            let now = Observed::new(local, budget);
            if now.is_unknown() {
                not_compared.add([&name]);
                continue;
            }
            if now.preview == UNSET && scope.is_none() {
                continue;
            }
            // It is in sight, so the variables that were hiding it have ended.
            let namesakes = self.0.entry(name.clone()).or_default();
            let place = namesakes.iter().position(|known| known.scope == scope).unwrap_or(namesakes.len());
            let before = namesakes.drain(place..).next().map(|known| known.value);
            if now.preview == UNSET {
                continue;
            }
            namesakes.push(Known { scope, value: now.clone() });
            let comparison = match &before {
                Some(before) => before.against_later(&now, &name),
                None => Comparison { differs: true, ..Comparison::default() },
            };
            not_compared.add(&comparison.not_compared);
            if comparison.differs {
                changes.push(Change { name, hides: place, now, before: before.map(|it| it.preview), comparison });
            }
        }
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_that_comes_out_from_behind_another_has_not_changed() {
        let mut known = KnownLocals::default();
        let mut step = |locals: &[(&str, i64, &str)]| {
            let local = |(name, scope, value): &(&str, i64, &str)| Variable {
                name: (*name).into(),
                value: (*value).into(),
                scope: Some(*scope),
                ..Variable::default()
            };
            let changes = known.update(locals.iter().map(local).collect(), &[], None, &mut NotCompared::default());
            changes.iter().map(|change| format!("{}={}", change.name, change.now.preview)).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(step(&[("y", 1, "1")]), "y=1");
        assert_eq!(step(&[("y", 2, UNSET), ("z", 2, "5")]), "z=5");
        assert_eq!(step(&[("y", 2, "1"), ("z", 2, "5")]), "y=1");
        assert_eq!(step(&[("y", 1, "1")]), "");
        assert_eq!(step(&[("y", 1, "1"), ("z", 2, "5")]), "z=5");
        assert_eq!(step(&[("y", 2, "1")]), "y=1", "the next pass of a loop declares it anew");
    }
}
