//! Lets an expression use the names of a source that its compiler has replaced: imports, exports, and variables that
//! hid another.

use std::path::Path;

use super::encoding::normalize;
use super::imports::stem;
use super::outline::{Holder, Import, Outline, variables_of};
use super::protocol::{Location, Position};
use super::runners::Runner;
use super::runtime::RUNTIME;
use super::target::Target;
use crate::json::json;
use crate::os;

impl Target {
    /// `code`, which evaluates `expression`, with the names that the source has at `location`.
    pub fn with_source_names(&mut self, code: String, expression: &str, location: &Location) -> String {
        let accessors = self.accessors(expression, location).unwrap_or_default();
        // V8 compiles what a debugger evaluates in sloppy mode, even in a strict function.
        if accessors.is_empty() {
            code
        } else {
            format!("(()=>{{with({{__proto__:null,{accessors}}})return {code}}})()")
        }
    }

    fn accessors(&mut self, expression: &str, location: &Location) -> Option<String> {
        let script = self.scripts.get(&location.script_id).filter(|script| script.map.is_some())?;
        let (file, source_file) = (json!(script.path), script.origin(location.position)?.0.to_owned());
        let local_file = self.settings.options.path_map.to_local(&source_file);
        let source = Outline::new(os::read_text(Path::new(&local_file), os::MAX_SOURCE_MIB).ok()?);
        let (imports, exports) = (source.imports(), source.exports());
        let mut names = variables_of(expression);
        names.sort_unstable();
        names.dedup();
        let (compiled, position) = self.outline(location)?;
        let is_in_jest = self.scripts.values().any(|script| script.runner == Some(Runner::Jest));
        let mut holders = compiled.holders();
        holders.retain(|holder| compiled.declares(position, holder.name));
        let mut accessors = String::new();
        for name in names {
            let is_declared = compiled.declares(position, &name);
            let script = self.scripts.get(&location.script_id)?;
            let is_written_so = |(variable, at): &(&str, Position)| {
                let origin = script.origin(script.to_v8(*at)).filter(|(file, _)| *file == source_file);
                origin.is_some_and(|(_, at)| source.words_at(at)[0] == name)
                    && holders.iter().all(|it| it.name != *variable)
            };
            let variable = compiled.lookalikes(position, &name).into_iter().rfind(is_written_so);
            if let Some((renamed, _)) = variable.filter(|(variable, _)| *variable != name) {
                accessors +=
                    &format!("get {name}(){{return {renamed}}},set {name}(__mcpValue){{{renamed}=__mcpValue}},");
            } else if let Some(import) = imports.iter().find(|import| import.local == name) {
                let Some(holder) =
                    holder_of(import, &imports, &source_file, &holders, &compiled).filter(|_| !is_declared)
                else {
                    continue;
                };
                // webpack reads a CommonJS module's default export through a function.
                let getter = format!("{holder}_default");
                let (read, key) = match import.key {
                    Some("default") if compiled.declares(position, &getter) => (format!("{getter}()"), None),
                    key => (holder.to_owned(), key),
                };
                accessors += &format!(
                    "get {name}(){{return {RUNTIME}.modules.imported('{name}',()=>{read},{})}},\
                     set {name}(_){{throw new TypeError('{name} is an import, and cannot be assigned')}},",
                    json!(key)
                );
            } else if exports.contains(&name.as_str()) && (is_declared || compiled.reads("exports", &name)) {
                let place = if is_declared { name.clone() } else { format!("exports.{name}") };
                accessors += &format!(
                    "get {name}(){{return {RUNTIME}.modules.exported('{name}',()=>{place},{file},{is_in_jest})}},\
                     set {name}(__mcpValue){{'use strict';{place}=__mcpValue}},"
                );
            }
        }
        Some(accessors)
    }
}

/// The one variable of the compiled script that holds the module of `import`.
fn holder_of<'a>(
    import: &Import,
    all: &[Import],
    source: &Path,
    holders: &[Holder<'a>],
    compiled: &Outline,
) -> Option<&'a str> {
    // A specifier may have been rewritten beyond recognition, and then only the key tells the module.
    let has_own_key = import.key != Some("default") && all.iter().filter(|it| it.key == import.key).count() == 1;
    let mut ranked = Vec::new();
    for holder in holders {
        let is_read = import.key.is_some_and(|key| compiled.reads(holder.name, key));
        let is_generated = holder.name.contains('_');
        let likeness = likeness(import.specifier, holder, source);
        if (likeness > 0 && (is_read || is_generated)) || (is_read && has_own_key) {
            ranked.push(((likeness, is_read), holder.specifier, holder.name));
        }
    }
    ranked.sort_unstable();
    let (rank, specifier, name) = ranked.pop()?;
    ranked.iter().all(|other| other.0 < rank || other.1 == specifier).then_some(name)
}

/// How surely the holder has the module that `source` names with `specifier`. 0 is not at all.
fn likeness(specifier: &str, holder: &Holder, source: &Path) -> usize {
    let is_relative = specifier.starts_with('.');
    if !holder.is_resolved || !is_relative {
        let (wanted, loaded) = (stem(Path::new(specifier)), stem(Path::new(holder.specifier)));
        if wanted == loaded {
            return usize::MAX;
        }
        let is_package = holder.specifier.contains(&format!("node_modules/{specifier}/"));
        let aliased = wanted.strip_prefix("@").or_else(|_| wanted.strip_prefix("~"));
        return usize::from(is_package || aliased.is_ok_and(|rest| loaded.ends_with(rest)));
    }
    let wanted = stem(&normalize(&source.with_file_name(specifier)));
    let loaded = stem(Path::new(holder.specifier.trim_start_matches("/@fs").trim_start_matches(['.', '/'])));
    if wanted.ends_with(&loaded) { loaded.components().count() } else { 0 }
}
