//! From a caller's description of a breakpoint to a checked one.

use std::path::Path;

use super::schema::{SuspendPolicy, arguments};
use super::templates::{log_action, parse_hit_condition};
use crate::config::Addressing;
use crate::error::{Result, bail};
use crate::ops::inspect::anchor;
use crate::ops::inspect::source::Source;
use crate::ops::paths;
use crate::session::{self, Action, Breakpoint, Line, Place, Session};
use crate::text;

pub const MAX_TEXT_BYTES: usize = 8192;

arguments! {
    struct Where {
        file: Option<String>,
        line: Option<u64>,
        /// The line's text, instead of its number
        statement: Option<String>,
        near_line: Option<u64>,
        /// Instead of file
        function: Option<String>,
        condition: Option<String>,
    }

    struct Wanted(place: Where) {
        /// Refuse unless the line says this
        expected_content: Option<String>,
        /// N, >=N, >N or %N
        hit_condition: Option<String>,
        /// Print this, with {expr} filled in, instead of stopping
        log_message: Option<String>,
        suspend_policy: Option<SuspendPolicy>,
    }
}

pub struct Checked {
    pub breakpoint: Breakpoint,
    pub warning: Option<String>,
}

impl Wanted {
    pub fn check(self, session: &Session, cwd: &Path) -> Result<Checked> {
        let action = self.log_message.map_or(Ok(Action::Stop), |message| log_action(&message))?;
        let mut checked = self.place.check(session, cwd, action, self.expected_content.as_deref())?;
        let hit_condition = self.hit_condition.filter(|written| !written.trim().is_empty());
        checked.breakpoint.hit_condition =
            hit_condition.map(|written| parse_hit_condition(&written).map(|parsed| (written, parsed))).transpose()?;
        checked.breakpoint.thread_only = self.suspend_policy == Some(SuspendPolicy::Thread);
        Ok(checked)
    }
}

impl Where {
    pub fn function(name: String, condition: Option<String>) -> Self {
        Self { function: Some(name), condition, ..Self::default() }
    }

    pub fn line(file: String, line: u64) -> Self {
        Self { file: Some(file), line: Some(line), ..Self::default() }
    }

    pub fn check(self, session: &Session, cwd: &Path, action: Action, expected: Option<&str>) -> Result<Checked> {
        let addressing = session.environment.config.addressing;
        if (self.statement.is_some() && addressing < Addressing::Content)
            || (expected.is_some() && addressing < Addressing::Assert)
        {
            let name = if self.statement.is_some() { "statement" } else { "expectedContent" };
            bail!("`{name}` is turned off by DEBUG_MCP_BP_ADDRESSING. Give `file` and `line`.");
        }
        if [&self.function, &self.condition, &self.file].into_iter().flatten().any(|words| words.len() > MAX_TEXT_BYTES)
        {
            bail!("A breakpoint's file, function or condition is longer than {MAX_TEXT_BYTES} bytes. Shorten it.");
        }
        let (place, warning) = match (&self.function, &self.file) {
            (Some(name), None) if self.line.is_none() && self.statement.is_none() && !name.trim().is_empty() => {
                (Place::Function(name.trim().to_owned()), None)
            }
            (None, Some(file)) => self.locate(session, cwd, file, expected)?,
            _ => bail!("Give either `file` with `line` or `statement`, or `function` alone."),
        };
        let breakpoint = Breakpoint {
            id: session::uuid()?,
            key: session.ids.breakpoints.next(),
            place,
            condition: self.condition.filter(|condition| !condition.trim().is_empty()),
            hit_condition: None,
            action,
            thread_only: false,
        };
        Ok(Checked { breakpoint, warning })
    }

    fn locate(
        &self,
        session: &Session,
        cwd: &Path,
        file: &str,
        expected: Option<&str>,
    ) -> Result<(Place, Option<String>)> {
        let path = paths::absolute(cwd, file);
        let at = |path: &Path, number: i64| {
            let anchor = self.statement.as_ref().map(|statement| statement.trim().to_owned());
            Place::Line(Line { file: file.to_owned(), real: paths::real(path), path: path.to_owned(), number, anchor })
        };
        if let Some(line) =
            self.line.filter(|line| *line > 0 && expected.is_none() && self.statement.is_none() && !path.exists())
        {
            if session.language.is_class_name(file) {
                return Ok((at(Path::new(file), line as i64), None));
            }
            if session.run().is_some_and(|run| run.recipe.attaches() && !run.has_ended()) {
                return Ok((
                    at(&path, line as i64),
                    Some(format!("{file} is not on this machine, so the line was not checked.")),
                ));
            }
        }
        let source = Source::read(&path)?;
        let (number, mut warning) = match (self.line, &self.statement) {
            (Some(line), None) => (line as i64, None),
            (line, Some(statement)) => {
                let found = anchor::find(&source, statement, self.near_line.or(line).map(|near| near as i64))?;
                (
                    found.line,
                    (!found.whole).then(|| format!("The statement is only a substring of line {}.", found.line)),
                )
            }
            (None, None) => bail!("Give `line` or `statement` with `file`."),
        };
        let line = source.require_line(number, file)?;
        let content = line.trim();
        match expected.map(str::trim) {
            Some(expected) if anchor::says(line, expected) => {}
            Some(expected) if !expected.is_empty() && content.contains(expected) => {
                warning = Some(format!("`expectedContent` is only a substring of line {number}."));
            }
            Some(expected) => {
                let elsewhere = anchor::find(&source, expected, Some(number))
                    .map(|found| format!(" That text is on line {}.", found.line));
                let (content, elsewhere) = (text::clip(content, 300), elsewhere.unwrap_or_default());
                bail!(
                    "No breakpoint was set: line {number} of {file} does not match `expectedContent`. It is `{content}`.{elsewhere}"
                );
            }
            None => {}
        }
        Ok((at(&path, number), warning))
    }
}
