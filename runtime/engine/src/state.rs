//! A tenant's jobs, triggers and firings, and the indices that are derived from them.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use tickcell_model::{
    Change, CodeHash, Firing, FiringId, Job, JobDataMap, JobState, Key, ModuleRef, ModuleVersion,
    Name, Overlap, Phase, Progress, RunId, Trigger,
};

use crate::{
    agenda::{Agenda, Lane, Turn, Work},
    per_job::PerJob,
    recover::is_on_last_try,
};

pub(crate) type Versions = BTreeMap<u32, CodeHash>;

#[derive(Default)]
pub(crate) struct State {
    pub(crate) modules: BTreeMap<Name, Versions>,
    pub(crate) jobs: BTreeMap<Key, JobEntry>,
    pub(crate) triggers: BTreeMap<Key, TriggerEntry>,
    pub(crate) firings: BTreeMap<FiringId, Arc<Firing>>,
    pub(crate) running: BTreeMap<RunId, Arc<Firing>>,
    pub(crate) job_triggers: PerJob<Key>,
    pub(crate) job_firings: PerJob<FiringId>,
    pub(crate) agenda: Agenda,
    /// These start one at a time, so they wait outside the agenda.
    pub(crate) waiting_last_tries: BTreeSet<FiringId>,
    pub(crate) running_last_tries: BTreeSet<FiringId>,
}

pub(crate) struct JobEntry {
    pub(crate) job: Arc<Job>,
    pub(crate) state: JobState,
    pub(crate) data: JobDataMap,
    /// Unfinished firings that have had a run.
    pub(crate) begun: u32,
    /// Unfinished firings that have had none.
    pub(crate) queued: u32,
    head: Option<Turn>,
}

#[derive(Clone)]
pub(crate) struct TriggerEntry {
    pub(crate) trigger: Arc<Trigger>,
    pub(crate) progress: Progress,
    pub(crate) paused: bool,
}

impl JobEntry {
    pub(crate) fn has_room(&self) -> bool {
        self.job.spec.overlap == Overlap::Allow || self.begun == 0
    }

    fn count_of(&mut self, phase: Phase) -> &mut u32 {
        if phase == Phase::Queued { &mut self.queued } else { &mut self.begun }
    }

    fn update_head(&mut self, agenda: &mut Agenda) {
        let (active, has_room) = (!self.state.paused, self.has_room());
        let lanes = [
            (Lane::Triggers, active && has_room),
            (Lane::Queued, has_room),
            (Lane::Resuming, active),
        ];
        let open = lanes.into_iter().filter_map(|(lane, is_open)| is_open.then_some(lane));
        agenda.update_head(&self.job.key, &mut self.head, open);
    }
}

impl TriggerEntry {
    fn turn(&self) -> Option<Turn> {
        Some(Turn {
            at: self.progress.next.filter(|_| !self.paused)?,
            priority: Reverse(self.trigger.spec.priority()),
            work: Work::Trigger(self.trigger.key.clone()),
        })
    }

    pub(crate) fn into_change(self) -> Change {
        let Self { trigger, progress, paused } = self;
        Change::TriggerState { key: trigger.key.clone(), progress, paused }
    }
}

impl State {
    pub(crate) fn apply(&mut self, change: &Change) {
        match change {
            Change::Module(ModuleVersion { name, version, hash }) => {
                self.modules.entry(name.clone()).or_default().insert(*version, *hash);
            }
            Change::Job(job) => {
                let entry = self.jobs.entry(job.key.clone()).or_insert_with(|| JobEntry {
                    job: job.clone(),
                    state: JobState::default(),
                    data: JobDataMap::default(),
                    begun: 0,
                    queued: 0,
                    head: None,
                });
                entry.job = job.clone();
                entry.update_head(&mut self.agenda);
            }
            Change::JobState(key, state) => {
                if let Some(entry) = self.jobs.get_mut(key)
                    && std::mem::replace(&mut entry.state, *state).paused != state.paused
                {
                    entry.update_head(&mut self.agenda);
                }
            }
            Change::JobData(key, data) => {
                if let Some(entry) = self.jobs.get_mut(key) {
                    entry.data = data.clone();
                }
            }
            Change::JobRemoved(key) => drop(self.jobs.remove(key)),
            Change::Trigger(trigger) => {
                let old = self.remove_trigger(&trigger.key);
                let (progress, paused) =
                    old.map_or((Progress::BLANK, false), |old| (old.progress, old.paused));
                self.insert_trigger(TriggerEntry { trigger: trigger.clone(), progress, paused });
            }
            Change::TriggerState { key, progress, paused } => {
                self.set_trigger_state(key, progress, *paused);
            }
            Change::TriggerRemoved(key) => drop(self.remove_trigger(key)),
            Change::Firing(firing) => self.set_firing(firing.id, Some(firing)),
            Change::FiringEnded(id) => self.set_firing(*id, None),
            Change::Tally(_) | Change::Code(..) | Change::Run(_) | Change::Log(..) => {}
        }
    }

