//! What one `act`, `observe` or `extract` works with: its tab, its model, its cache entry and its bill.

use std::sync::atomic::Ordering;
use std::time::Instant;

use serde_json::{Value, json};

use super::CallState;
use super::cache::{self, Key};
use super::endpoint::Endpoint;
use super::providers::Question;
use super::usage::{Purpose, Usage};
use super::view::{self, View};
use super::{typed_fields, variables};
use crate::browser::Scope;
use crate::protocol::context::{self, TabInfo};
use crate::protocol::model::{Region, Request, Task};
use crate::protocol::{BrowserOperation, Failure, Outcome, PageId};

/// Questions put to the model in one call. Retries of one question are not counted.
const MAX_REQUESTS: u32 = 100;
const MAX_INSTRUCTION_BYTES: usize = 64 << 10;
const MAX_IGNORED_REGIONS: usize = 100;

pub(super) struct Job<'a> {
    call: &'a CallState,
    pub request: &'a Request,
    pub scope: &'a Scope,
    pub tab: TabInfo,
    /// Replaying an action needs no model, so the lack of one is kept until it matters.
    endpoint: Result<Endpoint, Failure>,
    usage: Usage,
    cache_report: cache::Report,
}

impl<'a> Job<'a> {
    pub(super) async fn begin(call: &'a CallState, request: &'a Request) -> Result<Self, Failure> {
        let scope = call.scope.as_ref().ok_or_else(|| Failure::other("this session has no browser"))?;
        check_sizes(request)?;
        call.session.hidden_values.lock().remember(&request.variables)?;
        let endpoint = Endpoint::choose(&call.session.options, request.model.as_ref(), scope.hosted_session());
        if let Err(failure) = &endpoint
            && (request.model.is_some() || !matches!(request.task, Task::Replay(_)))
        {
            return Err(failure.clone());
        }
        let tab = choose_tab(scope, request).await?;
        Ok(Self { call, request, scope, tab, endpoint, usage: Usage::default(), cache_report: cache::Report::Disabled })
    }

    pub(super) fn may_self_heal(&self) -> bool {
        self.call.session.options.self_heal
    }

    /// The page now, as the model may see it.
    pub(super) async fn view(&self) -> Result<View, Failure> {
        self.view_of(self.request.within.as_ref()).await
    }

    pub(super) async fn view_of(&self, region: Option<&Region>) -> Result<View, Failure> {
        let snapshot = view::snapshot(self.scope, self.tab.main_frame, region, &self.request.ignore).await?;
        // Read after the snapshot, since another job may have typed while it was taken.
        let redactor = self.call.session.hidden_values.lock().redactor();
        let typed = self.call.session.typed_fields.lock().on(self.tab.id);
        View::new(snapshot, &redactor, &typed)
    }

    pub(super) fn note_typing(&self, entry: typed_fields::Entry) {
        self.call.session.typed_fields.lock().remember(entry);
    }

    pub(super) fn max_optional_fields(&self) -> usize {
        self.endpoint.as_ref().map_or(0, Endpoint::max_optional_fields)
    }

    /// For text that is about to be returned, such as the reason why an action failed.
    pub(super) fn without_variable_values(&self, text: &str) -> String {
        self.call.session.hidden_values.lock().redactor().apply(text).into_owned()
    }

    /// Puts one question to the model. `read` says what is wrong with an answer that it cannot use.
    pub(super) async fn ask<T>(
        &mut self,
        question: &Question,
        read: impl FnOnce(Value) -> Result<T, String>,
    ) -> Result<T, Failure> {
        let endpoint = self.endpoint.as_ref().map_err(Failure::clone)?;
        let count = |made| (made < MAX_REQUESTS).then_some(made + 1);
        if self.call.requests_made.fetch_update(Ordering::Relaxed, Ordering::Relaxed, count).is_err() {
            return Err(Failure::policy(format!(
                "one call may make at most {MAX_REQUESTS} model requests; go on in another call"
            )));
        }
        let question =
            Question { user: self.call.session.secrets.remove_from(&question.user).into(), ..question.clone() };
        let started = Instant::now();
        let reply = endpoint.ask(&self.call.session.clients, &question).await?;
        // A refused or cut-off answer is billed too.
        let usage = Usage { inference_time_ms: started.elapsed().as_millis() as u64, ..reply.usage };
        self.usage.add(usage);
        self.call.session.totals.lock().add(Purpose::of(&self.request.task), usage);
        endpoint.interpret(reply.answer, read)
    }

