//! The mock program's three locals, and the few expressions that it evaluates.

/// What any expression that is not understood gives.
const UNKNOWN: &str = "mock_value";

pub struct Locals([(&'static str, String); 3]);

impl Default for Locals {
    fn default() -> Self {
        Self([("x", 10), ("y", 20), ("result", 30)].map(|(name, number)| (name, number.to_string())))
    }
}

impl Locals {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (*name, value.as_str()))
    }

    /// Understands a term, one operator between spaces, and an assignment of either. `line` is the global of that name.
    pub fn evaluate(&mut self, expression: &str, line: i64) -> String {
        let Some((target, source)) = expression.split_once(" = ") else { return self.compute(expression, line) };
        let value = self.compute(source, line);
        if let Some((_, local)) = self.0.iter_mut().find(|(name, _)| *name == target.trim()) {
            local.clone_from(&value);
        }
        value
    }

    fn compute(&self, expression: &str, line: i64) -> String {
        let number = |word: &str| self.term(word, line)?.parse::<i64>().ok();
        let value = match expression.split_whitespace().collect::<Vec<_>>()[..] {
            [word] => self.term(word, line),
            [left, operator, right] => match (number(left), number(right)) {
                (Some(left), Some(right)) => apply(left, operator, right),
                _ => None,
            },
            _ => None,
        };
        value.unwrap_or_else(|| UNKNOWN.into())
    }

    fn term(&self, word: &str, line: i64) -> Option<String> {
        match self.iter().find(|(name, _)| *name == word) {
            Some((_, value)) => Some(value.to_owned()),
            None if word == "line" => Some(line.to_string()),
            None if word.parse::<i64>().is_ok() || word == "true" || word == "false" => Some(word.to_owned()),
            None => None,
        }
    }
}

fn apply(left: i64, operator: &str, right: i64) -> Option<String> {
    Some(match operator {
        "+" => left.checked_add(right)?.to_string(),
        "-" => left.checked_sub(right)?.to_string(),
        "*" => left.checked_mul(right)?.to_string(),
        "==" => (left == right).to_string(),
        "!=" => (left != right).to_string(),
        "<" => (left < right).to_string(),
        ">" => (left > right).to_string(),
        "<=" => (left <= right).to_string(),
        ">=" => (left >= right).to_string(),
        _ => return None,
    })
}
