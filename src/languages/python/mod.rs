//! Python: which commands are its, which interpreter there is, and how a program starts under the debugger.

mod attach;
mod command;
mod debugpy;
mod interpreter;
mod isolation;
mod launch;
mod unseen;

use std::path::Path;

use super::{About, Attach, Common, Finished, Install, Language, Launch, Probe, Sighting, Step};
use crate::error::Result;

/// Keys of an editor's configuration that ask for nothing, or for what always happens here.
const HARMLESS_OPTIONS: &[&str] = &["name", "type", "request", "console", "redirectOutput", "showReturnValue"];

pub struct Python;

impl Language for Python {
    fn about(&self) -> About<'_> {
        About {
            id: "python",
            display_name: "Python",
            description: "Python 3.10 and later, with nothing to install",
            extensions: vec!["py", "pyw"],
            adapters: &["builtin", "debugpy"],
            attaches: true,
        }
    }

    fn claims(&self, words: &[String], cwd: &Path) -> bool {
        command::is_python(words, cwd)
    }

    fn is_installed_file(&self, file: &Path) -> bool {
        file.iter().any(|part| part == "site-packages")
    }

    fn probe(&self) -> Probe {
        debugpy::probe()
    }

    fn install(&self) -> Result<Install> {
        debugpy::install()
    }

    fn launch(&self, launch: &Launch, done: &[Finished]) -> Result<Step> {
        launch::plan(launch, done)
    }

    fn attach(&self, attach: &Attach, _: &[Finished]) -> Result<Step> {
        attach::plan(attach)
    }

    fn join(&self, launch: &Launch, sighting: &Sighting, done: &[Finished]) -> Result<Step> {
        launch::join(launch, sighting, done)
    }

    fn can_join(&self) -> bool {
        true
    }

    fn joins_for_free(&self) -> bool {
        true
    }
}

fn ignored_options(common: &Common, honoured: &[&str]) -> Vec<String> {
    common.ignored_options(&[honoured, HARMLESS_OPTIONS].concat(), "Python")
}

fn follows_children(common: &Common) -> bool {
    common.options.get("subProcess") != Some(&false.into())
}
