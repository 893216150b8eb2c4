//! Random manifests. They share a few names, so most of them edit what another has declared.

use std::{collections::BTreeMap, ops::RangeInclusive};

use serde_json::json;
use tickcell_engine::Submission;
use tickcell_model::{CodeHash, JobSpec, Key, Problems, Timestamp, api::ApplyOptions};

use crate::{dice::Dice, model::Model, trigger::Trigger};

const KEYS: [&str; 4] = ["x/a", "x/b", "y/a", "y/b"];

/// The minutes of each hour that the one calendar excludes.
pub(crate) type Break = RangeInclusive<i64>;

#[derive(Clone, Debug)]
pub(crate) struct Manifest {
    pub(crate) jobs: BTreeMap<Key, JobSpec>,
    pub(crate) triggers: BTreeMap<Key, Trigger>,
    pub(crate) calendar: Break,
    pub(crate) prune: bool,
    code: u8,
}

pub(crate) fn any_job(dice: &mut Dice) -> Key {
    dice.pick(KEYS).parse().unwrap()
}

impl Manifest {
    pub(crate) fn random(model: &Model, now: Timestamp, dice: &mut Dice) -> Self {
        let (mut jobs, mut triggers) = (BTreeMap::new(), BTreeMap::new());
        for _ in 0..dice.number(1..=2) {
            let key = any_job(dice);
            let (spec, mut own) = model.declared(&key).unzip();
            let spec = spec.filter(|_| !dice.one_in(3)).unwrap_or_else(|| job(&key, dice));
            let own = own.get_or_insert_default();
            own.retain(|_| !dice.one_in(8));
            for trigger in own.iter_mut() {
                if dice.one_in(2) {
                    *trigger = trigger.edited(now, dice);
                }
            }
            if own.is_empty() || dice.one_in(4) {
                own.push(Trigger::random(key.clone(), now, dice));
            }
            triggers.extend(own.drain(..).map(|trigger| (trigger.key.clone(), trigger)));
            jobs.insert(key, spec);
        }
        let calendar = dice.maybe(6, |dice| {
            let first = dice.number(0..=55).cast_signed();
            first..=first + dice.pick([0, 1, 4])
        });
        let calendar = calendar.unwrap_or(model.calendar.clone());
        Self { jobs, triggers, calendar, prune: dice.one_in(25), code: dice.pick([1, 1, 1, 2]) }
    }

    pub(crate) fn submission(&self) -> Result<Submission, Problems> {
        let minutes = format!("* {}-{} * * * ?", self.calendar.start(), self.calendar.end());
        let manifest = tickcell_model::Manifest {
            jobs: self.jobs.values().cloned().collect(),
            triggers: self.triggers.values().map(Trigger::spec).collect(),
            ..serde_json::from_value(json!({
                "calendar": [{ "name": "break", "cron": minutes }],
                "channel": [{ "name": "team", "email": ["team@example.com"] }],
            }))
            .unwrap()
        };
        Ok(Submission {
            source: "jobs.toml".into(),
            declarations: manifest.validate()?,
            files: [("m.wasm".into(), CodeHash::of(&[self.code]))].into(),
            options: ApplyOptions { prune: self.prune, force: true, ..ApplyOptions::default() },
            keeps_triggers: false,
        })
    }
}

fn job(key: &Key, dice: &mut Dice) -> JobSpec {
    let overlap = dice.pick(["wait", "allow", "skip", "replace"]);
    let is_on_pool = dice.one_in(4);
    let retry = |dice: &mut Dice| {
        let (attempts, backoff) = (dice.number(1..=4), dice.pick(["0s", "4s", "20s"]));
        json!({ "attempts": attempts, "backoff": backoff, "max_backoff": "30s" })
    };
    let shards = |dice: &mut Dice| match is_on_pool && dice.one_in(2) {
        true => json!("all"),
        false => json!(dice.pick([1, 1, 1, 2, 3])),
    };
    let spec = json!({
        "group": key.group(),
        "name": key.name(),
        "module": "m.wasm",
        "data": { "count": 0 },
        "overlap": overlap,
        "concurrency": dice.pick([None, Some(1), Some(2)]).filter(|_| overlap == "allow"),
        "retry": dice.maybe(2, retry),
        "recover": !dice.one_in(5),
        "durable": !dice.one_in(4),
        "persist_data": !dice.one_in(10),
        "run_on": is_on_pool.then(|| json!({ "pool": "workers" })),
        "shards": shards(dice),
        "alert": dice.maybe(4, |_| json!({ "to": ["team"], "overdue": "2m", "repeat": "1m" })),
    });
    serde_json::from_value(spec).unwrap()
}
