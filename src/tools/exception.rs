//! An exception as replies show it, with what led to it.

use super::reply;
use crate::config::Config;
use crate::dap::extension::{self, Related};
use crate::json::{Json, ToJson, records};
use crate::ops::paths::Spelling;
use crate::text;

const MESSAGE_BYTES: usize = 1500;
const RELATED_MESSAGE_BYTES: usize = 300;
/// How many causes and members a reply shows in all.
const MAX_RELATED: usize = 8;

records! {
    #[derive(Default)]
    pub struct Exception {
        r#type: String,
        message: String,
        location: Option<Place>,
        cause: Json,
        cause_omitted: bool as unless_empty,
        members: Vec<Exception> as unless_empty,
        members_omitted: usize as unless_empty,
    }

    pub struct Place {
        file: String,
        line: Option<i64>,
        function: Option<String>,
    }
}

impl Exception {
    pub fn of(config: &Config, exception: Option<&extension::Exception>) -> Option<Self> {
        Some(Self::within(config, exception?, MESSAGE_BYTES))
    }

    fn within(
        config: &Config,
        extension::Exception { type_name, message }: &extension::Exception,
        bytes: usize,
    ) -> Self {
        let message = reply::abridge(&config.masking().text(message), bytes);
        Self { r#type: text::clip(type_name, 200), message, ..Self::default() }
    }

    pub fn with_related(
        self,
        config: &Config,
        spelling: &Spelling,
        cause: Option<&Related>,
        members: &[Related],
    ) -> Self {
        Relater { config, spelling, room: MAX_RELATED }.add(self, cause, members)
    }
}

struct Relater<'a> {
    config: &'a Config,
    spelling: &'a Spelling,
    room: usize,
}

impl Relater<'_> {
    fn add(&mut self, exception: Exception, cause: Option<&Related>, members: &[Related]) -> Exception {
        let shown_cause = cause.and_then(|cause| self.show(cause));
        let shown: Vec<Exception> = members.iter().map_while(|member| self.show(member)).collect();
        Exception {
            cause_omitted: cause.is_some() && shown_cause.is_none(),
            cause: shown_cause.to_json(),
            members_omitted: members.len() - shown.len(),
            members: shown,
            ..exception
        }
    }

    fn show(&mut self, related: &Related) -> Option<Exception> {
        self.room = self.room.checked_sub(1)?;
        let function = related.function.as_ref().map(|name| text::clip(name, 160));
        let place = |file: &String| Place {
            file: text::clip(&self.spelling.of_file(file), 1000),
            line: related.line,
            function,
        };
        let location = related.file.as_ref().map(place);
        let exception =
            Exception { location, ..Exception::within(self.config, &related.exception, RELATED_MESSAGE_BYTES) };
        Some(self.add(exception, related.cause.as_deref(), &related.members))
    }
}
