//! Tells whether two values differ, and where. It goes by their contents, since a preview may be cut.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use crate::adapters::Dialect;
use crate::dap::content::Node;
use crate::dap::extension::OPTIMIZED_OUT;
use crate::dap::{Variable, preview};
use crate::text;

/// How many nodes of each value are read.
pub const CONTENT_BUDGET: u64 = 10_000;
pub const MAX_PATHS: usize = 20;
/// Well beyond what a reply shows, so that a secret is still whole when it is masked.
const MAX_KEPT_CHARS: usize = 2048;
/// How many parts of a container a changed path shows.
const SHOWN_PARTS: usize = 8;

/// A value as it was at one moment. It is not masked.
#[derive(Debug, Clone)]
pub struct Observed {
    pub preview: String,
    content: Option<Content>,
}

#[derive(Debug, Clone)]
struct Content {
    budget: u64,
    digest: u64,
    is_whole: bool,
    nodes: usize,
    /// `None` once it has been dropped to save memory.
    tree: Option<Rc<Node>>,
}

#[derive(Debug, Clone, Default)]
pub struct Comparison {
    pub differs: bool,
    /// The first places inside the value that differ.
    pub paths: Vec<ChangedPath>,
    pub paths_omitted: usize,
    /// The places that could not be read on both sides.
    pub not_compared: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ChangedPath {
    pub path: String,
    /// What each side has there, if anything.
    pub values: [Option<String>; 2],
}

/// A variable that is new, or that differs from what it was.
#[derive(Debug, Clone)]
pub struct Change {
    pub name: String,
    /// How many variables of that name it hides.
    pub hides: usize,
    pub now: Observed,
    /// The preview that it had.
    pub before: Option<String>,
    pub comparison: Comparison,
}

impl Observed {
    /// `budget` is what the content was asked for with.
    pub fn new(variable: Variable, budget: Option<u64>) -> Self {
        let content = variable.content.zip(budget).map(|(tree, budget)| {
            let mut hasher = DefaultHasher::new();
            tree.hash(&mut hasher);
            let (nodes, is_whole) = measure(&tree);
            Content { budget, digest: hasher.finish(), is_whole, nodes, tree: Some(Rc::new(tree)) }
        });
        Self { preview: variable.value, content }
    }

    /// How many nodes it holds in memory.
    pub fn weight(&self) -> usize {
        self.content.as_ref().filter(|content| content.tree.is_some()).map_or(0, |content| content.nodes)
    }

    /// A copy for a long trace to keep. Without its tree it still tells whether it differs, but not where.
    pub fn kept(&self, with_tree: bool) -> Self {
        let mut content = self.content.clone();
        if let Some(content) = content.as_mut().filter(|_| !with_tree) {
            content.tree = None;
        }
        Self { preview: text::clip(&self.preview, MAX_KEPT_CHARS), content }
    }

    /// Compares with the same variable later in the same run, where even a new address is a change.
    pub fn against_later(&self, later: &Self, name: &str) -> Comparison {
        let mut comparison = self.compare(later, name, &|preview| preview.to_owned());
        comparison.differs |= self.preview != later.preview && !self.is_unknown() && !later.is_unknown();
        comparison
    }

    /// Compares with a value of another run.
    pub fn against_other(&self, other: &Self, name: &str, dialect: &dyn Dialect) -> Comparison {
        self.compare(other, name, &|preview| dialect.without_addresses(preview))
    }

    pub fn is_unknown(&self) -> bool {
        self.preview == OPTIMIZED_OUT
    }

