use serde_json::json;
use tickcell_model::{Name, News, Outcome};

use crate::rig::{Rig, at, job, key};

const CHANNEL: &str = "[[channel]]\nname = 'ops'\nemail = ['ops@example.com']\n";

fn rig(lines: &str) -> Rig {
    Rig::new(&(job("a", lines) + CHANNEL))
}

fn ops() -> Name {
    "ops".parse().unwrap()
}

/// Takes what waits in the channel, as a word for each.
fn deliver(rig: &mut Rig) -> Vec<String> {
    let alerts = rig.engine.alerts(&ops());
    rig.engine.note_delivery(&ops(), Ok(alerts.last().map_or(0, |alert| alert.number)), rig.now);
    rig.commit();
    let word = |news: &News| match news {
        News::Failed { failing, .. } => format!("failed {}", failing.failures),
        News::Overdue { .. } => "overdue".into(),
        News::Recovered { failures, .. } => format!("recovered {failures}"),
        News::Test => "test".into(),
    };
    alerts.iter().map(|alert| word(&alert.news)).collect()
}

#[test]
fn only_a_firings_last_failure_alerts_and_a_crash_does_not_lose_it() {
    let mut rig = rig("alert.to = ['ops']\nretry = { attempts = 2 }\ntrigger = [{ every = '1d' }]");
    rig.fail_one(None);
    assert!(deliver(&mut rig).is_empty() && !rig.job("a").summary.failing);

    rig.jump("1m").fail_one(None);
    rig.engine.note_delivery(&ops(), Err("down".into()), rig.now);
    rig.commit();
    assert_eq!(deliver(rig.crash()), ["failed 1"]);
    assert!(deliver(rig.crash()).is_empty() && rig.job("a").summary.failing);
}

#[test]
fn repeats_are_told_once_an_interval_and_a_recovery_counts_them_all() {
    let mut rig = rig("alert = { to = ['ops'], repeat = '10m' }\ntrigger = [{ every = '1m' }]");
    let mut told = Vec::new();
    for _ in 0..25 {
        rig.fail_one(None);
        told.extend(deliver(rig.jump("1m")));
    }
    rig.run_for("5m");
    told.extend(deliver(&mut rig));
    assert_eq!(told, ["failed 1", "failed 11", "failed 21", "recovered 25"]);
    assert_eq!(rig.engine.status().failing, 0);
}

#[test]
fn a_job_that_flaps_beside_a_dead_channel_leaves_two_alerts_in_their_order() {
    let mut rig = rig("alert.to = ['ops']\ntrigger = [{ every = '1m' }]");
    for _ in 0..50 {
        rig.fail_one(None);
        let run = rig.jump("1m").start_one();
        rig.count(&run);
        rig.jump("1m");
    }
    rig.fail_one(None);
    assert_eq!(deliver(&mut rig), ["recovered 1", "failed 1"]);
}

#[test]
fn an_alert_that_comes_during_a_delivery_is_not_taken_with_it() {
    let mut rig = rig("alert = { to = ['ops'], repeat = '0s' }\ntrigger = [{ every = '1m' }]");
    rig.fail_one(None);
    let on_its_way = rig.engine.alerts(&ops())[0].number;
    rig.jump("1m").fail_one(None);
    rig.engine.note_delivery(&ops(), Ok(on_its_way), rig.now);
    assert_eq!(deliver(&mut rig), ["failed 2"]);
}

#[test]
fn a_job_is_overdue_once_even_while_paused_and_recovers_with_a_success() {
    let mut rig = rig("alert = { to = ['ops'], overdue = '15m' }\ntrigger = [{ every = '10m' }]");
    rig.run_for("1h");
    assert_eq!(rig.engine.next_deadline(), Some(at("01:15:00")));

    rig.set_paused("a", true);
    rig.crash().jump("14m").start_due();
    assert!(deliver(&mut rig).is_empty());
    rig.jump("1m").start_due();
    assert_eq!(deliver(&mut rig), ["overdue"]);
    rig.crash().jump("1h").start_due();
    assert!(deliver(&mut rig).is_empty() && rig.job("a").summary.overdue);

    rig.set_paused("a", false);
    rig.run_for("10m");
    assert_eq!(deliver(&mut rig), ["recovered 0"]);
}

#[test]
fn applying_again_does_not_put_off_being_overdue_and_deleting_the_job_ends_it() {
    let mut rig = rig("alert = { to = ['ops'], overdue = '15m' }");
    rig.jump("10m").apply(&job("a", "alert = { to = ['ops'], overdue = '20m' }"));
    assert_eq!(rig.engine.next_deadline(), Some(at("00:20:00")));
    rig.engine.delete_job(&key("a"), rig.now).unwrap();
    assert_eq!(rig.engine.next_deadline(), None);
}

#[test]
fn a_full_queue_drops_its_oldest_and_says_how_many() {
    let one_shot = "alert.to = ['ops']\ndurable = false\ntrigger = [{ at = 2020-01-01T00:00:00Z }]";
    let jobs = (0..1200).map(|index| job(&index.to_string(), one_shot));
    let mut rig = Rig::new(&(jobs.collect::<String>() + CHANNEL));
    while let runs @ [_, ..] = &rig.start_due()[..] {
        runs.iter().for_each(|run| rig.end_counting(run, Outcome::Trapped));
    }
    let alerts = rig.engine.alerts(&ops());
    assert_eq!((alerts.len(), alerts.iter().map(|alert| alert.dropped).sum()), (1000, 200));
    assert_eq!((rig.engine.status().jobs, rig.engine.status().failing), (0, 0));
}

#[test]
fn a_channel_must_exist_be_granted_and_be_unused_to_go() {
    let mut rig = rig("alert.to = ['ops']");
    assert!(rig.refusal(&job("b", "alert.to = ['opps']")).contains("did you mean \"ops\"?"));
    assert!(rig.engine.delete_channel(&ops()).unwrap_err().to_string().contains("DEFAULT/a"));
    rig.options.prune = true;
    assert!(rig.refusal(&job("a", "alert.to = ['ops']")).contains("in use by the job DEFAULT/a"));
    rig.apply(&job("a", ""));
    assert!(rig.engine.channels().is_empty());

    rig.set(json!({ "allow_email": ["@example.com"], "allow_http": [] }));
    rig.apply(CHANNEL);
    assert!(rig.refusal(&CHANNEL.replace("@example", "@notexample")).contains("allow_email"));
    let webhook = "[[channel]]\nname = 'w'\nwebhook = 'https://example.com/hush'";
    assert!(rig.refusal(webhook).contains("not granted https://example.com;"));
}

#[test]
fn a_channel_that_a_failing_job_is_given_hears_of_its_next_failure() {
    let other = CHANNEL.replace("'ops'", "'other'");
    let manifest = |to| {
        job("a", &format!("alert.to = ['{to}']\ntrigger = [{{ every = '1m' }}]")) + CHANNEL + &other
    };
    let mut rig = Rig::new(&manifest("other"));
    rig.fail_one(None);
    rig.apply(&manifest("ops"));
    rig.jump("1m").fail_one(None);
    assert_eq!(deliver(&mut rig), ["failed 2"]);
}
