//! `wasmwright install-browser`: fetches Chrome for Testing into the user's cache.
//!
//! Invariant: a browser is whole before any launch can find it, and its archive writes nothing outside its own folder.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use url::Url;
use zip::ZipArchive;

use super::catalog::{self, Build};
use crate::browser::default_executable;
use crate::browser::downloaded::{self, Product};
use crate::cli::terminal::with_status;
use crate::long_waits::long_wait;
use crate::options::flags::{Switch, variable};
use crate::stderr::say;
use crate::{os, service};

const MAX_ARCHIVE_MIB: u64 = 1024;
const MAX_UNPACKED_MIB: u64 = 4096;
const BAR_CELLS: u64 = 24;
const LOCK: &str = "lock";
const STAGING: &str = "unpacking";

#[derive(Args, Default)]
pub(in crate::cli) struct BrowserOptions {
    /// Fetch the headless shell, which is smaller and starts sooner, but has no window
    #[arg(long, switch = ())]
    headless_shell: Option<bool>,
    /// A mirror of Chrome for Testing's last-known-good-versions-with-downloads.json
    #[arg(long, value_name = "URL")]
    browser_list_url: Option<String>,
}

pub(super) fn silence_limit() -> Duration {
    long_wait(Duration::from_secs(60))
}

pub(in crate::cli) async fn install_browser(options: BrowserOptions) -> Result<ExitCode> {
    let product = if options.headless_shell == Some(true) { Product::HeadlessShell } else { Product::Chrome };
    let list = options.browser_list_url.as_deref().unwrap_or(catalog::OFFICIAL_URL);
    let list = service::parse_url("--browser-list-url", list, &["https", "http"]).map_err(anyhow::Error::msg)?;
    let folder = downloaded::folder().context("there is no home folder to keep a browser in")?;
    let build = catalog::stable_build(&list, product).await?;

    let _lock = lock(&folder).await.with_context(|| format!("cannot write to {}", folder.display()))?;
    let relative = format!("{}/{}", build.name, build.program);
    let program = folder.join(&relative);
    if program.is_file() {
        say(format_args!("{} is the current version, and is already here.", build.name));
    } else {
        say(format_args!("Downloading {}", build.name));
        let archive = download(&build.url, &folder).await.with_context(|| format!("cannot download {}", build.name))?;
        let (name, into) = (build.name.clone(), folder.clone());
        let unpacking = spawn_blocking(move || unpack(archive, &build, &into));
        with_status(|| "Unpacking".into(), unpacking).await?.with_context(|| format!("cannot unpack {name}"))?;
    }
    if product == Product::Chrome {
        os::chrome_for_testing::let_sandbox_read(&program);
    }
    choose(&folder, &relative, product).with_context(|| format!("cannot write to {}", folder.display()))?;

    writeln!(io::stdout(), "{}", program.display())?;
    say(match variable("CHROME_PATH")? {
        Some(_) => "Wasmwright launches the browser that CHROME_PATH names, so set that to this one.",
        None if default_executable(false) != Some(program) => {
            "Wasmwright goes on launching the full browser that you have. To launch this one, set CHROME_PATH to it."
        }
        None => "Wasmwright now launches this browser. `wasmwright doctor` tries it.",
    });
    Ok(ExitCode::SUCCESS)
}

/// Waits for any other installation to end.
async fn lock(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join(LOCK))?;
    let locking = spawn_blocking(move || file.lock().map(|()| file));
    Ok(with_status(|| "Waiting for another install-browser".into(), locking).await??)
}

/// The file has no name, so it goes with this process however that ends.
async fn download(url: &Url, folder: &Path) -> Result<File> {
    let silent = || format!("the server sent nothing for {:?}", silence_limit());
    let request = service::client_for(url).await?.get(url.clone()).send();
    let mut response =
        timeout(silence_limit(), request).await.with_context(silent)?.map_err(reqwest::Error::without_url)?;
    ensure!(response.status().is_success(), "the server answered HTTP {}", response.status());
    let (received, total) = (Cell::new(0), response.content_length().unwrap_or(0));
    let receiving = async {
        let mut archive = tempfile::tempfile_in(folder)?;
        while let Some(chunk) = timeout(silence_limit(), response.chunk()).await.with_context(silent)?? {
            received.set(received.get() + chunk.len() as u64);
            ensure!(received.get().max(total) <= MAX_ARCHIVE_MIB << 20, "it is over {MAX_ARCHIVE_MIB} MiB");
            archive.write_all(&chunk)?;
        }
        Ok(archive)
    };
    with_status(|| progress_bar(received.get(), total), receiving).await
}

fn progress_bar(received: u64, total: u64) -> String {
    match (received * BAR_CELLS).checked_div(total) {
        Some(cells) => {
            let bar = "#".repeat(cells.min(BAR_CELLS) as usize);
            format!("[{bar:-<width$}] {} of {} MiB", received >> 20, total >> 20, width = BAR_CELLS as usize)
        }
        None => format!("{} MiB", received >> 20),
    }
}

/// The library writes through no path or link that leads out of the folder, and checks each file's CRC.
fn unpack(archive: File, build: &Build, folder: &Path) -> Result<()> {
    let (staging, destination) = (folder.join(STAGING), folder.join(&build.name));
    // What a killed installation left, and a copy that has lost its program.
    for remains in [&staging, &destination].into_iter().filter(|remains| remains.exists()) {
        fs::remove_dir_all(remains)?;
    }
    scopeguard::defer! { drop(fs::remove_dir_all(&staging)); }
    let mut archive = ZipArchive::new(BufReader::new(archive))?;
    // The library's own limit refuses every archive that was written as a stream.
    let mut bytes = 0_u64;
    for index in 0..archive.len() {
        bytes = bytes.saturating_add(archive.by_index_raw(index)?.size());
    }
    ensure!(bytes <= MAX_UNPACKED_MIB << 20, "its files are over {MAX_UNPACKED_MIB} MiB");
    archive.extract(&staging)?;
    ensure!(staging.join(&build.program).is_file(), "the archive has no {}", build.program);
    Ok(fs::rename(&staging, destination)?)
}

/// Makes launches take this program. The browsers that they took so far may be running, and only older ones go.
fn choose(folder: &Path, relative: &str, product: Product) -> Result<()> {
    let chosen = Some(folder.join(relative));
    if downloaded::program(product) == chosen {
        return Ok(());
    }
    let kept = [chosen, downloaded::program(Product::Chrome), downloaded::program(Product::HeadlessShell)];
    let mut pointer = NamedTempFile::new_in(folder)?;
    pointer.write_all(relative.as_bytes())?;
    // As readable as the lock, not private: an image is often built by one user and run by another.
    pointer.as_file().set_permissions(folder.join(LOCK).metadata()?.permissions())?;
    pointer.persist(downloaded::pointer(folder, product))?;
    for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
        if path.is_dir() && !kept.iter().flatten().any(|program| program.starts_with(&path)) {
            drop(fs::remove_dir_all(path));
        }
    }
    Ok(())
}
