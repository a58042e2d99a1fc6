//! Brings js-debug's scopes and variables into the form that the core expects.

use serde_json::Value;

use crate::dap::extension::RETURNING;

/// Seen from a function, what its file declares is as good as global.
pub fn mark_file_scopes(scopes: &mut [Value]) {
    let mut is_outside_function = false;
    for scope in scopes {
        let is_wrapper = scope["name"] == "Closure" && scope["line"] == 1 && scope["column"] == 1;
        if is_outside_function && (scope["name"] == "Module" || is_wrapper) {
            scope["expensive"] = true.into();
        }
        is_outside_function |= scope["name"].as_str().is_some_and(|name| name.starts_with("Local"));
    }
}

/// js-debug pages an array's items, but gives all the children of anything else.
pub fn cut_page(variables: &mut Vec<Value>, asked: &Value) {
    let (Some(start), Some(count)) = (asked["start"].as_u64(), asked["count"].as_u64()) else { return };
    if variables.first().is_some_and(|first| first["name"] != start.to_string().as_str()) {
        variables.drain(..variables.len().min(start as usize));
    }
    variables.truncate(count as usize);
}

pub fn tidy(variable: &mut Value) {
    if variable["name"] == "Return value" {
        variable["name"] = RETURNING.into();
    }
    let field = if variable["result"].is_string() { "result" } else { "value" };
    if variable["indexedVariables"].is_u64() || variable["type"] == "Array" {
        // The one named child of an array is its prototype.
        variable["namedVariables"] = 0.into();
    }
    // "(3) [1, 2, 3]": the length says nothing where every item is shown.
    if variable["type"] == "Array"
        && let Some(text) = variable[field].as_str().filter(|text| text.starts_with('(') && !text.ends_with("…]"))
        && let Some((_, items)) = text.split_once(") ")
    {
        variable[field] = items.into();
    }
}
