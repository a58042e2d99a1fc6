//! The tools: one table serves both listing and calling. Each family's file has its arguments and its replies.

mod advice;
mod attach;
mod breakpoints;
mod coerce;
mod compare_calls;
mod compare_runs;
mod compat;
mod control;
mod exception;
mod explain_failure;
mod explanation;
mod guide;
mod hang;
mod launch;
mod mirror;
mod options;
mod output;
mod paused;
mod place;
mod present;
mod recorded;
mod redefine;
mod reply;
mod report;
mod schema;
mod sessions;
mod show;
mod stack;
mod subject;
mod templates;
mod trace_calls;
mod trace_function;
mod trace_values;
mod values;
mod watch;

use std::cell::OnceCell;
use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use guide::{INSTRUCTIONS, WORKFLOW};
pub use reply::is_success;

use crate::config::Addressing;
use crate::error::{Attempt, Result, error};
use crate::json::{Json, ToJson, records};
use crate::session::{Context, Session};
use crate::{Debugger, sync, text};
use schema::{Described, Field, Schema};

const SESSION_ID: &str = "sessionId";

/// What a tool works with.
pub struct Call<'a> {
    pub debugger: &'a Debugger,
    pub context: &'a Context,
    /// The session that it turned out to be for.
    session: OnceCell<Arc<Session>>,
}

impl<'a> Call<'a> {
    fn new(debugger: &'a Debugger, context: &'a Context) -> Self {
        Self { debugger, context, session: OnceCell::new() }
    }

    fn attend<T>(&self, session: &Arc<Session>, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.session.get_or_init(|| session.clone()).attend(work)
    }
}

/// What a tool may do, for its annotations.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    /// Changes only the debugger's own state.
    Arranges,
    /// Runs the user's code or ends it.
    Runs,
}

type Body = dyn Fn(&Call<'_>, Value) -> Result<Json> + Send + Sync;

pub struct Tool {
    name: &'static str,
    description: &'static str,
    effect: Effect,
    /// Listed under `--tools compact`.
    main: bool,
    schema: Schema,
    body: Box<Body>,
}

impl Tool {
    pub fn new<A: Described + DeserializeOwned + 'static, R: ToJson + 'static>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        body: fn(&Call<'_>, A) -> Result<R>,
    ) -> Self {
        let body = Box::new(move |call: &Call<'_>, arguments| Ok(body(call, parse(arguments)?)?.to_json()));
        Self { name, description, effect, main: false, schema: A::schema(), body }
    }

    /// A tool that also takes `sessionId`.
    pub fn on_session<A: Described + DeserializeOwned + 'static, R: ToJson + 'static>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        body: fn(&Call<'_>, &Arc<Session>, A) -> Result<R>,
    ) -> Self {
        let fields = [A::schema().fields(), &[Field::of::<Option<String>>(SESSION_ID, "")]].concat();
        let body = Box::new(move |call: &Call<'_>, arguments: Value| {
            in_session(call, arguments, &|session, arguments| Ok(body(call, session, parse(arguments)?)?.to_json()))
        });
        Self { name, description, effect, main: false, schema: Schema::Object { fields, is_open: false }, body }
    }

    /// A panic in it is an error like any other.
    fn run(&self, call: &Call<'_>, arguments: Value) -> Result<Json> {
        sync::contain(|| {
            let arguments = if arguments.is_null() { Map::new().into() } else { arguments };
            let arguments = coerce::coerce(arguments, &self.schema, "")?;
            call.context.check()?;
            (self.body)(call, arguments)
        })
    }

    pub fn main(self) -> Self {
        Self { main: true, ..self }
    }
}

fn in_session(call: &Call<'_>, arguments: Value, body: &dyn Fn(&Arc<Session>, Value) -> Result<Json>) -> Result<Json> {
    let session = call.debugger.session(session_named_in(&arguments))?;
    call.attend(&session, || body(&session, arguments))
}

pub fn session_named_in(arguments: &Value) -> Option<&str> {
    arguments.get(SESSION_ID)?.as_str()
}

fn parse<A: DeserializeOwned>(arguments: Value) -> Result<A> {
    serde_json::from_value(arguments).attempt("read the arguments")
}

static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let families = [
        explain_failure::tools,
        launch::tools,
        trace_values::tools,
        trace_function::tools,
        trace_calls::tools,
        compare_runs::tools,
        watch::tools,
        hang::tools,
        control::tools,
        breakpoints::tools,
        values::tools,
        stack::tools,
        output::tools,
        sessions::tools,
        attach::tools,
        mirror::tools,
        redefine::tools,
    ];
    families.iter().flat_map(|family| family()).collect()
});

fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

pub fn exists(name: &str) -> bool {
    find(name).is_some()
}

/// A trace that is given a command makes a session of its own instead.
pub fn takes_session(name: &str, arguments: &Value) -> bool {
    let has_field = find(name).is_some_and(|tool| tool.schema.fields().iter().any(|field| field.name == SESSION_ID));
    has_field && arguments.get("command").is_none_or(Value::is_null)
}

records! {
    struct Definition {
        name: &'static str,
        description: &'static str,
        input_schema: Schema,
        annotations: Annotations,
    }

    struct Annotations {
        read_only_hint: bool,
        destructive_hint: Option<bool>,
        open_world_hint: Option<bool>,
    }
}

pub fn list(debugger: &Debugger) -> Value {
    let define = |tool: &Tool| Definition {
        name: tool.name,
        description: tool.description,
        input_schema: offered_schema(tool, debugger),
        annotations: Annotations {
            read_only_hint: tool.effect == Effect::Reads,
            destructive_hint: (tool.effect != Effect::Reads).then_some(tool.effect == Effect::Runs),
            open_world_hint: (tool.effect != Effect::Runs).then_some(false),
        },
    };
    TOOLS.iter().filter(|tool| tool.main || !debugger.config().compact_tools).map(define).collect::<Vec<_>>().to_value()
}

/// Without the ways of addressing a breakpoint that are turned off, and with the languages that are on.
fn offered_schema(tool: &Tool, debugger: &Debugger) -> Schema {
    let mut schema = tool.schema.clone();
    schema.edit_fields(&|fields| {
        fields.retain(|field| match field.name.as_str() {
            "statement" | "nearLine" => debugger.config().addressing >= Addressing::Content,
            "expectedContent" => debugger.config().addressing >= Addressing::Assert,
            _ => true,
        });
        if let Some(language) = fields.iter_mut().find(|field| field.name == "language" && field.is_required) {
            let ids = debugger.languages().iter().map(|language| language.about().id);
            language.schema = Schema::choice(ids.filter(|id| !debugger.is_disabled(id)));
        }
    });
    schema
}

/// Every outcome is a reply.
pub fn call(debugger: &Debugger, context: &Context, name: &str, arguments: Value) -> Json {
    let unknown = || {
        let near = text::nearest(name, TOOLS.iter().map(|tool| tool.name)).unwrap_or_default();
        error!("Unknown tool `{}`. Did you mean `{near}`?", text::clip(name, 80))
    };
    let call = Call::new(debugger, context);
    let result = find(name).ok_or_else(unknown).and_then(|tool| tool.run(&call, arguments));
    if result.is_err() {
        context.drop_carried();
    }
    let is_first_mask = || call.session.get().is_none_or(|session| session.is_first_masked_reply());
    reply::finish(result, debugger.config().masking(), &is_first_mask)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_panic_under_the_state_lock_costs_only_its_call() {
        let debugger = Debugger::new(crate::Config::default());
        let launch = json!({"command": "README.md", "language": "mock", "stopOnEntry": true});
        assert_eq!(debugger.call("debug_command", launch).body["state"], "paused");
        let faulty = Tool::on_session("faulty", Effect::Runs, "", |_, session, _: schema::Nothing| -> Result<Json> {
            session.started()?.update(|_| panic!("a fault"))
        });
        let failure = faulty.run(&Call::new(&debugger, &Context::default()), Value::Null).unwrap_err();
        assert!(failure.to_string().contains("internal fault"), "{failure}");
        assert_eq!(debugger.call("step_over", json!({})).body["location"]["line"], 2);
    }
}
