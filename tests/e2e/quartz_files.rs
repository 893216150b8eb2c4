use serde_json::json;

use crate::rig::{Folder, in_repository, wait_for};

const DELETE_ALL: &str = "<pre-processing-commands><delete-jobs-in-group>*</delete-jobs-in-group>\
                          </pre-processing-commands>";

/// Job XML whose jobs fire at noon on Mondays, from the year 2090.
fn job_xml(head: &str, names: &[&str]) -> String {
    let job = |name| {
        format!(
            "<job><name>{name}</name><job-class>com.acme.CountJob</job-class></job>
             <trigger><cron><name>{name}</name><job-name>{name}</job-name>
             <start-time>2090-01-01T00:00:00</start-time>
             <cron-expression>0 0 12 ? * mon</cron-expression></cron></trigger>"
        )
    };
    let jobs: String = names.iter().map(job).collect();
    format!("<job-scheduling-data>{head}<schedule>\n{jobs}</schedule></job-scheduling-data>")
}

fn job_keys(folder: &Folder) -> Vec<String> {
    let jobs = folder.json("job list");
    jobs.as_array().unwrap().iter().map(|job| job["key"].as_str().unwrap().into()).collect()
}

#[test]
fn the_example_runs_from_quartzs_own_files() {
    let folder = Folder::new();
    let config = in_repository("examples/quartz/quartz.properties");
    let _server = folder.serve(&format!("--config '{}' --data-dir data", config.display()));
    wait_for("two runs", || folder.json("job data count")["count"].as_u64().filter(|&n| n >= 2));
    folder.wait_for_log("org.quartz.threadPool.threadPriority is ignored");
    folder.wait_for_log("job DEFAULT/count ended run 1 as succeeded");
}

#[test]
fn a_jdbc_store_is_replaced_only_on_request_and_no_value_is_shown() {
    let folder = Folder::new();
    folder.write(
        "quartz.properties",
        "org.quartz.jobStore.class = org.quartz.impl.jdbcjobstore.JobStoreTX
         org.quartz.dataSource.main.password = hunter2",
    );
    for command in ["check", "serve --listen 127.0.0.1:0 --config"] {
        let error = folder.error(&format!("{command} quartz.properties"));
        assert!(error.contains("quartz.properties:1: org.quartz.jobStore.class"), "{error}");
        assert!(error.contains("--store redb") && !error.contains("hunter2"), "{error}");
    }
    assert!(!folder.path("tickcell-data").exists());

    let _server = folder.serve("--config quartz.properties --store redb");
    folder.wait_for_log("org.quartz.dataSource.main.password is ignored");
    assert!(!folder.server_log().contains("hunter2"));
}

#[test]
fn what_import_prints_loads_with_the_same_times() {
    let folder = Folder::new();
    folder.write("jobs.xml", job_xml("", &["日报"]));
    folder.write("crontab", "0 12 * * 1 /usr/local/bin/counter.sh\n");
    let next = "next --after 2090-01-01T00:00Z --count 2 --file";
    let times = json!(["2090-01-02T04:00:00Z", "2090-01-09T04:00:00Z"]);
    assert_eq!(folder.json(&format!("{next} jobs.xml --zone prc")), json!({"DEFAULT/日报": times}));

    for (import, key) in [
        ("quartz jobs.xml --class com.acme.CountJob=counter.wasm", "DEFAULT/日报"),
        ("crontab crontab", "DEFAULT/counter"),
    ] {
        assert_eq!(folder.run(&format!("import {import}")).code, 2, "it needs a zone");
        folder.write("jobs.toml", folder.text(&format!("import {import} --zone GMT+8")));
        folder.text("check jobs.toml");
        assert_eq!(folder.json(&format!("{next} jobs.toml")), json!({key: times}));
    }
}

#[test]
fn a_class_with_no_module_is_named_and_nothing_is_applied() {
    let folder = Folder::new();
    folder.write("jobs.xml", job_xml("", &["a"]));
    let _server = folder.serve("");
    for command in ["check", "apply"] {
        let error = folder.error(&format!("{command} jobs.xml --zone UTC"));
        assert!(error.contains("jobs.xml:2: job \"a\": class \"com.acme.CountJob\""), "{error}");
    }
    assert_eq!(folder.json("status")["jobs"], 0);
}

#[test]
fn wildcard_deletes_remove_only_what_the_file_has_dropped() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.apply("[[job]]\nname = 'other'\nmodule = 'counter.wasm'");
    let apply = |names| {
        folder.write("jobs.xml", job_xml(DELETE_ALL, names));
        folder.text("apply jobs.xml --zone UTC --class com.acme.CountJob=counter.wasm");
    };
    apply(&["a", "b"]);
    folder.text("job fire a --wait");
    apply(&["a"]);
    assert_eq!(job_keys(&folder), ["DEFAULT/a", "DEFAULT/other"]);
    assert_eq!(folder.json("job data a")["count"], 1);
}

#[test]
fn the_job_initializer_watches_job_xml_with_its_zone_and_classes() {
    let folder = Folder::new();
    let config = |more: &str| {
        format!(
            "[[plugin]]\nuse = 'job-initializer'\nfiles = ['jobs.xml', 'later.xml']\n{more}
             scan_interval = '20ms'\nzone = 'ctt'\nprune = true
             classes = {{ 'com.acme.CountJob' = 'counter.wasm' }}"
        )
    };
    folder.write("jobs.xml", job_xml("", &["a", "b"]));
    folder.write("tickcell.toml", config(""));
    assert!(folder.error("serve --listen 127.0.0.1:0").contains("later.xml: cannot be read"));

    folder.write("tickcell.toml", config("fail_on_missing = false"));
    let _server = folder.serve("");
    assert_eq!(folder.json("job show a")["triggers"][0]["next_fire"], "2090-01-02T04:00:00Z");
    assert_eq!(folder.json("job fire a --wait")["result"], 1);

    folder.write("jobs.xml", job_xml("", &["a"]));
    folder.write("later.xml", job_xml("", &["c"]));
    wait_for("both files", || (job_keys(&folder) == ["DEFAULT/a", "DEFAULT/c"]).then_some(()));
}
