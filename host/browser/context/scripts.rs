//! Scripts that run before a page's own, in every new document of a tab or of a whole context.

use std::sync::Arc;

use futures_util::future::join_all;
use serde::Deserialize;

use super::{CallFiles, Context, InitScript, TabSession};
use crate::browser::model::{Probe, Tab, schemes};
use crate::cdp::{Session, page, runtime};
use crate::protocol::page::Source;
use crate::protocol::{Failure, OpResult, Outcome};

/// The one binding through which every exposed function calls out.
pub(crate) const BINDING_CHANNEL: &str = "__wasmwright_call__";
const MAX_SCRIPTS: usize = 500;
const MAX_SCRIPT_BYTES: usize = 16 << 20;

pub(crate) async fn text_of(files: &CallFiles, source: Source) -> Result<String, Failure> {
    match source {
        Source::Text(text) => Ok(text),
        Source::Path(path) => Ok(encoding_rs::UTF_8.decode(&files.read(&path).await?).0.into_owned()),
        Source::Url(_) => Err(Failure::bad_argument("an init script needs content or a path, not a URL")),
    }
}

pub(crate) async fn add_from(context: &Arc<Context>, files: &CallFiles, tab: Option<&Tab>, source: Source) -> OpResult {
    // In a function, so that its declarations do not collide with the page's.
    let source = format!("(() => {{\n{}\n}})();", text_of(files, source).await?);
    let id = add(context, tab, source, None).await?;
    Ok(Outcome::Number(id.into()))
}

pub(crate) async fn add(
    context: &Arc<Context>,
    tab: Option<&Tab>,
    source: String,
    exposes: Option<String>,
) -> Result<u32, Failure> {
    let script = InitScript {
        id: context.ids.next(),
        tab: tab.map(|tab| tab.id),
        source: (schemes::SCRIPT_GUARD.to_owned() + &source).into(),
        exposes,
    };
    let tabs = context.tabs();
    let others = context.contexts().into_iter().filter(|other| other.id != context.id);
    let bytes_elsewhere: usize = others.map(|other| bytes_of(&other.settings.lock().scripts)).sum();
    {
        let scripts = &mut context.settings.lock().scripts;
        scripts.retain(|script| tabs.iter().any(|tab| script.covers(tab.id)) || script.tab.is_none());
        let bytes = bytes_elsewhere + bytes_of(scripts) + script.source.len();
        if scripts.len() >= MAX_SCRIPTS || bytes > MAX_SCRIPT_BYTES {
            return Err(Failure::policy(format!(
                "init scripts and exposed functions are limited to {MAX_SCRIPTS}, of {} MiB in all",
                MAX_SCRIPT_BYTES >> 20
            )));
        }
        scripts.push(script.clone());
    }
    flush_briefly(&install_everywhere(context, &script)).await;
    Ok(script.id)
}

fn bytes_of(scripts: &[InitScript]) -> usize {
    scripts.iter().map(|script| script.source.len()).sum()
}

/// Gives a new browser the scripts for all tabs that the session's last one had.
pub(crate) fn restore(context: &Arc<Context>, mut scripts: Vec<InitScript>) {
    scripts.retain(|script| script.tab.is_none());
    context.settings.lock().scripts.clone_from(&scripts);
    scripts.iter().for_each(|script| drop(install_everywhere(context, script)));
}

/// Gives the sessions that it was sent to.
fn install_everywhere(context: &Arc<Context>, script: &InitScript) -> Vec<Session> {
    let mut sessions = Vec::new();
    for tab in context.tabs().into_iter().filter(|tab| script.covers(tab.id)) {
        for session in tab.document_sessions() {
            install(
                &TabSession { context: context.clone(), tab: tab.clone(), session: session.clone() },
                script,
                false,
            );
            sessions.push(session);
        }
    }
    sessions
}

/// As `wait_briefly`, for all that these sessions have been sent.
pub(crate) async fn flush_briefly(sessions: &[Session]) {
    let answers = sessions.iter().map(|session| Probe::send(session).answered()).collect::<Vec<_>>();
    wait_briefly(answers).await;
}

/// Waits for a setting to reach every document. One that is busy or navigating gets it when it wakes.
pub(crate) async fn wait_briefly(replies: Vec<impl Future>) {
    const LIMIT: std::time::Duration = std::time::Duration::from_secs(2);
    let _ = tokio::time::timeout(LIMIT, join_all(replies)).await;
}

pub(crate) fn remove(context: &Context, id: u32) {
    context.settings.lock().scripts.retain(|script| script.id != id);
    for tab in context.tabs() {
        for target in tab.state().targets.values_mut() {
            if let Some(identifier) = target.scripts.remove(&id) {
                target.session.fire(page::RemoveScriptToEvaluateOnNewDocumentParams::new(identifier));
            }
        }
    }
}

/// Gives a new target the scripts that cover it.
pub(crate) fn apply_all(source: &TabSession) {
    let scripts = source.context.settings.lock().scripts.clone();
    scripts.iter().filter(|script| script.covers(source.tab.id)).for_each(|script| install(source, script, true));
}

/// A new target is paused with its first document already made, so the script runs there at once.
fn install(source: &TabSession, script: &InitScript, is_new_target: bool) {
    #[derive(Deserialize)]
    struct Added {
        identifier: String,
    }
    if script.exposes.is_some() {
        source.session.fire(runtime::AddBindingParams::new(BINDING_CHANNEL));
    }
    let command = page::AddScriptToEvaluateOnNewDocumentParams {
        run_immediately: Some(script.exposes.is_some() || is_new_target),
        ..page::AddScriptToEvaluateOnNewDocumentParams::new(&*script.source)
    };
    let (id, TabSession { context, tab, session }) = (script.id, source.clone());
    source.session.then(command, move |Added { identifier }| {
        if !context.settings.lock().scripts.iter().any(|script| script.id == id) {
            session.fire(page::RemoveScriptToEvaluateOnNewDocumentParams::new(identifier));
        } else if let Some(target) = tab.state().targets.get_mut(session.id()) {
            target.scripts.insert(id, identifier);
        }
    });
}
