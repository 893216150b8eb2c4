//! Tenants coming and going.

use serde_json::json;
use tickcell_host::{
    Tenant,
    model::{EventFilter, EventKind, Refusal, RunId, Timestamp, api::NewToken},
};
use tickcell_store::{Backend, Redb, Table};

use crate::rig::{
    Commit, Rig, fire, from_json, idle, idle_code, key, manifest, name, probe, wait_for,
};

const SLEEPER: &str = "data.do = 'sleep'\ntrigger = [{ at = 2027-01-01 }]";

async fn sleeps(tenant: &Tenant) {
    wait_for(async || tenant.log(RunId(1), 0).await.ok()?.lines.pop()).await;
}

/// Shuts down, and counts the rows whose keys name `acme`.
async fn rows_of_acme(rig: Rig) -> usize {
    rig.scheduler.shut_down().await.unwrap();
    let (redb, mut count) = (Redb::open(rig.folder.path()).unwrap(), 0);
    for table in Table::ALL {
        let snapshot = redb.snapshot(table).unwrap();
        let keys = snapshot.range(&[][..]..&[u8::MAX][..]).unwrap().map(|entry| entry.unwrap().0);
        count += keys.filter(|key| key.windows(4).any(|part| part == b"acme")).count();
    }
    count
}

#[tokio::test]
async fn a_suspension_interrupts_runs_and_holds_firings_through_a_restart_until_it_ends() {
    let rig = Rig::new("").await;
    let acme = rig.acme(json!({}), &probe("a", SLEEPER)).await;
    let token = acme.create_token(NewToken::default()).await.unwrap().token;
    sleeps(&acme).await;
    rig.scheduler.suspend_tenant(acme.name()).await.unwrap();
    wait_for(async || {
        acme.run(RunId(1)).await.ok().filter(|run| run.state.to_string() == "interrupted")
    })
    .await;
    acme.fire(&key("idle"), Default::default()).await.unwrap();

    let rig = rig.restart().await;
    let acme = rig.scheduler.authenticate(&token).unwrap();
    let status = acme.status().await.unwrap();
    assert!(status.waiting == 1 && status.held.unwrap().contains("suspended"));
    assert!(matches!(acme.pause_job(&key("idle")).await, Err(Refusal::Denied(_))));
    rig.scheduler.resume_tenant(acme.name()).await.unwrap();
    assert_eq!(fire(&acme, "idle").await.id, RunId(3));
}

#[tokio::test]
async fn deleting_a_tenant_leaves_no_row() {
    let rig = Rig::new(&probe("a", "")).await;
    let acme = rig.acme(json!({}), &(probe("a", SLEEPER) + &probe("b", "data.do = 'log'"))).await;
    sleeps(&acme).await;
    fire(&acme, "b").await;
    acme.set_secret(&name("KEY"), "value").await.unwrap();
    acme.create_token(NewToken::default()).await.unwrap();
    rig.scheduler.delete_tenant(acme.name()).await.unwrap();
    assert!(rig.scheduler.delete_tenant(rig.tenant.name()).await.is_err());
    assert!(rig.fire("a").await.succeeded());
    assert_eq!(rows_of_acme(rig).await, 0);
}

#[tokio::test]
async fn nothing_of_a_deleted_tenant_reaches_a_new_one_of_its_name() {
    let rig = Rig::new(&probe("a", "")).await;
    let stubborn = "data.do = 'ignore-stop'\ntrigger = [{ at = 2027-01-01 }]";
    let old = rig.acme(json!({}), &probe("a", stubborn)).await;
    let token = old.create_token(NewToken::default()).await.unwrap().token;
    sleeps(&old).await;
    let finished = || EventFilter::of([EventKind::RunFinished]);
    let earlier_stream = old.events(finished());
    rig.scheduler.delete_tenant(old.name()).await.unwrap();

    let new = rig.acme(json!({}), "").await;
    let streams = [earlier_stream, old.events(finished())];
    let run = fire(&new, "idle").await;
    assert!(run.id == RunId(1) && run.succeeded());
    for mut stream in streams {
        assert!(stream.next().await.is_none());
    }
    assert!(rig.scheduler.authenticate(&token).is_err());
    assert!(matches!(old.run(run.id).await, Err(Refusal::NotFound(_))));
    assert!(matches!(old.usage(Default::default()).await, Err(Refusal::NotFound(_))));
    assert!(matches!(old.clear().await, Err(Refusal::NotFound(_))));
    assert_eq!(new.usage(Default::default()).await.unwrap().items[0].runs, 1);
}

#[tokio::test]
async fn a_creation_whose_commit_fails_is_whole_or_absent() {
    for (commit, is_stored) in [(Commit::Fails, false), (Commit::SeemsToFail, true)] {
        let (rig, acme) = (Rig::new("").await, name("acme"));
        rig.script([commit]);
        let created = rig.scheduler.create_tenant(&acme, Default::default()).await;
        assert!(matches!(created, Err(Refusal::Unavailable(_))));
        wait_for(async || rig.tenant.status().await.ok()).await;
        assert_eq!(rig.scheduler.tenant(&acme).is_ok(), is_stored);
        assert_eq!(
            rig.scheduler.create_tenant(&acme, Default::default()).await.is_ok(),
            !is_stored
        );
    }
}

