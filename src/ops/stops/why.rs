//! Why a breakpoint never fired. It never guesses: without the facts, the answer is `unknown`.

use crate::dap::extension::Fact;
use crate::session::{Breakpoint, State};

const NO_PROCESS: &str = "No process that could run it was seen.";
const NO_FACTS: &str = "The debugger did not say whether the program came to it.";

#[derive(Debug, Clone, PartialEq)]
pub enum Why {
    FileNotLoaded,
    NoCodeOnLine,
    NotReached,
    ConditionNeverTrue,
    ConditionError,
    /// With the reason why it cannot be known.
    Unknown(String),
}

impl Why {
    /// `None` for a breakpoint that did fire.
    pub fn of(state: &State, breakpoint: &Breakpoint) -> Option<Self> {
        let tally = state.breakpoints().tally(breakpoint.key);
        if tally.hits > 0 {
            return None;
        }
        Some(match (tally.fact, state.breakpoints().blind_spot()) {
            (Some(Fact::NoCode), _) => Self::NoCodeOnLine,
            (Some(Fact::ConditionError), _) => Self::ConditionError,
            (_, Some(blind_spot)) => Self::Unknown(blind_spot.to_owned()),
            (Some(Fact::NotLoaded), None) => Self::FileNotLoaded,
            (Some(Fact::Loaded), None) => Self::NotReached,
            (Some(Fact::Reached), None) if breakpoint.is_conditional() => Self::ConditionNeverTrue,
            (None, None) if !tally.was_sent => Self::Unknown(NO_PROCESS.to_owned()),
            (Some(Fact::Reached) | None, None) => {
                Self::Unknown(tally.message.as_deref().unwrap_or(NO_FACTS).to_owned())
            }
        })
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::FileNotLoaded => "file-not-loaded",
            Self::NoCodeOnLine => "no-code-on-line",
            Self::NotReached => "not-reached",
            Self::ConditionNeverTrue => "condition-never-true",
            Self::ConditionError => "condition-error",
            Self::Unknown(_) => "unknown",
        }
    }
}
