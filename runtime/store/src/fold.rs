//! Moving changes from the journal into pages.
//!
//! Blocks are deleted only once their rows are in pages, and the oldest go first. Whatever is left
//! of a journal therefore gives the same state over the pages, however far folding had come.

use std::sync::Arc;

use tickcell_model::Name;

use crate::{
    Store, StoreError, Table, Write,
    journal::{Journal, Segment},
    keys,
    page::{self, MAX_COMMIT_SIZE},
};

/// So that a commit that waits behind one of these waits no longer than for one of its own kind.
const DELETES_PER_COMMIT: usize = 128;

impl Store {
    /// The bytes that a tenant has written since [`fold`](Self::fold) last began.
    pub fn backlog(&self, tenant: &Name) -> usize {
        self.journals.lock().get(tenant).map_or(0, |journal| journal.backlog())
    }

    /// Folds all that has been committed. Call it every few seconds: nothing is lost without it,
    /// but reading and loading take more time and memory.
    pub fn fold(&self) -> Result<(), StoreError> {
        let _alone = self.folding.lock();
        let journals: Vec<_> = self.journals.lock().values().cloned().collect();
        let with_goal = |journal: Arc<Journal>| Some((journal.begin_folding()?, journal));
        let mut behind: Vec<_> = journals.into_iter().filter_map(with_goal).collect();
        // One tenant's damaged page must not leave the others' journals to grow.
        let mut damage = Ok(());
        while !behind.is_empty() {
            let (mut pending, mut folded) = (Pending::default(), Vec::new());
            for (goal, journal) in behind {
                match self.fold_oldest(&journal, &mut pending) {
                    Ok(segment) => {
                        folded.extend(segment.map(|it| (goal, journal, it.blocks.clone())))
                    }
                    Err(error @ StoreError::Damaged(_)) => damage = Err(error),
                    Err(error) => return Err(error),
                }
            }
            self.commit_pages(&mut pending)?;
            let spent = folded.iter().flat_map(|(_, journal, blocks)| {
                blocks.clone().map(|number| Write::delete(journal.key(number)))
            });
            for deletes in spent.collect::<Vec<_>>().chunks(DELETES_PER_COMMIT) {
                self.backend.commit(Table::Journal, deletes)?;
            }
            let go_on = |(goal, journal, blocks): (u64, Arc<Journal>, std::ops::Range<u64>)| {
                journal.forget_before(blocks.end);
                (blocks.end < goal).then_some((goal, journal))
            };
            behind = folded.into_iter().filter_map(go_on).collect();
        }
        damage
    }

    /// Deletes all that a tenant has, but for the entry that lists it. It must write no more.
    pub fn purge(&self, tenant: &Name) -> Result<(), StoreError> {
        let (start, end) = (keys::of_tenant(tenant, &[]), keys::end_of_tenant(tenant));
        for table in Table::ALL {
            loop {
                let (_alone, snapshot) = (self.folding.lock(), self.backend.snapshot(table)?);
                self.journals.lock().remove(tenant);
                let entries = snapshot.range(&*start..&*end)?.take(DELETES_PER_COMMIT);
                let deletes = entries.map(|entry| Ok(Write::delete(entry?.0)));
                match deletes.collect::<Result<Vec<_>, StoreError>>()? {
                    deletes if deletes.is_empty() => break,
                    deletes => self.backend.commit(table, &deletes)?,
                }
            }
        }
        Ok(())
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
            let mut writes = page::rewrite(&*pages, &journal.tenant, &mut changes)?;
            drop(pages);
            pending.size += page::commit_size(&writes);
            pending.writes.append(&mut writes);
            // The next step has to see this one's pages. Another tenant's need not.
            if !changes.is_empty() || pending.size >= MAX_COMMIT_SIZE {
                self.commit_pages(pending)?;
            }
        }
        Ok(Some(segment))
    }

    fn commit_pages(&self, pending: &mut Pending) -> Result<(), StoreError> {
        let Pending { writes, .. } = std::mem::take(pending);
        // Until it is reopened, nobody could read.
        self.backend.commit(Table::Pages, &writes).inspect_err(|_| {
            self.backend.reopen(Table::Pages).ok();
        })
    }
}

/// Pages that are yet to be committed.
#[derive(Default)]
struct Pending {
    writes: Vec<Write>,
    size: usize,
}
