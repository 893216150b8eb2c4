use std::collections::BTreeMap;

use bytes::Bytes;
use tickcell_engine::{Engine, Submission};
use tickcell_model::{
    Change, CodeHash, Document, FileError, MAX_MODULE_SIZE, Manifest, ManifestFile, ModuleRef,
    ModuleVersion, Problems, Refusal, Source,
    api::{Applied, Apply, ApplyOptions, IfExists},
};

use crate::{Tenant, scheduler::blocking};

const MAX_SOURCE_BYTES: usize = 4096;

/// A copy of a tenant's jobs, on which to try several manifests in turn. Nothing is stored.
pub struct Rehearsal {
    tenant: Tenant,
    engine: Engine,
}

impl Tenant {
    /// Checks that a Wasm binary can run, and compiles it. Nothing is stored.
    pub async fn check_code(&self, code: Bytes) -> Result<CodeHash, Refusal> {
        if code.len() > MAX_MODULE_SIZE.bytes() {
            return Err(Refusal::invalid(format!("a module is limited to {MAX_MODULE_SIZE}")));
        }
        let (hash, code) = blocking(|| (CodeHash::of(&code), code)).await;
        self.shared.local.prepare(hash, code).await.map_err(Refusal::invalid)?;
        Ok(hash)
    }

    /// Checks, compiles and stores a Wasm binary. It becomes a module's version when a manifest
    /// that names it is applied.
    pub async fn upload(&self, code: Bytes) -> Result<CodeHash, Refusal> {
        let hash = self.check_code(code.clone()).await?;
        if !self.has_code(hash).await? {
            let store = self.tenancy(move |tenancy, _| {
                tenancy.other_changes.push(Change::Code(hash, code));
                Ok(())
            });
            store.await?;
        }
        Ok(hash)
    }

    /// Uploads a binary as a module's newest version, which jobs that name no version then run.
    pub async fn add_module(
        &self,
        name: &str,
        code: impl Into<Bytes>,
    ) -> Result<ModuleVersion, Refusal> {
        let name = ModuleRef::check_name(name).map_err(Refusal::invalid)?;
        let hash = self.upload(code.into()).await?;
        self.engine(move |engine, _| Ok(engine.add_module(name, hash))).await
    }

    /// Applies a manifest as if it were the file `path`, which need not exist.
    pub async fn apply_toml(&self, path: &str, manifest: &str) -> Result<Applied, FileError> {
        let document = Document::new(path, manifest);
        self.apply_file(blocking(|| ManifestFile::parse(document)).await?).await
    }

    /// Applies all of a manifest, or none of it.
    pub async fn apply(
        &self,
        Apply { source, manifest, files, options }: Apply,
    ) -> Result<Applied, Refusal> {
        if source.as_str().len() > MAX_SOURCE_BYTES {
            return Err(Refusal::invalid(format!(
                "a source is limited to {MAX_SOURCE_BYTES} bytes"
            )));
        }
        let declarations = blocking(|| manifest.validate()).await?;
        let mut uploaded = BTreeMap::new();
        for (path, hash) in files {
            let is_known = options.dry_run || self.has_code(hash).await?;
            uploaded.extend(is_known.then_some((path, hash)));
        }
        self.submit(Submission { source, declarations, files: uploaded, options }).await
    }

    /// Uploads the Wasm files that a manifest names, and applies it.
    pub async fn apply_file(&self, mut file: ManifestFile) -> Result<Applied, FileError> {
        let stores_code = !file.options.dry_run;
        let applied = self.submit(self.submission(&mut file, stores_code).await?).await;
        applied.map_err(|refusal| file.apply_error(&refusal))
    }

    /// Checks that the Wasm files that a manifest names can run. Nothing is stored.
    pub async fn check_modules(&self, file: &ManifestFile) -> Result<(), FileError> {
        self.modules_of(file, false).await.map(drop)
    }

    pub async fn rehearse(&self) -> Result<Rehearsal, Refusal> {
        let engine = self.engine(|engine, _| Ok(engine.clone())).await?;
        Ok(Rehearsal { tenant: self.clone(), engine })
    }

    /// For a manifest of one trigger or one calendar.
    pub(super) fn lone(manifest: Manifest, if_exists: IfExists) -> Result<Submission, Problems> {
        Ok(Submission {
            source: Source::API.into(),
            declarations: manifest.validate().map_err(Problems::of_lone)?,
            files: BTreeMap::new(),
            options: ApplyOptions { if_exists, ..ApplyOptions::default() },
        })
    }

    async fn submission(
        &self,
        file: &mut ManifestFile,
        stores_code: bool,
    ) -> Result<Submission, FileError> {
        Ok(Submission {
            source: ManifestFile::source(file.document.path()),
            files: self.modules_of(file, stores_code).await?,
            declarations: std::mem::take(&mut file.declarations),
            options: file.options.clone(),
        })
    }

    async fn modules_of(
        &self,
        file: &ManifestFile,
        stores_code: bool,
    ) -> Result<BTreeMap<String, CodeHash>, FileError> {
        let mut hashes = BTreeMap::new();
        for module in file.module_files() {
            let code = file.read_module(&module)?;
            let hash =
                if stores_code { self.upload(code).await } else { self.check_code(code).await };
            hashes.insert(
                module.written.clone(),
                hash.map_err(|why| file.upload_error(&module, &why))?,
            );
        }
        Ok(hashes)
    }

    async fn submit(&self, submission: Submission) -> Result<Applied, Refusal> {
        self.engine(|engine, now| Ok(engine.apply(submission, now)?)).await
    }

    async fn has_code(&self, hash: CodeHash) -> Result<bool, Refusal> {
        self.read_store(move |store, tenant| store.has_code(tenant, hash)).await
    }
}

impl Rehearsal {
    pub async fn apply_file(&mut self, mut file: ManifestFile) -> Result<Applied, FileError> {
        let submission = self.tenant.submission(&mut file, false).await?;
        let applied = self.engine.apply(submission, self.tenant.shared.clock.now());
        applied.map_err(|problems| file.apply_error(&problems.into()))
    }
}
