//! Runs the guest with a clock that stands still and fixed random bytes. Every other import traps.
//!
//! wasmtime-wasi could serve these, but the build would compile it, and Tokio, a second time.

use wasmtime::component::{Component, ComponentExportIndex, Linker, Val};
use wasmtime::{Engine, Result, format_err};

pub fn linker(engine: &Engine, guest: &Component) -> Result<Linker<()>> {
    let mut linker = Linker::new(engine);
    for (interface, _) in guest.component_type().imports(engine) {
        let mut instance = linker.instance(interface)?;
        match interface.split('@').next().unwrap_or_default() {
            "wasi:clocks/monotonic-clock" => instance.func_wrap("now", |_, (): ()| Ok((0_u64,)))?,
            "wasi:clocks/wall-clock" => instance.func_new("now", |_, _, _, results| {
                results[0] = Val::Record(vec![("seconds".into(), Val::U64(0)), ("nanoseconds".into(), Val::U32(0))]);
                Ok(())
            })?,
            "wasi:random/random" => {
                instance.func_wrap("get-random-bytes", |_, (length,): (u64,)| Ok((vec![7_u8; length as usize],)))?
            }
            "wasi:cli/environment" => {
                instance.func_wrap("get-environment", |_, (): ()| Ok((Vec::<(String, String)>::new(),)))?
            }
            "wasmwright:snippet/session" => instance.func_wrap("time-is-up", |_, (): ()| Ok((false,)))?,
            _ => {}
        }
    }
    linker.define_unknown_imports_as_traps(guest)?;
    Ok(linker)
}

pub fn runner_export(guest: &Component, name: &str) -> Result<ComponentExportIndex> {
    let runner = guest.get_export_index(None, "wasmwright:snippet/runner");
    guest.get_export_index(runner.as_ref(), name).ok_or_else(|| format_err!("the guest does not export {name}"))
}
