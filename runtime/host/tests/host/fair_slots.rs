use std::num::NonZeroU32;

use serde_json::json;
use tickcell_host::{
    Scheduler,
    model::{EventFilter, EventKind},
};

use crate::rig::{Rig, key, probe, wait_for};

async fn rig_with_slots(slots: u32) -> Rig {
    Rig::with(Scheduler::builder().max_running(NonZeroU32::new(slots).unwrap()), &probe("a", ""))
        .await
}

#[tokio::test]
async fn one_tenants_sleepers_never_hold_more_than_half_of_the_slots() {
    let rig = rig_with_slots(8).await;
    let acme = rig.acme(json!({}), &probe("hog", "data.do = 'sleep'\noverlap = 'allow'")).await;
    for _ in 0..12 {
        acme.fire(&key("hog"), Default::default()).await.unwrap();
    }
    wait_for(async || acme.status().await.ok().filter(|status| status.running >= 4)).await;
    assert!(rig.fire("a").await.succeeded());
    let status = acme.status().await.unwrap();
    assert_eq!((status.running, status.waiting), (4, 8));
}

#[tokio::test]
async fn a_slot_goes_to_the_tenants_in_turn_however_old_a_backlog_is() {
    let rig = rig_with_slots(1).await;
    let acme = rig.acme(json!({}), "").await;
    rig.scheduler.standby();
    for (tenant, job) in [[(&acme, "idle"); 8], [(&rig.tenant, "a"); 8]].concat() {
        tenant.fire(&key(job), Default::default()).await.unwrap();
    }
    let mut starts = rig.scheduler.events(EventFilter::of([EventKind::RunStarting]));
    rig.scheduler.start();
    let mut order = String::new();
    while order.matches("default").count() < 8 {
        order += starts.next().await.unwrap().tenant.as_ref().unwrap().as_str();
    }
    assert!(!order.contains("acmeacme"), "{order}");
}
