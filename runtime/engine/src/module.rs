//! Modules and their versions.

use tickcell_model::{Change, CodeHash, ModuleVersion, Name};

use crate::Engine;

impl Engine {
    /// Makes the code a module's newest version, unless it is that already.
    pub fn add_module(&mut self, name: Name, hash: CodeHash) -> ModuleVersion {
        let newest = self.state.modules.get(&name).and_then(|versions| versions.last_key_value());
        let version = match newest {
            Some((&version, known)) if *known == hash => {
                return ModuleVersion { name, version, hash };
            }
            Some((version, _)) => version + 1,
            None => 1,
        };
        let module = ModuleVersion { name, version, hash };
        self.record(Change::Module(module.clone()));
        module
    }
}
