//! The `mock` language, which needs no toolchain.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::{About, Attach, Finished, Install, Language, Launch, Plan, Probe, Program, Step, Transport};
use crate::adapters::Profile;
use crate::dap::RawRequest;
use crate::error::{Attempt, Result, bail};
use crate::{adapters, os};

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
        let real = path.canonicalize().attempt(format_args!("read {}", path.display()))?;
        let spelled = path.to_string_lossy().to_lowercase();
        let body = json!({
            "path": real.to_string_lossy(),
            "lines": lines,
            "throws": spelled.contains("throws") || spelled.contains("error"),
            "stopOnEntry": launch.common.stop_on_entry,
        });
        let plain = Profile::new("mock").with_filters(&["uncaught"], &["uncaught"]);
        let dialect = Profile { steps_over_libraries: true, ..plain };
        Ok(Plan::new(
            Arc::new(dialect),
            Transport::Builtin(Arc::new(adapters::mock::Mock)),
            RawRequest::new("launch", body),
        )
        .into())
    }

    fn attach(&self, _attach: &Attach, _done: &[Finished]) -> Result<Step> {
        bail!("The mock language cannot attach. Use start_debugging.")
    }
}
