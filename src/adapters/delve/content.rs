//! A value in full, as "Contents" in docs/protocol.md describes.

use std::hash::{DefaultHasher, Hasher};

use serde_json::Value;

use super::api::{Load, PREVIEW, Scope, Variable, kind};
use super::preview::{is_nil, preview, quote, short};
use super::rpc::Rpc;
use crate::json::json;

const MAX_DEPTH: usize = 48;
/// Each is a round trip to Delve.
const MAX_RELOADS: usize = 100;
const MAX_SHOWN_BYTES: usize = 200;
const MAX_DIGESTED_BYTES: u64 = 1 << 20;

/// Reads one value, within a budget of nodes.
pub struct Content<'a> {
    rpc: &'a Rpc,
    scope: Scope,
    nodes_left: usize,
    reloads_left: usize,
    /// The address and type of each value that is being read.
    enclosing: Vec<(u64, String)>,
}

impl<'a> Content<'a> {
    pub fn new(rpc: &'a Rpc, scope: Scope, budget: usize) -> Self {
        Self { rpc, scope, nodes_left: budget, reloads_left: MAX_RELOADS, enclosing: vec![] }
    }

    /// `expression` gives the value again, where it has no address.
    pub fn of(&mut self, value: &Variable, expression: Option<&str>) -> Value {
        self.node(value, expression).unwrap_or_default()
    }

    fn node(&mut self, value: &Variable, expression: Option<&str>) -> Option<Value> {
        if !value.unreadable.is_empty() || self.enclosing.len() >= MAX_DEPTH {
            return None;
        }
        self.nodes_left = self.nodes_left.checked_sub(1)?;
        // The runner's handle leads to all of its state, which changes by itself.
        if matches!(&*value.type_name, "*testing.T" | "*testing.B" | "*testing.F") && !is_nil(value) {
            return Some(value.type_name.as_str().into());
        }
        let identity = (if value.kind == kind::MAP { value.base } else { value.addr }, value.type_name.clone());
        if identity.0 != 0 && self.enclosing.contains(&identity) {
            return Some("(cycle)".into());
        }
        let reloaded;
        let value = if is_loaded(value) {
            value
        } else {
            reloaded = self.reload(value, expression)?;
            &reloaded
        };
        // A pointer to a struct adds nothing to a path, and so no level.
        let is_level = value.kind != kind::POINTER || value.children.iter().any(|target| target.kind != kind::STRUCT);
        self.enclosing.extend(is_level.then_some(identity));
        let node = self.loaded(value);
        self.enclosing.truncate(self.enclosing.len() - usize::from(is_level));
        node
    }

    fn reload(&mut self, value: &Variable, expression: Option<&str>) -> Option<Variable> {
        let length = value.len.max(0) as u64;
        if length > self.nodes_left as u64 {
            return None;
        }
        self.reloads_left = self.reloads_left.checked_sub(1)?;
        let path = expression.map(str::to_owned).or((value.addr != 0).then(|| value.by_address()))?;
        // The limit on items holds at every level, so only a short container is read with its parts' parts.
        let is_long = length > PREVIEW.max_array_values;
        let nests = value.children.iter().any(|part| matches!(part.kind, kind::ARRAY | kind::SLICE | kind::MAP));
        let load = Load {
            max_array_values: length.max(PREVIEW.max_array_values),
            max_variable_recurse: if !is_long { 2 } else { u64::from(!nests) },
            ..PREVIEW
        };
        let reloaded = self.rpc.eval(self.scope, &path, load).ok()?;
        if is_loaded(&reloaded) {
            return Some(reloaded);
        }
        // Only now is its length known.
        (reloaded.len > value.len).then(|| self.reload(&reloaded, expression))?
    }

