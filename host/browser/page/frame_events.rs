//! Keeps a tab's frame tree true to the browser's Page and Runtime events.

use std::sync::Arc;

use serde::Deserialize;
use tokio::time::Instant;

use crate::browser::context::{Context, TabSession};
use crate::browser::model::{FrameState, ISOLATED_WORLD, Pending, Tab, TabState, World};
use crate::cdp::{self, Session, page};
use crate::protocol::completions::FrameNavigation;
use crate::protocol::{Event, EventKind, FrameId};

const MAX_NAME_BYTES: usize = 4 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    id: String,
    parent_id: Option<String>,
    loader_id: String,
    #[serde(default)]
    name: String,
    url: String,
    #[serde(default)]
    url_fragment: String,
    unreachable_url: Option<String>,
    #[serde(default)]
    mime_type: String,
}

impl Document {
    /// Chromium gives a frame that has loaded nothing the URL `:`, or none.
    fn is_initial(&self) -> bool {
        matches!(self.url.as_str(), "" | ":")
    }

    fn apply_to(self, frame: &mut FrameState) {
        frame.set_url(self.url + &self.url_fragment);
        frame.name = self.name[..self.name.floor_char_boundary(MAX_NAME_BYTES)].to_owned();
        frame.unreachable_url = self.unreachable_url;
        frame.pdf_text = (self.mime_type == "application/pdf").then(Arc::default);
        frame.commit(self.loader_id);
    }
}

/// The fields of all the small events about one frame.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct FrameEvent {
    frame_id: String,
    parent_frame_id: String,
    loader_id: String,
    name: String,
    url: String,
    reason: String,
    disposition: String,
    navigation_type: String,
}

#[derive(Deserialize)]
struct Navigated {
    frame: Document,
    #[serde(rename = "type", default)]
    kind: String,
}

