use std::time::Duration;

use serde_json::json;
use tickcell_host::model::{RunId, Size};

use crate::rig::{Rig, fire, idle_code, key, probe, wait_for};

#[tokio::test]
async fn history_past_its_quota_is_trimmed_unasked_and_from_the_chatty_job() {
    let rig = Rig::new("").await;
    let acme = rig
        .acme(json!({"quotas": {"history": "1MiB"}}), &probe("chatty", "data.do = 'flood'"))
        .await;
    for job in ["idle", "chatty", "chatty", "chatty", "chatty"] {
        fire(&acme, job).await;
    }
    wait_for(async || acme.detail().await.ok().filter(|it| it.used.history <= Size::mib(1))).await;
    assert!(acme.log(RunId(2), 0).await.is_err());
    assert!(acme.run(RunId(1)).await.is_ok() && acme.run(RunId(5)).await.is_ok());
}

#[tokio::test]
async fn tidying_removes_old_runs_old_keys_and_unclaimed_code_for_good() {
    let rig = Rig::new("").await;
    let acme = rig.acme(json!({"quotas": {"history_age": "1d"}}), "").await;
    for number in 0..12 {
        let fired =
            acme.fire_with_key(&key("idle"), Default::default(), Some(&number.to_string())).await;
        fired.unwrap().last_run().await.unwrap();
    }
    acme.upload(idle_code(3).into()).await.unwrap();
    rig.clock.advance(Duration::from_secs(25 * 3600));
    rig.scheduler.tidy().await.unwrap();

    let rig = rig.restart().await;
    let acme = rig.scheduler.tenant(acme.name()).unwrap();
    let used = acme.detail().await.unwrap().used;
    assert_eq!((used.idempotency_keys, used.modules), (0, 1));
    assert_eq!(acme.runs(Default::default()).await.unwrap().items.len(), 10);
}
