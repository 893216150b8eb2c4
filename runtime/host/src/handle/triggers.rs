use tickcell_model::{
    Key, Manifest, Name, Problems, Refusal, Source, Timestamp, TriggerSpec,
    api::{Backfill, BatchAdded, IfExists, KeyQuery, Page, Preview, TriggerDetail},
};

use super::Deed;
use tickcell_sandbox::blocking;

use crate::Tenant;

impl Tenant {
    pub async fn triggers(&self, query: KeyQuery) -> Result<Page<TriggerDetail, Key>, Refusal> {
        self.read(move |engine, _| Ok(engine.triggers(&query))).await
    }

    pub async fn trigger(&self, key: &Key) -> Result<TriggerDetail, Refusal> {
        let key = key.clone();
        self.read(move |engine, _| engine.trigger(&key)).await
    }

    /// Adds a trigger for the stored job that it names. With [`IfExists::Replace`], this
    /// reschedules the trigger of that name.
    pub async fn add_trigger(
        &self,
        spec: TriggerSpec,
        if_exists: IfExists,
    ) -> Result<TriggerDetail, Refusal> {
        let manifest = Manifest { triggers: vec![spec], ..Manifest::default() };
        let submission =
            self.by_a_call(Source::API, manifest, if_exists).await.map_err(Problems::of_lone)?;
        let key = submission.declarations.triggers[0].key.clone();
        let action = if if_exists == IfExists::Replace { "trigger put" } else { "trigger add" };
        self.change(Deed::admin(action, &key).heavy(), move |engine, now| {
            let is_taken = if_exists == IfExists::Fail && engine.trigger(&key).is_ok();
            engine
                .apply(submission, now)
                .map_err(|problems| super::refusal_of_one(problems, is_taken))?;
            engine.trigger(&key)
        })
        .await
    }

    /// The first times of a trigger that would be added now. Its `job` need not exist.
    pub async fn preview(&self, spec: TriggerSpec, count: usize) -> Result<Preview, Refusal> {
        let job = Some(Key::new(&Name::DEFAULT_GROUP, &Name::DEFAULT_GROUP));
        let manifest =
            Manifest { triggers: vec![TriggerSpec { job, ..spec }], ..Manifest::default() };
        let submission = self.by_a_call(Source::API, manifest, IfExists::Fail).await;
        let trigger = submission.map_err(Problems::of_lone)?.declarations.triggers.remove(0);
        let name = trigger.spec.calendar.clone();
        let (calendars, now) =
            self.read(move |engine, now| Ok((engine.bases(name.as_ref()), now))).await?;
        blocking(move || {
            let schedule = trigger.new_schedule_among(&calendars, now);
            let schedule = schedule.map_err(|problem| Problems::from(problem).of_lone())?;
            Ok(Preview {
                times: schedule.times_after(now).take(count).collect(),
                spec: trigger.spec,
            })
        })
        .await
    }

    /// Adds all of them in one commit, or none. One that is there already, as it is given, is left
    /// as it is, so a batch can be sent again.
    pub async fn add_triggers(
        &self,
        triggers: Vec<TriggerSpec>,
        if_exists: IfExists,
    ) -> Result<BatchAdded, Refusal> {
        let manifest = Manifest { triggers, ..Manifest::default() };
        let submission = self.by_a_call(Source::API, manifest, if_exists).await?;
        let keys: Vec<Key> =
            submission.declarations.triggers.iter().map(|trigger| trigger.key.clone()).collect();
        let deed = Deed::admin("trigger add", format_args!("a batch of {}", keys.len())).heavy();
        let applied = self.change(deed, |engine, now| Ok(engine.apply(submission, now)?));
        Ok(BatchAdded { unchanged: applied.await?.unchanged, keys })
    }

    /// Its unfinished firings go on. A job that is not durable goes with its last trigger.
    pub async fn delete_trigger(&self, key: &Key) -> Result<(), Refusal> {
        let key = key.clone();
        self.change(Deed::admin("trigger delete", &key), move |engine, now| {
            engine.delete_trigger(&key, now)
        })
        .await
    }

    /// Fires a trigger for each of its times in a past range, and returns those times.
    pub async fn backfill(&self, key: &Key, range: Backfill) -> Result<Vec<Timestamp>, Refusal> {
        let key = key.clone();
        let deed =
            Deed::operate("trigger backfill", format_args!("{key}, from {}", range.from)).heavy();
        self.change(deed, move |engine, now| engine.backfill(&key, range, now)).await
    }

    /// For a guest, which cannot take over another's trigger.
    pub(crate) async fn add_own_trigger(
        &self,
        source: Source,
        spec: TriggerSpec,
    ) -> Result<Key, Refusal> {
        let deed = Deed::admin(
            "trigger add",
            format_args!("for {}", spec.job.as_ref().map_or("", Key::as_str)),
        );
        self.change(deed, |engine, now| engine.add_own_trigger(source, spec, now)).await
    }
}
