//! The `mock` language, which needs no toolchain.

use std::path::Path;
use std::sync::Arc;

use super::{About, Attach, Finished, Install, Language, Launch, Plan, Probe, Program, Step, Transport};
use crate::adapters::mock;
use crate::dap::RawRequest;
use crate::error::{Attempt, Result, bail};
use crate::json::json;
use crate::os;

pub struct Mock;

impl Language for Mock {
    fn about(&self) -> About<'_> {
        About {
            id: "mock",
            display_name: "Mock",
            description: "Walks the lines of any text file, for trying a client",
            extensions: vec!["mock"],
            adapters: &[],
            attaches: false,
        }
    }

    fn claims(&self, words: &[String], _cwd: &Path) -> bool {
        words[0].ends_with(".mock")
    }

    fn probe(&self) -> Probe {
        Probe::default()
    }

    fn install(&self) -> Result<Install> {
        Ok(Install::Needless("The mock adapter is built in.".into()))
    }

    fn launch(&self, launch: &Launch, _done: &[Finished]) -> Result<Step> {
        let path = match &launch.program {
            Program::Command(words) => launch.common.cwd.join(&words[0]),
            Program::Script { path, .. } => path.clone(),
        };
        let lines = os::read_text(&path, os::MAX_SOURCE_MIB)?.lines().count().max(1);
        let real = os::real_path(&path).attempt(format_args!("read {}", path.display()))?;
        let lowercase = path.to_string_lossy().to_lowercase();
        let program = mock::Program {
            path: real.to_string_lossy().into_owned(),
            lines: lines as i64,
            throws: lowercase.contains("throws") || lowercase.contains("error"),
            stop_on_entry: launch.common.stop_on_entry,
        };
        let request = RawRequest::new("launch", json!(program));
        Ok(Plan::new(Arc::new(mock::Mock::dialect()), Transport::Builtin(Arc::new(mock::Mock)), request).into())
    }

    fn attach(&self, _attach: &Attach, _done: &[Finished]) -> Result<Step> {
        bail!("The mock language cannot attach. Use start_debugging.")
    }
}
