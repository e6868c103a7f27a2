//! Text, keys, options and files for an element.

use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::ElementScope;
use super::protocol::{Aim, FilePayload, Purpose, Task};
use super::query::Query;
use super::retry::Retry;
use super::{aftermath, typed_secrets};
use crate::browser::deadline::Deadline;
use crate::browser::input;
use crate::browser::input::{Chord, KeyWatch, Keyboard};
use crate::browser::page::Mark;
use crate::long_waits::long_wait;
use crate::protocol::Failure;
use crate::protocol::element::{DropOptions, FillOptions};
use crate::protocol::input::Keystrokes;
use crate::protocol::types::{FileContent, Upload};

const MAX_UPLOAD_BYTES: usize = 50 << 20;
const MAX_UPLOAD_FILES: usize = 1_000;
const TRANSFER_LIMIT: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    text: Option<String>,
    is_password: bool,
    notice: Option<String>,
}

/// Two round trips: one checks, focuses and selects, and one inserts.
pub(super) async fn fill(query: &Query<'_>, options: &FillOptions, deadline: Deadline) -> Result<(), Failure> {
    let mut retry = Retry::for_input(query, deadline, "to be editable");
    if let Some(pieces) = typed_secrets::find(query.scope, &options.value)? {
        // A field for numbers would refuse the placeholder.
        let agent = retry.until::<IgnoredAny>(&Task::Fill { value: "", force: options.force }).await?.agent;
        return input::deliver(&agent.frame.tab, &deadline, typed_secrets::insert(&agent, &pieces)).await.map(drop);
    }
    let focused = retry.until::<Entry>(&Task::Fill { value: &options.value, force: options.force }).await?;
    let (entry, frame) = (focused.value, focused.agent.frame);
    if let Some(notice) = entry.notice {
        query.scope.call.notices().push(notice);
    }
    let Some(text) = entry.text else { return Ok(()) };
    if entry.is_password {
        query.scope.note_password(&text);
    }
    let keyboard = Keyboard(&query.frame.tab);
    if !text.is_empty() {
        return input::deliver(&frame.tab, &deadline, keyboard.insert(&text)).await.map(drop);
    }
    let delete = Chord::parse("Delete")?;
    let watch = KeyWatch::before_key(&frame).await;
    input::deliver(&frame.tab, &deadline, keyboard.press(&delete, 0)).await?;
    watch.check().await
}

pub(super) async fn type_text(query: &Query<'_>, keys: &Keystrokes, deadline: Deadline) -> Result<(), Failure> {
    let mut retry = Retry::for_input(query, deadline, "to take keys");
    let focused = retry.until::<Entry>(&Task::Focus { purpose: Purpose::Type }).await?;
    if let Some(pieces) = typed_secrets::find(query.scope, &keys.text)? {
        let typing = typed_secrets::type_keys(&focused.agent, &pieces, keys.delay);
        return input::deliver(&query.frame.tab, &Deadline::after(0), typing).await.map(drop);
    }
    if focused.value.is_password {
        query.scope.note_password(&keys.text);
    }
    let watch = KeyWatch::before_text(&focused.agent.frame, &keys.text).await;
    // The time limit is for the element. Slow typing of a long text is what the snippet asked for.
    let tab = &query.frame.tab;
    input::deliver(tab, &Deadline::after(0), Keyboard(tab).type_text(&keys.text, keys.delay)).await?;
    watch.check().await
}

pub(super) async fn press(query: &Query<'_>, keys: &Keystrokes, deadline: Deadline) -> Result<(), Failure> {
    let chord = Chord::parse(&keys.text)?;
    let mut retry = Retry::for_input(query, deadline, "to take keys");
    let focused = retry.until::<Entry>(&Task::Focus { purpose: Purpose::Press }).await?;
    if focused.value.is_password && keys.text.chars().count() == 1 {
        query.scope.note_password(&keys.text);
    }
    let frame = focused.agent.frame;
    let watch = KeyWatch::before_key(&frame).await;
    let mark = Mark::new(&frame);
    if input::deliver(&frame.tab, &deadline, Keyboard(&frame.tab).press(&chord, keys.delay)).await? {
        watch.check().await?;
        aftermath::observe(&frame.tab, &mark, &deadline, aftermath::round_trip(&frame)).await;
    }
    Ok(())
}

async fn content_of(scope: &ElementScope, upload: Upload) -> Result<FileContent, Failure> {
    match upload {
        Upload::Content(file) => Ok(file),
        Upload::Path(path) => {
            let name = Path::new(&path).file_name().unwrap_or_default().to_string_lossy().into_owned();
            Ok(FileContent { name, mime_type: None, content: scope.call.files.read(&path).await?, last_modified: None })
        }
    }
}

fn payload(FileContent { name, mime_type, content, last_modified }: FileContent) -> FilePayload {
    let mime_type = mime_type.unwrap_or_else(|| mime_guess::from_path(&name).first_or_octet_stream().to_string());
    FilePayload { name, mime_type, base64: BASE64_STANDARD.encode(content), last_modified }
}

async fn payloads(scope: &ElementScope, uploads: Vec<Upload>) -> Result<Vec<FilePayload>, Failure> {
    let too_much = || {
        let mebibytes = MAX_UPLOAD_BYTES >> 20;
        Failure::policy(format!("one upload may have {MAX_UPLOAD_FILES} files, of {mebibytes} MiB in all"))
    };
    if uploads.len() > MAX_UPLOAD_FILES {
        return Err(too_much());
    }
    let (mut files, mut room) = (Vec::new(), MAX_UPLOAD_BYTES);
    for upload in uploads {
        let file = content_of(scope, upload).await?;
        room = room.checked_sub(file.content.len()).ok_or_else(too_much)?;
        files.push(file);
    }
    Ok(files.into_iter().map(payload).collect())
}

/// Sending the files with each attempt would be costly, so the element is first waited for with `ready` alone.
/// The operation's time limit is for that wait.
async fn hand_over(query: &Query<'_>, ready: &Task<'_>, give: &Task<'_>, deadline: Deadline) -> Result<(), Failure> {
    let goal = "to take the files";
    let mut turn = Retry::for_input(query, deadline, goal);
    turn.until::<IgnoredAny>(ready).await?;
    let transfer = Deadline::after(long_wait(TRANSFER_LIMIT).as_millis() as u32);
    Retry::new(query, transfer, goal).until::<IgnoredAny>(give).await.map(drop)
}

pub(super) async fn set_files(query: &Query<'_>, uploads: Vec<Upload>, deadline: Deadline) -> Result<(), Failure> {
    let files = payloads(query.scope, uploads).await?;
    hand_over(query, &Task::Node, &Task::SetFiles { files: &files }, deadline).await
}

pub(super) async fn drop_onto(query: &Query<'_>, options: DropOptions, deadline: Deadline) -> Result<(), Failure> {
    let DropOptions { position, files, data } = options;
    let files = payloads(query.scope, files).await?;
    let aim =
        Aim { guard: None, position, force: false, scroll: true, needs_enabled: false, checked: None, restless: false };
    hand_over(query, &Task::Aim(aim), &Task::Drop { aim, files: &files, data: &data }, deadline).await
}
