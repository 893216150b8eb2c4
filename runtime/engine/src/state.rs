//! A tenant's jobs, triggers and firings, and the indices that are derived from them.

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use tickcell_model::{
    Calendars, Change, Code, CodeHash, Firing, FiringId, JobDataMap, Key, KeyedFiring, ModuleRef,
    ModuleVersion, Name, PausedGroups, Phase, Progress, Retired, Rule, RunId, Schedule, Secret,
    Timestamp, Trigger, calendar_chain,
};

use crate::{
    Account,
    agenda::{Agenda, Lane, Turn, Work},
    entry::{JobEntry, TriggerEntry},
    per_job::PerJob,
    recover::is_on_last_try,
};

pub(crate) type Versions = BTreeMap<u32, CodeHash>;

#[derive(Clone, Default)]
pub(crate) struct State {
    pub(crate) account: Account,
    pub(crate) secrets: BTreeMap<Name, Arc<Secret>>,
    pub(crate) keyed_firings: BTreeMap<Arc<str>, KeyedFiring>,
    pub(crate) code: BTreeMap<CodeHash, Code>,
    /// What counts against the quota `stored`.
    pub(crate) weight: usize,
    /// The part of that which is waiting firings.
    pub(crate) waiting_weight: usize,
    pub(crate) context: JobDataMap,
    pub(crate) paused_groups: PausedGroups,
    pub(crate) calendars: Calendars,
    pub(crate) retired: BTreeMap<Key, Retired>,
    pub(crate) modules: BTreeMap<Name, Versions>,
    pub(crate) jobs: BTreeMap<Key, JobEntry>,
    pub(crate) triggers: BTreeMap<Key, TriggerEntry>,
    pub(crate) firings: BTreeMap<FiringId, Arc<Firing>>,
    pub(crate) running: BTreeMap<RunId, Arc<Firing>>,
    pub(crate) job_triggers: PerJob<Key>,
    pub(crate) job_firings: PerJob<FiringId>,
    /// The `after` triggers that follow each job.
    pub(crate) followers: PerJob<Key>,
    pub(crate) agenda: Agenda,
    /// These start one at a time, so they wait outside the agenda.
    pub(crate) waiting_last_tries: BTreeSet<FiringId>,
    pub(crate) running_last_tries: BTreeSet<FiringId>,
}

impl State {
    pub(crate) fn apply(&mut self, change: &Change) {
        let growth = self.growth(change);
        self.weight = self.weight.saturating_add_signed(growth);
        if matches!(change, Change::Firing(_) | Change::FiringEnded(_)) {
            self.waiting_weight = self.waiting_weight.saturating_add_signed(growth);
        }
        match change {
            Change::Tenant(tenant) => self.account.tenant = tenant.clone(),
            Change::Token(hash, token) => set(Arc::make_mut(&mut self.account.tokens), hash, token),
            Change::Secret(name, secret) => set(&mut self.secrets, name, secret),
            Change::KeyedFiring(key, keyed) => set(&mut self.keyed_firings, key, keyed),
            Change::Code(code) => set(&mut self.code, &code.hash, &Some(*code)),
            Change::CodeRemoved(code) => set(&mut self.code, &code.hash, &None),
            Change::ModuleRemoved(ModuleVersion { name, version, .. }) => {
                let versions = self.modules.entry(name.clone()).or_default();
                versions.remove(version);
                if versions.is_empty() {
                    self.modules.remove(name);
                }
            }
            Change::Module(ModuleVersion { name, version, hash }) => {
                self.modules.entry(name.clone()).or_default().insert(*version, *hash);
            }
            Change::Context(context) => self.context = context.clone(),
            Change::PausedGroups(groups) => self.paused_groups = groups.clone(),
            Change::Calendar(def) => {
                drop(self.calendars.insert(def.spec.name.clone(), def.clone()))
            }
            Change::CalendarRemoved(name) => drop(self.calendars.remove(name)),
            Change::Retired(key, retired) => set(&mut self.retired, key, retired),
            Change::Job(job) => {
                let entry =
                    self.jobs.entry(job.key.clone()).or_insert_with(|| JobEntry::new(job.clone()));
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
                    old.map_or((Progress::BLANK, None), |old| (old.progress, old.paused));
                self.insert_trigger(TriggerEntry { trigger: trigger.clone(), progress, paused });
            }
            Change::TriggerState { key, progress, paused } => {
                self.set_trigger_state(key, progress, *paused);
            }
            Change::TriggerRemoved(key) => drop(self.remove_trigger(key)),
            Change::Firing(firing) => self.set_firing(firing.id, Some(firing)),
            Change::FiringEnded(id) => self.set_firing(*id, None),
            Change::Tally(_)
            | Change::Usage(..)
            | Change::Audit(_)
            | Change::CodeChunk(..)
            | Change::Run(_)
            | Change::Log(..) => {}
        }
    }

