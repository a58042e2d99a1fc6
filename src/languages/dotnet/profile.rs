//! The launch profile that `dotnet run` would apply.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::command::ProfileChoice;
use crate::error::{Result, bail};
use crate::os;

const MAX_MIB: u64 = 1;
const ADVICE: &str = "Choose another with --launch-profile, or none with --no-launch-profile.";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Profile {
    #[serde(skip)]
    name: String,
    command_name: String,
    pub command_line_args: Option<String>,
    application_url: Option<String>,
    environment_variables: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Settings {
    #[serde(default, deserialize_with = "in_order")]
    profiles: Vec<Profile>,
}

/// The SDK runs on without a profile that it cannot apply. That is easy to miss, so here it is an error.
pub fn find(project: &Path, choice: &ProfileChoice) -> Result<Option<Profile>> {
    let (file, name) = match (settings_file(project), choice) {
        (_, ProfileChoice::None) | (None, ProfileChoice::First) => return Ok(None),
        (None, ProfileChoice::Named(name)) => {
            bail!("{} has no launch settings, so no profile {name}.", project.display())
        }
        (Some(file), ProfileChoice::First) => (file, None),
        (Some(file), ProfileChoice::Named(name)) => (file, Some(name)),
    };
    let text = os::read_text(&file, MAX_MIB)?;
    let profiles = match serde_json::from_str::<Settings>(&as_strict_json(text.trim_start_matches('\u{FEFF}'))) {
        Ok(settings) => settings.profiles,
        Err(cause) => bail!("{} cannot be read: {cause}. Mend it, or add --no-launch-profile.", file.display()),
    };
    let names = profiles.iter().map(|profile| profile.name.as_str()).collect::<Vec<_>>().join(", ");
    let found = profiles.into_iter().find(|profile| match name {
        Some(name) => profile.name.to_lowercase() == name.to_lowercase(),
        None => ["Project", "Executable"].contains(&profile.command_name.as_str()),
    });
    match (found, name) {
        (None, Some(name)) => bail!("{} has no profile {name}. It has: {names}.", file.display()),
        (Some(profile), _) if profile.command_name != "Project" => {
            bail!("The launch profile {} does not start the project itself. {ADVICE}", profile.name)
        }
        // The program is told the name as it was typed.
        (Some(profile), Some(name)) => Ok(Some(Profile { name: name.clone(), ..profile })),
        (found, _) => Ok(found),
    }
}

impl Profile {
    /// A later one beats an earlier one. `given` are those of the launch.
    pub fn variables(&self, given: &[(String, String)]) -> Vec<(String, String)> {
        let mut variables = vec![("DOTNET_LAUNCH_PROFILE".to_owned(), self.name.clone())];
        let urls = self.application_url.clone().filter(|urls| !urls.is_empty());
        variables.extend(urls.map(|urls| ("ASPNETCORE_URLS".to_owned(), urls)));
        variables.extend(self.environment_variables.iter().map(|(name, value)| (name.clone(), expand(value, given))));
        variables
    }
}

fn settings_file(project: &Path) -> Option<PathBuf> {
    let is = |extension: &str| project.extension().is_some_and(|found| found == extension);
    let folder = project.with_file_name(if is("vbproj") { "My Project" } else { "Properties" });
    [folder.join("launchSettings.json"), project.with_extension("run.json")].into_iter().find(|file| file.is_file())
}

/// Puts in the value of each `%NAME%` that has one.
fn expand(mut text: &str, given: &[(String, String)]) -> String {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once('%') {
        expanded.push_str(before);
        let known = rest.split_once('%').and_then(|(name, after)| Some((os::variable(given, name)?, after)));
        let (value, after) = known.unwrap_or(("%".into(), rest));
        expanded.push_str(&value);
        text = after;
    }
    expanded + text
}

/// Takes out comments, and each comma before a closing bracket. Line numbers stay.
fn as_strict_json(mut text: &str) -> String {
    let mut strict = String::new();
    let mut is_in_string = false;
    while let Some(letter) = text.chars().next() {
        let comment =
            [("//", "\n"), ("/*", "*/")].into_iter().find(|(start, _)| !is_in_string && text.starts_with(start));
        if let Some((start, end)) = comment {
            let length = text[start.len()..].find(end).map_or(text.len(), |at| start.len() + at + end.len());
            strict.extend(text[..length].matches('\n'));
            text = &text[length..];
            continue;
        }
        if !is_in_string && matches!(letter, '}' | ']') && strict.trim_end().ends_with(',') {
            strict.remove(strict.trim_end().len() - 1);
        }
        is_in_string ^= letter == '"';
        let is_escape = text.starts_with(r"\\") || text.starts_with("\\\"");
        let (taken, rest) = text.split_at(if is_escape { 2 } else { letter.len_utf8() });
        strict.push_str(taken);
        text = rest;
    }
    strict
}

/// The first profile is the default, and a map would sort them.
fn in_order<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Vec<Profile>, D::Error> {
    struct InOrder;

    impl<'de> Visitor<'de> for InOrder {
        type Value = Vec<Profile>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("profiles by name")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
            let mut profiles = vec![];
            while let Some((name, profile)) = map.next_entry()? {
                profiles.push(Profile { name, ..profile });
            }
            Ok(profiles)
        }
    }

    deserializer.deserialize_map(InOrder)
}
