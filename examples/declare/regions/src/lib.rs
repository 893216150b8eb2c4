//! A plugin that declares a job for each region in its config, and none for any other.

use serde::Deserialize;
use tickcell_sdk::{Host, Level, Plugin, Result, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Regions {
    regions: Vec<String>,
    every: String,
}

#[tickcell_sdk::plugin]
impl Plugin for Regions {
    type Config = Self;
    const EVENTS: Option<&[&str]> = Some(&[]);
    const VETOES: bool = false;

    fn initialize(_: &Host, config: Self) -> Result<Self> {
        Ok(config)
    }

    fn start(&mut self, host: &Host) -> Result {
        // A JSON string is also a TOML string, whatever is in it.
        let every = json!(self.every);
        let job = |region| {
            format!(
                "[[job]]\ngroup = 'sync'\nname = {region}\nmodule = 'counter.wasm'\n\
                 data.region = {region}\ntrigger = [{{ every = {every} }}]\n"
            )
        };
        let manifest: String = self.regions.iter().map(|region| job(json!(region))).collect();
        for change in host.admin().apply_and_prune(&manifest)? {
            host.log(Level::Info, change);
        }
        Ok(())
    }
}
