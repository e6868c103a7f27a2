//! What happens in one tab: navigation, scripts, dialogs, the console, exposed functions and WebMCP tools.

pub(crate) mod bindings;
mod call_state;
pub(crate) mod clock;
pub(crate) mod console;
pub(crate) mod dialogs;
pub(crate) mod evaluate;
pub(crate) mod frame_events;
pub(crate) mod navigation;
pub(crate) mod prompts;
pub(crate) mod shown_pdf;
pub(crate) mod tags;
pub(crate) mod title;
pub(crate) mod webmcp;

pub(crate) use call_state::CallState;
pub(crate) use navigation::Mark;
