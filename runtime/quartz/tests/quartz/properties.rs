use std::fs;

use tickcell_model::TimeSpan;
use tickcell_quartz::{JobStore, Plugin, Settings};

use crate::rig::{read, utf_16};

const PROPERTIES: &str = "! Both kinds of comment
# and of separator
org.quartz.scheduler.instanceName = First
org.quartz.scheduler.instanceName: Caf\\u00e9
org.quartz.threadPool.threadCount=3
org.quartz.dataSource.main.password = hunter2
org.quartz.context.key.Region = Zürich
org.quartz.jobStore.misfireThreshold = 5000
org.quartz.plugin.z.class = org.quartz.plugins.history.LoggingTriggerHistoryPlugin
org.quartz.plugin.load.class = org.quartz.plugins.xml.XMLSchedulingDataProcessorPlugin
org.quartz.plugin.load.fileNames = a.xml, \\
    b.xml
org.quartz.plugin.load.scanInterval = 120
org.quartz.plugin.load.failOnFileNotFound = FALSE
org.quartz.plugin.hook.class = org.quartz.plugins.management.ShutdownHookPlugin
org.quartz.plugin.hook.cleanShutdown = false
org.quartz.plugin.own.class = com.acme.Audit
";

fn settings(content: impl AsRef<[u8]>) -> Result<Settings, String> {
    read("quartz.properties", content, Settings::read)
}

#[test]
fn each_key_is_used_or_listed_however_the_file_was_saved() {
    for bytes in [
        PROPERTIES.into(),
        PROPERTIES.replace("3\n", "3  \n").replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{PROPERTIES}").into_bytes(),
        utf_16(PROPERTIES, u16::to_le_bytes),
        encoding_rs::WINDOWS_1252.encode(PROPERTIES).0.into(),
        PROPERTIES.replace("\norg.", "\nspring.quartz.properties.org.").into_bytes(),
        PROPERTIES.replace("\norg.", "\n").replace(".class", ".type").into_bytes(),
    ] {
        let read = settings(bytes).unwrap();
        assert_eq!(read.name.as_deref(), Some("Café"));
        assert_eq!(read.max_running, 3.try_into().ok());
        assert_eq!(read.shutdown_grace, Some(TimeSpan::default()));
        assert_eq!(read.context, [("Region".into(), "Zürich".into())].into());

        let [Plugin::TriggerHistory, Plugin::JobFiles(load)] = &read.plugins[..] else {
            panic!("{read:?}");
        };
        let names: Vec<_> = load.files.iter().filter_map(|file| file.file_name()).collect();
        assert_eq!(names, ["a.xml", "b.xml"]);
        assert_eq!((load.scan_interval, load.fail_on_missing), (TimeSpan::from_secs(120), false));
        assert_eq!(load.misfire_threshold, Some(TimeSpan::from_secs(5)));

        let [password, plugin] = &read.ignored[..] else { panic!("{read:?}") };
        assert!(password.ends_with("dataSource.main.password") && plugin.contains("plugin.own."));
    }
}

#[test]
fn every_sign_of_a_database_makes_the_store_foreign() {
    let store = |text: &str| settings(text).unwrap().store;
    for text in [
        "org.quartz.jobStore.class = org.quartz.impl.jdbcjobstore.JobStoreTX",
        "quartz.jobStore.type = Quartz.Impl.AdoJobStore.JobStoreTX, Quartz",
        "org.quartz.jobStore.dataSource = main",
        "org.quartz.jobStore.tablePrefix = QRTZ_",
        "org.quartz.jobStore.isClustered = true",
        "spring.quartz.job-store-type = JDBC",
        "spring.quartz.jobStoreType = jdbc",
    ] {
        assert!(matches!(store(text), JobStore::Foreign(_)), "{text}");
    }
    assert_eq!(store("quartz.jobStore.type = Quartz.Simpl.RAMJobStore, Quartz"), JobStore::Memory);
    assert_eq!(store("org.quartz.jobStore.isClustered = false"), JobStore::Unsaid);
}

#[test]
fn a_job_file_is_found_with_no_class_path() {
    for (name, place) in [
        ("jobs.xml", "resources/config/jobs.xml"),
        ("classpath:/etl/jobs.xml", "resources/etl/jobs.xml"),
        ("com/acme/jobs.xml", "resources/config/jobs.xml"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, content: &str| {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, content).unwrap();
            path
        };
        let text = format!(
            "org.quartz.plugin.p.class = org.quartz.plugins.xml.JobInitializationPlugin
             org.quartz.plugin.p.fileName = {name}"
        );
        let (jobs, config) = (write(place, ""), write("resources/config/quartz.properties", &text));
        let read = Settings::read(&config).unwrap();
        let [Plugin::JobFiles(load)] = &read.plugins[..] else { panic!("{read:?}") };
        assert_eq!((&load.files, load.keep_existing), (&vec![jobs], true));
    }
}

#[test]
fn a_wrong_value_or_file_is_refused_with_the_cause() {
    for (text, expected) in [
        ("\norg.quartz.threadPool.threadCount = 0", ":2: org.quartz.threadPool.threadCount: \"0\""),
        ("org.quartz.context.key.dir = C:\\users", ":1: a \\u is not followed by"),
        ("server.port = 8080", "this is not Quartz's properties"),
        (&"#".repeat(2 << 20), "larger than the limit of 1MiB"),
    ] {
        let error = settings(text).expect_err(expected);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_file_that_ends_within_a_character_is_refused() {
    let mut in_utf_16 = utf_16("org.quartz.a = b", u16::to_le_bytes);
    in_utf_16.pop();
    for cut in [&in_utf_16[..], b"\xef\xbb\xbforg.quartz.a = \xc3"] {
        let error = read("quartz.properties", cut, Settings::read).unwrap_err();
        assert!(error.starts_with("quartz.properties:1: this is not UTF-"), "{error}");
    }
}
