//! What holds for every reply: `success`, masked words, and the size limit.

use crate::error::Result;
use crate::json::{Fields, Json, ToJson, records};
use crate::text::{self, Masking};

const MAX_BYTES: usize = 24_000;
/// What a tool may spend on its own list, which leaves room for the fields around it.
pub const LIST_BYTES: usize = 22_000;
const MAX_WORDS_BYTES: usize = 8_000;
pub const MASK_NOTICE: &str = "Secrets are masked. evaluate_expression with reveal:true shows one.";

/// Sentences that become a reply's one `warning`.
#[derive(Debug, Clone, Default)]
pub struct Warnings(Vec<String>);

impl Warnings {
    pub fn add(&mut self, warning: impl Into<String>) {
        self.0.push(warning.into());
    }

    pub fn add_all(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.0.extend(warnings);
    }
}

impl ToJson for Warnings {
    fn to_json(&self) -> Json {
        if self.0.is_empty() { Json::Absent } else { Json::Text(self.0.join(" ")) }
    }
}

records! {
    #[derive(Default)]
    pub struct Truncation {
        omitted: Option<u64>,
        next_offset: Option<u64>,
        values_cut: usize as unless_empty,
        notice: Option<&'static str>,
    }

    pub struct Redaction {
        masked: Option<usize>,
        notice: &'static str,
    }

    pub struct Message {
        message: String,
    }
}

impl Truncation {
    /// For a page of `shown` items from a list of `total`, unless it reaches the end.
    pub fn of_page(total: usize, offset: usize, shown: usize) -> Option<Self> {
        let (total, next) = (total as u64, (offset + shown) as u64);
        (next < total).then(|| Self { omitted: Some(total - next), next_offset: Some(next), ..Self::default() })
    }
}

/// A reply with `error` is a failure, whatever else it has to tell. `is_first_mask` is asked if the reply has a mask.
pub fn finish(result: Result<Json>, masking: Masking, is_first_mask: &dyn Fn() -> bool) -> Json {
    let mut reply = Fields::default();
    reply.plainly("success", &true);
    match result {
        Ok(Json::Object(Fields(own))) => reply.0.extend(own),
        Ok(_) => {}
        Err(cause) => reply.plainly("error", &cause.to_string()),
    }
    if reply.get_mut("error").is_some() {
        reply.plainly("success", &false);
    }
    for field in ["error", "warning", "message"] {
        if let Some(Json::Text(words)) = reply.get_mut(field) {
            *words = abridge(&masking.text(words), MAX_WORDS_BYTES);
        }
    }
    let has_mask = reply.0.iter().any(|(_, value)| has_mask(value));
    if has_mask && is_first_mask() && reply.get_mut("redaction").is_none() {
        reply.plainly("redaction", &Redaction { masked: None, notice: MASK_NOTICE });
    }
    fit(reply)
}

pub fn is_success(reply: &Json) -> bool {
    matches!(reply, Json::Object(Fields(fields)) if fields.iter().all(|(name, _)| name != "error"))
}

fn has_mask(value: &Json) -> bool {
    match value {
        Json::Text(words) => text::has_mask(words),
        Json::List(items) => items.iter().any(has_mask),
        Json::Object(Fields(fields)) => fields.iter().any(|(_, field)| has_mask(field)),
        _ => false,
    }
}

/// As many of `items` as fit in `bytes`, and always the first.
pub fn take_within<T: ToJson>(items: impl IntoIterator<Item = T>, bytes: usize) -> Vec<T> {
    let mut taken = vec![];
    let mut spent = 0;
    for item in items {
        spent += item.size() + 1;
        if spent > bytes && !taken.is_empty() {
            break;
        }
        taken.push(item);
    }
    taken
}

/// The start and the end of a long text, with the count of what is between them.
pub fn abridge(words: &str, bytes: usize) -> String {
    if words.len() <= bytes {
        return words.to_owned();
    }
    let (start, end) = (text::head(words, bytes * 3 / 4), text::tail(words, bytes / 4));
    format!("{start} [… {} bytes left out …] {end}", words.len() - start.len() - end.len())
}

/// The last resort. Tools page their own lists, so this acts only on what none of them foresaw.
fn fit(reply: Fields) -> Json {
    let mut reply = Json::Object(reply);
    while reply.size() > MAX_BYTES {
        halve_largest(&mut reply);
        if let Json::Object(fields) = &mut reply {
            fields.plainly("truncated", &true);
        }
    }
    reply
}

fn halve_largest(value: &mut Json) {
    let whole = value.size();
    match value {
        Json::Text(words) => *words = abridge(words, words.len() / 2),
        Json::List(items) => match items.iter().position(|item| item.size() > whole / 2) {
            Some(largest) if whole > 1000 => halve_largest(&mut items[largest]),
            _ => items.truncate(items.len() / 2),
        },
        Json::Object(Fields(fields)) => {
            match fields.iter_mut().map(|(_, field)| field).max_by_key(|field| field.size()) {
                Some(largest) if largest.size() > 400 => halve_largest(largest),
                _ => fields.truncate(fields.len() / 2),
            }
        }
        _ => {}
    }
}
