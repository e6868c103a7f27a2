//! Freezes the engine with the API loaded, and compiles components to machine code.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use anyhow::{Result, anyhow, bail};
use wasmtime::component::{Component, Instance, Lift, WasmList};
use wasmtime::{Config, Engine, OptLevel, Store};
use wasmtime_wizer::{ComponentInstanceState, Wizer};

use crate::cache::Cache;
use crate::hostless;

pub fn compile(cache: &Cache, engine: &Engine, component: &[u8]) -> Result<Vec<u8>> {
    let inputs = (engine.precompile_compatibility_hash(), component);
    cache.get_or_make("compiled", inputs, || Ok(engine.precompile_component(component)?))
}

pub fn take(cache: &Cache, component: &[u8], api: &str) -> Result<Vec<u8>> {
    let engine = Engine::new(Config::new().cranelift_opt_level(OptLevel::None).concurrency_support(false))?;
    let inputs = (component, api, include_str!("snapshot.rs"), include_str!("hostless.rs"));
    cache.get_or_make("snapshot", inputs, || initialize(cache, &engine, component, api))
}

fn initialize(cache: &Cache, engine: &Engine, component: &[u8], api: &str) -> Result<Vec<u8>> {
    let wizer = Wizer::new();
    let (context, instrumented) = wizer.instrument_component(component)?;
    // SAFETY: this is what `compile` made, with this engine's settings.
    let instrumented = unsafe { Component::deserialize(engine, compile(cache, engine, &instrumented)?)? };

    let linker = hostless::linker(engine, &instrumented)?;
    let mut store = Store::new(engine, ());
    let instance = linker.instantiate(&mut store, &instrumented)?;

    let init = hostless::runner_export(&instrumented, "init")?;
    let init = instance.get_typed_func::<(&str,), (Result<(), String>,)>(&mut store, init)?;
    let (loaded,) = init.call(&mut store, (api,)).map_err(|trap| anyhow!("loading the API: {trap:?}"))?;
    loaded.map_err(|thrown| anyhow!("loading the API threw {thrown}"))?;

    let mut loaded = Loaded { store, instance };
    let snapshot = pin!(wizer.snapshot_component(&context, &mut loaded)).poll(&mut Context::from_waker(Waker::noop()));
    let Poll::Ready(snapshot) = snapshot else { bail!("Wizer waited, although nothing that it calls does") };
    Ok(snapshot?)
}

/// Wizer's own reader of an instance needs features of wasmtime that slow the build, such as its cache.
struct Loaded {
    store: Store<()>,
    instance: Instance,
}

impl Loaded {
    fn read<T: Lift + 'static>(&mut self, interface: &str, name: &str) -> T {
        let Self { store, instance } = self;
        let interface = instance.get_export_index(&mut *store, None, interface);
        let export = instance.get_export_index(&mut *store, interface.as_ref(), name).expect("Wizer added the export");
        let reader = instance.get_typed_func::<(), (T,)>(&mut *store, export).expect("Wizer names the export's type");
        reader.call(store, ()).expect("Wizer's exports only read").0
    }
}

impl ComponentInstanceState for Loaded {
    async fn call_func_ret_list_u8(&mut self, interface: &str, name: &str, take: impl FnOnce(&[u8]) + Send) {
        let list: WasmList<u8> = self.read(interface, name);
        take(list.as_le_slice(&self.store));
    }

    async fn call_func_ret_s32(&mut self, interface: &str, name: &str) -> i32 {
        self.read(interface, name)
    }

    async fn call_func_ret_s64(&mut self, interface: &str, name: &str) -> i64 {
        self.read(interface, name)
    }

    async fn call_func_ret_f32(&mut self, interface: &str, name: &str) -> u32 {
        self.read::<f32>(interface, name).to_bits()
    }

    async fn call_func_ret_f64(&mut self, interface: &str, name: &str) -> u64 {
        self.read::<f64>(interface, name).to_bits()
    }
}
