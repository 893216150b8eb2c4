//! Uploading code, and the modules that it becomes.

use std::{
    env,
    io::{self, Read, Seek, SeekFrom, Write},
    sync::Arc,
};

use bytes::Bytes;
use parking_lot::Mutex;
use tempfile::SpooledTempFile;
use tickcell_model::{
    Code, CodeHash, CodeHasher, MAX_MODULE_SIZE, ModuleRef, Name, Refusal, Role, Size,
    api::{ModuleDetail, ModuleSummary},
};
use tickcell_sandbox::{Keep, ModuleError};
use tokio::sync::OwnedSemaphorePermit;

use super::Deed;
use tickcell_sandbox::blocking;

use crate::{
    Tenant,
    mailbox::{Effort, unavailable},
};

/// A larger upload waits in a temporary file.
const MAX_IN_MEMORY: Size = Size::mib(2);

/// A Wasm binary that is on its way in. A tenant has one at a time.
pub struct Upload {
    tenant: Tenant,
    file: Spool,
    hasher: CodeHasher,
    size: u64,
    _turn: Option<OwnedSemaphorePermit>,
}

#[derive(Clone)]
struct Spool(Arc<Mutex<SpooledTempFile>>);

impl Tenant {
    /// Waits until the tenant's earlier uploads are done.
    pub async fn begin_upload(&self) -> Result<Upload, Refusal> {
        self.require(Role::Admin)?;
        let turn = self.resident.upload_turn.clone().acquire_owned().await.ok();
        let folder = self.shared.data_dir.clone().unwrap_or_else(env::temp_dir);
        let file =
            Spool(Arc::new(tempfile::spooled_tempfile_in(MAX_IN_MEMORY.bytes(), folder).into()));
        Ok(Upload {
            tenant: self.clone(),
            file,
            hasher: CodeHasher::default(),
            size: 0,
            _turn: turn,
        })
    }

    /// Checks that a Wasm binary can run. Nothing is stored.
    pub async fn check_code(&self, code: Bytes) -> Result<CodeHash, Refusal> {
        self.upload_of(code).await?.check().await
    }

    /// Checks, compiles and stores a Wasm binary. It becomes a module's version when a manifest
    /// that names it is applied, and is removed if none is within an hour.
    pub async fn upload(&self, code: Bytes) -> Result<CodeHash, Refusal> {
        self.upload_of(code).await?.store().await
    }

    /// Uploads a binary as a module's newest version, which jobs that name no version then run.
    pub async fn add_module(
        &self,
        name: &str,
        code: impl Into<Bytes>,
    ) -> Result<ModuleSummary, Refusal> {
        let name = ModuleRef::check_name(name).map_err(Refusal::invalid)?;
        self.upload_of(code.into()).await?.store_as(name).await
    }

    pub async fn modules(&self) -> Result<Vec<ModuleSummary>, Refusal> {
        self.read_all(|engine| Ok(engine.modules())).await
    }

    pub async fn module(&self, name: &Name) -> Result<ModuleDetail, Refusal> {
        let name = name.clone();
        self.read_all(move |engine| engine.module(&name)).await
    }

    /// Makes an earlier version's code the newest version. Without a number, that is the one from
    /// before the present code first came. A job that is pinned to a version stays there.
    pub async fn roll_back(&self, name: &Name, to: Option<u32>) -> Result<ModuleDetail, Refusal> {
        let (deed, name) =
            (Deed::admin("module rollback", versioned(name, to)).heavy(), name.clone());
        self.change(deed, move |engine, _| engine.roll_back(&name, to)).await
    }

    /// Deletes one version, or all. That is refused while a job or an unfinished firing uses it.
    pub async fn delete_module(&self, name: &Name, version: Option<u32>) -> Result<(), Refusal> {
        let (deed, name) =
            (Deed::admin("module delete", versioned(name, version)).heavy(), name.clone());
        self.change(deed, move |engine, _| engine.delete_module(&name, version)).await
    }

