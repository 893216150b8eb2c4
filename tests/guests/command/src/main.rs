//! A plain WASI command, with no SDK, that does what its first argument says.

use std::{collections::BTreeMap, env, io, time::Duration};

use serde_json::{Value, json};

fn main() -> io::Result<()> {
    let args: Vec<String> = env::args().collect();
    let input: Value = serde_json::from_reader(io::stdin())?;
    match args.get(1).map_or("count", String::as_str) {
        "count" => {
            let count = input["data"]["count"].as_u64().unwrap_or(0) + 1;
            eprintln!("counted");
            println!("{}", json!({"data": {"count": count, "old": null}, "result": count}));
        }
        "echo" => {
            let env: BTreeMap<String, String> = env::vars().collect();
            println!("{}", json!({"result": {"input": input, "args": args, "env": env}}));
        }
        "print" => print!("{}", args[2]),
        "exit" => {
            eprintln!("leaving");
            std::process::exit(args[2].parse().expect("an exit code"));
        }
        "sleep" => {
            eprintln!("ready");
            std::thread::sleep(Duration::from_secs(3600));
        }
        other => panic!("cannot {other}"),
    }
    Ok(())
}
