//! Builds the guest that the library embeds: engine, bundle, snapshot, machine code.
//!
//! It leaves `guest.cwasm` and `injected/NAME.js` in `OUT_DIR`. A packaged crate starts from the
//! snapshot in `ready-guest/`, and so needs no tool but cargo. `docs/building.md` has the details.

#[path = "build/bundle.rs"]
mod bundle;
#[path = "build/cache.rs"]
mod cache;
#[path = "build/engine.rs"]
mod engine;
#[path = "build/files.rs"]
mod files;
#[path = "build/hostless.rs"]
mod hostless;
#[path = "host/sandbox/settings.rs"]
mod settings;
#[path = "build/snapshot.rs"]
mod snapshot;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::cache::Cache;

const READY_GUEST: &str = "ready-guest";

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("could not build the guest: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    let cache = Cache::beside(&out)?;
    // Cargo leaves the engine out of a package, since it has a manifest of its own.
    if Path::new(engine::CRATE).exists() {
        let component = engine::build(&cache)?;
        let api = bundle::build(&cache, &out)?;
        fs::write(out.join("guest.wasm"), snapshot::take(&cache, &component, &api)?)?;
    } else {
        println!("cargo::rerun-if-changed={READY_GUEST}");
        files::mirror(Path::new(READY_GUEST), &files::under(&[READY_GUEST])?, &out)?;
    }
    let guest = fs::read(out.join("guest.wasm"))?;
    let compile = |mut config: wasmtime::Config, name: &str| -> Result<()> {
        // Naming the target, even our own, keeps the code to its baseline CPU.
        // Cranelift is built for this machine's CPU alone, and any machine code will do for clippy.
        config.target(&env::var(if cfg!(clippy) { "HOST" } else { "TARGET" })?)?;
        let compiled = snapshot::compile(&cache, &wasmtime::Engine::new(&config)?, &guest)?;
        Ok(fs::write(out.join(name).with_extension("cwasm"), compiled)?)
    };
    let system = env::var("CARGO_CFG_TARGET_OS")?;
    compile(settings::config(&system), "guest")?;
    // Only benches/metering.rs reads these.
    if cfg!(feature = "metering-bench") {
        for (name, fuel, epochs) in [("neither", false, false), ("fuel", true, false), ("epochs", false, true)] {
            compile(settings::config(&system).consume_fuel(fuel).epoch_interruption(epochs).clone(), name)?;
        }
    }
    Ok(())
}
