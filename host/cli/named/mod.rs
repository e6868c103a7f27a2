//! Named sessions: `run --session`, `mcp --session` and `sessions`.
//!
//! A name has one owner at a time. That is an MCP server, or a background process that runs the snippets of `run`.

mod background;
mod client;
mod manage;
mod owner;
mod setup;
mod wire;

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use sha2::{Digest, Sha256};

pub(super) use self::background::{COMMAND as BACKGROUND_COMMAND, IdleOptions, keep};
pub(super) use self::client::run;
pub(super) use self::manage::{Action, sessions};
use self::owner::{Found, OwnerFile};
use self::wire::{Connection, Greeting};
use crate::options::flags::Given;
use crate::options::store::{Location, SESSIONS, StoreOptions};
use crate::os::background::{PrivateListener, data_folder};
use crate::{SessionConfig, store};

#[derive(Args, Default)]
pub(super) struct NameOptions {
    /// Work in the session of this name, whose login and state last from one command to the next
    #[arg(long, value_name = "NAME", help_heading = SESSIONS)]
    session: Option<String>,
}

/// Where named sessions are stored, and where their owners are noted.
struct Home {
    location: Location,
    owners: PathBuf,
}

impl Home {
    fn chosen(given: &Given<'_>) -> Result<Self> {
        let ours = || data_folder().map(|data| data.join("wasmwright")).context("there is no home folder; set HOME");
        let location = match given.load::<StoreOptions>()?.location()? {
            Some(location) => location,
            None => Location::Folder(ours()?.join("sessions")),
        };
        let owners = match &location {
            Location::Folder(folder) => folder.clone(),
            Location::Postgres(url) => ours()?.join("owners").join(hex::encode(&Sha256::digest(url)[..8])),
        };
        Ok(Self { location, owners })
    }
}

pub(super) struct Named {
    home: Home,
    owner: OwnerFile,
}

impl Named {
    /// The session that `--session` names, if any.
    pub(super) fn chosen(given: &Given<'_>) -> Result<Option<Self>> {
        let Some(name) = given.load::<NameOptions>()?.session else {
            ensure!(given.typed::<StoreOptions>().is_empty(), "--session-store needs --session NAME");
            return Ok(None);
        };
        store::check_name(&name)?;
        let home = Home::chosen(given)?;
        Ok(Some(Self { owner: OwnerFile::new(&home.owners, &name), home }))
    }

    pub(super) fn configure(&self, config: SessionConfig) -> Result<SessionConfig> {
        let name = self.owner.name.as_str();
        Ok(config.name(name).session_store(self.home.location.open()?, name).keep_login_on_close())
    }

    pub(super) async fn own_for_mcp(&self) -> Result<McpOwnership> {
        match self.owner.find().await? {
            Found::Free(lock) => Ok(McpOwnership { listener: OwnerFile::listen(&lock)?, _lock: lock }),
            Found::Owner(_, greeting) => bail!(greeting.in_use(&self.owner.name)),
        }
    }
}

pub(super) struct McpOwnership {
    listener: PrivateListener,
    _lock: File,
}

impl McpOwnership {
    /// Tells other commands who has the session.
    pub(super) async fn greet_others(&self) {
        let greeting = Greeting::new(None);
        while let Ok(stream) = self.listener.accept().await {
            // That command may have gone already.
            Connection::new(stream).send(&greeting).await.ok();
        }
    }
}
