//! wasmtime's settings.

use std::num::NonZeroUsize;

use tickcell_model::{Limits, Size};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails};

// What one guest may be made of. A Python job, the most demanding, needs about half of each.
const MAX_MEMORIES: u32 = 4;
const MAX_TABLES: u32 = 8;
const MAX_CORE_INSTANCES: u32 = 100;
const MAX_TABLE_ELEMENTS: usize = 250_000;

/// A slot reserves 4 GiB of address space, and takes a few of the process's 65,530 mappings.
const MAX_POOL_SLOTS: u32 = 10_000;
/// Up to this many slots have room for the widest guest each, so that none can take another's.
const MAX_WIDE_SLOTS: u32 = 2000;
/// A slot that last had the same module needs no new mapping.
const MAX_WARM_SLOTS: u32 = 2000;
/// Zeroing this much of a used slot by hand is quicker than a system call, and does not stall the
/// other threads.
const KEEP_RESIDENT: Size = Size::mib(2);
/// A Rust panic alone is a dozen frames deep.
const MAX_STACK_FRAMES: usize = 40;

/// All that bears on compiled code.
pub(crate) fn config() -> Config {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        .epoch_interruption(true)
        .wasm_exceptions(true)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .wasm_backtrace_max_frames(NonZeroUsize::new(MAX_STACK_FRAMES));
    config
}

pub(crate) fn new(slots: u32) -> wasmtime::Result<Engine> {
    let config = config();
    Engine::new(config.clone().allocation_strategy(pool(slots.min(MAX_POOL_SLOTS)))).or_else(
        |error| {
            tracing::warn!(
                "runs will start more slowly, because there is no instance pool: {error:#}"
            );
            Engine::new(&config)
        },
    )
}

/// Any one guest fits into the empty pool, so a run that waits for room will get it.
fn pool(slots: u32) -> PoolingAllocationConfig {
    let (mut pool, wide) = (PoolingAllocationConfig::new(), slots.min(MAX_WIDE_SLOTS));
    pool.total_component_instances(slots)
        .total_stacks(slots)
        .total_gc_heaps(slots)
        // A GC heap is one more memory.
        .total_memories(slots.max(wide * (MAX_MEMORIES + 1)))
        .total_tables((slots * 3).max(wide * MAX_TABLES))
        .total_core_instances(slots * MAX_CORE_INSTANCES)
        .max_memories_per_component(MAX_MEMORIES)
        .max_memories_per_module(MAX_MEMORIES)
        .max_tables_per_component(MAX_TABLES)
        .max_tables_per_module(MAX_TABLES)
        .max_core_instances_per_component(MAX_CORE_INSTANCES)
        .max_component_instance_size(Size::mib(4).bytes())
        .max_core_instance_size(Size::mib(4).bytes())
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_memory_size(Limits::MAX_MEMORY.bytes())
        .linear_memory_keep_resident(KEEP_RESIDENT.bytes())
        .table_keep_resident(KEEP_RESIDENT.bytes())
        .max_unused_warm_slots(MAX_WARM_SLOTS)
        .pagemap_scan(Enabled::Auto);
    pool
}
