//! The DAP traffic that `DAP_TRACE_FILE` records.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

/// Every JSON object that passed, at any depth.
pub struct Wire(Vec<Value>);

impl Wire {
    pub fn read(path: &str) -> Self {
        let mut wire = Self(vec![]);
        let text = fs::read_to_string(path).unwrap();
        // The server may be in the middle of writing the last line.
        for line in text.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
            wire.collect(&serde_json::from_str::<Value>(line).unwrap()["message"]);
        }
        wire
    }

    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        self.0.iter()
    }

    /// Each `mcp…` field, event and request is on the page, or is the adapter's own and is described in its folder.
    pub fn assert_documented(&self, home: &str) {
        let mut seen = BTreeSet::new();
        for object in self.objects() {
            seen.extend(object.as_object().unwrap().keys().map(String::as_str));
            seen.extend([&object["command"], &object["event"]].into_iter().filter_map(Value::as_str));
        }
        assert!(seen.contains("initialize"), "nothing was recorded");
        let module = format!("src/adapters/{home}/mod.rs");
        let code = fs::read_to_string(format!("{}/{module}", env!("CARGO_MANIFEST_DIR"))).unwrap_or_default();
        let mut described =
            [include_str!("../../../docs/protocol.md"), include_str!("../../../docs/observing.md")].concat();
        described.extend(code.lines().take_while(|line| line.starts_with("//!")));
        let known: BTreeSet<&str> = described.split(|letter: char| !letter.is_alphanumeric()).collect();
        let unknown: Vec<_> = seen.difference(&known).filter(|name| is_extension(name)).collect();
        assert!(unknown.is_empty(), "neither docs/protocol.md nor the top of {module} describes {unknown:?}");
    }

    fn collect(&mut self, value: &Value) {
        match value {
            Value::Object(fields) => {
                self.0.push(value.clone());
                fields.values().for_each(|field| self.collect(field));
            }
            Value::Array(items) => items.iter().for_each(|item| self.collect(item)),
            Value::String(text) => text.lines().filter_map(carried).for_each(|message| self.collect(&message)),
            _ => {}
        }
    }
}

fn is_extension(name: &str) -> bool {
    name.strip_prefix("mcp").is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

/// The native debuggers carry our messages inside text: a line of JSON, or JSON in hexadecimal as a line's last word.
fn carried(line: &str) -> Option<Value> {
    if line.starts_with('{') {
        return serde_json::from_str(line).ok();
    }
    let hex = line.rsplit(' ').next().filter(|word| word.starts_with("7b"))?;
    let bytes = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok());
    serde_json::from_slice(&bytes.collect::<Option<Vec<u8>>>()?).ok()
}
