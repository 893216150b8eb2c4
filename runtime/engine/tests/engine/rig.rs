//! An engine with a virtual clock, and a list of changes for a store.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::json;
use tickcell_engine::{Effect, Engine, Fate, Pools, Room, Submission};
use tickcell_model::api::Pausable;
use tickcell_model::{
    Change, CodeHash, Document, Event, Instruction, Key, ManifestFile, Name, Outcome, Problems,
    Run, RunData, RunId, RunReport, RunRequest, Stop, TimeSpan, Timestamp, Value,
    api::{Applied, ApplyOptions, JobDetail, Used},
};

pub(crate) struct Rig {
    pub(crate) engine: Engine,
    pub(crate) now: Timestamp,
    pub(crate) slots: usize,
    /// Each pool has as many free slots as workers, in each round.
    pub(crate) workers: BTreeMap<&'static str, u32>,
    pub(crate) ends: Vec<Arc<Run>>,
    pub(crate) stored: Vec<Change>,
    pub(crate) live: Vec<RunRequest>,
    pub(crate) stops: Vec<(RunId, Stop)>,
    pub(crate) events: Vec<Event>,
    /// For the next manifests.
    pub(crate) options: ApplyOptions,
}

/// Each pool's free slots, and its workers.
struct Free(BTreeMap<&'static str, u32>, BTreeMap<&'static str, u32>);

impl Pools for Free {
    fn has_room(&self, pool: &Name) -> bool {
        self.0.get(pool.as_str()) > Some(&0)
    }

    fn workers(&self, pool: &Name) -> Vec<Arc<str>> {
        (0..self.1[pool.as_str()]).map(|number| number.to_string().into()).collect()
    }

    fn take(&mut self, pool: &Name) {
        *self.0.get_mut(pool.as_str()).unwrap() -= 1;
    }
}

pub(crate) fn key(text: &str) -> Key {
    text.parse().unwrap()
}

/// A time on the day that every test begins, such as `"10:00:00"`.
pub(crate) fn at(time: &str) -> Timestamp {
    format!("2027-01-04T{time}Z").parse().unwrap()
}

pub(crate) fn span(text: &str) -> std::time::Duration {
    text.parse::<TimeSpan>().unwrap().duration()
}

/// A manifest's entry for the job `name`.
pub(crate) fn job(name: &str, lines: &str) -> String {
    format!("[[job]]\nname = '{name}'\nmodule = 'm.wasm'\n{lines}\n")
}

impl Rig {
    pub(crate) fn new(manifest: &str) -> Self {
        let mut rig = Self {
            engine: Engine::default(),
            now: at("00:00:00"),
            slots: 100,
            workers: BTreeMap::new(),
            ends: Vec::new(),
            stored: Vec::new(),
            live: Vec::new(),
            stops: Vec::new(),
            events: Vec::new(),
            options: ApplyOptions::default(),
        };
        rig.engine.set_heard(true);
        rig.apply(manifest);
        rig
    }

    pub(crate) fn apply(&mut self, manifest: &str) -> Applied {
        self.apply_from("jobs.toml", manifest, b"v1").unwrap()
    }

    pub(crate) fn apply_from(
        &mut self,
        source: &str,
        manifest: &str,
        code: &[u8],
    ) -> Result<Applied, Problems> {
        let file = ManifestFile::parse(Document::new(source, manifest)).unwrap();
        let files = BTreeMap::from([("m.wasm".to_owned(), CodeHash::of(code))]);
        let (source, options) = (source.into(), self.options.clone());
        let applied = self.engine.apply(
            Submission {
                source,
                declarations: file.declarations,
                files,
                options,
                keeps_triggers: false,
            },
            self.now,
        );
        self.commit();
        applied
    }

    /// What is wrong with a manifest that must be refused.
    pub(crate) fn refusal(&mut self, manifest: &str) -> String {
        self.apply_from("jobs.toml", manifest, b"v1").unwrap_err().to_string()
    }

    /// Changes the tenant's settings by a merge patch.
    pub(crate) fn set(&mut self, patch: Value) -> &mut Self {
        let patched = self.engine.account().tenant.patched(serde_json::from_value(patch).unwrap());
        self.engine.set_tenant(patched.unwrap());
        self.commit();
        self
    }

    pub(crate) fn tidy(&mut self) -> &mut Self {
        let mut cursor = self.engine.tidy(None, self.now);
        while cursor.is_some() {
            cursor = self.engine.tidy(cursor, self.now);
        }
        self.commit();
        self
    }

    pub(crate) fn used(&self) -> Used {
        self.engine.used(self.now)
    }

