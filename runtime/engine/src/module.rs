//! Modules, their versions, and the code behind them.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    time::Duration,
};

use bytes::Bytes;
use tickcell_model::{
    Change, Code, CodeHash, Job, Key, ModuleRef, ModuleVersion, Name, Refusal, Timestamp,
    api::{ModuleDetail, ModuleSummary, ModuleUser, VersionInfo},
    did_you_mean,
};

use crate::{Effect, Engine, entry::JobEntry, quota::check_count, state::Versions};

/// A module keeps this many to roll back to, and any older one that is in use.
const VERSIONS_KEPT: usize = 10;
/// How long code that was uploaded for a manifest waits for it.
const UNCLAIMED_CODE_LIFE: Duration = Duration::from_secs(3600);
const MAX_USERS_LISTED: usize = 100;

/// For each module, how many jobs name it, and some of those. All would take too much memory.
#[derive(Clone, Default)]
pub(crate) struct Users(BTreeMap<Name, (usize, BTreeSet<Key>)>);

impl Users {
    pub(crate) fn add(&mut self, job: &Job) {
        let Some(module) = &job.settings.module else { return };
        let (count, some) = self.0.entry(module.name().clone()).or_default();
        *count += 1;
        some.extend((some.len() < MAX_USERS_LISTED).then(|| job.key.clone()));
    }

    pub(crate) fn remove(&mut self, job: &Job) {
        let Some(name) = job.settings.module.as_ref().map(ModuleRef::name) else { return };
        let Some((count, some)) = self.0.get_mut(name) else { return };
        some.remove(&job.key);
        *count -= 1;
        if *count == 0 {
            self.0.remove(name);
        }
    }

    /// `None` if deletions have left too few of them.
    fn listed(&self, module: &Name) -> Option<Vec<&Key>> {
        let Some((count, some)) = self.0.get(module) else { return Some(Vec::new()) };
        (some.len() == MAX_USERS_LISTED.min(*count)).then(|| some.iter().collect())
    }
}

impl Engine {
    pub fn code(&self, hash: CodeHash) -> Option<Code> {
        self.state.code.get(&hash).copied()
    }

    /// Makes room for a binary, and returns it as it is stored so far.
    pub fn begin_code(
        &mut self,
        hash: CodeHash,
        size: u64,
        now: Timestamp,
    ) -> Result<Code, Refusal> {
        let known = self.code(hash);
        if known.is_none() {
            self.remove_unused_code(now);
            let (limit, has) = (self.state.quotas().modules, self.state.code.len());
            check_count("modules", limit, has, 1).map_err(Refusal::Conflict)?;
        }
        let code = Code {
            hash,
            size,
            uploaded_at: now,
            is_whole: known.is_some_and(|code| code.is_whole),
        };
        self.record_within_quota(Change::Code(code))?;
        Ok(code)
    }

    /// Stores the next chunk of what [`begin_code`](Self::begin_code) has made room for.
    pub fn add_chunk(&mut self, hash: CodeHash, index: u32, chunk: Bytes) -> Result<(), Refusal> {
        let code = self.code(hash).ok_or_else(removed_meanwhile)?;
        self.record(Change::CodeChunk(hash, index, chunk));
        if index + 1 == code.chunks().end {
            self.record(Change::Code(Code { is_whole: true, ..code }));
        }
        Ok(())
    }

    /// For an upload that is not to be finished.
    pub fn abandon_code(&mut self, hash: CodeHash) {
        if let Some(code) = self.code(hash).filter(|code| !code.is_whole) {
            self.remove_code(code);
        }
    }

    /// Makes the code a module's newest version, unless it is that already.
    pub fn add_module(&mut self, name: &Name, hash: CodeHash) -> Result<ModuleSummary, Refusal> {
        self.code(hash).filter(|code| code.is_whole).ok_or_else(removed_meanwhile)?;
        let newest = self.state.modules.get(name).and_then(Versions::last_key_value);
        if newest.is_none_or(|(_, known)| *known != hash) {
            let version = newest.map_or(1, |(version, _)| version + 1);
            self.record_within_quota(Change::Module(ModuleVersion {
                name: name.clone(),
                version,
                hash,
            }))?;
        }
        Ok(self.summary_of(name, &self.state.modules[name]))
    }

    /// Makes an earlier version's code the newest version. Without a number, that is the one from
    /// before the present code first came, so that rolling back again goes further back.
    pub fn roll_back(&mut self, name: &Name, to: Option<u32>) -> Result<ModuleDetail, Refusal> {
        let versions = self.versions(name)?;
        let hash = match to {
            Some(version) => version_in(versions, name, version)?.hash,
            None => {
                let present = versions.values().next_back();
                let earlier = versions.values().take_while(|&hash| Some(hash) != present).last();
                *earlier.ok_or_else(|| {
                    Refusal::Conflict(format!("{name} has no earlier version to go back to"))
                })?
            }
        };
        self.add_module(name, hash)?;
        self.module(name)
    }

