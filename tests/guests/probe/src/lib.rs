//! A job that adds one to `count`, and then does what the key `do` of its job data says.

use std::{
    hint::black_box,
    net::TcpListener,
    time::{Duration, SystemTime},
};

use tickcell_sdk::{Error, Job, Level, Result, Value, json};
use wasip2::http::{outgoing_handler, types};

#[tickcell_sdk::job]
fn probe(job: &Job) -> Result<Value> {
    let data = job.data();
    data.set("count", data.get::<u64>("count")?.unwrap_or(0) + 1)?;
    let sleep = |millis| std::thread::sleep(Duration::from_millis(millis));

    match data.get::<String>("do")?.unwrap_or_default().as_str() {
        "context" => return Ok(context(job)),
        "copy" => data.all()?.iter().try_for_each(|(key, v)| data.set(&format!("{key}2"), v))?,
        "fail" => return Err(Error::new("asked to fail")),
        "instruct" => return Err(instruct(&data.require::<String>("instruction")?)),
        "parent" => {
            let parent = job.parent().ok_or("no parent")?;
            let outcome = format!("{:?}", parent.outcome);
            return Ok(json!([parent.job, outcome, parent.result, parent.error]));
        }
        "tenant-context" => return Ok(json!(job.tenant_context()?)),
        "echo" => return Ok(json!(data.all()?)),
        "live-runs" => return Ok(json!(job.scheduler().live_runs()?.len())),
        "fire" => {
            let target: String = data.require("job")?;
            return Ok(json!(job.scheduler().fire(&target, json!({ "from": "probe" }))?));
        }
        "schedule" => {
            let (target, name): (String, Option<String>) =
                (data.require("job")?, data.get("name")?);
            let at = SystemTime::UNIX_EPOCH + Duration::from_secs(data.require("at")?);
            return Ok(json!(job.scheduler().schedule_once(&target, at, name.as_deref(), ())?));
        }
        "panic" => give_up(),
        "spin" => {
            println!("ready");
            loop {
                black_box(());
            }
        }
        "sleep" => {
            println!("ready");
            sleep(data.get("millis")?.unwrap_or(3_600_000));
        }
        "sleep-until-recovered" if !job.context().recovering => {
            data.set("step", 1)?;
            data.checkpoint()?;
            println!("ready");
            sleep(3_600_000);
        }
        mode @ ("stop-when-asked" | "ignore-stop") => {
            job.stop_requested();
            job.progress(1, Some(2), "waiting");
            println!("ready");
            while !job.stop_requested() || mode == "ignore-stop" {
                sleep(1);
            }
            data.checkpoint()?;
        }
        "allocate" => drop(black_box(vec![1u8; data.require::<usize>("mib")? << 20])),
        "hoard" => (0..).try_for_each(|n| data.set(&format!("key{n}"), "x".repeat(1000)))?,
        "huge-result" => return Ok(json!("x".repeat(1 << 20))),
        "log" => {
            print!("out");
            eprintln!("err\x1b[2J");
            job.log(Level::Warn, "warned");
            print!("put");
        }
        "flood" => (1..=20_000).for_each(|n| println!("line {n} {:100}", "")),
        "reach-out" => return Ok(reach_out(data.require("authority")?)),
        _ => {}
    }
    Ok(Value::Null)
}

fn instruct(instruction: &str) -> Error {
    let error = Error::new("asked to fail");
    match instruction {
        "refire" => error.refire_now(),
        "retry" => error.retry_after(Duration::from_secs(7)),
        "no-retry" => error.no_retry(),
        "unschedule" => error.unschedule_trigger(),
        _ => error.unschedule_all(),
    }
}

#[inline(never)]
fn give_up() {
    assert!(black_box(false), "asked to panic");
}

fn context(job: &Job) -> Value {
    let micros = |time: SystemTime| {
        time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros() as u64
    };
    let context = job.context();
    json!({
        "job": context.job,
        "description": context.description,
        "trigger": context.trigger,
        "firing": context.firing_id,
        "run": context.run_id,
        "attempt": context.attempt,
        "scheduled_at": micros(context.scheduled_at),
        "started_at": micros(context.started_at),
        "next_fire": context.next_fire.map(micros),
    })
}

/// What comes of trying each way out of the sandbox.
fn reach_out(authority: String) -> Value {
    let request = types::OutgoingRequest::new(types::Fields::new());
    request.set_authority(Some(&authority)).expect("a valid authority");
    request.set_path_with_query(Some("/")).expect("a valid path");
    let http = outgoing_handler::handle(request, None).and_then(|response| {
        response.subscribe().block();
        response.get().expect("it is ready").expect("it is asked once")
    });
    json!({
        "http": http.err().map(|error| error.to_string()),
        "listen": TcpListener::bind("127.0.0.1:0").is_ok(),
        "files": std::fs::read_dir("/").is_ok() || std::fs::read_dir(".").is_ok(),
        "env": std::env::vars().count(),
    })
}
