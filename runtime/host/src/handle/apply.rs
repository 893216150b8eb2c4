use std::collections::BTreeMap;

use bytes::Bytes;
use tickcell_model::{
    Change, CodeHash, Declarations, FileError, MAX_MODULE_SIZE, ManifestFile, Refusal, Source,
    api::{Applied, Apply},
};

use crate::{Tenant, scheduler::blocking};

const MAX_SOURCE_BYTES: usize = 4096;

impl Tenant {
    /// Checks that a Wasm binary can run, and compiles it. Nothing is stored.
    pub async fn check_code(&self, code: Bytes) -> Result<CodeHash, Refusal> {
        if code.len() > MAX_MODULE_SIZE.bytes() {
            return Err(Refusal::invalid(format!("a module is limited to {MAX_MODULE_SIZE}")));
        }
        let (hash, code) = blocking(|| (CodeHash::of(&code), code)).await;
        self.shared().local.prepare(hash, code).await.map_err(Refusal::invalid)?;
        Ok(hash)
    }

    /// Checks, compiles and stores a Wasm binary. It becomes a module's version when a manifest
    /// that names it is applied.
    pub async fn upload(&self, code: Bytes) -> Result<CodeHash, Refusal> {
        let hash = self.check_code(code.clone()).await?;
        if !self.has_code(hash).await? {
            let store = self.shared().mailbox.ask(&self.name, move |tenancy, _| {
                tenancy.other_changes.push(Change::Code(hash, code));
                Ok(())
            });
            store.await?;
        }
        Ok(hash)
    }

    /// Applies all of a manifest, or none of it.
    pub async fn apply(
        &self,
        Apply { source, manifest, files }: Apply,
    ) -> Result<Applied, Refusal> {
        if source.as_str().len() > MAX_SOURCE_BYTES {
            return Err(Refusal::invalid(format!(
                "a source is limited to {MAX_SOURCE_BYTES} bytes"
            )));
        }
        let declarations = blocking(|| manifest.validate()).await?;
        let mut uploaded = BTreeMap::new();
        for (path, hash) in files {
            uploaded.extend(self.has_code(hash).await?.then_some((path, hash)));
        }
        self.declare(source, declarations, uploaded).await
    }

    /// Uploads the Wasm files that a manifest names, and applies it.
    pub async fn apply_file(&self, mut file: ManifestFile) -> Result<Applied, FileError> {
        let mut files = BTreeMap::new();
        for module in file.module_files() {
            let hash = self.upload(file.read_module(&module)?).await;
            files.insert(
                module.written.clone(),
                hash.map_err(|why| file.module_error(&module, why))?,
            );
        }
        let source = ManifestFile::source(file.document.path());
        let applied = self.declare(source, std::mem::take(&mut file.declarations), files).await;
        applied.map_err(|refusal| file.apply_error(&refusal))
    }

    /// Checks that the Wasm files that a manifest names can run. Nothing is stored.
    pub async fn check_file(&self, file: &ManifestFile) -> Result<(), FileError> {
        for module in file.module_files() {
            let checked = self.check_code(file.read_module(&module)?).await;
            checked.map_err(|why| file.module_error(&module, why))?;
        }
        Ok(())
    }

    async fn declare(
        &self,
        source: Source,
        declarations: Declarations,
        files: BTreeMap<String, CodeHash>,
    ) -> Result<Applied, Refusal> {
        self.engine(move |engine, now| Ok(engine.apply(&source, declarations, &files, now)?)).await
    }

    async fn has_code(&self, hash: CodeHash) -> Result<bool, Refusal> {
        self.read_store(move |store, tenant| store.has_code(tenant, hash)).await
    }
}
