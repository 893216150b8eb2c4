//! The floor: the same guest in a fresh instance each time, on every processor, with fuel and
//! epochs on and the instance pool tuned, but with no scheduler and no store.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use tickcell::job::{
    context::{self, ParentFiring, RunContext},
    data, report,
    types::{self, Entries, Error, Value},
};
use wasmtime::{
    Config, Enabled, Engine, PoolingAllocationConfig, Result, Store,
    component::{Component, HasSelf, Linker, ResourceTable, types::ComponentItem},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtxView, WasiHttpView};

wasmtime::component::bindgen!({ path: "guest-sdk/wit", world: "job" });

const KEEP_RESIDENT: usize = 2 << 20;
const WARM_SLOTS: u32 = 2000;

struct State {
    wasi: WasiCtx,
    table: ResourceTable,
    count: Option<Value>,
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        unreachable!("a counter makes no request")
    }
}

impl types::Host for State {}

impl context::Host for State {
    fn current(&mut self) -> RunContext {
        RunContext {
            job: "DEFAULT/job".into(),
            description: String::new(),
            trigger: None,
            firing_id: "1".into(),
            run_id: "1".into(),
            attempt: 1,
            refire_count: 0,
            recovering: false,
            scheduled_at: 0,
            started_at: 0,
            previous_fire: None,
            next_fire: None,
            shard_index: 0,
            shard_count: 1,
        }
    }

    fn parent(&mut self) -> Option<ParentFiring> {
        None
    }

    fn tenant_context(&mut self) -> Entries {
        Vec::new()
    }
}

impl data::Host for State {
    fn get(&mut self, _: String) -> Option<Value> {
        self.count.clone()
    }

    fn all(&mut self) -> Entries {
        self.count.iter().map(|count| ("count".into(), count.clone())).collect()
    }

    fn set(&mut self, _: String, value: Value) -> Result<(), Error> {
        self.count = Some(value);
        Ok(())
    }

    fn remove(&mut self, _: String) {}

    fn checkpoint(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

impl report::Host for State {
    fn log(&mut self, _: report::Level, _: String) {}

    fn progress(&mut self, _: u64, _: Option<u64>, _: String) {}

    fn explain_trap(&mut self, _: String) {}
}

/// `counter` is a job that adds one to `count`. The runs take turns among that many copies of it.
pub(crate) fn time_runs(counter: &Path, copies: usize, runs: usize) -> anyhow::Result<Duration> {
    let time = || -> Result<Duration> {
        // Threads that share one get in each other's way.
        let threads = thread::available_parallelism()?.get();
        let copies = prepare(counter, copies.max(threads))?;
        let (start, copies) = (Instant::now(), &copies);
        thread::scope(|scope| {
            let work = |first| {
                let mut turns =
                    (first..runs).step_by(threads).map(|index| &copies[index % copies.len()]);
                scope.spawn(move || {
                    turns.try_fold(Some(Value::Integer(0)), |count, it| run(it, count))
                })
            };
            let workers: Vec<_> = (0..threads).map(work).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("no panic").map(drop))
        })?;
        Ok(start.elapsed())
    };
    time().map_err(|error| anyhow::anyhow!("{error:#}"))
}

fn prepare(counter: &Path, copies: usize) -> Result<Vec<JobPre<State>>> {
    let mut pool = PoolingAllocationConfig::new();
    pool.linear_memory_keep_resident(KEEP_RESIDENT)
        .table_keep_resident(KEEP_RESIDENT)
        .pagemap_scan(Enabled::Auto)
        .total_memories(WARM_SLOTS)
        .max_unused_warm_slots(WARM_SLOTS);
    let mut config = Config::new();
    let engine =
        Engine::new(config.consume_fuel(true).epoch_interruption(true).allocation_strategy(pool))?;

    let (counter, mut linker) = (Component::from_file(&engine, counter)?, Linker::new(&engine));
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    data::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    report::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    context::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    // A counter imports more than it calls.
    wasmtime_wasi_http::p2::add_only_http_to_linker_sync(&mut linker)?;
    for (name, import) in counter.component_type().imports(&engine) {
        if let ComponentItem::ComponentInstance(interface) = import.ty
            && ["tickcell:job/control@", "tickcell:job/scheduler@"]
                .iter()
                .any(|it| name.starts_with(it))
        {
            let mut stubs = linker.instance(name)?;
            for (function, _) in interface.exports(&engine) {
                stubs
                    .func_new(function, |_, _, _, _| wasmtime::bail!("a counter needs no more"))?;
            }
        }
    }
    let compiled = counter.serialize()?;
    let copy = |_| {
        #[expect(unsafe_code, reason = "compiling each copy would take minutes")]
        // SAFETY: this engine has just made these bytes.
        let copy = unsafe { Component::deserialize(&engine, &compiled) }?;
        JobPre::new(linker.instantiate_pre(&copy)?)
    };
    (0..copies).map(copy).collect()
}

fn run(counter: &JobPre<State>, count: Option<Value>) -> Result<Option<Value>> {
    let state = State { wasi: WasiCtx::builder().build(), table: ResourceTable::new(), count };
    let mut store = Store::new(counter.engine(), state);
    store.set_fuel(u64::MAX)?;
    store.set_epoch_deadline(1);
    let ending = counter.instantiate(&mut store)?.tickcell_job_handler().call_run(&mut store)?;
    wasmtime::ensure!(ending.is_ok(), "the counter failed");
    Ok(store.into_data().count)
}