    fn compare(&self, other: &Self, name: &str, plain: &dyn Fn(&str) -> String) -> Comparison {
        let mut comparison = Comparison::default();
        if self.is_unknown() || other.is_unknown() {
            comparison.skip(name);
            return comparison;
        }
        match (&self.content, &other.content) {
            (Some(one), Some(two)) if one.digest == two.digest && one.is_whole => return comparison,
            // Under another budget, the same value may be read to another depth.
            (Some(one), Some(two)) if one.budget == two.budget => match (&one.tree, &two.tree) {
                (Some(one), Some(two)) => comparison.walk(&mut name.to_owned(), one, two),
                _ if one.is_whole && two.is_whole => comparison.differs = true,
                _ => comparison.skip(name),
            },
            _ => comparison.skip(name),
        }
        if !comparison.not_compared.is_empty() {
            comparison.differs |= plain(&self.preview) != plain(&other.preview);
        }
        // Previews that leave nothing out have settled it, unless the adapter has said what it could not read.
        let are_previews_whole = !preview::leaves_out(&self.preview) && !preview::leaves_out(&other.preview);
        if are_previews_whole && comparison.not_compared == [name] && self.is_all_read() && other.is_all_read() {
            comparison.not_compared.clear();
        }
        comparison.paths.retain(|changed| changed.path != name);
        comparison
    }

    fn is_all_read(&self) -> bool {
        self.content.as_ref().is_none_or(|content| content.is_whole)
    }
}

/// The count of nodes, and whether all were read.
fn measure(node: &Node) -> (usize, bool) {
    let add = |(nodes, is_whole): (usize, bool), part: &Node| {
        let (more, is_part_whole) = measure(part);
        (nodes + more, is_whole && is_part_whole)
    };
    match node {
        Node::Leaf(_) => (1, true),
        Node::Unread => (1, false),
        Node::Sequence { items, .. } => items.iter().fold((1, true), add),
        Node::Record { fields, .. } => fields.iter().map(|(_, part)| part).fold((1, true), add),
    }
}

impl Comparison {
    fn skip(&mut self, path: &str) {
        if self.not_compared.len() < MAX_PATHS {
            self.not_compared.push(path.to_owned());
        }
    }

    fn note(&mut self, path: &str, sides: [Option<&Node>; 2]) {
        self.differs = true;
        if self.paths.len() < MAX_PATHS {
            let values = sides.map(|node| node.map(|node| text::clip(&describe(node, 2), MAX_KEPT_CHARS)));
            self.paths.push(ChangedPath { path: path.to_owned(), values });
        } else {
            self.paths_omitted += 1;
        }
    }

    fn walk(&mut self, path: &mut String, one: &Node, two: &Node) {
        match (one, two) {
            (Node::Unread, _) | (_, Node::Unread) => self.skip(path),
            (Node::Leaf(text), Node::Leaf(other)) if text == other => {}
            (Node::Sequence { type_name, items }, Node::Sequence { type_name: other_type, items: others })
                if type_name == other_type =>
            {
                for index in 0..items.len().max(others.len()) {
                    self.walk_part(path, &format!("[{index}]"), [items.get(index), others.get(index)]);
                }
            }
            (Node::Record { type_name, fields }, Node::Record { type_name: other_type, fields: others })
                if type_name == other_type =>
            {
                self.walk_fields(path, fields, others);
            }
            _ => self.note(path, [Some(one), Some(two)]),
        }
    }

    /// Two keys of a map may have the same text. The first then pairs with the first, and so on.
    fn walk_fields(&mut self, path: &mut String, fields: &[(String, Node)], others: &[(String, Node)]) {
        let mut unpaired: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, (name, _)) in fields.iter().enumerate().rev() {
            unpaired.entry(name).or_default().push(index);
        }
        for (name, part) in others {
            let paired = unpaired.get_mut(name.as_str()).and_then(Vec::pop);
            self.walk_part(path, name, [paired.map(|index| &fields[index].1), Some(part)]);
        }
        let gone: HashSet<usize> = unpaired.into_values().flatten().collect();
        for (_, (name, part)) in fields.iter().enumerate().filter(|(index, _)| gone.contains(index)) {
            self.walk_part(path, name, [Some(part), None]);
        }
    }

