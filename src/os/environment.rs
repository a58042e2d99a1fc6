//! The variables that a launched program will see: the launch's own, over the server's.

use std::env;

/// The variable as the launch sets it, if it does.
pub fn given_variable<'a>(given: &'a [(String, String)], name: &str) -> Option<&'a str> {
    given.iter().rfind(|(set, _)| set == name).map(|(_, value)| value.as_str())
}

/// The variable as the program will see it. An empty one counts as unset.
pub fn variable(given: &[(String, String)], name: &str) -> Option<String> {
    let value = given_variable(given, name).map(str::to_owned).or_else(|| env::var(name).ok());
    value.filter(|value| !value.is_empty())
}