    async fn upload_of(&self, code: Bytes) -> Result<Upload, Refusal> {
        self.begin_upload().await?.add(code).await
    }
}

fn versioned(name: &Name, version: Option<u32>) -> ModuleRef {
    ModuleRef::Uploaded { name: name.clone(), version }
}

impl Upload {
    pub async fn add(mut self, part: Bytes) -> Result<Self, Refusal> {
        self.size += part.len() as u64;
        if self.size > MAX_MODULE_SIZE.0 {
            return Err(Refusal::invalid(format!("a module is limited to {MAX_MODULE_SIZE}")));
        }
        blocking(move || {
            self.hasher.add(&part);
            let written = self.file.0.lock().write_all(&part);
            written.map(|()| self).map_err(unavailable)
        })
        .await
    }

    /// Checks that it can run. Nothing is stored.
    pub async fn check(mut self) -> Result<CodeHash, Refusal> {
        let hash = std::mem::take(&mut self.hasher).finish();
        // No quota would count what a token's dry runs left in the cache.
        self.compile(hash, self.tenant.token().map_or(Keep::Yes, |_| Keep::No)).await.map(|()| hash)
    }

    /// Checks, compiles and stores it, and goes on with that if the caller gives up.
    pub async fn store(mut self) -> Result<CodeHash, Refusal> {
        let hash = std::mem::take(&mut self.hasher).finish();
        let store = tokio::spawn(async move {
            let stored = self.try_to_store(hash).await;
            if stored.is_err() {
                let abandon = self.tenant.shared.mailbox.ask(
                    &self.tenant.resident,
                    Effort::Light,
                    move |tenancy, _| {
                        tenancy.engine.abandon_code(hash);
                        Ok(())
                    },
                );
                abandon.await.ok();
            }
            stored
        });
        store.await.map_err(unavailable)?.map(|()| hash)
    }

    /// Like [`store`](Self::store), and makes it the newest version of a module.
    pub async fn store_as(self, name: Name) -> Result<ModuleSummary, Refusal> {
        ModuleRef::check_name(name.as_str()).map_err(Refusal::invalid)?;
        let (tenant, hash) = (self.tenant.clone(), self.store().await?);
        let deed = Deed::admin("module upload", format_args!("{name}, {hash}"));
        tenant.change(deed, move |engine, _| engine.add_module(&name, hash)).await
    }

    async fn try_to_store(&self, hash: CodeHash) -> Result<(), Refusal> {
        let (tenant, size) = (&self.tenant, self.size);
        // The quotas come first, as they are quicker to check.
        let code = tenant
            .ask(Role::Admin, Effort::Heavy, move |tenancy, now| {
                tenancy.engine.begin_code(hash, size, now)
            })
            .await?;
        self.compile(hash, Keep::Yes).await?;
        for index in code.chunks().filter(|_| !code.is_whole) {
            let (file, length) = (self.file.clone(), Code::CHUNK_SIZE.0);
            let chunk = blocking(move || file.read(u64::from(index) * length, length))
                .await
                .map_err(unavailable)?;
            tenant
                .ask(Role::Admin, Effort::Light, move |tenancy, _| {
                    tenancy.engine.add_chunk(hash, index, chunk.into())
                })
                .await?;
        }
        Ok(())
    }

    async fn compile(&self, hash: CodeHash, keep: Keep) -> Result<(), Refusal> {
        let (Tenant { shared, resident, .. }, file) = (&self.tenant, self.file.clone());
        let read = blocking(move || file.read(0, u64::MAX).map_err(|error| error.to_string()));
        shared.local.prepare(&resident.share, hash, keep, read).await.map(drop).map_err(|error| {
            match error {
                ModuleError::Unavailable(why) => Refusal::Unavailable(why),
                error => Refusal::invalid(error),
            }
        })
    }
}

impl Spool {
    fn read(&self, start: u64, length: u64) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (self.0.lock(), Vec::new());
        file.seek(SeekFrom::Start(start))?;
        (&mut *file).take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
