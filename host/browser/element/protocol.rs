//! What we ask of a document's element agent, and what it answers.
//! `guest-js/injected/agent/protocol.ts` is the other half, and says what each field means.

use serde::{Deserialize, Serialize};

use crate::protocol::element::{ElementState, OptionQuery, Property};
use crate::protocol::locators::Step;
use crate::protocol::types::{HandleId, Point, Rect};

#[derive(Serialize)]
pub(super) struct Request<'a> {
    pub chains: &'a [Vec<Step>],
    pub description: &'a str,
    pub strict: bool,
    pub handles: Vec<HandleId>,
    pub from: u32,
    pub attempt: Attempt,
    pub task: &'a Task<'a>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attempt {
    pub failures: u32,
    pub settled: bool,
    pub must_scroll: bool,
    pub may_probe: bool,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Task<'a> {
    Node,
    Read { property: &'a Property },
    InState { state: ElementState, with_node: bool },
    Aim(Aim),
    Fill { value: &'a str, force: bool },
    Focus { purpose: Purpose },
    Blur,
    SelectText,
    SelectOption { options: &'a [OptionQuery], force: bool },
    SetFiles { files: &'a [FilePayload] },
    Drop { aim: Aim, files: &'a [FilePayload], data: &'a [(String, String)] },
    Reveal,
    ScrollTo { percent: f64 },
    Box,
    Snapshot { placement: &'a Placement, interactive_only: bool, token: u32 },
    Look { placement: &'a Placement, boxes: Boxes, token: u32 },
    Aria { placement: &'a Placement, with_refs: bool, max_depth: Option<u32>, boxes: bool, as_json: bool },
    Markdown,
    Count,
    ReadAll { property: &'a Property },
    Nodes { limit: u32, may_pack: bool },
    Handles { limit: u32 },
    Boxes,
    Highlight { id: u32, style: &'a str },
    Explain,
}

impl Task<'_> {
    /// Then an element that has gone for good is an answer, not a failure.
    pub(super) fn asks_for_presence(&self) -> bool {
        use ElementState::{Attached, Detached, Hidden, Visible};
        matches!(self, Self::Read { property: Property::State(Attached | Detached | Visible | Hidden) })
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Boxes {
    None,
    All,
    Uncovered,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Purpose {
    Focus,
    Press,
    Type,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Gesture {
    Click,
    Tap,
    Hover,
    Press,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Aim {
    pub guard: Option<Gesture>,
    pub position: Option<Point>,
    pub force: bool,
    pub scroll: bool,
    pub needs_enabled: bool,
    pub checked: Option<bool>,
    pub restless: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FilePayload {
    pub name: String,
    pub mime_type: String,
    pub base64: String,
    pub last_modified: Option<f64>,
}

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Placement {
    pub depth: u32,
    pub xpath: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Answer<T> {
    Done(T),
    Missing,
    Wait(String),
    Settle(String),
    Enter { from: u32 },
    Jump { from: u32, ordinal: u32, id: String },
    Need(Need),
    Gone(String),
    Fail(String),
    Refuse(String),
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(super) enum Need {
    Engine,
    Listeners,
    Markdown,
    Ordinal,
    Probe,
}

#[derive(Deserialize)]
pub(super) struct Identity {
    pub selector: String,
    pub description: String,
}

/// The WIT records can only be serialized; this reads either of them back. A point has no size.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(super) struct Shape {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

impl From<Shape> for Point {
    fn from(Shape { x, y, .. }: Shape) -> Self {
        Self { x, y }
    }
}

impl From<Shape> for Rect {
    fn from(Shape { x, y, width, height }: Shape) -> Self {
        Self { x, y, width, height }
    }
}
