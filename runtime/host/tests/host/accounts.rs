//! Roles, the audit trail and usage.

use std::time::Duration;

use serde_json::json;
use tickcell_host::{
    Tenant,
    model::{Refusal, Role, Run, Usage},
};

use crate::rig::{Commit, Rig, fire, from_json, idle_code, key, name, probe, wait_for};

async fn with_role(rig: &Rig, tenant: &Tenant, role: Role) -> Tenant {
    let token = tenant.create_token(from_json(json!({"role": role, "expires_in": "1h"}))).await;
    rig.scheduler.authenticate(&token.unwrap().token).unwrap()
}

#[tokio::test]
async fn a_role_may_do_what_those_below_it_may_and_no_more() {
    let (rig, job) = (Rig::new("").await, key("idle"));
    let acme = rig.acme(json!({}), "").await;
    for role in [Role::View, Role::Operate, Role::Admin] {
        let it = with_role(&rig, &acme, role).await;
        let calls = [
            (Role::View, it.job(&job).await.err()),
            (Role::View, it.usage(Default::default()).await.err()),
            (Role::Operate, it.fire(&job, Default::default()).await.err()),
            (Role::Operate, it.pause_job(&job).await.err()),
            (Role::Operate, it.edit_data(&job, []).await.err()),
            (Role::Admin, it.audit(Default::default()).await.err()),
            (Role::Admin, it.tokens().err()),
            (Role::Admin, it.create_token(Default::default()).await.err()),
            (Role::Admin, it.set_secret(&name("KEY"), "value").await.err()),
            (Role::Admin, it.add_module("idle", idle_code(1)).await.err()),
            (Role::Admin, it.delete_job(&job).await.err()),
        ];
        for (index, (needs, refusal)) in calls.into_iter().enumerate() {
            let is_denied = refusal.map(|refusal| matches!(refusal, Refusal::Denied(_)));
            assert_eq!(is_denied, (role < needs).then_some(true), "{role}, call {index}");
        }
    }
}

#[tokio::test]
async fn a_handle_stops_working_when_its_token_is_revoked_or_expires() {
    let rig = Rig::new("").await;
    let revoked = with_role(&rig, &rig.tenant, Role::Admin).await;
    let expiring = with_role(&rig, &rig.tenant, Role::Admin).await;
    rig.tenant.revoke_token(&revoked.token().unwrap().id).await.unwrap();
    assert!(revoked.status().await.unwrap_err().to_string().contains("revoked"));
    rig.clock.advance(Duration::from_secs(3599));
    expiring.status().await.unwrap();
    rig.clock.advance(Duration::from_secs(1));
    assert!(expiring.status().await.unwrap_err().to_string().contains("expired"));
}

#[tokio::test]
async fn the_audit_trail_has_who_changed_what_but_no_value_and_no_path() {
    let (rig, folder) = (Rig::new("").await, tempfile::tempdir().unwrap());
    let mounts = json!({"mounts": {"in": {"path": folder.path()}}});
    let acme = rig.acme(mounts, "").await;
    let admin = with_role(&rig, &acme, Role::Admin).await;
    admin.set_secret(&name("KEY"), "private").await.unwrap();
    admin.edit_data(&key("idle"), [("k".into(), json!("private"))]).await.unwrap();
    admin.delete_job(&key("missing")).await.unwrap_err();
    admin.resume_job(&key("idle")).await.unwrap();
    let token = admin.token().unwrap().to_string();

    let rig = rig.restart().await;
    let mounts = json!({"mounts": {"out": {"path": folder.path(), "writable": true}}});
    rig.scheduler.set_tenant(acme.name(), from_json(mounts)).await.unwrap();
    let acme = rig.scheduler.tenant(acme.name()).unwrap();
    let trail = acme.audit(Default::default()).await.unwrap().items;
    let deeds: Vec<_> = trail.iter().rev().map(|it| (&*it.who, &*it.action)).collect();
    let operator =
        ["tenant create", "module upload", "apply", "token create"].map(|it| ("operator", it));
    let later = [(&*token, "secret set"), (&token, "job data"), ("operator", "tenant set")];
    assert_eq!(deeds, [&operator[..], &later].concat());
    let text = json!(trail).to_string();
    assert!(!text.contains("private") && !text.contains(folder.path().to_str().unwrap()), "{text}");
}

#[tokio::test]
async fn usage_is_the_sum_of_the_runs_through_restarts_clock_steps_and_trimming() {
    let mut rig = Rig::new(&probe("a", "data.do = 'log'")).await;
    let (start, mut runs) = (rig.clock.now(), Vec::<Run>::new());
    for (hour, restarts) in [(0, true), (0, false), (2, false), (0, true), (0, false), (2, true)] {
        rig.clock.set(start + Usage::HOUR * hour);
        runs.push(rig.fire("a").await);
        if restarts {
            rig = rig.restart().await;
        }
    }
    let quotas = from_json(json!({"quotas": {"history": 0}}));
    rig.scheduler.set_tenant(rig.tenant.name(), quotas).await.unwrap();
    rig.scheduler.tidy().await.unwrap();
    assert_eq!(rig.tenant.runs(Default::default()).await.unwrap().items, []);

    let hours = rig.tenant.usage(Default::default()).await.unwrap().items;
    assert_eq!(hours.iter().map(|hour| hour.runs).collect::<Vec<_>>(), [4, 2]);
    for usage in hours {
        let runs = runs.iter().filter(|run| run.finished_at == Some(usage.hour));
        assert_eq!(usage.fuel.0, runs.map(|run| run.fuel.0).sum::<u64>());
        assert!(usage.time_us > 0 && usage.log_bytes > 0 && usage.stored_bytes > 0);
    }
}

#[tokio::test]
async fn a_run_whose_outcome_meets_a_failed_commit_is_billed_once_and_to_its_own_tenant() {
    for commit in [Commit::Fails, Commit::SeemsToFail] {
        let rig = Rig::new("").await;
        let acme = rig.acme(json!({}), "").await;
        rig.scheduler.standby();
        acme.fire(&key("idle"), Default::default()).await.unwrap();
        rig.script([Commit::Works, commit]);
        rig.scheduler.start();
        wait_for(async || acme.status().await.ok().filter(|it| it.waiting + it.running == 0)).await;
        fire(&acme, "idle").await;
        assert_eq!(acme.usage(Default::default()).await.unwrap().items[0].runs, 2);
        assert_eq!(rig.tenant.usage(Default::default()).await.unwrap().items, []);
    }
}
