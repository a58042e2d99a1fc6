//! Arguments are declared once: [`arguments!`] yields both the type that a tool takes and its schema.

use serde_json::{Map, Value};

use crate::adapters::Exceptions;
use crate::json::{self, Fields, Json, ToJson, records};

#[derive(Debug, Clone)]
pub enum Schema {
    Text,
    Choice(Vec<String>),
    Boolean,
    Integer,
    List(Box<Schema>),
    /// An object whose fields are anybody's.
    Map,
    /// With `is_open`, it may have other fields too.
    Object {
        fields: Vec<Field>,
        is_open: bool,
    },
}

#[derive(Debug, Clone)]
pub struct Field {
    pub name: String,
    pub description: &'static str,
    pub is_required: bool,
    pub schema: Schema,
}

pub trait Described {
    const IS_REQUIRED: bool = true;

    fn schema() -> Schema;
}

#[derive(Debug, Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SuspendPolicy {
    All,
    Thread,
}

macro_rules! schemas {
    ($($type:ty => $schema:expr,)*) => {
        $(impl Described for $type {
            fn schema() -> Schema {
                $schema
            }
        })*
    };
}

schemas! {
    String => Schema::Text,
    bool => Schema::Boolean,
    u64 => Schema::Integer,
    Map<String, Value> => Schema::Map,
    Exceptions => Schema::choice(["uncaught", "requests", "all", "none"]),
    SuspendPolicy => Schema::choice(["all", "thread"]),
}

impl<T: Described> Described for Option<T> {
    const IS_REQUIRED: bool = false;

    fn schema() -> Schema {
        T::schema()
    }
}

impl<T: Described> Described for Vec<T> {
    fn schema() -> Schema {
        Schema::List(Box::new(T::schema()))
    }
}

impl Field {
    /// `name` is as it is in Rust.
    pub fn of<T: Described>(name: &str, description: &'static str) -> Self {
        Self {
            name: json::camel_case(name),
            description: description.trim(),
            is_required: T::IS_REQUIRED,
            schema: T::schema(),
        }
    }
}

records! {
    #[derive(Default)]
    struct JsonSchema {
        r#type: &'static str,
        description: &'static str as unless_empty,
        r#enum: Option<Vec<String>>,
        items: Json,
        properties: Option<Fields>,
        required: Vec<String> as unless_empty,
        additional_properties: bool as unless_empty,
    }
}

impl Schema {
    pub fn choice<'a>(choices: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Choice(choices.into_iter().map(str::to_owned).collect())
    }

    /// The name of its type in JSON Schema.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Text | Self::Choice(_) => "string",
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::List(_) => "array",
            Self::Map | Self::Object { .. } => "object",
        }
    }

    pub fn fields(&self) -> &[Field] {
        if let Self::Object { fields, .. } = self { fields } else { &[] }
    }

    /// Lets `edit` change the fields of every object in it.
    pub fn edit_fields(&mut self, edit: &dyn Fn(&mut Vec<Field>)) {
        match self {
            Self::List(item) => item.edit_fields(edit),
            Self::Object { fields, .. } => {
                edit(fields);
                fields.iter_mut().for_each(|field| field.schema.edit_fields(edit));
            }
            _ => {}
        }
    }

    fn describe(&self, description: &'static str) -> JsonSchema {
        let mut described = JsonSchema { r#type: self.type_name(), description, ..JsonSchema::default() };
        match self {
            Self::Choice(choices) => described.r#enum = Some(choices.clone()),
            Self::List(item) => described.items = item.to_json(),
            Self::Object { fields, is_open } => {
                let property = |field: &Field| (field.name.clone(), field.schema.describe(field.description));
                described.properties = Some(fields.iter().map(property).collect());
                described.required =
                    fields.iter().filter(|field| field.is_required).map(|field| field.name.clone()).collect();
                described.additional_properties = *is_open;
            }
            _ => {}
        }
        described
    }
}

impl ToJson for Schema {
    fn to_json(&self) -> Json {
        self.describe("").to_json()
    }
}

/// Declares argument structs. A field's doc comment is its description. `(name: Other)` after the struct's name
/// includes the fields of `Other` at the same level.
macro_rules! arguments {
    ($(struct $name:ident $(($part:ident: $part_type:ty))? {
        $($(#[doc = $doc:literal])* $field:ident: $type:ty,)*
    })*) => {$(
        #[derive(Debug, Clone, Default, serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            $(#[serde(flatten)] pub $part: $part_type,)?
            $($(#[doc = $doc])* pub $field: $type,)*
        }

        impl $crate::tools::schema::Described for $name {
            fn schema() -> $crate::tools::schema::Schema {
                let own = [$($crate::tools::schema::Field::of::<$type>(stringify!($field), concat!($($doc),*))),*];
                let fields = [$(<$part_type as $crate::tools::schema::Described>::schema().fields(),)? &own[..]].concat();
                $crate::tools::schema::Schema::Object { fields, is_open: false }
            }
        }
    )*};
}

pub(super) use arguments;

arguments! {
    struct Nothing {}
}
