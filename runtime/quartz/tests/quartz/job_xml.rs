use encoding_rs::{GBK, WINDOWS_1252};
use tickcell_model::{Misfire, api::IfExists};
use tickcell_quartz::{JobFile, XmlOptions};

use crate::rig::{
    assert_has_lines, file, in_shanghai, job, printed, read, utf_16, with_trigger, xml,
};

const ENDLESS: &str = "repeat-count=-1; repeat-interval=1000";
const COUNTED: &str = "repeat-count=3; repeat-interval=1000";
const NOON: &str = "cron-expression=0 0 12 * * ?";

#[test]
fn every_dialect_gives_the_same_manifest() {
    let data = "<job-data-map><entry><key>to</key><value>ops</value></entry></job-data-map>";
    let names = "<name>report</name><group>etl</group>";
    let cron = |start: &str, misfire: &str| {
        format!(
            "<trigger><cron><name>noon</name><job-name>report</job-name><job-group>etl</job-group>
             <start-time>{start}</start-time><misfire-instruction>{misfire}</misfire-instruction>
             <cron-expression>0 0/03 12 ? * mon</cron-expression></cron></trigger>"
        )
    };
    let java = cron("2027-06-10T18:10:00", "MISFIRE_INSTRUCTION_DO_NOTHING");
    let dialects = [
        // 2.0, with the trigger before its job and a padded class.
        format!(
            "<job-scheduling-data xmlns='http://www.quartz-scheduler.org/xml/JobSchedulingData'>
             <schedule>{java}</schedule><schedule><job>{names}<job-class>\n  com.acme.Report\n
             </job-class><durability>true</durability>{data}</job></schedule></job-scheduling-data>"
        ),
        format!(
            "<job-scheduling-data version='1.8'><schedule><job>{names}
             <job-class>com.acme.Jobs$Report</job-class><volatility>false</volatility>
             <durability>true</durability>{data}</job>{java}</schedule></job-scheduling-data>"
        ),
        format!(
            "<job-scheduling-data xmlns='http://quartznet.sourceforge.net/JobSchedulingData'>
             <schedule><job>{names}<job-type>Acme.Report, Acme.Jobs</job-type>
             <durable>true</durable>{data}</job>{}</schedule></job-scheduling-data>",
            cron("2027-06-10T10:10:00.0Z", "DoNothing")
        ),
        format!(
            "<!DOCTYPE quartz SYSTEM 'job_scheduling_data_1_5.dtd'><quartz><job><job-detail>{names}
             <job-class>Report</job-class><durability>true</durability>{data}</job-detail>{}</job>
             </quartz>",
            cron("2027-06-10 6:10:00 PM", "MISFIRE_INSTRUCTION_DO_NOTHING")
        ),
    ];
    let expected = r#"[[job]]
name = "report"
group = "etl"
module = "Report"
data = { to = "ops" }
durable = true
limits = { fuel = 100000000000, memory = "128MiB", timeout = "5m" }
overlap = "wait"
persist_data = true
recover = false

[[job.trigger]]
name = "noon"
group = "DEFAULT"
cron = "0 0/03 12 ? * mon"
zone = "Asia/Shanghai"
start = "2027-06-10T10:10:00Z"
misfire = "skip"
dst_gap = "shift"
"#;
    for dialect in dialects {
        assert_eq!(printed(&xml(&dialect).unwrap()), expected, "{dialect}");
    }
}

