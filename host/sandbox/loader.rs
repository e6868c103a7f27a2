//! Loads the compiled guest once, ready to be copied for each call.

use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Enabled, Engine, PoolingAllocationConfig, Result};

use super::instance::InstanceData;
use super::parking::ParkingLot;
use super::teardown::Teardown;
use super::ticker::Ticker;
use super::time_slices::TimeSlices;
use super::{image, settings};
use crate::protocol::bindings::{Snippet, SnippetPre};

/// Enough that QuickJS's own check, on the stack in linear memory, is the one that recursion meets.
const WASM_STACK_BYTES: usize = 8 << 20;
/// Imports, and the operations that they poll, run on what the guest leaves of the stack.
const HOST_STACK_BYTES: usize = 4 << 20;
/// What a slot of wasmtime's pool keeps between calls, to spare the next one its page faults.
const RESIDENT_MEMORY_BYTES: usize = 2 << 20;
const WARM_SLOTS: u32 = 4;
/// The engine, the WASI adapter, and the shims that join them.
const CORE_INSTANCES: u32 = 8;
const TABLES: u32 = 4;

pub(super) struct Guest {
    pub(super) snippet: SnippetPre<InstanceData>,
    pub(super) ticker: Ticker,
    pub(super) time_slices: TimeSlices,
    pub(super) teardown: Teardown,
    pub(super) parking_lot: ParkingLot,
}

impl Guest {
    pub(super) fn load(max_instances: u32) -> Result<Self> {
        let parking_lot = ParkingLot::new(max_instances);
        let engine = engine(max_instances + parking_lot.size)?;
        let component = image::load(&engine)?;
        component.initialize_copy_on_write_image()?;
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        Snippet::add_to_linker::<_, HasSelf<_>>(&mut linker, |data| data)?;
        let snippet = SnippetPre::new(linker.instantiate_pre(&component)?)?;
        Ok(Self {
            snippet,
            ticker: Ticker::start(&engine)?,
            time_slices: TimeSlices::new(),
            teardown: Teardown::new(),
            parking_lot,
        })
    }
}

fn engine(max_instances: u32) -> Result<Engine> {
    let mut config = settings::config(std::env::consts::OS);
    config.max_wasm_stack(WASM_STACK_BYTES).async_stack_size(WASM_STACK_BYTES + HOST_STACK_BYTES);
    // Otherwise a pooled stack keeps every page that deep recursion once touched.
    config.async_stack_zeroing(true);
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(max_instances)
        .total_memories(max_instances)
        .total_stacks(max_instances)
        .total_core_instances(max_instances.saturating_mul(CORE_INSTANCES))
        .total_tables(max_instances.saturating_mul(TABLES))
        .max_unused_warm_slots(WARM_SLOTS)
        .linear_memory_keep_resident(RESIDENT_MEMORY_BYTES)
        .table_keep_resident(64 << 10)
        .async_stack_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    // The pool reserves 4 GiB of address space a slot, which some systems refuse.
    Engine::new(config.clone().allocation_strategy(pool)).or_else(|error| {
        tracing::debug!("instances will not be pooled: {error:#}");
        Engine::new(&config)
    })
}
