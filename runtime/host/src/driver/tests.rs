//! What only a command that blocks or panics on cue can show.

use std::{error::Error, sync::mpsc, time::Duration};

use tickcell_model::Refusal;
use tokio::{sync::oneshot, task::JoinHandle};

use crate::{Scheduler, Tenant, handle::Deed};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The tenants `default` and `acme`, each with the job `idle`.
async fn two_tenants() -> Result<[Tenant; 2]> {
    let scheduler = Scheduler::builder().build().await?;
    let acme = scheduler.create_tenant(&"acme".parse()?, Default::default()).await?;
    let tenants = [scheduler.default_tenant(), acme];
    for tenant in &tenants {
        tenant.add_module("idle", wat::parse_str("(module (func (export \"_start\")))")?).await?;
        tenant.apply_toml("jobs.toml", "[[job]]\nname = 'idle'\nmodule = 'idle'").await?;
    }
    scheduler.start();
    Ok(tenants)
}

/// Begins a heavy command that clears the tenant, and ends once the sender is dropped.
async fn slow_clear(
    tenant: &Tenant,
) -> Result<(mpsc::Sender<()>, JoinHandle<std::result::Result<(), Refusal>>)> {
    let ((begun, has_begun), (release, released)) = (oneshot::channel(), mpsc::channel());
    let tenant = tenant.clone();
    let command = tokio::spawn(async move {
        let clear = tenant.change(Deed::admin("clear", "").heavy(), move |engine, now| {
            engine.clear(now);
            begun.send(()).ok();
            released.recv().ok();
            Ok(())
        });
        clear.await
    });
    has_begun.await?;
    Ok((release, command))
}

async fn jobs_once_it_answers(tenant: &Tenant) -> usize {
    loop {
        match tenant.status().await {
            Ok(status) => return status.jobs,
            Err(_) => tokio::time::sleep(Duration::from_millis(5)).await,
        }
    }
}

#[tokio::test]
async fn a_heavy_command_of_one_tenant_does_not_hold_up_the_run_of_another() -> Result<()> {
    let [own, acme] = two_tenants().await?;
    let (release, command) = slow_clear(&acme).await?;
    assert!(own.fire_and_wait(&"idle".parse()?, Default::default()).await?.succeeded());
    drop(release);
    command.await??;
    assert_eq!(acme.status().await?.jobs, 0);
    Ok(())
}

#[tokio::test]
async fn a_round_that_is_given_up_during_a_loan_takes_the_loans_changes_with_it() -> Result<()> {
    let [own, acme] = two_tenants().await?;
    let (release, command) = slow_clear(&acme).await?;
    let panic = own.change::<()>(Deed::admin("", "").heavy(), |_, _| panic!("on cue"));
    assert!(matches!(panic.await, Err(Refusal::Unavailable(_))));
    assert!(own.status().await.is_err());
    drop(release);
    assert!(matches!(command.await?, Err(Refusal::Unavailable(_))));
    assert_eq!(jobs_once_it_answers(&acme).await, 1);
    Ok(())
}

#[tokio::test]
async fn a_command_that_panics_changes_nothing_and_the_scheduler_goes_on() -> Result<()> {
    let [_, acme] = two_tenants().await?;
    let panic = acme.change::<()>(Deed::admin("", ""), |engine, now| {
        engine.clear(now);
        panic!("on cue")
    });
    assert!(matches!(panic.await, Err(Refusal::Unavailable(_))));
    assert_eq!(jobs_once_it_answers(&acme).await, 1);
    Ok(())
}