#[derive(Deserialize)]
struct ContextCreated {
    context: ExecutionContext,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecutionContext {
    id: i64,
    unique_id: String,
    name: String,
    aux_data: ContextOwner,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContextOwner {
    frame_id: String,
    is_default: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContextDestroyed {
    execution_context_unique_id: String,
}

pub(crate) fn handle(source: &TabSession, event: &cdp::Event) -> Option<()> {
    let TabSession { context, tab, session } = source;
    match event.method {
        "Page.frameNavigated" => {
            let Navigated { frame, kind } = event.decode()?;
            let is_main = frame.parent_id.is_none();
            tab.update(|state| navigated(source, state, frame, kind == "BackForwardCacheRestore"));
            if is_main {
                context.announce(tab);
            }
        }
        "Runtime.executionContextCreated" => {
            let ExecutionContext { id, unique_id, name, aux_data } = event.decode::<ContextCreated>()?.context;
            tab.update(|state| {
                let frame = state.frames.by_cdp_id_mut(&aux_data.frame_id).filter(|frame| frame.session == *session)?;
                let world = Some(World::new(session.clone(), frame.id, id, unique_id));
                if aux_data.is_default {
                    frame.main_world = world;
                } else if name == ISOLATED_WORLD {
                    frame.isolated_world = world;
                }
                Some(())
            });
        }
        "Runtime.executionContextDestroyed" => {
            let gone = event.decode::<ContextDestroyed>()?.execution_context_unique_id;
            tab.update(|state| {
                for frame in state.frames.in_session(session) {
                    for world in [&mut frame.main_world, &mut frame.isolated_world] {
                        if world.take_if(|world| world.unique_id() == gone).is_some() {
                            frame.generation += 1;
                        }
                    }
                }
            });
        }
        "Runtime.executionContextsCleared" => {
            tab.update(|state| state.frames.in_session(session).for_each(FrameState::lose_worlds));
        }
        "Page.frameAttached" => {
            let FrameEvent { frame_id, parent_frame_id, .. } = event.decode()?;
            tab.update(|state| attach(source, state, &frame_id, &parent_frame_id));
        }
        "Page.frameDetached" => {
            let FrameEvent { frame_id, reason, .. } = event.decode()?;
            tab.update(|state| {
                let frame = state.frames.by_cdp_id(&frame_id)?;
                let removed = match reason.as_str() {
                    // The frame lives on in another process, which may already have reported new children.
                    "swap" if frame.session != *session => return None,
                    "swap" => state.frames.detach_children(frame.id),
                    _ => state.frames.detach(frame.id),
                };
                report_detached(context, tab, state, removed);
                Some(())
            });
        }
        method => {
            let change = frame_change(method)?;
            let event: FrameEvent = event.decode()?;
            tab.update(|state| state.frames.by_cdp_id_mut(&event.frame_id).map(|frame| change(source, frame, event)));
        }
    }
    Some(())
}

/// What an event that concerns only one frame's own state does to it.
fn frame_change(method: &str) -> Option<fn(&TabSession, &mut FrameState, FrameEvent)> {
    Some(match method {
        "Page.lifecycleEvent" => lifecycle,
        "Page.frameRequestedNavigation" => |_, frame, event| {
            if event.disposition == "currentTab" {
                frame.start_navigation(Pending::Requested(Instant::now()));
            }
        },
        "Page.frameStartedNavigating" => |_, frame, event| {
            if !matches!(event.navigation_type.as_str(), "sameDocument" | "historySameDocument") {
                frame.start_navigation(Pending::Started(event.loader_id));
            }
        },
        "Page.frameStoppedLoading" => |_, frame, _| {
            if matches!(frame.pending, Pending::Started(_)) {
                frame.pending = Pending::None;
            }
            // A document whose loading was stopped fires neither event, and never will.
            frame.dom_content_loaded_at.get_or_insert_with(Instant::now);
            frame.loaded = true;
        },
        "Page.navigatedWithinDocument" => |TabSession { context, tab, .. }, frame, event| {
            frame.set_url(event.url);
            frame.navigations += 1;
            if matches!(frame.pending, Pending::Requested(_)) {
                frame.pending = Pending::None;
            }
            context.sink.emit(EventKind::FrameNavigated, tab.id, frame.url.len(), || {
                Event::FrameNavigated(FrameNavigation {
                    frame: frame.info(tab.id),
                    new_document: false,
                    response: None,
                })
            });
        },
        _ => return None,
    })
}

fn lifecycle(TabSession { context, tab, session }: &TabSession, frame: &mut FrameState, event: FrameEvent) {
    if frame.session != *session {
        return;
    }
    let (kind, reported) = match event.name.as_str() {
        "init" => return frame.restart_lifecycle(),
        "DOMContentLoaded" => {
            frame.dom_content_loaded_at = Some(Instant::now());
            (EventKind::DomContentLoaded, Event::DomContentLoaded(tab.id))
        }
        "load" => {
            frame.dom_content_loaded_at.get_or_insert_with(Instant::now);
            frame.loaded = true;
            frame.owes_load_event = false;
            (EventKind::Load, Event::Load(tab.id))
        }
        _ => return,
    };
    if frame.parent.is_none() && !frame.loaders.is_empty() {
        context.sink.emit(kind, tab.id, 0, || reported);
    }
}

/// Adds a frame, or notes that a known one now lives in this session's process.
pub(crate) fn attach(source: &TabSession, state: &mut TabState, cdp_id: &str, parent: &str) -> Option<FrameId> {
    let TabSession { context, tab, session } = source;
    if let Some(frame) = state.frames.by_cdp_id_mut(cdp_id) {
        frame.move_to(session);
        return Some(frame.id);
    }
    let frame = state.frames.attach(context.ids.next(), cdp_id, parent, session)?;
    context.sink.emit(EventKind::FrameAttached, tab.id, 0, || Event::FrameAttached(frame.info(tab.id)));
    Some(frame.id)
}

fn navigated(source: &TabSession, state: &mut TabState, document: Document, restored: bool) -> Option<()> {
    let TabSession { context, tab, session } = source;
    let cdp_id = document.id.clone();
    let loader = document.loader_id.clone();
    let frame = state.frames.by_cdp_id_mut(&cdp_id)?;
    frame.move_to(session);
    document.apply_to(frame);
    frame.came_from_post = state.network.latest_mut(&loader).is_some_and(|sent| sent.request.method == "POST");
    if restored {
        frame.dom_content_loaded_at = Some(Instant::now());
        frame.loaded = true;
        frame.owes_load_event = false;
    }
    let info = frame.info(tab.id);
    let removed = state.frames.detach_children(info.id);
    report_detached(context, tab, state, removed);
    state.network.leave_document(info.id, Some(&loader));
    state.tools.forget_frame(&cdp_id);
    context.origins.record(&info.url, info.parent.is_none());

    let bytes = info.url.len() + info.name.len();
    let mut navigation = FrameNavigation { frame: info, new_document: true, response: None };
    if navigation.frame.parent.is_none() {
        state.history.mark_navigation(&navigation);
    }
    context.sink.emit(EventKind::FrameNavigated, tab.id, bytes, || {
        navigation.response = state.network.response_of(&loader);
        Event::FrameNavigated(navigation)
    });
    Some(())
}

fn report_detached(context: &Context, tab: &Tab, state: &mut TabState, removed: Vec<FrameState>) {
    for frame in removed {
        state.network.leave_document(frame.id, None);
        state.tools.forget_frame(&frame.cdp_id);
        context
            .sink
            .emit(EventKind::FrameDetached, tab.id, frame.url.len(), || Event::FrameDetached(frame.info(tab.id)));
    }
}

/// Learns the frames that a target had before we attached to it.
pub(crate) fn load_existing(context: &Arc<Context>, tab: &Arc<Tab>, session: &Session) {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Tree {
        frame: Document,
        #[serde(default)]
        child_frames: Vec<Tree>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Existing {
        frame_tree: Tree,
    }
    let (context, tab, target) = (Arc::downgrade(context), tab.clone(), session.clone());
    session.then(page::GetFrameTreeParams::default(), move |Existing { frame_tree }| {
        let Some(context) = context.upgrade() else { return };
        let source = TabSession { context, tab, session: target };
        let has_document = frame_tree.frame.parent_id.is_none() && !frame_tree.frame.is_initial();
        let mut unvisited = vec![frame_tree];
        source.tab.update(|state| {
            while let Some(Tree { frame: document, child_frames }) = unvisited.pop() {
                unvisited.extend(child_frames.into_iter().rev());
                if let Some(parent) = &document.parent_id {
                    attach(&source, state, &document.id, parent);
                }
                let frame = state.frames.by_cdp_id_mut(&document.id);
                if let Some(frame) = frame.filter(|frame| frame.loaders.is_empty() && !document.is_initial()) {
                    document.apply_to(frame);
                }
            }
        });
        if has_document {
            source.context.announce(&source.tab);
        }
    });
}
