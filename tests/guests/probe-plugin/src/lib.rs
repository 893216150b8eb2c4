//! A plugin that logs each call, and misbehaves as its config or the name of a job says.

use std::{hint::black_box, time::Duration};

use tickcell_sdk::{Error, Event, Host, Level, Plugin, Result, Run, Value, json};

struct Probe {
    config: Value,
    vetoes_asked: u32,
}

#[tickcell_sdk::plugin]
impl Plugin for Probe {
    type Config = Value;

    fn initialize(host: &Host, config: Value) -> Result<Self> {
        host.log(Level::Info, format!("initialize {config}"));
        misbehave(config["initialize"].as_str().unwrap_or_default())?;
        Ok(Self { config, vetoes_asked: 0 })
    }

    fn start(&mut self, host: &Host) -> Result {
        print!("start\x1b[2J");
        let Some(manifest) = self.config["apply"].as_str() else { return Ok(()) };
        host.admin().apply(manifest).map(drop)
    }

    fn on_event(&mut self, host: &Host, event: &Event) -> Result {
        host.log(Level::Info, format!("{} {}", event.kind, event.job.clone().unwrap_or_default()));
        let Some(run) = event.run.as_ref().filter(|_| event.kind == "run_finished") else {
            return Ok(());
        };
        let admin = host.admin();
        match run.job.split_once('/') {
            Some(("event", mode)) => misbehave(mode),
            Some(("admin", "pause")) => admin.pause_job(&run.job),
            Some(("admin", "delete")) => admin.delete_job(&run.job),
            Some(("admin", "report")) => {
                let (jobs, data) = (admin.jobs()?, admin.job_data::<Value>(&run.job)?);
                host.scheduler().fire("sink", json!({ "jobs": jobs, "data": data })).map(drop)
            }
            _ => Ok(()),
        }
    }

    fn veto(&mut self, _: &Host, run: &Run) -> Result<Option<String>> {
        self.vetoes_asked += 1;
        let Some(("veto", mode)) = run.job.split_once('/') else { return Ok(None) };
        misbehave(mode)?;
        Ok(Some(format!("question {}", self.vetoes_asked)))
    }

    fn shut_down(&mut self, host: &Host) -> Result {
        host.log(Level::Info, "goodbye");
        Ok(())
    }
}

fn misbehave(mode: &str) -> Result {
    match mode {
        "fail" => return Err(Error::new("asked to fail")),
        "panic" => panic!("asked to panic"),
        "spin" => loop {
            black_box(());
        },
        "sleep" => std::thread::sleep(Duration::from_secs(3600)),
        "allocate" => drop(black_box(vec![1u8; 1 << 30])),
        _ => {}
    }
    Ok(())
}
