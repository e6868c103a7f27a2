//! JavaScript dialogs and file choosers. A dialog blocks its page, so one that no snippet will answer is closed at once.

use serde::Deserialize;

use crate::browser::context::{Context, TabSession};
use crate::browser::model::{OpenDialog, Pending, RemoteObject, Tab, World};
use crate::cdp::page::{HandleJavaScriptDialogParams, SetInterceptFileChooserDialogParams};
use crate::protocol::completions::{DialogInfo, FileChooser};
use crate::protocol::page::DialogAnswer;
use crate::protocol::{Event, EventKind, OpResult, Outcome};

const BEFORE_UNLOAD: &str = "beforeunload";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Opening {
    #[serde(rename = "type")]
    kind: String,
    message: String,
    #[serde(default)]
    default_prompt: String,
}

pub(crate) fn opened(TabSession { context, tab, .. }: &TabSession, Opening { kind, message, default_prompt }: Opening) {
    let info = DialogInfo { id: context.ids.next(), page: tab.id, kind, message, default_value: default_prompt };
    tab.update(|state| state.dialog = Some(OpenDialog { info: info.clone(), answered: false }));
    // A popup that is blocked before its first document would otherwise never be shown to the snippet.
    context.announce(tab);
    if !context.sink.emit(EventKind::Dialog, tab.id, info.message.len(), || Event::Dialog(info)) {
        dismiss_open(context, tab);
    }
}

#[derive(Deserialize)]
pub(crate) struct Closed {
    #[serde(rename = "result")]
    accepted: bool,
}

pub(crate) fn closed(TabSession { context, tab, .. }: &TabSession, Closed { accepted }: Closed) {
    let Some(OpenDialog { info, .. }) = tab.update(|state| state.dialog.take()) else { return };
    // Chromium reports no end to a navigation that is cancelled this way.
    if info.kind == BEFORE_UNLOAD && !accepted {
        tab.update(|state| {
            state.refused_navigations += 1;
            if let Some(main) = state.frames.get_mut(state.frames.main_id()) {
                main.pending = Pending::None;
            }
        });
    }
    context.sink.emit(EventKind::DialogClosed, tab.id, info.message.len(), || Event::DialogClosed(info));
}

/// Marks the open dialog as answered, if it is `wanted` and has not been.
fn claim(tab: &Tab, wanted: impl Fn(&DialogInfo) -> bool) -> Option<DialogInfo> {
    let mut state = tab.state();
    let dialog = state.dialog.as_mut().filter(|dialog| !dialog.answered && wanted(&dialog.info))?;
    dialog.answered = true;
    Some(dialog.info.clone())
}

/// In an attached browser, the dialogs of the owner's other tabs are the owner's to answer.
pub(crate) fn dismiss_open(context: &Context, tab: &Tab) {
    if !tab.has_dialog() || !(context.is_driving(tab) || context.may_stop(tab)) {
        return;
    }
    let Some(DialogInfo { kind, message, .. }) = claim(tab, |_| true) else { return };
    // Dismissing this kind would cancel the navigation that the snippet asked for.
    let leaving = kind == BEFORE_UNLOAD;
    tab.session.fire(HandleJavaScriptDialogParams::new(leaving));
    context.notices.push(if leaving {
        "a beforeunload dialog was accepted".to_owned()
    } else {
        format!("a dialog was dismissed (answer one with page.once('dialog', ...)); {kind}: {message}")
    });
}

pub(crate) async fn answer(tab: &Tab, DialogAnswer { dialog, accept, text }: DialogAnswer) -> OpResult {
    if claim(tab, |info| info.id == dialog).is_some() {
        tab.state().restart_silence();
        // This fails only if the dialog has already gone with its page.
        let _ = tab.session.send(HandleJavaScriptDialogParams { accept, prompt_text: text }).await;
    }
    Ok(Outcome::Done)
}

pub(crate) fn sync_file_chooser(context: &Context, tab: &Tab) {
    let wanted = context.sink.wants(EventKind::FileChooser, tab.id);
    for target in tab.state().targets.values_mut().filter(|target| !target.is_worker) {
        if std::mem::replace(&mut target.holds_file_choosers, wanted) != wanted {
            target.session.fire(SetInterceptFileChooserDialogParams::new(wanted));
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChooserOpened {
    frame_id: String,
    mode: String,
    /// None for `showOpenFilePicker()`.
    backend_node_id: Option<i64>,
}

pub(crate) fn file_chooser_opened(TabSession { context, tab, .. }: &TabSession, opened: ChooserOpened) -> Option<()> {
    #[derive(Deserialize)]
    struct Resolved {
        object: RemoteObject,
    }
    if context.is_driving(tab) && !context.sink.wants(EventKind::FileChooser, tab.id) {
        context.notices.count_unheard_chooser();
        return Some(());
    }
    let world: World = tab.state().frames.by_cdp_id(&opened.frame_id)?.main_world.clone()?;
    let (context, page) = (std::sync::Arc::downgrade(context), tab.id);
    world.clone().session().then(world.resolve_command(opened.backend_node_id?), move |Resolved { object }| {
        let Some(context) = context.upgrade() else { return };
        let Some(element) = context.sink.handle_for(&world, object) else { return };
        let chooser = FileChooser { page, element, multiple: opened.mode == "selectMultiple" };
        context.sink.emit(EventKind::FileChooser, page, 0, || Event::FileChooser(chooser));
    });
    Some(())
}
