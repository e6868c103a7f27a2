//! The wasmtime settings that compiled code depends on. `build.rs` compiles the guest with these same ones.

use wasmtime::{Config, WasmFeatures};

pub(crate) fn config(operating_system: &str) -> Config {
    let mut config = Config::new();
    // Spelled out, since the defaults follow Cargo features, which differ between the build and an embedder.
    config.wasm_features(WasmFeatures::all(), false);
    config.wasm_features(WasmFeatures::WASM2 | WasmFeatures::LIME1 | WasmFeatures::COMPONENT_MODEL, true);
    config.gc_support(false);
    config.consume_fuel(true).epoch_interruption(true).concurrency_support(false);
    // A trap's Wasm frames tell a snippet's author nothing.
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    // Windows insists on it.
    config.native_unwind_info(operating_system == "windows");
    config.memory_guaranteed_dense_image_size(64 << 20);
    config
}
