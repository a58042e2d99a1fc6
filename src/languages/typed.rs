//! Decides how a typed command runs: as one language's own, or as a wrapper.

use std::path::Path;
use std::sync::Arc;

use super::wrapper::{self, Wrapper};
use super::{CommandLine, Language, LineResult, guests, runtimes};
use crate::error::{Result, bail};
use crate::os;

pub struct Typed {
    pub language: Arc<dyn Language>,
    pub words: Vec<String>,
    pub env: Vec<(String, String)>,
    pub line_result: LineResult,
}

/// What the caller has said besides the command.
pub struct Given<'a> {
    pub language: Option<Arc<dyn Language>>,
    pub adapter: Option<&'a str>,
    pub cwd: &'a Path,
    pub env: Vec<(String, String)>,
}

pub fn read_command(all: &[Arc<dyn Language>], text: &str, given: Given<'_>) -> Result<Typed> {
    let line = CommandLine::read(text)?;
    let (cwd, words) = (given.cwd, line.commands[0].clone());
    let env = [given.env.clone(), line.env.clone()].concat();
    let found = os::find_program(&words[0], cwd, &env);
    if line.needs_shell(cwd) || (found.is_none() && wrapper::is_built_in(&words[0])) {
        return Ok(in_shell(all, text, &line, given));
    }
    let claimant = |words: &[String]| all.iter().find(|language| language.claims(words, cwd)).cloned();
    // The command's own PATH may find a program that the server's does not.
    let in_full = || claimant(&[&[found.as_ref()?.to_string_lossy().into_owned()], &words[1..]].concat());
    let is_script = found.as_ref().is_some_and(|program| wrapper::is_script(program));
    let is_build_tool = all.iter().any(|language| language.is_build_tool(&words[0]));
    let is_wrapper = (wrapper::is_wrapper(&words[0]) || is_build_tool) && found.is_some();
    let language = match (&given.language, claimant(&words).or_else(in_full)) {
        (Some(language), _) if !language.can_join() => language.clone(),
        (None, Some(claimant)) if !claimant.can_join() => claimant,
        _ if is_wrapper => wrap(all, &words, &given),
        (_, None) if is_script => wrap(all, &words, &given),
        (Some(language), _) => language.clone(),
        (None, _) if runtimes::replaces_node(&words[0]) => {
            bail!("{}", runtimes::why_unsupported(&words[0]).unwrap_or_default())
        }
        (None, Some(claimant)) => claimant,
        // On Windows it is an `.exe`, such as the launcher of a Python package.
        (None, None) if found.is_some() && os::IS_WINDOWS => wrap(all, &words, &given),
        // A shell runs a text file without a `#!` line by itself.
        (None, None) if found.is_some() => return Ok(in_shell(all, text, &line, given)),
        (None, None) => return Err(wrapper::not_found(&words[0], cwd)),
    };
    Ok(Typed { language, words, env, line_result: LineResult::default() })
}

fn in_shell(all: &[Arc<dyn Language>], text: &str, line: &CommandLine, given: Given<'_>) -> Typed {
    let words = wrapper::for_shell(text, line, given.cwd, &given.env);
    let language = wrap(all, &words, &given);
    Typed { language, words, env: given.env, line_result: line.result() }
}

fn wrap(all: &[Arc<dyn Language>], words: &[String], given: &Given<'_>) -> Arc<dyn Language> {
    let commands = wrapper::commands_in(words);
    let folder = wrapper::folder_of(&commands, given.cwd);
    let has_adapter = |it: &&Arc<dyn Language>| given.adapter.is_none_or(|name| it.about().adapters.contains(&name));
    let named = commands.iter().filter_map(|command| guests::claimant(all, command, &folder)).find(has_adapter);
    let by_adapter = || all.iter().filter(|_| given.adapter.is_some()).find(has_adapter);
    Arc::new(Wrapper { principal: given.language.as_ref().or(named).or_else(by_adapter).cloned() })
}
