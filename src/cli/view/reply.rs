//! Reading a reply, and wording the parts that several tools share.

use std::env;
use std::path::Path;

use mcp_debugger::Json;

/// A part of a reply. One that is absent reads as empty.
#[derive(Clone, Copy)]
pub struct At<'a>(pub &'a Json);

impl<'a> At<'a> {
    pub fn get(self, name: &str) -> Self {
        self.fields().find(|(known, _)| *known == name).map_or(At(&Json::Absent), |(_, value)| value)
    }

    pub fn has(self, name: &str) -> bool {
        *self.get(name).0 != Json::Absent
    }

    pub fn is_true(self) -> bool {
        *self.0 == Json::Bool(true)
    }

    pub fn text(self) -> String {
        match self.0 {
            Json::Absent => String::new(),
            Json::Text(text) => text.clone(),
            other => other.to_string(),
        }
    }

    pub fn count(self) -> usize {
        self.text().parse().unwrap_or(0)
    }

    pub fn items(self) -> impl Iterator<Item = At<'a>> {
        if let Json::List(items) = self.0 { &items[..] } else { &[] }.iter().map(At)
    }

    pub fn fields(self) -> impl Iterator<Item = (&'a str, At<'a>)> {
        let fields = if let Json::Object(fields) = self.0 { &fields.0[..] } else { &[] };
        fields.iter().map(|(name, value)| (name.as_str(), At(value)))
    }

    pub fn joined(self, separator: &str) -> String {
        self.items().map(At::text).collect::<Vec<_>>().join(separator)
    }

    /// Its `file`, from the current folder if it is inside that.
    pub fn file(self) -> String {
        let (file, here) = (self.get("file").text(), env::current_dir().unwrap_or_default());
        Path::new(&file).strip_prefix(here).map_or(file.clone(), |short| short.display().to_string())
    }

    /// `file:line`, as editors open it.
    pub fn place(self) -> String {
        match (self.has("file"), self.has("line")) {
            (true, true) => format!("{}:{}", self.file(), self.get("line").text()),
            (true, false) => self.file(),
            (false, _) => String::new(),
        }
    }

    /// `a=1, b=2`, of an object's fields.
    pub fn pairs(self, sign: &str) -> String {
        self.fields().map(|(name, value)| format!("{name}{sign}{}", value.text())).collect::<Vec<_>>().join(", ")
    }

    /// `Type: message`, of an exception.
    pub fn exception(self) -> String {
        let (name, message) = (self.get("type").text(), self.get("message").text());
        if message.is_empty() { name } else { format!("{name}: {message}") }
    }

    /// How a call ended.
    pub fn result(self) -> String {
        if self.has("raised") {
            format!("raised {}", self.get("raised").exception())
        } else if self.has("returned") {
            format!("→ {}", self.get("returned").text())
        } else if self.get("unfinished").is_true() {
            "(its end was not seen)".to_owned()
        } else {
            String::new()
        }
    }

    /// `name(a=1) → 2`, of a call.
    pub fn call(self, function: &str) -> String {
        let yielded =
            if self.has("yielded") { format!("yielded {} ", self.get("yielded").joined(", ")) } else { String::new() };
        format!("{function}({}) {yielded}{}", self.get("args").pairs("="), self.result()).trim_end().to_owned()
    }

    /// How the program ended, if the reply tells.
    pub fn ending(self) -> Option<String> {
        let signal = self.has("signal").then(|| format!("The program was ended by {}.", self.get("signal").text()));
        signal.or_else(|| {
            self.has("exitCode").then(|| format!("The program exited with {}.", self.get("exitCode").text()))
        })
    }

    /// Why a breakpoint or a probe had no hit.
    pub fn why_missed(self) -> String {
        let why = match &*self.get("why").text() {
            "file-not-loaded" => "its file was not loaded",
            "no-code-on-line" => "the line has no code",
            "not-reached" => "the program did not come to it",
            "condition-never-true" => "its condition was never true",
            "condition-error" => "its condition failed",
            _ => "why is unknown",
        };
        format!("no hit: {why}. {}{}", self.get("reason").text(), self.get("error").text()).trim_end().to_owned()
    }
}
