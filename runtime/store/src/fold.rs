//! Moving changes from the journal into pages.
//!
//! Blocks are deleted only once their rows are in pages, and the oldest go first. Whatever is left
//! of a journal therefore gives the same state over the pages, however far folding had come.

use std::sync::Arc;

use tickcell_model::Name;

use crate::{
    Fence, Store, StoreError, Table, Write,
    journal::{Journal, Segment},
    keys,
    page::{self, MAX_COMMIT_SIZE},
};

/// So that a commit that waits behind one of these waits no longer than for one of its own kind.
const DELETES_PER_COMMIT: usize = 128;

/// How far a journal is to be folded.
struct Goal {
    journal: Arc<Journal>,
    end: u64,
    /// What that takes off its backlog.
    bytes: usize,
}

impl Store {
    /// About how many bytes a tenant has written that are not yet folded.
    pub fn backlog(&self, tenant: &Name) -> usize {
        self.journals.lock().get(tenant).map_or(0, |journal| journal.backlog())
    }

    /// Folds all that has been committed. Call it every few seconds: nothing is lost without it,
    /// but reading and loading take more time and memory.
    pub fn fold(&self) -> Result<(), StoreError> {
        let _alone = self.folding.lock();
        let journals: Vec<_> = self.journals.lock().values().cloned().collect();
        let goal = |journal: Arc<Journal>| {
            Some(Goal { bytes: journal.backlog(), end: journal.unfolded_end()?, journal })
        };
        self.mended(self.fold_to(journals.into_iter().filter_map(goal).collect()))
    }

    /// Deletes all that a tenant has, but for the entry that lists it. It must write no more.
    pub fn purge(&self, tenant: &Name) -> Result<(), StoreError> {
        let (fence, alone) = (self.fence(tenant)?, self.folding.lock());
        self.mended(self.delete_all(Table::Journal, tenant, fence))?;
        self.journals.lock().remove(tenant);
        drop(alone);
        self.mended(self.delete_all(Table::Pages, tenant, fence))
    }

    /// After an error of the disk's, nobody can read until the store is reopened.
    fn mended(&self, result: Result<(), StoreError>) -> Result<(), StoreError> {
        match result {
            Err(StoreError::Backend(_) | StoreError::Closed) => self.reopen().and(result),
            _ => result,
        }
    }

    fn delete_all(
        &self,
        table: Table,
        tenant: &Name,
        fence: Option<Fence>,
    ) -> Result<(), StoreError> {
        let (start, end) = (keys::of_tenant(tenant, &[]), keys::end_of_tenant(tenant));
        loop {
            let snapshot = self.backend.snapshot(table)?;
            let entries = snapshot.range(&*start..&*end)?.take(DELETES_PER_COMMIT);
            let deletes = entries.map(|entry| Ok(Write::delete(entry?.0).under(fence)));
            match deletes.collect::<Result<Vec<_>, StoreError>>()? {
                deletes if deletes.is_empty() => return Ok(()),
                deletes => self.backend.commit(table, &deletes)?,
            }
        }
    }

    fn fold_to(&self, mut goals: Vec<Goal>) -> Result<(), StoreError> {
        // One tenant's damaged page must not leave the others' journals to grow.
        let mut damage = Ok(());
        while !goals.is_empty() {
            let (mut pending, mut folded) = (Pending::default(), Vec::new());
            for goal in std::mem::take(&mut goals) {
                match self.fold_oldest(&goal.journal, &mut pending) {
                    Ok(Some(segment)) => folded.push((goal, segment.blocks.clone())),
                    Ok(None) => goal.journal.reduce_backlog(goal.bytes),
                    Err(error @ StoreError::Damaged(_)) => damage = Err(error),
                    Err(error) => return Err(error),
                }
            }
            self.commit_pages(&mut pending)?;
            let spent = folded.iter().flat_map(|(goal, blocks)| {
                blocks
                    .clone()
                    .map(|number| Write::delete(goal.journal.key(number)).under(goal.journal.fence))
            });
            for deletes in spent.collect::<Vec<_>>().chunks(DELETES_PER_COMMIT) {
                self.backend.commit(Table::Journal, deletes)?;
            }
            for (goal, blocks) in folded {
                goal.journal.forget_before(blocks.end);
                match blocks.end < goal.end {
                    true => goals.push(goal),
                    false => goal.journal.reduce_backlog(goal.bytes),
                }
            }
        }
        damage
    }

    fn fold_oldest(
        &self,
        journal: &Journal,
        pending: &mut Pending,
    ) -> Result<Option<Arc<Segment>>, StoreError> {
        let Some(segment) = journal.oldest(&*self.backend)? else { return Ok(None) };
        let mut changes = &segment.rows[..];
        while !changes.is_empty() {
            let pages = self.backend.snapshot(Table::Pages)?;
            let writes = page::rewrite(&*pages, &journal.tenant, &mut changes)?;
            drop(pages);
            pending.size += page::commit_size(&writes);
            pending.writes.extend(writes.into_iter().map(|write| write.under(journal.fence)));
            // The next step has to see this one's pages. Another tenant's need not.
            if !changes.is_empty() || pending.size >= MAX_COMMIT_SIZE {
                self.commit_pages(pending)?;
            }
        }
        Ok(Some(segment))
    }

    fn commit_pages(&self, pending: &mut Pending) -> Result<(), StoreError> {
        match std::mem::take(pending).writes {
            writes if writes.is_empty() => Ok(()),
            writes => self.backend.commit(Table::Pages, &writes),
        }
    }
}

/// Pages that are yet to be committed.
#[derive(Default)]
struct Pending {
    writes: Vec<Write>,
    size: usize,
}