    fn loaded(&mut self, value: &Variable) -> Option<Value> {
        let type_name = &value.type_name;
        match value.kind {
            _ if is_nil(value) => Some("nil".into()),
            kind::STRING => self.text(value).map(Value::from),
            kind::SLICE if value.bytes.is_some() => Some(format!("[]byte({})", self.text(value)?).into()),
            kind::POINTER => self.node(value.children.first()?, None),
            kind::INTERFACE => {
                let held = value.children.first()?;
                Some(match self.node(held, None)? {
                    Value::String(leaf) if leaf == "nil" || needs_type(held) => {
                        format!("({})({leaf})", held.type_name).into()
                    }
                    node => node,
                })
            }
            kind::ARRAY | kind::SLICE => Some(self.sequence(type_name, value.children.iter())),
            kind::INVALID if !value.children.is_empty() => Some(self.sequence("results", value.children.iter())),
            kind::MAP => {
                let mut fields = vec![];
                for pair in value.children.chunks_exact(2) {
                    fields.push((format!("[{}]", self.key(&pair[0])?), self.of(&pair[1], None)));
                }
                fields.sort_by_cached_key(|(name, node)| (name.clone(), node.to_string()));
                Some(json!({"type": "map", "fields": fields}))
            }
            kind::STRUCT if value.value.is_empty() => {
                let field = |field: &Variable| (format!(".{}", field.name), self.of(field, None));
                Some(json!({"type": short(type_name), "fields": value.children.iter().map(field).collect::<Vec<_>>()}))
            }
            kind::CHAN => self.channel(value),
            kind::UNSAFE_POINTER => None,
            _ => Some(preview(value).into()),
        }
    }

    fn sequence<'v>(&mut self, type_name: &str, items: impl Iterator<Item = &'v Variable>) -> Value {
        json!({"type": type_name, "items": items.map(|item| self.of(item, None)).collect::<Vec<_>>()})
    }

    /// Its state, and the values that wait in its buffer.
    fn channel(&mut self, channel: &Variable) -> Option<Value> {
        let field = |name| channel.children.iter().find(|field| field.name == name);
        let number = |name| field(name)?.value.parse::<usize>().ok();
        let (count, first) = (number("qcount")?, number("recvx")?);
        let mut state = preview(channel);
        if count > 0 {
            let ring = self.node(field("buf")?, None)?;
            let waiting: Value = ring["items"].as_array()?.iter().cycle().skip(first).take(count).cloned().collect();
            state += &digest_of_node(&waiting)?;
        }
        Some(state.into())
    }

    /// Text that tells the key from any other.
    fn key(&mut self, key: &Variable) -> Option<String> {
        match self.node(key, None)? {
            Value::String(leaf) => Some(leaf),
            node => {
                let (shown, digest) = (preview(key), digest_of_node(&node)?);
                Some(if shown.contains('…') { shown + &digest } else { shown })
            }
        }
    }

    fn text(&self, value: &Variable) -> Option<String> {
        let length = u64::try_from(value.len).ok().filter(|length| *length <= MAX_DIGESTED_BYTES)?;
        let loaded = value.bytes.as_deref().unwrap_or(value.value.as_bytes());
        let bytes = if loaded.len() as u64 == length { loaded } else { &self.rpc.memory(value.base, length).ok()? };
        let mut text = String::new();
        quote(&mut text, &bytes[..bytes.len().min(MAX_SHOWN_BYTES)]);
        Some(if bytes.len() > MAX_SHOWN_BYTES { text + &digest(bytes) } else { text })
    }
}

/// Whether all of the value's own parts are there, though theirs may not be.
fn is_loaded(value: &Variable) -> bool {
    let parts = value.children.len() as i64;
    match value.kind {
        _ if value.only_addr => false,
        kind::SLICE if value.bytes.is_some() => true,
        kind::ARRAY | kind::SLICE | kind::STRUCT => parts >= value.len,
        kind::MAP => parts >= 2 * value.len,
        kind::INTERFACE => value.children.first().is_some_and(|held| !held.only_addr || held.addr != 0),
        kind::CHAN => parts > 0 || value.base == 0,
        _ => true,
    }
}

/// Whether the literal of a value in an interface would be taken for one of another type.
fn needs_type(held: &Variable) -> bool {
    (held.kind < kind::ARRAY || held.kind == kind::STRING)
        && !matches!(&*held.type_name, "int" | "bool" | "string" | "time.Duration")
}

/// `None` if some part of it was not read.
fn digest_of_node(node: &Value) -> Option<String> {
    fn is_whole(node: &Value) -> bool {
        match node {
            Value::Array(parts) => parts.iter().all(is_whole),
            Value::Object(parts) => parts.values().all(is_whole),
            _ => !node.is_null(),
        }
    }
    is_whole(node).then(|| digest(node.to_string().as_bytes()))
}

fn digest(bytes: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    format!("…#{:016x}", hasher.finish())
}
