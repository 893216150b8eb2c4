//! Telling whether an engine that is loaded from the store equals the one in memory.

use std::time::Duration;

use serde_json::json;
use tickcell_engine::{Effect, Engine, Fate, Room};
use tickcell_model::{
    Change, Outcome, RunReport, Timestamp, Value,
    api::{KeyQuery, RunQuery},
};

use crate::server::{WORKERS, Workers};

/// `later` is past any time that either has seen, so that the pace of firings, which is not stored,
/// holds neither back.
pub(crate) fn assert_alike(memory: &Engine, mut loaded: Engine, now: Timestamp, later: Timestamp) {
    let recover = |engine: &mut Engine| {
        engine.recover(now, |_| Fate::Alive);
        engine.take_output().changes.iter().any(|change| !matches!(change, Change::Tally(_)))
    };
    let mut memory = memory.clone();
    // Recovery sorts the agenda afresh, which would hide a fault in keeping it up to date.
    if recover(&mut loaded) {
        recover(&mut memory);
    }
    assert_eq!(answers(&mut memory, later), answers(&mut loaded, later), "a reload changes these");
    for (memory, loaded) in future(memory, later).into_iter().zip(future(loaded, later)) {
        assert_eq!(memory, loaded, "a reload changes what happens next");
    }
}

fn answers(engine: &mut Engine, now: Timestamp) -> Value {
    engine.see_clock(now);
    let jobs = engine.jobs(&KeyQuery::default()).items.into_iter().map(|job| {
        json!([engine.job(&job.key).unwrap(), engine.obstacle(&job.key, false, now).unwrap()])
    });
    let channels = engine.channels();
    json!({
        "jobs": Vec::from_iter(jobs),
        "manifest": engine.export(),
        "groups": engine.groups(),
        "modules": engine.modules(),
        "alerts": Vec::from_iter(channels.iter().map(|channel| engine.alerts(&channel.name))),
        "live": engine.live_runs(&RunQuery::default()),
        "status": engine.status(),
        "used": engine.used(now),
        "wakes": [engine.next_wake(), engine.next_deadline()],
    })
}

/// What it would record if all its runs failed for a while. That shows what no query does.
fn future(mut engine: Engine, mut now: Timestamp) -> [Vec<Change>; 3] {
    let live = engine.live_runs(&RunQuery::default());
    let mut live = Vec::from_iter(live.iter().map(|run| run.id));
    std::array::from_fn(|_| {
        now = now + Duration::from_secs(20);
        engine.see_clock(now);
        for run in live.drain(..) {
            engine.finish(run, &RunReport::new(Outcome::Failed, None, now), now);
        }
        let (mut room, mut workers) = (Room { slots: 4, last_try: true }, Workers(WORKERS));
        (0..20).take_while(|_| engine.claim(now, &mut room, &mut workers)).for_each(drop);
        let output = engine.take_output();
        live.extend(output.effects.iter().filter_map(|effect| match effect {
            Effect::Start(request) => Some(request.id),
            _ => None,
        }));
        // A refused command may use up an id, and charts forget a period that the clock has left.
        let is_exact = |change: &Change| !matches!(change, Change::Tally(_) | Change::Activity(..));
        output.changes.into_iter().filter(is_exact).collect()
    })
}
