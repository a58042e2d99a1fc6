//! The launch options that the core honours, whichever object they came in. A language gets the rest.

use serde_json::{Map, Value};

use super::coerce::coerce;
use super::schema::{Described, Schema, arguments};
use crate::error::Result;

arguments! {
    struct Known {
        stop_on_entry: Option<bool>,
        just_my_code: Option<bool>,
        no_debug: Option<bool>,
        cwd: Option<String>,
        env: Option<Map<String, Value>>,
        args: Option<Vec<String>>,
    }
}

/// `dapLaunchArgs`: the fields of [`Known`], and any others.
#[derive(Debug, Clone, Default, serde::Deserialize)]
pub struct LaunchArgs(pub Map<String, Value>);

impl Described for LaunchArgs {
    fn schema() -> Schema {
        Schema::Object { fields: Known::schema().fields().to_vec(), is_open: true }
    }
}

impl Known {
    /// Takes its own out of `options`, and adds to `warnings` for one that is an argument in the wrong place.
    pub fn take_from(options: &mut Map<String, Value>, warnings: &mut Vec<String>) -> Result<Self> {
        if options.remove("breakOnExceptions").is_some() {
            let advice = "It is an argument of the tool itself.";
            warnings.push(format!(
                "breakOnExceptions is not honoured among the launch's options, and was ignored. {advice}"
            ));
        }
        let schema = Self::schema();
        let mut taken = Map::new();
        taken.extend(schema.fields().iter().filter_map(|field| options.remove_entry(&field.name)));
        super::parse(coerce(taken.into(), &schema, "")?)
    }
}