    /// The version that `module` means at present.
    pub(crate) fn resolve(&self, module: &ModuleRef) -> Option<ModuleVersion> {
        resolve(self.modules.get(module.name())?, module)
    }

    pub(crate) fn triggers_of(&self, job: &Key) -> impl Iterator<Item = &TriggerEntry> {
        self.job_triggers.of(job).map(|key| &self.triggers[key])
    }

    pub(crate) fn firings_of(&self, job: &Key) -> impl Iterator<Item = &Arc<Firing>> {
        self.job_firings.of(job).map(|id| &self.firings[id])
    }

    fn insert_trigger(&mut self, entry: TriggerEntry) {
        let Trigger { key, job, .. } = &*entry.trigger.clone();
        self.job_triggers.insert(job, key.clone());
        self.move_trigger_turn(job, None, entry.turn());
        self.triggers.insert(key.clone(), entry);
    }

    fn remove_trigger(&mut self, key: &Key) -> Option<TriggerEntry> {
        let entry = self.triggers.remove(key)?;
        self.job_triggers.remove(&entry.trigger.job, key.clone());
        self.move_trigger_turn(&entry.trigger.job, entry.turn(), None);
        Some(entry)
    }

    fn set_trigger_state(&mut self, key: &Key, progress: &Progress, paused: bool) {
        let Some(entry) = self.triggers.get_mut(key) else { return };
        let old = entry.turn();
        (entry.progress, entry.paused) = (progress.clone(), paused);
        let (job, new) = (entry.trigger.job.clone(), entry.turn());
        self.move_trigger_turn(&job, old, new);
    }

    fn move_trigger_turn(&mut self, job: &Key, old: Option<Turn>, new: Option<Turn>) {
        if let Some(turn) = old {
            self.agenda.remove(Lane::Triggers, job, turn);
        }
        if let Some(turn) = new {
            self.agenda.insert(Lane::Triggers, job, turn);
        }
        if let Some(entry) = self.jobs.get_mut(job) {
            entry.update_head(&mut self.agenda);
        }
    }

    fn set_firing(&mut self, id: FiringId, new: Option<&Arc<Firing>>) {
        let old = match new {
            Some(firing) => self.firings.insert(id, firing.clone()),
            None => self.firings.remove(&id),
        };
        let Some(job) = new.or(old.as_ref()).map(|firing| &firing.job) else { return };
        let Some(entry) = self.jobs.get_mut(job) else { return };

        if let Some(old) = &old {
            *entry.count_of(old.phase) -= 1;
            self.job_firings.remove(job, id);
            self.waiting_last_tries.remove(&id);
            self.running_last_tries.remove(&id);
            match old.phase {
                Phase::Running { run, .. } => drop(self.running.remove(&run)),
                Phase::Queued => self.agenda.remove(Lane::Queued, job, turn_of(old)),
                Phase::Resuming => self.agenda.remove(Lane::Resuming, job, turn_of(old)),
            }
        }
        if let Some(new) = new {
            *entry.count_of(new.phase) += 1;
            self.job_firings.insert(job, id);
            match new.phase {
                Phase::Running { run, .. } => {
                    self.running.insert(run, new.clone());
                    self.running_last_tries.extend(is_on_last_try(new).then_some(id));
                }
                Phase::Resuming if is_on_last_try(new) => drop(self.waiting_last_tries.insert(id)),
                Phase::Queued => self.agenda.insert(Lane::Queued, job, turn_of(new)),
                Phase::Resuming => self.agenda.insert(Lane::Resuming, job, turn_of(new)),
            }
        }
        entry.update_head(&mut self.agenda);
    }
}

fn turn_of(firing: &Firing) -> Turn {
    Turn { at: firing.since, priority: Reverse(firing.priority), work: Work::Firing(firing.id) }
}

pub(crate) fn resolve(versions: &Versions, module: &ModuleRef) -> Option<ModuleVersion> {
    let (&version, &hash) = match module.version() {
        Some(version) => versions.get_key_value(&version)?,
        None => versions.last_key_value()?,
    };
    Some(ModuleVersion { name: module.name().clone(), version, hash })
}