#[test]
fn each_kind_of_trigger_keeps_its_times() {
    let year = "start-time=2027-01-01T08:00:00; end-time=2028-01-01T08:00:00";
    let (inclusive, exclusive) =
        ("end = '2028-01-01T00:00:00Z'", "end = '2027-12-31T23:59:59.999Z'");
    let months = format!("{year}; repeat-interval=5; repeat-interval-unit=MONTH");
    for (kind, children, lines) in [
        ("simple", COUNTED, &["every = '1s'", "times = 4"][..]),
        ("simple", &format!("{year}; {ENDLESS}"), &["start = '2027-01-01T00:00:00Z'", exclusive]),
        ("simple", "start-time=2027-01-01T08:00:00+01:00", &["at = '2027-01-01T07:00:00Z'"]),
        ("simple", "start-time-seconds-in-future=90", &["start_after = '1m 30s'", "times = 1"]),
        ("cron", &format!("{year}; {NOON}; time-zone=gmt+2"), &["zone = 'Etc/GMT-2'", inclusive]),
        ("cron", &format!("{NOON}; priority=-1"), &["zone = 'Asia/Shanghai'", "priority = -1"]),
        ("calendar-interval", &months, &["calendar_interval = '5 months'", exclusive]),
        ("date-interval", &months, &["calendar_interval = '5 months'", "zone = 'Asia/Shanghai'"]),
    ] {
        assert_has_lines(&printed(&xml(with_trigger(kind, children)).unwrap()), lines);
    }
}

