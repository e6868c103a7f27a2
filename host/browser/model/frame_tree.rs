//! A tab's frames, merged across the processes that hold them.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::World;
use crate::cdp::Session;
use crate::protocol::page::FrameInfo;
use crate::protocol::{FrameId, PageId};

/// A client-side redirect can replace a document before its `goto` has seen it.
const REMEMBERED_LOADERS: usize = 8;
const MAX_INNER_URL_BYTES: usize = 32 << 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Pending {
    #[default]
    None,
    /// The page asked to navigate. The browser may never start it, as for a `mailto:` link.
    Requested(Instant),
    /// A document is being fetched by this loader.
    Started(String),
}

pub(crate) struct FrameState {
    pub id: FrameId,
    pub cdp_id: String,
    pub parent: Option<FrameId>,
    children: Vec<FrameId>,
    pub name: String,
    pub url: String,
    pub session: Session,
    pub crashed: bool,
    pub main_world: Option<World>,
    pub isolated_world: Option<World>,
    /// Changes whenever the worlds are lost.
    pub generation: u64,
    /// The loaders of the latest documents, newest last.
    pub loaders: VecDeque<String>,
    pub pending: Pending,
    /// Whether the page asked for the latest navigation, as by a link, a form or a script.
    pub is_led_by_page: bool,
    /// How many navigations were asked for or started, and how many of them ended in a new URL or document.
    pub attempts: u64,
    pub navigations: u64,
    /// What the browser's error page stands for, while it shows.
    pub unreachable_url: Option<String>,
    /// Whether the document was the answer to a POST.
    pub came_from_post: bool,
    /// There if the document is a PDF, and filled once it has been read.
    pub pdf_text: Option<Arc<OnceCell<String>>>,
    pub committed_at: Instant,
    pub dom_content_loaded_at: Option<Instant>,
    pub loaded: bool,
    /// Until the document fires `load`, or gives that up for a navigation.
    pub owes_load_event: bool,
}

impl FrameState {
    fn new(id: FrameId, cdp_id: &str, parent: Option<FrameId>, session: Session) -> Self {
        Self {
            id,
            cdp_id: cdp_id.to_owned(),
            parent,
            children: Vec::new(),
            name: String::new(),
            url: String::new(),
            session,
            crashed: false,
            main_world: None,
            isolated_world: None,
            generation: 0,
            loaders: VecDeque::new(),
            pending: Pending::None,
            is_led_by_page: false,
            attempts: 0,
            navigations: 0,
            unreachable_url: None,
            came_from_post: false,
            pdf_text: None,
            committed_at: Instant::now(),
            dom_content_loaded_at: None,
            loaded: false,
            owes_load_event: false,
        }
    }

    pub(crate) fn info(&self, page: PageId) -> FrameInfo {
        FrameInfo { id: self.id, page, parent: self.parent, name: self.name.clone(), url: self.url.clone() }
    }

    /// A page can have a thousand frames, so theirs are cut; Chromium's own limit holds for the main one.
    pub(crate) fn set_url(&mut self, url: String) {
        self.url = match self.parent {
            Some(_) => url[..url.floor_char_boundary(MAX_INNER_URL_BYTES)].to_owned(),
            None => url,
        };
    }

    pub(crate) fn lose_worlds(&mut self) {
        self.main_world = None;
        self.isolated_world = None;
        self.generation += 1;
    }

    pub(crate) fn move_to(&mut self, session: &Session) {
        if self.session != *session {
            self.session = session.clone();
            self.lose_worlds();
        }
    }

    pub(crate) fn start_navigation(&mut self, pending: Pending) {
        if self.pending != pending {
            self.is_led_by_page = [&self.pending, &pending].iter().any(|step| matches!(step, Pending::Requested(_)));
            self.pending = pending;
            self.attempts += 1;
            self.owes_load_event = false;
        }
    }

    /// Records a new document.
    pub(crate) fn commit(&mut self, loader: String) {
        // A later navigation may have started before this one's commit was reported.
        if !matches!(&self.pending, Pending::Started(other) if *other != loader) {
            self.pending = Pending::None;
        }
        if self.loaders.len() == REMEMBERED_LOADERS {
            self.loaders.pop_front();
        }
        self.loaders.push_back(loader);
        self.navigations += 1;
        self.generation += 1;
        self.crashed = false;
        self.committed_at = Instant::now();
        self.restart_lifecycle();
    }

