//! Chromium shows an origin's storage only to a document of that origin, so a hidden tab visits each one.
//!
//! Invariant: those visits are answered here with an empty page; no server and no service worker sees a request.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::browser::context::{Context, HiddenTab};
use crate::browser::injected::injected;
use crate::cdp::{fetch, network, page};
use crate::protocol::Failure;

/// A hidden tab, opened on first need, that can stand in any origin.
pub(crate) struct Visitor<'a> {
    context: &'a Context,
    tab: Option<HiddenTab>,
}

impl<'a> Visitor<'a> {
    pub(crate) fn new(context: &'a Context) -> Self {
        Self { context, tab: None }
    }

    /// Calls a function of `storage.entry.ts` in `origin`. `arguments` is a tuple or an array.
    pub(crate) async fn call<T: DeserializeOwned>(
        &mut self,
        origin: &str,
        function: &str,
        arguments: impl Serialize,
    ) -> Result<T, Failure> {
        let arguments = serde_json::to_string(&arguments).map_err(|error| Failure::other(error.to_string()))?;
        let tab = match &mut self.tab {
            Some(tab) => tab,
            unopened => unopened.insert(open_intercepted(self.context).await?),
        };
        let visit = async {
            open_empty_page(tab, origin).await?;
            let value = tab.evaluate(format!("{}.{function}(...{arguments})", injected!("storage"))).await?;
            serde_json::from_value::<T>(value).map_err(|error| Failure::other(error.to_string()))
        };
        visit.await.map_err(|cause| Failure::other(format!("cannot use the storage of {origin}: {}", cause.message)))
    }
}

async fn open_intercepted(context: &Context) -> Result<HiddenTab, Failure> {
    let tab = HiddenTab::open(context).await?;
    tab.session.fire(network::EnableParams::default());
    tab.session.fire(network::SetBypassServiceWorkerParams::new(true));
    tab.session.send(fetch::EnableParams::default()).await?;
    Ok(tab)
}

async fn open_empty_page(tab: &mut HiddenTab, origin: &str) -> Result<(), Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Navigated {
        error_text: Option<String>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Paused {
        request_id: String,
    }
    let mut navigation = tab.session.ask(page::NavigateParams::new(origin));
    loop {
        tokio::select! {
            navigated = &mut navigation => {
                let Navigated { error_text } = navigated?;
                return error_text.map_or(Ok(()), |code| Err(Failure::other(code)));
            }
            Some(event) = tab.events.recv() => {
                if event.method == "Fetch.requestPaused"
                    && let Ok(Paused { request_id }) = serde_json::from_str(event.params.get())
                {
                    tab.session.fire(fetch::FulfillRequestParams {
                        response_headers: Some(vec![fetch::HeaderEntry::new("content-type", "text/html")]),
                        body: Some(String::new().into()),
                        ..fetch::FulfillRequestParams::new(request_id, 200)
                    });
                }
            }
        }
    }
}