    fn walk_part(&mut self, path: &mut String, segment: &str, sides: [Option<&Node>; 2]) {
        let length = path.len();
        path.push_str(segment);
        match sides {
            [Some(one), Some(two)] => self.walk(path, one, two),
            _ => self.note(path, sides),
        }
        path.truncate(length);
    }
}

/// A preview of a part of a value, `levels` deep.
fn describe(node: &Node, levels: usize) -> String {
    let list = |total: usize, part: &dyn Fn(usize) -> String| {
        let shown = if levels == 0 { 0 } else { total.min(SHOWN_PARTS) };
        let rest = (shown < total).then(|| preview::more((total - shown) as u64));
        (0..shown).map(part).chain(rest).collect::<Vec<_>>().join(", ")
    };
    match node {
        Node::Leaf(text) => text.clone(),
        Node::Unread => "…".into(),
        Node::Sequence { items, .. } => format!("[{}]", list(items.len(), &|at| describe(&items[at], levels - 1))),
        Node::Record { type_name, fields } => {
            let field = |at: usize| {
                let (name, part) = &fields[at];
                format!("{}: {}", name.trim_start_matches('.'), describe(part, levels - 1))
            };
            format!("{type_name}{{{}}}", list(fields.len(), &field))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::adapters::Profile;

    fn observed(preview: &str, content: Option<Value>, budget: u64) -> Observed {
        let variable = Variable { value: preview.into(), content: content.map(Node::from_json), ..Variable::default() };
        Observed::new(variable, Some(budget))
    }

    fn config(size: Value) -> Observed {
        let pool = json!({"type": "Pool", "fields": [[".size", size], [".hosts", {"type": "list", "items": ["'a'"]}]]});
        observed("{pool: {…}}", Some(json!({"type": "dict", "fields": [["['pool']", pool]]})), 100)
    }

    #[test]
    fn a_change_behind_a_cut_preview_is_found_with_its_path() {
        let found = config(json!("1")).against_later(&config(json!("2")), "cfg");
        let values = [Some("1".to_owned()), Some("2".to_owned())];
        assert!(found.differs && found.not_compared.is_empty());
        assert_eq!(found.paths, [ChangedPath { path: "cfg['pool'].size".into(), values }]);
        let same = config(json!("1")).against_later(&config(json!("1")), "cfg");
        assert!(!same.differs && same.not_compared.is_empty());
    }

    #[test]
    fn what_was_not_read_is_named_and_never_called_equal_or_changed() {
        let unread = config(Value::Null).against_later(&config(Value::Null), "cfg");
        assert_eq!((unread.differs, unread.not_compared), (false, vec!["cfg['pool'].size".to_owned()]));
        let list = json!({"type": "list", "items": ["1", "2"]});
        let cases = [
            (observed("[1, …1 more]", None, 9), observed("[1, …1 more]", None, 9)),
            (observed("[1, …1 more]", Some(list), 9), observed("[1, …1 more]", Some(json!("digest")), 1)),
            (observed("7", None, 9), observed(OPTIMIZED_OUT, None, 9)),
        ];
        for (before, after) in cases {
            let found = before.against_later(&after, "xs");
            assert_eq!((found.differs, found.not_compared), (false, vec!["xs".to_owned()]), "{after:?}");
        }
    }

    #[test]
    fn an_address_is_a_change_within_a_run_but_not_between_runs() {
        let [one, two] = ["<A at 0x7f3a9c1e2d10>", "<A at 0x7f3a9c1e2e50>"].map(|preview| observed(preview, None, 9));
        assert!(one.against_later(&two, "a").differs);
        let between = one.against_other(&two, "a", &Profile::new("plain"));
        assert!(!between.differs && between.not_compared.is_empty());
    }

    #[test]
    fn a_value_without_its_tree_still_tells_whether_it_differs() {
        let [one, two] = [json!("1"), json!("2")].map(|size| config(size).kept(false));
        let dialect = Profile::new("plain");
        assert!(one.against_other(&two, "cfg", &dialect).differs);
        assert!(!one.against_other(&config(json!("1")), "cfg", &dialect).differs);
    }
}
