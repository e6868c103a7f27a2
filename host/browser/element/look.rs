//! The whole text of a `look()`, and the boxes of its ids. The guest searches it, compares it and cuts it into parts.

use std::sync::Arc;

use serde_json::json;

use super::protocol::Boxes;
use super::query::Query;
use super::survey::{Format, Joined, Survey, whole_document};
use super::{ElementScope, loading};
use crate::browser::deadline::Deadline;
use crate::browser::model::Tab;
use crate::browser::page::shown_pdf;
use crate::protocol::element::LookOptions;
use crate::protocol::types::Rect;
use crate::protocol::{Failure, OpResult, Outcome};

pub(super) async fn take(query: &Query<'_>, options: LookOptions, deadline: Deadline) -> OpResult {
    loading::wait_briefly(query.scope, &query.frame, deadline).await;
    let survey = Survey::new(query.scope, Format::Look(if options.boxes { Boxes::All } else { Boxes::None }));
    let (text, boxes) = match shown_pdf::text(&query.scope.call.context, &query.frame, deadline).await? {
        Some(text) => (text, Vec::new()),
        None => survey.take(query.locator, deadline).await.map(|Joined { text, boxes, .. }| (text, boxes))?,
    };

    let looks = &query.scope.call.context.documents.looks;
    if !options.is_later_part {
        looks.record(query.locator, &text);
    }
    let previous = looks.previous(query.locator).filter(|_| options.with_previous);
    Ok(Outcome::Json(json!({ "text": text, "previous": previous.as_deref(), "boxes": boxes }).to_string()))
}

/// The id and the box of each control that a screenshot would show.
pub(crate) async fn id_boxes(
    scope: &ElementScope,
    tab: &Arc<Tab>,
    deadline: Deadline,
) -> Result<Vec<(String, Rect)>, Failure> {
    let page = whole_document(tab.main_frame().id, "the page");
    let survey = Survey::new(scope, Format::Look(Boxes::Uncovered));
    Ok(survey.take(&page, deadline).await?.boxes)
}
