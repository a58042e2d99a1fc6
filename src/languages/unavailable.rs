//! A language that this system cannot debug. It still claims its commands and files, so that each is refused by name.

use std::path::Path;

use super::{About, Attach, Finished, Install, Language, Launch, Probe, Sighting, Step};
use crate::error::{Result, bail};

pub struct Unavailable<L> {
    pub language: L,
    pub reason: &'static str,
}

impl<L: Language> Language for Unavailable<L> {
    fn about(&self) -> About<'_> {
        self.language.about()
    }

    fn claims(&self, words: &[String], cwd: &Path) -> bool {
        self.language.claims(words, cwd)
    }

    fn probe(&self) -> Probe {
        Probe { missing: Some(self.reason.into()), ..Probe::default() }
    }

    fn install(&self) -> Result<Install> {
        bail!("{}", self.reason)
    }

    fn launch(&self, _: &Launch, _: &[Finished]) -> Result<Step> {
        bail!("{}", self.reason)
    }

    fn attach(&self, _: &Attach, _: &[Finished]) -> Result<Step> {
        bail!("{}", self.reason)
    }

    fn join(&self, _: &Launch, _: &Sighting, _: &[Finished]) -> Result<Step> {
        bail!("{}", self.reason)
    }

    fn can_join(&self) -> bool {
        self.language.can_join()
    }
}
