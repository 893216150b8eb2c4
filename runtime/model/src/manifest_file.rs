use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use bytes::Bytes;

use crate::{
    Declarations, Document, FieldPath, FileError, Manifest, ModuleRef, Refusal, Size, Source,
    api::ApplyOptions, document::read_at_most,
};

/// Several times the size of a job that carries a Python interpreter.
pub const MAX_MODULE_SIZE: Size = Size::mib(128);

/// A manifest that was read from disk, and is valid as far as can be told without its modules.
#[derive(Debug)]
pub struct ManifestFile {
    pub document: Document,
    pub manifest: Manifest,
    pub declarations: Declarations,
    /// How it is to be applied.
    pub options: ApplyOptions,
}

/// A Wasm file that a manifest names.
#[derive(Debug)]
pub struct ModuleFile {
    /// As the manifest has it.
    pub written: String,
    pub path: PathBuf,
    /// Where the manifest first names it.
    field: FieldPath,
}

impl ManifestFile {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        Self::parse(Document::read(path)?)
    }

    pub fn parse(document: Document) -> Result<Self, FileError> {
        let manifest = document.parse()?;
        Self::new(document, manifest)
    }

    /// Validates a manifest that was made from `document`.
    pub fn new(document: Document, manifest: Manifest) -> Result<Self, FileError> {
        let declarations = manifest.clone().validate().map_err(|found| document.explain(&found))?;
        Ok(Self { document, manifest, declarations, options: ApplyOptions::default() })
    }

    /// The file's absolute path. Links are not followed, because deployments swap their targets.
    pub fn source(path: &Path) -> Source {
        let mut tidy = PathBuf::new();
        for part in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
            match part {
                std::path::Component::ParentDir => drop(tidy.pop()),
                _ => tidy.push(part),
            }
        }
        Source::from(&*tidy.to_string_lossy())
    }

    /// Each Wasm file once.
    pub fn module_files(&self) -> Vec<ModuleFile> {
        let mut seen = BTreeSet::new();
        let jobs = self.manifest.jobs.iter().enumerate();
        jobs.filter_map(|(index, job)| match &job.module {
            Some(ModuleRef::File { path, .. }) if seen.insert(path) => Some(ModuleFile {
                written: path.clone(),
                path: self.document.resolve(path),
                field: FieldPath::of("job").join(index).join("module"),
            }),
            _ => None,
        })
        .collect()
    }

    pub fn read_module(&self, file: &ModuleFile) -> Result<Bytes, FileError> {
        read_module(&file.path).map_err(|error| {
            let remedy = "build it, or correct the path, which is relative to this file";
            self.module_error(file, format!("cannot be read: {error}; {remedy}"))
        })
    }

    /// Says why a module was refused, at the line that names it.
    pub fn module_error(&self, file: &ModuleFile, why: impl std::fmt::Display) -> FileError {
        let message = format!("{}: {why}", file.path.display());
        self.document.explain(&file.field.clone().problem(message).into())
    }

    pub fn upload_error(&self, file: &ModuleFile, refusal: &Refusal) -> FileError {
        let mut error = self.module_error(file, refusal);
        error.may_pass = !matches!(refusal, Refusal::Invalid(_));
        error
    }

    /// Says why the manifest was refused, at the lines concerned.
    pub fn apply_error(&self, refusal: &Refusal) -> FileError {
        let mut error = match refusal {
            Refusal::Invalid(problems) => self.document.explain(problems),
            other => FileError::new(self.document.path(), None, other),
        };
        error.may_pass = true;
        error
    }
}

pub fn read_module(path: &Path) -> io::Result<Bytes> {
    read_at_most(path, MAX_MODULE_SIZE).map(Bytes::from)
}
