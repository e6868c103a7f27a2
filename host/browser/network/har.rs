//! Finds the recorded response to a request in a HAR file, by Playwright's rules.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Component, Path};
use std::sync::Arc;

use url::Url;

use crate::browser::context::{CallFiles, Context, blocking};
use crate::browser::model::har::{Content, Entry, Har, Pair, header};
use crate::browser::model::routes::RouteOwner;
use crate::protocol::network::{Fetched, HarQuery, HarSource};
use crate::protocol::types::Header;
use crate::protocol::{Failure, OpResult, Outcome};

/// As in Chromium.
const MAX_REDIRECTS: usize = 20;

pub(super) async fn open(context: &Context, owner: &RouteOwner, files: &CallFiles, source: HarSource) -> OpResult {
    let HarSource { route, path } = source;
    let (bytes, room) = (files.read(&path).await?, context.sink.routes.har_room.clone());
    // One at a time, since unpacking and parsing take memory before it can be counted.
    let _turn = files.turn().await;
    let har = blocking(move || Har::parse(&path, bytes, room)).await?;
    owner.hars.lock().insert(route, Arc::new(har));
    Ok(Outcome::Done)
}

/// Follows recorded redirects, so the answer's URL may be another than the query's.
pub(super) async fn find(owner: &RouteOwner, files: &CallFiles, mut query: HarQuery) -> OpResult {
    let Some(har) = owner.hars.lock().get(&query.route).cloned() else { return Ok(Outcome::Done) };
    for _ in 0..=MAX_REDIRECTS {
        let Some(Entry { response, .. }) = best_entry(&har, files, &query).await? else { return Ok(Outcome::Done) };
        let status = u16::try_from(response.status).unwrap_or_default();
        let location = header(&response.headers, "location").filter(|_| matches!(status, 301..=303 | 307 | 308));
        let Some(location) = location else {
            let body = match &response.content {
                Some(content) => load(&har, files, content).await?,
                None => Vec::new(),
            };
            let headers = response.headers.iter().flat_map(header_lines).collect();
            return Ok(Outcome::Fetched(Fetched { url: query.url, status, status_text: String::new(), headers, body }));
        };
        let next = Url::parse(&query.url).and_then(|url| url.join(location));
        query.url = next.map_err(|_| Failure::other("its recorded redirect has no valid URL"))?.into();
        if (status == 303 && query.method != "HEAD") || (status < 303 && query.method == "POST") {
            query.method = "GET".into();
        }
    }
    Err(Failure::other("its recorded redirects do not end"))
}

/// Browsers' own tools also record HTTP/2's pseudo-headers, and join cookies with line feeds.
fn header_lines(Pair { name, value }: &Pair) -> Vec<Header> {
    let lines = value.split('\n').filter(|_| !name.starts_with(':'));
    lines.map(|line| Header { name: name.clone(), value: line.trim_end().to_owned() }).collect()
}

/// A browser picks a new boundary for each form that it sends.
fn without_boundary(body: &[u8], content_type: Option<&str>) -> Option<String> {
    let (_, rest) = content_type.filter(|kind| kind.contains("multipart/form-data"))?.split_once("boundary=")?;
    Some(String::from_utf8_lossy(body).replace(rest.split(';').next()?.trim().trim_matches('"'), ""))
}

/// Of those with the query's URL, method and posted body, the first that shares the most headers with it.
async fn best_entry<'a>(har: &'a Har, files: &CallFiles, query: &HarQuery) -> Result<Option<&'a Entry>, Failure> {
    let sent: HashSet<_> =
        query.headers.iter().map(|header| (header.name.to_ascii_lowercase(), header.value.as_str())).collect();
    let is_sent = |pair: &&Pair| sent.contains(&(pair.name.to_ascii_lowercase(), pair.value.as_str()));
    let mut candidates = Vec::from_iter(har.entries(&query.url));
    candidates.retain(|entry| entry.request.method.eq_ignore_ascii_case(&query.method));
    candidates.sort_by_cached_key(|entry| Reverse(entry.request.headers.iter().filter(is_sent).count()));

    let Some(posted) = query.post_data.as_ref().filter(|_| query.method == "POST") else {
        return Ok(candidates.first().copied());
    };
    let content_type = query.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-type"));
    let form = without_boundary(posted, content_type.map(|header| header.value.as_str()));
    for entry in candidates {
        let Some(recorded) = &entry.request.post_data else { return Ok(Some(entry)) };
        let recorded = load(har, files, recorded).await?;
        let recorded_form = || without_boundary(&recorded, header(&entry.request.headers, "content-type"));
        if recorded == *posted || (form.is_some() && form == recorded_form()) {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

async fn load(har: &Har, files: &CallFiles, content: &Content) -> Result<Vec<u8>, Failure> {
    let Some(file) = &content.file else {
        return content.embedded().ok_or_else(|| Failure::other("its recorded body is not valid text or base64"));
    };
    if !Path::new(file).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(Failure::policy(format!("its body, {file:?}, is outside the HAR file's folder")));
    }
    let folder = har.path.rfind(std::path::is_separator).map_or("", |at| &har.path[..=at]);
    let path = format!("{folder}{}", file.trim_start_matches("./"));
    let Some(zip) = har.zip.clone() else { return files.read(&path).await };
    let _turn = files.turn().await;
    blocking(move || zip.read(&path).map_err(Failure::other)).await
}
