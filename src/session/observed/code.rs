//! The user's functions and their places, under numbers that hold for every process.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::dap::observing::Function;

const MAX_FUNCTIONS: usize = 100_000;
const MAX_PLACES: usize = 500_000;

/// A line, or one way out of a branch on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub function: usize,
    pub line: i64,
    pub key: u32,
}

#[derive(Clone, Default)]
pub struct Code {
    functions: Vec<Function>,
    function_numbers: HashMap<(PathBuf, i64, String), usize>,
    places: Vec<Place>,
    place_numbers: HashMap<Place, usize>,
}

impl Code {
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    pub fn places(&self) -> &[Place] {
        &self.places
    }

    /// `None` when there is no room for it.
    pub fn add_function(&mut self, function: Function) -> Option<usize> {
        if let Some(known) = self.function_numbers.get(&identity(&function)).copied() {
            self.functions[known].is_test |= function.is_test;
            return Some(known);
        }
        let number = Some(self.functions.len()).filter(|count| *count < MAX_FUNCTIONS)?;
        self.function_numbers.insert(identity(&function), number);
        self.functions.push(function);
        Some(number)
    }

    pub fn add_place(&mut self, place: Place) -> Option<usize> {
        if let Some(known) = self.place_numbers.get(&place) {
            return Some(*known);
        }
        let number = Some(self.places.len()).filter(|count| *count < MAX_PLACES)?;
        self.place_numbers.insert(place, number);
        self.places.push(place);
        Some(number)
    }
}

fn identity(function: &Function) -> (PathBuf, i64, String) {
    (function.file.clone(), function.line, function.name.clone())
}

/// The numbers of some places, a bit for each.
#[derive(Debug, Clone, Default)]
pub struct PlaceSet(Vec<u64>);

impl PlaceSet {
    pub fn contains(&self, place: usize) -> bool {
        self.0.get(place / 64).is_some_and(|word| word >> (place % 64) & 1 == 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let words = self.0.iter().enumerate().filter(|(_, word)| **word != 0);
        words.flat_map(|(index, _)| index * 64..(index + 1) * 64).filter(|place| self.contains(*place))
    }

    pub fn count(&self) -> usize {
        self.count_shared(self)
    }

    pub fn count_shared(&self, other: &Self) -> usize {
        self.0.iter().zip(&other.0).map(|(one, other)| (one & other).count_ones() as usize).sum()
    }

    pub fn bytes(&self) -> usize {
        self.0.capacity() * 8
    }
}

impl Extend<usize> for PlaceSet {
    fn extend<I: IntoIterator<Item = usize>>(&mut self, places: I) {
        for place in places {
            self.0.resize(self.0.len().max(place / 64 + 1), 0);
            self.0[place / 64] |= 1 << (place % 64);
        }
        self.0.shrink_to_fit();
    }
}

impl FromIterator<usize> for PlaceSet {
    fn from_iter<I: IntoIterator<Item = usize>>(places: I) -> Self {
        let mut set = Self::default();
        set.extend(places);
        set
    }
}
