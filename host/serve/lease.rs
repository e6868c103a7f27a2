//! `wasmwright lease`: one private tenant, for as long as the parent keeps our standard input open.
//!
//! The one line of output and the ways of ending are those that Stagehand's lease clients expect.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::json;

use super::listener::Listener;
use super::operate::Server;
use super::options::HttpOptions;
use super::tenants::{Keeping, Tenants};
use super::tenants_file::{Entry, Listed};
use super::tls::Tls;
use super::token::Token;
use crate::options::settings::{Audience, Settings};
use crate::os::signals::StopSignals;
use crate::stderr::{self, say};
use crate::{Runtime, RuntimeConfig};

pub(crate) async fn lease(http: HttpOptions, settings: Settings) -> Result<ExitCode> {
    let mut signals = StopSignals::listen()?;
    settings.session_config(Audience::Tenant)?.validate()?;
    let Token { token, digest } = Token::generate()?;
    let tenants = Tenants::new(Runtime::new(RuntimeConfig::default())?, Keeping::ForOneLease);
    let entry = Entry { name: "lease".into(), digest, settings };
    tenants.replace(vec![Listed { entry, contents: Default::default(), fault: None }])?;
    let server = Server::start(tenants, Listener::bind("127.0.0.1:0", Tls::load(&http)?).await?, &http);
    writeln!(std::io::stdout(), "{}", json!({ "url": server.url, "token": token }))
        .context("cannot print the lease")?;

    let (mut input, mut nowhere) = (tokio::io::stdin(), tokio::io::sink());
    let signal = tokio::select! {
        signal = signals.next() => Some(signal),
        _ = tokio::io::copy(&mut input, &mut nowhere) => None,
    };
    let closed = server.shut_down(std::future::ready(())).await;
    let Some(signal) = signal else { return closed.map(|()| ExitCode::SUCCESS) };
    if let Err(error) = closed {
        say(format_args!("wasmwright: {error:#}"));
    }
    stderr::flush();
    Ok(signal.die())
}
