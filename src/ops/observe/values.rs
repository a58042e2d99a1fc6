//! Where a value came from, going by the previews of recorded calls.

use crate::session::observed::Call;

/// Whether `value` stands in `preview` by itself: `20` is not in `120` or `20.5`, nor `nan` in `finance`.
pub fn holds(preview: &str, value: &str) -> bool {
    let (text, wanted) = (preview.as_bytes(), value.as_bytes());
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let joins = |edge: Option<&u8>, beyond: &mut dyn Iterator<Item = &u8>| match (edge, beyond.next()) {
        (Some(edge), Some(b'.')) if edge.is_ascii_digit() => beyond.next().is_some_and(u8::is_ascii_digit),
        (Some(edge), Some(next)) => is_word(edge) && is_word(next),
        _ => false,
    };
    let is_at = |start: usize| {
        let end = start + wanted.len();
        // Some languages write a whole number as `20.0`.
        let rest = text[end..].strip_prefix(b".0").filter(|rest| !rest.first().is_some_and(is_word));
        text[start..end].eq_ignore_ascii_case(wanted)
            && !joins(wanted.first(), &mut text[..start].iter().rev())
            && (rest.is_some() || !joins(wanted.last(), &mut text[end..].iter()))
    };
    !wanted.is_empty() && wanted.len() <= text.len() && (0..=text.len() - wanted.len()).any(is_at)
}

pub fn gives(call: &Call, value: &str) -> bool {
    call.results().any(|result| holds(result, value))
}

/// The calls that gave the value without getting it from an argument or a callee, in order.
pub fn origins(calls: &[Call], value: &str) -> Vec<usize> {
    let mut has_giving_callee = vec![false; calls.len()];
    let mut found = vec![];
    for (index, call) in calls.iter().enumerate().rev() {
        let is_giving = gives(call, value);
        if is_giving && !has_giving_callee[index] && !call.args.iter().any(|(_, argument)| holds(argument, value)) {
            found.push(index);
        }
        if let Some(parent) = call.parent {
            has_giving_callee[parent] |= is_giving || has_giving_callee[index];
        }
    }
    found.reverse();
    found
}

#[cfg(test)]
mod tests {
    use super::holds;

    #[test]
    fn a_value_is_found_only_where_it_stands_by_itself() {
        for (preview, value) in [("[1, 20]", "20"), ("20.0", "20"), ("NaN", "nan"), ("'a b'", "a b"), ("x=-1", "-1")] {
            assert!(holds(preview, value), "{value} in {preview}");
        }
        for (preview, value) in [("120", "20"), ("20.5", "20"), ("0.20", "20"), ("20.05", "20"), ("finance", "nan")] {
            assert!(!holds(preview, value), "{value} in {preview}");
        }
    }
}
