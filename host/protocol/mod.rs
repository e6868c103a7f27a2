//! The plain data that crosses the sandbox's boundary, generated from `wit/`.
//!
//! Every layer may use these types. They let `browser` serve operations without knowing Wasm,
//! and `sandbox` carry them without knowing CDP.

pub(crate) mod bindings;
mod failure;
mod notices;
mod screenshot;

pub(crate) use bindings::wasmwright::snippet::completions::{Event, EventKind, Outcome};
pub(crate) use bindings::wasmwright::snippet::locators::Locator;
pub(crate) use bindings::wasmwright::snippet::types::{
    ContextId, Failure, FailureKind, FrameId, Millis, OwnerId, PageId, Site,
};
pub(crate) use bindings::wasmwright::snippet::{
    completions, context, element, input, locators, model, network, page, session, types, web,
};
pub(crate) use notices::Notices;

/// The context that a browser starts with.
pub(crate) const FIRST_CONTEXT: ContextId = 0;

pub(crate) type OpResult = Result<Outcome, Failure>;

/// An operation that the browser serves, with its subject.
#[derive(Clone, Debug)]
pub(crate) enum BrowserOperation {
    Page(FrameId, page::Operation),
    Element(Locator, element::Operation),
    Context(ContextId, context::Operation),
    Network(network::Operation),
}
