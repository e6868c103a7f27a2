//! Stagehand's snapshot, with its list of changes, and Playwright's ARIA snapshot.

use std::collections::HashSet;

use super::query::Query;
use super::survey::{Format, Joined, Survey};
use super::{loading, scripts};
use crate::browser::deadline::Deadline;
use crate::browser::model::LastSnapshot;
use crate::protocol::completions::PageSnapshot;
use crate::protocol::element::{AriaOptions, SnapshotOptions};
use crate::protocol::{Failure, OpResult, Outcome};

const MAX_IGNORED: u32 = 10_000;

/// Ids stay with their nodes, so a line that reads the same is the same. Focus moves with every click, so it is no change.
fn changes(before: &str, after: &str, lists_removed: bool) -> String {
    fn id_of(line: &str) -> Option<&str> {
        Some(line.trim_start().split_once(' ')?.0)
    }
    fn content_of(line: &str) -> &str {
        line.trim_start().trim_end_matches(" [focused]")
    }
    let known: HashSet<_> = before.lines().map(content_of).collect();
    let present: HashSet<_> = after.lines().map(id_of).collect();
    let added = after.lines().filter(|line| !known.contains(content_of(line))).map(str::to_owned);
    // After a navigation everything has gone, which needs no telling.
    let lists_removed = lists_removed && present.contains(&before.lines().next().and_then(id_of));
    let removed = before.lines().filter(|line| lists_removed && !present.contains(&id_of(line)));
    added.chain(removed.map(|line| format!("{line} [removed]"))).collect::<Vec<_>>().join("\n")
}

pub(super) async fn stagehand(query: &Query<'_>, options: SnapshotOptions, deadline: Deadline) -> OpResult {
    loading::wait_briefly(query.scope, &query.frame, deadline).await;
    let mut ignored = Vec::new();
    for locator in &options.ignore {
        let matches = scripts::matches(&Query::new(query.scope, locator)?, MAX_IGNORED + 1, deadline).await?;
        ignored.extend(matches.into_iter().map(|(world, element, _)| (world, element)));
        if ignored.len() > MAX_IGNORED as usize {
            return Err(Failure::policy(format!("a snapshot may ignore {MAX_IGNORED} elements; name their container")));
        }
    }
    let mut survey = Survey::new(query.scope, Format::Stagehand { interactive_only: options.interactive_only });
    survey.ignored = &ignored;
    survey.includes_frames = options.include_frames;
    let Joined { text, xpaths, urls, .. } = survey.take(query.locator, deadline).await?;

    let is_diff = options.changed_only;
    let options = SnapshotOptions { changed_only: false, ..options };
    let mut last = query.frame.tab.last_snapshot.lock();
    let tree = match last.as_ref().filter(|_| is_diff) {
        // A line that a different view showed has not gone just because this one leaves it out.
        Some(last) => changes(&last.tree, &text, last.options == options && last.locator == *query.locator),
        None => text.clone(),
    };
    *last = Some(LastSnapshot { locator: query.locator.clone(), options, tree: text });
    Ok(Outcome::Snapshot(PageSnapshot { tree, xpaths: format!("{{{xpaths}}}"), urls: format!("{{{urls}}}") }))
}

pub(super) async fn aria(query: &Query<'_>, options: AriaOptions, deadline: Deadline) -> OpResult {
    let text = Survey::new(query.scope, Format::Aria(options)).take(query.locator, deadline).await?.text;
    Ok(if options.as_json { Outcome::Json(text) } else { Outcome::Text(text) })
}

#[cfg(test)]
mod tests {
    use super::changes;

    const BEFORE: &str = "[0-1] RootWebArea\n  [0-2] button: Save\n  [0-3] checkbox: Rush\n  [0-4] alert: Wait";

    #[test]
    fn new_changed_and_removed_lines_are_listed_but_moved_ones_are_not() {
        let after = "[0-1] RootWebArea\n  [0-5] form\n    [0-2] button: Save\n  [0-3] checkbox: Rush [checked]";
        let added = "  [0-5] form\n  [0-3] checkbox: Rush [checked]";
        assert_eq!(changes(BEFORE, after, true), format!("{added}\n  [0-4] alert: Wait [removed]"));
        assert_eq!(changes(BEFORE, after, false), added);
    }

    #[test]
    fn a_new_document_lists_no_removals() {
        assert_eq!(changes(BEFORE, "[1-1] RootWebArea: Next", true), "[1-1] RootWebArea: Next");
    }
}
