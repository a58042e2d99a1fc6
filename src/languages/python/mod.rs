//! Python, through debugpy's engine running inside the program and speaking DAP straight to us.

mod attach;
mod boot;
mod command;
mod debugpy;
mod dialect;
mod interpreter;
mod launch;

use std::path::Path;

use super::{About, Attach, Finished, Install, Language, Launch, Probe, Step};
use crate::error::Result;

pub struct Python;

impl Language for Python {
    fn about(&self) -> About<'_> {
        About {
            id: "python",
            display_name: "Python",
            description: "Python 3.10 and later, through debugpy",
            extensions: vec!["py", "pyw"],
            adapters: &["debugpy"],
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

    fn attach(&self, attach: &Attach, done: &[Finished]) -> Result<Step> {
        attach::plan(attach, done)
    }
}
