//! The guest's machine code and snapshot, which `build.rs` made and this executable carries.

use wasmtime::component::Component;
use wasmtime::{Engine, Result};

use crate::os;

static COMPILED_GUEST: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/guest.cwasm"));

pub(super) fn load(engine: &Engine) -> Result<Component> {
    // From a file, wasmtime maps code and snapshot in place. From bytes it keeps three copies, some 40 MiB.
    // SAFETY: the bytes are a constant that `build.rs` compiled, and the file holds the same.
    match unsafe { os::with_sealed_file(COMPILED_GUEST, |path| Component::deserialize_file(engine, path)) } {
        Ok(component) => return Ok(component),
        Err(error) => tracing::debug!("the guest will be copied, not mapped: {error:#}"),
    }
    // SAFETY: these are the bytes that `build.rs` compiled.
    unsafe { Component::deserialize(engine, COMPILED_GUEST) }
}