    /// None when the cache is off. The key covers all that the answer could depend on but the variables' values.
    pub(super) fn cache_key(&self, view: &View, details: &[&str]) -> Option<Key> {
        self.request.cache_threshold?;
        let model = self.endpoint.as_ref().ok()?.label();
        let url = self.scope.frame_info(self.tab.main_frame)?.url;
        let variables = variables::describe(&self.request.variables);
        let context = [Purpose::of(&self.request.task).name(), model, &url, &variables];
        Some(Key::of(context.into_iter().chain(details.iter().copied()).chain(view.identity())))
    }

    pub(super) fn recall(&mut self, key: Option<Key>) -> Option<Value> {
        let (answer, report) = self.call.session.cache.lock().recall(key?, self.request.cache_threshold?);
        self.cache_report = report;
        answer
    }

    pub(super) fn remember(&self, key: Option<Key>, answer: &Value) {
        if let Some(key) = key {
            self.call.session.cache.lock().remember(key, answer, self.usage);
        }
    }

    /// Reports a miss for this reason if the cache is on, and drops what `key` holds.
    pub(super) fn reject_cache(&mut self, key: Option<Key>, reason: &'static str) {
        if let Some(key) = key {
            self.call.session.cache.lock().forget(key);
        }
        if let Some(threshold) = self.request.cache_threshold {
            self.cache_report = cache::Report::Miss { count: 1, threshold, miss_reason: reason };
        }
    }

    pub(super) fn finish(self, data: Value) -> Value {
        let mut result = json!({ "data": null, "metadata": { "cache": self.cache_report, "usage": self.usage } });
        result["data"] = data;
        result
    }
}

fn check_sizes(request: &Request) -> Result<(), Failure> {
    let instruction = match &request.task {
        Task::Act(instruction) => instruction,
        Task::Replay(action) => &action.description,
        Task::Observe(instruction) => instruction.as_deref().unwrap_or_default(),
        Task::Extract(extraction) => &extraction.instruction,
    };
    if instruction.len() > MAX_INSTRUCTION_BYTES {
        return Err(Failure::policy(format!("an instruction may be at most {MAX_INSTRUCTION_BYTES} bytes")));
    }
    if request.ignore.len() > MAX_IGNORED_REGIONS {
        return Err(Failure::policy(format!("at most {MAX_IGNORED_REGIONS} selectors may be ignored")));
    }
    Ok(())
}

/// The tab that was named, else that of the locators given, else the active one.
async fn choose_tab(scope: &Scope, request: &Request) -> Result<TabInfo, Failure> {
    let page_of = |region: &Region| match region {
        Region::Locator(locator) => scope.frame_info(locator.frame).map(|frame| frame.page),
        Region::Selector(_) => None,
    };
    let mut named = request.page.into_iter().chain(request.within.iter().chain(&request.ignore).filter_map(page_of));
    let page: PageId = match named.next() {
        Some(page) if named.all(|other| other == page) => page,
        Some(_) => return Err(Failure::bad_argument("the page and the locators must all belong to one tab")),
        None => match scope
            .start(BrowserOperation::Context(scope.page().context, context::Operation::ActivePage), 0)
            .await?
        {
            Outcome::Page(tab) => return Ok(tab),
            _ => return Err(Failure::other("no tab is open; open one with context.newPage()")),
        },
    };
    scope.tabs().into_iter().find(|tab| tab.id == page).ok_or_else(|| Failure::other("the tab has been closed"))
}
