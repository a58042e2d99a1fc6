//! Recorded calls as replies show them.

use super::exception::Exception;
use super::reply;
use super::show;
use crate::config::Config;
use crate::json::{Fields, Json, records};
use crate::ops::observe::Names;
use crate::ops::paths::Spelling;
use crate::session::observed::Observations;
use crate::text;

records! {
    pub struct ShownCall {
        call: Option<u64>,
        args: Fields,
        yielded: Vec<String> as unless_empty,
        returned: Option<String>,
        raised: Option<Exception>,
        /// It had not ended when the recording did.
        unfinished: bool as unless_empty,
    }

    pub struct NamedCall {
        function: String,
        file: String,
        line: i64,
        call: ShownCall as inline,
    }
}

pub struct Recorded<'a> {
    pub config: &'a Config,
    spelling: Spelling,
    observed: &'a Observations,
    names: Names<'a>,
    /// By call. It is empty where the recording began too late to count them.
    pub numbers: Vec<u64>,
}

impl<'a> Recorded<'a> {
    /// `ran` has the functions that are known to have run, besides those that were recorded.
    pub fn new(
        config: &'a Config,
        spelling: Spelling,
        observed: &'a Observations,
        ran: impl Iterator<Item = usize>,
    ) -> Self {
        let (code, calls) = (observed.code(), observed.calls().calls());
        let mut has_run = vec![false; code.functions().len()];
        ran.chain(calls.iter().map(|call| call.function)).for_each(|function| has_run[function] = true);
        let functions =
            code.functions().iter().zip(has_run).filter_map(|(function, has_run)| has_run.then_some(function));
        Self { config, spelling, observed, names: Names::among(functions), numbers: Names::numbers(code, calls) }
    }

    pub fn name(&self, function: usize) -> String {
        text::clip(self.names.of(&self.observed.code().functions()[function]), 160)
    }

    pub fn file(&self, function: usize) -> String {
        self.spelling.of_file(&self.observed.code().functions()[function].file.to_string_lossy())
    }

    /// Each value is cut to `chars`.
    pub fn call(&self, index: usize, chars: usize) -> ShownCall {
        let (config, call) = (self.config, &self.observed.calls().calls()[index]);
        let mut args = show::locals(config, call.args.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        for (_, value) in &mut args.0 {
            if let Json::Text(preview) = value {
                *preview = text::clip(preview, chars);
            }
        }
        let result = |preview: &String| {
            let is_shown = !config.explicit_variables && !preview.is_empty();
            is_shown.then(|| text::clip(&show::value(config, "", preview), chars))
        };
        let brief = |it: Exception| Exception { message: reply::abridge(&it.message, chars * 2), ..it };
        ShownCall {
            call: self.numbers.get(index).copied(),
            args,
            yielded: call.yielded.iter().filter_map(result).collect(),
            returned: call.returned.as_ref().and_then(result),
            raised: Exception::of(config, call.raised.as_deref()).map(brief),
            unfinished: !call.has_ended(),
        }
    }

    pub fn named_call(&self, index: usize, chars: usize) -> NamedCall {
        let function = self.observed.calls().calls()[index].function;
        NamedCall {
            function: self.name(function),
            file: self.file(function),
            line: self.observed.code().functions()[function].line,
            call: self.call(index, chars),
        }
    }
}
