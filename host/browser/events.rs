//! The only fan-out of the browser's events. Each is applied, in order, by the module that knows its subject.

use std::sync::Arc;

use super::attach::{self, service_workers, workers};
use super::context::{Context, TabSession, downloads};
use super::network;
use super::page::{bindings, console, dialogs, frame_events, prompts, title, webmcp};
use crate::cdp;

/// None if the event was of no use.
pub(super) fn route(context: &Arc<Context>, event: &cdp::Event) -> Option<()> {
    match (event.method, event.session_id) {
        ("Target.attachedToTarget", parent) => attach::attached(context, parent, event.decode()?),
        ("Target.detachedFromTarget", _) => attach::detached(context, event.decode()?),
        ("Fetch.requestPaused", None) => network::sealing::paused(context, event.decode()?),
        (_, None) => downloads::on_event(context, event)?,
        (_, Some(session_id)) => match context.tab_session(session_id) {
            Some(source) if source.tab.is_service_worker() => service_workers::handle(&source, event)?,
            Some(source) => route_in_tab(&source, event)?,
            None => context.hidden_tabs.handle(session_id, event),
        },
    }
    Some(())
}

fn route_in_tab(source: &TabSession, event: &cdp::Event) -> Option<()> {
    match event.method {
        "Inspector.targetCrashed" => attach::crashed(source),
        "Inspector.workerScriptLoaded" => workers::script_ran(source),
        "Runtime.executionContextCreated" if source.tab.state().workers.of_session(&source.session).is_some() => {
            workers::world_created(source, event)?;
        }
        "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded" if !source.tab.is_workable() => {}
        "Runtime.consoleAPICalled" => console::message(source, event)?,
        "Log.entryAdded" => console::browser_message(source, event.decode()?),
        "Runtime.exceptionThrown" => console::exception(source, event.decode()?),
        "Runtime.bindingCalled" => match event.decode::<bindings::Called>()? {
            report if report.name == title::CHANNEL => title::reported(&source.tab, &report),
            report if report.name == prompts::CHANNEL => prompts::app_link_cancelled(&source.context, &report.payload),
            call => bindings::called(source, call)?,
        },
        "Page.frameNavigated" if prompts::app_link_blocked(source, event) => {}
        "FedCm.dialogShown" => prompts::sign_in_shown(source, event.decode()?),
        "Page.javascriptDialogOpening" => dialogs::opened(source, event.decode()?),
        "Page.javascriptDialogClosed" => dialogs::closed(source, event.decode()?),
        "Page.fileChooserOpened" => dialogs::file_chooser_opened(source, event.decode()?)?,
        method => match method.split_once('.')?.0 {
            "Network" | "Fetch" => network::handle(source, event)?,
            "WebMCP" => webmcp::handle(&source.tab, event)?,
            _ => frame_events::handle(source, event)?,
        },
    }
    Some(())
}
