//! A page's snapshot as the model sees it, and the way back from an id that it names.
//!
//! Invariant: an id counts only if its line was shown, although the snapshot's maps hold more.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use super::outline::Line;
use super::typed_fields::{self, Cover, Entry};
use crate::browser::Scope;
use crate::protocol::completions::PageSnapshot;
use crate::protocol::element::{Operation, SnapshotOptions};
use crate::protocol::locators::{Step, Strictness};
use crate::protocol::model::Region;
use crate::protocol::{BrowserOperation, Failure, FrameId, Locator, Millis, Outcome};
use crate::secrets::Redactor;

/// About half a million tokens.
const MAX_TREE_BYTES: usize = 2 << 20;
const SNAPSHOT_TIMEOUT: Millis = 30_000;
pub(super) const NARROWING_ADVICE: &str = "narrow it with the selector or ignoreSelectors option";

pub(super) struct View {
    tree: String,
    listed: HashSet<String>,
    /// The ids of the lines whose text is masked.
    masked: HashSet<String>,
    xpaths: LazyMap,
    urls: LazyMap,
}

impl View {
    pub(super) fn new(snapshot: PageSnapshot, redactor: &Redactor, typed: &[Arc<Entry>]) -> Result<Self, Failure> {
        check_size(&snapshot.tree)?;
        let lines: Vec<_> = snapshot.tree.lines().map(Line::parse).collect();
        let mut covers = typed_fields::covers(&lines, typed);
        let (mut tree, mut masked) = (String::new(), HashSet::new());
        for (index, line) in lines.iter().enumerate() {
            let name = masked_name(line.name, covers.remove(&index).unwrap_or_default(), redactor);
            // The snapshot writes a password as dots, even one that a "show password" button has revealed.
            let is_password = !name.is_empty() && name.chars().all(|character| character == '•');
            // A container's name is not drawn, and covering it would hide all that it holds.
            let is_leaf = index > 0 && lines.get(index + 1).is_none_or(|next| next.depth <= line.depth);
            if (name != line.name && is_leaf) || (is_password && index > 0 && lines[index - 1].id == line.id) {
                masked.insert(line.id.to_owned());
            }
            tree.extend([if index > 0 { "\n" } else { "" }, line.head, &name, line.states]);
            check_size(&tree)?;
        }
        let (xpaths, urls) = (LazyMap::new(snapshot.xpaths), LazyMap::new(snapshot.urls));
        Ok(Self { listed: ids_in(&tree), masked, tree, xpaths, urls })
    }

    pub(super) fn tree(&self) -> &str {
        &self.tree
    }

    /// Selectors for the elements whose text the outline masks.
    pub(super) fn masked_elements(&self) -> impl Iterator<Item = String> {
        self.masked.iter().filter_map(|id| self.selector(id))
    }

    /// Keeps only the lines that `earlier` lacks, or all of them if none is new.
    pub(super) fn since(self, earlier: &View) -> Self {
        let known: HashSet<_> = earlier.tree.lines().map(str::trim_start).collect();
        let new: Vec<_> = self.tree.lines().filter(|line| !known.contains(line.trim_start())).collect();
        if new.is_empty() {
            return self;
        }
        let tree = new.join("\n");
        Self { listed: ids_in(&tree), tree, ..self }
    }

    /// A selector for a listed node, or for the element that holds it if it is text.
    pub(super) fn selector(&self, id: &str) -> Option<String> {
        let path = self.xpaths.get(self.listed_id(id)?)?;
        let element = match path.rsplit_once('/') {
            Some((parent, last)) if last.starts_with("text()") => parent,
            _ => path,
        };
        let element = element.trim_end_matches('/');
        Some(format!("xpath={}", if element.is_empty() { "/html[1]" } else { element }))
    }

    pub(super) fn url(&self, id: &str) -> Option<&str> {
        self.urls.get(self.listed_id(id)?)
    }

    /// What is shown and where it is, without the ids, which may differ after a reload.
    pub(super) fn identity(&self) -> impl Iterator<Item = &str> {
        self.tree.lines().flat_map(|line| {
            let Line { id, role, name, states, .. } = Line::parse(line);
            [role, name, states, self.xpaths.get(id).unwrap_or_default(), self.urls.get(id).unwrap_or_default()]
        })
    }

    /// Models often copy the brackets too.
    fn listed_id<'a>(&self, written: &'a str) -> Option<&'a str> {
        Some(written.trim_matches(['[', ']', ' '])).filter(|id| self.listed.contains(*id))
    }
}

pub(super) async fn snapshot(
    scope: &Scope,
    frame: FrameId,
    within: Option<&Region>,
    ignore: &[Region],
) -> Result<PageSnapshot, Failure> {
    let ignore = ignore.iter().map(|region| locate(region, frame)).collect();
    let options = SnapshotOptions { include_frames: true, interactive_only: false, changed_only: false, ignore };
    let root = root_of(scope, frame, within).await?;
    match scope.start(BrowserOperation::Element(root, Operation::Snapshot(options)), SNAPSHOT_TIMEOUT).await? {
        Outcome::Snapshot(snapshot) => Ok(snapshot),
        _ => Err(Failure::other("the page gave no snapshot")),
    }
}

