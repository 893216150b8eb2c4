//! A tenant's jobs, triggers and firings, and the indices that are derived from them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use tickcell_model::{
    Alert, Calendars, Change, Channel, Code, CodeHash, Firing, FiringId, Job, JobDataMap, Key,
    KeyedFiring, ModuleRef, ModuleVersion, Name, Pause, PausedGroups, Phase, Progress, Retired,
    Rule, RunId, Schedule, Secret, Timestamp, Trigger, calendar_chain,
};

use crate::{
    Account,
    agenda::{Agenda, Turn},
    entry::{JobEntry, TriggerEntry},
    few::Few,
    health::Healths,
    key_map::KeyMap,
    module::Users,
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
    pub(crate) channels: BTreeMap<Name, Arc<Channel>>,
    /// By their channel and their number.
    pub(crate) alerts: BTreeMap<(Name, u64), Arc<Alert>>,
    pub(crate) health: Healths,
    pub(crate) retired: BTreeMap<Key, Retired>,
    pub(crate) modules: BTreeMap<Name, Versions>,
    pub(crate) module_users: Users,
    pub(crate) jobs: KeyMap<JobEntry>,
    pub(crate) triggers: KeyMap<TriggerEntry>,
    /// How many jobs and triggers each group has.
    pub(crate) groups: BTreeMap<String, [usize; 2]>,
    pub(crate) firings: BTreeMap<FiringId, Arc<Firing>>,
    pub(crate) running: BTreeMap<RunId, Arc<Firing>>,
    /// For each firing that is split, how many of its shards have not ended.
    pub(crate) open_shards: BTreeMap<FiringId, u32>,
    /// The `after` triggers that follow each job.
    pub(crate) followers: BTreeMap<Key, Few<Key>>,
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
            Change::Pool(name, pool) => set(Arc::make_mut(&mut self.account.pools), name, pool),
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
            Change::Channel(name, channel) => set(&mut self.channels, name, channel),
            Change::Alert(channel, number, alert) => {
                set(&mut self.alerts, &(channel.clone(), *number), alert)
            }
            Change::Health(key, health) => self.health.set(key, health.as_ref()),
            Change::Retired(key, retired) => set(&mut self.retired, key, retired),
            Change::Job(job) if self.jobs.contains_key(&job.key) => {
                self.module_users.remove(&self.jobs[&job.key].job);
                self.module_users.add(job);
                self.change_job(&job.key, |entry| entry.job = job.clone());
            }
            Change::Job(job) => {
                self.jobs.insert(JobEntry::new(job.clone()));
                self.module_users.add(job);
                self.count_in_group(&job.key, [1, 0]);
            }
            Change::JobState(key, state) => {
                self.change_job(key, |entry| entry.set_state(state.clone()))
            }
            Change::JobData(key, data) => {
                if let Some(entry) = self.jobs.get_mut(key) {
                    entry.data = data.clone();
                }
            }
            Change::JobRemoved(key) => {
                if let Some(entry) = self.jobs.remove(key) {
                    self.module_users.remove(&entry.job);
                    self.count_in_group(key, [-1, 0]);
                }
            }
            Change::Trigger(trigger) => {
                let old = self.remove_trigger(&trigger.key);
                let (progress, paused) =
                    old.map_or((Progress::BLANK, None), |old| (old.progress, old.paused));
                self.insert_trigger(TriggerEntry { trigger: trigger.clone(), progress, paused });
            }
            Change::TriggerState { key, progress, paused } => {
                self.set_trigger_state(key, progress, paused.clone());
            }
            Change::TriggerRemoved(key) => drop(self.remove_trigger(key)),
            Change::Firing(firing) => self.set_firing(firing.id, Some(firing)),
            Change::FiringEnded(id) => self.set_firing(*id, None),
            Change::Tally(_)
            | Change::Usage(..)
            | Change::Activity(..)
            | Change::Audit(_)
            | Change::CodeChunk(..)
            | Change::Run(_)
            | Change::Log(..) => {}
        }
    }

    /// The version that a job would run at present. `None` if it has a handler.
    pub(crate) fn module_of(&self, job: &Job) -> Option<ModuleVersion> {
        let module = job.settings.module.as_ref()?;
        resolve(self.modules.get(module.name())?, module)
    }

    /// A trigger's schedule with its calendar.
    pub(crate) fn schedule(&self, trigger: &Trigger) -> Schedule {
        schedule_among(trigger, &self.calendars)
    }

    /// Whether a trigger will never fire again.
    pub(crate) fn is_finished(&self, entry: &TriggerEntry, now: Timestamp) -> bool {
        let TriggerEntry { trigger, progress, .. } = entry;
        if progress.next.is_some() {
            return false;
        }
        let schedule = trigger.schedule();
        match schedule.rule {
            Rule::OnDemand => progress.is_spent(&schedule, now),
            Rule::FixedDelay(_) => progress.is_spent(&schedule, now) || !self.is_firing(trigger),
            _ => true,
        }
    }

    /// The trigger that a job's firing names, unless its key has gone to another job since.
    pub(crate) fn own_trigger(&self, job: &Key, key: Option<&Key>) -> Option<&TriggerEntry> {
        self.triggers.get(key?).filter(|entry| entry.trigger.job == *job)
    }

    /// Whether a trigger has an unfinished firing.
    pub(crate) fn is_firing(&self, trigger: &Trigger) -> bool {
        self.firings_of(&trigger.job).any(|firing| firing.trigger.as_ref() == Some(&trigger.key))
    }

    pub(crate) fn trigger_keys_of(&self, job: &Key) -> impl Iterator<Item = &Key> {
        self.jobs.get(job).into_iter().flat_map(|entry| entry.triggers.iter())
    }

    pub(crate) fn triggers_of(&self, job: &Key) -> impl Iterator<Item = &TriggerEntry> {
        self.trigger_keys_of(job).map(|key| &self.triggers[key])
    }

    /// Without the shards that have ended.
    pub(crate) fn firings_of(&self, job: &Key) -> impl Iterator<Item = &Arc<Firing>> {
        self.jobs
            .get(job)
            .into_iter()
            .flat_map(JobEntry::firings)
            .map(|id| &self.firings[id])
            .filter(|firing| firing.phase != Phase::Joining)
    }

    fn change_job(&mut self, key: &Key, change: impl FnOnce(&mut JobEntry)) {
        if let Some(entry) = self.jobs.get_mut(key) {
            self.agenda.change(entry, change);
        }
    }

    fn count_in_group(&mut self, key: &Key, [jobs, triggers]: [isize; 2]) {
        let group = key.group();
        let counts = match self.groups.get_mut(group) {
            Some(counts) => counts,
            None => self.groups.entry(group.into()).or_default(),
        };
        *counts =
            [counts[0].saturating_add_signed(jobs), counts[1].saturating_add_signed(triggers)];
        if *counts == [0, 0] {
            self.groups.remove(group);
        }
    }

    fn insert_trigger(&mut self, entry: TriggerEntry) {
        let Trigger { key, job, .. } = &entry.trigger;
        if let Some(followed) = &entry.trigger.settings.after {
            self.followers.entry(followed.clone()).or_default().insert(key.clone());
        }
        self.change_job(job, |job| {
            job.triggers.insert(key.clone());
            move_turn(job, None, entry.turn());
        });
        self.count_in_group(key, [0, 1]);
        self.triggers.insert(entry);
    }

    fn remove_trigger(&mut self, key: &Key) -> Option<TriggerEntry> {
        let entry = self.triggers.remove(key)?;
        if let Some(followed) = &entry.trigger.settings.after
            && let Some(followers) = self.followers.get_mut(followed)
        {
            followers.remove(key);
            if followers.len() == 0 {
                self.followers.remove(followed);
            }
        }
        self.change_job(&entry.trigger.job, |job| {
            job.triggers.remove(key);
            move_turn(job, entry.turn(), None);
        });
        self.count_in_group(key, [0, -1]);
        Some(entry)
    }

    fn set_trigger_state(&mut self, key: &Key, progress: &Progress, paused: Option<Arc<Pause>>) {
        let Some(entry) = self.triggers.get_mut(key) else { return };
        let old = entry.turn();
        (entry.progress, entry.paused) = (progress.clone(), paused);
        let (job, new) = (entry.trigger.job.clone(), entry.turn());
        self.change_job(&job, |job| move_turn(job, old, new));
    }

    fn set_firing(&mut self, id: FiringId, new: Option<&Arc<Firing>>) {
        let old = match new {
            Some(firing) => self.firings.insert(id, firing.clone()),
            None => self.firings.remove(&id),
        };
        if let Some(old) = &old {
            self.waiting_last_tries.remove(&id);
            self.running_last_tries.remove(&id);
            old.run().and_then(|run| self.running.remove(&run));
        }
        if let Some(new) = new {
            self.running.extend(new.run().map(|run| (run, new.clone())));
            match new.phase {
                _ if !is_on_last_try(new) => false,
                Phase::Running { .. } => self.running_last_tries.insert(id),
                Phase::Resuming(_) => self.waiting_last_tries.insert(id),
                _ => false,
            };
        }
        let (old, new) = (old.as_deref(), new.map(Arc::as_ref));
        if let Some(firing) = new.or(old) {
            if let Some((whole, _)) = firing.shard {
                let is_open = |it: Option<&Firing>| {
                    u32::from(it.is_some_and(|it| it.phase != Phase::Joining))
                };
                let open = self.open_shards.get(&whole).unwrap_or(&0) + is_open(new) - is_open(old);
                set(&mut self.open_shards, &whole, &Some(open).filter(|open| *open > 0));
            }
            self.change_job(&firing.job, |job| job.replace_firing(old, new));
        }
    }
}

fn move_turn(job: &mut JobEntry, old: Option<Turn>, new: Option<Turn>) {
    old.into_iter().for_each(|turn| job.trigger_turns.remove(&turn));
    new.into_iter().for_each(|turn| job.trigger_turns.insert(turn));
}

fn set<K: Clone + Ord, V: Clone>(map: &mut BTreeMap<K, V>, key: &K, value: &Option<V>) {
    match value {
        Some(value) => map.insert(key.clone(), value.clone()),
        None => map.remove(key),
    };
}

pub(crate) fn schedule_among(trigger: &Trigger, calendars: &Calendars) -> Schedule {
    let Some(name) = &trigger.settings.calendar else { return trigger.schedule() };
    // A calendar that is in use cannot be deleted, so this finds it.
    Schedule { calendar: calendar_chain(name, calendars).unwrap_or_default(), ..trigger.schedule() }
}

pub(crate) fn resolve(versions: &Versions, module: &ModuleRef) -> Option<ModuleVersion> {
    let (&version, &hash) = match module.version() {
        Some(version) => versions.get_key_value(&version)?,
        None => versions.last_key_value()?,
    };
    Some(ModuleVersion { name: module.name().clone(), version, hash })
}