    /// Deletes one version, or all. That is refused while a job or an unfinished firing uses it.
    pub fn delete_module(&mut self, name: &Name, version: Option<u32>) -> Result<(), Refusal> {
        let versions = self.versions(name)?;
        let numbers = version.map_or_else(|| versions.keys().copied().collect(), |one| vec![one]);
        let doomed = numbers.iter().map(|&number| version_in(versions, name, number));
        let doomed = doomed.collect::<Result<Vec<_>, _>>()?;
        if let Some((job, used)) =
            self.uses().find(|(_, used)| used.name == *name && numbers.contains(&used.version))
        {
            let used = used.to_ref();
            return Err(Refusal::Conflict(format!(
                "{used} is in use by the job {job}; change or delete that first"
            )));
        }
        // Its number would be given out again.
        if versions.len() > 1 && version == versions.keys().next_back().copied() {
            return Err(Refusal::Conflict(
                "the newest version goes only with the whole module; roll it back first".into(),
            ));
        }
        doomed.iter().for_each(|version| self.record(Change::ModuleRemoved(version.clone())));
        let hashes: HashSet<CodeHash> = doomed.iter().map(|version| version.hash).collect();
        self.remove_unclaimed_code(|code| hashes.contains(&code.hash));
        Ok(())
    }

    pub fn modules(&self) -> Vec<ModuleSummary> {
        self.state.modules.iter().map(|(name, versions)| self.summary_of(name, versions)).collect()
    }

    pub fn module(&self, name: &Name) -> Result<ModuleDetail, Refusal> {
        let versions = self.versions(name)?;
        let jobs = self.state.module_users.listed(name).unwrap_or_else(|| {
            let jobs = self.state.jobs.values().map(|entry| &entry.job);
            let users = jobs.filter(|job| job.settings.module.iter().any(|it| it.name() == name));
            users.map(|job| &job.key).take(MAX_USERS_LISTED).collect()
        });
        let user = |job: &Key| ModuleUser {
            job: job.clone(),
            pinned: self.state.jobs[job].job.settings.module.as_ref().and_then(ModuleRef::version),
        };
        Ok(ModuleDetail {
            summary: self.summary_of(name, versions),
            versions: versions
                .iter()
                .rev()
                .map(|(&version, &hash)| self.info(version, hash))
                .collect(),
            jobs: jobs.into_iter().map(user).collect(),
        })
    }

    /// Removes old versions that nothing uses, and then the code that no version has.
    pub(crate) fn remove_unused_code(&mut self, now: Timestamp) {
        let old = self.state.modules.iter().flat_map(|(name, versions)| {
            let old = versions.iter().rev().skip(VERSIONS_KEPT);
            old.map(|(&version, &hash)| ModuleVersion { name: name.clone(), version, hash })
        });
        let mut old: Vec<ModuleVersion> = old.collect();
        if !old.is_empty() {
            let used: BTreeSet<_> =
                self.uses().map(|(_, used)| (used.name, used.version)).collect();
            old.retain(|old| !used.contains(&(old.name.clone(), old.version)));
        }
        let freed: HashSet<CodeHash> = old.iter().map(|version| version.hash).collect();
        old.into_iter().for_each(|version| self.record(Change::ModuleRemoved(version)));
        let is_fresh = |code: &Code| now.since(code.uploaded_at) < UNCLAIMED_CODE_LIFE;
        self.remove_unclaimed_code(|code| freed.contains(&code.hash) || !is_fresh(code));
    }

    fn remove_unclaimed_code(&mut self, may_go: impl Fn(&Code) -> bool) {
        let claimed: HashSet<&CodeHash> =
            self.state.modules.values().flat_map(Versions::values).collect();
        let unclaimed = self.state.code.values().filter(|code| !claimed.contains(&code.hash));
        for code in unclaimed.copied().filter(may_go).collect::<Vec<_>>() {
            self.remove_code(code);
        }
    }

    fn remove_code(&mut self, code: Code) {
        self.record(Change::CodeRemoved(code));
        self.output.effects.push(Effect::CodeRemoved(code.hash));
    }

    /// Each job with the version that it would run, and with those of its unfinished firings.
    fn uses(&self) -> impl Iterator<Item = (&Key, ModuleVersion)> {
        let jobs = self
            .state
            .jobs
            .values()
            .filter_map(|JobEntry { job, .. }| Some((&job.key, self.state.module_of(job)?)));
        jobs.chain(
            self.state
                .firings
                .values()
                .filter_map(|firing| Some((&firing.job, firing.module.clone()?))),
        )
    }

    fn versions(&self, name: &Name) -> Result<&Versions, Refusal> {
        self.state.modules.get(name).ok_or_else(|| {
            let known = self.state.modules.keys().map(Name::as_str);
            let hint = did_you_mean(name.as_str(), known, "list them to see which there are");
            Refusal::NotFound(format!("no module is named {:?}; {hint}", name.as_str()))
        })
    }

    fn summary_of(&self, name: &Name, versions: &Versions) -> ModuleSummary {
        let (&version, &hash) =
            versions.last_key_value().expect("a module goes with its last version");
        ModuleSummary { name: name.clone(), newest: self.info(version, hash) }
    }

    fn info(&self, version: u32, hash: CodeHash) -> VersionInfo {
        let (bytes, uploaded_at) =
            self.code(hash).map_or((0, Timestamp::MIN), |code| (code.size, code.uploaded_at));
        VersionInfo { version, hash, bytes, uploaded_at }
    }
}

fn version_in(versions: &Versions, name: &Name, version: u32) -> Result<ModuleVersion, Refusal> {
    let hash = versions
        .get(&version)
        .ok_or_else(|| Refusal::NotFound(format!("{name}@{version} does not exist")))?;
    Ok(ModuleVersion { name: name.clone(), version, hash: *hash })
}

fn removed_meanwhile() -> Refusal {
    Refusal::Conflict("its code was deleted during the upload; upload it again".into())
}
