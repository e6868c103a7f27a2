//! The lines of a snapshot, such as `  [0-7] button: Save`.

use std::ops::Range;

/// In the reverse of their order on a line.
const STATES: [&str; 7] =
    [" [invalid]", " [disabled]", " [pressed]", " [expanded]", " [mixed]", " [checked]", " [selected]"];

pub(super) struct Line<'a> {
    pub depth: usize,
    pub id: &'a str,
    pub role: &'a str,
    /// All that comes before the name.
    pub head: &'a str,
    /// The element's name, or the text itself.
    pub name: &'a str,
    /// All that follows the name, but for `[focused]`: focus moves with every action, and would spoil the cache.
    pub states: &'a str,
}

impl<'a> Line<'a> {
    pub(super) fn parse(line: &'a str) -> Self {
        let (line, states) = split_states(line);
        let (head, name) = line.split_at(line.find(": ").map_or(line.len(), |colon| colon + 2));
        let unindented = head.trim_start();
        let (id, role) = unindented.strip_prefix('[').and_then(|rest| rest.split_once("] ")).unwrap_or_default();
        Self { depth: head.len() - unindented.len(), id, role: role.trim_end_matches(": "), head, name, states }
    }

    pub(super) fn is_text(&self) -> bool {
        self.role == "StaticText"
    }
}

fn split_states(line: &str) -> (&str, &str) {
    if line.split_once("] ").is_some_and(|(_, rest)| rest.starts_with("StaticText")) {
        return (line, "");
    }
    let line = line.strip_suffix(" [focused]").unwrap_or(line);
    line.split_at(STATES.iter().fold(line, |rest, state| rest.strip_suffix(state).unwrap_or(rest)).len())
}

/// The line at `index` and those indented below it.
pub(super) fn subtree(lines: &[Line<'_>], index: usize) -> Range<usize> {
    let below = lines[index + 1..].iter().take_while(|line| line.depth > lines[index].depth).count();
    index..index + 1 + below
}
