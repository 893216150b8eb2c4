use std::time::Duration;

use serde_json::json;
use tickcell_host::{
    Events, Scheduler,
    model::{EventFilter, EventKind, Pattern, api::Pausable},
};

use crate::{
    rig::{Commit, Rig, from_json, key, manifest, probe, wait_for},
    scripted_plugin::{Calls, Conduct::*},
};

/// The next events are of these kinds. One too many shows up in the next call.
async fn expect(events: &mut Events, kinds: &str) {
    for kind in kinds.split(' ') {
        let event = tokio::time::timeout(Duration::from_secs(120), events.next()).await;
        assert_eq!(event.expect(kind).unwrap().kind.to_string(), kind, "in {kinds}");
    }
}

#[tokio::test]
async fn each_thing_that_happens_is_heard_once_and_in_order() {
    let vetoer = Calls::default().plugin("vetoer", Agrees, Objects);
    let builder =
        Scheduler::builder().plugin_matching(vetoer, from_json(json!({"job": {"name": "b"}})));
    let rig = Rig::with(builder, "").await;
    let Rig { scheduler, tenant, clock, .. } = &rig;
    scheduler.info().await.unwrap();
    let (events, a) = (&mut scheduler.events(EventFilter::default()), key("a"));

    scheduler.standby();
    expect(events, "scheduler_standby").await;
    let once = probe("a", "trigger = [{ name = 'a', at = 2027-01-04T01:00:00Z }]");
    tenant.apply_file(manifest(&once)).await.unwrap();
    expect(events, "job_added trigger_scheduled").await;
    tenant.apply_file(manifest(&(once + "description = 'new'\n" + &probe("b", "")))).await.unwrap();
    expect(events, "job_updated job_added").await;

    tenant.pause_job(&a).await.unwrap();
    tenant.resume_job(&a).await.unwrap();
    tenant.pause_trigger(&a).await.unwrap();
    tenant.resume_trigger(&a).await.unwrap();
    expect(events, "job_paused job_resumed trigger_paused trigger_resumed").await;
    for what in [Pausable::Job, Pausable::Trigger] {
        tenant.pause_groups(what, Pattern::Any).await.unwrap();
        tenant.resume_groups(what, Pattern::Any).await.unwrap();
    }
    expect(events, "job_paused job_paused job_group_paused").await;
    expect(events, "job_resumed job_resumed job_group_resumed").await;
    expect(events, "trigger_paused trigger_group_paused").await;
    expect(events, "trigger_resumed trigger_group_resumed").await;

    scheduler.start();
    expect(events, "scheduler_starting scheduler_started").await;
    clock.advance(Duration::from_secs(2 * 3600));
    expect(events, "trigger_misfired trigger_fired run_starting run_finished").await;
    expect(events, "trigger_completed trigger_finalized").await;
    rig.fire("b").await;
    expect(events, "trigger_fired run_vetoed trigger_completed").await;

    tenant.delete_trigger(&a).await.unwrap();
    tenant.delete_job(&a).await.unwrap();
    tenant.clear().await.unwrap();
    expect(events, "trigger_unscheduled job_deleted job_deleted data_cleared").await;
    rig.script([Commit::Fails]);
    tenant.clear().await.unwrap_err();
    scheduler.shut_down().await.unwrap();
    expect(events, "scheduler_error scheduler_shutting_down scheduler_shut_down").await;
    assert_eq!(events.next().await, None);
}

#[tokio::test]
async fn a_listener_hears_only_what_its_matchers_pick() {
    let jobs = probe("load", "group = 'etl'\ntrigger = [{ name = 'nightly', at = 2030-01-01 }]")
        + &probe("clean", "group = 'etl-2'")
        + &probe("clean", "group = 'web'");
    let added = |job| json!({"events": ["job_added"], "job": job});
    let cases = [
        (added(json!("everything")), "etl/load etl-2/clean web/clean"),
        (added(json!({"key": "web/clean"})), "web/clean"),
        (added(json!({"group": "etl*"})), "etl/load etl-2/clean"),
        (added(json!({"and": [{"name": "*ea*"}, {"not": {"group": "web"}}]})), "etl-2/clean"),
        (added(json!({"or": [{"group": "etl"}, {"group": "*eb"}]})), "etl/load web/clean"),
        (json!({"trigger": {"name": "nightly"}}), "etl/load"),
    ];
    let rig = Rig::new("").await;
    let streams = cases.map(|(filter, jobs)| (rig.tenant.events(from_json(filter)), jobs));
    rig.tenant.apply_file(manifest(&jobs)).await.unwrap();
    rig.scheduler.shut_down().await.unwrap();
    for (mut events, expected) in streams {
        let mut heard = Vec::new();
        while let Some(event) = events.next().await {
            heard.push(event.job.as_ref().unwrap().to_string());
        }
        assert_eq!(heard.join(" "), expected);
    }
}

#[tokio::test]
async fn plugins_hear_an_event_in_their_order_though_the_first_is_the_slowest() {
    let calls = Calls::default();
    let plugins = [("a", Dawdles), ("b", Agrees), ("c", Agrees)];
    let builder = plugins.into_iter().fold(Scheduler::builder(), |builder, (name, conduct)| {
        builder.plugin(calls.plugin(name, conduct, Agrees))
    });
    let rig = Rig::with(builder, "").await;
    // A machine that stalls may outlast the plugins' patience, but `a` is never first by luck.
    wait_for(async || {
        let before = calls.with("data_cleared").len();
        rig.tenant.clear().await.unwrap();
        let heard = wait_for(async || {
            Some(calls.with("data_cleared").split_off(before)).filter(|heard| heard.len() == 3)
        });
        heard.await.is_sorted().then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_listener_that_errs_panics_or_hangs_changes_nothing_and_holds_nobody_up() {
    for (conduct, goes_on_hearing) in [(Errs, true), (Panics, true), (Hangs, false)] {
        let calls = Calls::default();
        let builder = Scheduler::builder()
            .plugin(calls.plugin("bad", conduct, Agrees))
            .plugin(calls.plugin("good", Agrees, Agrees));
        let rig = Rig::with(builder, &probe("a", "trigger = [{ cron = '1-59 * * * * ?' }]")).await;
        for count in 1..=2 {
            rig.clock.advance(Duration::from_secs(1));
            assert_eq!(rig.states("a", count).await, vec!["succeeded"; count], "{conduct:?}");
        }
        assert_eq!(rig.tenant.job_data(&key("a")).await.unwrap().get("count").unwrap(), 2);
        for (plugin, count) in [("good", 2), ("bad", if goes_on_hearing { 2 } else { 0 })] {
            let heard = || calls.with(&format!("{plugin}: run_finished")).len();
            wait_for(async || (heard() == count).then_some(())).await;
        }
    }
}

#[tokio::test]
async fn a_reader_that_falls_far_behind_is_told_so_and_gets_the_newest() {
    let jobs: String = (0..500).map(|index| probe(&format!("job{index}"), "")).collect();
    let rig = Rig::new(&jobs).await;
    let mut events = rig.tenant.events(EventFilter::default());
    for _ in 0..33 {
        rig.tenant.pause_groups(Pausable::Job, Pattern::Any).await.unwrap();
        rig.tenant.resume_groups(Pausable::Job, Pattern::Any).await.unwrap();
    }
    rig.scheduler.shut_down().await.unwrap();
    expect(&mut events, "events_missed").await;
    let mut rest = Vec::new();
    while let Some(event) = events.next().await {
        rest.push(event.kind);
    }
    assert_eq!((rest.len(), rest.last()), (32_768, Some(&EventKind::SchedulerShutDown)));
}
