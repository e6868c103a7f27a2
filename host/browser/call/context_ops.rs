//! Serves the `context` interface of the boundary.

use serde::Deserialize;

use crate::browser::attach::service_workers;
use crate::browser::context::{
    added, clipboard, closing, cookies, downloads, emulation, permissions, record, remote_policy, scripts,
    storage_state,
};
use crate::browser::deadline::Deadline;
use crate::browser::page::{CallState, bindings, clock};
use crate::cdp::browser::GetVersionParams;
use crate::protocol::context::Operation;
use crate::protocol::{ContextId, Failure, OpResult, Outcome};

const MAX_CREDENTIAL_BYTES: usize = 16 << 10;

pub(super) async fn run(call: &CallState, id: ContextId, op: Operation, deadline: Deadline) -> OpResult {
    let concerns_service_workers = matches!(
        op,
        Operation::NewContext(_)
            | Operation::SetExtraHeaders(_)
            | Operation::SetCredentials(_)
            | Operation::SetOffline(_)
    );
    let work = async {
        let outcome = serve(call, id, op).await?;
        if concerns_service_workers {
            service_workers::wait_until_in_force(&call.context).await;
        }
        Ok(outcome)
    };
    deadline.limit("the browser", work).await
}

async fn serve(call: &CallState, id: ContextId, op: Operation) -> OpResult {
    let context = &call.context.context(id)?;
    match op {
        Operation::NewContext(options) => {
            let added = added::add(&context.shared, context.ids.next(), options.into(), Default::default()).await?;
            record::note_added(context);
            Ok(Outcome::Number(added.id.into()))
        }
        Operation::NewPage => Ok(Outcome::Page(context.new_tab().await?.info())),
        Operation::ActivePage => Ok(context.front_tab().map_or(Outcome::Done, |tab| Outcome::Page(tab.info()))),
        Operation::Cookies(urls) => cookies::get(context, urls).await,
        Operation::AddCookies(list) => cookies::add(context, list).await,
        Operation::ClearCookies(list) => cookies::clear(context, list).await,
        Operation::StorageState(request) => storage_state::collect(context, &call.files, request).await,
        Operation::SetStorageState(state) => storage_state::set(context, &call.files, state).await,
        Operation::AddInitScript(source) => scripts::add_from(context, &call.files, None, source).await,
        Operation::RemoveInitScript(id) => {
            scripts::remove(context, id);
            Ok(Outcome::Done)
        }
        Operation::Clock => Ok(clock::get(context)),
        Operation::SetClock(state) => clock::set(context, &state).await,
        Operation::Expose(name) => bindings::expose(context, None, name).await,
        Operation::Unexpose(name) => bindings::unexpose(context, None, &name),
        Operation::SetExtraHeaders(headers) => emulation::set_headers(context, None, headers).await,
        Operation::SetCredentials(credentials) => {
            let texts = credentials
                .iter()
                .flat_map(|given| [&given.username, &given.password].into_iter().chain(&given.origin));
            if texts.map(String::len).sum::<usize>() > MAX_CREDENTIAL_BYTES {
                return Err(Failure::policy(format!("credentials are limited to {} KiB", MAX_CREDENTIAL_BYTES >> 10)));
            }
            context.settings.lock().credentials = credentials;
            super::sync_interception(context);
            Ok(Outcome::Done)
        }
        Operation::SetOffline(offline) => emulation::set_offline(context, offline).await,
        Operation::SetGeolocation(position) => emulation::set_geolocation(context, position).await,
        Operation::GrantPermissions(grant) => permissions::grant(context, grant).await,
        Operation::ClearPermissions => permissions::clear(context).await,
        Operation::DomainPolicy => Ok(context.egress.domain_policy().map_or(Outcome::Done, Outcome::DomainPolicy)),
        Operation::SetDomainPolicy(policy) => {
            context.egress.set_domain_policy(&policy)?;
            call.context.settings.lock().domain_policy = context.egress.domain_policy();
            remote_policy::sync(context).await?;
            Ok(Outcome::Done)
        }
        Operation::ReadClipboard(_) => clipboard::read(context).await,
        Operation::WriteClipboard(write) => clipboard::write(context, write.text).await,
        Operation::Downloads => Ok(downloads::all(context)),
        Operation::BrowserVersion => {
            #[derive(Deserialize)]
            struct Version {
                /// Such as `Chrome/156.0.8078.73`.
                product: String,
            }
            let Version { product } = context.browser.root.ask(GetVersionParams::default()).await?;
            Ok(Outcome::Text(product.rsplit('/').next().unwrap_or_default().to_owned()))
        }
        Operation::Close if !context.is_first() => {
            added::close(context).await;
            Ok(Outcome::Done)
        }
        Operation::Close => {
            closing::close_for_snippet(context).await;
            Ok(Outcome::Done)
        }
    }
}
