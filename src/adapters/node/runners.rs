//! Tells the code of test runners. One that moves its files is no longer recognised: its failed tests then stop only
//! with the filter `all`, and its timeouts run on during a pause.

use super::scripts::Script;

#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    Node,
    Vitest,
    Jest,
    Mocha,
    Jasmine,
    Tape,
}

const FOLDERS: [(&[&str], Runner); 7] = [
    (&["@vitest", "runner"], Runner::Vitest),
    (&["node_modules", "vitest"], Runner::Vitest),
    (&["jest-circus"], Runner::Jest),
    (&["node_modules", "mocha"], Runner::Mocha),
    (&["jest-jasmine2"], Runner::Jest),
    (&["node_modules", "jasmine-core"], Runner::Jasmine),
    (&["node_modules", "tape"], Runner::Tape),
];

impl Runner {
    pub fn of(script: &Script) -> Option<Self> {
        if script.url.starts_with("node:internal/test_runner/") {
            return Some(Self::Node);
        }
        FOLDERS.iter().find(|(folders, _)| script.is_inside(folders)).map(|(_, runner)| *runner)
    }
}