#[test]
fn a_misfire_instruction_means_what_it_does_for_its_kind_of_trigger() {
    for (kind, children, instruction, policy) in [
        ("cron", NOON, "", Misfire::FireOnce),
        ("cron", NOON, "MISFIRE_INSTRUCTION_IGNORE_MISFIRE_POLICY", Misfire::CatchUp),
        ("simple", "", "SmartPolicy", Misfire::FireOnce),
        ("simple", ENDLESS, "SmartPolicy", Misfire::Skip),
        ("simple", COUNTED, "MISFIRE_INSTRUCTION_SMART_POLICY", Misfire::Restart),
        ("simple", "", "MISFIRE_INSTRUCTION_FIRE_NOW", Misfire::FireOnce),
        ("simple", COUNTED, "MISFIRE_INSTRUCTION_FIRE_NOW", Misfire::RestartRemaining),
        ("simple", ENDLESS, "RescheduleNowWithExistingRepeatCount", Misfire::Restart),
        ("simple", COUNTED, "RescheduleNextWithRemainingCount", Misfire::Skip),
    ] {
        let text = with_trigger(kind, &format!("{children}; misfire-instruction={instruction}"));
        assert_eq!(xml(&text).unwrap().file.manifest.jobs[0].triggers[0].misfire, policy, "{text}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = |encoding: &str, name: &str| {
        format!("<?xml version='1.0' encoding='{encoding}'?>\n{}", file("", &job(name, "A", "")))
    };
    for (name, bytes) in [
        ("日报", text("UTF-8", "日报").replace('\n', "\r\n").into_bytes()),
        ("日报", format!("\u{feff}{}", text("utf-8", "日报")).into_bytes()),
        ("日报", utf_16(&text("UTF-16", "日报"), u16::to_le_bytes)),
        ("日报", utf_16(&text("UTF-16", "日报"), u16::to_be_bytes)),
        ("日报", text("utf-16", "日报").into_bytes()),
        ("日报", GBK.encode(&text("GBK", "日报")).0.into()),
        ("日报", text("UTF-8", " &#x65e5;<!-- daily --><![CDATA[报]]> ").into_bytes()),
        ("Café", WINDOWS_1252.encode(&text("ISO-8859-1", "Café")).0.into()),
    ] {
        // With no ending, its content has to say that it is XML.
        let read = read("jobs", bytes, |path| JobFile::read(path, &in_shanghai())).unwrap();
        assert_has_lines(&printed(&read), &[&format!("name = '{name}'")]);
    }
}

#[test]
fn a_file_whose_jobs_are_all_commented_out_is_empty() {
    let read = xml(file("", &format!("<!-- {} -->", job("a", "A", "")))).unwrap();
    assert_eq!(printed(&read), "");
}

#[test]
fn a_class_has_its_mapped_module_or_else_that_of_its_last_name() {
    let classes = ["x.Mapped", "y.Mapped", "x.Beside", "x.Uploaded"];
    let text = file("", &classes.map(|class| job(class, class, "")).concat());
    let read = read("jobs.xml", text, |path| {
        std::fs::write(path.with_file_name("Beside.wasm"), "").unwrap();
        let classes = [("x.Mapped".into(), "report@3".parse().unwrap())].into();
        JobFile::read(path, &XmlOptions { classes, ..in_shanghai() })
    });
    let jobs = read.unwrap().file.manifest.jobs;
    let modules: Vec<_> = jobs.iter().map(|job| job.module.as_ref().unwrap().to_string()).collect();
    assert_eq!(modules, ["report@3", "Mapped", "Beside.wasm", "Uploaded"]);
}

#[test]
fn max_run_time_becomes_the_timeout_of_a_job_that_may_be_interrupted() {
    for (is_on, timeout) in [(true, "20s"), (false, "5m")] {
        let data = format!(
            "<job-data-map><entry><key>AutoInterruptable</key><value>{is_on}</value></entry>
             <entry><key>MaxRunTime</key><value>20000</value></entry></job-data-map>"
        );
        let read = xml(file("", &job("a", "A", &data))).unwrap();
        assert_eq!(read.file.manifest.jobs[0].limits.timeout.to_string(), timeout);
    }
}

#[test]
fn directives_say_what_becomes_of_the_jobs_that_exist() {
    let directives = |overwrite, ignore| {
        format!(
            "<processing-directives><overwrite-existing-data>{overwrite}</overwrite-existing-data>
             <ignore-duplicates>{ignore}</ignore-duplicates></processing-directives>"
        )
    };
    let delete = |group| {
        format!(
            "<pre-processing-commands><delete-jobs-in-group>{group}</delete-jobs-in-group>
             </pre-processing-commands>"
        )
    };
    let with = |head: String| file(&head, &job("a", "A", ""));
    for (text, if_exists, prunes) in [
        (with(String::new()), IfExists::Replace, false),
        (with(directives(false, true)), IfExists::Keep, false),
        (with(directives(false, false)), IfExists::Fail, false),
        (with(delete("*") + &directives(false, false)), IfExists::Replace, true),
        (with(delete("etl") + &directives(false, false)), IfExists::Fail, true),
        ("<quartz overwrite-existing-jobs='false'/>".into(), IfExists::Keep, false),
    ] {
        let options = xml(&text).unwrap().file.options;
        let prunes_etl = options.prune_jobs.is_some_and(|it| it.matches(&"etl/x".parse().unwrap()));
        assert_eq!((options.if_exists, prunes_etl), (if_exists, prunes), "{text}");
    }
}

#[test]
fn a_calendar_of_1_5_excludes_what_its_classes_do_when_new() {
    let text = "<quartz><calendar class-name='org.quartz.impl.calendar.HolidayCalendar'>
        <name>office</name><base-calendar class-name='org.quartz.impl.calendar.WeeklyCalendar'>
        <name>weekends</name></base-calendar></calendar></quartz>";
    let lines = ["name = 'office'", "zone = 'Asia/Shanghai'", "weekly = ['sat', 'sun']"];
    assert_has_lines(&printed(&xml(text).unwrap()), &lines);
}

#[test]
fn a_trigger_may_belong_to_a_job_that_is_not_in_the_file() {
    let text = with_trigger("cron", &format!("{NOON}; job-group=etl"));
    assert_has_lines(&printed(&xml(text).unwrap()), &["[[trigger]]", "job = 'etl/a'"]);
}

#[test]
fn what_the_manifest_lacks_is_noted_once() {
    let listener = "<job-listener-ref>audit</job-listener-ref>";
    let keep = "<quartz overwrite-existing-jobs='false'/>";
    for (text, note) in [
        (file("", &(job("a", "A", listener) + &job("b", "B", listener))), ":2: <job-listener-ref>"),
        (with_trigger("simple", "calendar-name=holidays"), "the calendar \"holidays\""),
        (keep.into(), "this file overwrites nothing"),
    ] {
        let notes = xml(text).unwrap().import_notes();
        assert!(matches!(&notes[..], [only] if only.contains(note)), "{notes:?}");
    }
}
