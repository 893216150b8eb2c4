//! The floor: the same guest in a fresh instance each time, on every processor, with fuel and
//! epochs on and the instance pool tuned, but with no scheduler and no store.

use std::{
    thread,
    time::{Duration, Instant},
};

use tickcell::job::types::{Error, Value};
use wasmtime::{
    Config, Enabled, Engine, PoolingAllocationConfig, Result, Store, StoreContextMut,
    component::{Component, Linker, ResourceTable},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

wasmtime::component::bindgen!({ path: "guest-sdk/wit", world: "job" });

const KEEP_RESIDENT: usize = 2 << 20;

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

pub(crate) fn time_runs(runs: usize) -> anyhow::Result<Duration> {
    let time = || -> Result<Duration> {
        let (counter, threads) = (prepare()?, thread::available_parallelism()?.get());
        let start = Instant::now();
        thread::scope(|scope| {
            let work = || (0..runs / threads).try_fold(None, |count, _| run(&counter, count));
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("no panic").map(drop))
        })?;
        Ok(start.elapsed())
    };
    time().map_err(|error| anyhow::anyhow!("{error:#}"))
}

fn prepare() -> Result<JobPre<State>> {
    let mut pool = PoolingAllocationConfig::new();
    pool.linear_memory_keep_resident(KEEP_RESIDENT)
        .table_keep_resident(KEEP_RESIDENT)
        .pagemap_scan(Enabled::Auto);
    let mut config = Config::new();
    let engine =
        Engine::new(config.consume_fuel(true).epoch_interruption(true).allocation_strategy(pool))?;

    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    let mut data = linker.instance("tickcell:job/data@0.1.0")?;
    data.func_wrap("get", |store: StoreContextMut<State>, _: (String,)| {
        Ok((store.data().count.clone(),))
    })?;
    data.func_wrap("set", |mut store: StoreContextMut<State>, (_, value): (String, Value)| {
        store.data_mut().count = Some(value);
        Ok((Ok::<(), Error>(()),))
    })?;
    data.func_wrap("remove", |_, _: (String,)| Ok(()))?;
    linker
        .instance("tickcell:job/report@0.1.0")?
        .func_wrap("explain-trap", |_, _: (String,)| Ok(()))?;
    JobPre::new(linker.instantiate_pre(&Component::from_file(&engine, crate::COUNTER)?)?)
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
