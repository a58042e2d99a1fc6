//! What a panic says, and the errors and earlier panics behind it. All is read from memory: no `Error` method runs.

use super::Session;
use super::api::{Frame, Load, PREVIEW, Scope, Variable, kind};
use super::failures::PANIC;
use super::preview::{inner, is_nil, preview};
use crate::dap::extension::{Exception, Related};

/// Reaches the messages of the errors that one has joined.
pub const MESSAGE: Load = Load { max_string_len: 16 << 10, max_variable_recurse: 4, ..PREVIEW };
const MAX_PANICS: usize = 8;
const MAX_ERRORS: usize = 30;

/// The latest panic of a goroutine, with all that led to it.
pub struct Panic {
    pub related: Related,
    /// Its message is the one that Go prints.
    pub is_exact: bool,
    /// The depth of the frame in which it began.
    pub start: usize,
}

impl Session<'_> {
    /// `frames` is the goroutine's stack. It must be read before the runtime prints the panic, which leaves only text.
    pub(super) fn latest_panic(&self, goroutine: i64, frames: &[Frame]) -> Option<Panic> {
        let scope = Scope::top(goroutine);
        let starts = (0..frames.len()).filter(|depth| frames[*depth].function.name == PANIC);
        let mut chain: Vec<(Variable, usize)> = vec![];
        for (value, start) in self.panic_values(scope, frames).into_iter().zip(starts) {
            // A function that recovers a value and panics with it again has not made a second failure.
            chain.pop_if(|(later, _)| preview(later) == preview(&value));
            chain.push((value, start));
        }
        let (is_exact, start) = chain.first().map(|(value, start)| (exact_text(value).is_some(), *start))?;
        let mut room = MAX_ERRORS;
        let mut panics = vec![];
        for (value, start) in chain {
            let place = frames[start..].iter().find(|frame| self.sources.is_users(&frame.file));
            let mut related = self.describe_error(scope, &value, &mut room);
            related.exception.type_name = "panic".into();
            related.file = place.map(|place| self.sources.local(&place.file).display().to_string());
            related.line = place.map(|place| place.line);
            related.function = place.map(|place| place.function.name.clone());
            panics.push(related);
        }
        let related = panics.into_iter().rev().reduce(|earlier, later| with_root_cause(later, earlier))?;
        Some(Panic { related, is_exact, start })
    }

    /// Latest first.
    fn panic_values(&self, scope: Scope, frames: &[Frame]) -> Vec<Variable> {
        let mut values = vec![];
        // A panic that has only begun is not on the goroutine's list yet.
        if frames.first().is_some_and(|top| top.function.name == PANIC) {
            let Ok(value) = self.rpc.eval(scope, "e", MESSAGE) else { return values };
            values.push(value);
        }
        let mut entry = "runtime.curg._panic".to_owned();
        for _ in 0..MAX_PANICS {
            let [Some(is_goexit)] = self.rpc.texts(scope, [&format!("{entry}.goexit")]) else { break };
            if is_goexit == "false" {
                let Ok(value) = self.rpc.eval(scope, &format!("{entry}.arg"), MESSAGE) else { break };
                values.push(value);
            }
            entry.push_str(".link");
        }
        values
    }

    /// A struct's only field of type `error` is taken for its cause, and one of type `[]error` for its members.
    fn describe_error(&self, scope: Scope, error: &Variable, room: &mut usize) -> Related {
        let type_name = error.children.first().map_or(&error.type_name, |held| &held.type_name).clone();
        let exception = Exception { type_name, message: exact_text(error).unwrap_or_else(|| preview(error)) };
        let mut describe = |part: &Variable| {
            *room = room.checked_sub(1)?;
            let part = self.rpc.eval(scope, &part.by_address(), MESSAGE).ok().filter(|part| !is_nil(part))?;
            Some(self.describe_error(scope, &part, room))
        };
        let cause = only_field(error, "error").and_then(&mut describe).map(Box::new);
        let members =
            only_field(error, "[]error").iter().flat_map(|list| &list.children).filter_map(describe).collect();
        Related { exception, cause, members, ..Related::default() }
    }
}

fn only_field<'a>(error: &'a Variable, type_name: &str) -> Option<&'a Variable> {
    let held = inner(error);
    if held.kind != kind::STRUCT {
        return (held.type_name == type_name || held.real_type == type_name).then_some(held).filter(|it| it.len > 0);
    }
    let mut fields = held.children.iter().filter(|field| field.type_name == type_name);
    fields.next().filter(|_| fields.next().is_none())
}

fn with_root_cause(mut related: Related, root: Related) -> Related {
    related.cause = Some(Box::new(match related.cause.take() {
        Some(cause) => with_root_cause(*cause, root),
        None => root,
    }));
    related
}

/// The text of a string or of one of the standard library's plain errors, and otherwise a preview.
pub fn panic_message(value: &Variable) -> String {
    match inner(value) {
        held if held.kind == kind::STRING => held.value.trim_end().to_owned(),
        _ => exact_text(value).unwrap_or_else(|| preview(value)),
    }
}

/// What Go prints for the value, where that is known without running its methods.
fn exact_text(value: &Variable) -> Option<String> {
    let held = inner(value);
    let part = |name| held.children.iter().find(|field| field.name == name);
    let field = |name| part(name).map(|field| field.value.clone());
    match held.type_name.as_str() {
        "string" | "runtime.plainError" => Some(held.value.trim_end().to_owned()),
        "runtime.errorString" => Some(format!("runtime error: {}", held.value)),
        "runtime.errorAddressString" => Some(format!("runtime error: {}", field("msg")?)),
        "errors.errorString" => field("s"),
        "fmt.wrapError" | "fmt.wrapErrors" => field("msg"),
        "errors.joinError" => {
            let joined = part("errs").filter(|list| list.children.len() as i64 == list.len)?;
            Some(joined.children.iter().map(exact_text).collect::<Option<Vec<_>>>()?.join("\n"))
        }
        "runtime.boundsError" if field("code").is_some_and(|code| code == "0" || code.ends_with("(0)")) => {
            let index = field("x")?;
            let length = if index.starts_with('-') { String::new() } else { format!(" with length {}", field("y")?) };
            Some(format!("runtime error: index out of range [{index}]{length}"))
        }
        _ => None,
    }
}