    pub(crate) fn restart_lifecycle(&mut self) {
        self.dom_content_loaded_at = None;
        self.loaded = false;
        self.owes_load_event = true;
    }

    /// As by `window.stop()`.
    pub(crate) fn was_stopped(&self) -> bool {
        self.loaded && self.owes_load_event
    }
}

pub(crate) struct FrameTree {
    main: FrameId,
    /// Ids only grow, so parents come before their children.
    frames: BTreeMap<FrameId, FrameState>,
    ids: HashMap<String, FrameId>,
}

impl FrameTree {
    pub(crate) fn new(main: FrameId, cdp_id: &str, url: String, session: Session) -> Self {
        let frame = FrameState { url, ..FrameState::new(main, cdp_id, None, session) };
        Self { main, frames: [(main, frame)].into(), ids: [(cdp_id.to_owned(), main)].into() }
    }

    pub(crate) fn main_id(&self) -> FrameId {
        self.main
    }

    pub(crate) fn main(&self) -> Option<&FrameState> {
        self.get(self.main)
    }

    pub(crate) fn get(&self, id: FrameId) -> Option<&FrameState> {
        self.frames.get(&id)
    }

    pub(crate) fn get_mut(&mut self, id: FrameId) -> Option<&mut FrameState> {
        self.frames.get_mut(&id)
    }

    pub(crate) fn by_cdp_id(&self, cdp_id: &str) -> Option<&FrameState> {
        self.frames.get(self.ids.get(cdp_id)?)
    }

    pub(crate) fn by_cdp_id_mut(&mut self, cdp_id: &str) -> Option<&mut FrameState> {
        self.frames.get_mut(self.ids.get(cdp_id)?)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &FrameState> {
        self.frames.values()
    }

    /// The main world that an event of this session names.
    pub(crate) fn main_world(&self, session: &Session, context_id: i64) -> Option<World> {
        let mut worlds = self.iter().filter_map(|frame| frame.main_world.as_ref());
        worlds.find(|world| world.context_id() == context_id && world.session() == session).cloned()
    }

    pub(crate) fn in_session<'a>(&'a mut self, session: &'a Session) -> impl Iterator<Item = &'a mut FrameState> {
        self.frames.values_mut().filter(move |frame| frame.session == *session)
    }

    /// None if the parent is unknown.
    pub(crate) fn attach(&mut self, id: FrameId, cdp_id: &str, parent: &str, session: &Session) -> Option<&FrameState> {
        let parent = self.by_cdp_id_mut(parent)?;
        parent.children.push(id);
        let frame = FrameState::new(id, cdp_id, Some(parent.id), session.clone());
        self.ids.insert(cdp_id.to_owned(), id);
        Some(self.frames.entry(id).or_insert(frame))
    }

    /// Removes a frame with all that is inside it, and gives them innermost first. The main frame stays.
    pub(crate) fn detach(&mut self, id: FrameId) -> Vec<FrameState> {
        let Some(parent) = self.get(id).and_then(|frame| frame.parent) else { return Vec::new() };
        if let Some(parent) = self.frames.get_mut(&parent) {
            parent.children.retain(|child| *child != id);
        }
        self.remove_all(vec![id])
    }

    /// Removes all that is inside a frame, and gives them innermost first.
    pub(crate) fn detach_children(&mut self, id: FrameId) -> Vec<FrameState> {
        let children = self.frames.get_mut(&id).map(|frame| std::mem::take(&mut frame.children));
        self.remove_all(children.unwrap_or_default())
    }

    fn remove_all(&mut self, mut doomed: Vec<FrameId>) -> Vec<FrameState> {
        let mut removed = Vec::new();
        while let Some(id) = doomed.pop() {
            let Some(frame) = self.frames.remove(&id) else { continue };
            self.ids.remove(&frame.cdp_id);
            doomed.extend(&frame.children);
            removed.push(frame);
        }
        removed.reverse();
        removed
    }
}
