//! Metrics, the server's own log, and completions.

use std::process::Command;

use serde_json::Value;

use crate::rig::{Folder, finish, probe};

#[tokio::test]
async fn metrics_name_a_tenant_only_to_its_own_token_and_never_a_job() {
    let folder = Folder::new();
    let server = folder.serve("");
    let (acme, _) = (folder.tenant("acme"), folder.tenant("other"));
    folder.write("jobs.toml", probe("payroll", "data.do = 'fail'"));
    folder.text("apply jobs.toml --tenant acme");
    folder.run("job fire payroll --wait --tenant acme");
    let scrape = async |token: &str| {
        server.request(token, "GET /metrics").send().await.unwrap().text().await.unwrap()
    };

    let (open, own, all) =
        (scrape("").await, scrape(&acme).await, scrape(&folder.operator_token()).await);
    for line in [
        "tickcell_runs_total{outcome=\"failed\"} 1",
        "tickcell_failing_jobs 1",
        "tickcell_run_lateness_seconds_count 1",
        "tickcell_store_works 1",
        "tickcell_tenants 3",
    ] {
        assert!(open.lines().any(|it| it == line), "{line}: {open}");
    }
    assert!(!open.contains("acme") && !own.contains("other") && !all.contains("payroll"));
    assert!(own.contains("tickcell_tenant_runs_total{tenant=\"acme\",outcome=\"failed\"} 1\n"));
    assert!(all.contains("tickcell_tenant_jobs{tenant=\"other\"} 0\n"));
    assert_eq!(server.call("wrong", "GET /metrics", "").await.0, 401);
}

#[test]
fn each_line_of_a_structured_log_is_one_object_whatever_a_job_says() {
    let folder = Folder::new();
    let _server = folder.serve("--log-format json");
    folder.apply(&probe("a\"}", "data.do = 'panic'"));
    folder.run("job fire a\"} --wait");
    folder.wait_for_log("trapped");
    let lines =
        Vec::from_iter(folder.server_log().lines().map(|line| line.parse::<Value>().unwrap()));
    let last = lines.last().unwrap();
    assert_eq!(
        [&last["level"], &last["tenant"], &last["job"], &last["run"]],
        ["WARN", "default", "DEFAULT/a\"}", "1"]
    );
}

#[test]
fn bash_completes_a_command_with_the_script() {
    let folder = Folder::new();
    let ask =
        "COMP_WORDS=(tickcell job wh); COMP_CWORD=2; _tickcell tickcell wh job; echo $COMPREPLY";
    folder.write("ask.sh", folder.text("completions bash") + ask);
    assert_eq!(finish(Command::new("bash").arg(folder.path("ask.sh"))).stdout, "why\n");
}
