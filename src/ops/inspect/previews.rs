//! Builds previews from children, for adapters whose own say too little.

use super::values::Reader;
use crate::dap::{Variable, preview};
use crate::error::{ErrorKind, Result};
use crate::text;

/// How many children a built preview shows, at the first level and at each one below it.
const WIDTHS: [u64; 3] = [8, 4, 3];
/// How many opaque values one level of previews may open.
const MAX_OPENED: usize = 96;
const CHILD_CHARS: usize = 120;

impl Reader<'_> {
    /// Replaces each value that says too little with a preview built from its children.
    pub fn make_readable(&self, variables: &mut [Variable]) -> Result<()> {
        self.open_up(variables.iter_mut().collect(), &WIDTHS)
    }

    fn open_up(&self, mut parents: Vec<&mut Variable>, widths: &[u64]) -> Result<()> {
        parents.retain(|variable| variable.variables_reference > 0 && self.dialect.is_opaque(variable));
        let opened = if widths.is_empty() { 0 } else { parents.len().min(MAX_OPENED) };
        for closed in parents.drain(opened..).filter(|closed| closed.value.is_empty()) {
            closed.value = "…".into();
        }
        let Some((&width, deeper)) = widths.split_first().filter(|_| opened > 0) else { return Ok(()) };
        let pendings: Vec<_> = parents.iter().map(|parent| self.request_page(parent, 0, width)).collect();
        let mut families = vec![];
        for (parent, pending) in parents.into_iter().zip(pendings) {
            match self.receive(pending) {
                Ok(children) => {
                    let mut page = self.cut_page(parent, children, 0, width);
                    page.variables.retain(|child| !self.dialect.is_special(child));
                    families.push((parent, page));
                }
                Err(cause) if matches!(cause.kind(), ErrorKind::Refused | ErrorKind::Other) => {}
                Err(cause) => return Err(cause),
            }
        }
        self.open_up(families.iter_mut().flat_map(|(_, page)| &mut page.variables).collect(), deeper)?;
        for (parent, page) in families {
            parent.value = self.list_children(&page.variables, page.rest);
        }
        Ok(())
    }

    /// `[1, 2, …5 more]` for children named by index, else `{x: 1, y: 2}`.
    fn list_children(&self, children: &[Variable], more: Option<u64>) -> String {
        let is_indexed = children.iter().all(|child| child.name.trim_matches(['[', ']']).parse::<u64>().is_ok());
        let item = |child: &Variable| {
            let value = text::clip(&self.masking.value(&child.name, &child.value), CHILD_CHARS);
            if is_indexed { value } else { format!("{}: {value}", child.name) }
        };
        let mut items: Vec<String> = children.iter().map(item).collect();
        match more {
            Some(0) => {}
            Some(count) => items.push(preview::more(count)),
            None => items.push("…more".into()),
        }
        if is_indexed { format!("[{}]", items.join(", ")) } else { format!("{{{}}}", items.join(", ")) }
    }
}
