use tickcell_model::{
    Key, Manifest, Refusal, Timestamp, TriggerSpec,
    api::{Backfill, IfExists, KeyQuery, Page, TriggerDetail},
};

use crate::Tenant;

impl Tenant {
    pub async fn triggers(&self, query: KeyQuery) -> Result<Page<TriggerDetail, Key>, Refusal> {
        self.engine(move |engine, _| Ok(engine.triggers(&query))).await
    }

    pub async fn trigger(&self, key: &Key) -> Result<TriggerDetail, Refusal> {
        let key = key.clone();
        self.engine(move |engine, _| engine.trigger(&key)).await
    }

    /// Adds a trigger for the stored job that it names. With [`IfExists::Replace`], this
    /// reschedules the trigger of that name.
    pub async fn add_trigger(
        &self,
        spec: TriggerSpec,
        if_exists: IfExists,
    ) -> Result<TriggerDetail, Refusal> {
        let submission =
            Self::lone(Manifest { triggers: vec![spec], ..Manifest::default() }, if_exists)?;
        let key = submission.declarations.triggers[0].key.clone();
        self.engine(move |engine, now| {
            engine.apply(submission, now).map_err(|problems| problems.of_lone())?;
            engine.trigger(&key)
        })
        .await
    }

    /// Its unfinished firings go on. A job that is not durable goes with its last trigger.
    pub async fn delete_trigger(&self, key: &Key) -> Result<(), Refusal> {
        let key = key.clone();
        self.engine(move |engine, now| engine.delete_trigger(&key, now)).await
    }

    /// Fires a trigger for each of its times in a past range, and returns those times.
    pub async fn backfill(&self, key: &Key, range: Backfill) -> Result<Vec<Timestamp>, Refusal> {
        let key = key.clone();
        self.engine(move |engine, now| engine.backfill(&key, range, now)).await
    }
}
