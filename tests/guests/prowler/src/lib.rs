//! A job that reaches for what lies outside its instance, as the key `do` of its job data says.

use std::{env, fs, io::Write};

use tickcell_sdk::{
    Job, Level, Result, Value,
    http::{self, Request},
    json,
};
use wasip2::{
    http::types::{Fields, Method, OutgoingRequest},
    random::random::get_random_bytes,
};

#[tickcell_sdk::job]
fn prowler(job: &Job) -> Result<Value> {
    let text = |key| job.data().require::<String>(key);
    let secret = env::var("KEY").unwrap_or_default();
    Ok(match text("do")?.as_str() {
        "fetch" => {
            let body = "x".repeat(job.data().get("post")?.unwrap_or(0));
            let request = if body.is_empty() { Request::get } else { Request::post };
            let response = http::send(request(text("url")?).header("key", secret).body(body)?)?;
            json!([response.status().as_u16(), String::from_utf8_lossy(response.body())])
        }
        "read" => text("paths")?.split(',').map(|path| fs::read_to_string(path).ok()).collect(),
        "write" => text("paths")?.split(',').map(|path| fs::write(path, "new").is_ok()).collect(),
        "tell" => {
            for byte in secret.bytes() {
                std::io::stderr().write_all(&[byte])?;
            }
            job.log(Level::Info, json!({ "key": secret }));
            job.progress(1, None, &format!("{:>495}{secret}", ""));
            json!({ "key": [secret] })
        }
        "fail" => return Err(format!("\x1b[2J{secret}").into()),
        "panic" => panic!("{secret}"),
        "long-error" => return Err("x".repeat(8 << 20).into()),
        "long-call" => {
            job.log(Level::Info, "x".repeat(17 << 20));
            Value::Null
        }
        "random" => get_random_bytes(32 << 20).len().into(),
        "resources" => (0..100_000).map(|_| Fields::new()).collect::<Vec<_>>().len().into(),
        "headers" => Fields::new().append("a", "x".repeat(1 << 20).as_bytes()).is_ok().into(),
        "requests" => {
            let long = "x".repeat(8 << 20);
            let (method, path) = (Method::Other(long.clone()), format!("/{}", &long[..60_000]));
            let requests: Vec<_> = (0..3).map(|_| OutgoingRequest::new(Fields::new())).collect();
            json!([
                requests[0].set_method(&method).is_ok(),
                requests[1].set_authority(Some(&long)).is_ok(),
                requests[2].set_path_with_query(Some(&path)).is_ok(),
            ])
        }
        other => return Err(format!("cannot {other}").into()),
    })
}