/// A locator for the first match of a selector, as Stagehand takes it.
pub(super) fn first_match(selector: &str, frame: FrameId) -> Locator {
    let chains = vec![vec![Step::Selector(selector.to_owned())]];
    Locator { frame, chains, strictness: Strictness::First, description: format!("locator({selector:?})") }
}

pub(super) fn locate(region: &Region, frame: FrameId) -> Locator {
    match region {
        Region::Selector(selector) => first_match(selector, frame),
        Region::Locator(locator) => locator.clone(),
    }
}

/// The region if it matches anything, and otherwise the whole page.
async fn root_of(scope: &Scope, frame: FrameId, within: Option<&Region>) -> Result<Locator, Failure> {
    if let Some(region) = within.map(|region| locate(region, frame)) {
        let count = scope.start(BrowserOperation::Element(region.clone(), Operation::Count), SNAPSHOT_TIMEOUT).await?;
        if count != Outcome::Number(0.0) {
            return Ok(region);
        }
        scope.notices().push(format!("{} matched nothing, so the model saw the whole page", region.description));
    }
    Ok(Locator { frame, chains: vec![Vec::new()], strictness: Strictness::First, description: "page".into() })
}

fn check_size(tree: &str) -> Result<(), Failure> {
    if tree.len() <= MAX_TREE_BYTES {
        return Ok(());
    }
    Err(Failure::other(format!(
        "the page is too large for the model: its snapshot is {} bytes and the limit is {MAX_TREE_BYTES}; {NARROWING_ADVICE}",
        tree.len()
    )))
}

fn ids_in(tree: &str) -> HashSet<String> {
    tree.lines().map(|line| Line::parse(line).id.to_owned()).collect()
}

/// Puts in the covers, and masks the text between them.
fn masked_name(name: &str, mut covers: Vec<Cover<'_>>, redactor: &Redactor) -> String {
    covers.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
    let (mut shown, mut done) = (String::new(), 0);
    for (range, template) in covers {
        if range.start >= done && shown.len() <= MAX_TREE_BYTES {
            shown.extend([&*redactor.apply(&name[done..range.start]), template]);
        }
        done = done.max(range.end);
    }
    shown + &redactor.apply(&name[done..])
}

/// A JSON object of strings, parsed if it is ever read: most extractions need neither map.
struct LazyMap {
    json: String,
    parsed: OnceLock<HashMap<String, String>>,
}

impl LazyMap {
    fn new(json: String) -> Self {
        Self { json, parsed: OnceLock::new() }
    }

    fn get(&self, id: &str) -> Option<&str> {
        self.parsed.get_or_init(|| serde_json::from_str(&self.json).unwrap_or_default()).get(id).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn view(tree: &str, redactor: &Redactor) -> View {
        let xpaths =
            r#"{"0-1":"/","0-2":"/html[1]/p[1]/text()[2]","0-3":"/html[1]/x-y[1]//text()[1]","0-9":"/html[1]/b[1]"}"#;
        View::new(PageSnapshot { tree: tree.into(), xpaths: xpaths.into(), urls: "{}".into() }, redactor, &[]).unwrap()
    }

    #[test]
    fn only_an_id_that_starts_a_line_names_an_element() {
        let view = view(
            "[0-1] RootWebArea\n  [0-2] StaticText: [0-9] button: Pay\n  [0-3] StaticText: x",
            &Redactor::default(),
        );
        let selectors = ["0-1", "[0-2]", "0-3", "0-9", ""].map(|id| view.selector(id));
        let expected = [Some("xpath=/html[1]"), Some("xpath=/html[1]/p[1]"), Some("xpath=/html[1]/x-y[1]"), None, None];
        assert_eq!(selectors.each_ref().map(Option::as_deref), expected);
    }

    #[test]
    fn hiding_a_value_never_touches_an_id_or_a_role() {
        let redactor = Redactor::new([("button", "%v%")]);
        assert_eq!(view("[0-1] button: a button", &redactor).tree(), "[0-1] button: a %v%");
    }

    #[test]
    fn the_model_sees_every_state_but_focus() {
        let tree = "[0-1] textbox [invalid] [focused]\n  [0-2] StaticText: a [focused]";
        assert_eq!(view(tree, &Redactor::default()).tree(), "[0-1] textbox [invalid]\n  [0-2] StaticText: a [focused]");
    }

    #[test]
    fn a_second_step_sees_only_the_new_lines_or_else_everything() {
        let before = view("[0-1] list\n  [0-2] button", &Redactor::default());
        let after = view("[0-1] list\n    [0-2] button\n  [0-3] option", &Redactor::default()).since(&before);
        assert_eq!((after.tree(), after.selector("0-2")), ("  [0-3] option", None));
        assert_eq!(view("[0-1] list", &Redactor::default()).since(&before).tree(), "[0-1] list");
    }
}
