use std::collections::BTreeMap;

use tickcell_engine::{Engine, Submission};
use tickcell_model::{
    CodeHash, Declarations, Document, FileError, Manifest, ManifestFile, Problems, Quotas, Refusal,
    Role, Zone,
    api::{Applied, Apply, ApplyOptions, IfExists},
};

use super::Deed;
use tickcell_sandbox::blocking;

use crate::Tenant;

const MAX_SOURCE_BYTES: usize = 4096;
/// So few objects take less time than the way to another thread and back.
const MAX_VALIDATED_IN_PLACE: usize = 4;

/// A copy of a tenant's jobs, on which to try several manifests in turn. Nothing is stored.
pub struct Rehearsal {
    tenant: Tenant,
    engine: Engine,
}

impl Tenant {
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
        self.require(Role::Admin)?;
        if source.as_str().len() > MAX_SOURCE_BYTES {
            return Err(Refusal::invalid(format!(
                "a source is limited to {MAX_SOURCE_BYTES} bytes"
            )));
        }
        let declarations = self.validate(manifest).await?;
        self.submit(Submission { source, declarations, files, options, keeps_triggers: false })
            .await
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
        Ok(Rehearsal {
            tenant: self.clone(),
            engine: self.read_all(|engine| Ok(engine.clone())).await?,
        })
    }

    /// For what is added by a call of its own, and not through a manifest.
    pub(super) async fn by_a_call(
        &self,
        source: &str,
        manifest: Manifest,
        if_exists: IfExists,
    ) -> Result<Submission, Problems> {
        Ok(Submission {
            source: source.into(),
            declarations: self.validate(manifest).await?,
            files: BTreeMap::new(),
            options: ApplyOptions { if_exists, ..ApplyOptions::default() },
            keeps_triggers: false,
        })
    }

    async fn validate(&self, mut manifest: Manifest) -> Result<Declarations, Problems> {
        self.check_size(&manifest)?;
        manifest.fill_in_zone(&self.resident.tenant().settings.zone);
        match manifest.object_count() {
            ..=MAX_VALIDATED_IN_PLACE => manifest.validate(),
            _ => blocking(|| manifest.validate()).await,
        }
    }

    fn check_size(&self, manifest: &Manifest) -> Result<(), Problems> {
        let (limit, mut problems) = (self.quotas().manifest_objects, Problems::default());
        if manifest.object_count() > limit {
            problems
                .add(Default::default(), Quotas::exceeded("manifest_objects", limit, "split it"));
        }
        problems.or(())
    }

    async fn submission(
        &self,
        file: &mut ManifestFile,
        stores_code: bool,
    ) -> Result<Submission, FileError> {
        let declarations = match self.resident.tenant().settings.zone == Zone::UTC {
            true => {
                self.check_size(&file.manifest).map(|()| std::mem::take(&mut file.declarations))
            }
            false => self.validate(file.manifest.clone()).await,
        };
        Ok(Submission {
            source: ManifestFile::source(file.document.path()),
            declarations: declarations.map_err(|problems| file.apply_error(&problems.into()))?,
            files: self.modules_of(file, stores_code).await?,
            options: file.options.clone(),
            keeps_triggers: false,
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

    async fn submit(&self, mut submission: Submission) -> Result<Applied, Refusal> {
        self.change(Deed::admin("apply", &submission.source).heavy(), |engine, now| {
            if !submission.options.dry_run {
                submission
                    .files
                    .retain(|_, hash| engine.code(*hash).is_some_and(|code| code.is_whole));
            }
            Ok(engine.apply(submission, now)?)
        })
        .await
    }
}

impl Rehearsal {
    pub async fn apply_file(&mut self, mut file: ManifestFile) -> Result<Applied, FileError> {
        let submission = self.tenant.submission(&mut file, false).await?;
        let applied = self.engine.apply(submission, self.tenant.shared.clock.now());
        applied.map_err(|problems| file.apply_error(&problems.into()))
    }
}