    /// The version that `module` means at present.
    pub(crate) fn resolve(&self, module: &ModuleRef) -> Option<ModuleVersion> {
        resolve(self.modules.get(module.name())?, module)
    }

    /// A trigger's schedule with its calendar.
    pub(crate) fn schedule<'a>(&self, trigger: &'a Trigger) -> Cow<'a, Schedule> {
        schedule_among(trigger, &self.calendars)
    }

    /// Whether a trigger will never fire again.
    pub(crate) fn is_finished(&self, entry: &TriggerEntry, now: Timestamp) -> bool {
        let TriggerEntry { trigger, progress, .. } = entry;
        let is_spent = progress.is_spent(&trigger.schedule, now);
        progress.next.is_none()
            && match trigger.schedule.rule {
                Rule::OnDemand => is_spent,
                Rule::FixedDelay(_) => is_spent || !self.is_firing(trigger),
                _ => true,
            }
    }

    /// Whether a trigger has an unfinished firing.
    pub(crate) fn is_firing(&self, trigger: &Trigger) -> bool {
        self.firings_of(&trigger.job).any(|firing| firing.trigger.as_ref() == Some(&trigger.key))
    }

    pub(crate) fn triggers_of(&self, job: &Key) -> impl Iterator<Item = &TriggerEntry> {
        self.job_triggers.of(job).map(|key| &self.triggers[key])
    }

    pub(crate) fn firings_of(&self, job: &Key) -> impl Iterator<Item = &Arc<Firing>> {
        self.job_firings.of(job).map(|id| &self.firings[id])
    }

    fn insert_trigger(&mut self, entry: TriggerEntry) {
        let Trigger { key, job, spec, .. } = &*entry.trigger.clone();
        if let Some(followed) = &spec.after {
            self.followers.insert(followed, key.clone());
        }
        self.job_triggers.insert(job, key.clone());
        self.move_trigger_turn(job, None, entry.turn());
        self.triggers.insert(key.clone(), entry);
    }

    fn remove_trigger(&mut self, key: &Key) -> Option<TriggerEntry> {
        let entry = self.triggers.remove(key)?;
        if let Some(followed) = &entry.trigger.spec.after {
            self.followers.remove(followed, key.clone());
        }
        self.job_triggers.remove(&entry.trigger.job, key.clone());
        self.move_trigger_turn(&entry.trigger.job, entry.turn(), None);
        Some(entry)
    }

    fn set_trigger_state(&mut self, key: &Key, progress: &Progress, paused: Option<Timestamp>) {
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
                Phase::Resuming(_) => self.agenda.remove(Lane::Resuming, job, turn_of(old)),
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
                Phase::Resuming(_) if is_on_last_try(new) => {
                    self.waiting_last_tries.insert(id);
                }
                Phase::Queued => self.agenda.insert(Lane::Queued, job, turn_of(new)),
                Phase::Resuming(_) => self.agenda.insert(Lane::Resuming, job, turn_of(new)),
            }
        }
        entry.update_head(&mut self.agenda);
    }
}

fn set<K: Clone + Ord, V: Clone>(map: &mut BTreeMap<K, V>, key: &K, value: &Option<V>) {
    match value {
        Some(value) => map.insert(key.clone(), value.clone()),
        None => map.remove(key),
    };
}

fn turn_of(firing: &Firing) -> Turn {
    let at =
        if let Phase::Resuming(wait) = firing.phase { firing.since + wait } else { firing.since };
    Turn { at, priority: Reverse(firing.priority), work: Work::Firing(firing.id) }
}

pub(crate) fn schedule_among<'a>(trigger: &'a Trigger, calendars: &Calendars) -> Cow<'a, Schedule> {
    let Some(name) = &trigger.spec.calendar else { return Cow::Borrowed(&trigger.schedule) };
    // A calendar that is in use cannot be deleted, so this finds it.
    let calendar = calendar_chain(name, calendars).unwrap_or_default();
    Cow::Owned(Schedule { calendar, ..trigger.schedule.clone() })
}

pub(crate) fn resolve(versions: &Versions, module: &ModuleRef) -> Option<ModuleVersion> {
    let (&version, &hash) = match module.version() {
        Some(version) => versions.get_key_value(&version)?,
        None => versions.last_key_value()?,
    };
    Some(ModuleVersion { name: module.name().clone(), version, hash })
}