#[tokio::test]
async fn a_deletion_that_is_cut_short_at_any_commit_is_finished_unasked() {
    let cut_short = async |(works, then)| {
        let rig = Rig::new("").await;
        let acme = rig.acme(json!({}), "").await;
        fire(&acme, "idle").await;
        rig.script((0..works).map(|_| Commit::Works).chain([then]));
        rig.scheduler.delete_tenant(acme.name()).await.ok();
        let create =
            async || rig.scheduler.create_tenant(acme.name(), Default::default()).await.ok();
        let new = wait_for(create).await;
        assert_eq!(new.runs(Default::default()).await.unwrap().items, []);
        assert_eq!(
            rig.restart().await.scheduler.tenant(acme.name()).unwrap().status().await.unwrap().jobs,
            0
        );
    };
    let cases =
        [(0, Commit::SeemsToFail), (1, Commit::Fails), (2, Commit::Fails), (3, Commit::Fails)];
    futures_util::future::join_all(cases.map(cut_short)).await;
}

#[tokio::test]
async fn an_upload_that_is_cut_short_is_no_module_and_can_be_made_again() {
    let (rig, code) = (Rig::new("").await, idle_code(1_500_000));
    rig.script([Commit::Works, Commit::Works, Commit::Fails]);
    assert!(rig.tenant.add_module("idle", code.clone()).await.is_err());
    assert_eq!(wait_for(async || rig.tenant.modules().await.ok()).await, []);
    let module = rig.tenant.add_module("idle", code.clone()).await.unwrap();
    rig.scheduler.shut_down().await.unwrap();
    let store = tickcell_host::Store::open(rig.folder.path()).unwrap();
    assert!(store.code(rig.tenant.name(), module.newest.hash).unwrap() == Some(code));
}

#[tokio::test]
async fn a_tenant_cannot_use_the_code_of_another_by_its_hash() {
    let rig = Rig::new("").await;
    let acme = rig.acme(json!({}), "").await;
    let hash = rig.tenant.upload(idle_code(7).into()).await.unwrap();
    let manifest = json!({"job": [{"name": "a", "module": "a.wasm"}]});
    let apply = json!({"source": "s", "manifest": manifest, "files": {"a.wasm": hash}});
    assert!(
        acme.apply(from_json(apply.clone()))
            .await
            .unwrap_err()
            .to_string()
            .contains("not uploaded")
    );
    rig.tenant.apply(from_json(apply)).await.unwrap();
}

#[tokio::test]
async fn a_trigger_that_names_no_zone_has_its_tenants() {
    let rig = Rig::new("").await;
    let jobs = idle("a", "trigger = [{ cron = '0 12 * * *' }]")
        + &idle("b", "trigger = [{ cron = '0 12 * * *', zone = 'UTC' }]")
        + &idle("c", "trigger = [{ at = '2027-01-04 10:00' }]");
    let acme = rig.acme(json!({"zone": "Asia/Tokyo"}), &jobs).await;
    for (trigger, hour) in [("a", 3), ("b", 12), ("c", 1)] {
        let time: Timestamp = format!("2027-01-04T{hour:02}:00:00Z").parse().unwrap();
        assert_eq!(acme.trigger(&key(trigger)).await.unwrap().next_fire, Some(time));
    }
}

#[tokio::test]
async fn a_manifest_past_its_quota_and_a_run_past_its_ceiling_are_told_what_to_raise() {
    let rig = Rig::new("").await;
    let acme =
        rig.acme(json!({"quotas": {"manifest_objects": 2}}), &probe("a", "data.do = 'spin'")).await;
    let refusal =
        acme.apply_file(manifest(&["a", "b", "c"].map(|job| idle(job, "")).concat())).await;
    assert!(refusal.unwrap_err().to_string().contains("quotas.manifest_objects"));

    let ceilings = from_json(json!({"ceilings": {"fuel": 1_000_000}}));
    rig.scheduler.set_tenant(acme.name(), ceilings).await.unwrap();
    let run = fire(&acme, "a").await;
    assert_eq!(run.state.to_string(), "out_of_fuel");
    assert!(run.error.unwrap().contains("ceilings.fuel"));
}

#[tokio::test]
async fn bad_settings_are_refused_by_their_path_and_null_restores_a_default() {
    let rig = Rig::new("").await;
    let acme = rig.acme(json!({"quotas": {"jobs": 5}}), "").await;
    let set = async |patch| rig.scheduler.set_tenant(acme.name(), from_json(patch)).await;
    for (patch, path) in [
        (json!({"quotas": {"job": 1}}), "/quotas"),
        (json!({"quotas": {"running": -1}}), "/quotas/running"),
        (json!({"quotas": {"firings_per_second": 0}}), "/quotas/firings_per_second"),
        (json!({"ceilings": {"memory": "5GiB"}}), "/ceilings/memory"),
        (json!({"zone": "Mars"}), "/zone"),
        (json!({"mounts": {"a": {"path": "relative"}}}), "/mounts/a/path"),
        (json!({"mounts": {"a": {"path": rig.folder.path().join("missing")}}}), "/mounts/a/path"),
    ] {
        let refusal = set(patch).await.unwrap_err().to_string();
        assert!(refusal.starts_with(path), "{refusal}");
    }
    assert_eq!(acme.quotas().jobs, 5);
    set(json!({"quotas": {"jobs": null}})).await.unwrap();
    assert_eq!(acme.quotas().jobs, 100_000);
}
