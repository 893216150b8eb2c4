use std::hint::black_box;

use tickcell_sdk::{Error, Job, Result, Value, http, json};

#[tickcell_sdk::job]
fn run(job: &Job) -> Result<Value> {
    let data = job.data();
    match &*data.require::<String>("do")? {
        "context" => {
            let context = job.context();
            return Ok(
                json!({ "job": context.job, "firing": context.firing_id, "attempt": context.attempt }),
            );
        }
        "data" => {
            data.set("big", data.require::<i64>("big")? + 1)?;
            data.set("text", data.require::<String>("text")? + "✓")?;
            data.remove("gone");
        }
        "fail" => {
            data.set("count", -1)?;
            return Err(Error::new("asked to fail"));
        }
        "log" => {
            println!("hello");
            log::warn!("careful");
        }
        "secret" => {
            let key = job.secret("API_KEY")?;
            println!("{key}");
            return Ok(key.len().into());
        }
        "http" => {
            let request = http::Request::post(data.require::<String>("url")?);
            let response =
                http::send(request.header("authorization", job.secret("API_KEY")?).body("ping")?)?;
            return Ok(
                json!({ "status": response.status().as_u16(), "body": str::from_utf8(response.body())? }),
            );
        }
        _ => {
            println!("ready");
            loop {
                black_box(());
            }
        }
    }
    Ok(Value::Null)
}
