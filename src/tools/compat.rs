//! Fields that clients of the TypeScript server read. Most repeat what a stop report says.

use super::paused::Location;
use super::reply::{self, Warnings};
use super::report::Report;
use crate::json::{Json, ToJson, records};
use crate::ops::paths::Spelling;
use crate::session::{Context, Reason, Run, Stop};

const WORDS_BYTES: usize = 600;

records! {
    pub struct ReportWithData {
        report: Report as inline,
        data: Option<Data>,
    }

    #[derive(Default)]
    pub struct Data {
        message: Option<String>,
        reason: Option<Reason>,
        stop_reason: Option<Reason>,
        location: Option<Location>,
        exit_code: Option<i32>,
        warning: Warnings,
        stop_on_entry_successful: Option<bool>,
        pending: bool as unless_empty,
        /// What only one tool has.
        own: Json as inline,
    }

    #[derive(Default)]
    pub struct LastStop {
        reason: Option<Reason>,
        raw_reason: Option<String>,
        location: Option<Location>,
        description: Option<String>,
        text: Option<String>,
        exception_info: Option<ExceptionInfo>,
        thread_id: Option<u64>,
        timestamp: Option<u64>,
    }

    pub struct ExceptionInfo {
        exception_id: String,
        description: String,
        break_mode: String,
        details: ExceptionDetails,
    }

    pub struct ExceptionDetails {
        message: String,
        type_name: String,
        stack_trace: Option<String>,
    }
}

impl ReportWithData {
    /// Adds the `message` and `data` of the tools that start a run.
    pub fn announce(report: Report, what: &str, own: &dyn ToJson) -> Self {
        if report.error.is_some() {
            return Self { report, data: None };
        }
        let message = format!("{what}. Current state: {}", report.state.name());
        let reason = report.paused.as_ref().map(|paused| paused.reason);
        let data = Data {
            message: Some(message.clone()),
            reason,
            exit_code: report.exit.exit_code,
            warning: report.warning.clone(),
            stop_on_entry_successful: Some(reason == Some(Reason::Entry)),
            own: own.to_json(),
            ..Data::default()
        };
        Self { report: report.with_message(&message), data: Some(data) }
    }
}

impl LastStop {
    /// The current stop, which the reply thereby carries, or else the one that was left last.
    pub fn of(run: &Run, context: &Context) -> Option<Self> {
        let stop = run.read(|state| state.stops().current().or(state.stops().last()).cloned())?;
        context.carry(&stop);
        Some(Self::describe(run, &stop))
    }

    fn describe(run: &Run, stop: &Stop) -> Self {
        let words = |words: &str| reply::abridge(&run.environment.config.masking().text(words), WORDS_BYTES);
        let (event, exception, info) = (&stop.event, stop.exception.as_ref(), stop.info.as_ref());
        let exception_info = exception.map(|exception| ExceptionInfo {
            exception_id: exception.type_name.clone(),
            description: words(&exception.message),
            break_mode: info.and_then(|info| info.break_mode.clone()).unwrap_or_else(|| "unhandled".into()),
            details: ExceptionDetails {
                message: words(&exception.message),
                type_name: exception.type_name.clone(),
                stack_trace: info.and_then(|info| info.stack_trace()).map(words),
            },
        });
        let raw_reason = event.raw_reason.as_ref().unwrap_or(&event.reason);
        Self {
            reason: Some(stop.reason),
            raw_reason: (raw_reason != stop.reason.name() && !raw_reason.is_empty()).then(|| raw_reason.clone()),
            location: stop.frame().map(|frame| Location::of(&Spelling::of(run), frame)),
            description: event.description.as_deref().or(exception.map(|exception| &*exception.message)).map(words),
            text: event.text.as_deref().or(exception.map(|exception| &*exception.type_name)).map(words),
            exception_info,
            thread_id: Some(stop.thread_id),
            timestamp: Some(stop.timestamp),
        }
    }
}