    pub(crate) fn set_paused(&mut self, job: &str, paused: bool) {
        self.engine.set_paused(Pausable::Job, &key(job), paused, self.now).unwrap();
        self.commit();
    }

    /// Starts the one run that is due, and fails it.
    pub(crate) fn fail_one(&mut self, instruction: Option<Instruction>) -> RunRequest {
        let run = self.start_one();
        self.report(
            &run,
            RunReport {
                instruction,
                ..RunReport::new(Outcome::Failed, Some("no".into()), self.now)
            },
        );
        run
    }

    pub(crate) fn commit(&mut self) {
        let output = self.engine.take_output();
        self.stored.extend(output.changes);
        for effect in output.effects {
            match effect {
                Effect::CodeRemoved(_) | Effect::Alerted => {}
                Effect::Start(request) | Effect::Adopt(request) => {
                    assert!(
                        request.firing.scheduled_at <= self.now
                            || request.firing.recovering
                            || request.firing.trigger.is_none()
                    );
                    self.live.push(request);
                }
                Effect::Stop(run, why) => self.stops.push((run, why)),
                Effect::Publish(event) => self.events.push(*event),
                Effect::Ended(run) => self.ends.push(run),
            }
        }
    }

    /// Starts whatever is due, and returns those runs.
    pub(crate) fn start_due(&mut self) -> Vec<RunRequest> {
        let before = self.live.len();
        let last_try = !self.engine.is_running_a_last_try();
        let mut room = Room { slots: self.slots.saturating_sub(before), last_try };
        self.engine.see_clock(self.now);
        let mut pools = Free(self.workers.clone(), self.workers.clone());
        while self.engine.claim(self.now, &mut room, &mut pools) {}
        self.commit();
        self.live[before..].to_vec()
    }

    pub(crate) fn start_one(&mut self) -> RunRequest {
        let [run] = self.start_due().try_into().unwrap();
        run
    }

    /// Moves the clock, with nothing happening on the way.
    pub(crate) fn jump(&mut self, length: &str) -> &mut Self {
        self.now = self.now + span(length);
        self
    }

    /// Lets time pass, with every run counting at once.
    pub(crate) fn run_for(&mut self, length: &str) {
        let until = self.now + span(length);
        loop {
            self.start_due();
            if self.live.is_empty() {
                match self.engine.next_wake().filter(|&wake| wake <= until) {
                    Some(wake) => self.now = wake,
                    None => break,
                }
            }
            self.live.clone().iter().for_each(|run| self.count(run));
        }
        self.now = until;
    }

    /// Ends a run as a job does that adds one to `count`.
    pub(crate) fn count(&mut self, run: &RunRequest) {
        self.end_counting(run, Outcome::Succeeded);
    }

    pub(crate) fn end_counting(&mut self, run: &RunRequest, outcome: Outcome) {
        let mut data = RunData::new(run.data.clone(), run.firing.overlay.clone());
        let count = data.get("count").and_then(Value::as_u64).unwrap_or(0);
        data.set("count".into(), json!(count + 1)).unwrap();
        self.report(
            run,
            RunReport { writes: data.writes(), ..RunReport::new(outcome, None, self.now) },
        );
    }

    pub(crate) fn report(&mut self, run: &RunRequest, report: RunReport) {
        self.live.retain(|live| live.id != run.id);
        self.engine.finish(run.id, &report, self.now);
        self.commit();
    }

    /// Loses all that is not stored, and starts again.
    pub(crate) fn crash(&mut self) -> &mut Self {
        self.engine = Engine::default();
        self.engine.set_heard(true);
        self.stored.iter().for_each(|change| self.engine.replay(change));
        self.live.clear();
        self.engine.recover(self.now, |_| Fate::Crashed);
        self.commit();
        self
    }

    pub(crate) fn job(&self, name: &str) -> JobDetail {
        self.engine.job(&key(name)).unwrap()
    }

    pub(crate) fn data(&self, name: &str) -> Value {
        json!(self.job(name).data)
    }

    /// Every ended run, oldest first.
    pub(crate) fn history(&self) -> Vec<Arc<Run>> {
        let runs = self.stored.iter().filter_map(|change| match change {
            Change::Run(run) => Some(run.clone()),
            _ => None,
        });
        runs.collect()
    }

    pub(crate) fn states(&self) -> Vec<String> {
        self.history().iter().map(|run| run.state.to_string()).collect()
    }

    pub(crate) fn succeeded_times(&self) -> Vec<Timestamp> {
        self.history().iter().filter(|run| run.succeeded()).map(|run| run.scheduled_at).collect()
    }
}
