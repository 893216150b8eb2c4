use std::collections::BTreeMap;

use tickcell_model::{
    Change, CodeHash, ModuleRef, ModuleVersion, Name,
    api::{Action, Kind},
    did_you_mean,
};

use super::Planner;
use crate::state::resolve;

impl Planner<'_> {
    /// Turns a path into the version with that file's content, which is added if there is none.
    pub(super) fn pin_file(&mut self, module: &mut ModuleRef, files: &BTreeMap<String, CodeHash>) {
        let ModuleRef::File { path, name } = &*module else { return };
        let Some(&hash) = files.get(path) else { return };
        let stored = || self.state.modules.get(name).cloned().unwrap_or_default();
        let versions = self.modules.entry(name.clone()).or_insert_with(stored);
        let known =
            versions.iter().rfind(|(_, known)| **known == hash).map(|(&version, _)| version);
        let version =
            known.unwrap_or_else(|| versions.keys().next_back().map_or(1, |last| last + 1));
        let pinned = ModuleVersion { name: name.clone(), version, hash };
        *module = pinned.to_ref();
        if versions.insert(version, hash).is_none() {
            self.plan.report(Action::Created, Kind::Module, &*module);
            self.plan.changes.push(Change::Module(pinned));
        }
    }

    pub(super) fn check_module(&self, module: &ModuleRef) -> Result<(), String> {
        let name = module.name();
        match (module, self.modules.get(name).or_else(|| self.state.modules.get(name))) {
            (ModuleRef::File { path, .. }, _) => {
                Err(format!("{path:?} was not uploaded; upload it, and give its hash in \"files\""))
            }
            (_, Some(versions)) => resolve(versions, module).map(drop).ok_or_else(|| {
                let newest = versions.keys().next_back().unwrap_or(&0);
                format!("{module} does not exist; the newest version is {name}@{newest}")
            }),
            (_, None) => {
                let known = self.state.modules.keys().chain(self.modules.keys()).map(Name::as_str);
                let hint = did_you_mean(name.as_str(), known, "for a file, end its path in .wasm");
                Err(format!("no uploaded module is named {:?}; {hint}", name.as_str()))
            }
        }
    }
}
