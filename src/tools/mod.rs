//! The tools: one table serves both listing and calling. Each family's file has its arguments and its replies.

mod attach;
mod breakpoints;
mod coerce;
mod command_line;
mod control;
mod guide;
mod hang;
mod launch;
mod mirror;
mod output;
mod place;
mod present;
mod redefine;
mod reply;
mod report;
mod schema;
mod sessions;
mod stack;
mod trace_calls;
mod trace_values;
mod values;
mod watch;

use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use guide::{INSTRUCTIONS, WORKFLOW};
pub use reply::tidy;

use crate::config::Addressing;
use crate::error::{Attempt, Result, error};
use crate::session::{Context, Session};
use crate::{Debugger, sync, text};
use schema::Schema;

/// What a tool works with.
pub struct Call<'a> {
    pub debugger: &'a Debugger,
    pub context: &'a Context,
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

type Body = dyn Fn(&Call<'_>, Value) -> Result<Value> + Send + Sync;

pub struct Tool {
    name: &'static str,
    description: &'static str,
    effect: Effect,
    /// Listed under `--tools compact`.
    main: bool,
    schema: Value,
    body: Box<Body>,
}

impl Tool {
    pub fn new<A: Schema + DeserializeOwned + 'static>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        body: fn(&Call<'_>, A) -> Result<Value>,
    ) -> Self {
        let body = Box::new(move |call: &Call<'_>, arguments| body(call, parse(arguments)?));
        Self { name, description, effect, main: false, schema: A::schema(), body }
    }

    /// A tool that also takes `sessionId`.
    pub fn on_session<A: Schema + DeserializeOwned + 'static>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        body: fn(&Call<'_>, &Arc<Session>, A) -> Result<Value>,
    ) -> Self {
        let mut schema = A::schema();
        schema["properties"]["sessionId"] = String::schema();
        let body = Box::new(move |call: &Call<'_>, arguments: Value| {
            in_session(call, arguments, &|session, arguments| body(call, session, parse(arguments)?))
        });
        Self { name, description, effect, main: false, schema, body }
    }

    /// A panic in it is an error like any other.
    fn run(&self, call: &Call<'_>, arguments: Value) -> Result<Value> {
        sync::contain(|| {
            let arguments = coerce::coerce(if arguments.is_null() { json!({}) } else { arguments }, &self.schema, "")?;
            call.context.check()?;
            (self.body)(call, arguments)
        })
    }

    pub fn main(self) -> Self {
        Self { main: true, ..self }
    }
}

fn in_session(
    call: &Call<'_>,
    arguments: Value,
    body: &dyn Fn(&Arc<Session>, Value) -> Result<Value>,
) -> Result<Value> {
    let session = call.debugger.session(arguments["sessionId"].as_str())?;
    session.attend(|| body(&session, arguments))
}

fn parse<A: DeserializeOwned>(arguments: Value) -> Result<A> {
    serde_json::from_value(arguments).attempt("read the arguments")
}

static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let families = [
        launch::tools,
        trace_values::tools,
        trace_calls::tools,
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

pub fn takes_session(name: &str) -> bool {
    find(name).is_some_and(|tool| tool.schema["properties"]["sessionId"].is_object())
}

pub fn list(debugger: &Debugger) -> Value {
    let definition = |tool: &Tool| {
        let mut schema = tool.schema.clone();
        adapt(&mut schema, debugger);
        let annotations = match tool.effect {
            Effect::Reads => json!({"readOnlyHint": true, "openWorldHint": false}),
            Effect::Arranges => json!({"readOnlyHint": false, "destructiveHint": false, "openWorldHint": false}),
            Effect::Runs => json!({"readOnlyHint": false, "destructiveHint": true}),
        };
        if let Some(language) = schema["properties"].get_mut("language").filter(|_| tool.name == "create_debug_session")
        {
            let ids = debugger.languages().iter().map(|language| language.about().id);
            language["enum"] = ids.filter(|id| !debugger.is_disabled(id)).collect();
        }
        json!({"name": tool.name, "description": tool.description, "inputSchema": schema, "annotations": annotations})
    };
    TOOLS.iter().filter(|tool| tool.main || !debugger.config().compact_tools).map(definition).collect()
}

/// Takes out the ways of addressing a breakpoint that are not offered.
fn adapt(schema: &mut Value, debugger: &Debugger) {
    if let Some(items) = schema.get_mut("items") {
        adapt(items, debugger);
    }
    let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) else { return };
    properties.retain(|name, _| match name.as_str() {
        "statement" | "nearLine" => debugger.config().addressing >= Addressing::Content,
        "expectedContent" => debugger.config().addressing >= Addressing::Assert,
        _ => true,
    });
    properties.values_mut().for_each(|property| adapt(property, debugger));
}

/// Every outcome is a reply.
pub fn call(debugger: &Debugger, context: &Context, name: &str, arguments: Value) -> Value {
    let unknown = || {
        let near = text::nearest(name, TOOLS.iter().map(|tool| tool.name)).unwrap_or_default();
        error!("Unknown tool `{}`. Did you mean `{near}`?", text::clip(name, 80))
    };
    let result = find(name).ok_or_else(unknown).and_then(|tool| tool.run(&Call { debugger, context }, arguments));
    reply::finish(result, debugger.config().masking())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_under_the_state_lock_costs_only_its_call() {
        let debugger = Debugger::new(crate::Config::default());
        let launch = json!({"command": "README.md", "language": "mock", "stopOnEntry": true});
        assert_eq!(debugger.call("debug_command", launch).body["state"], "paused");
        let faulty = Tool::on_session("faulty", Effect::Runs, "", |_, session, _: schema::Nothing| {
            session.started()?.update(|_| panic!("a fault"))
        });
        let failure = faulty.run(&Call { debugger: &debugger, context: &Context::default() }, Value::Null).unwrap_err();
        assert!(failure.to_string().contains("internal fault"), "{failure}");
        assert_eq!(debugger.call("step_over", json!({})).body["location"]["line"], 2);
    }
}
