//! The user's functions, as the binary's debug information lists them.

use std::collections::{BTreeMap, HashSet};

use crate::adapters::delve::Session;
use crate::adapters::delve::api::{Frame, Scope};
use crate::adapters::delve::names::{
    is_named_function, loop_owner, quote_pattern, split_package, without_type_arguments,
};
use crate::dap::observing::{self, CODE};
use crate::error::Result;
use crate::json::json;

pub struct Function {
    /// Its full name, without type arguments.
    pub name: String,
    pub start: Frame,
    pub has_loop_bodies: bool,
    is_told: bool,
}

impl Function {
    pub fn is_test(&self) -> bool {
        self.start.file.ends_with("_test.go")
    }
}

/// A function's id is its index.
#[derive(Default)]
pub struct Functions {
    pub all: Vec<Function>,
    is_loaded: bool,
}

impl Functions {
    pub fn get(&self, id: u32) -> &Function {
        &self.all[id as usize]
    }

    pub fn ids(&self) -> std::ops::Range<u32> {
        0..self.all.len() as u32
    }

    /// The id of the function that a frame runs, which is added if it is a library's or a literal.
    pub fn of_frame(&mut self, frame: &Frame) -> u32 {
        let name = without_type_arguments(&frame.function.name);
        if let Some(id) = self.ids().find(|id| self.get(*id).name == name) {
            return id;
        }
        self.all.push(Function { name, start: frame.clone(), has_loop_bodies: false, is_told: false });
        self.ids().end - 1
    }
}

impl Session<'_> {
    pub(super) fn load_functions(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.observer.functions.is_loaded, true) {
            return Ok(());
        }
        let libraries = self.sources.library_packages(&self.rpc)?;
        let listed: Vec<String> = self.rpc.get("ListFunctions", json!({}), "Funcs")?;
        let mut names: Vec<String> = listed.iter().map(|name| without_type_arguments(name)).collect();
        names.retain(|name| !name.contains(':') && !libraries.contains(&split_package(name).0.replace("%2e", ".")));
        let packages: HashSet<String> = names.iter().map(|name| quote_pattern(split_package(name).0)).collect();
        let pattern = format!(r"/^({})\./", Vec::from_iter(packages).join("|"));
        let found: Vec<Frame> =
            self.rpc.get("FindLocation", json!({"Scope": Scope::top(-1), "Loc": pattern}), "Locations")?;
        let mut starts = BTreeMap::new();
        let mut optimized_packages = HashSet::new();
        for start in found.into_iter().filter(|start| self.sources.is_users(&start.file)) {
            let name = without_type_arguments(&start.function.name);
            if start.function.optimized {
                optimized_packages.insert(split_package(&name).0.to_owned());
            } else {
                starts.insert(name, start);
            }
        }
        if !optimized_packages.is_empty() {
            let reason = "The binary is optimised, so calls that the compiler has inlined or removed may be missing.";
            self.client.warn(&format!("{reason} Build with -gcflags='all=-N -l'."));
            self.report_blind(reason);
        }
        for name in names.iter().filter(|name| optimized_packages.contains(split_package(name).0)) {
            starts.extend(self.start_of_optimized(name).map(|start| (name.clone(), start)));
        }
        let loop_owners: HashSet<&str> =
            names.iter().filter(|name| loop_owner(name) != *name).map(|name| loop_owner(name)).collect();
        for (name, start) in starts.into_iter().filter(|(name, _)| is_named_function(name)) {
            let has_loop_bodies = loop_owners.contains(name.as_str());
            self.observer.functions.all.push(Function { name, start, has_loop_bodies, is_told: false });
        }
        Ok(())
    }

    /// Delve locates an inlined function under the name of a caller. A breakpoint on it has the addresses of all copies.
    fn start_of_optimized(&mut self, name: &str) -> Option<Frame> {
        let place = self.plant_function(name).ok()?;
        let mut copies = place.addrs.iter().flat_map(|address| self.rpc.locate(&format!("*{address:#x}")));
        let own = copies.find(|copy| without_type_arguments(&copy.function.name) == name);
        let start = own.unwrap_or(Frame { file: place.file, line: place.line, ..Frame::default() });
        self.sources.is_users(&start.file).then_some(start)
    }

    /// Tells the core of the function, unless it knows it, and of some of its places.
    pub(super) fn tell_code(&mut self, id: u32, places: &[[u32; 4]]) {
        let function = &mut self.observer.functions.all[id as usize];
        let described = (!function.is_told).then(|| observing::Function {
            id,
            name: split_package(&function.name).1.replace(['(', '*', ')'], ""),
            qualified: Some(function.name.clone()),
            file: self.sources.real(&function.start.file),
            line: function.start.line,
            last_line: None,
            is_test: function.is_test(),
        });
        if described.is_some() || !places.is_empty() {
            self.client.event(CODE, json!({"functions": described.as_slice(), "places": places}));
        }
        function.is_told = true;
    }
}
